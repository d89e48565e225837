import { commonTextOptions, credentialSamples, type FileUsage, harmlessDevices, type Use } from "../programs/files.ts";
import { hasOption, isListed, type Option } from "../shell/invocation.ts";
import type { Launch } from "../shell/unwrap.ts";
import { hasWildcard, matchesWildcard, wildcardsIn } from "../shell/wildcard.ts";
import type { Word } from "../shell/word.ts";
import type { DiskView } from "./view.ts";

const MAX_PATH_LENGTH = 4096;

/** A word that names a file, and what the program does with that file. */
export interface PathWord {
  word: Word;
  use: Use;
}

function pathWord(text: string, known = true): Word {
  return { text, known, home: text[0] === "~" };
}

function useOfValue({ name }: Option, usage: FileUsage, { wrapper }: Launch): Use | undefined {
  if (
    commonTextOptions.has(name) ||
    [usage.textOptions, wrapper?.code, wrapper?.script].some((list) => isListed(name, list))
  ) {
    return undefined;
  }
  if (isListed(name, usage.outputs)) return "writes";
  if (isListed(name, usage.inputs)) return "reads";
  return usage.operands === "names" || usage.operands === "reads" ? usage.operands : "unknown";
}

/** The files that a filter such as `--include='.en?'` or `-L1,9:.env` names, or that it singles out among credentials. */
function selected({ text, known }: Word): PathWord[] {
  if (text[0] === "!" || text.length > MAX_PATH_LENGTH) return [];
  return wildcardsIn(text).flatMap((whole) => {
    const glob = whole.replace(/^.*[:/]/s, "");
    const picks = (each: string): boolean => matchesWildcard(glob.toLowerCase(), each);
    const credential = hasWildcard(glob) && !picks("notes.txt") ? [...credentialSamples].filter(picks).slice(0, 1) : [];
    const found = hasWildcard(glob) ? credential : [glob];
    return found.map((each): PathWord => ({ word: { text: each, known }, use: "reads" }));
  });
}

/** The path in a `file:` URL, as a client would open it. */
export function fileIn(url: string): string | undefined {
  if (!/^\s*file:/i.test(url) || !URL.canParse(url)) return undefined;
  const { pathname } = new URL(url);
  try {
    return decodeURIComponent(pathname);
  } catch {
    return pathname.replace(/%([2-7][\da-f])/gi, (escaped) => decodeURIComponent(escaped));
  }
}

/** A `--no-…` option can take back the one that spares the operands. */
export function keepsOperands(options: Option[], { keeps }: FileUsage): boolean {
  return hasOption(options, keeps) && !options.some(({ name }) => name.startsWith("--no-"));
}

/** The words of a launch that could name files. `depth` of its operands are subcommands. */
export function pathWordsOf(launch: Launch, options: Option[], usage: FileUsage, depth: number): PathWord[] {
  const has = (list?: string): boolean => hasOption(options, list);
  const values = options.flatMap((option): PathWord[] => {
    if (option.value && isListed(option.name, usage.selects)) return selected(option.value);
    const use = option.value && useOfValue(option, usage, launch);
    return option.value && use ? [{ word: option.value, use }] : [];
  });
  let operands = launch.operands.slice(depth).filter(({ at }) => at < launch.end);
  if (usage.operands === "text") {
    // Whatever the program makes of it, the shell has listed a folder to expand a glob.
    return values.concat(operands.filter(({ glob }) => glob).map((word) => ({ word, use: "names" })));
  }
  // BSD's `sed -i ''` puts an empty word first.
  if (has(usage.inPlace) && operands[0]?.text === "") operands = operands.slice(1);
  if (usage.patternUnless !== undefined && !has(usage.patternUnless)) operands = operands.slice(1);
  if (usage.operands === "unknown") {
    const textOptions = new Set(
      options.flatMap((each) => (each.value || useOfValue(each, usage, launch) ? [] : each.at + 1)),
    );
    operands = operands.filter(({ at }) => !textOptions.has(at));
  }
  const use = has(usage.inPlace) ? "writes" : keepsOperands(options, usage) ? "names" : usage.operands;
  const last = (operands.length > 1 && !has(usage.outputs) && usage.last) || use;
  const words = operands.length || !usage.otherwise ? operands : [pathWord(usage.otherwise)];
  return values.concat(words.map((word, index) => ({ word, use: index === words.length - 1 ? last : use })));
}

/** The path inside a word such as `of=/dev/sda`, `file=@.env`, `HEAD:.env` or `/etc:/mnt`. */
function embedded({ word: { text, known }, use }: PathWord): PathWord[] {
  if (use !== "unknown" && use !== "reads") return [];
  const mounted = text.includes(",") ? text.match(/(?:^|,)(?:src|source)=([^,]+)/) : undefined;
  const inner = mounted ?? text.match(/^(?:[\w.-]+=@?|@)(.+)/) ?? text.match(/^([/~.][^:]*):/);
  const inRevision = use === "reads" ? text.match(/^[^:]*:([^/~].*)/) : undefined;
  const path = fileIn(text) ?? (inner ?? inRevision)?.[1];
  return path ? [{ word: pathWord(path, known), use }] : [];
}

/** To a program that we do not know, `/api/users` is a path only if there is an `/api`. */
function isPath({ word: { text, glob }, use }: PathWord, view: DiskView): boolean {
  if (glob) return true;
  if (!text || text.length > MAX_PATH_LENGTH || (use !== "deletes" && harmlessDevices.test(text))) return false;
  if (use !== "unknown") return true;
  if (text.includes("\n") || /^\w+:\/\//.test(text)) return false;
  const top = text.match(/^\/+[^/]*/)?.[0];
  return !top || view.disk.kind(top) !== undefined;
}

/** Those of the words that are paths, and the paths inside them. */
export function pathsAmong(named: PathWord[], view: DiskView): PathWord[] {
  // In a mount such as `/src:/app`, only the first path is on this machine.
  const isMount = ({ word: { text }, use }: PathWord): boolean =>
    use === "unknown" && /^\/[^:]*:\/(?!.*\.\.)/.test(text);
  return named
    .flatMap((each) => [...(isMount(each) ? [] : [each]), ...embedded(each)])
    .filter((each) => isPath(each, view));
}
