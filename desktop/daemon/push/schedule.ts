import type { Card } from "../../../shared/card.ts";
import type { Push } from "../../../shared/link/push.ts";
import { Courier } from "./courier.ts";
import type { PushPort } from "./port.ts";
import { backOff, type Next, next, nextGap, type Told, timing, toldBeforeRestart } from "./timing.ts";

/** What one device has been told, and the timer for what it is still owed. It sends one push at a time. */
export class Schedule {
  readonly courier: Courier;
  readonly #port: PushPort;
  readonly #told = new Map<number, Told>();
  #inView: ReadonlySet<number> = new Set();
  #pushedAt = 0;
  #gapMs = 0;
  #failures = 0;
  #retryAt = 0;
  #timer?: NodeJS.Timeout;
  #isLooking = false;
  #isClosed = false;

  constructor(port: PushPort, id: string) {
    this.#port = port;
    this.courier = new Courier(port, id);
  }

  restored(card: Card, sentAt: number | undefined): void {
    const told = toldBeforeRestart(card, sentAt);
    if (told) this.#told.set(card.number, told);
  }

  seen(cards: ReadonlySet<number>): void {
    this.#inView = cards;
    for (const number of cards) {
      if (!this.#told.has(number)) this.#told.set(number, { at: Date.now(), pushed: false, reminded: false });
    }
    this.wake();
  }

  subscribed(): void {
    this.courier.subscribed();
    this.#endBackOff();
  }

  /** A test is sent even during a back-off, since a person asked for it. */
  async test(): Promise<boolean> {
    const arrived = await this.courier.test();
    if (arrived) this.#endBackOff();
    return arrived;
  }

  /** Looks once the daemon has finished what it is doing, so that cards raised together go out together. */
  wake(delayMs = 0): void {
    if (this.#isLooking || this.#isClosed) return;
    clearTimeout(this.#timer);
    if (delayMs === Infinity) return;
    // A timer stands still while the machine sleeps, so a long wait is checked against the clock now and then.
    this.#timer = setTimeout(() => this.#look(), Math.min(delayMs, timing.deskMs)).unref();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.courier.close();
  }

  #endBackOff(): void {
    this.#failures = 0;
    this.#retryAt = 0;
    this.wake();
  }

  async #look(): Promise<void> {
    this.#isLooking = true;
    const step = this.#next();
    if ("send" in step) await this.#send(step.reason, step.send);
    this.#isLooking = false;
    this.wake("send" in step ? 0 : step.wakeAt - Date.now());
  }

  #next(): Next {
    const waiting = this.#port.waiting();
    const open = new Set(waiting.map(({ number }) => number));
    for (const number of this.#told.keys()) if (!open.has(number)) this.#told.delete(number);
    const target = this.courier.target();
    if (!target || target.health.state === "gone" || waiting.length === 0) return { wakeAt: Infinity };
    return next({
      now: Date.now(),
      deskUsedAt: (run) => this.#port.deskUsedAt(run),
      waiting,
      told: this.#told,
      inView: target.connected ? this.#inView : new Set(),
      gatherUntil: this.#pushedAt + this.#gapMs,
      retryAt: this.#retryAt,
    });
  }

  async #send(reason: Push["reason"], cards: Card[]): Promise<void> {
    const receipt = await this.courier.send(reason, cards);
    const now = Date.now();
    if (receipt?.kind === "taken") {
      const isBurst = [...this.#told.values()].some(({ pushed }) => pushed);
      for (const { number } of cards) this.#told.set(number, { at: now, pushed: true, reminded: reason !== "new" });
      this.#gapMs = nextGap(isBurst ? this.#gapMs : 0, now - this.#pushedAt);
      this.#pushedAt = now;
      this.#failures = 0;
    } else if (receipt) {
      const isBusy = receipt.kind === "busy";
      this.#retryAt = now + (isBusy ? backOff(++this.#failures, receipt.retryAfterMs) : timing.lastRetryMs);
    }
  }
}
