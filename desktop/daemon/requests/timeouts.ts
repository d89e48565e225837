import { messageOf } from "../../../shared/text.ts";
import { RETURN_MS } from "../runs/runs.ts";

/** One timer for each request whose waiter is away. */
export class RequestTimeouts {
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #expire: (id: string) => void;
  readonly #log: (line: string) => void;

  /** If `expire` throws, as it does on a full disk, it is tried again later. */
  constructor(expire: (id: string) => void, log: (line: string) => void) {
    this.#expire = expire;
    this.#log = log;
  }

  start(id: string, milliseconds: number): void {
    this.cancel(id);
    const timer = setTimeout(() => {
      try {
        this.#expire(id);
      } catch (error) {
        this.#log(messageOf(error));
        this.start(id, RETURN_MS);
      }
    }, milliseconds);
    this.#timers.set(id, timer.unref());
  }

  cancel(id: string): void {
    clearTimeout(this.#timers.get(id));
    this.#timers.delete(id);
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }
}
