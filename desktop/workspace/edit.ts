import { applyPatch, parsePatch } from "diff";
import type { Change } from "../../shared/request.ts";
import type { Budget } from "./budget.ts";
import { editLikeClaudeCode, type Replace, type Replacement, withCrlf } from "./claude-edit.ts";
import { attempt, MAX_FILE_BYTES } from "./files.ts";

function exactReplace(budget: Budget): Replace {
  return (text, { old, new: fresh, all }) => {
    if (!old) return text ? undefined : fresh;
    budget.spendOnBytes(text.length);
    let count = 0;
    for (let at = text.indexOf(old); at >= 0; at = text.indexOf(old, at + old.length)) count++;
    const length = text.length + count * (fresh.length - old.length);
    if (count === 0 || (count > 1 && !all) || length > 2 * MAX_FILE_BYTES) return undefined;
    budget.spendOnBytes(length + count * 16);
    // With a function, `$&` in the new text is not a pattern.
    return text.replaceAll(old, () => fresh);
  };
}

/** Agents write line feeds, and their tools match those against a file's own line endings. */
function editPlainly(text: string, replacement: Replacement, replace: Replace): string | undefined {
  if (text.includes(replacement.old)) return replace(text, replacement);
  return replace(text, { ...replacement, old: withCrlf(replacement.old), new: withCrlf(replacement.new) });
}

function patched(before: string, diff: string, budget: Budget): string | undefined {
  if (!diff.trim()) return before;
  const patch = attempt(() => parsePatch(diff)[0]);
  // Text with no hunk in it would apply cleanly and change nothing, which would hide it.
  if (!patch?.hunks.length) return undefined;
  // A hunk that is not where it says is looked for at every line.
  budget.spendOnBytes(before.length * (1 + diff.length / 2000));
  const apply = (autoConvertLineEndings: boolean): string | false | undefined =>
    attempt(() => applyPatch(before, patch, { autoConvertLineEndings }));
  // A patch that fits as it is written may well mean to change a line's ending.
  const exact = apply(false);
  const after = exact === false ? apply(true) : exact;
  return after === false ? undefined : after;
}

/** A file's text after a change, or nothing if that cannot be known. `before` is missing if the file cannot be read. */
export function applyChange(change: Change, before: string | undefined, budget: Budget): string | undefined {
  if (change.type === "write") return change.content;
  if (change.type === "delete") return "";
  if (before === undefined || change.type === "opaque") return undefined;
  if (change.type === "patch") return patched(before, change.diff, budget);
  const edit = change.editor === "claudeCode" ? editLikeClaudeCode : editPlainly;
  return change.replacements.reduce<string | undefined>(
    (text, replacement) => (text === undefined ? text : edit(text, replacement, exactReplace(budget))),
    before,
  );
}

/** How the file may differ from what `applyChange` gives, if it may. */
export function caveatOf(change: Change, before = ""): string | undefined {
  if (change.type === "write") return change.caveat;
  const isGuess = change.type === "replace" && change.editor && before.includes("\r\n") && /(?<!\r)\n/.test(before);
  return isGuess ? "This file mixes CRLF and LF, so line endings may differ from those shown." : undefined;
}
