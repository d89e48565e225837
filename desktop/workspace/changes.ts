import { parsePatch } from "diff";
import type { FileChanges } from "../../shared/card.ts";
import type { ChangedFile, Changes, ChangesScope } from "../../shared/changes.ts";
import { limits } from "../../shared/limits.ts";
import { isWorkingTree } from "../../shared/place.ts";
import { messageOf } from "../../shared/text.ts";
import { replaceAll, sizeOf } from "./diff.ts";
import { disk } from "./disk.ts";
import { statOf } from "./files.ts";
import { git } from "./git.ts";
import {
  commitOf,
  commitsIn,
  contentOf,
  diffFiles,
  headOf,
  isBinary,
  isUntracked,
  mustGit,
  newFiles,
  statusOf,
} from "./repository.ts";

const LISTED_COMMITS = 100;
/** Room in a frame for the names of the listed files, and for one file's diff. */
const NAMES_BYTES = 400_000;
const DIFF_BYTES = 400_000;

/** Says whether a path from the repository's root names a credentials file. */
type CredentialsTest = (path: string) => boolean;

/** The files of one scope, and the arguments that make `git diff` compare them. */
interface Comparison extends Changes {
  files: ChangedFile[];
  range: string[];
  untracked?: string[];
}

async function uncommitted(root: string): Promise<Comparison> {
  const head = await headOf(root);
  const [entries, counted] = await Promise.all([statusOf(root, ["--renames"]), diffFiles(root, ["-M", head])]);
  const byPath = new Map(counted.map((file) => [file.path, file]));
  const renamed = new Set(counted.map(({ from }) => from));
  // The status says which files differ. The diff alone would also list those whose time has merely changed.
  const tracked = entries
    .filter((entry) => !isUntracked(entry) && !renamed.has(entry.path))
    .flatMap(({ path, from, staged, unstaged }): ChangedFile[] => {
      const file = byPath.get(path) ?? { path, status: unstaged === "D" ? "deleted" : "changed", added: 0, removed: 0 };
      const isConflict = /U|AA|DD/.test(staged + unstaged);
      // A staged rename that was then rewritten is a deletion and a new file.
      const left = from === undefined ? undefined : byPath.get(from);
      return [...(left?.status === "deleted" ? [left] : []), isConflict ? { ...file, status: "conflicted" } : file];
    });
  const untracked = entries.filter(isUntracked).map(({ path }) => path);
  const listed = await newFiles(root, untracked.slice(0, Math.max(limits.changedFiles - tracked.length, 0)));
  return { files: [...tracked, ...listed], moreFiles: untracked.length - listed.length, range: [head], untracked };
}

