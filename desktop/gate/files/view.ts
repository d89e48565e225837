import { type Disk, isWithin, nameOf, type Place, parentOf } from "../../../shared/place.ts";
import { buildOutput, buildOutputEndings, linkable, temporaryFolders } from "../programs/files.ts";
import { joinPath } from "../shell/folders.ts";
import { ANY_RUN, hasWildcard, matchesWildcard } from "../shell/wildcard.ts";
import type { Context } from "../verdict.ts";

const MAX_GLOB_ENTRIES = 20_000;
const MAX_GLOB_LENGTH = 1024;
const MAX_SEARCHED_ENTRIES = 50_000;

/** The disk as one verdict sees it: each look-up is made once, and the costly ones have a budget. */
export class DiskView {
  readonly place: Place;
  readonly disk: Disk;
  /** The call's own folder. */
  readonly cwd: string;
  readonly #reals = new Map<string, string>();
  readonly #ownTemporaryPaths: readonly string[];
  readonly #searched = new Set<string>();
  #searchLeft = MAX_SEARCHED_ENTRIES;
  #entriesLeft = MAX_GLOB_ENTRIES;
  #links?: { name: string; target: string }[];

  constructor(
    { place, disk, ownTemporaryPaths = [] }: Pick<Context, "place" | "disk" | "ownTemporaryPaths">,
    cwd?: string,
  ) {
    this.place = place;
    this.#ownTemporaryPaths = ownTemporaryPaths;
    this.disk = disk.snapshot();
    this.cwd = cwd === undefined ? place.cwd : this.disk.realPath(cwd, place.cwd);
  }

  /** A leading `~` is the user's home, and `~name` is taken to be a home beside it. */
  real(path: string): string {
    const known = this.#reals.get(path);
    if (known) return known;
    const { userHome } = this.place;
    const homeOf = (_: string, user: string): string => (user ? `${parentOf(userHome)}/~${user}` : userHome);
    const real = this.disk.realPath(path[0] === "~" ? path.replace(/^~([^/]*)/, homeOf) : path, this.cwd);
    this.#reals.set(path, real);
    return real;
  }

  isInside(real: string): boolean {
    return isWithin(real, this.place.workspace);
  }

  isFolder(real: string): boolean {
    return this.disk.kind(real) === "folder";
  }

  /** The folders from this one up to the workspace's root. */
  upwards(real: string): string[] {
    const folders = this.isInside(real) ? [real] : [];
    for (let folder = real; folders.length && folder !== this.place.workspace; folders.push(folder)) {
      folder = parentOf(folder);
    }
    return folders;
  }

  /** The names in a folder. Undefined if this verdict has listed too much. */
  entries(real: string): string[] | undefined {
    const listed = this.#entriesLeft < 0 ? [] : this.disk.list(real);
    this.#entriesLeft -= listed.length;
    return this.#entriesLeft < 0 ? undefined : listed;
  }

