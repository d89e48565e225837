import { effect, signal } from "@preact/signals";
import type { Answer } from "../../shared/answer.ts";
import { NOT_PAIRED, type Prover, queueAnswer } from "../../shared/link/device/exchange.ts";
import { type ConnectionState, Session } from "../../shared/link/device/session.ts";
import type { Address } from "../../shared/mailbox/address.ts";
import { connectMailbox, type Mailbox, type MailboxListener } from "../../shared/mailbox/connection.ts";
import type { Query, ReplyTo } from "../../shared/query.ts";
import { store } from "../store/links.ts";
import { connections, lastSeen } from "./connection.ts";
import { links, refresh, reportStoreProblem, type WaitingCard } from "./desktops.ts";

/** By link. */
export const sessions = signal(new Map<string, Session>());
/** By link: the relay that its session is on. */
const relays = new Map<string, string>();

function recordLastSeen(id: string): void {
  if (connections.peek()[id] !== "online") return;
  lastSeen.update((times) => ({ ...times, [id]: Date.now() })).catch(reportStoreProblem);
}

function setConnection(id: string, state: ConnectionState): void {
  if (connections.peek()[id] === state) return;
  recordLastSeen(id);
  connections.value = { ...connections.peek(), [id]: state };
  recordLastSeen(id);
}

function wake(): void {
  for (const [id, session] of sessions.peek()) {
    if (document.hidden) recordLastSeen(id);
    session.wake();
  }
}

export const prove: Prover = async (...asked) => (await import("../pairing/passkey.ts")).prove(...asked);

export async function sendAnswer({ link, card }: WaitingCard, answer: Answer): Promise<void> {
  await queueAnswer(store, link, card, answer, prove);
  import("../push/displayed.ts")
    .then(({ closeAnswered }) => closeAnswered(link, [card.number, ...(answer.also ?? [])]))
    .catch(console.warn);
  await refresh();
}

export function requireSession(link: string): Session {
  const session = sessions.peek().get(link);
  if (!session) throw new Error(NOT_PAIRED);
  return session;
}

/** Asks a link's desktop for something. What it throws is a sentence for the person. */
export async function askDesktop<Asked extends Query>(link: string, query: Asked): Promise<ReplyTo<Asked>> {
  return requireSession(link).query(query);
}

/** Keeps a session open for each link, and sends whatever anyone queues in the store. */
export function keepSessions(): void {
  effect(() => {
    const live = links.value.filter(({ status }) => status !== "removed");
    const open = new Map(sessions.peek());
    for (const [id, session] of open) {
      if (live.some((link) => link.id === id && link.address.relay === relays.get(id))) continue;
      session.close();
      open.delete(id);
    }
    for (const { id, address, outbox, orders, notes } of live) {
      const session =
        open.get(id) ??
        new Session(store, id, {
          connect: (listener) => connect(address, listener),
          isVisible: () => !document.hidden,
          onConnection: (state) => setConnection(id, state),
          onError: reportStoreProblem,
        });
      open.set(id, session);
      relays.set(id, address.relay);
      if (outbox.length + notes.length > 0 || orders.some(({ frame }) => frame)) session.flush();
    }
    const before = sessions.peek();
    if (open.size !== before.size || [...open].some(([id, session]) => before.get(id) !== session))
      sessions.value = open;
  });
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
}

export function connect(address: Address, listener: MailboxListener): Mailbox {
  return connectMailbox(address, { openSocket: (url) => new WebSocket(url) }, listener);
}
