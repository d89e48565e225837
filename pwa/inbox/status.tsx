import "../style/inbox.css";
import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Icon } from "../parts/icon.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { connectionOf, lastSeen } from "../state/connection.ts";
import { linkOf, storedSignal } from "../state/desktops.ts";
import { previousCard } from "../state/open-card.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";

export function StatusPanel({ status: { tone, words, line, detail } }: { status: CardStatus }): VNode {
  return (
    <div class={`panel status ${tone}`} role="status">
      <Icon name={tone} />
      <div class="stack">
        <strong>{dotted(...words)}</strong>
        {line && <p class="mono">{shown(line)}</p>}
        {detail && <p class="label">{shown(detail)}</p>}
      </div>
    </div>
  );
}

/** What became of the card that was just on the screen. */
export function previousStatus(): CardStatus | undefined {
  const previous = previousCard.value;
  const link = previous && linkOf(previous.link);
  return link?.status === "paired" && previous
    ? { ...cardStatus(link, previous.number), line: previous.line }
    : undefined;
}

/** Shown above the open card. It names its own card first, so it cannot be read as the open card's. */
export function PreviousCardLine(): VNode | null {
  const status = previousStatus();
  if (!status) return null;
  return (
    <p class={`status-line previous ${status.tone}`} role="status">
      <span>Previous:</span>
      <span class="mono">{shown(status.line)}</span>
      <span class="words">{dotted(...status.words)}</span>
    </p>
  );
}

/** One line for an answer that the desktop has not received yet. */
export function StatusLine({ status: { tone, words, line, detail } }: { status: CardStatus }): VNode {
  return (
    <li class={`status-line ${tone}`}>
      <span class="mono">{shown(line)}</span>
      <span class="words">{dotted(...words)}</span>
      {detail && <span class="detail">{shown(detail)}</span>}
    </li>
  );
}

const seen = storedSignal(lastSeen);

export function ConnectionStatus({ link }: { link: DeviceLink }): VNode {
  const state = connectionOf(link.id);
  const seenAt = seen.value?.[link.id];
  // A connection that drops every packet looks open until its heartbeat times out.
  const isSending = state === "online" && link.outbox.some(({ sent, problem }) => !sent && !problem);
  const words = {
    connecting: "connecting…",
    online: isSending ? "sending…" : "online",
    noNetwork: "unreachable, since this device is offline",
    noRelay: "not answering",
    noDesktop: seenAt ? `offline, last seen ${ago(seenAt)}` : "offline",
    noKeys: "must be paired again",
  };
  return (
    <span class={`connection ${isSending ? "connecting" : state}`}>
      {dotted(link.desktop.name)} <span class="label">{words[state]}</span>
    </span>
  );
}
