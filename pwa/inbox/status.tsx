import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Icon } from "../parts/icon.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { connectionOf, lastSeen } from "../state/connection.ts";
import { linkOf, storedSignal } from "../state/desktops.ts";
import { receipt } from "../state/open-card.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";

export function StatusPanel({
  status: { tone, words, line, detail },
  slim,
}: {
  status: CardStatus;
  slim?: boolean;
}): VNode {
  return (
    <div class={`fate ${tone} ${slim ? "slim" : "panel"}`} role="status">
      <Icon name={tone} />
      <div class="stack">
        <strong>{dotted(...words)}</strong>
        {line && <p class="mono">{shown(line)}</p>}
        {detail && (!slim || tone === "bad") && <p class="label">{shown(detail)}</p>}
      </div>
    </div>
  );
}

/** What became of the card that was just on the screen. */
export function Receipt({ slim }: { slim?: boolean }): VNode | null {
  const last = receipt.value;
  const link = last && linkOf(last.link);
  if (!link || link.status === "removed") return null;
  return <StatusPanel status={{ ...cardStatus(link, last.number), line: last.line }} slim={slim} />;
}

/** An answered card, shrunk to a line. */
export function StatusLine({ status: { tone, words, line, detail } }: { status: CardStatus }): VNode {
  return (
    <li class={`settled ${tone}`}>
      <span class="mono">{shown(line)}</span>
      <span class="words">{dotted(...words)}</span>
      {detail && <span class="detail">{shown(detail)}</span>}
    </li>
  );
}

const seen = storedSignal(lastSeen);

export function ConnectionStatus({ link }: { link: DeviceLink }): VNode {
  const reach = connectionOf(link.id);
  const seenAt = seen.value?.[link.id];
  const words = {
    connecting: "connecting…",
    online: "online",
    noRelay: "out of reach: no connection to the relay",
    noDesktop: seenAt ? `offline, last seen ${ago(seenAt)}` : "offline",
  };
  return (
    <span class={`reach ${reach}`}>
      {dotted(link.desktop.name)} <span class="label">{words[reach]}</span>
    </span>
  );
}
