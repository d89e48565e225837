import * as v from "valibot";
import type { Change } from "../../../../shared/request.ts";
import { readText } from "../../file.ts";
import { read } from "../../payload.ts";
import type { Permission, ToolCall } from "./events.ts";

const Write = v.object({ filePath: v.string(), content: v.string() });
const Edit = v.object({
  filePath: v.string(),
  oldString: v.string(),
  newString: v.string(),
  replaceAll: v.optional(v.boolean()),
});
const Written = v.object({ newString: v.optional(v.string()), patchText: v.optional(v.string()) });
const OneDiff = v.object({ filepath: v.string(), diff: v.string() });
const ManyDiffs = v.object({
  files: v.pipe(
    v.array(v.object({ filePath: v.string(), type: v.string(), patch: v.string(), movePath: v.optional(v.string()) })),
    v.nonEmpty(),
  ),
});

/** What `whole` has in front of `shown`, if that is only white space. */
function marginOf(shown: string, whole: string): string | undefined {
  const text = shown.replace(/\r$/, "");
  const margin = whole.slice(0, whole.length - text.length);
  return whole.endsWith(text) && !margin.trim() ? margin : undefined;
}

/**
 * opencode takes the indentation that all its lines share out of a diff, which then fits no file. This puts it back, as
 * the file has it or, where the diff quotes nothing of the file, as the model wrote it.
 */
export function withIndentation(diff: string, file: string, written: string[]): string {
  const fileLines = file.split(/\r?\n/);
  let at: number | undefined;
  let shared: string | undefined;
  const lines = diff.split("\n").map((line) => {
    const start = /^@@ -(\d+)/.exec(line)?.[1];
    if (start) at = Number(start) - 1;
    const [mark, text] = [line.charAt(0), line.slice(1)];
    if (at === undefined || !/[ -]/.test(mark))
      return { mark, text, isNew: at !== undefined && mark === "+" && /[^\r]/.test(text) };
    const margin = marginOf(text, fileLines[at++] ?? "");
    if (text.trim()) shared ||= margin;
    return { mark, text: (margin ?? "") + text };
  });
  const first = lines.find(({ isNew, text }) => isNew && text.trim())?.text ?? "";
  shared ??= written.map((line) => marginOf(first, line)).find((margin) => margin !== undefined) ?? "";
  return lines.map(({ mark, text, isNew }) => mark + (isNew ? shared : "") + text).join("\n");
}

function patch(path: string, diff: string, args: unknown, movePath?: string): Change {
  const { newString, patchText = "" } = read(Written, args) ?? {};
  const written = newString?.split(/\r?\n/) ?? patchText.match(/(?<=^\+).*/gm) ?? [];
  return { type: "patch", path, diff: withIndentation(diff, readText(path) ?? "", written), movePath };
}

/** opencode matches an edit's text loosely, so where it gives a diff, that is what will happen. */
export function changesOf({ tool, args }: ToolCall, { metadata }: Pick<Permission, "metadata">): Change[] | undefined {
  if (tool === "write" && v.is(Write, args)) return [{ type: "write", path: args.filePath, content: args.content }];
  if (tool === "apply_patch" && v.is(ManyDiffs, metadata)) {
    return metadata.files.map((file) =>
      file.type === "delete"
        ? { type: "delete", path: file.filePath }
        : patch(file.filePath, file.patch, args, file.movePath),
    );
  }
  if (tool !== "edit") return undefined;
  if (v.is(OneDiff, metadata)) return [patch(metadata.filepath, metadata.diff, args)];
  if (!v.is(Edit, args)) return undefined;
  const replacements = [{ old: args.oldString, new: args.newString, all: args.replaceAll }];
  return [{ type: "replace", path: args.filePath, replacements }];
}
