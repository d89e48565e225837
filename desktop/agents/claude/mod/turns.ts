import * as v from "valibot";
import type { MaybeEnding } from "../../core/prompt.ts";
import type { AttachedRun } from "../../core/run.ts";
import type { TurnSummary } from "../../core/turn.ts";
import type { ToolResult, TurnEnd, TurnFailure, TurnStart } from "./api.ts";
import type { Host } from "./host.ts";

/** Claude Code says who interrupted a turn only just after it has aborted it. */
const INTERRUPT_WAIT = { tries: 60, pauseMs: 20 };

const Backgrounded = v.object({ backgroundedByTurnAbort: v.literal(true), backgroundTaskId: v.string() });

const failures: Record<string, string> = {
  rate_limit: "Usage limit reached",
  billing_error: "Billing problem",
  authentication_failed: "Sign-in needed",
  overloaded: "The API is overloaded",
};

/** Claude Code has turns for the conversation and for each child agent. The run works while any of them does. */
export class Turns {
  readonly #host: Host;
  readonly #run: AttachedRun;
  readonly #children = new Set<string>();
  #stoppedChildren: string[] = [];
  #interrupted = false;
  #count = 0;
  #turnId: string | undefined;

  constructor(host: Host, run: AttachedRun) {
    this.#host = host;
    this.#run = run;
  }

  get #isWorking(): boolean {
    return this.#turnId !== undefined || this.#children.size > 0;
  }

  started({ turnId, agentId, text }: TurnStart): void {
    const { turn } = this.#run;
    // The news that a child was stopped starts a turn, in which the model could carry on where that child left off.
    const followsStop = turn.wasStopped && this.#stoppedChildren.some((id) => text.includes(id));
    turn.begin();
    if (agentId) return void this.#children.add(agentId);
    this.#turnId = turnId;
    this.#count += 1;
    this.#interrupted = false;
    turn.wasStopped = followsStop;
    if (followsStop) void this.stop();
  }

  /** The user has ended the turn, with No or Escape. */
  interrupted(): void {
    this.#interrupted = true;
  }

  /** Whether it was the user who aborted a call or a turn, and not an exit or a Stop from Sayso. */
  async wasInterrupted(): Promise<boolean> {
    for (let tries = 0; tries < INTERRUPT_WAIT.tries && !this.#interrupted && !this.#run.turn.wasStopped; tries++) {
      await this.#host.daemon.pause(INTERRUPT_WAIT.pauseMs, {});
    }
    return this.#interrupted;
  }

  async ended(event: TurnEnd): Promise<void> {
    if (event.agentId) this.#children.delete(event.agentId);
    else this.#turnId = undefined;
    if (this.#isWorking) return;
    this.#run.turn.end();
    // A child's report starts another turn.
    if (event.agentId) return;
    const count = this.#count;
    const [summary] = await Promise.all([this.#summaryOf(event), this.#host.reportFolder(this.#run)]);
    if (summary && count === this.#count && (this.#host.isInteractive || summary.failure)) this.#report(summary);
  }

  failed({ agent_id, error, error_details, last_assistant_message }: TurnFailure): void {
    const message = last_assistant_message ?? error_details ?? error;
    if (!agent_id) this.#report({ message, failure: failures[error] ?? "API error" });
  }

  /** Ends the turn and every child agent. That erases the results of open calls, so `note` is for the model to keep. */
  async stop(note?: string): Promise<void> {
    if (!this.#isWorking) return;
    this.#stoppedChildren = [...(this.#run.turn.wasStopped ? this.#stoppedChildren : []), ...this.#children];
    this.#run.turn.wasStopped = true;
    // Any of these may have ended by itself meanwhile.
    await this.#host.engine.inBackground(() =>
      Promise.allSettled([
        this.#turnId && this.#host.engine.turn.abort({ turnId: this.#turnId }),
        ...[...this.#children].map((id) => this.#endTask(id)),
        note && this.#tellModel(note),
      ]),
    );
  }

  /** Unlike Escape, a mod's stop moves a running command to the background, where it would go on. */
  callEnded({ result }: ToolResult): void {
    if (!this.#run.turn.wasStopped || !v.is(Backgrounded, result)) return;
    const note = `The user stopped the command with the ID ${result.backgroundTaskId}. It is no longer running.`;
    const end = async (): Promise<void> => {
      const { deny, isError } = await this.#endTask(result.backgroundTaskId);
      if (deny === undefined && !isError) await this.#tellModel(note);
    };
    this.#host.engine.inBackground(end).catch(() => {});
  }

  /** An API error gets none here, since it has an event of its own. */
  async #summaryOf({ answer, reason }: TurnEnd): Promise<TurnSummary | undefined> {
    if (reason === "error") return undefined;
    if (reason === "refusal") return { message: answer, failure: "The model refused" };
    if (reason === "answer" && answer) return { message: answer };
    if (this.#run.turn.wasStopped) return { message: "Stopped. What should Claude Code do instead?" };
    if (reason === "answer" && !(await this.wasInterrupted())) return { message: "The turn ended with no message." };
    return undefined;
  }

  #report(summary: TurnSummary): void {
    const reply = async (text: string): Promise<MaybeEnding> => {
      const { drop } = await this.#host.engine.prompt.submit({ text, asUser: true });
      if (drop !== undefined) return { type: "withdrawn", reason: drop };
      this.#run.turn.prompted(text, { atDesk: false });
    };
    this.#run.turn.end({ ...summary, reply: this.#host.isInteractive ? reply : undefined });
  }

  #endTask(id: string): Promise<ToolResult> {
    return this.#host.engine.tool.call({ tool: "TaskStop", task_id: id });
  }

  #tellModel(text: string): Promise<unknown> {
    return this.#host.engine.session.append({ message: { type: "user", content: [{ type: "text", text }] } });
  }
}
