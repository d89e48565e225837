import { isWithin } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import { quoteWords } from "../../../shared/text.ts";
import { gitSubcommands } from "../programs/git.ts";
import { impliedOptions, subcommandDepth } from "../programs/syntax.ts";
import { type Invocation, invocationOf, namesIn } from "../shell/invocation.ts";
import { inlineCode, type Part } from "../shell/part.ts";
import { matchPattern, patternTable } from "../shell/pattern.ts";
import { readCommand } from "../shell/script.ts";
import { isUnknownProgram, type Launch } from "../shell/unwrap.ts";
import { ANY_RUN } from "../shell/wildcard.ts";
import { knownWord, type Word } from "../shell/word.ts";
import { type CommandRule, lookupOf, type RuleLookup } from "./lookup.ts";
import { describeRule, type Rule } from "./rule.ts";

const MAX_GUESS_WORDS = 32;
const MAX_ARGUMENT_DEPTH = 3;

/** The names of a tool's arguments that hold a command, and of those that a tool may type into a terminal. */
const commandArguments = /^(shell_?)?(command|cmd|script)(s|_?line)?$/i;
const typedArguments = /^(input|stdin|keys|chars|text|code)$/i;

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

export function appliesAt(folder: string | undefined, { cwd, project }: Location): boolean {
  return folder === undefined || folder === project || isWithin(cwd.replaceAll("\\", "/"), folder);
}

function strictestRule(matched: Rule[]): RuleMatch | undefined {
  const rule = matched.find(({ action }) => action === "deny") ?? matched.find(({ action }) => action === "ask");
  return rule && { verdict: rule.action === "deny" ? "deny" : "ask", reason: `The ${describeRule(rule)} matches.` };
}

function hidesSubcommand({ launches }: Part): boolean {
  return launches.some(({ program, operands: [first] }) => subcommandDepth.has(program) && first && !first.known);
}

/** A Deny rule whose words all appear in a piece of inline code, as in `execSync("git push")`. */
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

/** The other calls that a git command amounts to, or may: a push to each branch that it writes, or an alias's command. */
function gitEquivalents({ program, words, operands, options }: Launch): Invocation[] {
  const [subcommand, remote, ...refspecs] = operands;
  if (program !== "git" || !subcommand?.known) return [];
  const unknown: Word = { text: "…", known: false };
  const git = (...rest: Word[]): Invocation => invocationOf([knownWord("git"), ...rest]);
  if (!gitSubcommands.has(subcommand.text) && !subcommand.mayBeValue) return [git(unknown)];
  if (/^(send-pack|http-push|subtree push)( |$)/.test(`${subcommand.text} ${remote?.text}`))
    return [git(knownWord("push"), unknown)];
  if (subcommand.text !== "push") return [];
  const switches = options.filter(({ at, value }) => at > subcommand.at && !value).map(({ at }) => words[at] as Word);
  const branchOf = ({ text, known }: Word): Word => {
    const name = text.replace(/^\+?(.*:)?(refs\/)?(heads\/)?/, "");
    return { text: name, known: known && !/^(HEAD|@|)$|\*/.test(name) };
  };
  const branches = refspecs.length ? refspecs.map(branchOf) : [unknown];
  // An unknown word could stand for an option too, but this one is only ever a branch.
  const asBranch = (word: Word): Word => (word.known ? word : { text: "*", known: true, glob: ANY_RUN });
  return branches.map((branch) => git(knownWord("push"), ...switches, asBranch(remote ?? unknown), asBranch(branch)));
}

function withImplied(launch: Invocation): Invocation {
  const names = implied(launch).flatMap((list) => list.split(" "));
  const at = launch.words.length;
  return names.length ? { ...launch, options: [...launch.options, ...names.map((name) => ({ name, at }))] } : launch;
}

/** After an unknown program or a wrapper's unknown option, any word that some rule is on may begin a command. */
function possibleCommands({ words }: Launch, lookup: RuleLookup): Invocation[] {
  const pieces = words.flatMap(({ text }) => text.split(/[\s;&|()]+/)).map(knownWord);
  return pieces.flatMap((piece, at) =>
    at && lookup.onProgram(namesIn(piece)[0] ?? "").length ? invocationOf(pieces.slice(at, at + MAX_GUESS_WORDS)) : [],
  );
}

function goesThrough({ within, launches }: Part, { through }: CommandRule): boolean {
  return through.every(({ program, pattern }) =>
    [...within, ...launches].some((launch) => launch.program === program && matchPattern(pattern, launch) !== "no"),
  );
}

