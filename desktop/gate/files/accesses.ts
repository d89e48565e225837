import { nameOf } from "../../../shared/place.ts";
import type { FileAccess } from "../flags/paths.ts";
import { type FileUsage, fileUsages, programFolders } from "../programs/files.ts";
import { folderOptions, subcommandDepth } from "../programs/syntax.ts";
import { under } from "../shell/folders.ts";
import { type Option, optionsAmong, rowFor } from "../shell/invocation.ts";
import type { Part } from "../shell/part.ts";
import type { Launch } from "../shell/unwrap.ts";
import { pathOf, type Word } from "../shell/word.ts";
import { keepsOperands, type PathWord, pathsAmong, pathWordsOf } from "./operands.ts";
import type { DiskView } from "./view.ts";

/** The names that a source takes under the target. `dir/.` is its entries, and to rsync and BSD's cp so is `dir/`. */
function namesOf(
  { named, real }: FileAccess,
  options: Option[],
  isFolder: boolean,
  view: DiskView,
): string[] | undefined {
  const own = optionsAmong(options, "--parents --relative").length ? named : nameOf(named.replace(/\/+$/, ""));
  const merges = !isFolder || /(^|\/)\.{0,2}$/.test(named) || optionsAmong(options, "-T --no-target-directory").length;
  const entries = merges || own[0] === "." ? view.entries(real) : [];
  if (!entries) return undefined;
  // What is guarded lies at most one level down in a hidden folder, as `.vscode/tasks.json` does.
  const inside = (name: string): string[] =>
    name[0] === "." ? (view.entries(`${real}/${name}`) ?? []).map((entry) => `${name}/${entry}`) : [];
  const merged = merges ? entries.flatMap((name) => [name, ...inside(name)]) : [];
  if (!isFolder || /^\.{0,2}$/.test(own)) return merged;
  return [own, ...(own[0] === "." ? entries.map((entry) => `${own}/${entry}`) : []), ...merged];
}

/** What a copy or a move writes under its target. None: there is too much to list. */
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
      found.push({ named: `${target.named}/${name}`, real, use: "writes", under: target.real });
    }
  }
  return found;
}

const MOST_FOLDER_OPTIONS = 16;

const unlisted: { row: FileUsage; depth: number } = { row: { operands: "unknown" }, depth: 0 };

/** All that a part does on this machine's disk, as far as its words say. */
export interface FileEffects {
  accesses: FileAccess[];
  /** One for each launch that deletes: whether it takes whole folders, and what it names. */
  deletes: { recursive: boolean; accesses: FileAccess[] }[];
  /** The real folders that it could run in. */
  folders: string[];
  /** Why what is on the disk keeps it from being literal. */
  notLiteral?: string;
}

interface Trace {
  view: DiskView;
  effects: FileEffects;
  folder: string;
}

function pathsFor(word: Word, { view, effects, folder }: Trace): string[] {
  if (!word.glob) return [pathOf(word)];
  const matches = view.expand(pathOf(word, word.glob), folder);
  const climbs = (path: string): boolean => nameOf(path) === ".." && nameOf(word.text) !== "..";
  if (!matches) effects.notLiteral ??= "has a glob that matches too much to check";
  if (word.text[0] !== "." && matches?.some((path) => /^(\.\/)?-/.test(path)))
    effects.notLiteral ??= "has a glob that matches a name like an option";
  if (matches?.some(climbs)) effects.notLiteral ??= "has a glob that some shells match to the parent folder";
  const paths = matches?.filter((path) => !climbs(path)) ?? [];
  return paths.length ? paths.map((path) => pathOf(word, path)) : [pathOf(word)];
}

/** Deleting a link removes the link, unless a slash follows its name. */
function realEntry(path: string, view: DiskView): string {
  const name = nameOf(path);
  if (name === path || /^\.{0,2}$/.test(name)) return view.real(path);
  return `${view.real(path.slice(0, -name.length)).replace(/\/$/, "")}/${name}`;
}

