import nacl from "tweetnacl";
import { limits } from "../limits.ts";
import { type Bytes, CRYPTO_VERSION, fromBase64, randomBytes } from "./bytes.ts";

// version (1) | epoch (4) | nonce (24) | secretbox of: length (4) | content | zeros
const NONCE_AT = 5;
const BOX_AT = NONCE_AT + nacl.secretbox.nonceLength;
const OVERHEAD = BOX_AT + nacl.secretbox.overheadLength + 4;

/** The largest frame that fits in a Web Push, as base64 inside JSON. */
export const PUSH_FRAME_BYTES = 2560;
export const MAX_CONTENT_BYTES: number = limits.frameBytes - OVERHEAD;

function paddedSize(size: number): number {
  return [1024, PUSH_FRAME_BYTES].find((step) => size <= step) ?? 2 ** Math.ceil(Math.log2(size));
}

export function sealFrame(
  key: string,
  epoch: number,
  content: Uint8Array,
  nonce = randomBytes(24),
  isPadded = true,
): Bytes {
  if (content.length > MAX_CONTENT_BYTES) throw new RangeError("A frame is over the limit of 1 MiB.");
  const frame = new Uint8Array(isPadded ? paddedSize(content.length + OVERHEAD) : content.length + OVERHEAD);
  const padded = new Uint8Array(frame.length - OVERHEAD + 4);
  new DataView(padded.buffer).setUint32(0, content.length);
  padded.set(content, 4);
  frame[0] = CRYPTO_VERSION;
  new DataView(frame.buffer).setUint32(1, epoch);
  frame.set(nonce, NONCE_AT);
  frame.set(nacl.secretbox(padded, nonce, fromBase64(key)), BOX_AT);
  return frame;
}

/** The epoch that a frame claims. Only opening it with that epoch's key proves the claim. */
export function epochOf(frame: Uint8Array): number | undefined {
  if (frame.length < OVERHEAD || frame.length > limits.frameBytes || frame[0] !== CRYPTO_VERSION) return undefined;
  return new DataView(frame.buffer, frame.byteOffset).getUint32(1);
}

export function openFrame(key: string, frame: Uint8Array): Bytes | undefined {
  if (epochOf(frame) === undefined) return undefined;
  const padded = nacl.secretbox.open(frame.subarray(BOX_AT), frame.subarray(NONCE_AT, BOX_AT), fromBase64(key));
  if (!padded) return undefined;
  const length = new DataView(padded.buffer, padded.byteOffset).getUint32(0);
  return length > padded.length - 4 ? undefined : (padded.subarray(4, 4 + length) as Bytes);
}
