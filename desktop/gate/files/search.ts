import { isWithin, nameOf, shownPath } from "../../../shared/place.ts";
import { buildOutput, dependencyFolders, isCredentialsFile } from "../programs/files.ts";
import { type Invocation, optionsAmong } from "../shell/invocation.ts";
import { fitsWildcard, wildcardsIn } from "../shell/wildcard.ts";
import type { DiskView } from "./view.ts";

/** Which of the files under a folder a program reads. With nothing set, it reads all but what links lead to. */
export interface SearchFilter {
  skipsHidden?: boolean;
  skipsIgnored?: boolean;
  followsLinks?: boolean;
  /** As ripgrep takes them: `!` excludes, the last that fits a name decides, and any that includes shuts the rest out. */
  globs?: string[];
  skippedFolders?: string[];
}

/** The kinds of file in ripgrep's `--type` that credentials are kept in. */
const secretTypes = /^(all|json|yaml|toml|sh|config|xml|tf)$/;

function ripgrepFilter({ options }: Invocation): SearchFilter | undefined {
  const values = (list: string): string[] => optionsAmong(options, list).map(({ value }) => value?.text ?? "");
  const has = (list: string): boolean => values(list).length > 0;
  const types = values("-t --type");
  const globs = values("-g --glob --iglob");
  if (has("--files --type-list") || (types.length && !globs.length && !types.some((type) => secretTypes.test(type))))
    return undefined;
  const unrestricted = values("-u --unrestricted").length;
  return {
    skipsHidden: unrestricted < 2 && !has("--hidden -.") && !types.length,
    skipsIgnored: !unrestricted && !options.some(({ name }) => name.startsWith("--no-ignore")),
    followsLinks: has("-L --follow -f") && !has("--no-follow"),
    globs,
    skippedFolders: globs.filter((glob) => glob[0] === "!").map((glob) => glob.replace(/^!(\*\*\/)?|\/(\*\*)?$/g, "")),
  };
}

/** What a program that goes through folders reads there. None: it reads no file that could hold credentials. */
export function filterOf(launch: Invocation): SearchFilter | undefined {
  const { program, options, keys } = launch;
  const has = (list: string): boolean => optionsAmong(options, list).length > 0;
  if (program === "rg" || program === "ag") return ripgrepFilter(launch);
  if (keys.includes("git grep")) return { skipsIgnored: !has("--no-index --no-exclude-standard") };
  const excluded = (list: string): string[] => optionsAmong(options, list).map(({ value }) => value?.text ?? "");
  const globs = optionsAmong(options, program === "grep" ? "--include --exclude" : "--exclude").map(
    ({ name, value }) => (name === "--exclude" ? "!" : "") + (value?.text ?? ""),
  );
  const followsLinks =
    program === "diff" || has(program === "grep" ? "-R --dereference-recursive" : "-L --dereference");
  // To grep, a file that no glob fits is read unless the first glob includes.
  const start = globs[0]?.[0] === "!" ? ["*"] : [];
  return {
    followsLinks,
    globs: [...start, ...globs],
    skippedFolders: excluded(program === "grep" ? "--exclude-dir" : "--exclude"),
  };
}

/** Whether the globs pick a file, shut it out, or say nothing. */
function picks(globs: string[], name: string): boolean | undefined {
  const fits = (glob: string): boolean =>
    glob[0] === "!"
      ? surelyMatches(glob.replace(/^!(\*\*\/)?/, ""), name)
      : wildcardsIn(nameOf(glob).toLowerCase()).some((each) => fitsWildcard(each, name.toLowerCase()));
  const last = globs.findLast(fits);
  if (last) return last[0] !== "!";
  return globs.some((glob) => glob[0] !== "!") ? false : undefined;
}

function surelyMatches(glob: string, name: string): boolean {
  return !/[[{\\]/.test(glob) && wildcardsIn(glob).some((each) => fitsWildcard(each, name));
}

/**
 * The first credentials file that a search of a folder would read, and the first link that would take it outside the
 * workspace. None: the folder holds too much to check.
 */
export function reachedIn(root: string, filter: SearchFilter, view: DiskView): string[] | undefined {
  const { skipsHidden, skipsIgnored, followsLinks, globs = [], skippedFolders = [] } = filter;
  const isSkipped = (path: string, picked?: boolean): boolean =>
    picked === false ||
    (!picked && ((!!skipsHidden && nameOf(path)[0] === ".") || (!!skipsIgnored && view.isIgnored(path))));
  const seen = new Set([root]);
  // Build output can be huge, so it comes last, and only as much of it as there is time for.
  const [sources, outputs] = [[root], [] as string[]];
  let outside: string[] = [];
  for (const queue of [sources, outputs]) {
    for (const folder of queue) {
      const entries = view.searchEntries(folder);
      if (!entries) return queue === sources ? undefined : outside;
      const folders = new Set(view.disk.folders(folder));
      for (const name of entries) {
        const path = `${folder.replace(/\/$/, "")}/${name}`;
        const real = followsLinks && !folders.has(name) ? view.real(path) : path;
        if (!view.isInside(real) && !isWithin(real, root)) outside = outside.length ? outside : [real];
        else if (folders.has(name) || (real !== path && view.disk.kind(real) === "folder")) {
          const isHidden = skipsHidden && name[0] === "." && !picks(globs, name);
          if (isHidden || dependencyFolders.has(name) || skippedFolders.some((glob) => surelyMatches(glob, name)))
            continue;
          if (seen.size < seen.add(real).size) (buildOutput.has(name) ? outputs : queue).push(real);
        } else if (isCredentialsFile(shownPath(real, view.place)) && !isSkipped(path, picks(globs, name)))
          return [real, ...outside];
      }
    }
  }
  return outside;
}
