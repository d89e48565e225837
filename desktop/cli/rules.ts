import * as v from "valibot";
import { allAgents } from "../../shared/agents.ts";
import { isWithin } from "../../shared/place.ts";
import type { Home } from "../../shared/socket.ts";
import { SaysoError } from "../client/error.ts";
import { findHome } from "../client/home.ts";
import { permanentGrants } from "../daemon/grants.ts";
import { withoutRule, withRule } from "../gate/config.ts";
import { actions, describeRule, Rule, readPrefix } from "../gate/rules/rule.ts";
import { editConfigText } from "../workspace/config-file.ts";
import { disk } from "../workspace/disk.ts";
import { locate } from "../workspace/locate.ts";
import { requireConfig } from "./config.ts";
import { heading, printJson, printTable, say } from "./terminal/output.ts";

interface Target {
  command?: string;
  tool?: string;
  project?: string | true;
  inPlan?: boolean;
}

function projectOf(folder: string | true, home: Home): string {
  return locate(folder === true ? "." : folder, home).project;
}

function describeWithScope(rule: Rule): string {
  const where = rule.project ? `in ${rule.project}` : "in all projects";
  return `${describeRule(rule)}, ${where}${rule.inPlan ? ", in plan mode too" : ""}`;
}

export function listRules(json?: boolean): void {
  const home = findHome();
  const rules = requireConfig(home).rules.map((rule, index) => ({ number: index + 1, ...rule }));
  const grants = permanentGrants(home).map(({ id, scope, covers, project, device, at, uses }) => {
    return { id, scope, covers, project, device, at, uses };
  });
  if (json) return void printJson({ rules, grants });
  if (rules.length === 0) say('There are no rules. Add one, as in: sayso rules add allow --command "npm test"');
  else {
    const rows = rules.map(({ number, action, command, tool, project, inPlan }) => [
      String(number),
      action + (inPlan ? " (in plan too)" : ""),
      project ?? "all",
      command ?? `tool ${tool}`,
    ]);
    printTable(["#", "RULE", "PROJECT", "APPLIES TO"], rows);
  }
  say(`\nRules are kept in ${home.config}`);
  if (grants.length === 0) return;
  heading("Permanent grants (remove one with: sayso grants remove ID)");
  printTable(
    ["ID", "PROJECT", "BY", "USES", "COVERS"],
    grants.map(({ id, project, device, uses, covers }) => [id, project, device, String(uses), covers]),
  );
}

/** A prefix such as `python` is not plain by itself but is with operands, so it is tried both ways. */
function whyNeverPlain(prefix: string): string | undefined {
  const [alone, withOperands] = [prefix, `${prefix} x x`]
    .map(readPrefix)
    .map((part) => part?.notPlain ?? part?.grantOnly);
  return alone && withOperands;
}

/** Whether one rule is on the same calls as another, is stricter, and applies in some project where the other does. */
function overrides(one: Rule, other: Rule): boolean {
  const isSameCall = one.command === other.command && one.tool === other.tool;
  const sharesProject = !one.project || !other.project || isWithin(other.project, one.project);
  return isSameCall && sharesProject && actions.indexOf(one.action) > actions.indexOf(other.action);
}

export function addRule(action: Rule["action"], { command, tool, project, inPlan }: Target): void {
  const home = findHome();
  if (command === undefined && tool === undefined) {
    throw new SaysoError(
      `Say which --command or --tool the rule is for, as in: sayso rules add ${action} --command "npm test"`,
    );
  }
  if (inPlan && action !== "allow") throw new SaysoError("--in-plan is only for an Allow rule.");
  if (typeof project === "string" && disk.kind(project) !== "folder")
    throw new SaysoError(`${project} is not a folder.`);
  const result = v.safeParse(Rule, { action, command, tool, project: project && projectOf(project, home), inPlan });
  if (!result.success) throw new SaysoError(`--${result.issues[0].path?.[0].key} ${result.issues[0].message}.`);
  const rule = result.output;
  const others = requireConfig(home).rules;
  const added = editConfigText(home.config, (text) => withRule(text, rule));
  say(`${added ? "Added" : "Already exists"}: ${describeWithScope(rule)}.`);
  const reason = action === "allow" && rule.command && whyNeverPlain(rule.command);
  if (reason) say(`This rule will allow nothing. Allow rules cover only plain commands, and this one ${reason}.`);
  if (action !== "allow") {
    const unhooked = allAgents.filter(({ hookBeforeEveryCall }) => !hookBeforeEveryCall).map(({ name }) => name);
    say(`Under ${unhooked.join(", ")} and other ACP agents, it applies only to calls that the agent asks about.`);
  }
  const stricter = others.find((other) => overrides(other, rule));
  if (stricter) say(`This stricter rule wins over it: ${describeWithScope(stricter)}.`);
}

function findRules(which: string[], { command, tool, project }: Target, home: Home): Rule[] {
  const rules = requireConfig(home).rules;
  if (command === undefined && tool === undefined) {
    if (which.length === 0)
      throw new SaysoError("Say which rule to remove, by its number. See the list with: sayso rules");
    return which.map((number) => {
      const rule = /^\d+$/.test(number) && rules[Number(number) - 1];
      if (!rule) throw new SaysoError(`There is no rule numbered ${number}. See the list with: sayso rules`);
      return rule;
    });
  }
  const named = rules
    .filter((rule) => rule.command === command?.trim() && rule.tool === tool?.trim())
    .filter((rule) => which.every((action) => action.toLowerCase() === rule.action));
  const everywhere = project ? [] : named.filter((rule) => !rule.project);
  const folder = projectOf(project ?? true, home);
  const found = everywhere.length ? everywhere : named.filter((rule) => rule.project === folder);
  if (found.length === 0) throw new SaysoError("There is no such rule. See the list with: sayso rules");
  if (new Set(found.map(({ action }) => action)).size > 1) {
    throw new SaysoError("Several rules match that. Say which one: allow, ask or deny.");
  }
  return found;
}

export function removeRules(which: string[], target: Target): void {
  const home = findHome();
  const rules = new Set(findRules(which, target, home));
  editConfigText(home.config, (text) => [...rules].reduce(withoutRule, text));
  for (const rule of rules) say(`Removed: ${describeWithScope(rule)}.`);
}
