import { isWithin } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import { impliedOptions, subcommandDepth } from "../programs/syntax.ts";
import { type Invocation, invocationOf, namesIn } from "../shell/invocation.ts";
import { inlineCode, type Part } from "../shell/part.ts";
import { fit, patternTable } from "../shell/pattern.ts";
import { readCommand } from "../shell/script.ts";
import type { Launch } from "../shell/unwrap.ts";
import { plain } from "../shell/word.ts";
import { type CommandRule, lookupOf, type RuleLookup } from "./lookup.ts";
import { describeRule, type Rule } from "./rule.ts";

const LONGEST_GUESS = 32;

const implied = patternTable(Object.entries(impliedOptions));

/** `project` is the main worktree's path. A project's rule also holds wherever `cwd` is under that path. */
interface Location {
  cwd: string;
  project?: string;
}

export interface RuleMatch {
  verdict: "deny" | "ask";
  reason: string;
}

export function holdsAt(folder: string | undefined, { cwd, project }: Location): boolean {
  return folder === undefined || folder === project || isWithin(cwd.replaceAll("\\", "/"), folder);
}

function strictestOf(matched: Rule[]): RuleMatch | undefined {
  const rule = matched.find(({ action }) => action === "deny") ?? matched.find(({ action }) => action === "ask");
  return rule && { verdict: rule.action === "deny" ? "deny" : "ask", reason: `The ${describeRule(rule)} matches.` };
}

export function checkTool(tool: string, lookup: RuleLookup, holds: (rule: Rule) => boolean): RuleMatch | undefined {
  return strictestOf(lookup.onTool(tool).filter(holds));
}

function hidesSubcommand({ launches }: Part): boolean {
  return launches.some(({ program, operands: [first] }) => subcommandDepth.has(program) && first && !first.known);
}

/** A Deny rule whose words all stand in a piece of inline code, as in `execSync("git push")`. */
function rulesNamedInCode(part: Part, lookup: RuleLookup): Rule[] {
  const code = inlineCode(part);
  if (!code) return [];
  // Sed's `e` needs no space before its command.
  const words = new Set(code.match(/[\w.-]+/g)?.flatMap((word) => [word, word.replace(/^\d*e/, "")]));
  return [...words]
    .flatMap((word) => lookup.onProgram(word))
    .filter((each) => each.words.every((word) => words.has(word)))
    .map(({ rule }) => rule);
}

function withImplied(launch: Invocation): Invocation {
  const names = implied(launch).flatMap((list) => list.split(" "));
  const at = launch.words.length;
  return names.length ? { ...launch, options: [...launch.options, ...names.map((name) => ({ name, at }))] } : launch;
}

/** Where it is not sure which word a wrapper's command begins at, any word that some rule is on may begin it. */
function guesses({ words }: Launch, lookup: RuleLookup): Invocation[] {
  const pieces = words.flatMap(({ text }) => text.split(/[\s;&|()]+/)).map(plain);
  return pieces.flatMap((piece, at) =>
    at && lookup.onProgram(namesIn(piece)[0] ?? "").length ? invocationOf(pieces.slice(at, at + LONGEST_GUESS)) : [],
  );
}

function goesThrough({ within, launches }: Part, { through }: CommandRule): boolean {
  return through.every(({ program, pattern }) =>
    [...within, ...launches].some((launch) => launch.program === program && fit(pattern, launch) !== "no"),
  );
}

export function checkPart(part: Part, lookup: RuleLookup, holds: (rule: Rule) => boolean): RuleMatch | undefined {
  if (!lookup.restrictsCommands) return undefined;
  const matched: Rule[] = [];
  const possible: Rule[] = part.notLiteral ? rulesNamedInCode(part, lookup) : [];
  const match = (written: Invocation, isSure: boolean): void => {
    const rules = lookup.against(written);
    const invocation = rules.length ? withImplied(written) : written;
    for (const each of rules) {
      const found = fit(each.pattern, invocation);
      if (found !== "no" && goesThrough(part, each)) (found === "yes" && isSure ? matched : possible).push(each.rule);
    }
  };
  for (const launch of part.launches) {
    match(launch, true);
    for (const guess of launch.unsure ? guesses(launch, lookup) : []) match(guess, false);
  }
  const sure = strictestOf(matched.filter(holds));
  if (sure) return sure;
  const doubt = possible.find((rule) => rule.action !== "allow" && holds(rule));
  if (doubt) return { verdict: "ask", reason: `It cannot be known whether the ${describeRule(doubt)} matches.` };
  if ((part.unknown || hidesSubcommand(part)) && lookup.commandDenials.some(holds)) {
    return { verdict: "ask", reason: "There are Deny rules, and what this runs cannot be known." };
  }
  return undefined;
}

/** Deny and Ask rules alone. It needs no disk and no daemon, so an agent's plugin can run it before every call. */
export function checkRules(call: Call, rules: readonly Rule[], where: Location): RuleMatch | undefined {
  if (rules.every(({ action }) => action === "allow")) return undefined;
  const lookup = lookupOf(rules);
  const holds = (rule: Rule): boolean => holdsAt(rule.project, where);
  const parts = call.kind === "command" ? readCommand(call.command, call.foreignShell) : [];
  const found = [checkTool(call.tool, lookup, holds), ...parts.map((part) => checkPart(part, lookup, holds))];
  return found.find((each) => each?.verdict === "deny") ?? found.find(Boolean);
}
