import * as v from "valibot";
import type { Change } from "../../../../shared/request.ts";
import { read } from "../../core/payload.ts";
import { readText } from "../../file.ts";
import type { ToolCall } from "./events.ts";

// opencode works out a file's whole new text before it asks, and writes that text whatever has happened to the file
// since. So each change is given as a write. Its own diff lacks the byte order mark, the indentation that all its lines
// share and, for the edit tool, carriage returns.

const BOM = "\uFEFF";

const Write = v.object({ filePath: v.string(), content: v.string() });
const Edit = v.object({
  filePath: v.string(),
  oldString: v.string(),
  newString: v.string(),
  replaceAll: v.optional(v.boolean()),
});
const Patch = v.object({ patchText: v.string() });
const OneDiff = v.object({ filepath: v.string(), diff: v.string() });
const FileDiff = v.object({
  filePath: v.string(),
  type: v.string(),
  patch: v.string(),
  movePath: v.optional(v.string()),
});
const ManyDiffs = v.object({ files: v.pipe(v.array(FileDiff), v.nonEmpty()) });

const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);
const withLf = (text: string): string => text.replaceAll("\r\n", "\n");
const withCrlf = (text: string): string => text.replace(/\r?\n/g, "\r\n");

/** A file that has a byte order mark keeps it. */
function write(path: string, file: string, content: string, caveat?: string): Change {
  return { type: "write", path, content: file.startsWith(BOM) ? BOM + withoutBom(content) : content, caveat };
}

/** What `whole` has in front of `shown`, if that is only white space. */
function indentOf(shown: string, whole: string): string | undefined {
  const indent = whole.slice(0, whole.length - shown.length);
  return whole.endsWith(shown) && !indent.trim() ? indent : undefined;
}

/**
 * The text that one of opencode's diffs leads to, or nothing if it does not fit the file. The lost indentation is put
 * back as the file has it or, where the diff quotes nothing of the file, as the model wrote it.
 */
export function applyTrimmedDiff(diff: string, file: string, written: string[]): string | undefined {
  const fileLines = file.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const result: { text: string; isNew?: boolean }[] = [];
  const lines = diff.split("\n");
  let next = 0;
  let shared: string | undefined;
  const firstHunk = lines.findIndex((line) => line.startsWith("@@ "));
  for (const [index, line] of lines.entries()) {
    if (firstHunk < 0 || index < firstHunk) continue;
    const start = Number(/^@@ -(\d+)/.exec(line)?.[1] ?? 0);
    while (next < Math.min(start - 1, fileLines.length)) result.push({ text: fileLines[next++] ?? "" });
    const [mark, text] = [line.charAt(0), line.slice(1)];
    if (mark === "+") result.push({ text: lines[index + 1]?.startsWith("\\") ? text : `${text}\n`, isNew: true });
    if (mark !== " " && mark !== "-") continue;
    const whole = fileLines[next++];
    const indent = whole === undefined ? undefined : indentOf(text, whole.replace(/\n$/, ""));
    if (whole === undefined || indent === undefined) return undefined;
    if (text.trim()) shared ||= indent;
    if (mark === " ") result.push({ text: whole });
  }
  const first = result.find(({ isNew, text }) => isNew && text.trim())?.text.replace(/\n$/, "") ?? "";
  shared ??= written.map((line) => indentOf(first, line)).find((indent) => indent !== undefined) ?? "";
  const restored = result.map(({ text, isNew }) => (isNew && /[^\r\n]/.test(text) ? shared + text : text));
  return restored.concat(fileLines.slice(next)).join("");
}

function edited({ filepath: path, diff }: v.InferOutput<typeof OneDiff>, args: unknown): Change {
  const file = readText(path) ?? "";
  const text = withoutBom(file);
  const { oldString = "", newString = "" } = read(Edit, args) ?? {};
  const shown = applyTrimmedDiff(diff, withLf(text), withLf(withoutBom(newString)).split("\n"));
  if (shown === undefined) return { type: "patch", path, diff };
  if (!oldString && newString) return write(path, file, newString);

  // Where the text matches exactly, the result is known to the byte.
  const hasCrlf = text.includes("\r\n");
  const [old, fresh] = [oldString, newString].map(hasCrlf ? withCrlf : withLf) as [string, string];
  const withoutSpaces = (whole: string): string => whole.replace(/\s+/g, "");
  // Replacing every match takes `$&` and the like as patterns.
  const candidates = old && text.includes(old) ? [text.replaceAll(old, () => fresh), text.replaceAll(old, fresh)] : [];
  const exact = candidates.find((candidate) => withoutSpaces(candidate) === withoutSpaces(shown));
  if (exact !== undefined) return write(path, file, exact);
  const caveat = "opencode matches this text loosely, so line endings may differ from those shown.";
  return hasCrlf ? write(path, file, withCrlf(shown), caveat) : write(path, file, shown);
}

/** `section` is the part of the model's patch that is about this file. */
function patched({ filePath: path, type, patch, movePath }: v.InferOutput<typeof FileDiff>, section = ""): Change[] {
  if (type === "delete") return [{ type: "delete", path }];
  const written = section.split("\n").flatMap((line) => (line.startsWith("+") ? line.slice(1) : []));
  // Adding a file that is there replaces it.
  if (type === "add" && written.length > 0) return [write(path, "", written.join("\n").replace(/(?<=[^\n])$/, "\n"))];
  const file = type === "add" ? "" : (readText(path) ?? "");
  const content = applyTrimmedDiff(patch, withoutBom(file), written);
  if (content === undefined) return [{ type: "patch", path, diff: patch, movePath }];
  const hasBlanks = written.some((line) => line && !line.trim());
  const caveat = hasBlanks ? "New lines that hold only white space may differ from those shown." : undefined;
  const move: Change[] = movePath ? [{ type: "patch", path, diff: "", movePath }] : [];
  return [...move, write(movePath ?? path, file, content, caveat)];
}

/** opencode matches an edit's text loosely, so where it gives a diff, that is what will happen. */
export function changesOf({ tool, args }: ToolCall, metadata: unknown): Change[] | undefined {
  if (tool === "write" && v.is(Write, args)) {
    const path = read(OneDiff, metadata)?.filepath ?? args.filePath;
    return [write(path, readText(path) ?? "", args.content)];
  }
  if (tool === "apply_patch" && v.is(ManyDiffs, metadata)) {
    const [, ...sections] = read(Patch, args)?.patchText.split(/^\*\*\* (?:Add|Update|Delete) File:/m) ?? [];
    const isAligned = sections.length === metadata.files.length;
    return metadata.files.flatMap((file, index) => patched(file, isAligned ? sections[index] : undefined));
  }
  if (tool !== "edit") return undefined;
  if (v.is(OneDiff, metadata)) return [edited(metadata, args)];
  if (!v.is(Edit, args)) return undefined;
  const replacements = [{ old: args.oldString, new: args.newString, all: args.replaceAll }];
  return [{ type: "replace", path: args.filePath, replacements }];
}
