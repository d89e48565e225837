import { NotRespondingError } from "./error.ts";

const TICK_MS = 250;
/** A ping gets 3 s. That is counted in ticks, so that time in which this program itself was blocked does not count. */
const PING_TICKS = 12;

interface OpenCall {
  fail(error: unknown): void;
  onResponding?(): void;
}

/**
 * Fails calls to a daemon that has stopped responding, as a suspended one has. A call may need minutes, and
 * not every transport shows a reply's headers early, so the deadline is on a ping that is sent while a call waits.
 */
export class Deadlines {
  /** Called when a daemon that did not respond does so again, or exits. */
  readonly onRecovery = new Set<() => void>();
  readonly #ping: () => Promise<unknown>;
  readonly #pause: (milliseconds: number) => Promise<void>;
  readonly #open = new Set<OpenCall>();
  #state: "idle" | "checking" | "notResponding" = "idle";

  constructor(ping: () => Promise<unknown>, pause: (milliseconds: number) => Promise<void>) {
    this.#ping = ping;
    this.#pause = pause;
  }

  /**
   * Runs one exchange, or fails at once while a ping is overdue. With `onResponding`, the deadline lasts only until
   * the daemon is seen to respond.
   */
  run<T>(exchange: (cancel: AbortSignal) => Promise<T>, signal?: AbortSignal, onResponding?: () => void): Promise<T> {
    if (signal?.aborted) return Promise.reject(signal.reason);
    if (this.#state === "notResponding") return Promise.reject(new NotRespondingError());
    return new Promise((resolve, reject) => {
      const cancel = new AbortController();
      const abort = (): void => call.fail(signal?.reason);
      const close = (): void => {
        this.#open.delete(call);
        signal?.removeEventListener("abort", abort);
      };
      const call: OpenCall = {
        onResponding,
        fail: (error) => {
          close();
          reject(error);
          cancel.abort(error);
        },
      };
      signal?.addEventListener("abort", abort);
      this.#open.add(call);
      exchange(cancel.signal).finally(close).then(resolve, reject);
      if (this.#state === "idle") this.#checkWhileOpen().catch(() => {});
    });
  }

  async #checkWhileOpen(): Promise<void> {
    this.#state = "checking";
    try {
      while (this.#open.size > 0) {
        const before = [...this.#open];
        await this.#pause(TICK_MS);
        // A call that has only just been sent is no reason for a ping.
        if (before.some((call) => this.#open.has(call))) await this.#check();
      }
    } finally {
      this.#state = "idle";
    }
  }

  async #check(): Promise<void> {
    const sentBefore = [...this.#open];
    const ping = this.#ping().then(
      () => "responded",
      () => "down",
    );
    let result: unknown;
    for (let ticks = 0; ticks < PING_TICKS && !result; ticks++)
      result = await Promise.race([ping, this.#pause(TICK_MS)]);
    if (!result) return this.#failUntil(ping);
    if (result === "down") return;
    for (const call of sentBefore) if (call.onResponding && this.#open.delete(call)) call.onResponding();
  }

  async #failUntil(ping: Promise<unknown>): Promise<void> {
    this.#state = "notResponding";
    for (const call of this.#open) call.fail(new NotRespondingError());
    await ping;
    this.#state = "checking";
    for (const listener of this.onRecovery) listener();
  }
}
