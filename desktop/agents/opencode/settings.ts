import { existsSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { findNodeAtLocation, type ParseError, parse, parseTree } from "jsonc-parser";
import { agents, settingsFolder } from "../../../shared/agents.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { editJson, readText, replaceFile } from "../file.ts";
import {
  ASKED_IN_DEFAULT_MODE,
  effectiveRules,
  expanded,
  isObject,
  type Json,
  objectIn,
  rulesIn,
} from "./permissions.ts";

// Edits the user's opencode settings, as little as possible: to turn its prompts on, and to list the terminal's plugin.

/** A setting: one permission, for every agent or for one. */
interface Setting {
  permission: string;
  agent?: string;
}

/** Edits are set for the two agents that make them. Set for all agents, "ask" would replace the plan agent's "deny". */
const settings: Setting[] = [
  { permission: "bash" },
  { permission: "webfetch" },
  ...["build", "general"].flatMap((agent) => ASKED_IN_DEFAULT_MODE.map((permission) => ({ permission, agent }))),
];

/** It refuses other encodings and keeps a byte order mark, so whatever is not edited is written back exactly. */
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

interface SettingsFile {
  path: string;
  byteOrderMark: string;
  text: string;
}

export const configFolder = (): string => settingsFolder(agents.opencode, process.env, homedir());

const keyPath = ({ permission, agent }: Setting): string[] => [
  ...(agent ? ["agent", agent] : []),
  "permission",
  permission,
];

function readFile(path: string): SettingsFile {
  try {
    const whole = existsSync(path) ? utf8.decode(readFileSync(path)) : "";
    const text = whole.replace(/^\uFEFF/, "");
    return { path, byteOrderMark: whole.slice(0, whole.length - text.length), text };
  } catch (error) {
    throw new SaysoError(`Could not read ${path}: ${messageOf(error)}`);
  }
}

export function saveFile(path: string, text: string): void {
  try {
    replaceFile(path, text);
  } catch (error) {
    throw new SaysoError(`Could not write ${path}: ${messageOf(error)}`);
  }
}

/** The user's settings files, in the order in which opencode merges them. `main` takes new settings, and may not exist. */
function settingsPaths(): { all: string[]; main: string } {
  const folder = configFolder();
  const { OPENCODE_CONFIG: extraFile, OPENCODE_CONFIG_DIR: extraFolder } = process.env;
  const inFolder = (path: string): string[] => [join(path, "opencode.json"), join(path, "opencode.jsonc")];
  const global = [join(folder, "config.json"), ...inFolder(folder)].filter(existsSync);
  const main = global.at(-1) ?? join(folder, "opencode.json");
  const extra = [extraFile ?? "", ...(extraFolder ? inFolder(extraFolder) : [])].filter(existsSync);
  return { all: [...new Set([...global, main, ...extra])], main };
}

function parseFile({ path, text }: SettingsFile): Json {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length === 0 && isObject(value)) return { ...value, permission: expanded(value.permission) };
  const line = text.slice(0, errors[0]?.offset ?? 0).split("\n").length;
  throw new SaysoError(`${path} is not a JSON object: see line ${line}. It was not changed.`);
}

