import * as v from "valibot";
import { TaskMode } from "../../../shared/order.ts";
import {
  ASKED_IN_DEFAULT_MODE,
  effectiveRules,
  expanded,
  type Json,
  mcpPrefix,
  objectIn,
  rulesIn,
} from "./permissions.ts";

/** The variable that tells the plugin that its opencode serves one task from a device, and in which mode. */
export const TASK_VARIABLE = "SAYSO_OPENCODE_TASK";
export const TaskSetting = v.optional(TaskMode);

const BUILT_IN = ["build", "plan", "general", "explore"];
/** These write titles and summaries, and have no tools. */
const HIDDEN = ["title", "summary", "compaction"];

/** What an agent does about a permission that the user's settings do not mention. */
function builtInAction(agent: string, permission: string): string {
  if (agent === "explore") return permission === "bash" || permission === "webfetch" ? "allow" : "deny";
  return agent === "plan" && permission === "edit" ? "deny" : "allow";
}

/**
 * Changes opencode's settings, in memory, so that each agent asks as the offered mode does. The user's denials and
 * rules for specific commands and files are kept.
 */
export function applyTaskMode(config: Json, mode: v.InferOutput<typeof TaskMode>): void {
  const servers = Object.keys(objectIn(config.mcp)).map((name) => `${mcpPrefix(name)}*`);
  const agents = objectIn(config.agent);
  for (const name of new Set([...BUILT_IN, ...Object.keys(agents)])) {
    if (HIDDEN.includes(name)) continue;
    const agent = objectIn(agents[name]);
    const rules = [...rulesIn(config), ...rulesIn(agent)];
    const own = { ...expanded(agent.permission) };
    for (const permission of [...ASKED_IN_DEFAULT_MODE, ...servers]) {
      const { general = builtInAction(name, permission), specific } = effectiveRules(rules, permission);
      const wanted = mode === "acceptEdits" && permission === "edit" && name !== "plan" ? "allow" : "ask";
      if (general === "deny" || general === wanted || (wanted === "allow" && name !== "build")) continue;
      // The last rule that matches decides, so the permission moves to the end, with the rules for a server's own tools.
      const tools = permission.endsWith("*")
        ? rules.filter((rule) => rule.permission !== permission && rule.permission.startsWith(permission.slice(0, -1)))
        : [];
      for (const key of [permission, ...tools.map((rule) => rule.permission)]) delete own[key];
      own[permission] = { "*": wanted, ...Object.fromEntries(specific.map((rule) => [rule.pattern, rule.action])) };
      for (const rule of tools)
        own[rule.permission] = { ...objectIn(own[rule.permission]), [rule.pattern]: rule.action };
    }
    agents[name] = { ...agent, permission: own };
  }
  config.agent = agents;
}
