import type { AttachedRun } from "../../core/run.ts";
import { STOPPED, type TurnEnding } from "../../core/turn.ts";
import type { Activity } from "./activity.ts";
import type { Row, ToolResult, TurnEnd, TurnStart } from "./api.ts";
import type { Host } from "./host.ts";
import { commandResult, endOfJob } from "./results.ts";

/** Claude Code says who interrupted a turn only just after it has aborted it. */
const INTERRUPT_WAIT = { tries: 60, pauseMs: 20 };

export const NEEDS_DESK_INPUT =
  "After Escape at the desk, Claude Code takes no message until a prompt or command is entered there.";

/** Follows the conversation's turns, and stops them. A child agent's turn is one step, which `Activity` reports. */
export class Turns {
  readonly #host: Host;
  readonly #run: AttachedRun;
  readonly #activity: Activity;
  #turnId: string | undefined;
  /** The children and background commands that the last Stop ended. */
  #stoppedTasks: string[] = [];
  /** Set for a turn that only tells the model that those have ended. It is stopped at once, and not reported. */
  #followsStop = false;
  /** Claude Code's reason, if the user has interrupted this turn. It is "stop" for Escape outside a dialog. */
  #interruption: string | undefined;
  /** Whether the conversation holds Claude Code's note that the user has interrupted this turn. */
  #hasInterruptNote = false;
  /** The last thing that Claude Code said in the model's place, as it does for an API error. */
  #errorText: string | undefined;

  constructor(host: Host, run: AttachedRun, activity: Activity) {
    this.#host = host;
    this.#run = run;
    this.#activity = activity;
  }

  started({ turnId, text }: TurnStart): void {
    const { turn } = this.#run;
    this.#turnId = turnId;
    this.#hasInterruptNote = false;
    this.#interruption = this.#errorText = undefined;
    this.setNeedsDeskInput(false);
    // Claude Code starts a turn to say that a task was stopped, and the model could then go on with that task's work.
    this.#followsStop = turn.wasStopped && this.#stoppedTasks.some((id) => text.includes(`<task-id>${id}<`));
    if (this.#followsStop) void this.stop();
    else turn.begin();
  }

  /** Takes a row that Claude Code adds to the conversation or to a child's. */
  appended({ door, message, origin, uuid, agentId }: Row): void {
    const { steps } = this.#run;
    const text = message.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
    const isFromModel = door === "response" && origin.model !== "<synthetic>";
    const job = door === "queue" && endOfJob(text);
    if (job) this.#activity.jobEnded(job.id, job.end);
    if (isFromModel) steps.words(text, { id: uuid, child: this.#activity.childName(agentId) });
    if (isFromModel || agentId) return;
    if (door === "response") this.#errorText = text;
    if (door === "note" && text.startsWith("[Request interrupted by user")) this.#hasInterruptNote = true;
  }

  /** The user has ended the turn, with No or Escape. This comes just before the turn's end or just after. */
  interrupted(reason: string): void {
    this.#interruption = reason;
    if (reason === "stop" && !this.#turnId) this.setNeedsDeskInput(true);
  }

  /** After Escape, Claude Code lets no mod start a turn until the desk sends input. Devices then show why. */
  setNeedsDeskInput(isNeeded: boolean): void {
    this.#run.update({ whyNoMessage: isNeeded ? NEEDS_DESK_INPUT : undefined });
  }

  /** Whether it was the user who aborted a call or a turn, and not an exit or a Stop from Sayso. */
  async wasInterrupted(): Promise<boolean> {
    for (let tries = 0; tries < INTERRUPT_WAIT.tries && !this.#interruption && !this.#run.turn.wasStopped; tries++) {
      await this.#host.daemon.pause(INTERRUPT_WAIT.pauseMs, {});
    }
    return this.#interruption !== undefined;
  }

  ended(event: TurnEnd): void {
    const { turn } = this.#run;
    this.#turnId = undefined;
    if (this.#interruption === "stop" && event.reason === "aborted" && !turn.wasStopped) this.setNeedsDeskInput(true);
    if (!this.#followsStop) turn.end(this.#endingOf(event));
  }

  /**
   * Ends the turn, every child agent and the background commands in `jobs`. That erases the results of open calls, so
   * `note` is for the model to keep.
   */
  async stop({ note, jobs = [] }: { note?: string; jobs?: string[] } = {}): Promise<void> {
    const { engine } = this.#host;
    const { turn } = this.#run;
    const children = this.#activity.childIds;
    const isIdle = !this.#turnId;
    if (isIdle && children.length + jobs.length === 0) return;
    this.#stoppedTasks = [...(turn.wasStopped ? this.#stoppedTasks.slice(-100) : []), ...children, ...jobs];
    turn.wasStopped = true;
    // Any of these may have ended by itself meanwhile.
    await engine.inBackground(() =>
      Promise.allSettled([
        this.#turnId && engine.turn.abort({ turnId: this.#turnId }),
        ...children.map((id) => this.#endTask(id)),
        ...jobs.map((id) => this.#endJob(id)),
        note && this.#tellModel(note),
      ]),
    );
    if (isIdle && !turn.isWorking) turn.end(STOPPED.byDevice);
  }

  /** Unlike Escape, a mod's stop moves a running command to the background, where it would go on. */
  callEnded(result: ToolResult): void {
    if (!this.#run.turn.wasStopped) return;
    const { backgroundedByTurnAbort, backgroundTaskId: id } = commandResult(result) ?? {};
    if (backgroundedByTurnAbort && id) this.#host.engine.inBackground(() => this.#endJob(id)).catch(() => {});
  }

  #endingOf({ answer, reason }: TurnEnd): TurnEnding {
    if (reason === "refusal") return { result: "failed", reason: "The model refused." };
    if (reason === "error") {
      const said = this.#errorText ?? "API error";
      return { result: "failed", reason: said.includes("(429)") ? `Usage limit reached. ${said}` : said };
    }
    if (this.#run.turn.wasStopped && (reason === "aborted" || !answer)) return STOPPED.byDevice;
    if (reason === "aborted" || this.#hasInterruptNote) return STOPPED.atDesk;
    // A child's report will start another turn, and a script's user is not waiting for a push.
    return { result: "finished", quiet: this.#activity.childIds.length > 0 || !this.#host.isInteractive };
  }

  async #endJob(id: string): Promise<void> {
    const { deny, isError } = await this.#endTask(id);
    // Claude Code gives an error only for a task that is no longer running.
    if (deny === undefined) this.#activity.jobEnded(id, { state: "stopped" });
    if (deny !== undefined || isError) return;
    await this.#tellModel(`The user stopped the command with the ID ${id}. It is no longer running.`);
  }

  #endTask(id: string): Promise<ToolResult> {
    return this.#host.engine.tool.call({ tool: "TaskStop", task_id: id });
  }

  #tellModel(text: string): Promise<unknown> {
    return this.#host.engine.session.append({ message: { type: "user", content: [{ type: "text", text }] } });
  }
}
