import type { Card } from "../../../shared/card.ts";
import type { Headline } from "../../../shared/link/push.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;

export const timing = {
  /** A person who used a terminal this recently is at the desk. */
  deskMs: MINUTE,
  /** How long a person at the desk has to answer there. */
  deskHoldMs: 10 * SECOND,
  /** How long an app in view has to say that it has the card. */
  appHoldMs: 2 * SECOND,
  reminderMs: 5 * MINUTE,
  /** An app in view puts the reminder off, but not for ever: only the relay says that it is still connected. */
  reminderInViewMs: 30 * MINUTE,
  firstGapMs: 3 * SECOND,
  lastGapMs: 30 * SECOND,
  firstRetryMs: SECOND,
  lastRetryMs: MINUTE,
  longestRetryAfterMs: 60 * MINUTE,
  /** A push that is not confirmed in this time counts as lost. */
  silenceMs: 2 * MINUTE,
  testMs: 20 * SECOND,
} as const;

/** Something to tell a device of. */
export interface PushItem {
  number: number;
  raisedAt: number;
  run: string;
  /** A failed turn is pushed as promptly as a card, and a finished one only if the person is away. */
  kind: "card" | "failed" | "finished";
  card?: Card;
  headline(): Headline;
}

/** When a device learned of a card, and whether it has had its reminder. */
export interface Told {
  at: number;
  pushed: boolean;
  reminded: boolean;
}

/** All that decides when one device is pushed to. */
export interface PushState {
  now: number;
  /** When a person last used a run's terminal. Being at another run's terminal does not show that they saw this one. */
  deskUsedAt(run: string): number;
  waiting: PushItem[];
  told: ReadonlyMap<number, Told>;
  /** The slots that a connected app last said it had in view. There are none while it is hidden or closed. */
  inView: ReadonlySet<number>;
  /** Until then, new cards join the burst that the last push began. */
  gatherUntil: number;
  /** The end of the back-off. */
  retryAt: number;
}

export type Next = { send: PushItem[]; reason: "new" | "reminder" } | { wakeAt: number };

function firstPushAt(item: PushItem, state: PushState): number {
  const { raisedAt } = item;
  const { inView } = state;
  const deskUsedAt = state.deskUsedAt(item.run);
  const earliest = raisedAt + (inView.size > 0 ? timing.appHoldMs : 0);
  if (raisedAt - deskUsedAt >= timing.deskMs) return earliest;
  if (item.kind !== "finished") return raisedAt + timing.deskHoldMs;
  // Someone who has typed since the turn ended was there for it. Someone who has not may have just walked away.
  return deskUsedAt > raisedAt ? Infinity : Math.max(earliest, deskUsedAt + timing.deskMs);
}

/** Only cards get a reminder, and only one. */
function reminderAt(item: PushItem, told: Told, { inView }: PushState): number {
  if (told.reminded || item.kind !== "card") return Infinity;
  return told.at + (inView.has(item.number) ? timing.reminderInViewMs : timing.reminderMs);
}

/** What to push now, or else when to look again. `wakeAt` is infinite when nothing is left to push. */
export function next(state: PushState): Next {
  const { now, waiting, told, gatherUntil, retryAt } = state;
  // Once the person has dealt with all that was pushed, the next card is pushed at once.
  const isBurst = waiting.some(({ number, kind }) => kind === "card" && told.get(number)?.pushed);
  const pending = waiting.map((item) => {
    const known = told.get(item.number);
    return { item, isNew: !known, at: known ? reminderAt(item, known, state) : firstPushAt(item, state) };
  });
  const soonest = pending.reduce((least, { at }) => Math.min(least, at), Infinity);
  // A wait that is longer than any that is ever set comes from a clock that has been set back.
  const isGathering = isBurst && gatherUntil - now <= timing.lastGapMs;
  const wakeAt = Math.max(
    soonest,
    retryAt - now > timing.longestRetryAfterMs ? 0 : retryAt,
    isGathering ? gatherUntil : 0,
  );
  if (wakeAt > now) return { wakeAt };

  const fresh = pending.filter(({ isNew, at }) => isNew && at <= now);
  // Cards that came close together are reminded of together.
  const reminders = pending.filter(({ isNew, at }) => !isNew && at <= now + MINUTE);
  const reason = fresh.length > 0 ? "new" : "reminder";
  return { send: (reason === "new" ? fresh : reminders).map(({ item }) => item), reason };
}

/** How long new cards are batched after a push. It grows while pushes keep coming close together. */
export function nextGap(lastGapMs: number, sinceLastPushMs: number): number {
  const isSameBurst = sinceLastPushMs < lastGapMs + timing.firstGapMs;
  return isSameBurst ? Math.min(Math.max(lastGapMs * 2, timing.firstGapMs), timing.lastGapMs) : timing.firstGapMs;
}

/** How long to wait after this many failures in a row. */
export function backOff(failures: number, retryAfterMs = 0): number {
  const doubled = Math.min(timing.firstRetryMs * 2 ** (failures - 1), timing.lastRetryMs);
  return Math.max(doubled, Math.min(retryAfterMs, timing.longestRetryAfterMs));
}

/** Infers from the time of the last push whether a device was told of a card before the daemon restarted. */
export function toldBeforeRestart({ raisedAt }: PushItem, sentAt = 0): Told | undefined {
  if (sentAt < raisedAt) return undefined;
  return { at: sentAt, pushed: true, reminded: sentAt >= raisedAt + timing.reminderMs };
}
