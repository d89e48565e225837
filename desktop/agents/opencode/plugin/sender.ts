import type { OrderResult } from "../../../../shared/order.ts";
import type { ModelMessage } from "./events.ts";
import type { NewMessage, Recipient, Server } from "./server.ts";

const STORE_TIMEOUT_MS = 30_000;

/** Adds Sayso's messages to one session, one at a time, so that none goes to an agent that an earlier one has left. */
export class Sender {
  /** The session's newest message from anyone. Sayso's go to its agent and model. */
  last: Recipient | undefined;
  readonly #server: Server;
  #earlier: Promise<unknown> = Promise.resolve();
  #finish: ((result?: OrderResult) => void) | undefined;
  #awaitsResponse = false;

  constructor(server: Server) {
    this.#server = server;
  }

  /** Resolves to nothing once opencode has stored the message. `agent` is given only to change it. */
  send(message: NewMessage, agent?: string): Promise<OrderResult | undefined> {
    const sent = this.#earlier.then(() => this.#send(message, agent));
    this.#earlier = sent.catch(() => {});
    return sent;
  }

  /** opencode has stored a message of Sayso's. */
  stored(wantsResponse: boolean): void {
    this.#awaitsResponse ||= wantsResponse;
    this.#finish?.();
  }

  failed(reason: string): void {
    this.#finish?.({ state: "refused", reason });
  }

  responseBegan({ parentID }: ModelMessage): void {
    if (parentID === this.last?.id) this.#awaitsResponse = false;
  }

  /**
   * opencode leaves a message unanswered if it came as the turn was ending, or if a denial then ended the turn. Says
   * whether there was one, which then begins a turn if `mayGoOn`.
   */
  turnEnded(mayGoOn: boolean): boolean {
    const goesOn = this.#awaitsResponse && mayGoOn;
    this.#awaitsResponse = false;
    if (goesOn)
      this.#earlier = this.#earlier.then(() => this.last && this.#server.startTurn(this.last)).catch(() => {});
    return goesOn;
  }

  async #send(message: NewMessage, agent?: string): Promise<OrderResult | undefined> {
    if (!this.last) throw new Error("Sayso does not know this session's agent yet. Send a message at the desk first.");
    const result = new Promise<OrderResult | undefined>((resolve) => {
      this.#finish = resolve;
    });
    const reason = "opencode did not say whether it stored this.";
    const timer = setTimeout(() => this.#finish?.({ state: "unconfirmed", reason }), STORE_TIMEOUT_MS).unref();
    try {
      await this.#server.sendMessage({ ...this.last, agent: agent ?? this.last.agent }, message);
      return await result;
    } finally {
      clearTimeout(timer);
    }
  }
}
