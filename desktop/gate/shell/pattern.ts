import { abbreviates, type Invocation, type Operand, type Option } from "./invocation.ts";
import { fitsWildcard, isWild, wild } from "./wildcard.ts";

/** What a Deny rule or a row of a table looks for. Each inner list is a choice of spellings. */
export interface Pattern {
  /** The first operands, in order. */
  operands: string[][];
  /** Options that must be there, in any place. */
  options: { names: string[]; values?: string[]; late?: boolean }[];
  /** Operands that must be there, in any place. */
  anywhere?: string[][];
  last?: string[];
  /** Options that make it harmless. */
  unless?: string[];
  /** No operand follows those that are named. */
  exactly?: boolean;
}

/** `maybe`: it depends on a word that cannot be known. */
type Fit = "yes" | "maybe" | "no";

function isOneOf(text: string, choices: readonly string[]): boolean {
  return choices.some((choice) => choice === text || (isWild(choice) && fitsWildcard(choice, text)));
}

/** `./dist/` and `dist` are one operand, and so are `/`, `//` and `/.`. */
export function normalizePath(text: string): string {
  if (!text.includes("/")) return text;
  const kept = text.split("/").filter((name) => name && name !== ".");
  return (text[0] === "/" ? "/" : "") + kept.join("/") || ".";
}

function couldBe(operand: Operand, choices: readonly string[]): boolean {
  const { glob } = operand;
  return !operand.known || (!!glob && choices.some((choice) => fitsWildcard(glob, choice)));
}

/** Whether an option before this word could turn into other words, and so move every operand. */
export function canShiftOperands({ options, words }: Invocation, before: number): boolean {
  return options.some(({ name, at, value }) => {
    const isSettled = words[at]?.known || /^--[\w-]+$/.test(name);
    return at < before && (!isSettled || words[at]?.spreads || value?.spreads || value?.glob);
  });
}

function fitOperands(wanted: readonly string[][], invocation: Invocation): Fit {
  let found = 0;
  let stop = invocation.words.length;
  for (const operand of invocation.operands) {
    const choices = wanted[found];
    if (!choices) break;
    if (isOneOf(operand.text, choices) || isOneOf(normalizePath(operand.text), choices)) found++;
    else if (couldBe(operand, choices)) return "maybe";
    else if (!operand.doubtful) stop = operand.at;
    if (stop === operand.at) break;
  }
  return found === wanted.length ? "yes" : !invocation.allKnown && canShiftOperands(invocation, stop) ? "maybe" : "no";
}

function hasOption(
  { options, operands, words }: Invocation,
  { names, values, late }: Pattern["options"][number],
): boolean {
  return options.some(({ name, value, at }) => {
    if (late && at < (operands[0]?.at ?? 0)) return false;
    if (!names.some((wanted) => abbreviates(name, wanted) || (isWild(wanted) && fitsWildcard(wanted, name))))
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

export function fit(pattern: Pattern, invocation: Invocation): Fit {
  const { operands, words } = invocation;
  const start = fitOperands(pattern.operands, invocation);
  if (start === "no" || (pattern.unless && isExempt(invocation, pattern.unless))) return "no";
  if (pattern.exactly && operands.length > pattern.operands.length) return "no";
  const complete =
    pattern.options.every((option) => hasOption(invocation, option)) &&
    (pattern.anywhere ?? []).every((choices) => operands.some(({ text }) => isOneOf(text, choices))) &&
    (!pattern.last || isOneOf(operands.at(-1)?.text ?? "", pattern.last));
  if (complete) return start;
  return words.some(({ known }) => !known) ? "maybe" : "no";
}

/**
 * Reads a table's key. After the programs, each word is a choice (`a|b`, with `*` for any text) of: the next operand;
 * an option (`-f`, or `-X=POST` with its value); `~` an operand anywhere; `$` the last operand; `!` options that make it
 * harmless; `>` an option after the subcommand. A lone `;` says that no more operands follow.
 */
function patternFrom(tokens: string[]): Pattern {
  const pattern: Pattern = { operands: [], options: [] };
  for (const token of tokens) {
    const choices = (text: string): string[] => wild(text).split("|");
    const [name = "", value] = token.split(/=(.*)/);
    if (token === ";") pattern.exactly = true;
    else if (token[0] === "-")
      pattern.options.push({ names: choices(name), values: value ? choices(value) : undefined });
    else if (token[0] === ">") pattern.options.push({ names: choices(token.slice(1)), late: true });
    else if (token[0] === "!") pattern.unless = choices(token.slice(1));
    else if (token[0] === "~") pattern.anywhere = [...(pattern.anywhere ?? []), choices(token.slice(1))];
    else if (token[0] === "$") pattern.last = choices(token.slice(1));
    else pattern.operands.push(choices(token));
  }
  return pattern;
}

/** Makes a list of patterns into a function that says whether any of them fits an invocation. */
export function anyPattern(keys: readonly string[]): (invocation: Invocation) => boolean {
  const rowsFor = patternTable(keys.map((key) => [key, true] as const));
  return (invocation) => rowsFor(invocation).length > 0;
}

/** Makes a table of patterns into a function that gives the rows that fit an invocation. */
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
    const fitting: Fit[] = invocation.words.every(({ known }) => known) ? ["yes", "maybe"] : ["yes"];
    return [
      ...new Set(entries.filter(([pattern]) => fitting.includes(fit(pattern, invocation))).map(([, row]) => row)),
    ];
  };
}
