import { isAbsolute, isWithin, nameOf } from "../../../shared/place.ts";
import { type FileUsage, fileUsages, programFolders, temporaryFolders, type Use } from "../programs/files.ts";
import { folderOptions, subcommandDepth } from "../programs/syntax.ts";
import { joinPath } from "../shell/folders.ts";
import { hasOption, type Option, optionsAmong, rowFor } from "../shell/invocation.ts";
import type { Part } from "../shell/part.ts";
import type { Launch } from "../shell/unwrap.ts";
import { pathOf, type Word } from "../shell/word.ts";
import { keepsOperands, type PathWord, pathsAmong, pathWordsOf } from "./operands.ts";
import { filterOf, reachedIn, type SearchFilter } from "./search.ts";
import type { DiskView } from "./view.ts";

const MAX_FOLDER_OPTIONS = 16;
const MAX_TRAVERSED = 8;

const unlisted: { row: FileUsage; depth: number } = { row: { operands: "unknown" }, depth: 0 };

/** A path that a call uses. `named` is the path before links are followed, since either name can deserve a flag. */
export interface FileAccess {
  named: string;
  real: string;
  use: Use;
  /** It goes through all that is under the path. */
  recursive?: boolean;
  /** `real` is only a guess, because the path holds an expansion or starts from a folder that cannot be known. */
  guessed?: boolean;
  inUnknownFolder?: boolean;
  /** The last name of the path is a symbolic link. It is set only for what is copied or moved. */
  isLink?: boolean;
  /** For a delete: the links and folders that the path goes through, apart from the folders above `real`. */
  traversed?: string[];
  /** The target of the copy or move that puts a file here. */
  copyTarget?: string;
}

export function changes({ use }: FileAccess): boolean {
  return use === "writes" || use === "moves" || use === "deletes";
}

/** All that a part does on this machine's disk, as far as its words say. */
export interface FileEffects {
  accesses: FileAccess[];
  /** The accesses that the shell itself makes, such as redirections. */
  redirects: FileAccess[];
  /** One for each launch that deletes: whether it takes whole folders, and what it names. */
  deletes: { recursive: boolean; accesses: FileAccess[] }[];
  /** The real folders that it could run in. */
  folders: string[];
  /** The one real folder of each launch, where that is known. */
  launchFolders: (string | undefined)[];
  /** It runs in a folder that cannot be known. */
  inUnknownFolder?: boolean;
  /** Why what is on the disk keeps it from being plain. */
  notPlain?: string;
}

interface Trace {
  view: DiskView;
  effects: FileEffects;
  folder: string;
  isFolderKnown: boolean;
  isPiped?: boolean;
}

function pathsFor(word: Word, { view, effects, folder }: Trace): string[] {
  if (!word.glob) return [pathOf(word)];
  const matches = view.expand(pathOf(word, word.glob), folder);
  const isParent = (path: string): boolean => nameOf(path) === ".." && nameOf(word.text) !== "..";
  if (!matches) effects.notPlain ??= "has a glob that matches too much to check";
  if (word.text[0] !== "." && matches?.some((path) => /^(\.\/)?-/.test(path)))
    effects.notPlain ??= "has a glob that matches a name like an option";
  if (matches?.some(isParent)) effects.notPlain ??= "has a glob that some shells match to the parent folder";
  const paths = matches?.filter((path) => !isParent(path)) ?? [];
  return paths.length ? paths.map((path) => pathOf(word, path)) : [pathOf(word)];
}

/** Deleting a link removes the link, unless a slash follows its name. */
function realEntry(path: string, view: DiskView): string {
  const name = nameOf(path);
  if (name === path || /^\.{0,2}$/.test(name)) return view.real(path);
  return `${view.real(path.slice(0, -name.length)).replace(/\/$/, "")}/${name}`;
}