function merge(base: Json, over: Json): Json {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isObject(under) && isObject(value) ? merge(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** What opencode does for a setting: in general, which is to allow unless told otherwise, and for specific patterns. */
function stateOf(files: SettingsFile[], { permission, agent }: Setting): { action: string; patterns: string[][] } {
  const merged = files.map(parseFile).reduce(merge);
  const own = objectIn(objectIn(merged.agent)[agent ?? ""]);
  const { general = "allow", specific } = effectiveRules([...rulesIn(merged), ...rulesIn(own)], permission);
  return { action: general, patterns: specific.map(({ pattern, action }) => [pattern, action]) };
}

function nodeAt({ text }: SettingsFile, path: string[]) {
  const tree = parseTree(text, [], { allowTrailingComma: true });
  return tree && findNodeAtLocation(tree, path);
}

/** A new key goes first, so no comment is split from its line. The last match wins, so it must follow a wildcard. */
function setValue(file: SettingsFile, path: string[], value: unknown): void {
  file.text = editJson(file.text, path, value, {
    getInsertionIndex: (keys) =>
      path.at(-2) === "permission" || path.length === 1 || keys[0] === "$schema"
        ? keys.findLastIndex((key) => key.includes("*") || key === "$schema") + 1
        : 0,
  });
}

/** Changes a setting's general "allow" to "ask", and keeps the user's rules for specific commands and files. */
function setToAsk(file: SettingsFile, path: string[], patterns: string[][]): void {
  const parent = nodeAt(file, path.slice(0, -1));
  if (parent?.type === "string") setValue(file, path.slice(0, -1), expanded(parent.value));
  const rules = [["*", "ask"], ...patterns];
  if (nodeAt(file, path)?.type !== "object") {
    setValue(file, path, patterns.length > 0 ? Object.fromEntries(rules) : "ask");
    return;
  }
  for (const [pattern = "", action] of rules.toReversed()) {
    if (pattern === "*" || !nodeAt(file, [...path, pattern])) setValue(file, [...path, pattern], action);
  }
}

/** Whether the user's settings stop opencode from running commands, edits and fetches unasked. A project's can differ. */
export function isAsking(): boolean {
  const files = settingsPaths().all.map(readFile);
  return settings.every((setting) => !setting.agent || stateOf(files, setting).action !== "allow");
}

/** The settings files that make opencode ask, for `sayso detach` to name. */
export function filesThatAsk(): string[] {
  return settingsPaths().all.filter((path) => readText(path)?.includes('"ask"'));
}

/** Gives the files that it changed. It writes none unless every setting comes out as intended. */
export function turnAskingOn(): string[] {
  const paths = settingsPaths();
  const files = paths.all.map(readFile);
  const main = files.find(({ path }) => path === paths.main) ?? readFile(paths.main);
  const changed = new Set<SettingsFile>();
  for (const setting of settings) {
    const { action, patterns } = stateOf(files, setting);
    if (action !== "allow") continue;
    const path = keyPath(setting);
    const file = files.findLast((each) => nodeAt(each, path)) ?? main;
    const cannot = `Sayso could not set ${path.join(".")} to "ask" in ${file.path} and keep its other rules. Set it by hand.`;
    try {
      setToAsk(file, path, patterns);
    } catch {
      throw new SaysoError(cannot);
    }
    if (!isDeepStrictEqual(stateOf(files, setting), { action: "ask", patterns })) throw new SaysoError(cannot);
    changed.add(file);
  }
  for (const { path, byteOrderMark, text } of changed) saveFile(path, byteOrderMark + text);
  return [...changed].map(({ path }) => path);
}

type TuiFile = SettingsFile & { plugins: unknown[] | undefined };

/** The settings files of opencode's terminal UI, with the plugins that each lists. It merges the two. */
function tuiFiles(): [TuiFile, TuiFile] {
  const read = (name: string): TuiFile => {
    const file = readFile(join(configFolder(), name));
    const { plugin } = parseFile(file);
    return { ...file, plugins: Array.isArray(plugin) ? plugin : undefined };
  };
  return [read("tui.json"), read("tui.jsonc")];
}

export const listsTuiPlugin = (plugin: string): boolean => tuiFiles().some(({ plugins }) => plugins?.includes(plugin));

/** Where the user has no such file it makes tui.jsonc, since opencode moves older settings only into a missing tui.json. */
export function addTuiPlugin(plugin: string): void {
  if (listsTuiPlugin(plugin)) return;
  const [json, jsonc] = tuiFiles();
  const { path, byteOrderMark, text, plugins } = json.text ? json : jsonc;
  const edited = plugins
    ? editJson(text, ["plugin", 0], plugin, { isArrayInsertion: true })
    : editJson(text, ["plugin"], [plugin], { getInsertionIndex: () => 0 });
  saveFile(path, byteOrderMark + edited);
}

export function removeTuiPlugin(plugin: string): void {
  for (const { path, byteOrderMark, text, plugins } of tuiFiles()) {
    if (!plugins?.includes(plugin)) continue;
    const rest = editJson(text, plugins.length > 1 ? ["plugin", plugins.indexOf(plugin)] : ["plugin"], undefined);
    if (/^\s*\{\s*\}\s*$/.test(rest)) rmSync(path);
    else saveFile(path, byteOrderMark + rest);
  }
}
