import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import type { Place } from "../../shared/place.ts";
import { git } from "./git.ts";

const CHECKOUT_MS = 120_000;

interface Worktree {
  /** The same subfolder as the place's `cwd`, but in the new worktree. */
  cwd: string;
  /** Removes the worktree and its branch, unless there is work in either. */
  removeIfUnused(): Promise<void>;
}

/** Only a few plain words of the title, since it is a device's text and must never be read as a path or an option. */
function nameFor(title: string): string {
  const words = title.toLowerCase().match(/[a-z0-9]+/g) ?? ["task"];
  return `${words.slice(0, 4).join("-").slice(0, 40)}-${randomBytes(2).toString("hex")}`;
}

/** Makes a worktree beside the project, on a new branch from the folder's last commit. It runs no hook or filter. */
export async function addWorktree({ cwd, workspace, project }: Place, title: string): Promise<Worktree> {
  if ((await git(workspace, ["rev-parse", "--verify", "HEAD"])) === undefined) {
    throw new Error(
      `${workspace} is not a repository with a commit, so it can have no worktree. Start the task without one.`,
    );
  }
  if ((await git(workspace, ["ls-files", "-z", "--", ":(exclude,attr:!filter)"], { patterns: true })) !== "") {
    throw new Error(
      "Some of this repository's files need a filter, such as Git LFS, which Sayso does not run. Start the task without a worktree.",
    );
  }
  const name = nameFor(title);
  const [path, branch] = [`${project}.worktrees/${name}`, `task/${name}`];
  const added = await git(workspace, ["worktree", "add", "--no-checkout", "-b", branch, "--", path, "HEAD"]);
  // The files are checked out from inside, since the new worktree can have filters that its project lacks.
  if (
    added === undefined ||
    (await git(path, ["read-tree", "-u", "--reset", "HEAD"], { timeoutMs: CHECKOUT_MS })) === undefined
  ) {
    throw new Error(`Git could not make a worktree at ${path}. Start the task without one.`);
  }
  const inside = path + cwd.slice(workspace.length);
  mkdirSync(inside, { recursive: true });
  return {
    cwd: inside,
    async removeIfUnused(): Promise<void> {
      await git(workspace, ["worktree", "remove", "--", path], { timeoutMs: CHECKOUT_MS });
      await git(workspace, ["branch", "--delete", "--", branch]);
    },
  };
}
