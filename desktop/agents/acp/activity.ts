import * as v from "valibot";
import { limits } from "../../../shared/limits.ts";
import type { CallSummary } from "../../../shared/step.ts";
import { type CallEnd, type Steps, summarize } from "../../client/steps.ts";
import { read } from "../core/payload.ts";
import { detailsOf, type Subagent, type ToolCall } from "./messages.ts";

const Command = v.object({ command: v.string(), cwd: v.optional(v.string()), workdir: v.optional(v.string()) });
const ExitCode = v.object({ exit_code: v.number() });

/** The protocol has no field for a command's exit status. These are the places in which agents put it. */
function exitOf({ rawOutput, _meta }: ToolCall): number | undefined {
  return (
    read(v.object({ metadata: v.object({ exit: v.number() }) }), rawOutput)?.metadata.exit ??
    read(ExitCode, rawOutput)?.exit_code ??
    read(v.object({ terminal_exit: ExitCode }), _meta)?.terminal_exit.exit_code
  );
}

function summaryOf({ kind, title, name, rawInput, content, locations }: ToolCall): CallSummary {
  const line = title ?? name ?? kind ?? "Tool";
  const paths = locations?.map(({ path }) => path) ?? [];
  const diffs = content?.filter((item) => item.type === "diff") ?? [];
  if (kind === "execute") {
    const input = read(Command, rawInput);
    return { type: "command", command: input?.command ?? line, cwd: input?.workdir ?? input?.cwd };
  }
  if (diffs.length > 0) {
    const changes = diffs.map(({ path, oldText, newText }) => ({
      type: "replace" as const,
      path,
      replacements: [{ old: oldText ?? "", new: newText }],
    }));
    return summarize({ kind: "edit", tool: "Edit", changes });
  }
  if (kind === "search") return { type: "search", query: line };
  if (kind === "read" && paths.length > 0) return { type: "read", paths };
  return /^(edit|delete|move)$/.test(kind ?? "") && paths.length > 0 ? { type: "edit", paths } : { type: "tool", line };
}

/** A command that "completed" may still have failed. What any other call gives back may be a file or a person's answer. */
function endOf(call: ToolCall): CallEnd {
  const output = detailsOf(call) || undefined;
  const hasFailed = call.status === "failed";
  if (call.kind !== "execute") return hasFailed ? { state: "failed", output } : { state: "succeeded" };
  const exit = exitOf(call);
  const state = hasFailed || exit ? "failed" : exit === 0 ? "succeeded" : "unknown";
  return { state, exit, output };
}

/** Turns a session's updates, and its subagents', into steps. */
export class Activity {
  readonly #steps: Steps;
  /** The words that have come since the last step, by the name of the subagent that says them. */
  readonly #words = new Map<string | undefined, string>();
  /** The step of each call and subagent in this turn. An agent may use an id again in the next. */
  readonly #stepIds = new Map<string, string>();

  constructor(steps: Steps) {
    this.#steps = steps;
  }

  stepOf(toolCallId = ""): string | undefined {
    return this.#stepIds.get(toolCallId);
  }

  addText(text: string, child?: string): void {
    const earlier = this.#words.get(child) ?? "";
    if (earlier.length < 2 * limits.stepWordsBytes) this.#words.set(child, earlier + text);
  }

  reportWords(): void {
    for (const [child, text] of this.#words) this.#steps.words(text.trim(), { child });
    this.#words.clear();
  }

  /** `call` is all that the agent has said of it so far. */
  updateCall(call: ToolCall, child?: string): void {
    const id = this.#openStep(call.toolCallId);
    if (!id) return;
    this.#steps.callStarted(id, summaryOf(call), { child });
    if (call.status === "completed" || call.status === "failed") this.#steps.ended(id, endOf(call));
  }

  /** An agent reports a call that it was not allowed to make as failed, or not at all. */
  callRefused(toolCallId: string | undefined, state: "denied" | "stopped"): void {
    this.#steps.ended(this.stepOf(toolCallId) ?? "", { state });
  }

  updateChild({ sessionId, description, state }: Subagent, name: string): void {
    const id = this.#openStep(`subagent ${sessionId}`);
    if (!id) return;
    if (!this.#steps.isRunning(id)) this.#steps.childStarted(id, name, description ?? undefined);
    if (state?.state !== "idle") return;
    this.reportWords();
    this.#steps.ended(id, { state: state.stopReason === "cancelled" ? "stopped" : "succeeded" });
  }

  endTurn(state: CallEnd["state"]): void {
    this.reportWords();
    this.#steps.endRunning(state);
    this.#stepIds.clear();
  }

  /** The id of a step that is new or still running. */
  #openStep(key: string): string | undefined {
    const known = this.#stepIds.get(key);
    if (known) return this.#steps.isRunning(known) ? known : undefined;
    this.reportWords();
    const id = crypto.randomUUID();
    this.#stepIds.set(key, id);
    return id;
  }
}
