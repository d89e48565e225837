import type { End } from "../../shared/mailbox/address.ts";
import { encode, type FromRelay, HEARTBEAT_MS } from "../../shared/mailbox/wire.ts";
import type { StoredFrame } from "./store.ts";

/** How much a reader is sent before it must ask for `more`. Later frames wait on disk. */
export const WINDOW_BYTES: number = 1024 * 1024;

/** A desktop is gone after two lost heartbeats. A browser slows a hidden page's timers to one a minute. */
const silenceMs = { desktop: 2.5 * HEARTBEAT_MS, device: 150_000 };

/** All of a reader that must be saved while its Durable Object hibernates. */
export interface ReaderState {
  end: End;
  /** The last frame that was sent. */
  serial: number;
  /** Since the reader last asked for more. */
  sentBytes: number;
  ready: boolean;
  lastMessageAt: number;
}

/** A WebSocket, as each host has it. */
export interface Socket {
  send(data: Uint8Array | string): void;
  close(): void;
  /** Called whenever the state changes, for a host that hibernates. */
  saveState?(state: ReaderState): void;
  /** When the host last answered a heartbeat by itself. */
  pingedAt?(): number;
}

export function encodeFrame({ key, version, frame }: StoredFrame): Uint8Array {
  return encode({ type: "frame", key, version }, frame);
}

/** One admitted socket, and how far it has got through the other end's frames. */
export class Reader {
  readonly socket: Socket;
  readonly state: ReaderState;

  constructor(socket: Socket, state: ReaderState) {
    this.socket = socket;
    this.state = state;
  }

  get isPaused(): boolean {
    return this.state.sentBytes >= WINDOW_BYTES;
  }

  isSilent(now: number): boolean {
    return now - Math.max(this.state.lastMessageAt, this.socket.pingedAt?.() ?? 0) > silenceMs[this.state.end];
  }

  send(message: FromRelay): void {
    this.socket.send(encode(message));
  }

  deliver(stored: StoredFrame): void {
    if (this.isPaused) return;
    const message = encodeFrame(stored);
    this.socket.send(message);
    this.update({ serial: stored.serial, sentBytes: this.state.sentBytes + message.length });
    if (this.isPaused) this.send({ type: "pause" });
  }

  update(change: Partial<ReaderState>): void {
    Object.assign(this.state, change);
    this.socket.saveState?.(this.state);
  }
}
