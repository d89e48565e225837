import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { type Answer, answerProblem } from "../../../shared/answer.ts";
import type { Card } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import type { Outcome } from "../../../shared/outcome.ts";
import type { Decision } from "../../../shared/request.ts";
import type { Ending, Released } from "../../../shared/socket.ts";
import { type FinalVerdict, formProblem } from "../cards/assess.ts";
import { cardForDesk, type Draft, REFUSE, type StoredCard } from "../cards/draft.ts";
import type { Feed } from "../feed.ts";
import type { History } from "../history.ts";
import type { Run } from "../runs/run.ts";
import { RETURN_MS, type Runs } from "../runs/runs.ts";
import { maskSecrets } from "../secrets.ts";
import { answerFromPerson, answerFromVerdict, goesAhead, secretsIn } from "./decision.ts";
import type { Judge, RunRequest } from "./judge.ts";
import type { LastingAnswers } from "./lasting.ts";
import { type Reason, sentenceFor } from "./reasons.ts";
import { cardOf, type RequestEvent, type Transition, transition } from "./state.ts";
import type { OpenRequest, RequestStore } from "./store.ts";
import { type Waiter, Waiters } from "./waiters.ts";

interface TrackedRequest extends OpenRequest {
  /** Once it has had a card, a person may have denied it. A grant then allows it only by naming that card. */
  hadCard: boolean;
}

interface RequestsDependencies {
  feed: Feed;
  history: History;
  runs: Runs;
  lasting: LastingAnswers;
  judge: Judge;
  store: RequestStore;
  isPaired(link: string): boolean;
  log(line: string): void;
}

/** Takes each request through the transitions of state.ts, from `ask` until its waiter says how it ended. */
export class Requests extends EventEmitter<{ outcome: [Outcome, RunRequest & { id?: string }] }> {
  readonly #needs: RequestsDependencies;
  readonly #waiters: Waiters;
  readonly #open = new Map<string, TrackedRequest>();
  /** Those that are waiting for an answer, by card number. */
  readonly #waiting = new Map<number, TrackedRequest & { state: { card: StoredCard } }>();
  /** A `settle` can arrive before its own `ask`, since each has its own connection. */
  readonly #settledEarly = new Set<string>();

