import { lstatSync } from "node:fs";
import { basename, dirname, resolve, sep } from "node:path";
import type { FileDiff, Hunk } from "../../shared/card.ts";
import { limits } from "../../shared/limits.ts";
import { type Place, shownPath } from "../../shared/place.ts";
import type { Change } from "../../shared/request.ts";
import { counted } from "../../shared/text.ts";
import { diffText, replaceAll, sizeOf } from "./diff.ts";
import { disk, type WorkspaceDisk } from "./disk.ts";
import { applyChange, caveatOf } from "./edit.ts";
import { attempt, fingerprintOf } from "./files.ts";

/** For the diffs of all of a call's files together. */
const SEARCH_MS = 1000;

/** All that a call does to one file. A text is missing where it cannot be read, or only the agent's tool knows it. */
interface FileEffect {
  /** The real path before the call, and after it. */
  from: string;
  to: string;
  /** The path as the agent named it. */
  named: string;
  changes: Change[];
  existed: boolean;
  isDeleted: boolean;
  before?: string;
  after?: string;
  note?: string;
  caveat?: string;
}

/** Deleting a symbolic link removes the link, and leaves the file that it leads to. */
function deletedLink({ type, path }: Change, cwd: string, { realPath }: WorkspaceDisk): string | undefined {
  if (type !== "delete") return undefined;
  const own = `${realPath(dirname(path), cwd)}/${basename(path)}`;
  return attempt(() => lstatSync(own).isSymbolicLink()) ? own : undefined;
}

/** One effect for each file. A later change to a file starts from the result of the earlier ones. */
function effectsOf(changes: Change[], cwd: string, source: WorkspaceDisk): FileEffect[] {
  const view = source.snapshot();
  const effects: FileEffect[] = [];
  const byPath = new Map<string, FileEffect>();
  const movedAway = new Set<string>();
  for (const change of changes) {
    const link = deletedLink(change, cwd, view);
    const path = link ?? view.realPath(change.path, cwd);
    let effect = byPath.get(path);
    if (!effect) {
      const existed = !movedAway.has(path) && view.kind(path) !== undefined;
      const before = existed && !link ? view.text(path) : "";
      const note = link && "This is a symbolic link. The file that it leads to stays.";
      effect = { from: path, to: path, named: change.path, changes: [], existed, isDeleted: false, before, note };
      effect.after = before;
      effects.push(effect);
    }
    effect.changes.push(change);
    effect.caveat = caveatOf(change, effect.after) ?? effect.caveat;
    effect.after = applyChange(change, effect.after, view.budget);
    effect.isDeleted = change.type === "delete";
    effect.to = change.type === "patch" && change.movePath ? view.realPath(change.movePath, cwd) : path;
    if (effect.to !== path) {
      const other = byPath.get(effect.to);
      const isTaken = other ? !other.isDeleted : !movedAway.has(effect.to) && view.kind(effect.to);
      if (isTaken) effect.note = "The move replaces a file that is there now.";
      byPath.delete(path);
      movedAway.add(path);
    }
    byPath.set(effect.to, effect);
  }
  return effects;
}

/** By real path, the fingerprint that each file will have. None: it will be gone, or only the agent's tool knows. */
export function fingerprintsAfter(changes: Change[], cwd: string, source = disk): Map<string, string | undefined> {
  const effects = effectsOf(changes, cwd, source);
  const fingerprints = new Map<string, string | undefined>(effects.map(({ from }) => [from, undefined]));
  for (const { to, after, isDeleted } of effects) {
    fingerprints.set(to, after === undefined || isDeleted ? undefined : fingerprintOf(after));
  }
  return fingerprints;
}

/** What is shown of a file. It has no hunks if they would not fit a card. */
interface Shown {
  hunks?: Hunk[];
  detail?: string;
}

/** A change as the agent gave it, for when its result cannot be known. */
function asGiven(change: Change, why: string, maxSize: number): Shown {
  switch (change.type) {
    case "opaque":
      return { hunks: [], detail: change.detail };
    case "delete":
      return { hunks: [], detail: why };
    case "write":
      return { hunks: replaceAll("", change.content, maxSize), detail: `${why} All of it is replaced by this.` };
    case "patch":
      return { hunks: [], detail: `${why} The agent's patch:\n${change.diff}` };
    case "replace": {
      const every = change.replacements.some(({ all }) => all) ? ", to be made wherever they match" : "";
      const parts = change.replacements.map((each) => ({
        hunks: replaceAll(`${each.old}\n`, `${each.new}\n`, maxSize),
      }));
      return { ...joined(parts), detail: `${why} These are the agent's replacements${every}.` };
    }
  }
}

function joined(parts: Shown[]): Shown {
  const hunks = parts.every((part) => part.hunks) ? parts.flatMap((part) => part.hunks ?? []) : undefined;
  return { hunks, detail: parts.flatMap(({ detail }) => detail || []).join("\n") };
}

function tooLargeNote({ before, after }: FileEffect): string {
  const size = (text: string | undefined): string =>
    text === undefined ? "an unknown size" : counted(Buffer.byteLength(text), "byte");
  return `The change is too large to show. The file goes from ${size(before)} to ${size(after)}.`;
}

interface EditPreview {
  files: FileDiff[];
  /** Some file's diff was left out, since a card could not hold it. */
  isTooLarge: boolean;
}

/** What a call's changes would do to the disk. */
export function previewEdit(changes: Change[], cwd: string, place: Place, source = disk): EditPreview {
  const deadline = Date.now() + SEARCH_MS;
  let maxSize: number = limits.frameBytes;
  let isTooLarge = false;
  const files = effectsOf(changes, cwd, source).map((effect): FileDiff => {
    const { from, to, named, before, after } = effect;
    const why =
      before === undefined
        ? "What is there now is binary, too large, or not a readable file, so the result cannot be shown."
        : "The change does not fit the file as it is now, so the result cannot be known.";
    const shown =
      before === undefined || after === undefined
        ? joined(effect.changes.map((change) => asGiven(change, why, maxSize)))
        : { hunks: diffText(before, after, { maxSize, deadline, budget: source.budget }) };
    const size = shown.hunks ? sizeOf(shown.hunks) + (shown.detail?.length ?? 0) : Number.POSITIVE_INFINITY;
    const fits = size <= maxSize;
    if (fits) maxSize -= size;
    else isTooLarge = true;
    return {
      path: shownPath(from, place),
      via: resolve(cwd, named).replaceAll(sep, "/") === from ? undefined : named,
      movedTo: to === from ? undefined : shownPath(to, place),
      status: effect.isDeleted ? "deleted" : effect.existed ? "changed" : "added",
      hunks: (fits && shown.hunks) || [],
      detail:
        [effect.note, effect.caveat, fits ? shown.detail : tooLargeNote(effect)].filter(Boolean).join(" ") || undefined,
    };
  });
  return { files, isTooLarge };
}
