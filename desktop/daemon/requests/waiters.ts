import type { Released } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { AWAY_MS, RETURN_MS } from "../runs/runs.ts";

export interface Waiter {
  resolve(released: Released): void;
  reject(error: unknown): void;
}

/** The connections that wait for each request's decision, by the request's id, and a timer for each that is away. */
export class Waiters {
  readonly #waiters = new Map<string, Waiter>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  /** Restored after a restart, and not yet asked for again. */
  readonly #restored = new Set<string>();
  readonly #onGone: (id: string) => void;
  readonly #log: (line: string) => void;

  /** `onGone` is told of a waiter that has stayed away. If it throws, as on a full disk, it is told again later. */
  constructor(onGone: (id: string) => void, log: (line: string) => void) {
    this.#onGone = onGone;
    this.#log = log;
  }

  has(id: string): boolean {
    return this.#waiters.has(id);
  }

  /** `signal` aborts when the waiter's connection closes. */
  add(id: string, waiter: Waiter, signal: AbortSignal): void {
    this.remove(id)?.reject(new Error("Another waiter has taken over this request."));
    this.#waiters.set(id, waiter);
    signal.addEventListener("abort", () => {
      if (this.#waiters.get(id) !== waiter) return;
      this.#waiters.delete(id);
      this.expectWithin(id, AWAY_MS);
      waiter.reject(signal.reason);
    });
  }

  /** Stops the request's timer, and gives its waiter if it has one. */
  remove(id: string): Waiter | undefined {
    const waiter = this.#waiters.get(id);
    clearTimeout(this.#timers.get(id));
    for (const known of [this.#waiters, this.#timers, this.#restored]) known.delete(id);
    return waiter;
  }

  expectWithin(id: string, milliseconds: number): void {
    clearTimeout(this.#timers.get(id));
    const expire = (): void => {
      try {
        this.#onGone(id);
      } catch (error) {
        this.#log(messageOf(error));
        this.expectWithin(id, RETURN_MS);
      }
    };
    this.#timers.set(id, setTimeout(expire, milliseconds).unref());
  }

  restore(id: string): void {
    this.#restored.add(id);
    this.expectWithin(id, RETURN_MS);
  }

  /** Once a run is back after a restart, it soon repeats each request that it still waits for. The rest are over. */
  runIsBack(id: string): void {
    if (this.#restored.delete(id)) this.expectWithin(id, AWAY_MS);
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }
}
