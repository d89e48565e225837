import { lstat, readlink } from "node:fs/promises";
import type { ChangedFile, Commit } from "../../shared/changes.ts";
import { attempt, readRegularFile } from "./files.ts";
import { GitError, git, splitNames } from "./git.ts";

// Questions about a repository, answered by git. Each throws `GitError` if git fails or is slow.

const TIMEOUT_MS = 10_000;
/** A new file's lines are counted only if it is this small, and only until this much has been read in all. */
const COUNTED_BYTES = { file: 1024 * 1024, all: 32 * 1024 * 1024 };
/** Git calls a file binary if it has a zero byte this near its start. */
const BINARY_PROBE_BYTES = 8000;

const emptyTrees: Record<string, string> = {
  sha1: "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
  sha256: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
};
const statuses: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed", U: "conflicted" };

export async function mustGit(...[folder, words, options]: Parameters<typeof git>): Promise<string> {
  const output = await git(folder, words, { timeoutMs: TIMEOUT_MS, ...options });
  if (output === undefined) throw new GitError();
  return output;
}

/** For a question whose answer may be "there is none". A slow git throws, so that it is never taken for that answer. */
export async function lookUp(folder: string, words: string[]): Promise<string | undefined> {
  return (await git(folder, words, { timeoutMs: TIMEOUT_MS, mustFinish: true }))?.replace(/\n$/, "");
}

/** The commit that a name stands for, if it stands for one. */
export function commitOf(folder: string, name: string): Promise<string | undefined> {
  return lookUp(folder, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]);
}

/** The last commit or, before the first, the empty tree. */
export async function headOf(folder: string): Promise<string> {
  const head = await commitOf(folder, "HEAD");
  return head ?? emptyTrees[(await mustGit(folder, ["rev-parse", "--show-object-format"])).trim()] ?? "HEAD";
}

export interface StatusEntry {
  path: string;
  from?: string;
  /** Git's letters for how the index differs from the last commit, and the working tree from the index. */
  staged: string;
  unstaged: string;
}

export const isUntracked = ({ staged }: StatusEntry): boolean => staged === "?" || staged === "!";

/** What `git status` lists. `pathspecs` are read as git reads those on a command line, from `folder`. */
export async function statusOf(
  folder: string,
  options: string[] = [],
  pathspecs: string[] = [],
): Promise<StatusEntry[]> {
  const words = ["status", "--porcelain", "-z", "--untracked-files=all", ...options, "--", ...pathspecs];
  const fields = splitNames(await mustGit(folder, words, { patterns: true })).values();
  return Array.from(fields, (field) => {
    const [staged = " ", unstaged = " "] = field;
    return {
      path: field.slice(3),
      staged,
      unstaged,
      from: /[RC]/.test(staged + unstaged) ? fields.next().value : undefined,
    };
  });
}

/** The files in a diff, such as `["--cached", base]`, with their line counts. */
export async function diffFiles(root: string, range: string[]): Promise<ChangedFile[]> {
  const fields = splitNames(
    await mustGit(root, ["diff", "--raw", "--numstat", "-z", "--no-relative", ...range, "--"]),
  ).values();
  const next = (): string => fields.next().value ?? "";
  const letters = new Map<string, string>();
  const files: ChangedFile[] = [];
  for (const field of fields) {
    if (field.startsWith(":")) {
      const letter = field.charAt(field.lastIndexOf(" ") + 1);
      if (/[RC]/.test(letter)) next();
      letters.set(next(), letter);
      continue;
    }
    const [, added = "", removed = "", named] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
    const from = named ? undefined : next();
    const path = named || next();
    const lines = added === "-" ? { binary: true } : { added: Number(added), removed: Number(removed) };
    files.push({ path, from, status: statuses[letters.get(path) ?? ""] ?? "changed", ...lines });
  }
  return files;
}

/** A file as git would store it: a symbolic link is the path that it holds, and is never followed. */
export async function contentOf(path: string): Promise<Buffer | undefined> {
  const entry = await lstat(path).catch(() => undefined);
  if (entry?.isSymbolicLink()) return readlink(path, "buffer");
  return attempt(() => readRegularFile(path, COUNTED_BYTES.file));
}

export const isBinary = (content: Buffer): boolean => content.subarray(0, BINARY_PROBE_BYTES).includes(0);

function countLines(content: Buffer): number {
  let lines = 0;
  for (let at = 0; at < content.length; at = content.indexOf(10, at) + 1 || content.length) lines++;
  return lines;
}

/** Untracked files, with their line counts. */
export async function newFiles(root: string, paths: string[]): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  let bytes = 0;
  for (const path of paths) {
    const content = bytes < COUNTED_BYTES.all ? await contentOf(`${root}/${path}`) : undefined;
    bytes += content?.length ?? 0;
    const lines = content && (isBinary(content) ? { binary: true } : { added: countLines(content), removed: 0 });
    files.push({ path, status: "added", ...lines });
  }
  return files;
}

/** The paths of the files in a commit. */
export async function filesIn(root: string, commit: string): Promise<Set<string>> {
  return new Set(splitNames(await mustGit(root, ["ls-tree", "-r", "-z", "--name-only", commit])));
}

/** The newest `most` commits of a range, such as `["HEAD", "--not", base]`, and how many there are. */
export async function commitsIn(
  folder: string,
  range: string[],
  most: number,
): Promise<{ commits: Commit[]; moreCommits?: number; count: number }> {
  const log = await mustGit(folder, ["log", "-z", `--max-count=${most}`, "--format=%h %ct %s", ...range, "--"]);
  const commits = splitNames(log).map((line) => {
    const [, hash = "", seconds, subject = ""] = /^(\S+) (\d+) (.*)$/s.exec(line) ?? [];
    return { hash, subject: subject.slice(0, 200), at: Number(seconds) * 1000 };
  });
  const count =
    commits.length < most ? commits.length : Number(await mustGit(folder, ["rev-list", "--count", ...range, "--"]));
  return { commits, moreCommits: count - commits.length || undefined, count };
}
