import { structuredPatch } from "diff";
import type { Hunk } from "../../shared/card.ts";
import { limits } from "../../shared/limits.ts";
import { Budget } from "./budget.ts";

const CONTEXT_LINES = 3;
/** The search for a short diff is quadratic at worst. One with this few changed lines is always quick. */
const QUICK_CHANGED_LINES = 150;
const SEARCH_MS = 1000;
/** The search keeps several objects for each line. */
const MAX_SEARCHED_LINES = 200_000;
/** What JSON adds to each line of a hunk. */
const BYTES_PER_LINE = 3;

function countLines(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0 && at < end; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

function marked(mark: string, text: string): string[] {
  if (!text) return [];
  const lines = text.replace(/\n$/, "").split("\n");
  return lines.map((line) => mark + line).concat(text.endsWith("\n") ? [] : "\\ No newline at end of file");
}

export function sizeOf(hunks: Hunk[]): number {
  return hunks.reduce((sum, { lines }) => lines.reduce((size, line) => size + line.length + BYTES_PER_LINE, sum), 0);
}

/** A diff in which all old lines go and all new ones come, or nothing if it would be over `maxSize`. */
export function replaceAll(before: string, after: string, maxSize: number, firstLine = 1): Hunk[] | undefined {
  if (before.length + after.length + BYTES_PER_LINE * (countLines(before) + countLines(after)) > maxSize)
    return undefined;
  return [{ oldStart: firstLine, newStart: firstLine, lines: marked("-", before).concat(marked("+", after)) }];
}

/** Cuts off the lines that both texts begin and end with, apart from a few for context. */
function changedPart(before: string, after: string): { old: string; fresh: string; skippedLines: number } {
  const shorter = Math.min(before.length, after.length);
  let [start, tail] = [0, 0];
  while (start < shorter && before.charCodeAt(start) === after.charCodeAt(start)) start++;
  while (tail < shorter - start && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  let end = before.length - tail;
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    const from = line === 0 ? start - 1 : start - 2;
    start = from < 0 ? 0 : before.lastIndexOf("\n", from) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  return {
    old: before.slice(start, end),
    fresh: after.slice(start, after.length - (before.length - end)),
    skippedLines: countLines(before, start),
  };
}

/** The diff of two texts, or nothing if it would be over `maxSize`. It gives up as soon as that is known. */
export function diffText(
  before: string,
  after: string,
  { maxSize = limits.frameBytes, budget = new Budget(), deadline = Date.now() + SEARCH_MS } = {},
): Hunk[] | undefined {
  if (before === after) return [];
  if (Math.abs(before.length - after.length) > maxSize) return undefined;
  budget.spendOnBytes(before.length + after.length);
  const { old, fresh, skippedLines } = changedPart(before, after);
  const lines = countLines(old) + countLines(fresh);
  budget.spend(lines / 10);

  const search = (limit: { maxEditLength: number } | { timeout: number }): Hunk[] | undefined =>
    structuredPatch("", "", old, fresh, "", "", { context: CONTEXT_LINES, ...limit })?.hunks.map((hunk) => ({
      oldStart: hunk.oldStart + skippedLines,
      newStart: hunk.newStart + skippedLines,
      lines: hunk.lines,
    }));
  const isSearchable = old !== "" && fresh !== "" && lines <= MAX_SEARCHED_LINES;
  let hunks = isSearchable ? search({ maxEditLength: QUICK_CHANGED_LINES }) : undefined;
  if (isSearchable && !hunks) {
    budget.spendAll();
    if (sizeOfNewLines(old, fresh) > maxSize) return undefined;
    hunks = search({ timeout: Math.max(deadline - Date.now(), 1) });
  }
  hunks ??= replaceAll(old, fresh, maxSize, skippedLines + 1);
  return hunks && sizeOf(hunks) <= maxSize ? hunks : undefined;
}

/** Every diff holds the lines that the old text lacks, so none is smaller than this. */
function sizeOfNewLines(before: string, after: string): number {
  const known = new Set(before.split("\n"));
  return after.split("\n").reduce((size, line) => (known.has(line) ? size : size + line.length + BYTES_PER_LINE), 0);
}
