import type { Push } from "../../../shared/link/push.ts";
import { PushSender, type SenderDependencies } from "./sender.ts";
import { backOff, type Next, next, nextGap, type PushItem, type Told, timing, toldBeforeRestart } from "./timing.ts";

interface PusherDependencies extends SenderDependencies {
  /** All that a device should know of, the oldest first. */
  waiting(): PushItem[];
  /** When a person last used this run's terminal, by `Date.now()`. */
  deskUsedAt(run: string): number;
}

/** What has been pushed to one device, and the timer for the next push. It sends one push at a time. */
class Schedule {
  readonly sender: PushSender;
  readonly #needs: PusherDependencies;
  readonly #told = new Map<number, Told>();
  #inView: ReadonlySet<number> = new Set();
  #pushedAt = 0;
  #gapMs = 0;
  #failures = 0;
  #retryAt = 0;
  #timer?: NodeJS.Timeout;
  #isChecking = false;
  #isClosed = false;

  constructor(needs: PusherDependencies, id: string) {
    this.#needs = needs;
    this.sender = new PushSender(needs, id);
  }

  restored(item: PushItem, sentAt: number | undefined): void {
    const told = toldBeforeRestart(item, sentAt);
    if (told) this.#told.set(item.number, told);
  }

  seen(cards: ReadonlySet<number>): void {
    this.#inView = cards;
    for (const number of cards) {
      if (!this.#told.has(number)) this.#told.set(number, { at: Date.now(), pushed: false, reminded: false });
    }
    this.wake();
  }

  subscribed(): void {
    this.sender.subscribed();
    this.#endBackOff();
  }

  /** A test is sent even during a back-off, since a person asked for it. */
  async test(): Promise<boolean> {
    const arrived = await this.sender.test();
    if (arrived) this.#endBackOff();
    return arrived;
  }

  /** Checks once the daemon has finished what it is doing, so that cards raised together go out together. */
  wake(delayMs = 0): void {
    if (this.#isChecking || this.#isClosed) return;
    clearTimeout(this.#timer);
    if (delayMs === Infinity) return;
    // A timer stands still while the machine sleeps, so a long wait is checked against the clock now and then.
    this.#timer = setTimeout(() => this.#check(), Math.min(delayMs, timing.deskMs)).unref();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.sender.close();
  }

  #endBackOff(): void {
    this.#failures = 0;
    this.#retryAt = 0;
    this.wake();
  }

  async #check(): Promise<void> {
    this.#isChecking = true;
    const step = this.#next();
    if ("send" in step) await this.#send(step.reason, step.send);
    this.#isChecking = false;
    this.wake("send" in step ? 0 : step.wakeAt - Date.now());
  }

  #next(): Next {
    const waiting = this.#needs.waiting();
    const open = new Set(waiting.map(({ number }) => number));
    for (const number of this.#told.keys()) if (!open.has(number)) this.#told.delete(number);
    const target = this.sender.target();
    if (!target || target.health.state === "gone" || waiting.length === 0) return { wakeAt: Infinity };
    const { mutedRuns = [], onlyBlocking, until = 0 } = target.quiet ?? {};
    if (until > Date.now()) return { wakeAt: until };
    for (const { kind, run, number } of waiting) {
      const isOnScreen = kind !== "card" && target.connected && target.watching === run;
      if (isOnScreen) this.#told.set(number, { at: Date.now(), pushed: false, reminded: true });
    }
    return next({
      now: Date.now(),
      deskUsedAt: (run) => this.#needs.deskUsedAt(run),
      waiting: waiting.filter(({ kind, run }) => !mutedRuns.includes(run) && (kind === "card" || !onlyBlocking)),
      told: this.#told,
      inView: target.connected ? this.#inView : new Set(),
      gatherUntil: this.#pushedAt + this.#gapMs,
      retryAt: this.#retryAt,
    });
  }

  async #send(reason: Push["reason"], items: PushItem[]): Promise<void> {
    const result = await this.sender.send(reason, items);
    const now = Date.now();
    if (result?.kind === "accepted") {
      const isBurst = [...this.#told.values()].some(({ pushed }) => pushed);
      for (const { number } of items) this.#told.set(number, { at: now, pushed: true, reminded: reason !== "new" });
      this.#gapMs = nextGap(isBurst ? this.#gapMs : 0, now - this.#pushedAt);
      this.#pushedAt = now;
      this.#failures = 0;
    } else if (result) {
      const isBusy = result.kind === "busy";
      this.#retryAt = now + (isBusy ? backOff(++this.#failures, result.retryAfterMs) : timing.lastRetryMs);
    }
  }
}

/** Pushes to every device that has a subscription. Nothing here throws, and only `test` makes its caller wait. */
export class Pusher {
  readonly #needs: PusherDependencies;
  readonly #schedules = new Map<string, Schedule>();

  /** Anything that is already waiting dates from before a restart, and may have been pushed then. */
  constructor(needs: PusherDependencies) {
    this.#needs = needs;
    for (const { id, health } of needs.targets()) {
      for (const item of needs.waiting()) this.#schedule(id).restored(item, health.sentAt);
    }
    this.wake();
  }

  /** Call it whenever what is waiting has changed. */
  wake(): void {
    for (const { id } of this.#needs.targets()) this.#schedule(id).wake();
  }

  /** The device says that its app is in view, and holds the cards with these numbers. */
  seen(device: string, cards: Set<number>): void {
    this.#schedule(device).seen(cards);
  }

  subscribed(device: string): void {
    this.#schedule(device).subscribed();
  }

  /** Tells a device of the desktop's new address. If this push is lost, the next one of any kind tells it. */
  moved(device: string): void {
    this.#schedule(device).sender.send("moved", []);
  }

  /** The device says that this push reached it. */
  arrived(device: string, push: string): void {
    this.#schedule(device).sender.arrived(push);
  }

  /** Sends a test push, and says whether the device confirmed that very push in time. */
  test(device: string): Promise<boolean> {
    return this.#schedule(device).test();
  }

  close(): void {
    for (const schedule of this.#schedules.values()) schedule.close();
  }

  #schedule(device: string): Schedule {
    const schedule = this.#schedules.get(device) ?? new Schedule(this.#needs, device);
    this.#schedules.set(device, schedule);
    return schedule;
  }
}
