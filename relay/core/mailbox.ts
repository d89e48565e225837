import { limits } from "../../shared/limits.ts";
import type { End } from "../../shared/mailbox/address.ts";
import { type Command, type FromRelay, PONG, type Put, type RefusalCode } from "../../shared/mailbox/wire.ts";
import type { Reader } from "./reader.ts";
import type { Store, Usage } from "./store.ts";

/** Tabs of one browser share a token. Past this many, the oldest socket is closed. */
const READERS_PER_END = 8;

export type Receipt = Extract<FromRelay, { type: "stored" | "refused" }>;

export const otherEnd = (end: End): End => (end === "desktop" ? "device" : "desktop");

function exceededLimit({ frames, bytes }: Usage, size: number): RefusalCode | undefined {
  if (frames >= limits.mailboxFrames) return "mailboxFrames";
  return bytes + size > limits.mailboxBytes ? "mailboxBytes" : undefined;
}

/** One mailbox and the sockets that are in it. All that it holds in memory can be worked out again. */
export class Mailbox {
  readonly id: string;
  readers: Reader[] = [];
  readonly #store: Store;
  /** Upper bounds: every put counts and no delete does. Rows are counted only when a put seems over a limit. */
  readonly #usage: Partial<Record<End, Usage>> = {};

  constructor(id: string, store: Store) {
    this.id = id;
    this.#store = store;
  }

  #readersAt(end: End): Reader[] {
    return this.readers.filter(({ state }) => state.end === end);
  }

  #sendPresence(end: End, online: boolean): void {
    for (const reader of this.#readersAt(otherEnd(end))) if (reader.state.ready) reader.send({ type: "peer", online });
  }

  join(reader: Reader): void {
    const { end } = reader.state;
    this.closeSilent();
    const [oldest, ...others] = this.#readersAt(end);
    this.readers = [...this.readers, reader];
    if (!oldest) this.#sendPresence(end, true);
    else if (others.length + 1 >= READERS_PER_END) this.#close(oldest);
    this.#catchUp(reader);
  }

  leave(reader: Reader): void {
    if (!this.readers.includes(reader)) return;
    this.readers = this.readers.filter((other) => other !== reader);
    if (this.#readersAt(reader.state.end).length === 0) this.#sendPresence(reader.state.end, false);
  }

  #close(reader: Reader): void {
    this.leave(reader);
    reader.socket.close();
  }

  closeSilent(): void {
    const now = Date.now();
    for (const reader of this.readers) if (reader.isSilent(now)) this.#close(reader);
  }

  handle(reader: Reader, command: Command, frame: Uint8Array): void {
    // A socket that the relay has closed may still have messages on their way.
    if (!this.readers.includes(reader)) return;
    const { end } = reader.state;
    switch (command.type) {
      case "put":
        this.put(end, command, frame, (receipt) => reader.send(receipt));
        break;
      case "drop":
        this.#store.delete(this.id, end, command.key);
        break;
      case "take":
        this.#store.delete(this.id, otherEnd(end), command.key, command.version);
        break;
      case "more":
        this.#catchUp(reader);
        break;
      case "check":
        reader.update({ lastMessageAt: Date.now() });
        this.closeSilent();
        reader.socket.send(PONG);
    }
  }

  /** Sends a reader one window of what it has not had. */
  #catchUp(reader: Reader): void {
    const { end, serial, ready } = reader.state;
    const sender = otherEnd(end);
    reader.update({ sentBytes: 0 });
    for (const { key } of this.#store.entries(this.id, sender, serial)) {
      const stored = this.#store.frame(this.id, sender, key);
      if (stored) reader.deliver(stored);
      if (reader.isPaused) return;
    }
    if (ready) return;
    reader.update({ ready: true });
    reader.send({ type: "ready", held: this.#store.entries(this.id, end), online: this.#readersAt(sender).length > 0 });
  }

  #usageBefore(sender: End, key: string, size: number): Usage {
    this.#usage[sender] ??= this.#store.usage(this.id, sender, "");
    const bound = this.#usage[sender];
    if (!exceededLimit(bound, size)) return bound;
    this.#store.expire(this.id, Date.now());
    return { ...this.#store.usage(this.id, sender, key), serial: bound.serial };
  }

  put(sender: End, { key, version, lifeMs }: Put, frame: Uint8Array, answer: (receipt: Receipt) => void): void {
    const refuse = (code: RefusalCode): void => answer({ type: "refused", key, code });
    const usage = this.#usageBefore(sender, key, frame.length);
    const code = frame.length > limits.frameBytes ? "frameBytes" : exceededLimit(usage, frame.length);
    if (code) {
      refuse(code);
      return;
    }

    const now = Date.now();
    const readers = this.#readersAt(otherEnd(sender));
    // The highest serial on disk may have been deleted since a reader passed it.
    const serial = Math.max(usage.serial, ...readers.map(({ state }) => state.serial)) + 1;
    const stored = { key, version, serial, frame };
    this.#usage[sender] = { frames: usage.frames + 1, bytes: usage.bytes + frame.length, serial };
    // Forwarding first is safe: the sender puts again until it receives `stored`, and a reader ignores a repeat.
    for (const reader of readers) reader.deliver(stored);
    try {
      this.#store.put(this.id, sender, stored, now + Math.min(lifeMs ?? Infinity, limits.frameLifeMs));
      this.#store.sql.afterCommit((isStored) =>
        isStored ? answer({ type: "stored", key, version }) : refuse("storage"),
      );
    } catch {
      refuse("storage");
    }
  }
}
