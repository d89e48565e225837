import type { Consequence } from "../../../../shared/changes.ts";
import { isWithin, isWorkingTree, type Place, parentOf, shownPath } from "../../../../shared/place.ts";
import { isCredentialsFile, type ParsedCommand, type RaisedFlag } from "../../../gate/index.ts";
import { attempt, git, type WorkspaceDisk } from "../../../workspace/index.ts";

// The text of a package script, a make target or a script in the project, one level deep.

const SHOWN_LENGTH = 6000;

const SHELLS = /^(sh|bash|zsh|dash)$/;
const INTERPRETERS = /^(node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php)$/;
/** npm runs only these scripts without `run`. The others run any script that is not one of their own commands. */
const NPM_SHORTHANDS = ["test", "start", "stop", "restart"];
const OWN_COMMANDS: Record<string, string[]> = {
  pnpm: ["install", "add", "remove", "update", "exec", "dlx", "publish", "pack", "deploy", "audit", "link", "setup"],
  yarn: ["install", "add", "remove", "upgrade", "up", "exec", "dlx", "publish", "pack", "audit", "link", "check"],
  bun: ["install", "add", "remove", "update", "x", "publish", "link", "test", "build"],
};
const OTHER_PACKAGES = /^(-w|--workspaces?|-r|--recursive|-F|--filter|--prefix|--cwd)$/;
const ELSEWHERE = "The command picks other packages to run it in.";

/** A script, and how to find it in the text of its file. */
interface Script {
  title: string;
  file: string;
  /** Its commands, each under its name. There are none if the file lacks it. */
  extract(text: string): [name: string, commands: string][];
  isShell: boolean;
  detail?: string;
}

function packageScript(
  disk: WorkspaceDisk,
  { program, operands, options }: ParsedCommand,
  folder: string,
): Script | Consequence | undefined {
  if (program !== "npm" && !Object.hasOwn(OWN_COMMANDS, program)) return undefined;
  const [first = "", second] = operands;
  if (/^workspaces?$/.test(first)) return { title: "The script cannot be shown", detail: ELSEWHERE };
  const isRun = first === "run" || first === "run-script";
  const isShorthand = program === "npm" ? NPM_SHORTHANDS.includes(first) : !OWN_COMMANDS[program]?.includes(first);
  const name = isRun ? second : isShorthand && first;
  if (!name) return undefined;
  if (options.some((option) => OTHER_PACKAGES.test(option.name) || (program === "npm" && option.name === "-C"))) {
    return isRun ? { title: `The script “${name}” cannot be shown`, detail: ELSEWHERE } : undefined;
  }
  let packageRoot = folder;
  while (!disk.kind(`${packageRoot}/package.json`) && parentOf(packageRoot) !== packageRoot)
    packageRoot = parentOf(packageRoot);
  const extract: Script["extract"] = (text) => {
    const scripts = JSON.parse(text.replace(/^\uFEFF/, "")).scripts ?? {};
    const names = typeof scripts[name] === "string" ? [`pre${name}`, name, `post${name}`] : [];
    return names.flatMap((each) => (typeof scripts[each] === "string" ? [[each, scripts[each]]] : []));
  };
  return { title: `Runs the script “${name}”`, file: `${packageRoot}/package.json`, extract, isShell: true };
}