export function checkPart(part: Part, lookup: RuleLookup, applies: (rule: Rule) => boolean): RuleMatch | undefined {
  if (!lookup.restrictsCommands) return undefined;
  const matched: Rule[] = [];
  const possible: Rule[] = part.notPlain ? rulesNamedInCode(part, lookup) : [];
  const match = (written: Invocation, isSure: boolean): void => {
    const rules = lookup.against(written);
    const invocation = rules.length ? withImplied(written) : written;
    for (const each of rules) {
      const found = matchPattern(each.pattern, invocation);
      if (found !== "no" && goesThrough(part, each)) (found === "yes" && isSure ? matched : possible).push(each.rule);
    }
  };
  for (const launch of part.launches) {
    for (const each of [launch, ...gitEquivalents(launch)]) match(each, true);
    for (const guess of launch.ambiguous || isUnknownProgram(launch) ? possibleCommands(launch, lookup) : [])
      match(guess, false);
  }
  const sure = strictestRule(matched.filter(applies));
  if (sure) return sure;
  const possibleRule = possible.find((rule) => rule.action !== "allow" && applies(rule));
  if (possibleRule)
    return { verdict: "ask", reason: `It cannot be known whether the ${describeRule(possibleRule)} matches.` };
  if ((part.unknown || hidesSubcommand(part)) && lookup.commandDenials.some(applies)) {
    return { verdict: "ask", reason: "There are Deny rules, and what this runs cannot be known." };
  }
  return undefined;
}

/** The text in a tool's arguments that it probably runs in a shell, and the text that it might. */
export function commandsIn({ kind, input }: Call): { commands: string[]; typed: string[] } {
  const found = { commands: [] as string[], typed: [] as string[] };
  const strings = (value: unknown): string[] => [value].flat().filter((each) => typeof each === "string");
  const visit = (value: unknown, depth: number): void => {
    if (!value || typeof value !== "object" || depth > MAX_ARGUMENT_DEPTH) return;
    const { args, arguments: others, argv } = value as Record<string, unknown>;
    const tail = quoteWords(strings(args ?? others ?? argv));
    for (const [name, each] of Object.entries(value)) {
      // A list is either one command's words or several commands.
      const texts = Array.isArray(each) && !/s$/.test(name) ? [quoteWords(strings(each))] : strings(each);
      if (commandArguments.test(name))
        found.commands.push(...texts.map((text) => `${text} ${tail}`.trim()).filter(Boolean));
      else if (typedArguments.test(name)) found.typed.push(...strings(each));
      visit(each, depth + 1);
    }
  };
  if (kind === "tool") visit(input, 0);
  return found;
}

function strictest(matches: (RuleMatch | undefined)[]): RuleMatch | undefined {
  return matches.find((each) => each?.verdict === "deny") ?? matches.find(Boolean);
}

/** The rules on a call's tool, and those on commands that the tool's arguments hold. */
export function checkTool(call: Call, lookup: RuleLookup, applies: (rule: Rule) => boolean): RuleMatch | undefined {
  // Agents have several tools that reach a shell, and a rule on Bash is meant for all of them.
  const tools = call.kind === "command" ? [call.tool, "Bash"] : [call.tool];
  const onTool = strictestRule(tools.flatMap((tool) => lookup.onTool(tool)).filter(applies));
  if (!lookup.restrictsCommands) return onTool;
  const { commands, typed } = commandsIn(call);
  const check = (text: string): RuleMatch | undefined =>
    strictest(readCommand(text).map((part) => checkPart(part, lookup, applies)));
  const reason = "The text that this tool is given begins like a command that a rule names.";
  const isTyped = typed.some((text) => check(text)?.verdict === "deny");
  return strictest([onTool, ...commands.map(check), isTyped ? { verdict: "ask", reason } : undefined]);
}

/** Deny and Ask rules alone. It needs no disk and no daemon, so an agent's plugin can run it before every call. */
export function checkRules(call: Call, rules: readonly Rule[], where: Location): RuleMatch | undefined {
  if (rules.every(({ action }) => action === "allow")) return undefined;
  const lookup = lookupOf(rules);
  const applies = (rule: Rule): boolean => appliesAt(rule.project, where);
  const parts = call.kind === "command" ? readCommand(call.command, call.foreignShell) : [];
  return strictest([checkTool(call, lookup, applies), ...parts.map((part) => checkPart(part, lookup, applies))]);
}
