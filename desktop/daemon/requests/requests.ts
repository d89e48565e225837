import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { type Answer, answerProblem } from "../../../shared/answer.ts";
import type { Card } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import type { Outcome } from "../../../shared/outcome.ts";
import type { Decision } from "../../../shared/request.ts";
import type { Ending, Released } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { type FinalVerdict, formProblem } from "../cards/assess.ts";
import { cardForDesk, type Draft, REFUSE, type StoredCard } from "../cards/draft.ts";
import type { ConfigFile } from "../config.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Run } from "../runs/run.ts";
import { AWAY_MS, RETURN_MS, type Runs } from "../runs/runs.ts";
import { maskSecrets } from "../secrets.ts";
import { answerFromPerson, answerFromVerdict, goesAhead, secretsIn } from "./decision.ts";
import type { Judge, RunRequest } from "./judge.ts";
import { type Reason, sentenceFor } from "./reasons.ts";
import { cardOf, type Lasting, type RequestEvent, type Transition, transition } from "./state.ts";
import type { OpenRequest, RequestStore } from "./store.ts";
import { RequestTimeouts } from "./timeouts.ts";

/** How long a run's next call waits to learn whether the grant or rule from its last answer is saved. */
const LASTING_WAIT_MS = 2000;

interface TrackedRequest extends OpenRequest {
  waiter?: { resolve(released: Released): void; reject(error: unknown): void };
  /** Once a person may have refused it, a grant allows it only by naming its card. */
  hadCard: boolean;
  /** It was restored after a restart, and neither its waiter nor its run has come back. */
  unclaimed?: boolean;
  /** Callbacks for when it is no longer tracked. */
  onClose?: (() => void)[];
}

export interface RequestsDependencies {
  feed: Feed;
  history: History;
  runs: Runs;
  grants: Grants;
  config: ConfigFile;
  judge: Judge;
  store: RequestStore;
  isPaired(link: string): boolean;
  log(line: string): void;
}

/** Takes each request through the transitions of state.ts, from `ask` until its waiter says how it ended. */
export class Requests extends EventEmitter<{ outcome: [Outcome, RunRequest & { id?: string }] }> {
  readonly #needs: RequestsDependencies;
  readonly #timeouts: RequestTimeouts;
  readonly #open = new Map<string, TrackedRequest>();
  /** Those whose card is out, by its number. */
  readonly #waiting = new Map<number, TrackedRequest & { state: { card: StoredCard } }>();
  /** A `settle` can arrive before its own `ask`, since each has its own connection. */
  readonly #settledEarly = new Set<string>();

  constructor(needs: RequestsDependencies) {
    super();
    this.#needs = needs;
    this.#timeouts = new RequestTimeouts((id) => this.#apply(this.#open.get(id), { type: "waiterGone" }), needs.log);
    for (const restored of needs.store.restore(needs.runs)) {
      const open = { ...restored, hadCard: true, unclaimed: true };
      this.#open.set(open.id, open);
      this.#index(open, undefined);
      this.#timeouts.start(open.id, RETURN_MS);
    }
  }

