import * as v from "valibot";
import { Card } from "../card.ts";
import { DesktopView, Quiet, Removal, Subscription } from "../device.ts";
import { limits } from "../limits.ts";
import { OrderStatus } from "../order.ts";
import { Outcome } from "../outcome.ts";
import { GrantView, RunView } from "../run.ts";
import { type Bytes, hash, labelled, toJson } from "./bytes.ts";
import { Push } from "./push.ts";

/** Raise it when a message, note, query or card gains a kind. The end with the lower number then says to update. */
export const PROTOCOL_VERSION = 2;

/** How long a desktop sends a run's steps after a device last asked for them. */
export const WATCH_MS = 60_000;

/** The most orders that one message from a device names. */
export const LISTED_ORDERS = 200;

const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const Id = v.pipe(v.string(), v.maxLength(300));
const Ids = v.pipe(v.array(Id), v.maxLength(LISTED_ORDERS));
/** Version 1 did not name itself. */
const Protocol = v.optional(Count);
const Blob = v.pipe(v.string(), v.maxLength(16_384));

/** What one slot holds. A card's outcome takes over its slot. */
export const Content = v.variant("type", [
  v.object({ type: v.literal("card"), card: Card }),
  v.object({ type: v.literal("outcome"), outcome: Outcome }),
  v.object({ type: v.literal("desktop"), desktop: DesktopView }),
  v.object({ type: v.literal("runs"), runs: v.array(RunView) }),
  v.object({ type: v.literal("endedRuns"), runs: v.array(RunView) }),
  /** The latest of this device's own orders, and any others that it has asked about. */
  v.object({ type: v.literal("orders"), orders: v.array(OrderStatus) }),
  v.object({ type: v.literal("grants"), grants: v.array(GrantView) }),
]);
export type Content = v.InferOutput<typeof Content>;

/** The desktop's state at its change number `change`. Every update carries it, so any one of them is enough. */
const SyncState = v.object({
  change: Count,
  /** The numbers of the open cards, as ranges. */
  open: v.array(v.tuple([Count, Count])),
  /** The number of the last note that it has taken from this device. */
  notes: Count,
  /** The oldest epoch whose keys it still holds. */
  oldest: Count,
  protocol: Protocol,
});
export type SyncState = v.InferOutput<typeof SyncState>;

/** Frames wait in mailboxes across an upgrade, so a field keeps the name that it was released under. */
const syncState = { standing: SyncState };

export const DesktopMessage = v.variant("type", [
  /** `version` is the change at which the content was made. */
  v.object({ type: v.literal("update"), ...syncState, version: Count, content: Content, push: v.optional(Push) }),
  /** A push that carries no card. */
  v.object({ type: v.literal("push"), ...syncState, push: Push }),
  /** For a device whose frames are in an epoch that the desktop has no keys for: a frame in the current one. */
  v.object({ type: v.literal("catchUp"), ...syncState }),
  /** The answer with this id can never be taken. */
  v.object({ type: v.literal("refusal"), answer: Id, reason: v.string() }),
  /** The reply to the query with this id, or why there is none. */
  v.object({ type: v.literal("reply"), query: Id, reply: v.optional(v.unknown()), problem: v.optional(v.string()) }),
  /** A `StepsPage`, made at this change. It is read only by the part of the app that shows a run. */
  v.object({ type: v.literal("steps"), change: Count, page: v.unknown() }),
  /** The desktop does not know the message or note of this name, and has skipped it. */
  v.object({ type: v.literal("unknown"), name: v.string() }),
  v.object({ type: v.literal("removed") }),
]);
export type DesktopMessage = v.InferOutput<typeof DesktopMessage>;

/** What can still be read of a desktop's message that fits none of those. */
export const UnreadableMessage = v.object({
  type: v.string(),
  standing: v.fallback(v.optional(SyncState), undefined),
  content: v.fallback(
    v.optional(
      v.object({
        type: v.string(),
        card: v.optional(v.object({ number: Count, body: v.object({ kind: v.string() }) })),
      }),
    ),
    undefined,
  ),
});
export type UnreadableMessage = v.InferOutput<typeof UnreadableMessage>;

/** A WebAuthn assertion, and a new credential. Each field is base64url. */
export const Proof = v.strictObject({ authenticatorData: Blob, clientDataJSON: Blob, signature: Blob });
export type Proof = v.InferOutput<typeof Proof>;
export const Enrolment = v.strictObject({ id: Blob, clientDataJSON: Blob, attestationObject: Blob });
export type Enrolment = v.InferOutput<typeof Enrolment>;

