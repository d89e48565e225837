import type { Card } from "../../../shared/card.ts";
import type { PushHealth, Quiet, Subscription } from "../../../shared/device.ts";
import { randomId, toBase64 } from "../../../shared/link/bytes.ts";
import { PUSH_FRAME_BYTES } from "../../../shared/link/frame.ts";
import { type Push, pushBody } from "../../../shared/link/push.ts";
import { messageOf } from "../../../shared/text.ts";
import { isLargerThan } from "../cards/size.ts";
import { type PushItem, timing } from "./timing.ts";
import { endpointProblem, type PostResult, post, VapidToken } from "./web-push.ts";

const SILENT = "The push service takes pushes, but this device has not confirmed them. Open the app there.";
const UNCONFIRMED = "This device has subscribed again, but no push has arrived since the last one failed. Send a test.";
/** What is left of a push's 4,096 bytes once it is encrypted. */
const BODY_BYTES = 3993;
const HEADLINES = 3;

/** A paired device that has a push subscription. */
export interface PushTarget {
  id: string;
  appUrl: string;
  subscription: Subscription;
  health: PushHealth;
  /** Whether the relay says that the app is connected. That may delay a push for a moment, and never cancels one. */
  connected: boolean;
  /** What the person has asked not to be pushed on this device. */
  quiet?: Quiet;
  /** The run that is on the device's screen. */
  watching?: string;
  /** The new address that the device has yet to follow. Every push carries it, since any one may be lost. */
  moveCode?(): string | undefined;
  /** Seals a push, with the whole card inside it if one is given. The caller checks that the frame fits. */
  seal(push: Push, card?: Card): Uint8Array;
  /** Stores the health, and shows it at the desk and in the app. */
  report(health: PushHealth): void;
}

export interface SenderDependencies {
  targets(): PushTarget[];
  /** The hosts that config.json adds to the push services' own. */
  extraHosts(): string[];
  log(line: string): void;
}

function* framesFor(target: PushTarget, id: string, reason: Push["reason"], items: PushItem[]): Generator<Uint8Array> {
  const push = { id, reason, count: items.length, headlines: [] };
  const card = items.length === 1 ? items[0]?.card : undefined;
  // Sealing a large card only to find that it does not fit would hold the daemon up.
  if (card && !isLargerThan(card.body, PUSH_FRAME_BYTES)) {
    yield target.seal(push, card);
    if (card.before) yield target.seal(push, { ...card, before: undefined });
  }
  for (let count = Math.min(items.length, HEADLINES); count >= 0; count--) {
    yield target.seal({ ...push, headlines: items.slice(0, count).map((item) => item.headline()) });
  }
}

/**
 * The bodies that could carry a push, each smaller than the last: the whole card, the card without its `before`, a
 * summary, and one that only wakes the app. That last one is not sealed, so it has no id for the device to confirm.
 */
function* bodiesFor(
  target: PushTarget,
  id: string,
  reason: Push["reason"],
  items: PushItem[],
): Generator<{ text: string; isSealed: boolean }> {
  const envelope = { link: target.id, move: target.moveCode?.() };
  let room = BODY_BYTES;
  for (const frame of framesFor(target, id, reason, items)) {
    const text = pushBody(target.appUrl, { ...envelope, frame: toBase64(frame) });
    if (Buffer.byteLength(text) > room) continue;
    room = Buffer.byteLength(text) - 1;
    yield { text, isSealed: true };
  }
  yield { text: pushBody(target.appUrl, envelope), isSealed: false };
}

/** Sends pushes to one device, and keeps track of whether they arrive. */
export class PushSender {
  readonly #needs: SenderDependencies;
  readonly #id: string;
  readonly #token = new VapidToken();
  /** Ends the posts and waits that belong to the present subscription. */
  #subscription = new AbortController();
  #silenceTimer?: NodeJS.Timeout;
  #arrivals = 0;
  readonly #tests = new Map<string, (arrived: boolean) => void>();

  constructor(needs: SenderDependencies, id: string) {
    this.#needs = needs;
    this.#id = id;
  }

