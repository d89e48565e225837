import type { Change } from "../../shared/request.ts";

// What Claude Code's Edit tool writes, which is not always what it was asked to. tests/agents/edits compares this
// with the real program.

export type Replacement = Extract<Change, { type: "replace" }>["replacements"][number];

/** Replaces exact text. There is no result if the text is missing, or is there twice and `all` is not set. */
export type Replace = (text: string, replacement: Replacement) => string | undefined;

const count = (text: string, piece: string): number => text.split(piece).length - 1;

/** Whether most of a text's lines end in CRLF. */
const usesCrlf = (text: string): boolean => 2 * count(text, "\r\n") > count(text, "\n");
export const withCrlf = (text: string): string => text.replace(/\r?\n/g, "\r\n");

/** The stretches of a file that read as `old` once carriage returns are left out. */
function* matchesIn(file: string, text: string, old: string): Generator<[start: number, end: number]> {
  let [inText, inFile] = [0, 0];
  const advanceTo = (offset: number): number => {
    for (; inText < offset; inText++) inFile += file.startsWith("\r\n", inFile) ? 2 : 1;
    return inFile;
  };
  for (let at = text.indexOf(old); at >= 0; at = text.indexOf(old, at + old.length)) {
    yield [advanceTo(at), advanceTo(at + old.length)];
  }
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
  if (!old) return replace(file, replacement);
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
  if (after === undefined || text === file) return after;

  // The rest of the file keeps its line endings. If they are mixed, those of the changed lines are only a guess.
  const inserted = usesCrlf(file) ? withCrlf(fresh) : fresh;
  let [result, copied] = ["", 0];
  for (const [start, end] of matchesIn(file, text, old)) {
    result += file.slice(copied, start) + inserted;
    copied = end;
  }
  return result + file.slice(copied);
}
