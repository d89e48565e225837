import type { Change } from "./request.ts";

/** Where a run works. Every path is absolute, has its symbolic links resolved, and uses forward slashes. */
export interface Place {
  cwd: string;
  /** The run's working tree, or its folder where there is no repository. */
  workspace: string;
  /** One key for a repository and all its worktrees: the path of the main one. */
  project: string;
  name: string;
  branch?: string;
  userHome: string;
  saysoHome: string;
  /** The folders that hold agents' own settings, and any file that their settings or Sayso's are a link to. */
  agentHomes: string[];
  /** The shell can be bash 3, as on macOS. */
  oldBash?: boolean;
}

/** All that the gate may ask of the disk. A method throws only to abort a costly verdict, so never catch it. */
export interface Disk {
  /** Where `path` leads from `cwd`, through every symbolic link, whether or not anything is there yet. */
  realPath(path: string, cwd: string): string;
  kind(path: string): "file" | "folder" | undefined;
  /** The names in a folder. */
  list(folder: string): string[];
  /** The names of the folders in a folder, without symbolic links to folders. */
  folders(folder: string): string[];
  /** Changes when the file's content does. There is none for a missing file. */
  fingerprint(path: string): string | undefined;
  /** Whether git ignores the path and tracks nothing under it. */
  isIgnored(path: string, workspace: string): boolean;
  /** What a read-only git command prints, or nothing if it fails. Each different command starts git, so ask rarely. */
  git(folder: string, words: string[]): string | undefined;
}

/**
 * Whether a folder is the top of a git working tree. An empty `.git` folder does not count, for git or here. Codex's
 * sandbox makes one in /tmp and in its other writable folders for as long as a command runs.
 */
export function isWorkingTree(folder: string, disk: Pick<Disk, "kind">): boolean {
  const kind = disk.kind(`${folder}/.git`);
  return kind === "folder" ? disk.kind(`${folder}/.git/HEAD`) !== undefined : kind === "file";
}

export function isAbsolute(path: string): boolean {
  return /^(\/|[A-Za-z]:[\\/])/.test(path);
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 1));
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** A real path as people see it: relative inside the workspace, and absolute outside it. */
export function shownPath(path: string, { workspace }: Pick<Place, "workspace">): string {
  return isWithin(path, workspace) ? path.slice(workspace.length).replace(/^\//, "") || "." : path;
}

/** The paths that a change writes, as the agent named them. */
export function pathsOf(change: Change): string[] {
  return change.type === "patch" && change.movePath ? [change.path, change.movePath] : [change.path];
}
