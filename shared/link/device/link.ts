import type { Card, Choice } from "../../card.ts";
import type { DesktopView, Move, Quiet, Removal } from "../../device.ts";
import type { Address } from "../../mailbox/address.ts";
import type { OrderStatus, OrderType } from "../../order.ts";
import type { Outcome } from "../../outcome.ts";
import type { GrantView, RunView } from "../../run.ts";
import type { Bytes } from "../bytes.ts";
import type { Keyring } from "../keyring.ts";
import type { Note, OrderRef, SyncState } from "../messages.ts";

/** An answer that this device gave. Its text is kept only inside the sealed frame, since it may be a secret. */
export interface GivenAnswer {
  id: string;
  card: number;
  line: string;
  choice: Choice["kind"];
  /** For a grant: the other cards that it allows. */
  also?: number[];
  /** It is kept until the card's outcome is final, or shows that this answer was not applied. */
  frame?: Bytes;
}

/** What the relay has said of a frame. */
interface Receipt {
  /** The relay has confirmed that it stored the frame. */
  sent?: boolean;
  /** Why the relay would not store it. */
  problem?: string;
}

/** An answer that has no outcome yet. */
export interface QueuedAnswer extends GivenAnswer, Receipt {
  frame: Bytes;
}

/** An order that this device gave, to a run or, for a new task, to a folder. */
export interface GivenOrder extends OrderRef, Pick<OrderStatus, "reason" | "session">, Receipt {
  run?: string;
  folder?: string;
  type: OrderType;
  /** For a message: its text, and how many photos it has. The photos are kept only inside the sealed frame. */
  text?: string;
  photos?: number;
  /** It is `sending` until the desktop confirms that it has the order. */
  state: "sending" | OrderStatus["state"];
  /** The person has asked to take it back. `state` says whether that was in time. */
  takingBack?: boolean;
  /** What is sent until the desktop answers it: the order, or the request to take it back. */
  frame?: Bytes;
}

/** The most orders that a device may have open at one desktop, besides Stops. */
export const OPEN_ORDERS = 20;

export const canTakeBack = ({ state }: GivenOrder): boolean => state === "sending" || state === "queued";
export const isOpenOrder = (order: GivenOrder): boolean => canTakeBack(order) || order.state === "handedOver";

/** An answer that was not applied, with the outcome that the card had instead. */
export interface LateAnswer extends Pick<GivenAnswer, "card" | "line" | "choice"> {
  outcome: Outcome;
}

/** A message, note or card that one end skipped because it does not know it. */
export interface Skipped {
  by: "device" | "desktop";
  name: string;
  card?: number;
}

/** All that a device knows of one desktop. The open cards, the steps and the signing key are stored apart. */
export interface DeviceLink {
  id: string;
  address: Address;
  /** The latest change of address that this device has followed. */
  move?: Move;
  keyring: Keyring;
  /** `welcomed` lasts until the desktop's first update. Only a sealed message from the desktop makes it `removed`. */
  status: "welcomed" | "paired" | "removed";
  syncState: SyncState;
  desktop: DesktopView;
  runs: RunView[];
  endedRuns: RunView[];
  /** The oldest first. */
  orders: GivenOrder[];
  grants: GrantView[];
  /** The numbers of the cards in the store. */
  cards: number[];
  /** The newest first. */
  history: Outcome[];
  /** The version of each view, each card in the store and each outcome in the history, by slot. */
  versions: Map<number, number>;
  outbox: QueuedAnswer[];
  /** The answers that have left the outbox, for as long as their outcome may still come or be corrected. */
  answered: GivenAnswer[];
  /** The newest first. Each stays until the person dismisses it. */
  lateAnswers: LateAnswer[];
  /** Why the last answer to a card was refused. The card can be answered again. */
  refusals: { card: number; line: string; reason: string }[];
  /** The notes that the desktop has not confirmed. They are numbered on from `syncState.notes`. */
  notes: Note[];
  skipped: Skipped[];
  /** The other devices that the desktop has said it removed. */
  removals: Removal[];
}

/** What pairing leaves on a device. */
export type NewLink = DeviceLink & { signingKey: CryptoKey };

/** The link's next state, and what to do to the stored cards in the same transaction. */
export interface LinkChange {
  link: DeviceLink;
  added: Card[];
  removed: number[];
}

export const withoutCardChanges = (link: DeviceLink): LinkChange => ({ link, added: [], removed: [] });

export function newDeviceLink(secrets: Pick<DeviceLink, "id" | "address" | "keyring">, name: string): DeviceLink {
  return {
    ...secrets,
    status: "welcomed",
    syncState: { change: 0, open: [], notes: 0, oldest: 0 },
    desktop: { name, device: "", may: "view", push: { state: "off" }, others: [], earlier: [] },
    runs: [],
    endedRuns: [],
    orders: [],
    grants: [],
    cards: [],
    history: [],
    versions: new Map(),
    outbox: [],
    answered: [],
    lateAnswers: [],
    refusals: [],
    notes: [],
    skipped: [],
    removals: [],
  };
}

/** The answers that may still be applied. They are sent again on every connection. */
export function pendingAnswers({ outbox, answered }: DeviceLink): QueuedAnswer[] {
  return [...outbox, ...answered.filter((answer): answer is QueuedAnswer => answer.frame !== undefined)];
}

/** The answers and orders that are sent again on every connection, each under its id. */
export function pendingFrames(link: DeviceLink): { id: string; frame: Bytes }[] {
  return [...pendingAnswers(link), ...link.orders.flatMap(({ id, frame }) => (frame ? [{ id, frame }] : []))];
}

/** The pending answer that covers each card: its own, or a grant that names it. Such a card takes no other answer. */
export function answersByCard(link: DeviceLink): Map<number, QueuedAnswer> {
  return new Map(
    pendingAnswers(link).flatMap((answer) => [answer.card, ...(answer.also ?? [])].map((card) => [card, answer])),
  );
}

/** What the person has chosen, whether or not the desktop has it yet. */
export function quietOf({ notes, desktop }: DeviceLink): Quiet {
  return notes.findLast((note) => note.type === "quiet")?.quiet ?? desktop.quiet ?? {};
}