/** All that a device says besides answers and orders. None of it can start anything or loosen anything. */
export const Note = v.variant("type", [
  v.strictObject({ type: v.literal("paired") }),
  v.strictObject({ type: v.literal("enrol"), enrolment: Enrolment }),
  v.strictObject({ type: v.literal("subscribe"), subscription: v.nullable(Subscription) }),
  v.strictObject({ type: v.literal("arrived"), push: Id }),
  v.strictObject({ type: v.literal("removeGrant"), grant: Id }),
  v.strictObject({ type: v.literal("quiet"), quiet: Quiet }),
  /** It has followed the move with this number. */
  v.strictObject({ type: v.literal("moved"), number: Count }),
  v.strictObject({ type: v.literal("leave") }),
]);
export type Note = v.InferOutput<typeof Note>;

/**
 * Names an order, with the device's time and the latest change that it had seen when it gave it. Those show whether
 * the desktop may have had the order and forgotten it.
 */
const OrderRef = v.strictObject({ id: Id, at: Count, change: Count });
export type OrderRef = v.InferOutput<typeof OrderRef>;

export const DeviceMessage = v.variant("type", [
  /** `answer` is checked against its own schema later, so that a bad one gets a refusal that says why. */
  v.strictObject({
    type: v.literal("answer"),
    id: Id,
    card: Count,
    hash: Id,
    answer: v.unknown(),
    proof: v.optional(Proof),
  }),
  /**
   * `sent` is checked against its own schema later. `after` names the device's earlier orders to the same run that the
   * desktop had not confirmed.
   */
  v.strictObject({
    type: v.literal("order"),
    ...OrderRef.entries,
    after: v.pipe(v.array(OrderRef), v.maxLength(LISTED_ORDERS)),
    sent: v.unknown(),
    proof: v.optional(Proof),
  }),
  v.strictObject({ type: v.literal("takeBack"), ...OrderRef.entries }),
  /** Asks for a run's steps, from those that the device's copy lacks. With no `copy`, it asks for no more. */
  v.strictObject({
    type: v.literal("watch"),
    run: Id,
    copy: v.optional(v.strictObject({ version: Count, change: Count })),
  }),
  /** All notes that the desktop has not confirmed, numbered on from `before`. Each is checked by itself later. */
  v.strictObject({ type: v.literal("notes"), before: Count, notes: v.array(v.unknown()) }),
  /** `change` is the latest that the device had seen, so that a query from before a restart cannot be replayed. */
  v.strictObject({ type: v.literal("query"), id: Id, change: Count, query: v.unknown() }),
  /**
   * The version of each slot that the device holds, and whether a person can see the app. A repeat does no harm.
   * Fields that a newer app adds are ignored here, so that the two ends can still compare versions.
   */
  v.object({
    type: v.literal("sync"),
    held: v.pipe(v.array(v.tuple([v.number(), Count])), v.maxLength(limits.mailboxFrames)),
    visible: v.boolean(),
    protocol: Protocol,
    /** The latest change and the removed devices that it was told of. A restored desktop learns from them. */
    change: v.optional(Count),
    removed: v.optional(v.array(Removal)),
    /** Its orders that have not ended: those that the desktop has yet to confirm, and the rest. */
    orders: v.optional(v.object({ sending: Ids, confirmed: Ids })),
  }),
]);
export type DeviceMessage = v.InferOutput<typeof DeviceMessage>;
export type AnswerMessage = Extract<DeviceMessage, { type: "answer" }>;
export type OrderMessage = Extract<DeviceMessage, { type: "order" }>;

const Named = v.object({ type: v.string() });

/** The name of a message, note or query that this end does not know. */
export const nameOf = (value: unknown): string => (v.is(Named, value) ? value.type.slice(0, 40) : "?");

/** What a device signs. The link's id is in it, so a signature is good on no other link. */
export const signedPart = (link: string, message: Uint8Array): Bytes => labelled("device message", link, message);

/** `before` is left out, since a push may have no room for it. */
export const cardHash = (card: Card): Promise<string> => hash("card", toJson({ ...card, before: undefined }));

export function proofChallenge(link: string, hashOfCard: string, answer: unknown): Promise<string> {
  return hash("passkey answer", link, hashOfCard, toJson(answer));
}

export const orderChallenge = (link: string, sent: unknown): Promise<string> =>
  hash("passkey order", link, toJson(sent));

export const enrolmentChallenge = (link: string): Promise<string> => hash("passkey enrolment", link);
