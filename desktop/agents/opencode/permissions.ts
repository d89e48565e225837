import * as v from "valibot";
import type { Mode } from "../../../shared/mode.ts";

// opencode has agents in place of modes. Each has a list of permission rules, and the last one that matches decides.

export const PermissionRule = v.object({ permission: v.string(), pattern: v.string(), action: v.string() });
export type PermissionRule = v.InferOutput<typeof PermissionRule>;

function matches(text: string, pattern: string): boolean {
  const escaped = pattern.replaceAll("\\", "/").replace(/[.+^${}()|[\]]/g, "\\$&");
  const source = escaped
    .replaceAll("?", ".")
    .replaceAll("*", ".*")
    .replace(/ \.\*$/, "( .*)?");
  return new RegExp(`^${source}$`, "is").test(text.replaceAll("\\", "/"));
}

/** A permission's general action, and the later rules that override it for particular commands or files. */
export function effectiveRules(
  rules: PermissionRule[],
  permission: string,
): { general?: string; particular: PermissionRule[] } {
  const matching = rules.filter((rule) => matches(permission, rule.permission));
  const last = matching.findLastIndex(({ pattern }) => pattern === "*");
  return { general: matching[last]?.action, particular: matching.slice(last + 1) };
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
 * do answer. An "ask" for particular commands or files is the user's own ask rule.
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
