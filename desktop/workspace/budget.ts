/** Thrown when work has used up its budget. Nothing has changed by then, so the work can be done again elsewhere. */
export class OverBudgetError extends Error {}

/**
 * Bounds the work that is done on a thread that must stay free. A step is about one system call. It counts steps
 * and not time, so that a busy machine treats a request the same way as an idle one.
 */
export class Budget {
  #left: number;

  constructor(steps = Number.POSITIVE_INFINITY) {
    this.#left = steps;
  }

  /** Call it before the work that it pays for. */
  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new OverBudgetError("This is too much work for the daemon's own thread.");
  }

  /** For reading, hashing or splitting this much text. */
  spendOnBytes(bytes: number): void {
    this.spend(bytes / 512);
  }

  /** For work whose cost cannot be told in advance. Only an unlimited budget allows it. */
  spendAll(): void {
    this.spend(Number.MAX_SAFE_INTEGER);
  }
}
