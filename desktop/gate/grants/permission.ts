import type { Scope } from "../../../shared/mode.ts";
import { isAbsolute, isWithin, type Place, shownPath } from "../../../shared/place.ts";
import { oneLine, quoteWords } from "../../../shared/text.ts";

/**
 * One thing that a grant allows, or that a call needs. Paths are real. One inside the workspace is relative to it, so
 * that it holds in every worktree of the project. Outside the workspace, to edit a folder is to work in it.
 */
export type Permission =
  /** `outside` has the causes of the amber flags that the command raised when it was granted. */
  | { type: "command"; command: string; folder: string; outside?: string[] }
  | { type: "family"; name: string }
  | { type: "file" | "folder"; use: "read" | "edit"; path: string }
  | { type: "push"; remote: string; url: string; branch: string }
  /** `repository` is `owner/name`, or a repository's folder, or `*` for calls that name a thread only by its id. */
  | { type: "threads"; repository: string }
  | { type: "host"; host: string }
  | { type: "tool"; tool: string; server?: string }
  | { type: "server"; server: string }
  | { type: "all"; of: "command" | "edit" };

/** How version 1 of the state stored a grant. Its paths are absolute, and it covers only what it covered then. */
type LegacyCovering =
  | Extract<Permission, { type: "command" | "host" | "tool" | "server" | "all" }>
  | { type: "families"; prefixes: string[][] }
  | { type: "files" | "folders"; of: "edit" | "read"; paths: string[] };

/** What a grant covers, as plain JSON. */
export type Covering = ({ permissions: Permission[] } | LegacyCovering) & { leavesSandbox?: boolean };

export interface Grant {
  id: string;
  scope: Scope;
  covering: Covering;
}

/** The family of every delete that raises no red flag. */
export const harmlessDeletes = "rm of build output, or of the run's own temporary files";

export function permissionsOf(covering: Covering, place: Pick<Place, "workspace">): Permission[] {
  if ("permissions" in covering) return covering.permissions;
  switch (covering.type) {
    case "families":
      return covering.prefixes.map((words) => ({ type: "family", name: quoteWords(words) }));
    case "files":
    case "folders": {
      const type = covering.type === "files" ? "file" : "folder";
      return covering.paths.map((path) => ({ type, use: covering.of, path: shownPath(path, place) }));
    }
    case "command":
      return [{ ...covering, folder: shownPath(covering.folder, place) }];
    default:
      return [covering];
  }
}

/** Whether one permission allows all that another does. */
export function includes(held: Permission, other: Permission): boolean {
  switch (held.type) {
    case "command":
      return (
        other.type === "command" &&
        other.command === held.command &&
        other.folder === held.folder &&
        (other.outside ?? []).every((cause) => held.outside?.includes(cause))
      );
    case "family":
      return other.type === "family" && other.name === held.name;
    case "file":
    case "folder":
      if ((other.type !== "file" && other.type !== "folder") || (held.use === "read" && other.use === "edit"))
        return false;
      return held.type === "folder"
        ? isWithin(other.path, held.path)
        : other.type === "file" && other.path === held.path;
    case "push":
      return other.type === "push" && other.url === held.url && other.branch === held.branch;
    case "threads":
      return other.type === "threads" && other.repository === held.repository;
    case "host":
      return other.type === "host" && other.host === held.host;
    case "tool":
      return other.type === "tool" && other.tool === held.tool && other.server === held.server;
    case "server":
      return (other.type === "tool" || other.type === "server") && other.server === held.server;
    case "all":
      return other.type === "all" && other.of === held.of;
  }
}

/** The permissions that no other one in the list includes. */
export function widest(permissions: Permission[]): Permission[] {
  return permissions.reduce<Permission[]>(
    (kept, each) =>
      kept.some((other) => includes(other, each)) ? kept : [...kept.filter((other) => !includes(each, other)), each],
    [],
  );
}

export function listed(items: string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}

/** A folder in the workspace that is named `~` must not pass for the home. */
function shown(path: string): string {
  return path.replace(/^~/, "./~");
}

/** A permission in words: a prefix that several can share, and the rest. */
function phraseOf(permission: Permission, place: Place): [string, string] {
  switch (permission.type) {
    case "command":
      return [
        "exactly",
        `${oneLine(permission.command, 200)}, in ${permission.folder === "." ? place.name : permission.folder}`,
      ];
    case "family":
      return ["every", permission.name];
    case "file":
      return [permission.use === "edit" ? "edits to" : "reading", shown(permission.path)];
    case "folder": {
      const edits = isAbsolute(permission.path) ? "working in" : "edits to files under";
      return [permission.use === "edit" ? edits : "reading files under", `${shown(permission.path)}/`];
    }
    case "push":
      return ["pushing", `${permission.branch} to ${permission.remote}, without force`];
    case "threads": {
      const { repository } = permission;
      if (repository === "*") return ["writing to", "any pull request or issue through GraphQL"];
      return ["writing to the pull requests and issues of", repository === "." ? place.name : repository];
    }
    case "host":
      return ["every fetch from", permission.host];
    case "tool":
      return ["every use of", permission.tool];
    case "server":
      return ["every tool of", `the ${permission.server} server`];
    case "all":
      return ["all", `${permission.of === "edit" ? "edits" : "plain commands"} that are not flagged`];
  }
}

/** "Every git add and git commit; pushing fix to origin, without force". */
export function describe(permissions: Permission[], place: Place): string {
  const phrases = new Map<string, string[]>();
  for (const [start, own] of permissions.map((each) => phraseOf(each, place))) {
    phrases.set(start, [...(phrases.get(start) ?? []), own]);
  }
  const text = [...phrases].map(([start, items]) => `${start} ${listed(items)}`).join("; ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}
