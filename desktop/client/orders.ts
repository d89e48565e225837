import type { OrderResult, RunOrder } from "../../shared/order.ts";
import { messageOf } from "../../shared/text.ts";

/** The daemon repeats only orders that are still open, which are far fewer. */
const KEPT_IDS = 1000;
const KEPT_MESSAGES = 100;

export type MessageOrder = Extract<RunOrder, { type: "message" }> & { id: string };

type Received<Type> = Type extends "message" ? MessageOrder : { type: Type };
// biome-ignore lint/suspicious/noConfusingVoidType: `void` lets a function with no return statement be passed.
type MaybeResult = OrderResult | undefined | void;

/**
 * A handler for each type of order that a run can carry out. If it throws, the order is refused with the error's
 * message. If it returns no result the order is delivered, except that a message is delivered only once it is `seen`.
 */
export type OrderHandlers = {
  [Type in RunOrder["type"]]?: (order: Received<Type>) => MaybeResult | Promise<MaybeResult>;
};

/** Carries out each of a run's orders once, and reports how it ended. */
export class OrderReceiver {
  readonly #handlers: OrderHandlers;
  readonly #sendResult: (id: string, result: OrderResult) => void;
  readonly #receivedIds = new Set<string>();
  /** The messages that were passed to the agent, and have not yet appeared as its prompt. The oldest is first. */
  readonly #unseen = new Map<string, MessageOrder>();
  #earlier: Promise<unknown> = Promise.resolve();

  constructor(handlers: OrderHandlers, sendResult: (id: string, result: OrderResult) => void) {
    this.#handlers = handlers;
    this.#sendResult = sendResult;
  }

  get unseen(): MessageOrder[] {
    return [...this.#unseen.values()];
  }

  /** Stop and Switch to plan start at once. Any other order waits for the handlers of those before it. */
  receive(id: string, order: RunOrder): void {
    if (this.#receivedIds.has(id)) return;
    this.#receivedIds.add(id);
    const [oldest = id] = this.#receivedIds;
    if (this.#receivedIds.size > KEPT_IDS) this.#receivedIds.delete(oldest);
    const carryOut = (): Promise<void> => this.#carryOut(id, order);
    const isUrgent = order.type === "stop" || order.type === "plan";
    this.#earlier = isUrgent ? Promise.all([this.#earlier, carryOut()]).then(() => {}) : this.#earlier.then(carryOut);
  }

  /** The agent has this message, so it is delivered. */
  seen(id: string): MessageOrder | undefined {
    const message = this.#unseen.get(id);
    this.#unseen.delete(id);
    // This also corrects a message that was given up on, or that was sent before a restart.
    this.#sendResult(id, { state: "delivered" });
    return message;
  }

  /** Ends a message that will never be seen, as when the agent has thrown its queue away. */
  settle(id: string, result: OrderResult): void {
    if (this.#unseen.delete(id)) this.#sendResult(id, result);
  }

  async #carryOut(id: string, order: RunOrder): Promise<void> {
    if (order.type !== "message") return this.#sendResult(id, (await this.#handle(order)) ?? { state: "delivered" });
    if (this.#unseen.size >= KEPT_MESSAGES) {
      return this.#sendResult(id, { state: "refused", reason: "The agent has yet to take many earlier messages." });
    }
    const message = { ...order, id };
    this.#unseen.set(id, message);
    const result = await this.#handle(message);
    if (result) this.settle(id, result);
  }

  async #handle(order: RunOrder): Promise<OrderResult | undefined> {
    const handler = this.#handlers[order.type];
    if (!handler) return { state: "refused", reason: "This agent has no way to do that." };
    try {
      return (await handler(order as never)) ?? undefined;
    } catch (error) {
      return { state: "refused", reason: messageOf(error) };
    }
  }
}