/** The default branch's name, and the refs that hold it, here and on the remote. */
async function defaultBranch(root: string): Promise<{ name: string; refs: string[] } | undefined> {
  const remoteHead = await git(root, ["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]);
  const current = (await git(root, ["symbolic-ref", "--quiet", "HEAD"]))?.trim();
  const names = remoteHead ? [remoteHead.trim().replace("refs/remotes/origin/", "")] : ["main", "master", "trunk"];
  for (const name of names) {
    const refs: string[] = [];
    for (const ref of [`refs/remotes/origin/${name}`, `refs/heads/${name}`])
      if (await commitOf(root, ref)) refs.push(ref);
    // On the default branch itself, its work is what the remote lacks.
    if (refs.length > 0) return { name, refs: refs.length > 1 ? refs.filter((ref) => ref !== current) : refs };
  }
  return undefined;
}

async function branch(root: string): Promise<Comparison> {
  if (!(await commitOf(root, "HEAD"))) throw new Error("The repository has no commit yet.");
  const main = await defaultBranch(root);
  if (!main) throw new Error("The repository has no default branch, such as main, to compare with.");
  const base = (await git(root, ["merge-base", "HEAD", ...main.refs]))?.trim();
  if (!base) throw new Error(`This branch has no commit in common with ${main.name}.`);
  const { commits, moreCommits } = await commitsIn(root, ["HEAD", "--not", base], LISTED_COMMITS);
  const range = [base, "HEAD"];
  return { files: await diffFiles(root, ["-M", ...range]), commits, moreCommits, base: main.name, range };
}

async function staged(root: string): Promise<Comparison> {
  const range = ["--cached", await headOf(root)];
  return { files: await diffFiles(root, ["--no-renames", ...range]), range };
}

async function compare(root: string, scope: ChangesScope, isCredentials: CredentialsTest): Promise<Comparison> {
  if (!statOf(root)) throw new Error("The run's folder is gone.");
  if (!isWorkingTree(root, disk))
    throw new Error("This folder is not a git repository, so its changes cannot be listed.");
  if ((await mustGit(root, ["rev-parse", "--show-cdup", "--is-inside-work-tree"])).trim() !== "true") {
    throw new Error("The repository's settings put its working tree in another folder, so its changes are not listed.");
  }
  const { files, moreFiles = 0, ...rest } = await { uncommitted, branch, staged }[scope](root);
  let bytes = 0;
  const listed = files.slice(0, limits.changedFiles).filter(({ path, from = "" }) => {
    bytes += Buffer.byteLength(JSON.stringify(path + from));
    return bytes <= NAMES_BYTES;
  });
  return {
    ...rest,
    files: listed.map((file) => markCredentials(file, isCredentials)),
    moreFiles: moreFiles + files.length - listed.length || undefined,
  };
}

export function markCredentials(file: ChangedFile, isCredentials: CredentialsTest): ChangedFile {
  return isCredentials(file.path) || (file.from && isCredentials(file.from)) ? { ...file, credentials: true } : file;
}

/** What git says has changed in a workspace. It changes nothing there, and runs no program of the repository's. */
export async function listChanges(root: string, scope: ChangesScope, isCredentials: CredentialsTest): Promise<Changes> {
  try {
    const { files, moreFiles, commits, moreCommits, base } = await compare(root, scope, isCredentials);
    return { files, moreFiles, commits, moreCommits, base };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

const noDiff = (detail: string): FileChanges => ({ hunks: [], detail });
const TOO_LARGE = "This diff is too large to show here.";

async function newFileDiff(path: string): Promise<FileChanges> {
  const content = await contentOf(path);
  if (content && isBinary(content)) return noDiff("This is a binary file.");
  const hunks = content && replaceAll("", content.toString(), DIFF_BYTES);
  return hunks ? { hunks } : noDiff(path.endsWith("/") ? "This folder is a repository of its own." : TOO_LARGE);
}

/** The diff of one file. Only a file that `listChanges` lists has one, and a credentials file has none. */
export async function fileChanges(
  root: string,
  scope: ChangesScope,
  path: string,
  isCredentials: CredentialsTest,
): Promise<FileChanges> {
  const { files, range, untracked } = await compare(root, scope, isCredentials);
  const file = files.find((listed) => listed.path === path);
  if (!file) throw new Error("That file is not among the changes.");
  if (file.credentials) return noDiff("This file can hold credentials, so its content stays on the desktop.");
  if (file.binary) return noDiff("This is a binary file.");
  if (untracked?.includes(path) && file.status === "added") return newFileDiff(`${root}/${path}`);
  const paths = file.from ? [file.from, path] : [path];
  const patch = await mustGit(root, ["diff", "-M", "-U3", ...range, "--", ...paths], {
    maxBytes: 2 * DIFF_BYTES,
  }).catch(() => undefined);
  if (patch === undefined) return noDiff(TOO_LARGE);
  // A path also stands for a folder of that name, whose files must not come along with it.
  const options = ["--name-only", "-z", "--no-renames", "--no-relative"];
  const names = await mustGit(root, ["diff", ...options, ...range, "--", ...paths]);
  if (names.split("\0").some((name) => name && !paths.includes(name)))
    return noDiff("A folder has taken this file's place, or the other way round.");
  const sections = patch.split(/^diff --git .*\n(?:[^@].*\n)*/m);
  const hunks = sections
    .flatMap((section) => parsePatch(section).flatMap((parsed) => parsed.hunks))
    .map(({ oldStart, newStart, lines }) => ({ oldStart, newStart, lines }));
  if (sizeOf(hunks) > DIFF_BYTES) return noDiff(TOO_LARGE);
  return hunks.length > 0 ? { hunks } : noDiff("Its content is the same as before.");
}
