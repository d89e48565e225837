import nacl from "tweetnacl";
import * as v from "valibot";
import { type Address, tokenHash } from "../../mailbox/address.ts";
import {
  type Bytes,
  base64Of,
  derive,
  fromBase64,
  fromJson,
  hash,
  labelled,
  PUBLIC_KEY_BYTES,
  randomBytes,
  SIGNATURE_BYTES,
  toBase64,
  toJson,
} from "../bytes.ts";
import { openFrame, sealFrame } from "../frame.ts";
import type { Direction } from "../keyring.ts";

/** Once the digits are shown, an end that has been disconnected for this long is taken to have gone. */
export const GONE_MS = 6000;
export const NAME_LENGTH = 60;
const Name = v.pipe(v.string(), v.nonEmpty(), v.maxLength(NAME_LENGTH));
const Key = base64Of(32);

const Identity = v.object({ key: Key, signingKey: base64Of(PUBLIC_KEY_BYTES), name: Name });
export type Identity = v.InferOutput<typeof Identity>;

export const FromDevice = v.variant("type", [
  v.object({ type: v.literal("commit"), commitment: Key }),
  v.object({
    type: v.literal("reveal"),
    identity: Identity,
    signature: base64Of(SIGNATURE_BYTES),
    /** An `earlierLinkProof` for each link that the device already has. */
    earlier: v.optional(v.array(Key)),
  }),
  v.object({ type: v.literal("cancel"), commitment: Key }),
]);
export type FromDevice = v.InferOutput<typeof FromDevice>;

const Offer = v.object({ type: v.literal("offer"), commitment: Key, key: Key, name: Name });
export type Offer = v.InferOutput<typeof Offer>;

/** `left`: the device cancelled or went away. `cancelled`: the desk did. */
export const CloseReason = v.picklist(["used", "digits", "expired", "cancelled", "left", "invalid"]);
export type CloseReason = v.InferOutput<typeof CloseReason>;

/** Each names the commitment that it answers, so a second device learns that the attempt is used up. */
export const FromDesktop = v.variant("type", [
  Offer,
  v.object({ type: v.literal("welcome"), commitment: Key, frame: base64Of(1024) }),
  v.object({ type: v.literal("closed"), commitment: v.optional(Key), why: CloseReason }),
]);
export type FromDesktop = v.InferOutput<typeof FromDesktop>;

/** The permanent mailbox, sealed under the root key. */
export const Welcome = v.object({ link: v.string(), token: Key, peer: v.string() });
export type Welcome = v.InferOutput<typeof Welcome>;

/** The short-lived mailbox and its keys, which all follow from the secret. */
export interface Rendezvous extends Record<Direction, string> {
  secret: string;
  address: Address;
}

export async function rendezvous(secret: string, relay: string, end: Address["end"]): Promise<Rendezvous> {
  const [token, other, toDevice, toDesktop] = await Promise.all([
    derive(secret, "pairing token", end),
    derive(secret, "pairing token", end === "desktop" ? "device" : "desktop"),
    derive(secret, "pairing to device"),
    derive(secret, "pairing to desktop"),
  ]);
  return { secret, address: { relay, end, token, peer: await tokenHash(other) }, toDevice, toDesktop };
}

export const sealJson = (key: string, value: unknown): Bytes => sealFrame(key, 0, toJson(value));

export function openJson<T>(schema: v.GenericSchema<T>, key: string, frame: Uint8Array): T | undefined {
  return fromJson(schema, openFrame(key, frame));
}

export function newKeyPair(): { secretKey: string; key: string } {
  const secretKey = randomBytes(32);
  return { secretKey: toBase64(secretKey), key: toBase64(nacl.scalarMult.base(secretKey)) };
}

export function commitmentTo({ key, signingKey, name }: Identity): Promise<string> {
  return hash("pairing commitment", key, signingKey, name);
}

/** Shows a desktop that this device already has a link to it. Any other desktop learns nothing from it. */
export function earlierLinkProof(deviceTokenHash: string, commitment: string): Promise<string> {
  return hash("earlier link", deviceTokenHash, commitment);
}

export interface Agreement {
  root: string;
  digits: string;
  welcomeKey: string;
  /** What the device signs, to show that it holds its signing key. */
  transcript: Bytes;
}

/**
 * Derives the shared keys and the digits. The commitment and the offer fix them all, so neither end, nor anyone who has
 * the secret, can choose the digits. A key that forces the X25519 result to zero is refused.
 */
export async function agree(
  secret: string,
  ownSecretKey: string,
  peerKey: string,
  identity: Identity,
  offer: Offer,
): Promise<Agreement | undefined> {
  const shared = nacl.scalarMult(fromBase64(ownSecretKey), fromBase64(peerKey));
  if (shared.every((byte) => byte === 0)) return undefined;
  const fields = [identity.key, identity.signingKey, identity.name, offer.commitment, offer.key, offer.name];
  const root = await derive(toBase64(labelled("pairing secrets", shared, secret)), "root", ...fields);
  const number = new DataView(fromBase64(await derive(root, "digits")).buffer).getBigUint64(0);
  return {
    root,
    digits: (number % 1_000_000n).toString().padStart(6, "0"),
    welcomeKey: await derive(root, "welcome"),
    transcript: labelled("pairing transcript", ...fields),
  };
}
