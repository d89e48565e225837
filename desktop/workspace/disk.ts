import { isUtf8 } from "node:buffer";
import { type Dirent, readdirSync } from "node:fs";
import type { Disk } from "../../shared/place.ts";
import { Budget } from "./budget.ts";
import { attempt, fingerprintOf, MAX_FILE_BYTES, readRegularFile, statOf } from "./files.ts";
import { git, gitSync, ignoredPaths } from "./git.ts";
import { PathResolver } from "./paths.ts";

/** About how many bytes a name takes in a folder, whose size is known before its names are. */
const BYTES_PER_NAME = 32;

/** The real disk. Every access is charged to `budget`. */
export interface WorkspaceDisk extends Disk {
  budget: Budget;
  /** A file's text. There is none if it is missing, binary, too large or not a regular file. */
  text(path: string): string | undefined;
  /** A view for one piece of work, such as a verdict. It looks at no path twice, so it sees no later change. */
  snapshot(): WorkspaceDisk;
}

function memoized<Found>(look: (path: string) => Found): (path: string) => Found {
  const found = new Map<string, Found>();
  return (path) => (found.has(path) ? found : found.set(path, look(path))).get(path) as Found;
}

function listings(entries: (folder: string) => Dirent[]): Pick<Disk, "list" | "folders"> {
  return {
    list: (folder) => entries(folder).map(({ name }) => name),
    folders: (folder) => entries(folder).flatMap((entry) => (entry.isDirectory() ? entry.name : [])),
  };
}

export function diskWithin(budget: Budget): WorkspaceDisk {
  function kind(path: string): "file" | "folder" | undefined {
    budget.spend(1);
    const stats = statOf(path);
    return stats && (stats.isDirectory() ? "folder" : "file");
  }

  function entries(folder: string): Dirent[] {
    const stats = statOf(folder);
    if (!stats?.isDirectory()) return [];
    // Listing a name costs far less than a step.
    budget.spend(4 + stats.size / BYTES_PER_NAME / 16);
    const found = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    budget.spend(found.length / 4);
    return found;
  }

  function read(path: string): Buffer | undefined {
    const size = statOf(path)?.size;
    if (size === undefined || size > MAX_FILE_BYTES) return undefined;
    budget.spend(4);
    budget.spendOnBytes(size);
    return attempt(() => readRegularFile(path));
  }

  function text(path: string): string | undefined {
    const content = read(path);
    return content && !content.includes(0) && isUtf8(content) ? content.toString() : undefined;
  }

  function fingerprint(path: string): string | undefined {
    const content = read(path);
    if (content) return fingerprintOf(content);
    const stats = statOf(path);
    return stats && `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
  }

  const disk: WorkspaceDisk = {
    budget,
    kind,
    ...listings(entries),
    text,
    fingerprint,
    realPath: (path, cwd) => new PathResolver(budget).real(path, cwd),
    git: gitSync,
    isIgnored: (path, workspace) => gitSync(workspace, ["check-ignore", "--quiet", "--", path]) !== undefined,
    snapshot() {
      const paths = new PathResolver(budget);
      const { list, folders } = listings(memoized(entries));
      const realPath: Disk["realPath"] = (path, cwd) => paths.real(path, cwd);
      return { ...disk, realPath, kind: memoized(kind), list: memoized(list), folders };
    },
  };
  return disk;
}

export const disk: WorkspaceDisk = diskWithin(new Budget());

/** A git command that depends on another's result takes a further round. */
const MAX_GIT_ROUNDS = 4;
const MAX_GIT_COMMANDS = 12;

/**
 * Runs a pure function of the disk, such as a verdict, without ever blocking on git. Each git command that it needs is
 * recorded, and at first treated as failed. The commands are then run, and the function is called again.
 */
export async function withoutBlockingOnGit<Result>(
  source: WorkspaceDisk,
  workspace: string,
  work: (disk: { snapshot(): Disk }) => Result,
): Promise<Result> {
  const ignored = new Map<string, boolean>();
  const outputs = new Map<string, string | undefined>();
  for (let round = 1; ; round++) {
    const newPaths = new Set<string>();
    const newCommands = new Map<string, Parameters<Disk["git"]>>();
    const answers: Pick<Disk, "isIgnored" | "git"> = {
      isIgnored(path) {
        if (!ignored.has(path)) newPaths.add(path);
        return ignored.get(path) ?? false;
      },
      git(...command) {
        const key = JSON.stringify(command);
        if (!outputs.has(key) && outputs.size + newCommands.size < MAX_GIT_COMMANDS) newCommands.set(key, command);
        return outputs.get(key);
      },
    };
    const result = work({ snapshot: () => ({ ...source.snapshot(), ...answers }) });
    if (newPaths.size + newCommands.size === 0 || round > MAX_GIT_ROUNDS) return result;
    const found = newPaths.size > 0 ? await ignoredPaths([...newPaths], workspace) : undefined;
    for (const path of newPaths) ignored.set(path, found?.has(path) ?? false);
    for (const [key, command] of newCommands) outputs.set(key, await git(...command));
  }
}

/** Changes if the content or the real path of one of the files does. */
export function stampFiles(paths: string[], cwd: string, source = disk): string {
  const { realPath, fingerprint } = source.snapshot();
  const reals = paths.map((path) => realPath(path, cwd));
  return fingerprintOf(JSON.stringify(reals.map((real) => [real, fingerprint(real)])));
}
