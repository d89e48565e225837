import * as v from "valibot";
import { limits } from "../../../../shared/limits.ts";
import type { CallSummary } from "../../../../shared/step.ts";
import type { CallEnd } from "../../../client/steps.ts";
import { read } from "../../core/payload.ts";
import type { AttachedRun } from "../../core/run.ts";
import type { ToolResult, TurnEnd, TurnStart } from "./api.ts";
import type { Calls, OpenCall } from "./calls.ts";
import type { Host } from "./host.ts";
import { agentHome } from "./installed.js";
import { commandResult, endOf, summaryOf } from "./results.ts";
import { isTodoTool, TodoList } from "./todo.ts";

const AgentInput = v.object({ prompt: v.string(), description: v.optional(v.string()), name: v.optional(v.string()) });
const StopInput = v.object({ task_id: v.string() });

const STOPPED: CallEnd = { state: "stopped" };
const childStates: Record<string, CallEnd["state"]> = { answer: "succeeded", aborted: "stopped" };

type CallStep = { kind: "call"; id: string; at: number; child: string | undefined; call: CallSummary };
type Job = { step: CallStep; agentId: string | undefined; outputFile: string | undefined };

/** Claude Code writes a plan to a file of its own before it proposes it, and the plan has a step already. */
function writesPlan(call: CallSummary): boolean {
  return (
    call.type === "edit" && call.paths.every((path) => path.replace(/[/\\]plans[/\\][\w-]+\.md$/, "") === agentHome)
  );
}

/** Reports a run's calls, child agents and background commands as steps. */
export class Activity {
  readonly #host: Host;
  readonly #run: AttachedRun;
  readonly #calls: Calls;
  readonly #todo = new TodoList();
  readonly #callSteps = new WeakMap<OpenCall, CallStep>();
  /** By agent id. A child that has ended can be given more work. */
  readonly #childNames = new Map<string | undefined, string>();
  /** The step of each child agent that is working, by agent id. */
  readonly #children = new Map<string, string>();
  /** The commands that run in the background, by task id. */
  readonly #jobs = new Map<string, Job>();

  constructor(host: Host, run: AttachedRun, calls: Calls) {
    this.#host = host;
    this.#run = run;
    this.#calls = calls;
  }

  get childIds(): string[] {
    return [...this.#children.keys()];
  }

  get jobIds(): string[] {
    return [...this.#jobs.keys()];
  }

  childName(agentId: string | undefined): string | undefined {
    return agentId && (this.#childNames.get(agentId) ?? "Child agent");
  }

  callStarted(call: OpenCall): void {
    const summary = isTodoTool(call.tool) ? undefined : summaryOf(call);
    if (!summary || writesPlan(summary)) return;
    const child = this.childName(call.agentId);
    const step: CallStep = { kind: "call", id: call.id, at: Date.now(), child, call: summary };
    this.#callSteps.set(call, step);
    this.#run.steps.add({ ...step, state: "running" });
  }

  callEnded(call: OpenCall, result: ToolResult, wasStopped: boolean): void {
    const succeeded = result.deny === undefined && !result.isError;
    if (succeeded && isTodoTool(call.tool)) this.#run.update({ todo: this.#todo.after(call, result) });
    if (succeeded && call.tool === "TaskStop") this.jobEnded(read(StopInput, call.input)?.task_id ?? "", STOPPED);
    const step = this.#callSteps.get(call);
    if (!step) return;
    // A hook may have rewritten it, and the result is that of the command that ran.
    if (step.call.type === "command") step.call = summaryOf(call) ?? step.call;
    const { backgroundTaskId, backgroundOutputPath, persistedOutputPath } = commandResult(result) ?? {};
    if (backgroundTaskId) {
      this.#jobs.set(backgroundTaskId, { step, agentId: call.agentId, outputFile: backgroundOutputPath });
      this.#reportBackground();
    } else {
      this.#end(step, endOf(call, step.call, result, wasStopped), persistedOutputPath);
    }
  }

  /** The step of the call that started a child becomes the child's own. */
  childStarted(agentId: string, { turnId, text }: TurnStart): void {
    const call = [...this.#calls.values()].find(
      (open) => open.tool === "Agent" && this.#callSteps.has(open) && read(AgentInput, open.input)?.prompt === text,
    );
    const { name, description } = read(AgentInput, call?.input) ?? {};
    if (call) this.#callSteps.delete(call);
    this.#childNames.set(agentId, name ?? description ?? this.childName(agentId) ?? "");
    this.#children.set(agentId, call?.id ?? turnId);
    const parent = { child: this.childName(call?.agentId) };
    this.#run.steps.childStarted(call?.id ?? turnId, this.childName(agentId) ?? "", text, parent);
    this.#reportBackground();
  }

  childEnded(agentId: string, { reason }: TurnEnd): void {
    this.#run.steps.ended(this.#children.get(agentId) ?? "", { state: childStates[reason] ?? "failed" });
    this.#children.delete(agentId);
    // Claude Code may never report the end of a background command that the child started.
    for (const [id, job] of this.#jobs) if (job.agentId === agentId) this.jobEnded(id, { state: "unknown" });
    this.#reportBackground();
  }

  jobEnded(id: string, end: CallEnd): void {
    const job = this.#jobs.get(id);
    if (!job) return;
    this.#jobs.delete(id);
    this.#end(job.step, end, job.outputFile);
    this.#reportBackground();
  }

  /** Output that is in a file follows a moment later. A mod can read only whole files, so `tail` reads its end. */
  #end(step: CallStep, end: CallEnd, outputFile: string | undefined): void {
    const ended = { ...step, ...end, ms: Date.now() - step.at };
    this.#run.steps.add(ended);
    if (!outputFile) return;
    void this.#host
      .shell(`tail -c ${2 * limits.stepOutputBytes} < "$1"`, outputFile)
      .then((output) => output && this.#run.steps.add({ ...ended, output }));
  }

  #reportBackground(): void {
    this.#run.update({ background: this.#children.size + this.#jobs.size });
  }
}