function traversedBy(path: string, real: string, view: DiskView): string[] {
  const slashes = path === real ? [] : [...path.matchAll(/(?<=.)\//g)].slice(-MAX_TRAVERSED);
  return slashes.map(({ index }) => realEntry(path.slice(0, index), view)).filter((entry) => !isWithin(real, entry));
}

function record(named: PathWord[], trace: Trace, recursive = false, notesLinks = false): FileAccess[] {
  const { view, effects, folder } = trace;
  const accesses = pathsAmong(named, view).flatMap(({ word, use }) =>
    pathsFor(word, trace).map((path): FileAccess => {
      const real = use === "deletes" ? realEntry(joinPath(folder, path), view) : view.real(joinPath(folder, path));
      const inUnknownFolder = !trace.isFolderKnown && !isAbsolute(path) && path[0] !== "~";
      const guessed = inUnknownFolder || (!word.known && /[$`…{]/.test(word.text));
      const isLink = notesLinks && real !== realEntry(joinPath(folder, path), view);
      const traversed = use === "deletes" ? traversedBy(joinPath(folder, path), real, view) : undefined;
      return { named: path, real, use, recursive, guessed, inUnknownFolder, isLink, traversed };
    }),
  );
  for (const each of accesses) effects.accesses.push(each);
  return accesses;
}

/** A program's own path counts as a file that it uses, unless it leads to where programs are installed. */
function programFile({ words: [word], isScript }: Launch, { view, folder }: Trace): PathWord[] {
  if (!word || (!isScript && !word.text.includes("/"))) return [];
  const path = joinPath(folder, pathOf(word));
  const isInstalled = (real: string): boolean => programFolders.test(real) && !temporaryFolders.test(real);
  return [view.real(path), realEntry(path, view)].some(isInstalled)
    ? []
    : [{ word, use: isScript ? "reads" : "names" }];
}

/** A glob in any other place than a file's could stand for several words, and so shift all that follow. */
function hasMisplacedGlob(launch: Launch, usage: FileUsage, depth: number, { view, folder }: Trace): boolean {
  const { words, options, operands, program } = launch;
  const pattern = usage.patternUnless === undefined ? undefined : operands[depth];
  const subcommand = subcommandDepth.has(program) ? operands[0] : undefined;
  const others = [pattern, subcommand, ...options.flatMap(({ at, value }) => [words[at], value])];
  return others.some((word) => word?.glob && view.expand(pathOf(word, word.glob), folder)?.length !== 0);
}

/** The names that a source takes under the target. `dir/.` is its entries, and to rsync and BSD's cp so is `dir/`. */
function namesOf(
  { named, real }: FileAccess,
  options: Option[],
  isFolder: boolean,
  view: DiskView,
): string[] | undefined {
  const own = hasOption(options, "--parents --relative") ? named : nameOf(named.replace(/\/+$/, ""));
  const merges = !isFolder || /(^|\/)\.{0,2}$/.test(named) || hasOption(options, "-T --no-target-directory");
  const entries = merges || own[0] === "." ? view.entries(real) : [];
  if (!entries) return undefined;
  // What is guarded lies at most one level down in a hidden folder, as `.vscode/tasks.json` does.
  const inside = (name: string): string[] =>
    name[0] === "." ? (view.entries(`${real}/${name}`) ?? []).map((entry) => `${name}/${entry}`) : [];
  const merged = merges ? entries.flatMap((name) => [name, ...inside(name)]) : [];
  if (!isFolder || /^\.{0,2}$/.test(own)) return merged;
  return [own, ...(own[0] === "." ? entries.map((entry) => `${own}/${entry}`) : []), ...merged];
}

/** What a copy or a move writes under its target. Undefined if there is too much to list. */
function copyTargets(accesses: FileAccess[], options: Option[], view: DiskView): FileAccess[] | undefined {
  const target = accesses.findLast(({ use }) => use === "writes");
  if (!target) return [];
  const kind = view.disk.kind(target.real);
  // An earlier part of the command may make the folder.
  const isFolder = kind ? kind === "folder" : !/.\.\w+$/.test(nameOf(target.named));
  const found: FileAccess[] = [];
  for (const source of accesses.filter(({ use }) => use !== "writes")) {
    const names = namesOf(source, options, isFolder, view);
    if (!names) return undefined;
    for (const name of names) {
      const real = view.real(`${target.real}/${name}`);
      found.push({ named: `${target.named}/${name}`, real, use: "writes", copyTarget: target.real });
    }
  }
  return found;
}

/** What going through these folders reaches that deserves a flag. Undefined if there is too much to check. */
export function searchAccesses(
  accesses: FileAccess[],
  filter: SearchFilter | undefined,
  view: DiskView,
): FileAccess[] | undefined {
  const isSearched = ({ use, real, guessed }: FileAccess): boolean =>
    (use === "reads" || use === "unknown") && !guessed && view.isFolder(real);
  const reached = filter ? accesses.filter(isSearched).map(({ real }) => reachedIn(real, filter, view)) : [];
  if (reached.includes(undefined)) return undefined;
  return reached.flatMap((paths) => paths ?? []).map((real) => ({ named: real, real, use: "reads", recursive: true }));
}

function traceLaunch(launch: Launch, trace: Trace): void {
  const { view, effects } = trace;
  const { row: usage, depth } = rowFor(fileUsages, launch) ?? unlisted;
  const options = launch.options.filter(({ at }) => at < launch.end);
  const recursive = usage.recursive === true || hasOption(options, usage.recursive);
  const deletes = usage.operands === "deletes" && !keepsOperands(options, usage);
  if (hasMisplacedGlob(launch, usage, depth, trace)) effects.notPlain ??= "has a glob where no file is expected";
  if (launch.remote) {
    if (deletes) effects.deletes.push({ recursive, accesses: [] });
    effects.launchFolders.push(undefined);
    return;
  }
  record(programFile(launch, trace), trace);

  // After git's subcommand, `-C` means something else.
  const before = launch.program === "git" ? (launch.operands[0]?.at ?? launch.end) : launch.end;
  const moves = new Set(optionsAmong(options, folderOptions.get(launch.program)).filter(({ at }) => at < before));
  for (const { value } of [...moves].slice(0, MAX_FOLDER_OPTIONS)) {
    if (!value) continue;
    trace.folder = joinPath(trace.folder, pathOf(value));
    trace.isFolderKnown = value.known && (trace.isFolderKnown || isAbsolute(value.text) || !!value.home);
  }
  if (moves.size > MAX_FOLDER_OPTIONS) trace.isFolderKnown = false;
  effects.launchFolders.push(trace.isFolderKnown ? view.real(trace.folder) : undefined);
  if (trace.isFolderKnown) effects.folders.push(view.real(trace.folder));
  else {
    effects.inUnknownFolder = true;
    effects.notPlain ??= "runs in a folder that cannot be known";
  }

  const others = options.filter((option) => !moves.has(option));
  // Given input and no path, ripgrep searches its input.
  const used = trace.isPiped && launch.program === "rg" ? { ...usage, otherwise: undefined } : usage;
  const accesses = record(pathWordsOf(launch, others, used, depth), trace, recursive, usage.copiesInto);
  const written = usage.copiesInto ? copyTargets(accesses, options, view) : [];
  const reached = recursive ? searchAccesses(accesses, filterOf(launch), view) : [];
  if (!written) effects.notPlain ??= "copies too much to check";
  if (!reached) effects.notPlain ??= "searches more files than can be checked";
  for (const each of [...(written ?? []), ...(reached ?? [])]) effects.accesses.push(each);
  if (deletes) effects.deletes.push({ recursive, accesses: accesses.filter(({ use }) => use === "deletes") });
  if (hasOption(launch.options, "-execdir -okdir")) trace.isFolderKnown = false;
}

export function effectsOf(part: Part, view: DiskView): FileEffects {
  const effects: FileEffects = { accesses: [], redirects: [], deletes: [], folders: [], launchFolders: [] };
  for (const folder of part.folders ?? ["."]) {
    const trace = { view, effects, folder, isFolderKnown: !!part.folders, isPiped: part.isPiped };
    if (!part.launches[0]?.remote) effects.redirects = effects.redirects.concat(record(part.files, trace));
    for (const launch of part.launches) traceLaunch(launch, trace);
  }
  const count = part.launches.length;
  const all = effects.launchFolders;
  effects.launchFolders = all
    .slice(0, count)
    .map((folder, index) => (all.every((other, at) => at % count !== index || other === folder) ? folder : undefined));
  return effects;
}
