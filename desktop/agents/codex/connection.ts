import { once } from "node:events";
import type { Socket } from "node:net";
import * as v from "valibot";
import { WebSocket } from "ws";
import { version } from "../../../package.json";
import { mustRead, read } from "../core/payload.ts";
import { type Method, methods, type Params, Response } from "./methods.ts";

const HANDSHAKE_MS = 10_000;
export const SERVER_STOPPED = "Codex's background server has stopped.";

/**
 * Codex stamps its first client's name on every model request, and its latest client's on their user agent. It leaves
 * both alone for a client of this name, so the user's sessions stay the terminal's own whoever connects first.
 */
const clientInfo = { name: "codex_app_server_daemon", title: "Sayso", version };

/** Streams that no card or step needs. */
const unwantedNotifications = [
  "item/agentMessage/delta",
  "item/commandExecution/outputDelta",
  "item/fileChange/outputDelta",
  "item/plan/delta",
  "item/reasoning/summaryPartAdded",
  "item/reasoning/summaryTextDelta",
  "item/reasoning/textDelta",
  "turn/diff/updated",
];

export const RequestId = v.union([v.string(), v.number()]);
export type RequestId = v.InferOutput<typeof RequestId>;

const Frame = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    id: v.optional(RequestId),
    method: v.optional(v.string()),
    params: v.optional(v.unknown()),
    result: v.optional(v.unknown()),
    error: v.optional(v.object({ message: v.string() })),
  }),
);

/** A request from Codex when it has an `id`, and a notification otherwise. */
export interface Message {
  id?: RequestId;
  method: string;
  params?: unknown;
}

/** JSON-RPC with Codex's server. It has no way to send an error, which Codex would take as the user's refusal. */
export class Connection {
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #calls = new Map<RequestId, { resolve(result: unknown): void; reject(error: Error): void }>();
  #count = 0;

  constructor(socket: Socket, receive: (message: Message) => void) {
    // With one message a tick, whoever awaits a reply has acted on it before the next message is received.
    this.#socket = new WebSocket("ws://localhost/", {
      createConnection: () => socket,
      allowSynchronousEvents: false,
      handshakeTimeout: HANDSHAKE_MS,
      perMessageDeflate: false,
    });
    this.#socket.on("error", () => {});
    this.#socket.on("message", (data) => {
      const { id, method, params, result, error } = read(Frame, data.toString()) ?? {};
      if (method !== undefined) return receive({ id, method, params });
      if (id === undefined) return;
      if (error) this.#calls.get(id)?.reject(new Error(error.message));
      else this.#calls.get(id)?.resolve(result);
      this.#calls.delete(id);
    });
    this.closed = new Promise((resolve) => {
      this.#socket.on("close", () => {
        for (const call of this.#calls.values()) call.reject(new Error(SERVER_STOPPED));
        resolve();
      });
    });
  }

  get isOpen(): boolean {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  async initialize(): Promise<void> {
    await once(this.#socket, "open");
    await this.call("initialize", {
      clientInfo,
      capabilities: { experimentalApi: true, optOutNotificationMethods: unwantedNotifications },
    });
    this.#send({ method: "initialized" });
  }

  call<M extends Method>(method: M, params: Params<M>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = ++this.#count;
      this.#send({ id, method, params: v.parse(methods[method], params) });
      this.#calls.set(id, { resolve, reject });
    });
  }

  /** The same as `call`, but it throws `UnreadableError` unless the reply fits the schema. */
  async read<Schema extends v.GenericSchema, M extends Method>(
    schema: Schema,
    method: M,
    params: Params<M>,
  ): Promise<v.InferOutput<Schema>> {
    return mustRead(schema, method, await this.call(method, params));
  }

  respond(id: RequestId, result: Response): void {
    // Parsing would drop the answer to a question whose id is "prototype" or "constructor".
    v.assert(Response, result);
    this.#send({ id, result });
  }

  close(): void {
    this.#socket.terminate();
  }

  #send(frame: object): void {
    if (!this.isOpen) throw new Error(SERVER_STOPPED);
    this.#socket.send(JSON.stringify(frame));
  }
}
