import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as v from "valibot";
import { Mode } from "../../shared/mode.ts";
import { TaskMode } from "../../shared/order.ts";
import { Rule } from "./rules/rule.ts";

export { Rule };

const Project = v.strictObject({ activity: v.optional(v.boolean()) });
const Folder = v.strictObject({ path: v.string(), agent: v.string(), mode: v.optional(TaskMode, "default") });

const Config = v.strictObject({
  version: v.optional(v.literal(1), 1),
  rules: v.optional(v.array(Rule), () => []),
  /** The mode of a gated run that names none. */
  mode: v.optional(Mode, "default"),
  tools: v.optional(v.record(v.string(), v.picklist(["sessionOnly", "alwaysAsk"])), () => ({})),
  /** Approve returns to the mode that the run had before the plan. */
  planReturns: v.optional(v.boolean(), false),
  /** Hosts that the daemon may push to, besides the push services' own. */
  pushHosts: v.optional(v.array(v.string()), () => []),
  keepAwake: v.optional(v.boolean(), true),
  /** Whether runs' steps are kept and shown. */
  activity: v.optional(v.boolean(), true),
  /** Settings for one project, by its folder. */
  projects: v.optional(v.record(v.string(), Project), () => ({})),
  /** The folders in which a device may start a task. */
  folders: v.optional(v.array(Folder), () => []),
  /** This desktop's name on devices. */
  name: v.optional(v.pipe(v.string(), v.trim(), v.nonEmpty("is empty"))),
});
export type Config = v.InferOutput<typeof Config>;

export const defaultConfig: Config = v.parse(Config, {});

const lenient = { allowTrailingComma: true, allowEmptyContent: true };

/** A space in place of the byte order mark keeps every offset true for the text as it was saved. */
function withoutBom(text: string): string {
  return text.replace(/^\uFEFF/, " ");
}

/** JSON lets a later key replace an earlier one, which would silently drop a list of Deny rules. */
function repeatedKey(node: Node): Node | undefined {
  const keys = new Set<string>();
  for (const child of node.children ?? []) {
    const key = child.type === "property" ? child.children?.[0] : undefined;
    if (key && keys.has(key.value)) return key;
    if (key) keys.add(key.value);
    const deeper = repeatedKey(child);
    if (deeper) return deeper;
  }
  return undefined;
}

function describeIssue(issue: v.BaseIssue<unknown>, path: JSONPath): string {
  const key = path.at(-1);
  const subject = typeof key === "string" ? `"${key}"` : key === undefined ? "the file" : "this entry";
  if (issue.kind === "validation") return `${subject} ${issue.message}`;
  if (issue.expected === "never") {
    const nested: Record<string, { entries: object }> = { rules: Rule, projects: Project, folders: Folder };
    const known = ((path.length > 1 && nested[`${path[0]}`]) || Config).entries;
    return `${subject} is not a known key. The keys here are ${Object.keys(known).join(", ")}`;
  }
  if (issue.received === "undefined") return `${subject} is missing`;
  if (key === "version") return `"version" is ${issue.received}, and this Sayso reads version 1`;
  return `${subject} must be ${issue.expected?.replace(/^\(|\)$/g, "").replaceAll(" | ", " or ")}, not ${issue.received}`;
}

/** Reads config.json as people save it: comments, trailing commas, a byte order mark and any line ending are fine. */
export function parseConfig(saved: string): { config: Config } | { problem: string } {
  const text = withoutBom(saved);
  const problem = (offset: number, what: string): { problem: string } => ({
    problem: `config.json, line ${text.slice(0, offset).split(/\r\n?|\n/).length}: ${what}.`,
  });
  if (text.includes("\0")) return problem(0, "this is not UTF-8 text. Save the file as UTF-8");
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, lenient);
  const [error] = errors;
  if (error) {
    const what = printParseErrorCode(error.error).replace(/\B[A-Z]/g, " $&");
    return problem(error.offset, what.toLowerCase());
  }
  if (!tree) return { config: defaultConfig };
  if (tree.type !== "object") return problem(tree.offset, "the file must hold one object, in { }");
  const repeated = repeatedKey(tree);
  if (repeated) return problem(repeated.offset, `"${repeated.value}" is there twice`);
  const result = v.safeParse(Config, getNodeValue(tree));
  if (result.success) return { config: result.output };
  // A misspelt key also leaves the right one missing, and the misspelling is the cause.
  const issue = result.issues.find(({ expected }) => expected === "never") ?? result.issues[0];
  const path = (issue.path ?? []).map(({ key }) => key as string | number);
  const node = findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)) ?? tree;
  return problem(node.offset, describeIssue(issue, path));
}

function parseOrThrow(text: string): Config {
  const parsed = parseConfig(text);
  if ("problem" in parsed) throw new Error(`${parsed.problem} Nothing was changed.`);
  return parsed.config;
}

function edited(saved: string, path: JSONPath, value: unknown): string {
  const eol = saved.includes("\r\n") ? "\r\n" : "\n";
  const blank = !parseTree(withoutBom(saved));
  const text = blank ? `${saved.replace(/(?<=[^\n\uFEFF])$/, eol)}{${eol}  "version": 1${eol}}${eol}` : saved;
  const indent = text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol };
  const body = text.replace(/^\uFEFF/, "");
  const result = text.slice(0, -body.length) + applyEdits(body, modify(body, path, value, { formattingOptions }));
  parseOrThrow(result);
  return result;
}

function isSame(one: Rule, other: Rule): boolean {
  const keys = ["action", "command", "tool", "project"] as const;
  return keys.every((key) => one[key] === other[key]) && !one.inPlan === !other.inPlan;
}

/** The edits keep comments and layout. Each throws rather than touch a file that cannot be read. */
export function withSetting<Key extends keyof Config>(text: string, key: Key, value: Config[Key]): string {
  parseOrThrow(text);
  return edited(text, [key], value);
}

export function withRule(text: string, rule: Rule): string {
  return parseOrThrow(text).rules.some((other) => isSame(rule, other)) ? text : edited(text, ["rules", -1], rule);
}

/** The text with the comma that follows a node, if one does, taken out. */
function withoutComma(text: string, node: Node | undefined): string | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(node ? node.offset + node.length : text.length);
  scanner.scan();
  const at = scanner.getTokenOffset();
  return text[at] === "," ? text.slice(0, at) + text.slice(at + 1) : undefined;
}

/** The library's own removal would also take the comments between a rule and its neighbours. */
export function withoutRule(text: string, rule: Rule): string {
  const index = parseOrThrow(text).rules.findIndex((other) => isSame(rule, other));
  if (index < 0) return text;
  const siblings = findNodeAtLocation(parseTree(withoutBom(text)) as Node, ["rules"])?.children ?? [];
  const node = siblings[index] as Node;
  const ownComma = withoutComma(text, node);
  const start = text.slice(0, node.offset);
  const before = ownComma ? start : (withoutComma(start, siblings[index - 1]) ?? start);
  const after = (ownComma ?? text).slice(node.offset + node.length);
  const isAlone = /\n[ \t]*$/.test(before) && /^[ \t]*\r?\n/.test(after);
  return withoutRule(isAlone ? before.replace(/[ \t]*$/, "") + after.replace(/^.*\r?\n/, "") : before + after, rule);
}
