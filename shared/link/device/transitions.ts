import type { Card, Choice } from "../../card.ts";
import type { OrderStatus } from "../../order.ts";
import { isNo, keptOnDevice } from "../../outcome.ts";
import { epochOf } from "../frame.ts";
import { eraseBefore, seal } from "../keyring.ts";
import type { Content, DesktopMessage, Note, SyncState, UnreadableMessage } from "../messages.ts";
import { inRanges, slotOf, viewSlots } from "../slots.ts";
import {
  answersByCard,
  type DeviceLink,
  type GivenAnswer,
  type GivenOrder,
  isOpenOrder,
  type LinkChange,
  newDeviceLink,
  pendingAnswers,
  pendingFrames,
  type Skipped,
  withoutCardChanges,
} from "./link.ts";

// The device's state machine: each exported function takes a link, and returns its next state.

export type Received = DesktopMessage | { type: "unreadable"; message: UnreadableMessage };

/** The length of the lists of refusals, skipped messages, removals and delivered orders. */
const LIST_LENGTH = 20;
/** An order that was not delivered keeps its text until the person dismisses it, or there are more than this. */
const FAILED_ORDERS = 100;

const noChoices: Choice["kind"][] = ["deny", "denyAndStop", "denyAlways", "reject", "cancel", "decline"];

/**
 * Each batch of notes is numbered from the clock. A device that was restored from a backup would otherwise use numbers
 * that the desktop has already taken.
 */
export function withNote(link: DeviceLink, note: Note, now: number): DeviceLink {
  if (link.status === "removed") return link;
  const notes = link.notes.length > 0 ? link.syncState.notes : Math.max(link.syncState.notes, now);
  return { ...link, syncState: { ...link.syncState, notes }, notes: [...link.notes, note] };
}

/**
 * A card takes one answer at a time, so a device's grant can never overtake its own refusal. The answer is sealed
 * here, since the epoch in which it was signed may have been erased meanwhile.
 */
export function withAnswer(link: DeviceLink, answer: GivenAnswer, signed: Uint8Array): DeviceLink {
  const taken = answersByCard(link);
  if ([answer.card, ...(answer.also ?? [])].some((card) => taken.has(card))) return link;
  const isForOtherCard = ({ card }: { card: number }): boolean => card !== answer.card;
  const next = {
    ...link,
    outbox: [...link.outbox, { ...answer, frame: seal(link.keyring, "toDesktop", signed) }],
    answered: link.answered.filter(isForOtherCard),
    refusals: link.refusals.filter(isForOtherCard),
  };
  // The outcome may have come while the answer was being signed.
  matchAnswersToOutcomes(next, link);
  return next;
}

function receiveSyncState(link: DeviceLink, received: SyncState): void {
  const known = link.syncState;
  const notes = Math.max(received.notes, known.notes);
  // A number beyond the last note means that this device was restored, and that its notes were skipped as repeats.
  if (notes <= known.notes + link.notes.length) link.notes = link.notes.slice(notes - known.notes);
  const newest = received.change > known.change ? received : known;
  link.syncState = { ...newest, notes, oldest: Math.max(received.oldest, known.oldest) };
}

/** An order only ever moves on, even if a desktop that was restored from a backup knows less than the device. */
const orderProgress: Record<GivenOrder["state"], number> = {
  sending: 0,
  queued: 1,
  handedOver: 2,
  unconfirmed: 3,
  delivered: 4,
  refused: 4,
  takenBack: 4,
};

function receiveOrders(link: DeviceLink, statuses: OrderStatus[]): void {
  const orders = link.orders.map((order): GivenOrder => {
    const status = statuses.find(({ id }) => id === order.id);
    if (!status || orderProgress[status.state] <= orderProgress[order.state]) return order;
    const { state, reason, session } = status;
    const moved = { ...order, state, reason, session };
    if (order.takingBack && state === "queued") return moved;
    return { ...moved, frame: undefined, problem: undefined };
  });
  const delivered = orders.filter(({ state }) => state === "delivered");
  const failed = orders.filter((order) => !isOpenOrder(order) && order.state !== "delivered");
  const dropped = [...delivered.slice(0, -LIST_LENGTH), ...failed.slice(0, -FAILED_ORDERS)];
  link.orders = orders.filter((order) => !dropped.includes(order));
}

