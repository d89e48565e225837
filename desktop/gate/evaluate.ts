import type { Mode } from "../../shared/mode.ts";
import { isWithin, shownPath } from "../../shared/place.ts";
import type { Call } from "../../shared/request.ts";
import { changes } from "./files/accesses.ts";
import type { DiskView } from "./files/view.ts";
import { includesFlag, isRed } from "./flags/flag.ts";
import { grantsFor, isScopeAllowed, policyOf } from "./grants/covering.ts";
import { startsWith } from "./grants/family.ts";
import { describe, type Grant, permissionsOf } from "./grants/permission.ts";
import { type Operation, operationOfPart } from "./operations.ts";
import { appliesAt, checkPart, checkTool, type RuleMatch } from "./rules/check.ts";
import { type CommandRule, lookupOf, type RuleLookup } from "./rules/lookup.ts";
import { describeRule, type Rule } from "./rules/rule.ts";
import type { Part } from "./shell/part.ts";
import { isTooLong } from "./shell/script.ts";
import type { Context, PartVerdict } from "./verdict.ts";

const MAX_CHILD_DEPTH = 2;

function unreadWrite({ accesses }: Operation, { reads }: Context, { disk, place }: DiskView): string | undefined {
  for (const { real } of accesses) {
    const now = reads && disk.fingerprint(real);
    if (!now || reads(real) === now) continue;
    const why = reads(real) === undefined ? "has not been read" : "has changed since it was read";
    return `${shownPath(real, place)} ${why}. Read it, then write it.`;
  }
  return undefined;
}

/** Why a gated run may not do this in any mode, if it may not. */
function guardrail(operation: Operation, call: Call, context: Context, view: DiskView): string | undefined {
  const lineage = context.lineage ?? [];
  if (lineage.length + (call.kind === "child" ? 1 : 0) > MAX_CHILD_DEPTH) {
    return `Child agents go no more than ${MAX_CHILD_DEPTH} deep.`;
  }
  for (const { name, explore, writeScope } of lineage) {
    if (explore && operation.category !== "read")
      return `${name} is an explore child, which can only read in the workspace.`;
    const folders = writeScope?.map((folder) => view.disk.realPath(folder, context.place.cwd));
    const outOfScope = operation.accesses.find(
      (access) => changes(access) && folders?.every((each) => !isWithin(access.real, each)),
    );
    if (outOfScope) return `${shownPath(outOfScope.real, view.place)} is outside the write scope of ${name}.`;
  }
  return call.kind === "edit" ? unreadWrite(operation, context, view) : undefined;
}

interface OperationVerdict extends PartVerdict {
  grants?: string[];
  /** Plan mode forbids it, so only the desk can allow it. */
  forbiddenInPlan?: boolean;
}

/** What is the same for every part of a call. */
export interface Evaluation {
  call: Call;
  context: Context;
  view: DiskView;
  lookup: RuleLookup;
  applies(rule: Rule): boolean;
  onTool?: RuleMatch;
  onPart(part: Part): RuleMatch | undefined;
  toolAllows: Rule[];
  policy: Call["policy"];
  tooLong: boolean;
}

export function startEvaluation(call: Call, context: Context, view: DiskView): Evaluation {
  const { config, place } = context;
  const lookup = lookupOf(config.rules);
  const applies = ({ project, action }: Rule): boolean => {
    const folder = project && view.real(project);
    // A repository cloned under a project gets that project's Deny rules, and not its Allow rules.
    return action === "allow" ? !folder || folder === place.project : appliesAt(folder, place);
  };
  // A part is judged again for each grant that a card might offer, and the rules say the same each time.
  const matches = new Map<Part, RuleMatch | undefined>();
  return {
    call,
    context,
    view,
    lookup,
    applies,
    onTool: checkTool(call, lookup, applies),
    onPart: (part) => (matches.has(part) ? matches : matches.set(part, checkPart(part, lookup, applies))).get(part),
    toolAllows: lookup.onTool(call.tool).filter((rule) => rule.action === "allow" && applies(rule)),
    policy: policyOf(call, config),
    tooLong: call.kind === "command" && isTooLong(call.command),
  };
}

/** The Allow rule that lets an operation through. For a flagged one, the rule's own words must raise every flag. */
function allowingRule({ part, flags, notPlain }: Operation, mode: Mode, evaluation: Evaluation): Rule | undefined {
  const { lookup, view, applies } = evaluation;
  if (notPlain || flags.some(({ kind }) => kind === "gate")) return undefined;
  const appliesInMode = (rule: Rule): boolean => mode !== "plan" || !!rule.inPlan;
  const covers = ({ rule, words, prefix }: CommandRule): boolean => {
    if (rule.action !== "allow" || !part || !startsWith(part, words) || !appliesInMode(rule) || !applies(rule))
      return false;
    // The rule is judged inside the workspace, so that it never covers the flag for running outside it.
    const folders = [view.isInside(view.cwd) ? "." : view.place.workspace];
    const ruleFlags = flags.length ? operationOfPart({ ...prefix, folders }, view).flags : [];
    return flags.every((flag) => includesFlag(ruleFlags, flag));
  };
  const onCommand = lookup.onProgram(part?.launches[0]?.program ?? "").find(covers)?.rule;
  return onCommand ?? (flags.length ? undefined : evaluation.toolAllows.find(appliesInMode));
}

function ask(reason: string): OperationVerdict {
  return { verdict: "ask", by: "mode", reason };
}

function allow(reason: string): OperationVerdict {
  return { verdict: "allow", by: "mode", reason };
}

