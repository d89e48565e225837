import { optionAliases, taskRunners } from "../programs/syntax.ts";
import { type Invocation, invocationOf } from "../shell/invocation.ts";
import type { Part } from "../shell/part.ts";
import { normalizePath, type Pattern } from "../shell/pattern.ts";
import type { Launch } from "../shell/unwrap.ts";
import { textsOf } from "../shell/word.ts";
import { coversTool, type Rule, readPrefix } from "./rule.ts";

/** A rule on a command, read once. */
export interface CommandRule {
  rule: Rule;
  prefix: Part;
  words: string[];
  pattern: Pattern;
  /** The wrappers that a call must go through as well: a rule on `sudo rm` does not match a plain `rm`. */
  through: { program: string; pattern: Pattern }[];
}

/** Rules sorted for look-up, so that a verdict's time does not grow with the rules about other programs. */
export interface RuleLookup {
  onProgram(program: string): readonly CommandRule[];
  /** The Deny and Ask rules that could match. */
  against(invocation: Invocation): readonly CommandRule[];
  onTool(tool: string): Rule[];
  commandDenials: readonly Rule[];
  /** There is a Deny or Ask rule on some command. */
  restrictsCommands: boolean;
}

function patternOf({ keys, operands, options }: Invocation): Pattern {
  const spellings = (name: string): string[] =>
    keys
      .flatMap((key) => optionAliases.get(key) ?? [])
      .map((aliases) => aliases.split(" "))
      .find((aliases) => aliases.includes(name)) ?? [name];
  return {
    operands: operands.map(({ text }) => [normalizePath(text)]),
    options: options.map(({ name, value }) => ({
      // Forcing with a lease is still forcing.
      names: spellings(name).flatMap((each) => (each === "--force" ? [each, "--force-with-lease"] : each)),
      values: value && [value.text],
    })),
  };
}

type ProgramPattern = Pick<CommandRule, "pattern" | "through"> & { program: string };

/** A Deny or Ask rule is on its words as written, and on the program that they end up running, however that is run. */
function patternsOf(launches: Launch[]): ProgramPattern[] {
  const [first, last] = [launches[0], launches.at(-1)] as [Launch, Launch];
  const through = launches
    .slice(0, -1)
    .filter(({ wrapper }) => !wrapper?.runner || wrapper.remote || wrapper.elevates)
    .map(({ program, words, end }) => ({ program, pattern: patternOf(invocationOf(words.slice(0, end))) }));
  const inner = { program: last.program, pattern: patternOf(last), through };
  const patterns: ProgramPattern[] = [{ program: first.program, pattern: patternOf(first), through: [] }];
  // `pnpm build` names a script, so the rule does not match a program called `build`.
  const isScriptName = launches.at(-2)?.wrapper?.takesScriptName && last.words.length === 1;
  if (last !== first && !isScriptName) patterns.push(inner);
  if (taskRunners.has(last.program) && last.operands.length) {
    patterns.push({ ...inner, pattern: { ...inner.pattern, operands: [], anywhere: inner.pattern.operands } });
  }
  return patterns;
}

function addTo(index: Map<string, CommandRule[]>, key: string, rule: CommandRule): void {
  const rules = index.get(key);
  if (rules) rules.push(rule);
  else index.set(key, [rule]);
}

function compile(rules: readonly Rule[]): RuleLookup {
  const byProgram = new Map<string, CommandRule[]>();
  /** By program and first operand, which is empty for a rule with none. */
  const byStart = new Map<string, CommandRule[]>();
  for (const rule of rules) {
    const prefix = rule.command ? readPrefix(rule.command) : undefined;
    const launch = prefix?.launches[0];
    if (!prefix || !launch) continue;
    const words = textsOf(launch.words);
    for (const { program, ...found } of patternsOf(rule.action === "allow" ? [launch] : prefix.launches)) {
      const each = { rule, prefix, words, ...found };
      addTo(byProgram, program, each);
      if (rule.action !== "allow") addTo(byStart, `${program} ${found.pattern.operands[0]?.[0] ?? ""}`, each);
    }
  }
  const toolRules = rules.filter(({ tool }) => tool);
  return {
    onProgram: (program) => byProgram.get(program) ?? [],
    against: ({ program, operands, allKnown }) => {
      const all = byProgram.get(program) ?? [];
      if (!allKnown || !all.length) return all.filter(({ rule }) => rule.action !== "allow");
      const starts = new Set(["", ...operands.map(({ text }) => normalizePath(text))]);
      return [...starts].flatMap((start) => byStart.get(`${program} ${start}`) ?? []);
    },
    onTool: (tool) => toolRules.filter((rule) => coversTool(rule.tool as string, tool)),
    restrictsCommands: byStart.size > 0,
    commandDenials: rules.filter(({ action, command }) => action === "deny" && command),
  };
}

const compiled = new WeakMap<readonly Rule[], RuleLookup>();

/** A list of rules is read once, so it must not be changed in place. */
export function lookupOf(rules: readonly Rule[]): RuleLookup {
  const lookup = compiled.get(rules) ?? compile(rules);
  compiled.set(rules, lookup);
  return lookup;
}
