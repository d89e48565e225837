import * as v from "valibot";
import { type Answer, answerProblem, isBareDenial } from "../../answer.ts";
import type { Card } from "../../card.ts";
import { choiceNames } from "../../choice-names.ts";
import { MUTED_RUNS, type Quiet } from "../../device.ts";
import { type Bytes, fromJson, randomId, SIGNATURE_BYTES, sign, toJson } from "../bytes.ts";
import { epochOf } from "../frame.ts";
import { open, openAndAdvance, seal } from "../keyring.ts";
import {
  cardHash,
  DesktopMessage,
  type DeviceMessage,
  LISTED_ORDERS,
  type Note,
  PROTOCOL_VERSION,
  type Proof,
  proofChallenge,
  signedPart,
  UnreadableMessage,
} from "../messages.ts";
import {
  answersByCard,
  type DeviceLink,
  isOpenOrder,
  type LinkChange,
  pendingFrames,
  quietOf,
  withoutCardChanges,
} from "./link.ts";
import { changesNothing, type Received, withAnswer, withMessages, withNote } from "./transitions.ts";

/** Where a device keeps its links and their cards. The page and the service worker may use it at the same time. */
export interface DeviceStore {
  link(id: string): Promise<DeviceLink | undefined>;
  /** It may be unreadable while the device is locked. */
  signingKey(id: string): Promise<CryptoKey | undefined>;
  /** Reads the link, and stores what `change` makes of it, in one transaction. Nothing happens if the link is gone. */
  update(id: string, change: (link: DeviceLink) => LinkChange): Promise<LinkChange | undefined>;
}

/** Has the person's passkey sign a challenge. Both arguments are base64url. */
export type Prover = (challenge: string, credential: string) => Promise<Proof>;

/** A frame to put in the mailbox, and its key there. */
export type Outgoing = [key: string, frame: Bytes];

const SYNC_KEY = "0";
const NOTES_KEY = "1";
export const WATCH_KEY = "2";

export const NOT_PAIRED = "This device is no longer paired with that desktop.";

export async function pairedLink(store: DeviceStore, id: string): Promise<DeviceLink> {
  const link = await store.link(id);
  if (!link || link.status === "removed") throw new Error(NOT_PAIRED);
  return link;
}

/** Returns the link's next state, or nothing if the link has been removed. */
export async function updateLink(
  store: DeviceStore,
  id: string,
  next: (link: DeviceLink) => DeviceLink,
): Promise<DeviceLink | undefined> {
  const made = await store.update(id, (link) => withoutCardChanges(link.status === "removed" ? link : next(link)));
  return made?.link.status === "removed" ? undefined : made?.link;
}

/** Returns nothing for a link that has no passkey. */
export async function proofFor({ desktop }: DeviceLink, challenge: string, prove?: Prover): Promise<Proof | undefined> {
  if (!desktop.passkey) return undefined;
  if (!desktop.passkey.credential || !prove) throw new Error("This needs this device's passkey.");
  return prove(challenge, desktop.passkey.credential);
}

export async function signed(store: DeviceStore, id: string, message: DeviceMessage): Promise<Bytes> {
  const key = await store.signingKey(id);
  if (!key) throw new Error("This device cannot read its signing key. Unlock it and try again, or pair it again.");
  const json = toJson(message);
  const content = new Uint8Array(SIGNATURE_BYTES + json.length);
  content.set(await sign(key, signedPart(id, json)));
  content.set(json, SIGNATURE_BYTES);
  return content;
}

export async function sealMessage(store: DeviceStore, link: DeviceLink, message: DeviceMessage): Promise<Bytes> {
  return seal(link.keyring, "toDesktop", await signed(store, link.id, message));
}

function readMessage(content: Bytes): Received[] {
  const json = fromJson(v.unknown(), content);
  if (v.is(DesktopMessage, json)) return [json];
  const { success, output } = v.safeParse(UnreadableMessage, json);
  return success ? [{ type: "unreadable", message: output }] : [];
}

/** Opens frames from the mailbox or from a push, and stores what they say. Those that do not open change nothing. */
export async function receive(
  store: DeviceStore,
  id: string,
  frames: Uint8Array[],
): Promise<(LinkChange & { messages: Received[] }) | undefined> {
  const stored = await store.link(id);
  if (!stored) return undefined;
  let { keyring } = stored;
  const messages: Received[] = [];
  for (const frame of frames) {
    const opened = await openAndAdvance(keyring, "toDevice", frame);
    if (!opened) continue;
    messages.push(...readMessage(opened.content));
    keyring = opened.keyring;
  }
  if (messages.length === 0) return undefined;
  const latest = keyring;
  const isUnchanged = latest === stored.keyring && messages.every((message) => changesNothing(stored, message));
  if (isUnchanged) return { ...withoutCardChanges(stored), messages };
  const changed = await store.update(id, (link) => {
    const isBehind = link.status !== "removed" && link.keyring.current < latest.current;
    return withMessages(isBehind ? { ...link, keyring: latest } : link, messages);
  });
  return changed && { ...changed, messages };
}

