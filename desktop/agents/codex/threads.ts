import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import type { Client } from "../../client/client.ts";
import { mustRead, read, UnreadableError } from "../core/payload.ts";
import { AttachedRun, reportUnreadable } from "../core/run.ts";
import type { Connection, Message } from "./connection.ts";
import { Follower } from "./follower.ts";
import { Resumed, Status, ThreadInfo } from "./messages.ts";
import { orderHandlers } from "./orders.ts";
import { progressIn } from "./progress.ts";
import type { CodexRun } from "./requests.ts";
import { assumedSettings, reportOf, TITLE } from "./settings.ts";
import { runIdOf, Thread } from "./thread.ts";

/** A thread cannot be joined until its first turn is on the disk, which is a moment after it turns active. */
const JOIN_DELAYS_MS = [20, 50, 100, 300, 1000, 3000];
const TURN_END_DELAYS_MS = [50, 300, 1000];

const OfThread = v.object({ threadId: v.string() });
const WithThread = v.object({ thread: ThreadInfo });

/** The threads of one Codex server. It joins each as it turns active, and gathers a thread's children under its run. */
export class Threads {
  readonly #connection: Connection;
  readonly #codexHome: string;
  readonly #client: Client;
  readonly #shutdown: AbortSignal;
  readonly #followers = new Map<string, Follower>();
  /** What Codex said of each thread as it began. */
  readonly #started = new Map<string, ThreadInfo>();
  readonly #joining = new Set<string>();

  constructor(connection: Connection, codexHome: string, client: Client, shutdown: AbortSignal) {
    this.#connection = connection;
    this.#codexHome = codexHome;
    this.#client = client;
    this.#shutdown = shutdown;
  }

