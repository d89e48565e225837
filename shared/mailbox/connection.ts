import { limits } from "../limits.ts";
import { type Address, mailboxUrl } from "./address.ts";
import {
  type Command,
  encode,
  type FromRelay,
  HEARTBEAT_MS,
  type Hello,
  KEY_PATTERN,
  PING,
  type Problem,
  type ProblemCode,
  type Put,
  problems,
  readFromRelay,
  refusals,
  WIRE_VERSION,
} from "./wire.ts";

/** A browser's WebSocket fits, and so does that of `ws`. */
export interface SocketLike {
  binaryType: string;
  send(data: string | Uint8Array<ArrayBuffer>): void;
  close(): void;
  /** `ws` only: ends the socket without waiting for a relay that may never answer. */
  terminate?(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "close" | "error", listener: () => void): void;
}

export interface MailboxOptions {
  openSocket(url: string): SocketLike;
  /** With it, the desktop end makes the mailbox if the relay lacks it. */
  operatorKey?: string;
}

export interface MailboxListener {
  /** From the other end: all that is stored on connecting, then live. */
  frame(key: string, frame: Uint8Array): void;
  /** After the stored frames, on every connection. `held` is this end's own stored keys and their versions. */
  ready(held: Map<string, number>): void;
  /** Right after each `ready`, and then on every change. */
  peer(online: boolean): void;
  stored?(key: string, version: number): void;
  /** A put past a limit. The problem names the limit. */
  refused?(key: string, problem: string): void;
  /** After every lost connection and failed attempt. The mailbox keeps trying all the same. */
  down(problem: Problem): void;
}

export interface Mailbox {
  /** Puts or replaces. A call while not ready is dropped, since callers reconcile on `ready`. */
  put(key: string, version: number, frame: Uint8Array, lifeMs?: number): void;
  /** Deletes a frame of this end's own. */
  drop(key: string): void;
  /** Deletes a frame that the other end put. It works from inside `frame`, before `ready` too. */
  take(key: string): void;
  /** Reconnects now, or checks a socket that may be dead. */
  wake(): void;
  close(): void;
}

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 20_000;
/** A connection that ends sooner does not reset the back-off, so a relay that accepts and drops is not hammered. */
const MINIMUM_UPTIME_MS = 3000;
const CONNECT_MS = 10_000;
const WAKE_MS = 4000;
/** Long enough for the largest frame to come down a slow line. */
const SILENCE_MS = 20_000;

type Timer = ReturnType<typeof setTimeout>;

const isHidden = (): boolean | undefined => (globalThis as { document?: { hidden: boolean } }).document?.hidden;

export function connectMailbox(address: Address, options: MailboxOptions, listener: MailboxListener): Mailbox {
  /** The version of each frame that came and has not been taken. */
  const received = new Map<string, number>();
  let url: string;
  let socket: SocketLike | undefined;
  let closed = false;
  let readyAt = 0;
  let online = false;
  let retryMs = FIRST_RETRY_MS;
  let retry: Timer | undefined;
  let deadline: Timer | undefined;
  let heartbeat: Timer | undefined;

  function send(head: Hello | Exclude<Command, Put> | Omit<Put, "size">, frame?: Uint8Array): void {
    socket?.send(encode(head, frame));
  }

  function expectMessage(withinMs: number): void {
    clearTimeout(deadline);
    deadline = setTimeout(fail, withinMs);
  }

  function sendHeartbeat(): void {
    // A check wakes a hibernating relay, so it is sent only while a person may be looking at the answer.
    if (address.end === "device" && readyAt && online && !isHidden()) send({ type: "check" });
    else socket?.send(PING);
    if (!deadline) expectMessage(SILENCE_MS);
  }

  function reset(): SocketLike | undefined {
    const last = socket;
    for (const timer of [retry, deadline, heartbeat]) clearTimeout(timer);
    socket = retry = deadline = undefined;
    readyAt = 0;
    received.clear();
    return last;
  }

  function fail(code: ProblemCode = "unreachable"): void {
    if (readyAt && Date.now() - readyAt >= MINIMUM_UPTIME_MS) retryMs = FIRST_RETRY_MS;
    const last = reset();
    if (last?.terminate) last.terminate();
    else last?.close();
    retry = setTimeout(connect, retryMs * (0.5 + Math.random() / 2));
    retryMs = Math.min(retryMs * 1.5, LONGEST_RETRY_MS);
    listener.down({ code, message: problems[code] });
  }

  function handle(message: FromRelay, frame: Uint8Array): void {
    switch (message.type) {
      case "frame":
        // A device never takes frames, and must not remember every key that it ever saw.
        if (received.size > limits.mailboxFrames) received.delete(received.keys().next().value as string);
        received.set(message.key, message.version);
        listener.frame(message.key, frame);
        break;
      case "ready":
        readyAt = Date.now();
        online = message.online;
        listener.ready(new Map(message.held.map(({ key, version }) => [key, version])));
        if (socket) listener.peer(online);
        break;
      case "peer":
        if (online === message.online) break;
        online = message.online;
        listener.peer(online);
        break;
      case "pause":
        send({ type: "more" });
        break;
      case "stored":
        listener.stored?.(message.key, message.version);
        break;
      case "refused":
        listener.refused?.(message.key, refusals[message.code]);
        break;
      case "down":
        fail(message.code);
    }
  }

  function connect(): void {
    reset();
    try {
      socket = options.openSocket(url);
    } catch {
      fail();
      return;
    }
    const opened = socket;
    const lost = (): void => {
      if (socket === opened) fail();
    };
    opened.binaryType = "arraybuffer";
    opened.addEventListener("close", lost);
    opened.addEventListener("error", lost);
    opened.addEventListener("open", () => {
      if (socket !== opened) return;
      const { end, token, peer } = address;
      send({ type: "hello", wire: WIRE_VERSION, end, token, peer, operatorKey: options.operatorKey || undefined });
      heartbeat = setInterval(sendHeartbeat, HEARTBEAT_MS);
      expectMessage(SILENCE_MS);
    });
    opened.addEventListener("message", ({ data }) => {
      if (socket !== opened) return;
      clearTimeout(deadline);
      deadline = undefined;
      if (typeof data === "string") return;
      const { message, rest } = readFromRelay(new Uint8Array(data as ArrayBuffer));
      if (message) handle(message, rest);
      else fail("version");
    });
    expectMessage(CONNECT_MS);
  }

  mailboxUrl(address).then((found) => {
    url = found.replace(/^http/, "ws");
    if (!closed) connect();
  });

  return {
    put(key, version, frame, lifeMs) {
      if (!readyAt) return;
      if (frame.length > limits.frameBytes) listener.refused?.(key, refusals.frameBytes);
      else if (!KEY_PATTERN.test(key)) listener.refused?.(key, refusals.key);
      else send({ type: "put", key, version, lifeMs: lifeMs && Math.max(0, Math.ceil(lifeMs)) }, frame);
    },
    drop(key) {
      if (readyAt) send({ type: "drop", key });
    },
    take(key) {
      if (readyAt || received.has(key)) send({ type: "take", key, version: received.get(key) });
      received.delete(key);
    },
    wake() {
      retryMs = FIRST_RETRY_MS;
      if (retry) connect();
      if (!readyAt) return;
      sendHeartbeat();
      expectMessage(WAKE_MS);
    },
    close() {
      closed = true;
      // A graceful close, so that what was just put still reaches the relay.
      reset()?.close();
    },
  };
}
