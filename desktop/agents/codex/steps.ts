import * as v from "valibot";
import type { CallState, CallSummary } from "../../../shared/step.ts";
import { type NewStep, summarize } from "../../client/steps.ts";
import { mustRead } from "../core/payload.ts";
import { NOTES } from "../core/turn.ts";
import { changeFrom, unwrap } from "./approvals.ts";
import { type AnyItem, FileChange, Text } from "./messages.ts";

// Turns Codex's items into steps. Cards read items with schemas of their own, so an unreadable step never loses a card.

const Count = v.nullish(v.number());
const call = { status: v.string(), durationMs: Count };

const StepItem = v.variant("type", [
  v.object({ type: v.picklist(["agentMessage", "plan"]), text: v.string() }),
  v.object({
    type: v.literal("commandExecution"),
    ...call,
    command: v.string(),
    cwd: Text,
    commandActions: v.array(v.object({ type: v.string(), command: v.string(), path: Text })),
    aggregatedOutput: Text,
    exitCode: Count,
  }),
  v.object({ type: v.literal("fileChange"), ...call, changes: v.array(FileChange) }),
  v.object({
    type: v.literal("mcpToolCall"),
    ...call,
    server: v.string(),
    tool: v.string(),
    error: v.nullish(v.object({ message: v.string() })),
  }),
  v.object({ type: v.literal("webSearch"), query: v.string() }),
  v.object({ type: v.literal("imageView"), path: v.string() }),
  v.object({ type: v.literal("contextCompaction") }),
]);
type StepItem = v.InferOutput<typeof StepItem>;
type Command = Extract<StepItem, { type: "commandExecution" }>;

const IsStep = v.object({ type: v.union(StepItem.options.map(({ entries }) => entries.type)) });

const states = new Map<string, CallState>([
  ["inProgress", "running"],
  ["completed", "succeeded"],
  ["failed", "failed"],
  ["declined", "denied"],
]);

/** Codex reads and searches with shell commands, and says which commands do only that. */
function summaryOf({ command, cwd, commandActions: actions, status, exitCode }: Command): CallSummary {
  const script = unwrap(command);
  // Codex leaves parts of a pipeline out of its list, so only a single command is taken for a read or a search.
  const [action] = /[|;&<>`\n]|\$\(/.test(script) || (status === "failed" && exitCode !== 1) ? [] : actions;
  if (action?.type === "read" && action.path) return { type: "read", paths: [action.path] };
  if (action?.type === "search" || action?.type === "listFiles") return { type: "search", query: script };
  return { type: "command", command: script, cwd: cwd ?? undefined };
}

function commandStep(item: Command): NewStep {
  const call = summaryOf(item);
  const exit = item.exitCode ?? undefined;
  // Status 1 from grep or rg means only that nothing matched.
  const foundNothing = call.type === "search" && exit === 1 && !item.aggregatedOutput;
  const state = foundNothing ? "succeeded" : (states.get(item.status) ?? "unknown");
  const output = call.type === "command" ? (item.aggregatedOutput ?? undefined) : undefined;
  return { kind: "call", call, state, exit, ms: item.durationMs ?? undefined, output };
}

function editSummary(files: FileChange[]): CallSummary {
  // For a file that it adds or deletes, Codex gives the content in place of a diff.
  const changes = files.map((file) => {
    if (file.kind.type === "update") return changeFrom(file);
    const sign = file.kind.type === "add" ? "+" : "-";
    return { type: "patch", path: file.path, diff: file.diff.replace(/^(?=[\s\S])/gm, sign) } as const;
  });
  return summarize({ kind: "edit", tool: "Edit", changes });
}

/** The step for an item, if it makes one. Some kinds of item have no status, so `isOver` says whether it has ended. */
export function stepOf(raw: AnyItem, isOver: boolean): NewStep | undefined {
  if (!v.is(IsStep, raw)) return undefined;
  const item = mustRead(StepItem, `a ${raw.type} item`, raw);
  const state = "status" in item ? (states.get(item.status) ?? "unknown") : isOver ? "succeeded" : "running";
  switch (item.type) {
    case "agentMessage":
    case "plan":
      return item.text.trim() ? { kind: "words", text: item.text } : undefined;
    case "commandExecution":
      return commandStep(item);
    case "fileChange":
      return { kind: "call", call: editSummary(item.changes), state };
    case "mcpToolCall": {
      // A result may hold what a person entered in the server's form, so only an error is given as output.
      const output = item.error?.message;
      const call = { type: "tool", line: `${item.server}: ${item.tool}` } as const;
      const ms = item.durationMs ?? undefined;
      return { kind: "call", call, state: isRefusal(output) ? "denied" : state, ms, output };
    }
    case "webSearch":
      return { kind: "call", call: { type: "search", query: item.query }, state };
    case "imageView":
      return { kind: "call", call: { type: "read", paths: [item.path] }, state };
    case "contextCompaction":
      return isOver ? { kind: "note", text: NOTES.compacted } : undefined;
  }
}

/** Whether an MCP tool's error says that a person refused the call. */
export function isRefusal(error: string | undefined): boolean {
  return /^user (rejected|cancelled) MCP tool call/.test(error ?? "");
}