/** Signs an answer to the exact card that was shown, and keeps it until its outcome comes. */
export async function queueAnswer(
  store: DeviceStore,
  id: string,
  card: Card,
  given: Answer,
  prove?: Prover,
): Promise<void> {
  const link = await pairedLink(store, id);
  const choice = card.choices.find((offered) => offered.id === given.choice);
  const problem = answerProblem(card, given);
  if (problem || !choice) throw new Error(problem);
  const taken = answersByCard(link);
  const also = given.also?.filter((number) => !taken.has(number));
  const answer = { ...given, also: also?.length ? also : undefined };
  const hash = await cardHash(card);
  const needsProof = link.desktop.passkey && !isBareDenial(card, answer);
  const proof = needsProof ? await proofFor(link, await proofChallenge(id, hash, answer), prove) : undefined;
  const queued = { id: randomId(), card: card.number, line: card.line, choice: choice.kind, also: answer.also };
  const content = await signed(store, id, { type: "answer", id: queued.id, card: card.number, hash, answer, proof });
  const stored = await updateLink(store, id, (latest) => withAnswer(latest, queued, content));
  if (!stored) throw new Error(NOT_PAIRED);
  const first = answersByCard(stored).get(card.number) ?? stored.answered.find(({ id }) => id === queued.id);
  if (!first) throw new Error("Another card that this grant would allow has just been answered. Choose again.");
  if (first.card !== card.number) throw new Error(`You have already allowed this, with a grant on “${first.line}”.`);
  if (first.choice !== queued.choice) {
    throw new Error(`You have already answered “${choiceNames[first.choice]}”. That is queued, and cannot be changed.`);
  }
}

export async function queueNote(store: DeviceStore, id: string, note: Note): Promise<void> {
  await updateLink(store, id, (link) => withNote(link, note, Date.now()));
}

/** Records that the relay has stored the frame under this key, or with `problem`, why it would not. */
export async function recordReceipt(store: DeviceStore, id: string, key: string, problem?: string): Promise<void> {
  if (key === SYNC_KEY || key === NOTES_KEY || key === WATCH_KEY) return;
  const mark = <Queued extends { id: string }>(queued: Queued): Queued =>
    queued.id === key ? { ...queued, sent: !problem, problem } : queued;
  await updateLink(store, id, (link) => ({ ...link, outbox: link.outbox.map(mark), orders: link.orders.map(mark) }));
}

/** The pending answers and orders, in the current epoch: the desktop may have erased the one that they were made in. */
export function queuedFrames(link: DeviceLink, queued = pendingFrames(link)): Outgoing[] {
  const { keyring } = link;
  return queued.map(({ id, frame }) => {
    const content = epochOf(frame) === keyring.current ? undefined : open(keyring, "toDesktop", frame);
    return [id, content ? seal(keyring, "toDesktop", content) : frame];
  });
}

export async function noteFrames(store: DeviceStore, link: DeviceLink): Promise<Outgoing[]> {
  const { notes, syncState } = link;
  if (notes.length === 0) return [];
  return [[NOTES_KEY, await sealMessage(store, link, { type: "notes", before: syncState.notes, notes })]];
}

export async function syncFrame(store: DeviceStore, link: DeviceLink, visible: boolean): Promise<Outgoing> {
  const open = link.orders.filter(isOpenOrder).slice(0, LISTED_ORDERS);
  const ids = (isSending: boolean): string[] =>
    open.filter(({ state }) => (state === "sending") === isSending).map(({ id }) => id);
  const orders = open.length > 0 ? { sending: ids(true), confirmed: ids(false) } : undefined;
  const known = { held: [...link.versions], change: link.syncState.change, removed: link.removals, orders };
  return [SYNC_KEY, await sealMessage(store, link, { type: "sync", protocol: PROTOCOL_VERSION, visible, ...known })];
}

export async function queueQuiet(
  store: DeviceStore,
  id: string,
  change: (now: Quiet) => Partial<Quiet>,
): Promise<void> {
  await updateLink(store, id, (link) => {
    const quiet = { ...quietOf(link), ...change(quietOf(link)) };
    const mutedRuns = quiet.mutedRuns?.slice(-MUTED_RUNS);
    return withNote(link, { type: "quiet", quiet: { ...quiet, mutedRuns } }, Date.now());
  });
}
