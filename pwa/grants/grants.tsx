import "../style/grants.css";
import type { VNode } from "preact";
import { queueNote } from "../../shared/link/device/exchange.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { GrantView } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { RunLink } from "../cards/context.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks } from "../state/desktops.ts";
import { store } from "../store/links.ts";

function afterRemoval({ stillCoveredBy = [] }: GrantView): string {
  if (stillCoveredBy.length === 0) return "The agent will ask again next time.";
  return ["Some or all of these calls will still run without asking, because of:", ...stillCoveredBy].join("\n• ");
}

function Grant({ link, grant }: { link: DeviceLink; grant: GrantView }): VNode {
  const isBeingRemoved = link.notes.some((note) => note.type === "removeGrant" && note.grant === grant.id);
  return (
    <li class="grant">
      <div class="stack">
        <p class="mono">{shown(grant.covers)}</p>
        <p class="label">{dotted(`From ${grant.device}, ${ago(grant.at)}`, `used ${counted(grant.uses, "time")}`)}</p>
      </div>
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

/** The groups keep the order in which their first members come. */
function groupBy(grants: GrantView[], keyOf: (grant: GrantView) => string | undefined): GrantView[][] {
  return [...new Set(grants.map(keyOf))].map((key) => grants.filter((grant) => keyOf(grant) === key));
}

/** The heading of a group of grants: they apply to the whole project, or to one session. */
function GrantScope({ link, grant: { scope, session } }: { link: DeviceLink; grant: GrantView }): VNode {
  if (scope === "always") return <h3>Always, in this project</h3>;
  const run = [...link.runs, ...link.endedRuns].find((listed) => listed.session === session);
  // The desktop keeps the grants of a session that has ended, and they apply again if it is resumed.
  const hasEnded = session !== undefined && (!run || run.state === "ended");
  return (
    <div class="bar">
      <h3 class="grant-run">
        {run ? <RunLink link={link} id={run.id} /> : hasEnded ? "An ended session" : "One session"}
      </h3>
      <span class="pill">{hasEnded ? "If it is resumed" : "This session"}</span>
    </div>
  );
}

/** One project's grants: the lasting ones first, and then each session's. */
function Project({ link, grants }: { link: DeviceLink; grants: GrantView[] }): VNode {
  const lastingFirst = grants.toSorted((a, b) => Number(b.scope === "always") - Number(a.scope === "always"));
  const scopeOf = ({ scope, session }: GrantView): string => (scope === "always" ? scope : `session ${session}`);
  return (
    <>
      <h2 class="section">{dotted(grants[0]?.project, pairedLinks.value.length > 1 && link.desktop.name)}</h2>
      {groupBy(lastingFirst, scopeOf).map(
        ([first, ...rest]) =>
          first && (
            <div key={scopeOf(first)} class="panel grant-group">
              <GrantScope link={link} grant={first} />
              <ul>
                {[first, ...rest].map((grant) => (
                  <Grant key={grant.id} link={link} grant={grant} />
                ))}
              </ul>
            </div>
          ),
      )}
    </>
  );
}

export function Grants(): VNode {
  const projects = pairedLinks.value.flatMap((link) => {
    const newestFirst = link.grants.toSorted((a, b) => b.at - a.at);
    return groupBy(newestFirst, ({ project }) => project).map((grants) => (
      <Project key={`${link.id}/${grants[0]?.project}`} link={link} grants={grants} />
    ));
  });
  const canGrant = pairedLinks.value.some(({ desktop }) => desktop.may === "session" || desktop.may === "always");
  return (
    <Screen title="Grants" lead="What agents may do without asking you.">
      {projects}
      {projects.length === 0 && (
        <Empty title="No grants">
          {canGrant && "Tap “Allow more…” on a card to stop being asked about the same thing."}
        </Empty>
      )}
    </Screen>
  );
}