function allowedBy(grants: Grant[], { place }: Context): OperationVerdict {
  const permissions = [...new Set(grants)].flatMap(({ covering }) => permissionsOf(covering, place));
  const reason = `Allowed earlier: ${describe(permissions, place)}.`;
  return { verdict: "allow", by: "grant", reason, grants: grants.map(({ id }) => id) };
}

function verdictOfMode(
  { category, notPlain, network, part }: Operation,
  mode: Mode,
  { context, call }: Evaluation,
): OperationVerdict {
  if (category === "read") return allow(part ? "It only reads, inside the workspace." : "It only reads.");
  if (notPlain) return ask(`It ${notPlain}, so no Allow rule or mode covers it.`);
  if (call.leavesSandbox) return ask("It leaves the agent's sandbox.");
  if (!context.gated) return ask("No rule or grant covers it.");
  if (category === "edit" && (mode === "acceptEdits" || mode === "auto")) return allow(`${mode} mode allows edits.`);
  if (category === "command" && mode === "auto") {
    return network ? ask("It uses the network.") : allow("auto mode allows a plain command.");
  }
  return ask("No rule or grant covers it.");
}

/** Bypass lets only the primary run leave the workspace, and never lifts a child's write scope. */
function bypasses({ flags, notPlain }: Operation, { gated, lineage = [] }: Context): boolean {
  if (lineage.length && flags.some(({ kind }) => kind === "outside")) return false;
  return gated && !(notPlain && lineage.some(({ writeScope }) => writeScope));
}

/** The verdict on one operation under one mode. The first check that applies decides. */
function decide(operation: Operation, mode: Mode, evaluation: Evaluation): OperationVerdict {
  const { call, context, view, policy } = evaluation;
  const violation = context.gated ? guardrail(operation, call, context, view) : undefined;
  if (violation) return { verdict: "deny", by: "guardrail", reason: violation };
  const matches = [evaluation.onTool, operation.part && evaluation.onPart(operation.part)];
  const denied = matches.find((each) => each?.verdict === "deny");
  if (denied) return { ...denied, by: "rule" };

  const rule = allowingRule(operation, mode, evaluation);
  if (mode === "plan" && (operation.category === "edit" || (operation.category === "command" && !rule))) {
    const reason = `Plan mode allows ${operation.category === "edit" ? "no edits" : "only commands that read the workspace"}.`;
    return { verdict: context.gated ? "deny" : "ask", by: "mode", reason, forbiddenInPlan: true };
  }

  const asked = matches.find(Boolean);
  if (asked) return { ...asked, by: "rule" };
  if (context.broken) return ask(`Every call asks until config.json is fixed. ${context.broken}`);
  if (call.forced) return ask(`The agent's own check asks: ${call.forced}`);
  if (evaluation.tooLong) return ask("The command is over the limit of 100 KB, so it was not read.");
  if (mode === "bypassPermissions" && bypasses(operation, context)) return allow("bypassPermissions mode allows it.");
  if (policy === "alwaysAsk") return ask(`${call.tool} always asks.`);

  if (rule && !call.leavesSandbox)
    return { verdict: "allow", by: "rule", reason: `The ${describeRule(rule)} covers it.` };
  const grants = mode === "plan" ? [] : context.grants.filter(({ scope }) => isScopeAllowed(policy, scope));
  const used = grantsFor(operation, grants, call, view);
  if (used) return allowedBy(used, context);
  const flag = operation.flags.find(isRed) ?? operation.flags[0];
  if (flag) return ask(`${flag.label}: ${flag.detail}`);
  return verdictOfMode(operation, mode, evaluation);
}

/** Among equal verdicts, the one with the most specific reason ranks highest. */
function severity({ verdict, by, forbiddenInPlan }: OperationVerdict): number {
  const cause = forbiddenInPlan ? 2 : ["mode", "grant", "rule", "guardrail"].indexOf(by);
  return ["allow", "ask", "deny"].indexOf(verdict) * 10 + cause;
}

export function strictest(verdicts: OperationVerdict[]): OperationVerdict {
  return verdicts.reduce((worst, judged) => (severity(judged) > severity(worst) ? judged : worst));
}

/** A child is judged under its own mode and under each ancestor's. */
export function verdictFor(operation: Operation, evaluation: Evaluation): OperationVerdict {
  const { mode, gated, lineage = [] } = evaluation.context;
  const verdictIn = (each: Mode): OperationVerdict => {
    const judged = decide(operation, each, evaluation);
    return each === "dontAsk" && gated ? denyIfAsking(judged) : judged;
  };
  if (!gated || !lineage.length) return verdictIn(mode);
  return strictest([...new Set([mode, ...lineage.flatMap((child) => child.mode ?? [])])].map(verdictIn));
}

export function denyIfAsking(judged: OperationVerdict): OperationVerdict {
  return judged.verdict === "ask"
    ? { ...judged, verdict: "deny", reason: `${judged.reason} In dontAsk mode, a call that would ask is denied.` }
    : judged;
}

/** When an agent prompts, or a call leaves the sandbox, being read-only is not enough: a rule or grant must cover some part. */
export function needsRuleOrGrant(
  { verdict, by }: OperationVerdict,
  { call, context: { gated, mode } }: Evaluation,
): boolean {
  return verdict === "allow" && by === "mode" && (!gated || (!!call.leavesSandbox && mode !== "bypassPermissions"));
}

/** Whether the verdict would be to allow. It stops at the first part that says otherwise. */
export function isAllowed(operations: Operation[], evaluation: Evaluation): boolean {
  let isCovered = false;
  for (const operation of operations) {
    const judged = verdictFor(operation, evaluation);
    if (judged.verdict !== "allow") return false;
    isCovered ||= !needsRuleOrGrant(judged, evaluation);
  }
  return isCovered;
}
