import { execFile, spawnSync } from "node:child_process";

// The one way that Sayso runs git. An agent can write a repository's settings, and these can name programs, so looking
// at a request must not let git start any.

const limits = { timeout: 2000, killSignal: "SIGKILL", maxBuffer: 8 * 1024 * 1024, windowsHide: true } as const;

const plainDiff = ["--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short"];
/** To see whether a submodule's files have changed, git would run again there, under that repository's settings. */
const outsideSubmodules = "--ignore-submodules=dirty";

/** The commands that may be run. `runsFilters` marks those that would pass the working tree's files through filters. */
const commands = {
  "check-ignore": { options: [], runsFilters: false },
  "ls-files": { options: [], runsFilters: true },
  "rev-parse": { options: [], runsFilters: false },
  config: { options: [], runsFilters: false },
  "symbolic-ref": { options: [], runsFilters: false },
  "for-each-ref": { options: [], runsFilters: false },
  "rev-list": { options: [], runsFilters: false },
  status: { options: [outsideSubmodules], runsFilters: true },
  diff: { options: [...plainDiff, outsideSubmodules], runsFilters: true },
  log: { options: [...plainDiff, "--no-show-signature"], runsFilters: false },
  show: { options: [...plainDiff, "--no-show-signature"], runsFilters: false },
  "merge-base": { options: [], runsFilters: false },
  "ls-tree": { options: [], runsFilters: false },
  remote: { options: [], runsFilters: false },
  clean: { options: ["--dry-run"], runsFilters: true },
  // These three change the repository, and are only for a new task's worktree.
  worktree: { options: [], runsFilters: true },
  "read-tree": { options: ["--no-recurse-submodules"], runsFilters: true },
  branch: { options: [], runsFilters: false },
} satisfies Record<string, { options: string[]; runsFilters: boolean }>;

type Settings = [name: string, value: string][];

const safeSettings: Settings = [
  ["core.fsmonitor", "false"],
  ["core.quotePath", "false"],
  ["core.hooksPath", "/dev/null"],
  // `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says.
  ["diff.autoRefreshIndex", "false"],
];

/** Only the variables that locate the user's settings and git's programs. Others could select another repository. */
const keptVariable = /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH)$/;

function environment(settings: Settings): NodeJS.ProcessEnv {
  // Settings go in the environment, since `-c` cannot carry a filter whose name has an equals sign.
  const numbered = settings.flatMap(([name, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, name],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => keptVariable.test(name))),
    ...Object.fromEntries(numbered),
    GIT_CONFIG_COUNT: `${settings.length}`,
    GIT_OPTIONAL_LOCKS: "0",
    LC_ALL: "C",
    // A partial clone would fetch a missing object, with a program that its settings name.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "none",
  };
}

/** A git older than 2.31 ignores settings in the environment, and also lacks `--config-env`, so it refuses to run. */
const argumentsFor = (folder: string, words: string[]): string[] => [
  "-C",
  folder,
  "--config-env=core.fsmonitor=GIT_CONFIG_VALUE_0",
  "--no-pager",
  ...words,
];

export class GitError extends Error {
  constructor() {
    super("Git failed, took too long, or printed too much.");
  }
}

interface GitOptions {
  /** Throw `GitError` if git is stopped for being slow. */
  mustFinish?: boolean;
  input?: string;
  /** With more output than this, git is stopped and there is no result. */
  maxBytes?: number;
  timeoutMs?: number;
  /** Read paths as git reads them on a command line, with wildcards. */
  patterns?: boolean;
}

function run(folder: string, words: string[], settings: Settings, options: GitOptions): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const { timeoutMs: timeout = limits.timeout, maxBytes: maxBuffer = limits.maxBuffer } = options;
    const spawnOptions = { ...limits, timeout, maxBuffer, env: environment(settings) };
    const child = execFile("git", argumentsFor(folder, words), spawnOptions, (error, output) =>
      error?.killed && options.mustFinish ? reject(new GitError()) : resolve(error ? undefined : output),
    );
    // Git may end without reading its input.
    child.stdin?.on("error", () => {}).end(options.input);
  });
}

/** Settings that turn off every filter that the repository or the user has defined. */
async function withoutFilters(folder: string): Promise<Settings | undefined> {
  const output = await run(folder, ["config", "-z", "--name-only", "--list"], safeSettings, {});
  const names = splitNames(output ?? "").filter((name) => name.startsWith("filter."));
  // A name that is not UTF-8 could not be passed back to git.
  if (output === undefined || names.some((name) => name.includes("\uFFFD"))) return undefined;
  return names.map((name) => [name, name.endsWith(".required") ? "false" : ""]);
}

function commandOf([name = "", ...words]: string[], patterns = false): { words: string[]; runsFilters: boolean } {
  if (!Object.hasOwn(commands, name)) throw new Error(`Sayso does not run git ${name}.`);
  const { options, runsFilters } = commands[name as keyof typeof commands];
  // check-ignore refuses the option, and takes absolute paths literally anyway.
  const literal = patterns || name === "check-ignore" ? [] : ["--literal-pathspecs"];
  return { words: [...literal, name, ...options, ...words], runsFilters };
}

/**
 * What a read-only git command prints. There is no result if git fails, is slow or prints too much. Put `--` before
 * paths, which are taken literally. With filters off, a file that one would clean, as with Git LFS, can look changed.
 */
export async function git(folder: string, given: string[], options: GitOptions = {}): Promise<string | undefined> {
  const { words, runsFilters } = commandOf(given, options.patterns);
  const filters = runsFilters ? await withoutFilters(folder) : [];
  return filters && run(folder, words, [...safeSettings, ...filters], options);
}

/** The same, for commands that read no working file. It blocks, so it is for `sayso check` and never for the daemon. */
export function gitSync(folder: string, given: string[]): string | undefined {
  const { words, runsFilters } = commandOf(given);
  if (runsFilters) throw new Error(`git ${given[0]} could run a filter.`);
  const options = { ...limits, encoding: "utf8", env: environment(safeSettings) } as const;
  const { status, stdout } = spawnSync("git", argumentsFor(folder, words), options);
  return status === 0 ? stdout : undefined;
}

/** The names in the output of a command that was given `-z`. */
export function splitNames(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

/** Those of the absolute paths that git ignores and tracks nothing under. */
export async function ignoredPaths(paths: string[], workspace: string): Promise<Set<string>> {
  const input = paths.map((path) => `${path}\0`).join("");
  return new Set(splitNames((await git(workspace, ["check-ignore", "-z", "--stdin"], { input })) ?? ""));
}
