import * as v from "valibot";
import { mustRead } from "../core/payload.ts";
import { Activity } from "./activity.ts";
import { reviewerDenial } from "./approvals.ts";
import { type Message, RequestId } from "./connection.ts";
import { Conversation } from "./conversation.ts";
import { AnyItem, deskNotice, type Resumed, readItem, Settings, Status, Turn } from "./messages.ts";
import { TASK_SOURCE } from "./methods.ts";
import { type CodexRun, Requests } from "./requests.ts";
import type { Thread } from "./thread.ts";

/** Codex closes a thread only once every client has left it, so Sayso leaves an idle one until its next turn. */
const IDLE_MS = 30_000;
/** A task that a device started has no terminal to keep it open for its next message. */
const TASK_IDLE_MS = 24 * 60 * 60_000;
const UNSEEN_PROMPT_MS = 2000;

/** Requests that a program answers, and no person. */
const forPrograms = ["item/tool/call", "account/chatgptAuthTokens/refresh", "attestation/generate"];

const OfItem = v.object({ turnId: v.string(), item: AnyItem });
const OfTurn = v.object({ turn: Turn });
const Failure = v.object({ willRetry: v.boolean(), error: v.object({ message: v.string() }) });

interface Dependencies {
  run: CodexRun;
  /** The time of the run's last stored step, if it has one. */
  reportedUntil: number | undefined;
  /** The followers of the run's threads, this one among them. */
  siblings(): Follower[];
  /** Resumes the thread, and hands the reply to `load`. */
  join(): Promise<void>;
  conversations(): Conversation[];
  reportingErrors(job: () => unknown): void;
}