  async joinLoaded(): Promise<void> {
    const { data } = await this.#connection.read(v.object({ data: v.array(v.string()) }), "thread/loaded/list", {});
    for (const threadId of data) this.reportingErrors(() => this.#joinOrList(threadId));
  }

  receive(message: Message): void {
    const { id, method, params } = message;
    if (method === "thread/started") {
      const { thread } = mustRead(WithThread, method, params);
      this.#started.set(thread.id, thread);
      // A thread that is resumed or forked can be joined at once.
      if (!thread.ephemeral && !thread.parentThreadId) void this.reportingErrors(() => this.#joinOrList(thread.id));
      return;
    }
    const progress = progressIn(message);
    if (progress) {
      const about = read(OfThread, params)?.threadId;
      for (const { thread, run } of this.#followers.values()) {
        if (!thread.child && (about ?? thread.info.id) === thread.info.id) run.update(progress);
      }
      return;
    }
    const isStatus = method === "thread/status/changed";
    const needsThread = isStatus || (id !== undefined && /^(item|mcpServer)\//.test(method));
    if (!needsThread && !v.is(OfThread, params)) return;
    const { threadId } = mustRead(OfThread, method, params);
    const status = isStatus ? mustRead(v.object({ status: Status }), method, params).status.type : undefined;
    const follower = this.#followers.get(threadId);
    if (method === "thread/closed" || status === "notLoaded") this.#forget(threadId, "The session has ended.");
    else if (follower?.joined) this.reportingErrors(() => follower.receive(message));
    // Joining makes Codex send the thread's requests again, so none is lost by being passed over here.
    else if (status === "active" || id !== undefined) this.reportingErrors(() => this.#joinSoon(threadId));
  }

  /** Runs a job, and reports a message that it cannot read. Other errors come from a connection that has closed. */
  readonly reportingErrors = async (job: () => unknown): Promise<void> => {
    try {
      await job();
    } catch (error) {
      if (error instanceof UnreadableError) reportUnreadable(this.#client, TITLE, error.message);
    }
  };

  end(reason: string): void {
    for (const threadId of this.#followers.keys()) this.#forget(threadId, reason);
  }

  async #joinSoon(threadId: string): Promise<void> {
    if (this.#joining.has(threadId) || this.#started.get(threadId)?.ephemeral) return;
    this.#joining.add(threadId);
    try {
      for (const delay of JOIN_DELAYS_MS) {
        try {
          return await this.#join(threadId);
        } catch (error) {
          if (error instanceof UnreadableError || !this.#connection.isOpen) throw error;
        }
        await sleep(delay, undefined, { ref: false });
        // Resuming a thread that has closed would load it again.
        if (!this.#joining.has(threadId)) return;
      }
      if (this.#started.has(threadId))
        throw new UnreadableError("thread/resume: Codex would not let Sayso join a session");
    } finally {
      this.#joining.delete(threadId);
    }
  }

  /** A session that has had no turn cannot be joined. It is listed all the same, so that it can be given a message. */
  async #joinOrList(threadId: string): Promise<void> {
    try {
      await this.#join(threadId);
    } catch (error) {
      if (error instanceof UnreadableError) throw error;
      const { thread: info } = await this.#connection.read(WithThread, "thread/read", { threadId });
      const isNew = !info.ephemeral && !info.parentThreadId && info.status.type !== "notLoaded";
      if (isNew && !this.#followers.has(threadId)) this.#follow({ info, settings: assumedSettings(info) }, 0);
      // Its first turn may have begun since the join failed, and even ended. The preview is that turn's prompt.
      if (isNew && (info.status.type === "active" || info.preview)) await this.#joinSoon(threadId);
    }
  }

  async #join(threadId: string): Promise<void> {
    const reportedUntil = this.#followers.has(threadId) ? undefined : await this.#lastStepTime(threadId);
    let resumed = await this.#resume(threadId);
    for (const delay of TURN_END_DELAYS_MS) {
      if (!this.#isTurnEndUnsaved(resumed)) break;
      await sleep(delay, undefined, { ref: false });
      resumed = await this.#resume(threadId);
    }
    if (!this.#connection.isOpen) return;
    (this.#followers.get(threadId) ?? this.#follow(resumed, reportedUntil)).load(resumed);
  }

  #resume(threadId: string): Promise<Resumed> {
    const initialTurnsPage = { limit: 3, itemsView: "full" } as const;
    return this.#connection.read(Resumed, "thread/resume", { threadId, excludeTurns: true, initialTurnsPage });
  }

  /** Codex calls a turn interrupted until its end is on the disk. After a crash, the end is never written. */
  #isTurnEndUnsaved({ info, turns }: Resumed): boolean {
    const turn = turns.at(-1);
    const isKnown = turn?.id === this.#followers.get(info.id)?.thread.turn?.id;
    return !isKnown && info.status.type !== "active" && turn?.status === "interrupted" && !turn.completedAt;
  }

  async #lastStepTime(threadId: string): Promise<number | undefined> {
    const stored = await this.#client.call("run/steps", { run: runIdOf(threadId), limit: 1 }).catch(() => undefined);
    return stored?.steps.at(-1)?.at;
  }

  #follow(resumed: Pick<Resumed, "info" | "settings">, reportedUntil: number | undefined): Follower {
    const { id } = resumed.info;
    const thread = new Thread(this.#connection, resumed, this.#started.get(id)?.reasoningEffort);
    const { runId } = thread;
    const follower = new Follower(thread, {
      run: this.#followersOf(runId)[0]?.run ?? this.#openRun(runId, resumed),
      reportedUntil,
      siblings: () => this.#followersOf(runId),
      join: () => this.#join(id),
      conversations: () => [...this.#followers.values()].flatMap(({ conversation }) => conversation ?? []),
      reportingErrors: this.reportingErrors,
    });
    this.#followers.set(id, follower);
    return follower;
  }

  /** A conversation lives in the server, not in a terminal, so it is one run however many terminals show it. */
  #openRun(id: string, { info, settings }: Pick<Resumed, "info" | "settings">): CodexRun {
    const title = info.parentThreadId ? undefined : (info.name ?? undefined);
    const description = { id, title, agent: TITLE, agentHome: this.#codexHome, ...reportOf(settings) };
    const orders = orderHandlers(() => this.#followersOf(id));
    return new AttachedRun(this.#client, description, { orders, shutdown: this.#shutdown });
  }

  #followersOf(runId: string): Follower[] {
    return [...this.#followers.values()].filter(({ thread }) => thread.runId === runId);
  }

  #forget(threadId: string, reason: string): void {
    const follower = this.#followers.get(threadId);
    for (const known of [this.#followers, this.#started, this.#joining]) known.delete(threadId);
    follower?.end(reason);
    if (follower && this.#followersOf(follower.thread.runId).length === 0) void follower.run.end(reason);
  }
}
