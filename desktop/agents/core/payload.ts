import * as v from "valibot";
import type { Change } from "../../../shared/request.ts";
import type { TodoItem } from "../../../shared/step.ts";

// Reads agents' messages, and the parts of them that several agents have in common.

const TODO_ITEMS = 100;
const TODO_TEXT_LENGTH = 300;

/** Names the fields of an agent's message that did not fit its schema. Their values may be secret, so none is given. */
export function payloadProblem(message: string, issues: readonly v.BaseIssue<unknown>[]): string {
  const fields = new Set(issues.map((issue) => v.getDotPath(issue) ?? "its body"));
  return `${message}: could not read ${[...fields].slice(0, 5).join(", ")}`;
}

/** The parsed value, or nothing if it does not fit the schema. */
export function read<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
): v.InferOutput<Schema> | undefined {
  const { success, output } = v.safeParse(schema, value);
  return success ? output : undefined;
}

/** A message that Sayso cannot read. Its text names fields and never their values, so it is fit for `sayso doctor`. */
export class UnreadableError extends Error {}

/** The same as `read`, but a message that does not fit throws an `UnreadableError` that has its `name`. */
export function mustRead<Schema extends v.GenericSchema>(
  schema: Schema,
  name: string,
  value: unknown,
): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(schema, value);
  if (!success) throw new UnreadableError(payloadProblem(name, issues));
  return output;
}

/** The whole list is sent with every message about the run, so it is cut short. */
export function todoList(items: { content: string; status?: string }[]): TodoItem[] {
  return items.slice(-TODO_ITEMS).map(({ content, status = "" }) => ({
    text: content.slice(0, TODO_TEXT_LENGTH),
    state: status === "completed" ? "done" : /^in_?progress$/i.test(status) ? "active" : "pending",
  }));
}

/** Describes the usage limit that is nearest to being reached. */
export function usageOf(limits: { name: string; percent: number }[]): string | undefined {
  const [fullest] = limits.toSorted((a, b) => b.percent - a.percent);
  return fullest && `${Math.round(fullest.percent)}% of the ${fullest.name} limit used`;
}

/** How full a model's context is. */
export const percentOf = (used: number, size: number): number => Math.min(100, Math.round((100 * used) / size));

/** Codex accepts a heading that is indented. */
const PATCH_HEADING = /^\s*\*\*\* (?:Add File|Update File|Delete File|Move to):(.+)$/s;

/** The files that the arguments of an `apply_patch` tool name. */
export function patchedPaths(input: unknown): string[] {
  const lines = read(v.object({ patchText: v.string() }), input)?.patchText.split("\n") ?? [];
  return lines.flatMap((line) => PATCH_HEADING.exec(line)?.[1]?.trim() || []);
}

/** Changes that the agent gives no diff for. The gate must still judge their paths, and the card has the arguments. */
export function unseenChanges(paths: string[]): Change[] {
  const detail = "The agent gives no diff for this. The call's arguments say what it changes.";
  return [...new Set(paths)].map((path) => ({ type: "opaque", path, detail }));
}
