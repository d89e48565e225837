import { isWorkingTree, pathsOf, shownPath } from "../../shared/place.ts";
import type { Call } from "../../shared/request.ts";
import { changes, effectsOf, type FileAccess, type FileEffects, searchAccesses } from "./files/accesses.ts";
import { fileIn } from "./files/operands.ts";
import type { SearchFilter } from "./files/search.ts";
import type { DiskView } from "./files/view.ts";
import { flagsOfPart, lacksProgram, OtherParts } from "./flags/commands.ts";
import type { PartFlag } from "./flags/flag.ts";
import { deleteFlags, discardFlags, pathFlags } from "./flags/paths.ts";
import { familyOf } from "./grants/family.ts";
import type { Permission } from "./grants/permission.ts";
import { lockFiles } from "./programs/files.ts";
import { networkClients } from "./programs/plain.ts";
import { isEditor, isReadOnly } from "./read-only.ts";
import { commandsIn } from "./rules/check.ts";
import type { Part } from "./shell/part.ts";
import { anyPattern } from "./shell/pattern.ts";
import { readCommand } from "./shell/script.ts";
import { knownWord, type Word } from "./shell/word.ts";

/** One thing to judge: a part of a command, or the whole of any other call. */
export interface Operation {
  /** Its column in the table of modes in docs/rules.md. */
  category: "read" | "edit" | "command" | "tool";
  flags: PartFlag[];
  accesses: FileAccess[];
  /** What grants must permit for it, besides its amber flags. If this is missing, only a grant for the exact command or the tool covers it. */
  needs?: Permission[];
  part?: Part;
  /** The real folder that each of the part's launches runs in, where that is known. */
  folders?: (string | undefined)[];
  /** Why no rule or mode covers it. */
  notPlain?: string;
  network?: boolean;
}

const isListedClient = anyPattern(networkClients);

function isNetworkClient({ launches }: Part): boolean {
  const isAddress = /^(--?[\w-]+=)?[a-z][\w+]*:\/\/(?!(localhost|127\.0\.0\.1)(:\d+)?(\/|$))/i;
  return launches.some((launch) => isListedClient(launch) || launch.words.some(({ text }) => isAddress.test(text)));
}

/** The permissions for these paths inside the workspace. Those outside it are what their flags need. */
function pathNeeds(accesses: FileAccess[], use: "read" | "edit", view: DiskView): Permission[] {
  return accesses
    .filter(({ real }) => view.isInside(real))
    .map(({ real }) => ({
      type: view.isFolder(real) ? "folder" : "file",
      use,
      path: shownPath(real, view.place),
    }));
}

/** A project with a lock file has chosen its tools, even where they are not installed yet, as in a new worktree. */
function hasLockFile({ folders = [] }: Part, view: DiskView): boolean {
  const isIn = (folder: string): boolean => [...lockFiles].some((name) => view.disk.kind(`${folder}/${name}`));
  return folders.every((folder) => view.upwards(view.real(folder)).some(isIn));
}

function needsOfPart(
  part: Part,
  effects: FileEffects,
  flags: PartFlag[],
  onlyReads: boolean,
  view: DiskView,
): Permission[] | undefined {
  const redirects = pathNeeds(effects.redirects.filter(changes), "edit", view);
  if (!onlyReads && !part.environment.length && isEditor(part, effects, view)) {
    // A copy into a folder writes only what lands there, and any other copy only its target.
    const isWritten = (each: FileAccess): boolean =>
      changes(each) && (each.copyTarget ? view.isFolder(each.copyTarget) : !view.isFolder(each.real));
    return pathNeeds(effects.accesses.filter(isWritten), "edit", view);
  }
  // A push and a post have permissions of their own, and reading needs none beside those for its paths.
  const isCoveredByFlags =
    flags.some(({ kind }) => kind === "publishes") || (onlyReads && flags.length + redirects.length > 0);
  if (isCoveredByFlags || !part.launches.length || (onlyReads && part.launches[0]?.program === "cd")) return redirects;
  const name = lacksProgram(part, view) && !hasLockFile(part, view) ? undefined : familyOf(part);
  return name ? [{ type: "family", name }, ...redirects] : undefined;
}

export function operationOfPart(part: Part, view: DiskView, others = new OtherParts([part])): Operation {
  const effects = effectsOf(part, view);
  const unclear = part.notPlain ?? effects.notPlain;
  const onlyReads = !unclear && !part.environment.length && (!part.launches.length || isReadOnly(part, effects, view));
  const flags = flagsOfPart(part, effects, view, others, onlyReads).map((flag) => ({ ...flag, span: part.span }));
  const notPlain = unclear ?? part.grantOnly;
  const reads = onlyReads && !notPlain && !flags.length;
  return {
    category: reads ? "read" : "command",
    flags,
    accesses: effects.accesses,
    needs: unclear ? undefined : needsOfPart(part, effects, flags, onlyReads, view),
    part,
    folders: effects.launchFolders,
    notPlain,
    network: !reads && isNetworkClient(part),
  };
}

