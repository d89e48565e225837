import type { Change } from "../../shared/request.ts";

// What Claude Code's Edit tool writes, which is not always what it was asked to. tests/agents/edits holds this to the
// real program.

export type Replacement = Extract<Change, { type: "replace" }>["replacements"][number];

/** Replaces exact text. There is no result if the text is missing, or is there twice and `all` is not set. */
export type Replace = (text: string, replacement: Replacement) => string | undefined;

/** How much of a file decides which line ending all its lines get. */
const SAMPLE_LENGTH = 4096;

function usesCrlf(text: string): boolean {
  const sample = text.slice(0, SAMPLE_LENGTH);
  const crlf = sample.split("\r\n").length - 1;
  return crlf > sample.split("\n").length - 1 - crlf;
}

const straightened = (text: string): string => text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"');

/** Curls the kinds of quote that are curly in the text that was matched. */
function curledLike(matched: string, text: string): string {
  let curled = text;
  const opens = (at: number): boolean => at === 0 || /[ \t\n\r([{—–]/.test(text.charAt(at - 1));
  if (/[“”]/.test(matched)) curled = curled.replace(/"/g, (_, at) => (opens(at) ? "“" : "”"));
  if (/[‘’]/.test(matched)) curled = curled.replace(/'/g, (_, at) => (opens(at) ? "‘" : "’"));
  return curled;
}

export function editLikeClaudeCode(file: string, replacement: Replacement, replace: Replace): string | undefined {
  const text = file.replaceAll("\r\n", "\n");
  let { old, new: fresh, all } = replacement;
  if (!text.includes(old)) {
    // Straight quotes match curly ones.
    const at = straightened(text).indexOf(straightened(old));
    if (at < 0) return undefined;
    old = text.slice(at, at + old.length);
    fresh = curledLike(old, fresh);
  }
  // Deleting text also deletes a line break that follows it, even in the middle of a line.
  if (fresh === "" && !old.endsWith("\n") && text.includes(`${old}\n`)) old += "\n";
  const after = replace(text, { old, new: fresh, all });
  return usesCrlf(file) ? after?.replace(/\r?\n/g, "\r\n") : after;
}
