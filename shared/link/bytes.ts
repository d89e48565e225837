import { base64urlnopad } from "@scure/base";
import * as v from "valibot";

/** It is in every frame, hash, signature and key, so changing it would end every pairing. */
export const CRYPTO_VERSION = 1;

export type Bytes = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export const toBase64 = (bytes: Uint8Array): string => base64urlnopad.encode(bytes);
export const fromBase64 = (text: string): Bytes => base64urlnopad.decode(text) as Bytes;
export const toJson = (value: unknown): Bytes => encoder.encode(JSON.stringify(value));
export const randomBytes = (length: number): Bytes => crypto.getRandomValues(new Uint8Array(length));
export const randomId = (): string => toBase64(randomBytes(16));

/** Base64url of exactly this many bytes. */
export function base64Of(length: number): v.GenericSchema<string> {
  return v.custom<string>((text) => {
    try {
      return fromBase64(text as string).length === length;
    } catch {
      return false;
    }
  });
}

/** The value is checked and not rebuilt, so it turns back into the very JSON that it came from. */
export function fromJson<T>(schema: v.GenericSchema<T>, bytes: Uint8Array | undefined): T | undefined {
  try {
    const value: unknown = bytes && JSON.parse(decoder.decode(bytes));
    return v.is(schema, value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The one encoding of all that is hashed or signed: a versioned label, then each field behind its length. */
export function labelled(label: string, ...fields: (string | Uint8Array)[]): Bytes {
  const parts = [`sayso/${CRYPTO_VERSION} ${label}`, ...fields].map((field) =>
    typeof field === "string" ? encoder.encode(field) : field,
  );
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + 4 + part.length, 0));
  const view = new DataView(bytes.buffer);
  let offset = 0;
  for (const part of parts) {
    view.setUint32(offset, part.length);
    bytes.set(part, offset + 4);
    offset += 4 + part.length;
  }
  return bytes;
}

export async function hash(label: string, ...fields: (string | Uint8Array)[]): Promise<string> {
  return toBase64(new Uint8Array(await crypto.subtle.digest("SHA-256", labelled(label, ...fields))));
}

/** 32 bytes by HKDF-SHA-256, with no salt. */
export async function derive(secret: string, label: string, ...fields: string[]): Promise<string> {
  const key = await crypto.subtle.importKey("raw", fromBase64(secret), "HKDF", false, ["deriveBits"]);
  const how = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: labelled(label, ...fields) };
  return toBase64(new Uint8Array(await crypto.subtle.deriveBits(how, key, 256)));
}

const CURVE = { name: "ECDSA", namedCurve: "P-256" };
const ECDSA = { name: "ECDSA", hash: "SHA-256" };

export const SIGNATURE_BYTES = 64;
export const PUBLIC_KEY_BYTES = 65;

/** The private key cannot be read out, even by the app itself. */
export async function makeSigningKey(): Promise<{ privateKey: CryptoKey; publicKey: string }> {
  const { privateKey, publicKey } = await crypto.subtle.generateKey(CURVE, false, ["sign"]);
  return { privateKey, publicKey: toBase64(new Uint8Array(await crypto.subtle.exportKey("raw", publicKey))) };
}

export async function sign(privateKey: CryptoKey, content: Bytes): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.sign(ECDSA, privateKey, content));
}

export type Verifier = (signature: Bytes, content: Bytes) => Promise<boolean>;

/** A public key that is not on the curve verifies nothing. */
export function verifierFor(publicKey: string): Verifier {
  const imported = crypto.subtle.importKey("raw", fromBase64(publicKey), CURVE, false, ["verify"]).catch(() => {});
  return async (signature, content) => {
    const key = await imported;
    return key ? crypto.subtle.verify(ECDSA, key, signature, content) : false;
  };
}