  ask(id: string, asked: RunRequest, signal: AbortSignal): Promise<Released> {
    return new Promise((resolve, reject) => {
      const known = this.#open.get(id);
      if (known && (known.run.report.id !== asked.run.report.id || !isDeepStrictEqual(known.request, asked.request))) {
        throw new Error("That id belongs to another request.");
      }
      const last = known ? undefined : this.#needs.history.ofRequest(id);
      const isOver = last && !last.abandoned && !["withdrawn", "replaced"].includes(last.outcome.action);
      const open = known ?? { id, ...asked, state: { name: "judging" }, hadCard: last !== undefined };
      const waiter = { resolve, reject };
      open.waiter?.reject(new Error("Another waiter has taken over this request."));
      Object.assign(open, { waiter, run: asked.run, unclaimed: false });
      if (isOver || this.#settledEarly.delete(id)) return this.#drop(open, { code: "alreadySettled" });
      this.#open.set(id, open);
      this.#timeouts.cancel(id);
      signal.addEventListener("abort", () => {
        if (open.waiter !== waiter) return;
        open.waiter = undefined;
        if (this.#open.get(id) === open) this.#timeouts.start(id, AWAY_MS);
        reject(signal.reason);
      });
      if (known) this.#releaseAgain(open).catch(reject);
      else this.#judge(open);
    });
  }

  /** Takes the waiter's report of how a request ended. */
  async settle(id: string, ending: Ending): Promise<void> {
    const open = this.#open.get(id);
    const last = open ? undefined : this.#needs.history.ofRequest(id);
    if (!open && !last) {
      this.#settledEarly.add(id);
      setTimeout(() => this.#settledEarly.delete(id), RETURN_MS).unref();
    }
    const state = open?.state ?? last?.abandoned;
    const next = state && transition(state, { type: "ended", ending });
    if (!next) return;
    // A device hides the cards that its grant names until this outcome is final, so they are settled first.
    if (next.save && next.facts) next.facts = { ...next.facts, reason: await this.#saveLasting(next.save, !!open) };
    if (open?.state === state) this.#commit(open, next);
    else if (open) await this.settle(id, ending);
    else if (last && next.facts) this.#needs.store.correct(id, last.outcome, next.facts);
  }

  /** The open cards as the desk sees them, the oldest first. */
  inbox(): Card[] {
    return [...this.#waiting.values()]
      .map(({ state }) => cardForDesk(state.card))
      .sort((a, b) => a.raisedAt - b.raisedAt);
  }

  async answerAtDesk(id: string, answer: Answer): Promise<Outcome> {
    const card = this.inbox().find((open) => open.id === id);
    const problem = card && (answerProblem(card, answer) ?? (await formProblem(card, answer)));
    if (problem) throw new Error(problem);
    const outcome = card && (await this.answer(card.number, { ...answer, also: [...this.#waiting.keys()] }, undefined));
    if (!outcome) throw new Error("That card has already been settled.");
    return outcome;
  }

  /** Takes an answer that has been checked against its card, if it is the first. With no device, it is the desk's. */
  async answer(number: number, given: Answer, device: Outcome["device"]): Promise<Outcome | undefined> {
    const open = this.#waiting.get(number);
    const card = open?.state.card;
    const choice = [...(card?.choices ?? []), REFUSE].find(({ id }) => id === given.choice);
    if (!open || !card || !choice || (device && choice.deskOnly)) return undefined;
    const answer = answerFromPerson(open, card, choice, given, device);
    open.run.secrets = [...(open.run.secrets ?? []), ...secretsIn(card.content.body, answer.decision)];
    const overruled = goesAhead(answer.decision) && (await this.#recheck(open, device));
    if (overruled) return overruled;
    return this.#waiting.has(number) ? this.#apply(open, { type: "decided", answer }) : undefined;
  }

  /** Records a call that an agent denied with no prompt. */
  recordDenial(asked: RunRequest, by: "rule" | "mode", text: string): void {
    this.emit(
      "outcome",
      this.#needs.store.saveUnasked(asked, { action: "denied", by, reason: { code: "given", text } }),
      asked,
    );
  }

  /** Judges waiting cards again, after a change to the rules or to one run's mode. */
  async review(run?: Run): Promise<void> {
    for (const [number, open] of [...this.#waiting]) {
      if (!run || open.run === run) await this.#review(number, false);
    }
  }

  /** Replaces a waiting card with a fresh one, after the state was restored from a backup. */
  renew(number: number): void {
    this.#apply(this.#waiting.get(number), { type: "outdated", reason: "restored" });
  }

  /** Once a run is back after a restart, any request of its that nobody soon asks for again was settled meanwhile. */
  runIsBack(run: Run): void {
    for (const open of this.#open.values()) {
      if (open.run !== run || !open.unclaimed) continue;
      open.unclaimed = false;
      this.#timeouts.start(open.id, AWAY_MS);
    }
  }

  endRun(run: Run): void {
    for (const open of [...this.#open.values()]) {
      if (open.run !== run || "answer" in open.state) continue;
      this.#apply(open, { type: "ended", ending: { type: "withdrawn", reason: "The run has ended." } });
    }
  }

  close(): void {
    this.#timeouts.close();
    this.#open.clear();
    this.#waiting.clear();
  }

  #apply(open: TrackedRequest | undefined, event: RequestEvent, usedGrants?: string[]): Outcome | undefined {
    const next = open && this.#open.get(open.id) === open && transition(open.state, event);
    return next ? this.#commit(open, next, usedGrants) : undefined;
  }

  /** Stores a transition, then starts what the new state calls for. */
  #commit(open: TrackedRequest, next: Transition, usedGrants?: string[]): Outcome | undefined {
    const before = open.state;
    // With the waiter at hand, deciding and handing over are stored as one.
    const handedOver = open.waiter && transition(next.state, { type: "handedOver" });
    const outcome = this.#needs.store.save(open, { ...next, ...handedOver }, usedGrants);
    this.#index(open, before.name === "waiting" ? before.card : undefined);
    const { state } = open;
    const body = cardOf(before)?.content.body;
    if (body?.kind === "plan" && outcome) {
      open.run.earlierPlan = outcome.action === "rejected" || outcome.action === "replaced" ? body.plan : undefined;
    }
    if (outcome?.by === "desk") open.run.deskUsedAt = Date.now();
    if (outcome) this.emit("outcome", outcome, open);
    if (state.name === "judging") this.#judge(open);
    else if (state.name === "released") this.#release(open, state.answer.decision as Decision, false);
    else if (state.name === "closed" || state.name === "abandoned") {
      this.#drop(open, next.facts?.reason ?? { code: "alreadySettled" });
    }
    return outcome;
  }

  #index(open: TrackedRequest, left: StoredCard | undefined): void {
    const { state, run, request } = open;
    if (left) this.#waiting.delete(left.content.number);
    if (state.name === "waiting")
      this.#waiting.set(state.card.content.number, Object.assign(open, { state, hadCard: true }));
    if (left) run.blockedBy.delete(left.content.number);
    if (state.name === "waiting" && request.kind !== "turn" && !(request.kind === "notice" && request.passing)) {
      const { number, line, raisedAt } = state.card.content;
      run.blockedBy.set(number, { line: maskSecrets(line), at: raisedAt, isCode: "tool" in request });
    }
    this.#needs.runs.changed(run);
  }

  async #judge(open: TrackedRequest): Promise<void> {
    const { judge, store } = this.#needs;
    const { state } = open;
    try {
      await this.#lastingAnswersOf(open.run);
      const assessed = await judge.assess(open, !open.hadCard, state.name === "judging" && !!state.replaces);
      if ("draft" in assessed) return await this.#raise(open, assessed.draft);
      if (this.#open.get(open.id) !== open) return;
      // With no waiter there is nobody to release to, and it is judged afresh when the waiter comes back.
      if (!open.waiter) return this.#drop(open, { code: "waiterGone" });
      const { facts, decision } = answerFromVerdict(open.request, assessed.final);
      this.emit("outcome", store.saveUnasked(open, { ...facts, progress: undefined }, assessed.final.grants), open);
      this.#forget(open);
      await this.#release(open, decision, true);
    } catch (error) {
      open.waiter?.reject(error);
      this.#forget(open);
    }
  }

  async #raise(open: TrackedRequest, draft: Draft): Promise<void> {
    const { feed, judge } = this.#needs;
    const others = [...this.#waiting.values()].map(({ run, request, lineage, state }) => ({
      run,
      request,
      lineage,
      card: state.card,
    }));
    const { choices, allowedByGrants } = await judge.overlaps(open, draft, others);
    if (this.#open.get(open.id) !== open || open.state.name !== "judging") return;
    if (this.#waiting.size >= limits.waitingCards) return this.#drop(open, { code: "tooManyCards" });
    const { raisedAt = Date.now(), reason: renewal } = open.state.replaces ?? {};
    const renewed = renewal && sentenceFor({ code: renewal });
    const content = judge.content(open, draft, { number: feed.nextNumber(), raisedAt, renewed, allowedByGrants });
    const card = { content, choices, mode: draft.mode, snapshot: draft.snapshot, renewal, version: feed.nextChange() };
    this.#apply(open, { type: "cardRaised", card });
  }

  /** If an answer to the request's card may no longer go ahead, settles the card and gives its outcome. */
  async #recheck(open: TrackedRequest, device: Outcome["device"]): Promise<Outcome | undefined> {
    const { state } = open;
    const by = "answer" in state ? state.answer?.facts.by : undefined;
    const { final, stale } = await this.#needs.judge.recheck(open, by === "grant", cardOf(state) as StoredCard, true);
    if (open.state !== state) return undefined;
    if (final?.verdict === "deny") return this.#decideBy(open, final);
    if (device && !this.#needs.isPaired(device.link)) {
      return this.#apply(open, { type: "outdated", reason: "deviceRemoved" });
    }
    const reason = stale ?? ((by === "rule" || by === "grant") && !final ? "allowanceRemoved" : undefined);
    return reason && this.#apply(open, { type: "outdated", reason });
  }

  async #review(number: number, withGrants: boolean): Promise<void> {
    const open = this.#waiting.get(number);
    if (!open) return;
    const { final, stale } = await this.#needs.judge.recheck(open, withGrants, open.state.card, false);
    if (!this.#waiting.has(number)) return;
    // A looser mode settles nothing: the card was raised under the stricter one.
    if (final && (final.verdict === "deny" || final.by !== "mode")) this.#decideBy(open, final);
    else if (stale) this.#apply(open, { type: "outdated", reason: stale });
  }

  #decideBy(open: TrackedRequest, verdict: FinalVerdict): Outcome | undefined {
    return this.#apply(open, { type: "decided", answer: answerFromVerdict(open.request, verdict) }, verdict.grants);
  }

  /** For a waiter that has come back to a request which was answered meanwhile. */
  async #releaseAgain(open: TrackedRequest): Promise<void> {
    const { state } = open;
    if (state.name !== "decided" && state.name !== "released") return;
    const { decision } = state.answer;
    if (!decision) return void this.#apply(open, { type: "outdated", reason: "secretLost" });
    if (goesAhead(decision)) await this.#recheck(open, state.answer.facts.device);
    if (open.state !== state || !open.waiter) return;
    if (state.name === "decided") this.#apply(open, { type: "handedOver" });
    else await this.#release(open, decision, false);
  }

  async #release(open: TrackedRequest, decision: Decision, unasked: boolean): Promise<void> {
    const { judge, runs } = this.#needs;
    const { waiter } = open;
    open.waiter = undefined;
    if (!unasked) this.#timeouts.start(open.id, RETURN_MS);
    await judge
      .apply(open, decision)
      .then(() => waiter?.resolve({ decision, unasked, mode: runs.mode(open.run) }), waiter?.reject);
  }

  /** `mayAllowOthers` is off once the answer was given up on, since devices then show the named cards again. */
  async #saveLasting(lasting: Lasting, mayAllowOthers: boolean): Promise<Reason> {
    if (lasting.type === "grant") {
      const { link } = lasting.grant;
      if (link && !this.#needs.isPaired(link)) return { code: "makerRemoved", text: lasting.covers };
      this.#needs.grants.add(lasting.grant);
      for (const number of mayAllowOthers ? lasting.also : []) await this.#review(number, true);
      return { code: "grantSaved", text: lasting.covers };
    }
    try {
      this.#needs.config.addRules(lasting.rules);
      return { code: "rulesSaved", text: lasting.covers };
    } catch (error) {
      // The denial stands even if its rule cannot be saved.
      return { code: "rulesFailed", text: messageOf(error) };
    }
  }

  /** An agent's next call can overtake its report that it took an answer, and must not miss that answer's grant. */
  async #lastingAnswersOf(run: Run): Promise<void> {
    for (const open of this.#open.values()) {
      if (open.run !== run || open.state.name !== "released" || !open.state.answer.lasting) continue;
      await new Promise<void>((resolve) => {
        open.onClose = [...(open.onClose ?? []), resolve];
        setTimeout(resolve, LASTING_WAIT_MS).unref();
      });
    }
  }

  /** Tells the waiter that Sayso has no decision for it. */
  #drop(open: TrackedRequest, reason: Reason): void {
    this.#forget(open);
    this.#release(open, { kind: "none", reason: sentenceFor(reason) }, true);
  }

  #forget(open: TrackedRequest): void {
    if (this.#open.get(open.id) !== open) return;
    this.#open.delete(open.id);
    this.#timeouts.cancel(open.id);
    for (const resolve of open.onClose ?? []) resolve();
  }
}
