import { posix } from "node:path";
import type { ChangedFile, Consequence } from "../../../../shared/changes.ts";
import { counted } from "../../../../shared/text.ts";
import {
  commitOf,
  commitsIn,
  diffFiles,
  filesIn,
  headOf,
  isUntracked,
  mustGit,
  type StatusEntry,
  statusOf,
} from "../../../workspace/index.ts";
import { fileList, type GitCommand, LISTED_COMMITS, readOptions, UnknownEffectError } from "./git-command.ts";

// The work that a reset, checkout, restore, switch or clean would throw away.

const CLEAN_OPTIONS = "f|force d|directories x|ignored-too X|ignored-only q|quiet e|exclude= n|dry-run";
const NOTHING_LOST = "Would lose no uncommitted work";

/** The files whose uncommitted changes would go. `source` is a commit whose own files would replace untracked ones. */
async function lostWork(
  { root, folder }: GitCommand,
  pathspecs: string[],
  isLost: (entry: StatusEntry) => boolean,
  source?: string,
): Promise<Consequence> {
  const entries = await statusOf(folder, ["--no-renames"], pathspecs);
  const inSource = source && entries.some(isUntracked) ? await filesIn(root, source) : new Set();
  const lost = new Set(
    entries.filter((entry) => (isUntracked(entry) ? inSource.has(entry.path) : isLost(entry))).map(({ path }) => path),
  );
  if (lost.size === 0) return { title: NOTHING_LOST };
  const counts = new Map(
    (await diffFiles(root, ["--no-renames", await headOf(root)])).map((file) => [file.path, file]),
  );
  const files = [...lost].map(
    (path): ChangedFile => ({ path, status: "changed", ...counts.get(path), scope: "uncommitted" }),
  );
  return {
    title: `Would lose the uncommitted changes to ${counted(lost.size, "file")}`,
    loses: true,
    ...fileList(files),
  };
}

async function mustBeCommit({ folder }: GitCommand, name: string): Promise<string> {
  const commit = await commitOf(folder, name === "-" ? "@{-1}" : name);
  if (!commit) throw new UnknownEffectError(`${name} is not a commit in this repository yet.`);
  return commit;
}

/** Splits the operands into a commit and paths, as git does when there is no `--` to say which is which. */
async function commitAndPaths(
  command: GitCommand,
  { operands, beforeDashes }: ReturnType<typeof readOptions>,
): Promise<{ commit?: string; paths: string[] }> {
  const [first] = operands;
  if (first === undefined || beforeDashes === 0) return { paths: operands };
  const commit =
    beforeDashes || first === "-" ? await mustBeCommit(command, first) : await commitOf(command.folder, first);
  return { commit, paths: operands.slice(commit ? 1 : 0) };
}

async function reset(command: GitCommand): Promise<Consequence[]> {
  const options = readOptions(command, "hard soft mixed keep q|quiet");
  const { commit, paths } = await commitAndPaths(command, options);
  const isHard = options.has("hard");
  if (isHard && paths.length > 0) throw new UnknownEffectError(`${paths[0]} is not a commit in this repository yet.`);
  const work = isHard
    ? await lostWork(command, [], () => true, commit ?? (await headOf(command.root)))
    : { title: "Would keep every file's uncommitted changes" };
  if (!commit || paths.length > 0) return [work];
  const { count, ...listed } = await commitsIn(command.folder, ["HEAD", "--not", commit], LISTED_COMMITS);
  if (count === 0) return [work];
  const loses = options.has("hard", "keep");
  const detail = loses ? undefined : "Their changes stay in the files.";
  return [{ title: `Would take ${counted(count, "commit")} off this branch`, loses, detail, ...listed }, work];
}

const isUnstaged = ({ unstaged }: StatusEntry): boolean => unstaged !== " ";

/** Checking paths out of a commit leaves alone the files that the commit lacks. */
async function checkoutPaths(command: GitCommand, paths: string[], commit: string): Promise<Consequence> {
  const inCommit = await filesIn(command.root, commit);
  return lostWork(command, paths, ({ path }) => inCommit.has(path), commit);
}

async function checkout(command: GitCommand): Promise<Consequence[]> {
  const options = readOptions(command, "f|force discard-changes q|quiet b|new= c|create= t|track no-track d|detach");
  const isForced = options.has("force", "discard-changes");
  const { commit, paths } = await commitAndPaths(command, options);
  const isSwitch = command.subcommand === "switch" || options.has("new");
  if (paths.length > 0 && !isSwitch)
    return [await (commit ? checkoutPaths(command, paths, commit) : lostWork(command, paths, isUnstaged))];
  // Without force, git refuses to switch where that would lose work.
  if (!isForced) return [{ title: NOTHING_LOST }];
  if (paths.length > 0) throw new UnknownEffectError(`${paths[0]} is not a branch in this repository yet.`);
  return [await lostWork(command, [], () => true, commit ?? (await headOf(command.root)))];
}

async function restore(command: GitCommand): Promise<Consequence[]> {
  const { has, values, operands } = readOptions(command, "S|staged W|worktree s|source= q|quiet");
  if (has("staged") && !has("worktree")) return [{ title: "Would keep every file's uncommitted changes" }];
  const named = values("source").at(-1) ?? (has("staged") ? "HEAD" : undefined);
  const source = named && (await mustBeCommit(command, named));
  return [await lostWork(command, operands, (entry) => has("staged") || isUnstaged(entry), source)];
}

/** Git puts a name with odd characters in quotes, with C's escapes. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const escapes: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
  return name
    .slice(1, -1)
    .replace(/\\(\d{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (escapes[code] ?? code),
    );
}

async function clean(command: GitCommand): Promise<Consequence[]> {
  const { root, folder } = command;
  const { given, has, operands } = readOptions(command, CLEAN_OPTIONS);
  if (has("dry-run")) return [];
  // Git gets the options as they were parsed, so none can turn the dry run off. --quiet would hide its list.
  const options = given
    .filter(({ name }) => name !== "quiet")
    .map(({ name, rawName, value = "" }) => (name === "exclude" ? `--exclude=${value}` : rawName));
  const output = await mustGit(folder, ["clean", ...options, "--", ...operands], { patterns: true });
  const names = output
    .split("\n")
    .flatMap((line) => /^Would remove (.*)$/s.exec(line)?.[1] ?? [])
    .map(unquoted);
  if (names.length === 0) return [{ title: "Would delete nothing" }];
  const files = names.map(
    (name): ChangedFile => ({ path: posix.join(posix.relative(root, folder), name), status: "deleted" }),
  );
  const folders = names.filter((name) => name.endsWith("/")).length;
  const parts = [
    names.length > folders && counted(names.length - folders, "file"),
    folders > 0 && `${counted(folders, "folder")} and everything in ${folders > 1 ? "them" : "it"}`,
  ];
  const title = `Would delete ${parts.filter(Boolean).join(" and ")}`;
  return [{ title, loses: true, detail: "Git has no copy of these.", ...fileList(files) }];
}

export const discards: Record<string, (command: GitCommand) => Promise<Consequence[]>> = {
  reset,
  checkout,
  switch: checkout,
  restore,
  clean,
};
