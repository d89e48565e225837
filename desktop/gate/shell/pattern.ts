import { abbreviates, type Invocation, type Operand, type Option } from "./invocation.ts";
import { hasWildcard, markWildcards, matchesWildcard } from "./wildcard.ts";

/** What a Deny rule or a row of a table looks for. Each inner list is a choice of spellings. */
export interface Pattern {
  /** The first operands, in order. */
  operands: string[][];
  /** Options that must be there, in any place. */
  options: { names: string[]; values?: string[]; afterSubcommand?: boolean }[];
  /** Operands that must be there, in any place. */
  anywhere?: string[][];
  last?: string[];
  /** Options that make it harmless. */
  unless?: string[];
  /** No operand follows those that are named. */
  exactly?: boolean;
}

/** `maybe`: it depends on a word that cannot be known. */
type Match = "yes" | "maybe" | "no";

function isOneOf(text: string, choices: readonly string[]): boolean {
  return choices.some((choice) => choice === text || (hasWildcard(choice) && matchesWildcard(choice, text)));
}

/** `./dist/` and `dist` are one operand, and so are `/`, `//` and `/.`. */
export function normalizePath(text: string): string {
  if (!text.includes("/")) return text;
  const kept = text.split("/").filter((name) => name && name !== ".");
  return (text[0] === "/" ? "/" : "") + kept.join("/") || ".";
}

function couldBe(operand: Operand, choices: readonly string[]): boolean {
  const { glob } = operand;
  return !operand.known || (!!glob && choices.some((choice) => matchesWildcard(glob, choice)));
}

/** Whether an option before this word could turn into other words, and so move every operand. */
export function canShiftOperands({ options, words }: Invocation, before: number): boolean {
  return options.some(({ name, at, value }) => {
    const isSettled = words[at]?.known || /^--[\w-]+$/.test(name);
    return at < before && (!isSettled || words[at]?.maySplit || value?.maySplit || value?.glob);
  });
}

function matchOperands(wanted: readonly string[][], invocation: Invocation): Match {
  let found = 0;
  let stop = invocation.words.length;
  for (const operand of invocation.operands) {
    const choices = wanted[found];
    if (!choices) break;
    if (isOneOf(operand.text, choices) || isOneOf(normalizePath(operand.text), choices)) found++;
    else if (couldBe(operand, choices)) return "maybe";
    else if (!operand.mayBeValue) stop = operand.at;
    if (stop === operand.at) break;
  }
  return found === wanted.length ? "yes" : !invocation.allKnown && canShiftOperands(invocation, stop) ? "maybe" : "no";
}

function matchesOption(
  { options, operands, words }: Invocation,
  { names, values, afterSubcommand }: Pattern["options"][number],
): boolean {
  return options.some(({ name, value, at }) => {
    if (afterSubcommand && at < (operands[0]?.at ?? 0)) return false;
    if (!names.some((wanted) => abbreviates(name, wanted) || (hasWildcard(wanted) && matchesWildcard(wanted, name))))
      return false;
    return !values || isOneOf((value ?? words[at + 1])?.text ?? "", values);
  });
}

/** `--no-dry-run`, `--dry-run=false` and `--dry-run false` each take a dry run back. */
function isExempt({ options, words }: Invocation, unless: readonly string[]): boolean {
  const exemptions = options.filter(({ name }) => unless.includes(name));
  const isFalse = ({ value, at }: Option): boolean => /^(false|none|0)$/.test((value ?? words[at + 1])?.text ?? "");
  const isTakenBack = ({ name }: Option): boolean =>
    name.startsWith("--no-") && unless.some((each) => abbreviates(name.replace("no-", ""), each));
  return exemptions.length > 0 && !exemptions.some(isFalse) && !options.some(isTakenBack);
}

export function matchPattern(pattern: Pattern, invocation: Invocation): Match {
  const { operands, words } = invocation;
  const start = matchOperands(pattern.operands, invocation);
  if (start === "no" || (pattern.unless && isExempt(invocation, pattern.unless))) return "no";
  if (pattern.exactly && operands.length > pattern.operands.length) return "no";
  const complete =
    pattern.options.every((option) => matchesOption(invocation, option)) &&
    (pattern.anywhere ?? []).every((choices) => operands.some(({ text }) => isOneOf(text, choices))) &&
    (!pattern.last || isOneOf(operands.at(-1)?.text ?? "", pattern.last));
  if (complete) return start;
  return words.some(({ known }) => !known) ? "maybe" : "no";
}

/**
 * Reads the words of a table's key that follow the program. In each, `a|b` is a choice and `*` is any text.
 *
 *     push       the next operand          ~main       an operand anywhere
 *     -f         an option                 $main       the last operand
 *     -X=POST    an option and its value   !--dry-run  no match if this option is given
 *     >-C        an option that follows    ;           no more operands
 *                the subcommand
 */
function patternFrom(tokens: string[]): Pattern {
  const pattern: Pattern = { operands: [], options: [] };
  for (const token of tokens) {
    const choices = (text: string): string[] => markWildcards(text).split("|");
    const [name = "", value] = token.split(/=(.*)/);
    if (token === ";") pattern.exactly = true;
    else if (token[0] === "-")
      pattern.options.push({ names: choices(name), values: value ? choices(value) : undefined });
    else if (token[0] === ">") pattern.options.push({ names: choices(token.slice(1)), afterSubcommand: true });
    else if (token[0] === "!") pattern.unless = choices(token.slice(1));
    else if (token[0] === "~") pattern.anywhere = [...(pattern.anywhere ?? []), choices(token.slice(1))];
    else if (token[0] === "$") pattern.last = choices(token.slice(1));
    else pattern.operands.push(choices(token));
  }
  return pattern;
}

/** Makes a list of patterns into a function that says whether any of them matches an invocation. */
export function anyPattern(keys: readonly string[]): (invocation: Invocation) => boolean {
  const rowsFor = patternTable(keys.map((key) => [key, true] as const));
  return (invocation) => rowsFor(invocation).length > 0;
}

/** Makes named lists of patterns into a function that gives the names whose list matches an invocation. */
export function patternGroups(groups: Record<string, string[]>): (invocation: Invocation) => string[] {
  return patternTable(Object.entries(groups).flatMap(([name, keys]) => keys.map((key) => [key, name] as const)));
}

/** Makes a table of patterns into a function that gives the rows that match an invocation. */
export function patternTable<Row>(rows: Iterable<readonly [string, Row]>): (invocation: Invocation) => Row[] {
  const byProgram = new Map<string, [Pattern, Row][]>();
  for (const [key, row] of rows) {
    const [programs = "", ...tokens] = key.split(" ");
    const entry: [Pattern, Row] = [patternFrom(tokens), row];
    for (const program of programs.split("|")) byProgram.set(program, [...(byProgram.get(program) ?? []), entry]);
  }
  return (invocation) => {
    // `mkfs.ext4` is a kind of `mkfs`.
    const { program } = invocation;
    const entries = byProgram.get(program) ?? (program.includes(".") && byProgram.get(program.replace(/\..*/, ".*")));
    if (!entries) return [];
    // Where every word is known, `maybe` comes from a glob that could match, and a file of that name is easily made.
    const accepted: Match[] = invocation.words.every(({ known }) => known) ? ["yes", "maybe"] : ["yes"];
    const matched = entries.filter(([pattern]) => accepted.includes(matchPattern(pattern, invocation)));
    return [...new Set(matched.map(([, row]) => row))];
  };
}
