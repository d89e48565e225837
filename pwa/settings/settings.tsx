import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { AccessLevel } from "../../shared/mode.ts";
import { ConnectionStatus } from "../inbox/status.tsx";
import { unpair } from "../pairing/links.ts";
import { Button } from "../parts/button.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Link } from "../parts/link.tsx";
import { Notice } from "../parts/panel.tsx";
import { Screen } from "../parts/screen.tsx";
import { dotted } from "../parts/visible.tsx";
import { pairedLinks } from "../state/desktops.ts";
import { inbox } from "../state/navigation.ts";
import { visit } from "../state/open-card.ts";
import { applyUpdate } from "../state/updates.ts";
import { NotificationSettings } from "./notifications.tsx";

const accessLevelNames: Record<AccessLevel, string> = {
  view: "Only view",
  once: "Answer, and allow once",
  session: "Answer, and allow for a session",
  always: "Answer, and allow always",
};

function Desktop({ link }: { link: DeviceLink }): VNode {
  const { device, may, passkey, others } = link.desktop;
  const facts: [term: string, values: string[]][] = [
    ["This device", [device]],
    ["It can", [accessLevelNames[may]]],
    ["Passkey", [passkey ? (passkey.credential ? "Required" : "Required, not yet created") : "Not required"]],
    ["Other devices", others.length > 0 ? others.map((other) => other.name) : ["None"]],
    ["Relay", [new URL(link.address.relay).host]],
  ];
  const sentAnswers = may === "view" ? "" : " An answer that it has already sent may still apply.";
  const leave = async (): Promise<void> => {
    // The inbox says that the desk may still list this device.
    if (!(await unpair(link))) visit(inbox);
  };
  return (
    <div class="panel">
      <h3>
        <ConnectionStatus link={link} />
      </h3>
      <dl class="facts">
        {facts
          .filter(([term]) => term !== "Passkey" || may !== "view")
          .map(([term, values]) => (
            <div class="bar">
              <dt class="label">{term}</dt>
              <dd>{dotted(...values)}</dd>
            </div>
          ))}
      </dl>
      <Confirm
        verb="Unpair"
        question={`This device will get no more cards from ${link.desktop.name}.${sentAnswers}`}
        onConfirm={leave}
      />
    </div>
  );
}

export function Settings(): VNode {
  const update = applyUpdate.value;
  return (
    <Screen title="Settings">
      {update && (
        <Notice title="An update is ready">
          <p class="label">It installs by itself when you leave the app, unless you are in the middle of an answer.</p>
          <Button onPress={update}>Update now</Button>
        </Notice>
      )}
      <h2 class="section">Notifications</h2>
      <NotificationSettings />
      <h2 class="section">Desktops</h2>
      {pairedLinks.value.map((link) => (
        <Desktop key={link.id} link={link} />
      ))}
      <Link to={{ screen: "pair" }} class="button">
        Pair another desktop
      </Link>
    </Screen>
  );
}
