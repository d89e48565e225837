import * as v from "valibot";
import type { Mode } from "../../../shared/mode.ts";

// opencode has agents in place of modes. Each has a list of permission rules, and the last one that matches decides.

export const PermissionRule = v.object({ permission: v.string(), pattern: v.string(), action: v.string() });
export type PermissionRule = v.InferOutput<typeof PermissionRule>;

/** With the tools of MCP servers, these are the permissions that default mode asks about. */
export const ASKED_IN_DEFAULT_MODE = ["bash", "webfetch", "edit"];

/** opencode names an MCP tool by this and the tool's own name. */
export const mcpPrefix = (server: string): string => `${server.replace(/[^\w-]/g, "_")}_`;

export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && !!value && !Array.isArray(value);
export const objectIn = (value: unknown): Json => (isObject(value) ? value : {});
/** To opencode, "ask" is short for `{ "*": "ask" }`. */
export const expanded = (value: unknown): Json => (typeof value === "string" ? { "*": value } : objectIn(value));

/** The rules of the top level or of one agent. `tools` is the older way to switch a tool off. */
export function rulesIn({ tools, permission }: Json): PermissionRule[] {
  const switches = Object.entries(objectIn(tools)).map(([tool, isOn]) => [
    tool === "write" || tool === "patch" ? "edit" : tool,
    isOn ? "allow" : "deny",
  ]);
  return Object.entries({ ...Object.fromEntries(switches), ...expanded(permission) }).flatMap(([name, value]) =>
    Object.entries(expanded(value)).map(([pattern, action]) => ({ permission: name, pattern, action: `${action}` })),
  );
}

function matches(text: string, pattern: string): boolean {
  const escaped = pattern.replaceAll("\\", "/").replace(/[.+^${}()|[\]]/g, "\\$&");
  const source = escaped
    .replaceAll("?", ".")
    .replaceAll("*", ".*")
    .replace(/ \.\*$/, "( .*)?");
  return new RegExp(`^${source}$`, "is").test(text.replaceAll("\\", "/"));
}

/** A permission's general action, and the later rules that override it for specific commands or files. */
export function effectiveRules(
  rules: PermissionRule[],
  permission: string,
): { general?: string; specific: PermissionRule[] } {
  const matching = rules.filter((rule) => matches(permission, rule.permission));
  const last = matching.findLastIndex(({ pattern }) => pattern === "*");
  return { general: matching[last]?.action, specific: matching.slice(last + 1) };
}

const STRICTEST_FIRST = ["deny", "ask", "allow"];
/** What the plan agent needs in order to ask and to propose its plan. */
const PLANNING_TOOLS = ["question", "plan_enter", "plan_exit"];

/** A permission that `rules` restrict less than `earlier` does, if any. Each rule's pattern is used as a test input. */
export function looserPermission(rules: PermissionRule[], earlier: PermissionRule[]): string | undefined {
  const rank = (list: PermissionRule[], { permission, pattern }: PermissionRule): number => {
    const last = list.findLast((rule) => matches(permission, rule.permission) && matches(pattern, rule.pattern));
    return STRICTEST_FIRST.indexOf(last?.action ?? "ask");
  };
  const isOwnPlan = ({ pattern }: PermissionRule): boolean => /opencode[\\/]plans[\\/]\*(\.md)?$/.test(pattern);
  return [...earlier, ...rules]
    .filter((probe) => !PLANNING_TOOLS.includes(probe.permission) && !isOwnPlan(probe))
    .find((probe) => rank(rules, probe) > rank(earlier, probe))?.permission;
}

/** The nearest of Sayso's modes to an agent, and a label that says what the agent does unasked. */
export function modeOf(agent: string, rules: PermissionRule[] = []): { mode: Mode; label: string } {
  const allows = (permission: string): boolean => effectiveRules(rules, permission).general === "allow";
  const unasked = [allows("bash") && "commands", allows("edit") && "edits"].filter(Boolean);
  const label = unasked.length > 0 ? `${agent} (${unasked.join(" and ")} unasked)` : agent;
  if (agent === "plan") return { mode: "plan", label };
  if (!allows("bash")) return { mode: allows("edit") ? "acceptEdits" : "default", label };
  return { mode: allows("external_directory") ? "bypassPermissions" : "auto", label };
}

/**
 * Why no rule or grant of Sayso's may answer a prompt, if none may. A general "ask" is the agent's mode, which grants
 * do answer. An "ask" for specific commands or files is the user's own ask rule.
 */
export function whyForced(permission: string, patterns: string[], rules?: PermissionRule[]): string | undefined {
  if (permission === "external_directory") {
    return `opencode asks before going outside the project: ${patterns.join(", ")}`;
  }
  if (!rules) return "Sayso could not read opencode's own rules.";
  const rule = rules.findLast(
    (each) =>
      each.action === "ask" &&
      each.pattern !== "*" &&
      matches(permission, each.permission) &&
      patterns.some((text) => matches(text, each.pattern)),
  );
  return rule && `opencode has its own ask rule for ${rule.pattern}`;
}