function operationsOfCommand(command: string, foreignShell: boolean | undefined, view: DiskView): Operation[] {
  const { userHome, workspace, cwd, oldBash } = view.place;
  const lookUp = (name: string, folder?: string): Word | undefined => {
    if (name === "HOME") return /\s/.test(userHome) ? undefined : { text: "~", known: true, home: true };
    if (name === "PWD") return folder === "." ? knownWord(view.cwd) : undefined;
    const isTop = name === "$(git rev-parse --show-toplevel)" && folder === "." && view.cwd === cwd;
    return isTop && isWorkingTree(workspace, view.disk) ? knownWord(workspace) : undefined;
  };
  const isFolder = (path: string): boolean => view.isFolder(view.real(path));
  const parts = readCommand(command, foreignShell, { isFolder, lookUp, oldBash });
  const others = new OtherParts(parts);
  return parts.map((part) => {
    const operation = operationOfPart(part, view, others);
    others.noteJudged(part);
    return operation;
  });
}

/** One tool takes a leading `~` for the user's home and another for a folder of that name, so both count. */
function accessesAt(path: string, use: FileAccess["use"], view: DiskView, recursive = use === "reads"): FileAccess[] {
  const readings = /^~(\/|$)/.test(path) ? [path, `./${path}`] : [path[0] === "~" ? `./${path}` : path];
  return readings.map((each) => ({ named: path, real: view.real(each), use, recursive }));
}

function onFiles(category: Operation["category"], accesses: FileAccess[], view: DiskView): Operation {
  const deleted = accesses.filter(({ use }) => use === "deletes");
  const flags = [
    ...(deleted.length ? deleteFlags(deleted, false, view) : []),
    ...discardFlags(accesses, view),
    ...accesses.flatMap((access) => pathFlags(access, view, true)),
  ];
  return { category, accesses, flags, needs: pathNeeds(accesses, category === "edit" ? "edit" : "read", view) };
}

/** What a reading tool reads under a folder. Of one that we do not know, we assume everything. */
function filterOfTool({ tool, input }: Call): SearchFilter | undefined {
  if (/^(glob|ls|list\w*)$/i.test(tool)) return undefined;
  const glob = input?.glob ?? input?.include;
  return /^grep$/i.test(tool) ? { skipsIgnored: true, globs: typeof glob === "string" ? glob.split(/\s+/) : [] } : {};
}

/** A URL has a host only if every parser would agree on it, so not with a user name or a backslash before the path. */
function hostOf(url: string): string | undefined {
  const isPlain = /^https?:\/\/[^/\\@\s?#]+([/?#]|$)/i.test(url) && URL.canParse(url);
  return isPlain ? new URL(url).host : undefined;
}

export function operationsOf(call: Call, view: DiskView): Operation[] {
  switch (call.kind) {
    case "command":
      return operationsOfCommand(call.command, call.foreignShell, view);
    case "edit": {
      const accesses = call.changes.flatMap((change) => {
        const paths = pathsOf(change);
        const use = change.type === "delete" ? "deletes" : paths.length > 1 ? "moves" : "writes";
        // A change that we cannot see may be to anything under its path.
        return paths.flatMap((path, index) => accessesAt(path, index ? "writes" : use, view, change.type === "opaque"));
      });
      return [onFiles("edit", accesses, view)];
    }
    case "read": {
      const named = (call.paths.length ? call.paths : ["."]).flatMap((path) => accessesAt(path, "reads", view));
      const reached = searchAccesses(named, filterOfTool(call), view);
      const operation = onFiles(reached ? "read" : "tool", [...named, ...(reached ?? [])], view);
      return [reached ? operation : { ...operation, notPlain: "searches more files than can be checked" }];
    }
    case "fetch": {
      const file = fileIn(call.url);
      const host = hostOf(call.url);
      const operation = onFiles("tool", file ? accessesAt(file, "reads", view) : [], view);
      return [{ ...operation, needs: host ? [{ type: "host", host }] : undefined }];
    }
    case "tool": {
      // A grant for a tool that runs commands must not let through what a shell's would not.
      const commands = commandsIn(call).commands.filter((command) => /\s/.test(command));
      const raised = commands
        .flatMap((command) => operationsOfCommand(command, false, view))
        .flatMap(({ flags }) => flags);
      const flags = raised.filter(({ kind }) => kind !== "outside").map(({ span, ...flag }) => flag);
      return [{ category: "tool", flags, accesses: [] }];
    }
    case "webSearch":
      return [{ category: "read", flags: [], accesses: [] }];
    case "child":
      return [{ category: "command", flags: [], accesses: [] }];
  }
}
