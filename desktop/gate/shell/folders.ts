import { isAbsolute } from "../../../shared/place.ts";
import { pathOf, type Word } from "./word.ts";

const MAX_FOLDERS = 8;
const MAX_FOLDER_LENGTH = 1024;

/** Every folder that the shell could be in, from the call's own, which is `.`. Undefined if it cannot be known. */
export type Folders = readonly string[] | undefined;

/** Where the shell could be after a command, by whether it succeeded. A `cd` that fails moves nothing. */
export interface Flow {
  passed: Folders;
  failed: Folders;
}

export function union(one: Folders, other: Folders): Folders {
  if (one === other) return one;
  if (!one || !other) return undefined;
  const all = [...new Set([...one, ...other])];
  // The same list comes back if nothing was added to it, which is how a caller sees that nothing moved.
  return [one, other].find(({ length }) => length === all.length) ?? (all.length <= MAX_FOLDERS ? all : undefined);
}

export function unchanged(folders: Folders): Flow {
  return { passed: folders, failed: folders };
}

export function foldersAfter({ passed, failed }: Flow): Folders {
  return union(passed, failed);
}

export function joinPath(folder: string, path: string): string {
  return isAbsolute(path) || path.startsWith("~") ? path : `${folder}/${path}`;
}

/** `cd link/..` goes back to where it began, although the system would take that path to the target's parent. */
function folded(path: string): string {
  const kept: string[] = [];
  for (const name of path.split("/")) {
    if (name === ".." && kept.length > 1 && kept.at(-1) !== "..") kept.pop();
    else if (kept.length === 0 || (name && name !== ".")) kept.push(name);
  }
  return kept.join("/") || "/";
}

export function changeFolder(from: Folders, target: Word | undefined, isFolder?: (path: string) => boolean): Flow {
  const path = target ? pathOf(target) : "~";
  const certain = !target || ((target.known || target.home) && !target.glob && path !== "-");
  const starts = isAbsolute(path) || path.startsWith("~") ? ["."] : from;
  if (!certain || !starts || starts.some((start) => start.length + path.length > MAX_FOLDER_LENGTH)) {
    return { passed: undefined, failed: from };
  }
  const logical = starts.map((start) => folded(joinPath(start, path)));
  if (isFolder && logical.every(isFolder)) return { passed: [...new Set(logical)], failed: [] };
  // Where the folded path is missing, bash tries the path as it was written.
  const written = path.includes("..") ? starts.map((start) => joinPath(start, path)) : [];
  return { passed: union(logical, written), failed: from };
}
