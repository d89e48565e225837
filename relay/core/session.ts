import { encode, PING, PONG, type ProblemCode, readCommand, readHello } from "../../shared/mailbox/wire.ts";
import { Reader, type ReaderState, type Socket, WINDOW_BYTES } from "./reader.ts";
import { faultLine, type Relay, type Visit } from "./relay.ts";

const HELLO_MS = 10_000;

/** A browser cannot read why an upgrade failed, so every refusal is a message on an open socket. */
export function refuseSocket(socket: Socket, code: ProblemCode): void {
  socket.send(encode({ type: "down", code }));
  socket.close();
}

/** One socket's conversation with the relay, from its hello to its close. */
export class Session {
  readonly #relay: Relay;
  readonly #visit: Visit;
  readonly #socket: Socket;
  #stage: "new" | "admitting" | "ended" | Reader = "new";
  #helloTimer: ReturnType<typeof setTimeout> | undefined;

  /** `state` is given for a socket that was admitted before its Durable Object hibernated. */
  constructor(relay: Relay, visit: Visit, socket: Socket, state?: ReaderState) {
    this.#relay = relay;
    this.#visit = visit;
    this.#socket = socket;
    if (state) {
      this.#stage = new Reader(socket, state);
      relay.activate(visit.id).readers.push(this.#stage);
    } else {
      this.#helloTimer = setTimeout(() => this.#refuse("unreachable"), HELLO_MS);
    }
  }

  get isAdmitted(): boolean {
    return this.#stage instanceof Reader;
  }

  receive(data: Uint8Array | string): void {
    const stage = this.#stage;
    if (stage === "ended") return;
    if (stage instanceof Reader) stage.state.lastMessageAt = Date.now();
    try {
      if (data === PING) this.#answerPing();
      else if (typeof data === "string" || stage === "admitting") this.#refuse("version");
      else if (stage === "new") this.#handleHello(data).catch((error) => this.#fail(error));
      else this.#handle(stage, data);
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Each heartbeat is answered, so a flood of them from an end that does not read would pile up. */
  #answerPing(): void {
    const stage = this.#stage;
    if (stage instanceof Reader && !this.#relay.withinRate(this.#visit, stage.state.end, 0)) this.#refuse("busy");
    else this.#socket.send(PONG);
  }

  end(): void {
    const stage = this.#stage;
    this.#stage = "ended";
    this.#stopWaiting();
    if (!(stage instanceof Reader)) return;
    this.#relay.mailbox(this.#visit.id).leave(stage);
    this.#relay.release(this.#visit.id);
  }

  #stopWaiting(): void {
    if (this.#helloTimer) clearTimeout(this.#helloTimer);
    this.#helloTimer = undefined;
  }

  #refuse(code: ProblemCode): void {
    // A phone whose desktop is away asks for a missing mailbox again and again, which is not worth a log line.
    if (code !== "noMailbox") this.#relay.logVisit(this.#visit, `refused why=${code}`);
    this.end();
    refuseSocket(this.#socket, code);
  }

  #fail(error: unknown): void {
    this.#relay.host.log(faultLine("message", error));
    this.#refuse("busy");
  }

  async #handleHello(bytes: Uint8Array): Promise<void> {
    const { message: hello, rest } = readHello(bytes);
    if (!hello || rest.length > 0) return this.#refuse("version");
    this.#stage = "admitting";
    const problem = await this.#relay.admit(this.#visit, hello);
    if (this.#stage !== "admitting") return;
    if (problem) return this.#refuse(problem);
    if (!this.#relay.withinRate(this.#visit, hello.end, WINDOW_BYTES)) return this.#refuse("busy");
    this.#stopWaiting();
    const state = { end: hello.end, serial: 0, sentBytes: 0, ready: false, lastMessageAt: Date.now() };
    this.#stage = new Reader(this.#socket, state);
    this.#relay.activate(this.#visit.id).join(this.#stage);
  }

  #handle(reader: Reader, bytes: Uint8Array): void {
    const { message, rest } = readCommand(bytes);
    const cost = message?.type === "more" ? WINDOW_BYTES : bytes.length;
    if (!message || rest.length !== (message.type === "put" ? message.size : 0)) this.#refuse("version");
    else if (!this.#relay.withinRate(this.#visit, reader.state.end, cost)) this.#refuse("busy");
    else this.#relay.mailbox(this.#visit.id).handle(reader, message, rest);
  }
}
