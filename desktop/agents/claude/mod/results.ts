import * as v from "valibot";
import { isCall } from "../../../../shared/request.ts";
import type { CallSummary } from "../../../../shared/step.ts";
import { type CallEnd, summarize } from "../../../client/steps.ts";
import { read } from "../../core/payload.ts";
import type { ToolResult } from "./api.ts";
import type { OpenCall } from "./calls.ts";
import { DENIED } from "./replies.ts";
import { callIn, readTool } from "./requests.ts";

// What a step shows of a call and of its result.

const Text = v.optional(v.string());
const Search = v.object({ pattern: v.string() });
const CommandResult = v.object({
  stdout: v.string(),
  stderr: v.optional(v.string(), ""),
  interrupted: v.optional(v.boolean()),
  isImage: v.optional(v.boolean()),
  /** Set when a program such as grep or diff exits with 1, which Claude Code does not count as an error. */
  returnCodeInterpretation: Text,
  /** Holds all of a long output, of which `stdout` is only the start. */
  persistedOutputPath: Text,
  backgroundTaskId: Text,
  backgroundOutputPath: Text,
  backgroundedByTurnAbort: v.optional(v.boolean()),
});

export const commandResult = ({ result }: ToolResult): v.InferOutput<typeof CommandResult> | undefined =>
  read(CommandResult, result);

/** Gives nothing for a question or a plan, which are not shown as calls. */
export function summaryOf({ tool, input }: OpenCall): CallSummary | undefined {
  if ((tool === "Grep" || tool === "Glob") && v.is(Search, input)) return { type: "search", query: input.pattern };
  const parsed = readTool(tool, input);
  return "request" in parsed && !isCall(parsed.request) ? undefined : summarize(callIn(parsed, tool));
}

function endWithoutRunning(call: OpenCall, text: string, wasStopped: boolean): CallEnd {
  if (call.wasAutoDenied) return { state: "denied", output: text };
  if (text.includes(DENIED)) return { state: "denied" };
  if (wasStopped) return { state: "stopped" };
  if (call.check?.decision === "ask") return { state: "denied" };
  // Claude Code rejected its arguments, or a hook blocked it.
  return call.end?.type === "aborted" ? { state: "stopped" } : { state: "failed", output: text };
}

/** `wasStopped` says that Sayso is ending the turn. */
export function endOf(call: OpenCall, summary: CallSummary, result: ToolResult, wasStopped: boolean): CallEnd {
  const text = (result.deny ?? result.text ?? "").replace(/<\/?tool_use_error>/g, "");
  if (call.end?.type === "refused" || call.end?.type === "aborted") return endWithoutRunning(call, text, wasStopped);
  if (result.isError || result.deny !== undefined) {
    if (wasStopped || call.wasAborted) return { state: "stopped" };
    const [line = "", exit] = (summary.type === "command" && /^Exit code (\d+)\n?/.exec(text)) || [];
    const output = call.mayHoldAnswer ? undefined : text.slice(line.length);
    return { state: "failed", exit: exit ? Number(exit) : undefined, output };
  }
  const command = summary.type === "command" ? commandResult(result) : undefined;
  if (!command) {
    const showsOutput = summary.type === "tool" && call.tool !== "Agent" && !call.mayHoldAnswer;
    return { state: "succeeded", output: showsOutput ? text : undefined };
  }
  const output = command.isImage ? undefined : [command.stdout, command.stderr].filter(Boolean).join("\n");
  if (command.interrupted) return { state: "stopped", output };
  return { state: "succeeded", exit: command.returnCodeInterpretation ? 1 : 0, output };
}

const jobStates: Record<string, CallEnd["state"]> = { completed: "succeeded", failed: "failed", killed: "stopped" };

/** Claude Code reports a background command's end only in a notice that it writes for the model. */
export function endOfJob(notice: string): { id: string; end: CallEnd } | undefined {
  const [, id, status] = /^<task-notification>\s*<task-id>(.+?)<\/task-id>.*?<status>(\w+)</s.exec(notice) ?? [];
  if (!id || !status) return undefined;
  const exit = /exit code (\d+)[^"\d]*<\/summary>/.exec(notice)?.[1];
  return { id, end: { state: jobStates[status] ?? "unknown", exit: exit ? Number(exit) : undefined } };
}
