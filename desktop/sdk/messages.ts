import type { OrderResult } from "../../shared/order.ts";
import type { MessageOrder } from "../client/orders.ts";
import type { Connection } from "./connection.ts";

/** A message from a device. Each photo is the path of a JPEG file, which is kept for a day. */
export interface Message {
  text: string;
  photos: string[];
}

const KEPT_TEXTS = 20;

/** Hands a run's messages to its program. A run offers to take messages only while something would receive them. */
export class Messages {
  readonly #connection: Connection;
  readonly #onMessage: ((message: Message) => unknown) | undefined;
  readonly #waiters = new Set<(message?: Message) => void>();
  /** The newest messages that have not begun a turn. Each is already a step. */
  #texts: string[] = [];

  constructor(connection: Connection, onMessage?: (message: Message) => unknown) {
    this.#connection = connection;
    this.#onMessage = onMessage;
    this.#offerOrders();
  }

  /** Resolves with the next message, or with nothing on Dismiss. It keeps the program alive meanwhile. */
  next(signal?: AbortSignal): Promise<Message | undefined> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const keepAlive = setInterval(() => {}, 2 ** 30);
      const abort = (): void => {
        reject(signal?.reason);
        finish();
      };
      const finish = (message?: Message): void => {
        clearInterval(keepAlive);
        signal?.removeEventListener("abort", abort);
        this.#waiters.delete(finish);
        this.#offerOrders();
        resolve(message);
      };
      signal?.addEventListener("abort", abort);
      this.#waiters.add(finish);
      this.#offerOrders();
    });
  }

  receive({ id, text, photos }: MessageOrder): OrderResult {
    if (this.#waiters.size === 0 && !this.#onMessage) throw new Error("The program no longer waits for a message.");
    const [waiter] = this.#waiters;
    this.#texts = [...this.#texts, text].slice(-KEPT_TEXTS);
    this.#connection.reporter.steps.add({ kind: "prompt", text, from: "desk", order: id });
    (waiter ?? this.#onMessage)?.({ text, photos });
    return { state: "delivered" };
  }

  dismiss(): void {
    for (const waiter of this.#waiters) waiter();
  }

  /** Says whether this text came as a message, and forgets it. */
  takeText(text: string): boolean {
    const index = this.#texts.findIndex((received) => received === text || (!!received && text.startsWith(received)));
    if (index >= 0) this.#texts.splice(index, 1);
    return index >= 0;
  }

  #offerOrders(): void {
    const { report, reporter } = this.#connection;
    const isRunOpen = report.orders !== undefined;
    if (this.#waiters.size > 0) report.orders = ["stop", "message", "dismiss"];
    else report.orders = this.#onMessage ? ["stop", "message"] : ["stop"];
    if (isRunOpen) void reporter.send();
  }
}
