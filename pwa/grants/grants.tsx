import type { VNode } from "preact";
import { queueNote } from "../../shared/link/device/inbox.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { GrantView } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks } from "../state/desktops.ts";
import { store } from "../store/links.ts";

function afterRemoval({ stillCoveredBy = [] }: GrantView): string {
  if (stillCoveredBy.length === 0) return "The next call that this covers will ask again.";
  return ["Some or all of these calls will still run without asking, because of:", ...stillCoveredBy].join("\n• ");
}

function Grant({ link, grant }: { link: DeviceLink; grant: GrantView }): VNode {
  const isBeingRemoved = link.notes.some((note) => note.type === "removeGrant" && note.grant === grant.id);
  return (
    <li class="panel">
      <div class="bar">
        <h2>{dotted(grant.project)}</h2>
        <span class="pill">{grant.scope === "always" ? "Always" : "This session"}</span>
      </div>
      <p class="code">{shown(grant.covers)}</p>
      <p class="label">
        {dotted(`From ${grant.device}, ${ago(grant.at)}`, `used ${counted(grant.uses, "time")}`, link.desktop.name)}
      </p>
      {isBeingRemoved ? (
        <p class="label">{shown(offlineReason(link))} It still applies until the desktop confirms its removal.</p>
      ) : (
        link.desktop.may !== "view" && (
          <Confirm
            verb="Remove"
            question={afterRemoval(grant)}
            onConfirm={() => queueNote(store, link.id, { type: "removeGrant", grant: grant.id })}
          />
        )
      )}
    </li>
  );
}

export function Grants(): VNode {
  const grants = pairedLinks.value
    .flatMap((link) => link.grants.map((grant) => ({ link, grant })))
    .sort((a, b) => b.grant.at - a.grant.at);
  const canGrant = pairedLinks.value.some(({ desktop }) => desktop.may === "session" || desktop.may === "always");
  return (
    <Screen title="Grants" lead="What runs without asking, because you said so.">
      {grants.length === 0 ? (
        <Empty title="No grants">
          {canGrant && "Tap “Allow more…” on a card to stop being asked about the same thing."}
        </Empty>
      ) : (
        <ul class="rows">
          {grants.map(({ link, grant }) => (
            <Grant key={`${link.id}/${grant.id}`} link={link} grant={grant} />
          ))}
        </ul>
      )}
    </Screen>
  );
}
