import type { ChangedFile, Consequence } from "../../../../shared/changes.ts";
import { counted } from "../../../../shared/text.ts";
import { diffFiles, headOf, isUntracked, newFiles, statusOf } from "../../../workspace/index.ts";
import { fileList, type GitCommand, LISTED_FILES, readOptions } from "./git-command.ts";

const ADD_OPTIONS = "A|all u|update f|force v|verbose";
const COMMIT_OPTIONS = `a|all m|message= F|file= q|quiet v|verbose n|no-verify s|signoff i|include o|only e|edit no-edit amend
  allow-empty allow-empty-message author= date= trailer= fixup= squash= C|reuse-message= reset-author S|gpg-sign no-gpg-sign`;

/** Paths whose working-tree version would be committed, each with whether it is untracked. */
type Paths = Map<string, boolean>;

async function changedPaths(folder: string, pathspecs: string[], options: string[] = []): Promise<Paths> {
  const entries = await statusOf(folder, ["--no-renames", ...options], pathspecs);
  return new Map(entries.map((entry) => [entry.path, isUntracked(entry)]));
}

async function stagedBy(add: GitCommand): Promise<Paths> {
  const { has, operands } = readOptions(add, ADD_OPTIONS);
  if (operands.length === 0 && !has("all", "update")) return new Map();
  return changedPaths(add.folder, operands, has("update") ? ["-uno"] : has("force") ? ["--ignored"] : []);
}

/** What a commit would take, after the `git add` commands that come before it. */
export async function commitConsequence(commit: GitCommand, adds: GitCommand[]): Promise<Consequence> {
  const { root, folder } = commit;
  const { has, operands } = readOptions(commit, COMMIT_OPTIONS);
  const added: Paths = new Map();
  for (const add of adds) for (const [path, untracked] of await stagedBy(add)) added.set(path, untracked);
  // Paths on the command line are committed alone, and the rest of the index stays for later.
  const isPartial = (operands.length > 0 && !has("include")) || has("only");
  const fromTree: Paths = isPartial ? new Map() : new Map(added);
  if (operands.length > 0 || has("all")) {
    const named = await changedPaths(folder, operands);
    for (const [path, untracked] of named) if (!untracked || added.has(path)) fromTree.set(path, untracked);
  }

  const head = await headOf(root);
  const [inIndex, inTree] = await Promise.all([
    diffFiles(root, ["--no-renames", "--cached", head]),
    diffFiles(root, ["--no-renames", head]),
  ]);
  const untracked = [...fromTree].flatMap(([path, isNew]) => (isNew ? path : []));
  const files: ChangedFile[] = [
    ...inIndex
      .filter(({ path }) => !isPartial && !fromTree.has(path))
      .map((file) => ({ ...file, scope: "staged" as const })),
    ...[
      ...inTree.filter(({ path }) => fromTree.get(path) === false),
      ...(await newFiles(root, untracked.slice(0, LISTED_FILES))),
      ...untracked.slice(LISTED_FILES).map((path) => ({ path, status: "added" as const })),
    ].map((file) => ({ ...file, scope: "uncommitted" as const })),
  ];
  const what = files.length > 0 ? counted(files.length, "file") : "no file";
  return {
    title: has("amend") ? `Would replace the last commit, changing ${what} in it` : `Would commit ${what}`,
    ...fileList(files),
  };
}

export function isAmend(commit: GitCommand): boolean {
  return readOptions(commit, COMMIT_OPTIONS).has("amend");
}