/** The two lists of runs arrive apart. A run that is in both stays in the newer one. */
function separateRuns(link: DeviceLink): void {
  const isEndedNewer = (link.versions.get(viewSlots.endedRuns) ?? 0) > (link.versions.get(viewSlots.runs) ?? 0);
  const [older, newer] = isEndedNewer ? (["runs", "endedRuns"] as const) : (["endedRuns", "runs"] as const);
  const moved = new Set(link[newer].map(({ id }) => id));
  link[older] = link[older].filter(({ id }) => !moved.has(id));
}

function receiveContent(link: DeviceLink, content: Content, version: number, arrived: Map<number, Card>): void {
  const slot = slotOf(content);
  if (version <= (link.versions.get(slot) ?? -1)) return;
  link.versions.set(slot, version);
  switch (content.type) {
    case "card":
      arrived.set(slot, content.card);
      return;
    case "outcome": {
      // "resumed" is final. Only a desktop that was restored from a backup would change it, and it would be wrong.
      if (link.history.some(({ number, progress }) => number === slot && progress === "resumed")) return;
      link.history = link.history.filter(({ number }) => number !== slot);
      const older = link.history.findIndex(({ number }) => (link.versions.get(number) ?? 0) < version);
      link.history.splice(older < 0 ? link.history.length : older, 0, content.outcome);
      link.refusals = link.refusals.filter(({ card }) => card !== slot);
      return;
    }
    case "desktop": {
      link.desktop = content.desktop;
      const removed = content.desktop.removed ?? [];
      const forgotten = link.removals.filter((known) => !removed.some((removal) => removal.link === known.link));
      link.removals = [...forgotten, ...removed].slice(-LIST_LENGTH);
      if (link.status === "welcomed") link.notes = [...link.notes, { type: "paired" }];
      link.status = "paired";
      return;
    }
    case "runs":
    case "endedRuns":
      link[content.type] = content.runs;
      separateRuns(link);
      return;
    case "orders":
      receiveOrders(link, content.orders);
      return;
    case "grants":
      link.grants = content.grants;
  }
}

function receiveRefusal(link: DeviceLink, id: string, reason: string): void {
  const refused = pendingAnswers(link).find((answer) => answer.id === id);
  if (!refused) return;
  const { card, line, choice } = refused;
  link.outbox = link.outbox.filter((answer) => answer !== refused);
  link.answered = [...link.answered.filter((answer) => answer !== refused), { id, card, line, choice }];
  link.refusals = [{ card, line, reason }, ...link.refusals].slice(0, LIST_LENGTH);
  link.history = link.history.map((outcome) =>
    outcome.number === card && outcome.progress === "released" ? { ...outcome, progress: "unconfirmed" } : outcome,
  );
}

function addSkipped(link: DeviceLink, skipped: Skipped): void {
  const others = link.skipped.filter(({ name, card }) => name !== skipped.name || card !== skipped.card);
  link.skipped = [skipped, ...others].slice(0, LIST_LENGTH);
}

/** Its version is not stored, so the desktop sends it again, and it is read once the app has been updated. */
function receiveUnreadable(link: DeviceLink, { type, standing, content }: UnreadableMessage): void {
  if (standing) receiveSyncState(link, standing);
  const card = content?.card;
  addSkipped(link, { by: "device", name: card?.body.kind ?? content?.type ?? type, card: card?.number });
}

