/** Past this many callers, the oldest are forgotten, so a flood of addresses cannot fill memory. */
const MAX_CALLERS = 100_000;

/** A token bucket for each caller, kept as one number: the time at which it will be full again. */
export class Rate {
  readonly #fullAt = new Map<string, number>();
  readonly #msEach: number;
  readonly #burstMs: number;

  constructor(burst: number, perSecond: number) {
    this.#msEach = 1000 / perSecond;
    this.#burstMs = burst * this.#msEach;
  }

  allows(caller: string, cost = 1): boolean {
    const now = Date.now();
    const known = this.#fullAt.get(caller) ?? 0;
    // A time further off than a whole burst means that the clock has been set back.
    const fullAt = (known > now && known - now <= this.#burstMs ? known : now) + cost * this.#msEach;
    if (fullAt - now > this.#burstMs) return false;
    this.#fullAt.set(caller, fullAt);
    if (this.#fullAt.size > MAX_CALLERS) this.#forget(now);
    return true;
  }

  #forget(now: number): void {
    for (const [caller, fullAt] of this.#fullAt) {
      if (fullAt <= now || this.#fullAt.size > MAX_CALLERS / 2) this.#fullAt.delete(caller);
    }
  }
}

/** Sockets opened and plain requests to mailboxes, for each address. An office behind one address fits. */
export const visitRate = (): Rate => new Rate(600, 10);

/** Mailboxes made without the operator key, for each address. */
export const creationRate = (): Rate => new Rate(100, 1 / 60);

/** Messages for each end of a mailbox. The burst is several times what filling and clearing a mailbox takes. */
export const messageRate = (): Rate => new Rate(20_000, 500);

export function messageCost(bytes: number): number {
  return 1 + bytes / 16_384;
}

/** What an address is counted as. One IPv6 customer holds a whole /64. */
export function callerOf(address: string): string {
  if (!address.includes(":") || address.includes(".")) return address.replace(/^::ffff:/i, "");
  const [start = [], end = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...start, ...Array(Math.max(0, 8 - start.length - end.length)).fill("0"), ...end];
  return groups
    .slice(0, 4)
    .map((group) => Number.parseInt(group, 16).toString(16))
    .join(":");
}
