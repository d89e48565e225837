import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { isAbsolute, parse, resolve, sep } from "node:path";
import type { Budget } from "./budget.ts";
import { attempt } from "./files.ts";

const MAX_LINKS = 40;
const MAX_NAME_BYTES = 255;
const separator = sep === "/" ? "/" : /[\\/]/;

/** What a path leads to when that cannot be found out. It is in no workspace. */
const UNRESOLVABLE = "/(a path that cannot be followed)";

/** A name on the disk, with no link above it. */
interface PathNode {
  path: string;
  type: "file" | "folder" | "link" | "missing" | "tooLong";
  parent?: PathNode;
  children?: Map<string, PathNode>;
}

function typeOf(path: string, name: string): PathNode["type"] {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return !stats ? "missing" : stats.isSymbolicLink() ? "link" : stats.isDirectory() ? "folder" : "file";
  } catch (error) {
    // Through links, a program can reach a folder whose absolute path is too long for us to look at.
    const isName = Buffer.byteLength(name) <= MAX_NAME_BYTES;
    return isName && (error as NodeJS.ErrnoException).code === "ENAMETOOLONG" ? "tooLong" : "missing";
  }
}

function pathUnder(folder: string, name: string): string {
  return folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}

function childOf(parent: PathNode, name: string, budget: Budget): PathNode {
  let child = parent.children?.get(name);
  if (child) return child;
  budget.spend(1);
  const path = pathUnder(parent.path, name);
  // The links under /proc lead to different places for us and for the agent, so it is never entered.
  child = { path, type: parent.type === "folder" && path !== "/proc" ? typeOf(path, name) : "missing", parent };
  parent.children ??= new Map();
  parent.children.set(name, child);
  return child;
}

/** Resolves paths, and looks at each name on the way only once. Make a new one to see later changes. */
export class PathResolver {
  readonly #roots = new Map<string, PathNode>();
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /**
   * Goes name by name, as the system does. `realpath` alone fails on a file that is yet to be made, even through a
   * dangling link, and `path.resolve` folds `link/..` away.
   */
  real(path: string, cwd: string): string {
    const remaining: string[] = [];
    const missing: string[] = [];
    let links = 0;
    const enter = (next: string, from?: PathNode): PathNode => {
      const { root } = parse(next);
      for (const name of next.slice(root.length).split(separator).reverse())
        if (name && name !== ".") remaining.push(name);
      return from && !root ? from : this.#root(sep === "/" ? root : resolve(from?.path ?? "", root));
    };
    let reached = enter(isAbsolute(path) ? path : `${cwd}/${path}`);
    for (let name = remaining.pop(); name; name = remaining.pop()) {
      if (name === "..") {
        if (missing.pop() === undefined) reached = reached.parent ?? reached;
        continue;
      }
      const next = missing.length ? undefined : childOf(reached, name, this.#budget);
      if (next?.path === "/proc" && remaining.includes("..")) return UNRESOLVABLE;
      if (next?.type === "tooLong" || (next?.type === "link" && ++links > MAX_LINKS)) return UNRESOLVABLE;
      if (!next || next.type === "missing") missing.push(name);
      else if (next.type === "link") reached = enter(attempt(() => readlinkSync(next.path)) ?? UNRESOLVABLE, reached);
      else reached = next;
    }
    const found = withDiskCase(reached.path);
    return missing.length ? pathUnder(found, missing.join("/")) : found;
  }

  #root(written: string): PathNode {
    const root = this.#roots.get(written) ?? { path: written.replaceAll(sep, "/"), type: "folder" };
    this.#roots.set(written, root);
    return root;
  }
}

/** Where letter case does not matter, this gives each name as the disk spells it. */
function withDiskCase(path: string): string {
  return process.platform === "linux" ? path : (attempt(() => realpathSync.native(path).replaceAll(sep, "/")) ?? path);
}
