import { type Bytes, derive } from "./bytes.ts";
import { epochOf, openFrame, sealFrame } from "./frame.ts";

export type Direction = "toDevice" | "toDesktop";

interface EpochKeys extends Record<Direction, string> {
  epoch: number;
}

/**
 * The keys of each epoch whose frames may still arrive, and of the next one, so that a device can open the first
 * frame of a new epoch. `chain` derives later keys, and never earlier ones.
 */
export interface Keyring {
  current: number;
  keys: EpochKeys[];
  chain: string;
}

/** How many epochs an end that was restored from a backup can catch up on. It bounds the work for a forged frame. */
const MOST_EPOCHS_AHEAD = 100;

export async function advance({ current, keys, chain }: Keyring): Promise<Keyring> {
  const [toDevice, toDesktop, next] = await Promise.all([
    derive(chain, "to device"),
    derive(chain, "to desktop"),
    derive(chain, "next epoch"),
  ]);
  return { current: current + 1, keys: [...keys, { epoch: current + 2, toDevice, toDesktop }], chain: next };
}

export async function firstKeyring(root: string): Promise<Keyring> {
  return advance(await advance({ current: -2, keys: [], chain: await derive(root, "first epoch") }));
}

export function eraseBefore(keyring: Keyring, oldest: number): Keyring {
  return { ...keyring, keys: keyring.keys.filter(({ epoch }) => epoch >= Math.min(oldest, keyring.current)) };
}

function keyOf(keyring: Keyring, direction: Direction, epoch: number | undefined): string | undefined {
  return keyring.keys.find((keys) => keys.epoch === epoch)?.[direction];
}

export function seal(keyring: Keyring, direction: Direction, content: Uint8Array): Bytes {
  const key = keyOf(keyring, direction, keyring.current);
  if (!key) throw new Error("This link's keys are gone. Pair again.");
  return sealFrame(key, keyring.current, content);
}

export function open(keyring: Keyring, direction: Direction, frame: Uint8Array): Bytes | undefined {
  const key = keyOf(keyring, direction, epochOf(frame));
  return key === undefined ? undefined : openFrame(key, frame);
}

/** Opens a frame of this or a later epoch, and returns the keyring advanced to that epoch. */
export async function openAndAdvance(
  from: Keyring,
  direction: Direction,
  frame: Uint8Array,
): Promise<{ content: Bytes; keyring: Keyring } | undefined> {
  const epoch = epochOf(frame) ?? 0;
  if (epoch > from.current + MOST_EPOCHS_AHEAD || from.keys.length === 0) return undefined;
  let keyring = from;
  while (keyring.current < epoch) keyring = await advance(keyring);
  const content = open(keyring, direction, frame);
  return content && { content, keyring };
}

/** Whether a frame's epoch is erased, or too far ahead to catch up on. */
export function isOutOfRange({ keys, current }: Keyring, frame: Uint8Array): boolean {
  const epoch = epochOf(frame) ?? current;
  return epoch < (keys[0]?.epoch ?? 0) || epoch > current + MOST_EPOCHS_AHEAD;
}