  target(): PushTarget | undefined {
    return this.#needs.targets().find(({ id }) => id === this.#id);
  }

  /** Gives nothing if the subscription ended meanwhile, since the result then says nothing of the new one. */
  async send(reason: Push["reason"], items: PushItem[], id = randomId()): Promise<PostResult | undefined> {
    const { signal } = this.#subscription;
    const target = this.target();
    if (!target) return undefined;
    const arrivals = this.#arrivals;
    let result: PostResult | undefined;
    let isSealed = false;
    try {
      const problem = endpointProblem(new URL(target.subscription.endpoint), this.#needs.extraHosts());
      if (problem) throw new Error(problem);
      // The frames are sealed before any wait, while the cards are sure to be open.
      const bodies = [...bodiesFor(target, id, reason, items)];
      const token = this.#token.header(target.subscription, target.appUrl);
      for (const body of bodies) {
        result = await post(target.subscription, token, body.text, signal);
        isSealed = body.isSealed;
        if (result.kind !== "tooLarge") break;
      }
    } catch (error) {
      result = { kind: "refused", problem: messageOf(error) };
    }
    if (signal.aborted || !result) return undefined;
    if (result.kind === "accepted") this.#accepted(isSealed && arrivals === this.#arrivals);
    else this.#report({ state: result.kind === "gone" ? "gone" : "failing", problem: result.problem });
    return result;
  }

  async test(): Promise<boolean> {
    const id = randomId();
    const confirmed = new Promise<boolean>((resolve) => this.#tests.set(id, resolve));
    let timer: NodeJS.Timeout | undefined;
    if ((await this.send("test", [], id))?.kind === "accepted") {
      timer = setTimeout(() => {
        this.#markSilent();
        this.#tests.get(id)?.(false);
      }, timing.testMs);
    } else {
      this.#tests.get(id)?.(false);
    }
    const arrived = await confirmed;
    clearTimeout(timer);
    this.#tests.delete(id);
    return arrived;
  }

  arrived(push: string): void {
    this.#arrivals++;
    this.#cancelSilenceTimer();
    const wasSilent = this.target()?.health.state === "silent";
    this.#report({ arrivedAt: Date.now(), ...(wasSilent && { state: "on", problem: undefined }) });
    this.#tests.get(push)?.(true);
  }

  subscribed(): void {
    this.close();
    this.#subscription = new AbortController();
    const target = this.target();
    const problem = target && endpointProblem(new URL(target.subscription.endpoint), this.#needs.extraHosts());
    const hadFailed = target && target.health.state !== "on" && target.health.state !== "off";
    if (problem) this.#report({ state: "failing", problem });
    else this.#report(hadFailed ? { state: "silent", problem: UNCONFIRMED } : { state: "on", problem: undefined });
  }

  close(): void {
    this.#subscription.abort();
    this.#cancelSilenceTimer();
    for (const finish of this.#tests.values()) finish(false);
  }

  #accepted(canBeConfirmed: boolean): void {
    // Only an arrival shows that push works again, since the service accepted the lost pushes too.
    const isSilent = this.target()?.health.state === "silent";
    this.#report({ sentAt: Date.now(), ...(!isSilent && { state: "on", problem: undefined }) });
    if (canBeConfirmed) this.#silenceTimer ??= setTimeout(() => this.#markSilent(), timing.silenceMs).unref();
  }

  #markSilent(): void {
    this.#cancelSilenceTimer();
    if (this.target()?.health.state === "on") this.#report({ state: "silent", problem: SILENT });
  }

  #cancelSilenceTimer(): void {
    clearTimeout(this.#silenceTimer);
    this.#silenceTimer = undefined;
  }

  #report(change: Partial<PushHealth>): void {
    const target = this.target();
    if (!target) return;
    const health = { ...target.health, ...change };
    if (JSON.stringify(health) === JSON.stringify(target.health)) return;
    if (health.problem && health.problem !== target.health.problem) this.#needs.log(`Push: ${health.problem}`);
    target.report(health);
  }
}
