import * as v from "valibot";
import { Answer, answerProblem, isBareDenial } from "../answer.ts";
import { type Card, cardWithin } from "../card.ts";
import type { PushHealth, Subscription } from "../device.ts";
import { limits } from "../limits.ts";
import type { AccessLevel } from "../mode.ts";
import { fromJson } from "./bytes.ts";
import { epochOf } from "./frame.ts";
import { advance, eraseBefore, type Keyring, open } from "./keyring.ts";
import {
  type AnswerMessage,
  cardHash,
  DeviceMessage,
  Note,
  type Proof,
  proofChallenge,
  signedPart,
} from "./messages.ts";
import { SIGNATURE_BYTES, type Verifier } from "./signature.ts";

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
  /** `welcomed` until the device is heard over the lasting mailbox; `paired` once it says that it has heard us too. */
  status: "welcomed" | "heard" | "paired";
  pairedAt: number;
  heardAt: number;
  heardEpoch: number;
  /** When each epoch that is still kept began. The last is the current one. */
  epochsBegan: number[];
  /** How many notes have been taken. */
  notes: number;
  /** The device holds every outcome up to this change, so the mailbox need not. */
  settledThrough: number;
  passkey?: { credential?: Credential };
  subscription?: Subscription;
  push: PushHealth;
}

export function oldestEpoch({ keyring, epochsBegan }: DesktopLink): number {
  return keyring.current - epochsBegan.length + 1;
}

/** Gives nothing for a frame that does not open, is not signed by this link's device, or is not well formed. */
export async function openFromDevice(
  link: DesktopLink,
  verify: Verifier,
  frame: Uint8Array,
): Promise<{ message: DeviceMessage; epoch: number } | undefined> {
  const content = open(link.keyring, "toDesktop", frame);
  if (!content) return undefined;
  const json = content.subarray(SIGNATURE_BYTES);
  if (!(await verify(content.subarray(0, SIGNATURE_BYTES), signedPart(link.id, json)))) return undefined;
  const message = fromJson(DeviceMessage, json);
  return message && { message, epoch: epochOf(frame) ?? 0 };
}

/** The notes that have not been taken yet. Each is taken once, and in order. */
export function unheardNotes(link: DesktopLink, { before, notes }: { before: number; notes: unknown[] }): Note[] {
  return before > link.notes ? [] : notes.slice(link.notes - before).filter((note) => v.is(Note, note));
}

export type ProofChecker = (proof: Proof, challenge: string, credential: Credential) => Promise<boolean>;

/** A refusal follows from the card, the link and the message alone, so a refused answer is never taken later. */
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
  if (link.passkey && !isBareDenial(shown, answer)) {
    const { credential } = link.passkey;
    const challenge = await proofChallenge(link.id, hash, answer);
    if (!proof || !credential || !(await checkProof(proof, challenge, credential))) {
      return { refusal: "This device's passkey did not confirm the answer." };
    }
  }
  return { answer };
}

/**
 * The keys as they should be at `now`. An epoch ends after a day, but only once the device has been heard in it, so
 * the device is never more than one behind. Its keys are erased when the last of its frames has expired.
 */
export async function turnEpoch(link: DesktopLink, now: number): Promise<Pick<DesktopLink, "keyring" | "epochsBegan">> {
  const isDue = link.heardEpoch === link.keyring.current && now - (link.epochsBegan.at(-1) ?? now) >= limits.epochMs;
  const keyring = isDue ? await advance(link.keyring) : link.keyring;
  const began = isDue ? [...link.epochsBegan, now] : link.epochsBegan;
  const epochsBegan = began.filter((_, index) => now - (began[index + 1] ?? now) < limits.frameLifeMs);
  return { keyring: eraseBefore(keyring, keyring.current - epochsBegan.length + 1), epochsBegan };
}
