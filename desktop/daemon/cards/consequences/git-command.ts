import { type ParseArgsConfig, parseArgs } from "node:util";
import type { ChangedFile, Consequence } from "../../../../shared/changes.ts";
import { isCredentialsFile, type ParsedCommand } from "../../../gate/index.ts";
import { markCredentials } from "../../../workspace/index.ts";

export const LISTED_FILES = 100;
export const LISTED_COMMITS = 20;

/** Thrown where a command's effect cannot be known. Its message says why, for the card. */
export class UnknownEffectError extends Error {}

/** A git command that is about to run. */
export interface GitCommand {
  subcommand: string;
  /** The words after the subcommand. */
  words: string[];
  /** The folder that it runs in, and the root of that folder's working tree. */
  folder: string;
  root: string;
}

/** Options before the subcommand that leave its effect alone. The gate has already applied `-C` to the folder. */
const plainOptions: Record<string, number> = { "-C": 2, "-P": 1, "--no-pager": 1, "--no-optional-locks": 1 };

/** The words after git's subcommand, if they mean what they say. */
export function wordsOf({ words, operands: [subcommand], isExact }: ParsedCommand): string[] {
  let at = /(^|\/)git$/.test(words[0] ?? "") ? 1 : 0;
  while (Object.hasOwn(plainOptions, words[at] ?? "")) at += plainOptions[words[at] ?? ""] ?? 1;
  if (words[at] !== subcommand) throw new UnknownEffectError("The command overrides git's settings.");
  if (!isExact) throw new UnknownEffectError("Some of its words or variables are known only when it runs.");
  return words.slice(at + 1);
}

interface ReadOptions {
  given: { name: string; rawName: string; value?: string }[];
  has(...names: string[]): boolean;
  values(name: string): string[];
  operands: string[];
  /** How many of the operands came before `--`, if that was there. */
  beforeDashes?: number;
}

/**
 * Reads a subcommand's options. `known` lists them as in "a|all m|message=", where = marks one that takes a value. Any
 * other option could change the effect, so it throws.
 */
export function readOptions({ words, subcommand }: GitCommand, known: string): ReadOptions {
  const options: ParseArgsConfig["options"] = {};
  for (const entry of known.split(/\s+/)) {
    const [, short, name = "", takesValue] = /^(?:(\w)\|)?([\w-]+)(=?)$/.exec(entry) ?? [];
    options[name] = { type: takesValue ? "string" : "boolean", ...(short && { short }) };
  }
  const { tokens } = parseArgs({ args: words, options, tokens: true, strict: false });
  const given = tokens.filter((token) => token.kind === "option");
  const stray = given.find(({ name }) => !Object.hasOwn(options, name));
  if (stray) throw new UnknownEffectError(`Sayso cannot predict git ${subcommand} ${stray.rawName}.`);
  const operands = tokens.filter((token) => token.kind === "positional");
  const dashes = tokens.find(({ kind }) => kind === "option-terminator");
  return {
    given,
    has: (...names) => given.some(({ name }) => names.includes(name)),
    values: (wanted) => given.flatMap(({ name, value }) => (name === wanted && value !== undefined ? value : [])),
    operands: operands.map(({ value }) => value),
    beforeDashes: dashes && operands.filter(({ index }) => index < dashes.index).length,
  };
}

/** A card's list of files. Credentials come first, so that the limit never hides one. */
export function fileList(files: ChangedFile[]): Pick<Consequence, "files" | "moreFiles"> {
  const marked = files.map((file) => markCredentials(file, isCredentialsFile));
  marked.sort((a, b) => Number(!!b.credentials) - Number(!!a.credentials) || (a.path < b.path ? -1 : 1));
  return { files: marked.slice(0, LISTED_FILES), moreFiles: Math.max(files.length - LISTED_FILES, 0) || undefined };
}
