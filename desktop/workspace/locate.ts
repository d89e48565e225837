import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { settingsPaths } from "../../shared/agents.ts";
import { type Disk, isWorkingTree, nameOf, type Place, parentOf } from "../../shared/place.ts";
import type { Home } from "../../shared/socket.ts";
import { disk } from "./disk.ts";
import { attempt, readRegularFile } from "./files.ts";

/** Git's pointer files hold one path or one name. */
const MAX_POINTER_BYTES = 8192;

function readFirstLine(path: string): string | undefined {
  if (disk.kind(path) !== "file") return undefined;
  return attempt(() => readRegularFile(path, MAX_POINTER_BYTES))
    ?.toString()
    .split("\n", 1)[0]
    ?.trim();
}

/** The symbolic links directly inside a folder. */
function linksIn(folder: string): string[] {
  const entries = disk.kind(folder) === "folder" && attempt(() => readdirSync(folder, { withFileTypes: true }));
  return (entries || []).filter((entry) => entry.isSymbolicLink()).map(({ name }) => `${folder}/${name}`);
}

function workingTree(folder: string): string | undefined {
  if (isWorkingTree(folder, disk)) return folder;
  return dirname(folder) === folder ? undefined : workingTree(dirname(folder));
}

function repository(workspace: string, { realPath }: Disk): Pick<Place, "project" | "branch"> {
  const pointer = readFirstLine(`${workspace}/.git`)?.match(/^gitdir: (.+)/)?.[1];
  const own = realPath(pointer ?? ".git", workspace);
  const head = readFirstLine(`${own}/HEAD`);
  const branch = head?.match(/^ref: refs\/heads\/(.+)/)?.[1] ?? head?.match(/^[0-9a-f]{7}/)?.[0];
  // Any folder can claim to be a worktree of a project, to get its grants. So the project must point back at it.
  const back = pointer && readFirstLine(`${own}/gitdir`);
  if (!back || realPath(back, own) !== `${workspace}/.git` || nameOf(parentOf(own)) !== "worktrees") {
    return { project: workspace, branch };
  }
  const common = parentOf(parentOf(own));
  return { project: nameOf(common) === ".git" ? parentOf(common) : common, branch };
}

/** Finds the workspace and project of a folder, from git's files alone. */
export function locate(folder: string, home: Pick<Home, "folder">): Place {
  const snapshot = disk.snapshot();
  const { realPath } = snapshot;
  const cwd = realPath(folder, process.cwd());
  const userHome = realPath(homedir(), cwd);
  const found = workingTree(cwd);
  // A repository of dotfiles must not make the whole home the workspace of every folder in it.
  const tree = found === userHome && cwd !== userHome ? undefined : found;
  const { project, branch } = tree ? repository(tree, snapshot) : { project: cwd, branch: undefined };
  const saysoHome = realPath(home.folder, cwd);
  const homes = settingsPaths(process.env, userHome).map((path) => realPath(path, userHome));
  const files = [`${saysoHome}/config.json`, ...homes.flatMap(linksIn)];
  const linked = files.map((file) => realPath(file, cwd)).filter((real) => !files.includes(real));
  return {
    cwd,
    workspace: tree ?? cwd,
    project,
    name: nameOf(project).replace(/(?<=.)\.git$/, "") || project,
    branch,
    userHome,
    saysoHome,
    agentHomes: [...homes, ...linked],
    oldBash: process.platform === "darwin",
  };
}