/** Receives Codex's messages about one thread, and passes each to the part that acts on it. */
export class Follower {
  readonly thread: Thread;
  readonly run: CodexRun;
  /** A child has none. */
  readonly conversation: Conversation | undefined;
  joined = false;
  readonly #dependencies: Dependencies;
  readonly #activity: Activity;
  /** How many commands were running when Codex was last asked. */
  #jobs = 0;
  readonly #requests: Requests;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(thread: Thread, dependencies: Dependencies) {
    const { run, siblings, reportedUntil, conversations, reportingErrors } = dependencies;
    this.thread = thread;
    this.run = run;
    this.#dependencies = dependencies;
    this.#activity = new Activity(thread, run, reportedUntil, reportingErrors);
    this.#requests = new Requests(thread, run, () => siblings().find((each) => !each.thread.child)?.thread);
    this.conversation = thread.child ? undefined : new Conversation(thread, run, () => this.refresh(), conversations);
  }

  load(resumed: Resumed): void {
    const { info, settings, turns } = resumed;
    const turn = turns.at(-1);
    if (!this.joined) this.#activity.catchUp(resumed);
    this.joined = true;
    this.thread.setSettings(settings);
    // A thread turns active a moment before its turn starts, and until then its last turn is the one before.
    if (turn && (turn.status === "inProgress" || info.status.type !== "active")) this.#receiveTurn(turn);
    this.conversation?.update();
    this.#receiveStatus(info.status);
  }

  /** Reads the thread's settings again, unless it is working, when Codex reports every change. */
  async refresh(): Promise<void> {
    const { connection, info, settings, isWorking } = this.thread;
    if (this.joined && isWorking) return;
    if (settings.areAssumed) await connection.call("thread/section/move", { threadId: info.id, sectionId: null });
    await this.#dependencies.join();
  }

  async receive({ id, method, params }: Message): Promise<void> {
    if (id !== undefined) {
      if (forPrograms.includes(method)) return;
      this.run.clearNotice(this.thread.info.id);
      return this.#requests.raise(id, method, params);
    }
    switch (method) {
      case "serverRequest/resolved":
        return this.#requests.resolved(mustRead(v.object({ requestId: RequestId }), method, params).requestId);
      case "thread/status/changed":
        return this.#receiveStatus(mustRead(v.object({ status: Status }), method, params).status);
      case "error":
        return this.#receiveFailure(mustRead(Failure, method, params));
      case "item/autoApprovalReview/completed": {
        const denial = reviewerDenial(method, params);
        return denial && this.run.denied({ ...denial.call, child: this.thread.child }, "mode", denial.reason);
      }
      case "thread/settings/updated":
        this.thread.setSettings(mustRead(v.object({ threadSettings: Settings }), method, params).threadSettings);
        break;
      case "turn/started":
      case "turn/completed": {
        const { turn } = mustRead(OfTurn, method, params);
        if (method === "turn/started" && turn.id !== this.thread.turn?.id) this.#activity.turnStarted(turn);
        this.#activity.turnEnded(turn);
        this.#receiveTurn(turn);
        break;
      }
      case "item/started":
      case "item/completed": {
        const { turnId, item } = mustRead(OfItem, method, params);
        // A command that outlives its turn completes under that turn's id, but nothing starts under an old one.
        if (method === "item/started") this.thread.setTurn({ id: turnId, status: "inProgress" });
        this.#dependencies.reportingErrors(() => this.#activity.item(item, method === "item/completed"));
        this.#receiveItem(turnId, item);
        if (item.type === "commandExecution" && (this.#jobs > 0 || !this.thread.isWorking)) this.#countJobs();
        break;
      }
      default:
        return;
    }
    this.conversation?.update();
  }

  end(reason: string): void {
    clearTimeout(this.#idleTimer);
    this.run.clearNotice(this.thread.info.id);
    this.#requests.end(reason);
    this.#reportBackground();
  }

  #receiveTurn(turn: Turn): void {
    this.thread.setTurn(turn);
    for (const item of turn.items) this.#dependencies.reportingErrors(() => this.#receiveItem(turn.id, item));
    this.#reportBackground();
    if (turn.status === "inProgress") return;
    this.#countJobs();
    this.run.turn.modelResponded();
    this.#requests.end(turn.status === "interrupted" ? "The turn was stopped." : "The turn has ended.", turn.id);
  }

  /** Codex says nothing of a call that a stopped turn never began, or of a command that goes on after its turn. */
  #countJobs(): void {
    const { thread } = this;
    const { turn, child } = thread;
    this.#dependencies.reportingErrors(async () => {
      const running = (await thread.runningCommands()).map(({ itemId }) => itemId);
      this.#jobs = running.length;
      this.#reportBackground();
      if (thread.isWorking || thread.turn !== turn) return;
      this.run.steps.endRunning(
        turn?.status === "interrupted" ? "stopped" : "unknown",
        (step) => step.kind === "call" && step.child === child && !running.includes(step.id),
      );
    });
  }

  #reportBackground(): void {
    const counts = this.#dependencies
      .siblings()
      .map((each) => each.#jobs + (each.thread.child && each.thread.isWorking ? 1 : 0));
    this.run.update({ background: counts.reduce((sum, count) => sum + count, 0) });
  }

  #receiveItem(turnId: string, raw: AnyItem): void {
    this.run.turn.modelResponded();
    const item = readItem(raw);
    if (!item) return;
    this.thread.setItem(turnId, item);
    this.#requests.receiveItem(item);
  }

  #receiveStatus(status: Status): void {
    // Codex keeps some prompts from Sayso, and a newer one may send any of them in a form that Sayso does not know.
    if (status.activeFlags.length === 0) this.run.clearNotice(this.thread.info.id);
    else if (this.#requests.waiting.length === 0) {
      const notice = deskNotice("Codex has a prompt up that it did not send to Sayso. Answer it in Codex's terminal.");
      this.run.notice(this.thread.info.id, { ...notice, child: this.thread.child }, UNSEEN_PROMPT_MS);
    }
    clearTimeout(this.#idleTimer);
    const idleMs = this.thread.info.threadSource === TASK_SOURCE ? TASK_IDLE_MS : IDLE_MS;
    if (status.type !== "active") this.#idleTimer = setTimeout(() => this.#leave(), idleMs).unref();
  }

  #receiveFailure({ willRetry, error }: v.InferOutput<typeof Failure>): void {
    const title = "Codex cannot reach its model, and keeps trying";
    const notice = { kind: "notice", title, message: error.message, child: this.thread.child } as const;
    if (willRetry) this.run.turn.retrying(notice);
  }

  #leave(): void {
    const isWaiting = this.#requests.waiting.length > 0;
    if (isWaiting) this.#idleTimer?.refresh();
    if (isWaiting || !this.joined) return;
    this.joined = false;
    this.thread.connection.call("thread/unsubscribe", { threadId: this.thread.info.id }).catch(() => {});
  }
}