/** Each rule for the target as it is written, with its recipe. With no target, the first rule's. */
function rulesFor(makefile: string, target: string | undefined): [string, string][] {
  const rules = [
    ...makefile
      .replaceAll("\r\n", "\n")
      .matchAll(/^([^\s#:=][^#:=\n]*)::?(?![:=])(.*)((?:\n(?:\t(?:.*\\\n)*.*|#.*|(?=\n)))*)/gm),
  ];
  const namesOf = (rule: RegExpMatchArray): string[] => rule[1]?.trim().split(/\s+/) ?? [];
  const wanted = target ?? rules.flatMap(namesOf).find((name) => !name.startsWith("."));
  return rules
    .filter((rule) => wanted !== undefined && namesOf(rule).includes(wanted))
    .map(([, names, rest = "", recipe = ""]) => {
      const [needs = "", inline] = rest.split(/;(.*)/);
      return [`${names}:${needs}`.trimEnd(), `${inline ?? ""}${recipe}`.replace(/^\t?[@+-]*/gm, "").trim()];
    });
}

function makeTarget(disk: WorkspaceDisk, { operands, options }: ParsedCommand, folder: string): Script | undefined {
  const named = options.find(({ name }) => ["-f", "--file", "--makefile"].includes(name))?.value;
  const file = [named ?? ["GNUmakefile", "makefile", "Makefile"]]
    .flat()
    .map((name) => disk.realPath(name, folder))
    .find((path) => disk.kind(path));
  const targets = operands.filter((word) => !word.includes("="));
  const extract: Script["extract"] = (text) =>
    (targets.length > 0 ? targets : [undefined]).flatMap((target) => rulesFor(text, target));
  const title = targets.length > 0 ? `Runs the make target “${targets.join("”, “")}”` : "Runs the first make target";
  return file
    ? { title, file, extract, isShell: true, detail: "Its variables and the targets that it needs are not followed." }
    : undefined;
}

function scriptFile(
  disk: WorkspaceDisk,
  { program, words: [launched = ""], operands }: ParsedCommand,
  folder: string,
  place: Place,
): Script | undefined {
  const isInterpreted = SHELLS.test(program) || INTERPRETERS.test(program);
  const named = isInterpreted ? operands.find((word) => word !== "run") : launched.includes("/") && launched;
  const file = named && disk.realPath(named, folder);
  const isOwn = file && isWithin(file, place.workspace) && !/\/(node_modules|\.?venv)\//.test(file);
  if (!isOwn || disk.kind(file) !== "file") return undefined;
  const isShell = isInterpreted
    ? SHELLS.test(program)
    : /^(?:(?!#!)|#!.*\b(?:ba|z|da)?sh\b)/.test(disk.text(file) ?? "");
  return { title: `Runs ${shownPath(file, place)}`, file, extract: (text) => [["", text]], isShell };
}

/** A package.json that is not JSON has no scripts. */
function extracted({ extract }: Script, text: string | undefined): ReturnType<Script["extract"]> {
  return text === undefined ? [] : (attempt(() => extract(text)) ?? []);
}

/** `flagsOf` judges a script's text as a command. */
export async function scriptConsequence(
  disk: WorkspaceDisk,
  command: ParsedCommand,
  place: Place,
  flagsOf: (script: string, folder: string) => Promise<RaisedFlag[]>,
): Promise<Consequence | undefined> {
  const { program, folder } = command;
  if (!folder) return undefined;
  const findScript = program === "make" ? makeTarget : packageScript;
  const script = scriptFile(disk, command, folder, place) ?? findScript(disk, command, folder);
  if (!script || !("file" in script)) return script;
  const { title, file, isShell } = script;
  if (isCredentialsFile(file)) return { title, detail: "The file can hold credentials, so it is not shown." };
  const parts = extracted(script, disk.text(file));
  if (parts.length === 0)
    return program === "make"
      ? { title, detail: "The makefile has no plain rule for it, so it cannot be shown." }
      : undefined;

  const text = parts
    .map(([name, commands]) => (name && (parts.length > 1 || program === "make") ? `# ${name}\n${commands}` : commands))
    .join("\n\n");
  const inRepository = isWorkingTree(place.workspace, disk) && isWithin(file, place.workspace);
  const committed = inRepository
    ? extracted(script, await git(place.workspace, ["show", `HEAD:${shownPath(file, place)}`]))
    : undefined;
  const normalized = (some: typeof parts): string => JSON.stringify(some).replaceAll("\\r\\n", "\\n");
  const differs = committed && normalized(committed) !== normalized(parts);
  const comparison = differs ? "It differs from the last commit." : "It is the same as in the last commit.";
  const history = committed && (committed.length === 0 ? "It is not in the last commit." : comparison);
  const cut = text.length > SHOWN_LENGTH && `Only its first ${SHOWN_LENGTH} characters of ${text.length} are shown.`;
  const cwd = file.endsWith("/package.json") ? parentOf(file) : folder;
  const flags = isShell ? await flagsOf(parts.map(([, commands]) => commands).join("\n"), cwd) : [];
  return {
    title,
    detail: [history, cut, script.detail].filter(Boolean).join(" ") || undefined,
    script: text.slice(0, SHOWN_LENGTH),
    uncommitted: differs || undefined,
    warnings:
      flags.length > 0 ? flags.map(({ label, detail, colour = "red" }) => ({ label, detail, colour })) : undefined,
  };
}
