import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import type { SocketLike } from "../../shared/mailbox/connection.ts";
import { LINE_BYTES } from "../../shared/mailbox/wire.ts";
import { type Socket, WINDOW_BYTES } from "../core/reader.ts";
import type { Relay, Visit } from "../core/relay.ts";
import { Session } from "../core/session.ts";

/** A well-behaved reader has at most a window and a frame unread. Past this, it sends `more` without reading. */
const MAX_UNREAD_BYTES = 4 * WINDOW_BYTES;

function ignore(): void {}

export class NodeSocket implements Socket {
  readonly #socket: WebSocket;

  constructor(socket: WebSocket) {
    this.#socket = socket;
    // `ws` closes the socket after any error.
    socket.on("error", ignore);
  }

  send(data: Uint8Array | string): void {
    if (this.#socket.bufferedAmount > MAX_UNREAD_BYTES) this.#socket.terminate();
    else this.#socket.send(data);
  }

  close(): void {
    this.#socket.close();
  }
}

/** `ws` buffers each message whole, so a socket's raw bytes are counted until it is admitted. */
function limitBeforeHello(stream: Duplex, session: Session): void {
  let bytes = 0;
  stream.on("data", function count(chunk: Buffer) {
    bytes += chunk.length;
    if (session.isAdmitted) stream.off("data", count);
    else if (bytes > LINE_BYTES) stream.destroy();
  });
}

export function serveSocket(relay: Relay, visit: Visit, socket: WebSocket, stream: Duplex): void {
  const session = new Session(relay, visit, new NodeSocket(socket));
  socket.on("message", (data: Buffer, isBinary) => session.receive(isBinary ? data : data.toString()));
  socket.on("close", () => session.end());
  limitBeforeHello(stream, session);
}

type Listener = (event: { data: unknown }) => void;

/** A socket for an end in the relay's own process. It speaks the same wire, but without TCP. */
export function localSocket(relay: Relay, visit: Visit): SocketLike {
  const listeners = new Map<string, Listener>();
  const emit = (type: string, data?: unknown): void => queueMicrotask(() => listeners.get(type)?.({ data }));
  const session = new Session(relay, visit, { send: (data) => emit("message", data), close: () => close() });
  function close(): void {
    queueMicrotask(() => session.end());
    emit("close");
  }
  emit("open");
  return {
    binaryType: "arraybuffer",
    send: (data) => session.receive(data),
    close,
    addEventListener: (type: string, listener: Listener) => void listeners.set(type, listener),
  };
}
