import * as v from "valibot";
import { limits } from "../limits.ts";

export const WIRE_VERSION = 1;

/** Heartbeats are fixed text, which Cloudflare answers without waking a Durable Object. */
export const PING = "ping";
export const PONG = "pong";
export const HEARTBEAT_MS = 10_000;

export const KEY_PATTERN: RegExp = /^[ -~]{1,128}$/;

const LINE_FEED = 10;
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** A message is one line of JSON, then as many bytes of frame as its `size` says. */
export function encode(head: object, frame?: Uint8Array): Uint8Array<ArrayBuffer> {
  const line = encoder.encode(`${JSON.stringify({ ...head, size: frame?.length })}\n`);
  const message = new Uint8Array(line.length + (frame?.length ?? 0));
  message.set(line);
  if (frame) message.set(frame, line.length);
  return message;
}

/** Splits off the first line. `head` is undefined where there is none, or it is not JSON; every schema refuses that. */
export function decode(bytes: Uint8Array, longestLine: number = bytes.length): { head: unknown; rest: Uint8Array } {
  const length = bytes.subarray(0, longestLine).indexOf(LINE_FEED) + 1;
  const rest = bytes.subarray(length);
  try {
    return { head: JSON.parse(decoder.decode(bytes.subarray(0, length))), rest };
  } catch {
    return { head: undefined, rest };
  }
}

/** The first message, if it is valid, and what follows its line. */
interface Decoded<Message> {
  message?: Message;
  rest: Uint8Array;
}

function read<Message>(schema: v.GenericSchema<Message>, bytes: Uint8Array, longestLine?: number): Decoded<Message> {
  const { head, rest } = decode(bytes, longestLine);
  const parsed = v.safeParse(schema, head, { abortEarly: true });
  return { message: parsed.success ? parsed.output : undefined, rest };
}

// What an end says to a relay.

export const LINE_BYTES: number = 16 * 1024;
export const MESSAGE_BYTES: number = LINE_BYTES + limits.frameBytes;

const whole = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const key = v.pipe(v.string(), v.regex(KEY_PATTERN));
const secret = v.pipe(v.string(), v.nonEmpty(), v.maxLength(256));
const credentials = {
  wire: v.literal(WIRE_VERSION),
  end: v.picklist(["desktop", "device"]),
  token: secret,
  peer: secret,
};
const put = { type: v.literal("put"), key, version: whole, lifeMs: v.optional(whole), size: whole };

const hello = v.strictObject({ type: v.literal("hello"), ...credentials, operatorKey: v.optional(secret) });

const command = v.variant("type", [
  v.strictObject(put),
  v.strictObject({ type: v.literal("drop"), key }),
  /** With a version, a frame that was replaced in the meantime stays. */
  v.strictObject({ type: v.literal("take"), key, version: v.optional(whole) }),
  v.strictObject({ type: v.literal("more") }),
  /** A heartbeat that also makes the relay check whether the other end has gone silent. */
  v.strictObject({ type: v.literal("check") }),
]);

const post = v.variant("type", [
  v.strictObject({ ...put, ...credentials }),
  v.strictObject({ type: v.literal("fetch"), keys: v.optional(v.array(key)), ...credentials }),
]);

/** A socket's first message. */
export type Hello = v.InferOutput<typeof hello>;
/** A socket's later messages. */
export type Command = v.InferOutput<typeof command>;
export type Put = Extract<Command, { type: "put" }>;
/** The body of a plain HTTP request. */
export type Post = v.InferOutput<typeof post>;

export const readHello = (bytes: Uint8Array): Decoded<Hello> => read(hello, bytes, LINE_BYTES);
export const readCommand = (bytes: Uint8Array): Decoded<Command> => read(command, bytes, LINE_BYTES);
export const readPost = (bytes: Uint8Array): Decoded<Post> => read(post, bytes, LINE_BYTES);

// What a relay says to an end. It sends only codes, so an untrusted relay cannot put text in front of a person.

/** Why an end cannot use its mailbox. */
export const problems = {
  unreachable: "The relay cannot be reached.",
  noMailbox: "The relay does not have this mailbox. The desktop makes it when it connects.",
  operatorKey:
    "The relay's operator key is missing or wrong. Set SAYSO_RELAY_KEY to it. " +
    "On a desktop that already uses this relay, `sayso relay --show-key` prints it.",
  busy: "The relay is past a rate limit or out of space.",
  version: "The relay cannot read this version of Sayso. Update both.",
} as const;

/** Why a put was not stored. */
export const refusals = {
  frameBytes: `A frame can be at most ${limits.frameBytes / 2 ** 20} MiB.`,
  key: "A frame's key must be 1 to 128 ASCII characters.",
  mailboxFrames: `A mailbox holds at most ${limits.mailboxFrames} frames each way.`,
  mailboxBytes: `A mailbox holds at most ${limits.mailboxBytes / 2 ** 20} MiB each way.`,
  storage: "The relay's storage is full or failing.",
} as const;

export type ProblemCode = keyof typeof problems;
export type RefusalCode = keyof typeof refusals;

export interface Problem {
  code: ProblemCode;
  message: string;
}

const entry = { key: v.string(), version: v.number() };

const fromRelay = v.variant("type", [
  v.object({ type: v.literal("frame"), ...entry, size: v.pipe(v.number(), v.integer(), v.minValue(0)) }),
  v.object({ type: v.literal("stored"), ...entry }),
  v.object({ type: v.literal("ready"), held: v.array(v.object(entry)), online: v.boolean() }),
  v.object({ type: v.literal("peer"), online: v.boolean() }),
  /** No more frames come until the end says `more`, which shows that it is reading. */
  v.object({ type: v.literal("pause") }),
  v.object({ type: v.literal("refused"), key: v.string(), code: v.picklist(Object.keys(refusals) as RefusalCode[]) }),
  v.object({ type: v.literal("down"), code: v.picklist(Object.keys(problems) as ProblemCode[]) }),
]);

export type FromRelay = v.InferOutput<typeof fromRelay>;

export const readFromRelay = (bytes: Uint8Array): Decoded<FromRelay> => read(fromRelay, bytes);