  constructor(needs: RequestsDependencies) {
    super();
    this.#needs = needs;
    this.#waiters = new Waiters((id) => this.#apply(this.#open.get(id), { type: "waiterGone" }), needs.log);
    for (const restored of needs.store.restore(needs.runs)) {
      const open = { ...restored, hadCard: true };
      this.#open.set(open.id, open);
      this.#index(open, undefined);
      this.#waiters.restore(open.id);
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
      open.run = asked.run;
      this.#waiters.add(id, { resolve, reject }, signal);
      if (isOver || this.#settledEarly.delete(id)) return this.#drop(open, { code: "alreadySettled" });
      this.#open.set(id, open);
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
    if (next.save && next.facts) next.facts = { ...next.facts, reason: this.#needs.lasting.save(next.save) };
    // A device hides the cards that its grant names until this outcome is final, so they are settled first. Once the
    // request has been abandoned, the device shows them again, and the grant must leave them alone.
    if (open && next.save?.type === "grant" && next.facts?.reason?.code === "grantSaved") {
      for (const number of next.save.also) await this.#review(number, true);
    }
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
    if (!outcome) throw new Error("That card has already been answered or withdrawn.");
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
    const outcome = this.#needs.store.saveUnasked(asked, { action: "denied", by, reason: { code: "given", text } });
    this.emit("outcome", outcome, asked);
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

  runIsBack(run: Run): void {
    for (const open of this.#open.values()) if (open.run === run) this.#waiters.runIsBack(open.id);
  }

  endRun(run: Run): void {
    for (const open of [...this.#open.values()]) {
      if (open.run !== run || "answer" in open.state) continue;
      this.#apply(open, { type: "ended", ending: { type: "withdrawn", reason: "The run has ended." } });
    }
  }

  close(): void {
    this.#waiters.close();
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
    // If the waiter is connected, deciding and handing over are stored as one.
    const handedOver = this.#waiters.has(open.id) && transition(next.state, { type: "handedOver" });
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
    else if (state.name === "released") this.#release(open, state.answer.decision as Decision);
    else if (state.name === "closed" || state.name === "abandoned") {
      this.#drop(open, next.facts?.reason ?? { code: "alreadySettled" });
    }
    return outcome;
  }

  /** Updates the look-ups by card and by run. `left` is the card that the request no longer waits on. */
  #index(open: TrackedRequest, left: StoredCard | undefined): void {
    const { state, run, request } = open;
    if (left) for (const cards of [this.#waiting, run.blockedBy]) cards.delete(left.content.number);
    if (state.name === "waiting") {
      this.#waiting.set(state.card.content.number, Object.assign(open, { state, hadCard: true }));
    }
    if (state.name === "waiting" && !(request.kind === "notice" && request.passing)) {
      const { number, line, raisedAt } = state.card.content;
      run.blockedBy.set(number, { line: maskSecrets(line, run.secrets), at: raisedAt, isCode: "tool" in request });
    }
    if (state.name === "released" && state.answer.lasting) this.#needs.lasting.markUnconfirmed(open.id, run);
    else this.#needs.lasting.forget(open.id);
    this.#needs.runs.changed(run);
  }

  async #judge(open: TrackedRequest): Promise<void> {
    const { judge, store } = this.#needs;
    const { state } = open;
    try {
      await this.#needs.lasting.waitFor(open.run);
      const assessed = await judge.assess(open, !open.hadCard, state.name === "judging" && !!state.replaces);
      if ("draft" in assessed) return await this.#raise(open, assessed.draft);
      if (this.#open.get(open.id) !== open) return;
      // With no waiter there is nobody to release to, and it is judged afresh when the waiter comes back.
      if (!this.#waiters.has(open.id)) return this.#drop(open, { code: "waiterGone" });
      const { facts, decision } = answerFromVerdict(open.request, assessed.final);
      this.emit("outcome", store.saveUnasked(open, { ...facts, progress: undefined }, assessed.final.grants), open);
      await this.#releaseUnasked(open, decision);
    } catch (error) {
      if (this.#open.get(open.id) === open) this.#forget(open)?.reject(error);
    }
  }

  async #raise(open: TrackedRequest, draft: Draft): Promise<void> {
    const { feed, judge } = this.#needs;
    const { choices, allowedByGrants } = await judge.overlaps(open, draft, [...this.#waiting.values()]);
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
    if (open.state !== state || !this.#waiters.has(open.id)) return;
    if (state.name === "decided") this.#apply(open, { type: "handedOver" });
    else await this.#release(open, decision);
  }

  /** Hands over the decision on a card. The waiter then has a while to say how the request ended. */
  #release(open: TrackedRequest, decision: Decision): Promise<void> {
    const waiter = this.#waiters.remove(open.id);
    this.#waiters.expectWithin(open.id, RETURN_MS);
    return this.#sendDecision(waiter, open, decision, false);
  }

  #releaseUnasked(open: TrackedRequest, decision: Decision): Promise<void> {
    return this.#sendDecision(this.#forget(open), open, decision, true);
  }

  async #sendDecision(
    waiter: Waiter | undefined,
    open: TrackedRequest,
    decision: Decision,
    unasked: boolean,
  ): Promise<void> {
    const { judge, runs } = this.#needs;
    await judge
      .apply(open, decision)
      .then(() => waiter?.resolve({ decision, unasked, mode: runs.mode(open.run) }), waiter?.reject);
  }

  /** Tells the waiter that Sayso has no decision for it. */
  #drop(open: TrackedRequest, reason: Reason): void {
    this.#releaseUnasked(open, { kind: "none", reason: sentenceFor(reason) });
  }

  /** Gives the request's waiter, if it has one. */
  #forget({ id }: TrackedRequest): Waiter | undefined {
    this.#open.delete(id);
    this.#needs.lasting.forget(id);
    return this.#waiters.remove(id);
  }
}
