import { lstatSync, opendirSync } from "node:fs";
import type { Flag } from "../../shared/card.ts";
import { isWithin, isWorkingTree, type Place, shownPath } from "../../shared/place.ts";
import { counted, grouped } from "../../shared/text.ts";
import type { Budget } from "./budget.ts";
import { disk } from "./disk.ts";
import { attempt, fingerprintOf } from "./files.ts";
import { git, splitNames } from "./git.ts";

/** For all of a call's deletes together. It counts entries, not time, so that two walks of one tree agree. */
const MAX_ENTRIES = 20_000;
/** Opening a folder takes as long as listing this many entries. */
const FOLDER_COST = 10;
const MAX_NAMED = 20;
/** With more targets than this, git is asked about the whole workspace, since a command line has a limit. */
const MAX_PATHSPECS = 100;

/** A flag as the gate raises it. `targets` are the real paths that a delete names. */
type RaisedFlag = Flag & { targets?: string[]; recursive?: boolean; mayMissSome?: boolean };

/** A flag, with the files that it would delete if it names any. */
export interface CountedFlag {
  flag: Flag;
  targets?: string[];
  files: string[];
  /** There may be more files than these. */
  isPartial: boolean;
  /** Some may stay. They are counted all the same, since they do go if the delete of an earlier target fails. */
  mayMissSome?: boolean;
}

/** Finds what each delete among the flags would hit. Like a delete, it does not follow symbolic links. */
export function countDeletes(flags: readonly RaisedFlag[], budget: Budget = disk.budget): CountedFlag[] {
  let entriesLeft = MAX_ENTRIES;

  /** Says whether it found all that is there. */
  function walk(path: string, isFolder: boolean, files: Set<string>): boolean {
    const cost = isFolder ? FOLDER_COST : 1;
    if (entriesLeft <= 0) return false;
    entriesLeft -= cost;
    budget.spend(cost);
    if (!isFolder) return Boolean(files.add(path));
    const folder = attempt(() => opendirSync(path, { bufferSize: 256 }));
    if (!folder) return false;
    try {
      let isComplete = true;
      for (;;) {
        const entry = attempt(() => folder.readSync());
        if (entry === null) return isComplete;
        if (!entry || entriesLeft <= 0) return false;
        isComplete = walk(`${path.replace(/\/$/, "")}/${entry.name}`, entry.isDirectory(), files) && isComplete;
      }
    } finally {
      folder.closeSync();
    }
  }

  return flags.map(({ targets, recursive = true, mayMissSome, ...flag }) => {
    const files = new Set<string>();
    const found = (targets ?? []).map((target) => {
      const stats = attempt(() => lstatSync(target, { throwIfNoEntry: false }));
      return !stats || (stats.isDirectory() && !recursive) || walk(target, stats.isDirectory(), files);
    });
    if (found.length > MAX_PATHSPECS) budget.spendAll();
    return { flag, targets, files: [...files].sort(), isPartial: found.includes(false), mayMissSome };
  });
}

/** The files that git could bring back, or nothing if git does not say. */
async function trackedFiles(targets: string[], { workspace }: Place): Promise<Set<string> | undefined> {
  const inside = targets.filter((target) => isWithin(target, workspace));
  const gitFolder = `${workspace}/.git`;
  if (!inside.length || !isWorkingTree(workspace, disk) || targets.some((target) => isWithin(gitFolder, target)))
    return new Set();
  const output = await git(workspace, ["ls-files", "-z", "--", ...(inside.length > MAX_PATHSPECS ? [] : inside)]);
  return output === undefined ? undefined : new Set(splitNames(output).map((name) => `${workspace}/${name}`));
}

function whatGitHas(untracked: number, count: number): string {
  if (untracked === 0) return `Git has ${count === 1 ? "it" : "them all"}, but not changes that were never added.`;
  if (untracked === count) return count === 1 ? "Git does not have it." : "Git has none of them.";
  return `Git does not have ${grouped(untracked)} of them.`;
}

async function explain({ flag, targets, files, isPartial, mayMissSome }: CountedFlag, place: Place): Promise<Flag> {
  if (!targets) return flag;
  if (files.length === 0) {
    return { ...flag, detail: `${flag.detail} ${isPartial ? "Its files were not counted." : "No file is there now."}` };
  }
  const tracked = await trackedFiles(targets, place);
  const untracked = files.filter((file) => !tracked?.has(file));
  const named = untracked.concat(files.filter((file) => tracked?.has(file))).slice(0, MAX_NAMED);
  const inGit = tracked ? whatGitHas(untracked.length, files.length) : "Git did not say which of them it has.";
  return {
    ...flag,
    label: `Deletes ${isPartial ? "at least " : mayMissSome ? "up to " : ""}${counted(files.length, "file")}`,
    detail: `${flag.detail} ${isPartial ? "Not every file was counted. " : ""}${inGit}`,
    files: named.map((file) => shownPath(file, place)),
    moreFiles: files.length - named.length || undefined,
  };
}

/** The flags for a card: each delete says how many files it hits, which, and whether git has them. */
export async function explainFlags(flags: readonly CountedFlag[], place: Place): Promise<Flag[]> {
  const explained: Flag[] = [];
  // One git at a time, since a command can hold thousands of deletes.
  for (const flag of flags) explained.push(await explain(flag, place));
  return explained;
}

/** What a call's deletes would hit, in a form that can be stored and compared later. */
interface DeleteStamp {
  fingerprint: string;
  count: number;
}

export function stampDeletes(flags: readonly CountedFlag[]): DeleteStamp {
  const deletes = flags.filter(({ targets }) => targets);
  // A card that says "at least" stays true whichever files are there.
  const found = deletes.map(({ targets, files, isPartial }) => [targets, isPartial || files]);
  return {
    fingerprint: deletes.length > 0 ? fingerprintOf(JSON.stringify(found)) : "",
    count: deletes.reduce((sum, { files }) => sum + files.length, 0),
  };
}
