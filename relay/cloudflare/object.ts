import { MESSAGE_BYTES, PING, PONG } from "../../shared/mailbox/wire.ts";
import { answerPost } from "../core/post.ts";
import type { Socket } from "../core/reader.ts";
import { Relay, type Visit } from "../core/relay.ts";
import { mailboxIn } from "../core/routes.ts";
import { Session } from "../core/session.ts";
import { type Sql, Store, type Value } from "../core/store.ts";
import { type Attachment, findCaller, mayCreate, plainSocket, upgrade } from "./socket.ts";

/** What wrangler.toml and the deploy give the Worker. */
export interface Bindings {
  MAILBOXES: DurableObjectNamespace;
  APP: Fetcher;
  /** A temporary account has no rate limit bindings. */
  VISITS?: RateLimit;
  CREATIONS?: RateLimit;
  SAYSO_RELAY_KEY?: string;
  /** Given to a temporary deployment, to prove that its address has not passed to someone else. */
  SAYSO_PROOF_KEY?: string;
  /** "true" lets anyone make a mailbox. */
  SAYSO_RELAY_OPEN?: string;
}

function objectSql({ sql }: DurableObjectStorage): Sql {
  const rows = <Row>(query: string, values: Value[]): Row[] => sql.exec(query, ...values).toArray() as Row[];
  return {
    rows,
    row: <Row>(query: string, values: Value[]) => rows<Row>(query, values)[0],
    write: rows,
    // The output gate holds back whatever is sent after a write until that write is durable.
    afterCommit: (callback) => callback(true),
  };
}

/** One mailbox. It sets no timer once its sockets have said hello, so it hibernates whenever they are quiet. */
export class MailboxObject implements DurableObject {
  readonly #state: DurableObjectState;
  readonly #bindings: Bindings;
  readonly #sessions = new Map<WebSocket, Session>();
  #relay: Relay;

  constructor(state: DurableObjectState, bindings: Bindings) {
    this.#state = state;
    this.#bindings = bindings;
    this.#relay = this.#openRelay();
    state.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG));
    for (const socket of state.getWebSockets()) {
      const attachment: Attachment | null = socket.deserializeAttachment();
      if (attachment) this.#serve(socket, attachment);
      else plainSocket(socket).close();
    }
  }

  #openRelay(): Relay {
    const { storage } = this.#state;
    return new Relay({
      store: new Store(objectSql(storage)),
      operatorKey: this.#bindings.SAYSO_RELAY_KEY,
      open: this.#bindings.SAYSO_RELAY_OPEN === "true",
      log: (line) => console.error(line),
      logVisit: (line) => console.log(line),
      sweepAt: (time) => storage.setAlarm(time),
    });
  }

  #visit({ id, caller }: Attachment): Visit {
    return { id, caller, mayCreate: () => mayCreate(this.#bindings.CREATIONS, caller) };
  }

  #serve(socket: WebSocket, attachment: Attachment): void {
    const { send, close } = plainSocket(socket);
    const hibernating: Socket = {
      send,
      close() {
        // A silent peer never finishes the close, and must not be counted in again after a hibernation.
        socket.serializeAttachment(null);
        close();
      },
      saveState: (state) => socket.serializeAttachment({ ...attachment, state }),
      pingedAt: () => this.#state.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? 0,
    };
    this.#sessions.set(socket, new Session(this.#relay, this.#visit(attachment), hibernating, attachment.state));
  }

  fetch(request: Request): Response | Promise<Response> {
    const attachment = { id: mailboxIn(new URL(request.url).pathname) as string, caller: findCaller(request) };
    if (request.method === "POST") return answerPost(this.#relay, this.#visit(attachment), request);
    return upgrade((socket) => {
      this.#state.acceptWebSocket(socket);
      this.#serve(socket, attachment);
    });
  }

  webSocketMessage(socket: WebSocket, data: string | ArrayBuffer): void {
    if (typeof data !== "string" && data.byteLength > MESSAGE_BYTES) this.#hangUp(socket, 1009);
    else this.#sessions.get(socket)?.receive(typeof data === "string" ? data : new Uint8Array(data));
  }

  webSocketClose(socket: WebSocket): void {
    this.#hangUp(socket, 1000);
  }

  webSocketError(socket: WebSocket): void {
    this.#hangUp(socket, 1011);
  }

  #hangUp(socket: WebSocket, code: number): void {
    const attachment: Attachment | null = socket.deserializeAttachment();
    // A socket whose close woke the object is no longer listed, and the other end must still be told that it left.
    if (attachment && !this.#sessions.has(socket)) this.#serve(socket, attachment);
    this.#sessions.get(socket)?.end();
    this.#sessions.delete(socket);
    socket.serializeAttachment(null);
    if (socket.readyState !== WebSocket.CLOSED) socket.close(code);
  }

  async alarm(): Promise<void> {
    const [id] = this.#relay.host.store.dueForSweep(Number.MAX_SAFE_INTEGER, 1);
    if (id && this.#relay.sweep(id)) return;
    // Even an empty table is billed as storage.
    await this.#state.storage.deleteAll();
    this.#relay = this.#openRelay();
  }
}