  /** The same for a search through folders, which has a larger budget and pays for each folder once. */
  searchEntries(real: string): string[] | undefined {
    if (this.#searchLeft < 0 && !this.#searched.has(real)) return undefined;
    const listed = this.disk.list(real);
    if (!this.#searched.has(real)) this.#searchLeft -= listed.length + 1;
    this.#searched.add(real);
    return listed;
  }

  /** The names that a path also has because the workspace's settings or hooks are links to it. */
  linkedNames(real: string): string[] {
    this.#links ??= this.#findLinks();
    return this.#links.flatMap(({ name, target }) => (isWithin(real, target) ? name + real.slice(target.length) : []));
  }

  #findLinks(): { name: string; target: string }[] {
    const { workspace } = this.place;
    const top = new Set(this.disk.list(workspace));
    return linkable
      .filter((name) => top.has(name.replace(/\/.*/, "")))
      .flatMap((name) => [name, ...this.disk.list(`${workspace}/${name}`).map((entry) => `${name}/${entry}`)])
      .filter((name) => !name.endsWith(".sample"))
      .map((name) => ({ name, target: this.real(`${workspace}/${name}`) }))
      .filter(({ name, target }) => target !== `${workspace}/${name}`);
  }

  /** At least all that a glob matches in any shell, as the shell would write it. Undefined if there is too much to list. */
  expand(glob: string, folder: string): string[] | undefined {
    // In zsh `***` goes through links.
    if (glob.length > MAX_GLOB_LENGTH || glob.includes(ANY_RUN.repeat(3))) return undefined;
    let found = [""];
    // At the end, `**` is no more than `*`.
    const segments = (glob.endsWith(ANY_RUN + ANY_RUN) ? glob.slice(0, -1) : glob).split("/");
    for (const [index, segment] of segments.entries()) {
      const starts = index ? found.map((path) => `${path}/`) : found;
      found = starts.flatMap((start) => (hasWildcard(segment) ? this.#match(start, segment, folder) : start + segment));
      this.#entriesLeft -= found.length;
      if (this.#entriesLeft < 0) return undefined;
    }
    const isThere = (path: string): boolean => this.disk.kind(this.real(joinPath(folder, path))) !== undefined;
    return hasWildcard(nameOf(glob)) ? found : found.filter(isThere);
  }

  #match(start: string, segment: string, folder: string): string[] {
    if (this.#entriesLeft < 0) return [];
    const listed = this.disk.list(this.real(joinPath(folder, start || ".")));
    this.#entriesLeft -= listed.length + 1;
    // Before bash 5.2, `.*` matches `..` too.
    const names = segment[0] === "." ? [...listed, ".."] : listed.filter((name) => name[0] !== ".");
    const paths = names.filter((name) => matchesWildcard(segment, name)).map((name) => start + name);
    if (segment !== ANY_RUN + ANY_RUN) return paths;
    // In zsh `**` is any number of folders, and it does not go through links.
    const isOwnFolder = (path: string): boolean => {
      const own = `${this.real(joinPath(folder, start || "."))}/${nameOf(path)}`;
      return this.isFolder(own) && this.real(own) === own;
    };
    const deeper = paths.flatMap((path) => (isOwnFolder(path) ? this.#match(`${path}/`, segment, folder) : path));
    return [`${start}.`, ...deeper];
  }

  /** Whether a path lies in something that is named like build output, is there, and is ignored by git. */
  isBuildOutput(real: string): boolean {
    const hasBuildName = (path: string): boolean => buildOutput.has(nameOf(path)) || buildOutputEndings.test(path);
    const top = this.upwards(real).slice(0, -1).findLast(hasBuildName);
    return !!top && !!this.disk.kind(top) && this.isIgnored(top);
  }

  isIgnored(real: string): boolean {
    return this.isInside(real) && this.disk.isIgnored(real, this.place.workspace);
  }

  /** Whether a path lies in a folder for temporary files. A home or a workspace that is kept in one does not count. */
  isTemporary(real: string): boolean {
    const { userHome, workspace, project, saysoHome } = this.place;
    const isKept = [userHome, workspace, project, saysoHome].some(
      (each) => isWithin(real, each) || isWithin(each, real),
    );
    return !isKept && (real.match(temporaryFolders)?.[0] ?? real) !== real;
  }

  /** Whether a temporary path is safe to delete: this run created it, or nothing is there yet. */
  isScratch(real: string): boolean {
    return (
      this.isTemporary(real) && (!this.disk.kind(real) || this.#ownTemporaryPaths.some((path) => isWithin(real, path)))
    );
  }

  /** The first missing name on the way to a temporary path, which is what writing to that path would create. */
  createdBy(real: string): string | undefined {
    if (!this.isTemporary(real) || this.disk.kind(real)) return undefined;
    return this.createdBy(parentOf(real)) ?? real;
  }

  /** Whether `npx` would find the program in the project, and so download nothing. */
  isInstalled(program: string, folder: string): boolean {
    const holds = (each: string): boolean =>
      [".bin/", ""].some((bin) => this.disk.kind(`${each}/node_modules/${bin}${program}`));
    return /^(@[\w-]+\/)?\w[\w.-]*$/.test(program) && this.upwards(this.real(folder)).some(holds);
  }
}
