import * as v from "valibot";
import { limits } from "../../../../shared/limits.ts";
import type { CallSummary } from "../../../../shared/step.ts";
import { type CallEnd, type Steps, summarize } from "../../../client/steps.ts";
import { read } from "../../core/payload.ts";
import { type CallContext, translateCall } from "./calls.ts";
import type { ModelText, ToolCall, ToolPart } from "./events.ts";

/** The first two are shown as their cards, and the last as the to-do list. */
const NO_STEP = ["question", "plan_exit", "todowrite"];
/** The result of a tool with such a name, as `sayso mcp` has, may be a person's answer. */
const ASKS_PERSON = /sayso|(^|_)ask|question/i;
/** opencode tells a denial from any other error only by its words. */
const DENIAL = /^The user (rejected permission|has specified a rule)/;

const Search = v.object({ pattern: v.string() });
const Task = v.object({ description: v.string(), prompt: v.string() });
const Background = v.object({ background: v.literal(true), sessionId: v.string() });
const Counts = v.object({ additions: v.number(), deletions: v.number() });
const Diffs = v.object({ filediff: v.optional(Counts), files: v.optional(v.array(Counts)) });

/** A call as the plugin's hook saw it, with any rewrite by another plugin. */
export interface HookedCall extends ToolCall {
  isRefused?: boolean;
}

function summaryOf(call: ToolCall, context: CallContext, metadata?: unknown): CallSummary {
  if ((call.tool === "grep" || call.tool === "glob") && v.is(Search, call.args)) {
    return { type: "search", query: call.args.pattern };
  }
  const summary = summarize(translateCall(call, context) ?? { kind: "tool", tool: call.tool });
  const { filediff, files = filediff && [filediff] } = read(Diffs, metadata) ?? {};
  if (summary.type !== "edit" || !files) return summary;
  const total = (key: "additions" | "deletions"): number => files.reduce((sum, file) => sum + file[key], 0);
  return { ...summary, added: total("additions"), removed: total("deletions") };
}

/** A command is "completed" whatever its exit status. One that was cut short has null for a status. */
function commandEnd({ output = "", metadata }: ToolPart["state"]): CallEnd {
  const exit = metadata?.exit;
  const printed = output === "(no output)" ? undefined : output;
  if (typeof exit === "number") return { state: exit === 0 ? "succeeded" : "failed", exit, output: printed };
  if (/User aborted the command\n<\/\w+>$/.test(output)) return { state: "stopped", output: printed };
  return { state: exit === null ? "failed" : "unknown", output: printed };
}

function endOf({ tool, state }: ToolPart, type: CallSummary["type"], isRefused = false): CallEnd {
  const { status, error = "", metadata, output } = state;
  if (status === "completed") {
    if (type === "command") return commandEnd(state);
    return { state: "succeeded", output: type === "tool" && !ASKS_PERSON.test(tool) ? output : undefined };
  }
  if (metadata?.interrupted || error === "Task cancelled")
    return { state: "stopped", output: read(v.string(), metadata?.output) };
  return isRefused || DENIAL.test(error) ? { state: "denied" } : { state: "failed", output: error };
}

/** Turns the parts of a session's messages, and of its subagents', into steps. */
export class Activity {
  /** The main agent's newest words in this turn. */
  lastWords = "";
  readonly #steps: Steps;
  readonly #context: CallContext;
  /** The texts that the model is still writing, by part. */
  readonly #texts = new Map<string, { text: string; child: string | undefined }>();
  /** The step of each running call. Some models use a call's id again, so a step has the id of its part. */
  readonly #calls = new Map<string, string>();
  /** The step of each subagent that works in the background, by its session. */
  readonly #background = new Map<string, string>();

  constructor(steps: Steps, context: CallContext) {
    this.#steps = steps;
    this.#context = context;
  }

  get backgroundCount(): number {
    return this.#background.size;
  }

  stepOf(callID = ""): string | undefined {
    return this.#calls.get(callID);
  }

  updateText({ id, text, time }: ModelText, child?: string): void {
    if (time.end !== undefined && !this.#texts.has(id)) return;
    this.#texts.set(id, { text, child });
    if (time.end === undefined) return;
    this.reportWords();
    this.#texts.delete(id);
  }

  appendText(partID: string, delta: string): void {
    const open = this.#texts.get(partID);
    if (open && open.text.length < 2 * limits.stepWordsBytes) open.text += delta;
  }

  /** A text may end only after the call that follows it, so its words are reported as far as they have come. */
  reportWords(): void {
    for (const [id, { text, child }] of this.#texts) {
      this.#steps.words(text, { id, child });
      if (!child && text.trim()) this.lastWords = text;
    }
  }

  updateCall(part: ToolPart, hooked: HookedCall | undefined, child?: string): void {
    const { id, callID, tool, state } = part;
    const isKnown = this.#calls.get(callID) === id;
    if (state.status === "pending" || isKnown === (state.status === "running")) return;
    const call = hooked ?? { tool, args: state.input };
    const task = tool === "task" ? read(Task, call.args) : undefined;
    if (!isKnown) {
      this.reportWords();
      if (NO_STEP.includes(tool)) return;
      this.#calls.set(callID, id);
      if (task) this.#steps.childStarted(id, task.description, task.prompt, { child });
      else this.#steps.callStarted(id, summaryOf(call, this.#context), { child });
      return;
    }
    this.#calls.delete(callID);
    if (task && state.status === "completed" && v.is(Background, state.metadata)) {
      this.#background.set(state.metadata.sessionId, id);
      return;
    }
    const summary = summaryOf(call, this.#context, state.metadata);
    if (!task && this.#steps.isRunning(id)) this.#steps.callStarted(id, summary, { child });
    this.#steps.ended(id, endOf(part, summary.type, hooked?.isRefused));
  }

  childEnded(sessionID: string, state: CallEnd["state"]): void {
    this.#steps.ended(this.#background.get(sessionID) ?? "", { state });
    this.#background.delete(sessionID);
  }

  /** Ends whatever the turn left open. Subagents in the background go on. */
  endTurn(state: CallEnd["state"]): void {
    this.reportWords();
    this.lastWords = "";
    const background = new Set(this.#background.values());
    this.#steps.endRunning(state, ({ id, child }) => !background.has(id) && !(child && background.size > 0));
    if (background.size > 0) return;
    this.#texts.clear();
    this.#calls.clear();
  }
}
