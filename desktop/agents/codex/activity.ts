import * as v from "valibot";
import { mustRead, read } from "../core/payload.ts";
import { STOPPED } from "../core/turn.ts";
import { type AnyItem, type Resumed, readItem, Text, type Turn, textOf, type UserMessage } from "./messages.ts";
import { isAsyncAnswer } from "./questions.ts";
import type { CodexRun } from "./requests.ts";
import { stepOf } from "./steps.ts";
import { isFromDesk, isFromSayso, orderOf, type Thread } from "./thread.ts";

/** An older message, such as one from the thread's history, does not show that the user is at the desk now. */
const JUST_TYPED_MS = 5000;
/** A turn that ended longer ago than this, while Sayso was not following, sends no notification. */
const NOTIFY_WITHIN_MS = 10 * 60_000;

const Times = v.object({ id: v.string(), startedAtMs: v.nullish(v.number()), completedAtMs: v.nullish(v.number()) });

/** How a parent's thread says that it has started a child, for older and newer models. */
const Spawn = v.union([
  v.object({ tool: v.literal("spawnAgent"), receiverThreadIds: v.tuple([v.string()]), prompt: Text }),
  v.pipe(
    v.object({ kind: v.literal("started"), agentThreadId: v.string() }),
    v.transform(({ agentThreadId }) => ({ receiverThreadIds: [agentThreadId], prompt: undefined })),
  ),
]);

const results = { completed: "finished", failed: "failed", interrupted: "stopped" } as const;
const childStates = { completed: "succeeded", failed: "failed", interrupted: "stopped" } as const;
const childStepId = (threadId: string): string => `child:${threadId}`;

/** Reports one thread's steps. Each has its item's id, so reporting an item again only updates its step. */
export class Activity {
  readonly #thread: Thread;
  readonly #run: CodexRun;
  readonly #reportingErrors: (job: () => unknown) => void;
  /** All that happened before this time has been reported. It is missing if nothing of the thread has been. */
  #reportedUntil: number | undefined;
  #endedTurnId: string | undefined;
  /** The kinds of item in the turn so far. */
  readonly #itemTypes = new Set<string>();

  constructor(
    thread: Thread,
    run: CodexRun,
    reportedUntil: number | undefined,
    reportingErrors: (job: () => unknown) => void,
  ) {
    this.#thread = thread;
    this.#run = run;
    this.#reportedUntil = reportedUntil;
    this.#reportingErrors = reportingErrors;
  }

  /** Reports what happened while Sayso was not following, from Codex's history. Anything older becomes a gap. */
  catchUp({ turns, hasOlderTurns }: Resumed): void {
    const since = this.#reportedUntil;
    const missed =
      since === undefined
        ? turns.slice(-1)
        : turns.filter(({ completedAt }) => !completedAt || (completedAt + 1) * 1000 > since);
    const startedAt = (missed[0]?.startedAt ?? 0) * 1000;
    const hasGap = since === undefined ? hasOlderTurns || turns.length > 1 : hasOlderTurns && missed[0] === turns[0];
    if (hasGap && startedAt > (since ?? 0) && !this.#thread.child) this.#run.steps.add({ kind: "gap", at: startedAt });
    for (const turn of missed.filter(({ id }) => id !== this.#endedTurnId)) {
      this.turnStarted(turn);
      for (const item of turn.items) {
        const completedAt = read(Times, item)?.completedAtMs;
        this.#itemTypes.add(item.type);
        if (completedAt && completedAt < (since ?? 0)) continue;
        this.#reportingErrors(() => this.item(item, !!completedAt));
      }
      const at = Math.max((turn.completedAt ?? 0) * 1000, this.#reportedUntil ?? 0);
      this.turnEnded(turn, { at, quiet: turn !== turns.at(-1) || Date.now() - at > NOTIFY_WITHIN_MS });
    }
  }

  turnStarted({ startedAt }: Turn): void {
    const { child, info } = this.#thread;
    this.#itemTypes.clear();
    const at = startedAt ? startedAt * 1000 : undefined;
    if (child) this.#run.steps.childStarted(childStepId(info.id), child, info.preview || undefined, { at });
  }

  item(raw: AnyItem, isOver: boolean): void {
    const { id, startedAtMs } = mustRead(Times, `a ${raw.type} item`, raw);
    const at = startedAtMs ?? Date.now();
    const { child, stoppedItemIds } = this.#thread;
    const { steps } = this.#run;
    this.#itemTypes.add(raw.type);
    this.#reportedUntil = Math.max(this.#reportedUntil ?? 0, at);
    const item = raw.type === "userMessage" ? readItem(raw) : undefined;
    if (item?.type === "userMessage" && !child) this.#prompt(item, at);

    // A child's own thread is joined a little later, and gives the step its name and its end.
    const spawn = read(Spawn, raw);
    const spawnId = spawn && childStepId(spawn.receiverThreadIds[0] as string);
    if (spawnId && !steps.isRunning(spawnId) && Date.now() - at < JUST_TYPED_MS) {
      steps.childStarted(spawnId, "Child agent", spawn.prompt ?? undefined, { at, child });
    }

    const step = stepOf(raw, isOver);
    const wasStopped = isOver && stoppedItemIds.delete(id) && { state: "stopped" as const, exit: undefined };
    if (step) steps.add({ ...step, ...wasStopped, id, at, child });
  }

  /** `past` is set for a turn from Codex's history. */
  turnEnded({ id, status, error, durationMs }: Turn, past?: { at: number; quiet: boolean }): void {
    if (status === "inProgress" || id === this.#endedTurnId) return;
    this.#endedTurnId = id;
    const { child, info, stopped } = this.#thread;
    const had = (type: string): boolean => this.#itemTypes.has(type);
    if (child) this.#run.steps.ended(childStepId(info.id), { state: childStates[status], ms: durationMs ?? undefined });
    // A turn in which nobody spoke is a compaction, or a shell command at the desk.
    else if (status === "completed" && !had("userMessage") && !had("agentMessage")) this.#run.turn.end();
    else {
      const whyStopped = stopped?.turnId === id ? stopped.reason : past ? undefined : STOPPED.atDesk.reason;
      this.#run.turn.end({
        id: `end:${id}`,
        at: past?.at,
        result: results[status],
        reason: status === "interrupted" ? whyStopped : error?.message,
        // The plan's card sends the notification.
        quiet: past?.quiet || (status === "completed" && had("plan")),
      });
    }
  }

  #prompt(message: UserMessage, at: number): void {
    const text = textOf(message);
    if (isAsyncAnswer(text)) return;
    const order = orderOf(message);
    const from = isFromSayso(message) && order === undefined ? "program" : "desk";
    const atDesk = isFromDesk(message) && Date.now() - at < JUST_TYPED_MS;
    this.#run.turn.prompted(text, { id: message.id, at, from, order, atDesk });
  }
}