function access(named: PathWord[], trace: Trace, recursive = false): FileAccess[] {
  const { view, effects, folder } = trace;
  const accesses = pathsAmong(named, view).flatMap(({ word, use }) =>
    pathsFor(word, trace).map((path): FileAccess => {
      const real = use === "deletes" ? realEntry(under(folder, path), view) : view.real(under(folder, path));
      return { named: path, real, use, recursive, guessed: !word.known && /[$`…{]/.test(word.text) };
    }),
  );
  for (const each of accesses) effects.accesses.push(each);
  return accesses;
}

/** A program's own path counts as a file that it uses, unless it leads to where programs are installed. */
function programFile({ words: [word], isScript }: Launch, { view, folder }: Trace): PathWord[] {
  if (!word || (!isScript && !word.text.includes("/"))) return [];
  const path = under(folder, pathOf(word));
  const isInstalled = [view.real(path), realEntry(path, view)].some((real) => programFolders.test(real));
  return isInstalled ? [] : [{ word, use: isScript ? "reads" : "names" }];
}

/** A glob in any other place than a file's could stand for several words, and so shift all that follow. */
function hasMisplacedGlob(launch: Launch, usage: FileUsage, depth: number, { view, folder }: Trace): boolean {
  const { words, options, operands, program } = launch;
  const pattern = usage.patternUnless === undefined ? undefined : operands[depth];
  const subcommand = subcommandDepth.has(program) ? operands[0] : undefined;
  const others = [pattern, subcommand, ...options.flatMap(({ at, value }) => [words[at], value])];
  return others.some((word) => word?.glob && view.expand(pathOf(word, word.glob), folder)?.length !== 0);
}

function traceLaunch(launch: Launch, trace: Trace): void {
  const { view, effects } = trace;
  const { row: usage, depth } = rowFor(fileUsages, launch) ?? unlisted;
  const options = launch.options.filter(({ at }) => at < launch.end);
  const recursive = usage.recursive === true || optionsAmong(options, usage.recursive).length > 0;
  const deletes = usage.operands === "deletes" && !keepsOperands(options, usage);
  if (hasMisplacedGlob(launch, usage, depth, trace)) effects.notLiteral ??= "has a glob where no file is expected";
  if (launch.remote) {
    if (deletes) effects.deletes.push({ recursive, accesses: [] });
    return;
  }
  access(programFile(launch, trace), trace);

  // After git's subcommand, `-C` means something else.
  const before = launch.program === "git" ? (launch.operands[0]?.at ?? launch.end) : launch.end;
  const moves = new Set(optionsAmong(options, folderOptions.get(launch.program)).filter(({ at }) => at < before));
  if (moves.size > MOST_FOLDER_OPTIONS) effects.notLiteral ??= "runs in a folder that cannot be known";
  else for (const { value } of moves) trace.folder = value ? under(trace.folder, pathOf(value)) : trace.folder;
  effects.folders.push(view.real(trace.folder));

  const others = options.filter((option) => !moves.has(option));
  const accesses = access(pathWordsOf(launch, others, usage, depth), trace, recursive);
  const written = usage.copiesInto ? copyTargets(accesses, options, view) : [];
  if (!written) effects.notLiteral ??= "copies too much to check";
  for (const each of written ?? []) effects.accesses.push(each);
  if (deletes) effects.deletes.push({ recursive, accesses: accesses.filter(({ use }) => use === "deletes") });
}

export function effectsOf(part: Part, view: DiskView): FileEffects {
  const effects: FileEffects = { accesses: [], deletes: [], folders: [] };
  const files = part.files.map(({ word, writes }): PathWord => ({ word, use: writes ? "writes" : "reads" }));
  for (const folder of part.folders ?? ["."]) {
    const trace = { view, effects, folder };
    if (!part.launches[0]?.remote) access(files, trace);
    for (const launch of part.launches) traceLaunch(launch, trace);
  }
  // Which files a delete hits depends on a folder that we do not know.
  if (!part.folders) for (const { accesses } of effects.deletes) for (const each of accesses) each.guessed = true;
  return effects;
}
