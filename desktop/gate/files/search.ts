import { isWithin, nameOf, shownPath } from "../../../shared/place.ts";
import { buildOutput, dependencyFolders, isCredentialsFile } from "../programs/files.ts";
import { hasOption, type Invocation, optionsAmong, optionValues } from "../shell/invocation.ts";
import { matchesWildcard, wildcardsIn } from "../shell/wildcard.ts";
import type { DiskView } from "./view.ts";

/** Which of the files under a folder a program reads. With nothing set, it reads all but what links lead to. */
export interface SearchFilter {
  skipsHidden?: boolean;
  skipsIgnored?: boolean;
  followsLinks?: boolean;
  /** As ripgrep takes them: `!` excludes, the last match decides, and an including glob excludes all other files. */
  globs?: string[];
  skippedFolders?: string[];
}

/** The kinds of file in ripgrep's `--type` that credentials are kept in. */
const secretTypes = /^(all|json|yaml|toml|sh|config|xml|tf)$/;

function ripgrepFilter({ options }: Invocation): SearchFilter | undefined {
  const has = (list: string): boolean => hasOption(options, list);
  const types = optionValues(options, "-t --type");
  const globs = optionValues(options, "-g --glob --iglob");
  if (has("--files --type-list") || (types.length && !globs.length && !types.some((type) => secretTypes.test(type))))
    return undefined;
  const unrestricted = optionValues(options, "-u --unrestricted").length;
  return {
    skipsHidden: unrestricted < 2 && !has("--hidden -.") && !types.length,
    skipsIgnored: !unrestricted && !options.some(({ name }) => name.startsWith("--no-ignore")),
    followsLinks: has("-L --follow -f") && !has("--no-follow"),
    globs,
    skippedFolders: globs.filter((glob) => glob[0] === "!").map((glob) => glob.replace(/^!(\*\*\/)?|\/(\*\*)?$/g, "")),
  };
}

/** What a program that goes through folders reads there. Undefined if it reads no file that could hold credentials. */
export function filterOf(launch: Invocation): SearchFilter | undefined {
  const { program, options, keys } = launch;
  const has = (list: string): boolean => hasOption(options, list);
  if (program === "rg" || program === "ag") return ripgrepFilter(launch);
  if (keys.includes("git grep")) return { skipsIgnored: !has("--no-index --no-exclude-standard") };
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
    skippedFolders: optionValues(options, program === "grep" ? "--exclude-dir" : "--exclude"),
  };
}

/** Whether the globs include a file. Undefined if they say nothing about it. */
function isIncluded(globs: string[], name: string): boolean | undefined {
  const fits = (glob: string): boolean =>
    glob[0] === "!"
      ? surelyMatches(glob.replace(/^!(\*\*\/)?/, ""), name)
      : wildcardsIn(nameOf(glob).toLowerCase()).some((each) => matchesWildcard(each, name.toLowerCase()));
  const last = globs.findLast(fits);
  if (last) return last[0] !== "!";
  return globs.some((glob) => glob[0] !== "!") ? false : undefined;
}

function surelyMatches(glob: string, name: string): boolean {
  return !/[[{\\]/.test(glob) && wildcardsIn(glob).some((each) => matchesWildcard(each, name));
}

/**
 * The first credentials file that a search of a folder would read, and the first link that would take it outside the
 * workspace. Undefined if the folder holds too much to check.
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
        else if (folders.has(name) || (real !== path && view.isFolder(real))) {
          const isHidden = skipsHidden && name[0] === "." && !isIncluded(globs, name);
          if (isHidden || dependencyFolders.has(name) || skippedFolders.some((glob) => surelyMatches(glob, name)))
            continue;
          if (!seen.has(real)) (buildOutput.has(name) ? outputs : queue).push(real);
          seen.add(real);
        } else if (isCredentialsFile(shownPath(real, view.place)) && !isSkipped(path, isIncluded(globs, name)))
          return [real, ...outside];
      }
    }
  }
  return outside;
}
