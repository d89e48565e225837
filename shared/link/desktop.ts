import * as v from "valibot";
import { Answer, answerProblem, isBareDenial } from "../answer.ts";
import { type Card, cardWithin } from "../card.ts";
import type { Move, PushHealth, Quiet, Subscription } from "../device.ts";
import { limits } from "../limits.ts";
import type { AccessLevel } from "../mode.ts";
import { needsPasskey, SentOrder } from "../order.ts";
import { fromJson, SIGNATURE_BYTES, type Verifier } from "./bytes.ts";
import { epochOf } from "./frame.ts";
import { advance, eraseBefore, type Keyring, openAndAdvance } from "./keyring.ts";
import {
  type AnswerMessage,
  cardHash,
  DeviceMessage,
  nameOf,
  type OrderMessage,
  orderChallenge,
  type Proof,
  proofChallenge,
  signedPart,
} from "./messages.ts";

/** What pairing leaves at the desktop. None of it can sign for the device. */
export interface LinkSecrets {
  id: string;
  token: string;
  peer: string;
  signingKey: string;
  keyring: Keyring;
}

export interface Credential {
  id: string;
  publicKey: string;
}

/** All that a desktop knows of one device. */
export interface DesktopLink extends LinkSecrets {
  name: string;
  may: AccessLevel;
  appUrl: string;
  relayUrl: string;
  /** The latest change of address that the device has been sent. */
  move?: Move & { followed?: boolean };
  /** `connected` from its first message in the permanent mailbox, and `paired` once it confirms the first update. */
  status: "welcomed" | "connected" | "paired";
  pairedAt: number;
  /** The time and the epoch of its latest message. */
  lastSeenAt: number;
  lastSeenEpoch: number;
  /** When each epoch that is still kept began. The last is the current one. */
  epochsBegan: number[];
  /** The number of the last note that was taken. */
  notes: number;
  /** The device holds every outcome up to this change, so the mailbox need not. */
  outcomesThrough: number;
  passkey?: { credential?: Credential };
  subscription?: Subscription;
  push: PushHealth;
  quiet?: Quiet;
  /** The first change number since the state was restored from a backup. Earlier numbers may have been used twice. */
  restoredChange?: number;
  /** The state may be older than this device's removal, so it has no power until the person says to keep it. */
  unconfirmed?: boolean;
  reportedRemovedAt?: number;
}

export function oldestEpoch({ keyring, epochsBegan }: DesktopLink): number {
  return keyring.current - epochsBegan.length + 1;
}

export interface OpenedMessage {
  message: DeviceMessage | { type: "unreadable"; name: string; id?: string };
  epoch: number;
  /** It is ahead of the link's keyring if the desktop was restored from a backup. */
  keyring: Keyring;
}

const WithId = v.object({ id: v.pipe(v.string(), v.maxLength(300)) });

/** Returns nothing for a frame that does not open, or is not signed by this link's device. */
export async function openFromDevice(
  link: DesktopLink,
  verify: Verifier,
  frame: Uint8Array,
): Promise<OpenedMessage | undefined> {
  const opened = await openAndAdvance(link.keyring, "toDesktop", frame);
  if (!opened) return undefined;
  const [signature, json] = [opened.content.subarray(0, SIGNATURE_BYTES), opened.content.subarray(SIGNATURE_BYTES)];
  if (!(await verify(signature, signedPart(link.id, json)))) return undefined;
  const value = fromJson(v.unknown(), json);
  const unreadable = {
    type: "unreadable",
    name: nameOf(value),
    id: v.is(WithId, value) ? value.id : undefined,
  } as const;
  return {
    message: v.is(DeviceMessage, value) ? value : unreadable,
    epoch: epochOf(frame) ?? 0,
    keyring: opened.keyring,
  };
}

/**
 * The notes that have not been taken yet, each with its number. Numbers only grow, and may skip ahead, so a desktop
 * that was restored from a backup catches up.
 */
export function newNotes(
  link: DesktopLink,
  { before, notes }: { before: number; notes: unknown[] },
): [number, unknown][] {
  return notes
    .map((note, index): [number, unknown] => [before + index + 1, note])
    .filter(([number]) => number > link.notes);
}

export const UNKNOWN_ORDER = "The desktop cannot read this order. If the app is newer, update Sayso there.";

export type ProofChecker = (proof: Proof, challenge: string, credential: Credential) => Promise<boolean>;

/** A link with no passkey needs no proof. */
async function isProved(
  { passkey }: DesktopLink,
  proof: Proof | undefined,
  challenge: () => Promise<string>,
  checkProof: ProofChecker,
): Promise<boolean> {
  if (!passkey) return true;
  return proof && passkey.credential ? checkProof(proof, await challenge(), passkey.credential) : false;
}

/** The result depends only on the card, the link and the message, so a refused answer is never accepted later. */
export async function checkAnswer(
  link: DesktopLink,
  card: Card,
  { hash, answer, proof }: AnswerMessage,
  checkProof: ProofChecker,
): Promise<{ answer: Answer } | { refusal: string }> {
  const shown = cardWithin(card, link.may);
  if (hash !== (await cardHash(shown))) return { refusal: "The answer is not for the card that the desktop sent." };
  if (!v.is(Answer, answer)) return { refusal: "The answer holds more than a choice and its text, or is malformed." };
  const problem = answerProblem(shown, answer);
  if (problem) return { refusal: problem };
  const challenge = (): Promise<string> => proofChallenge(link.id, hash, answer);
  if (isBareDenial(shown, answer) || (await isProved(link, proof, challenge, checkProof))) return { answer };
  return { refusal: "This device's passkey did not confirm the answer." };
}

/** Checks that the device may give the order. Whether its run can take it is checked later. */
export async function checkOrder(
  link: DesktopLink,
  { id, sent, proof }: OrderMessage,
  checkProof: ProofChecker,
): Promise<{ sent: SentOrder } | { refusal: string }> {
  if (link.may === "view") return { refusal: "This device may only look." };
  if (!v.is(SentOrder, sent) || sent.id !== id) return { refusal: UNKNOWN_ORDER };
  const challenge = (): Promise<string> => orderChallenge(link.id, sent);
  if (!needsPasskey(sent.order) || (await isProved(link, proof, challenge, checkProof))) return { sent };
  return { refusal: "This device's passkey did not confirm the order." };
}

type Keys = Pick<DesktopLink, "keyring" | "epochsBegan">;

/**
 * The link's keys once it has moved on to `keyring`. An epoch's keys are erased when the last of its frames has
 * expired. A start time in the future comes from a clock that has since been set back, and counts as now.
 */
export function keysAfter(link: DesktopLink, keyring: Keyring, now: number): Keys {
  const added = Array<number>(keyring.current - link.keyring.current).fill(now);
  const began = [...link.epochsBegan.map((time) => Math.min(time, now)), ...added];
  const epochsBegan = began.filter((_, index) => now - (began[index + 1] ?? now) < limits.frameLifeMs);
  return { keyring: eraseBefore(keyring, keyring.current - epochsBegan.length + 1), epochsBegan };
}

/** An epoch ends after a day, but only once the device has used it, so the device is never more than one behind. */
export async function rotateKeys(link: DesktopLink, now: number): Promise<Keys> {
  const isDue = link.lastSeenEpoch === link.keyring.current && now - (link.epochsBegan.at(-1) ?? now) >= limits.epochMs;
  return keysAfter(link, isDue ? await advance(link.keyring) : link.keyring, now);
}