/** Takes answers that have an outcome out of the outbox, and lists those that were not applied. */
function matchAnswersToOutcomes(link: DeviceLink, before: DeviceLink): void {
  for (const answer of [...link.outbox, ...link.answered]) {
    const { id, card, line, choice } = answer;
    const outcome = link.history.find(({ number }) => number === card);
    if (!outcome || (before.history.includes(outcome) && before.answered.includes(answer))) continue;
    const isForOtherCard = (other: { card: number }): boolean => other.card !== card;
    // A device that was restored from a backup may lose to an answer of its own that it has forgotten.
    const wasApplied = outcome.device?.link === link.id && noChoices.includes(choice) === isNo(outcome);
    const isPending = wasApplied && outcome.progress === "released";
    link.outbox = link.outbox.filter(isForOtherCard);
    link.answered = [...link.answered.filter(isForOtherCard), isPending ? answer : { id, card, line, choice }];
    link.lateAnswers = link.lateAnswers.filter(isForOtherCard);
    if (!wasApplied && choice !== "dismiss") link.lateAnswers = [{ card, line, choice, outcome }, ...link.lateAnswers];
  }
}

/** Forgets the cards that are closed, the oldest outcomes, and the keys that no frame needs. */
function prune(link: DeviceLink, arrived: Card[]): LinkChange {
  const isOpen = (number: number): boolean => inRanges(link.syncState.open, number);
  const added = arrived.filter(({ number }) => isOpen(number));
  const removed = link.cards.filter((number) => !isOpen(number));
  link.cards = [...new Set([...link.cards.filter(isOpen), ...added.map(({ number }) => number)])];
  link.history = keptOnDevice(link.history);
  const held = new Set([...link.cards, ...link.history.map(({ number }) => number)]);
  for (const slot of link.versions.keys()) if (slot >= 0 && !held.has(slot)) link.versions.delete(slot);
  const isRefused = (card: number): boolean => link.refusals.some((refusal) => refusal.card === card);
  link.answered = link.answered.filter(({ card }) => held.has(card) || isRefused(card));
  link.skipped = link.skipped.filter(({ card }) => card === undefined || (isOpen(card) && !held.has(card)));
  // A pending frame's key outlives the desktop's copy, so that the frame can be sealed again.
  const needed = pendingFrames(link).map(({ frame }) => epochOf(frame) ?? 0);
  link.keyring = eraseBefore(link.keyring, Math.min(link.syncState.oldest, ...needed));
  return { link, added, removed };
}

function afterRemoval({ id, address, keyring, desktop, cards, lateAnswers }: DeviceLink): LinkChange {
  const erased = newDeviceLink({ id, address, keyring: { ...keyring, keys: [], chain: "" } }, desktop.name);
  return { link: { ...erased, status: "removed", lateAnswers }, added: [], removed: cards };
}

/** Whether `withMessages` would ignore it. The relay sends every stored update again on each connection. */
export function changesNothing({ versions, syncState: known }: DeviceLink, message: Received): boolean {
  if (message.type !== "update") return message.type === "steps" || message.type === "reply";
  const { change, notes, oldest } = message.standing;
  const isHeld = message.version <= (versions.get(slotOf(message.content)) ?? -1);
  return isHeld && change <= known.change && notes <= known.notes && oldest <= known.oldest;
}

/** Messages may come in any order and any number of times: the result is the same. */
export function withMessages(before: DeviceLink, messages: Received[]): LinkChange {
  if (before.status === "removed") return withoutCardChanges(before);
  const link = { ...before, versions: new Map(before.versions) };
  const arrived = new Map<number, Card>();
  for (const message of messages) {
    if (message.type === "removed") return afterRemoval(before);
    if (message.type === "unreadable") receiveUnreadable(link, message.message);
    if (message.type === "unknown") addSkipped(link, { by: "desktop", name: message.name });
    if (message.type === "refusal") receiveRefusal(link, message.answer, message.reason);
    if (message.type === "update" || message.type === "push" || message.type === "catchUp") {
      receiveSyncState(link, message.standing);
    }
    if (message.type === "update") receiveContent(link, message.content, message.version, arrived);
  }
  matchAnswersToOutcomes(link, before);
  return prune(link, [...arrived.values()]);
}
