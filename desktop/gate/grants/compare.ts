import { isWhole } from "../../../shared/place.ts";
import { familyGroups } from "../programs/syntax.ts";
import { coversTool, type Rule, readPrefix } from "../rules/rule.ts";
import type { Part } from "../shell/part.ts";
import { readCommand } from "../shell/script.ts";
import { familyOf, startsWith } from "./family.ts";
import { type Grant, harmlessDeletes, includes, type Permission, permissionsOf } from "./permission.ts";

/** The literal parts of an exact command, or one command that stands for a family. */
function partsOf(permission: Permission): Part[] {
  if (permission.type === "command") return readCommand(permission.command).filter(({ notLiteral }) => !notLiteral);
  const part = permission.type === "family" ? readPrefix(permission.name) : undefined;
  return part ? [part] : [];
}

/** Whether the first permission surely allows some call that the second allows. */
function reachesInto(held: Permission, other: Permission): boolean {
  if (includes(held, other)) return true;
  if (held.type === "family") return partsOf(other).some((part) => familyOf(part) === held.name);
  if (held.type !== "all") return false;
  if (held.of === "command") return other.type === "family" || partsOf(other).length > 0;
  return (other.type === "file" || other.type === "folder") && other.use === "edit" && !isWhole(other.path);
}

/** The tools that an Allow rule can name to cover a permission that does not name one itself. */
function usualTools(permission: Permission): string[] {
  if (permission.type === "host") return ["WebFetch"];
  if ("path" in permission)
    return isWhole(permission.path) ? [] : permission.use === "edit" ? ["Edit", "Write"] : ["Read"];
  if (permission.type === "all") return permission.of === "edit" ? ["Edit", "Write"] : ["Bash"];
  return permission.type === "family" || partsOf(permission).length ? ["Bash"] : [];
}

function ruleReachesInto({ command, tool }: Rule, permission: Permission): boolean {
  if (tool) {
    if (permission.type === "server")
      return coversTool(`mcp__${permission.server}`, `${tool}__`) || coversTool(tool, `mcp__${permission.server}__`);
    return (permission.type === "tool" ? [permission.tool] : usualTools(permission)).some((name) =>
      coversTool(tool, name),
    );
  }
  const prefix = readPrefix(command ?? "");
  const words = prefix?.launches[0]?.words.map(({ text }) => text);
  if (!prefix || !words) return false;
  const isPrefixOf = (text: string): boolean => `${text} `.startsWith(`${words.slice(0, 2).join(" ")} `);
  if (permission.type === "push") return words.length > 1 && isPrefixOf("git push");
  if (permission.type === "threads") return words.length > 2 && ["gh pr", "gh issue", "gh api"].some(isPrefixOf);
  if (permission.type === "all") return permission.of === "command";
  if (permission.type === "family" && familyOf(prefix) === permission.name) return true;
  if (permission.type === "family" && (permission.name in familyGroups || permission.name === harmlessDeletes)) {
    return words.length < 3 && !familyOf(prefix) && permission.name.startsWith(`${words[0]} `);
  }
  return partsOf(permission).some((part) => startsWith(part, words));
}

/**
 * Which of the other grants, and which Allow rules, also allow some or all of a grant's calls. `others` are the grants
 * that can apply to the same runs, and `project` is the path of their project.
 */
export function alsoCovering<Other extends Grant>(
  grant: Grant,
  others: readonly Other[],
  rules: readonly Rule[],
  project: string,
): { grants: Other[]; rules: Rule[] } {
  const own = permissionsOf(grant.covering, { workspace: project });
  const overlaps = (held: Permission): boolean =>
    own.some((each) => reachesInto(held, each) || reachesInto(each, held));
  const allowing = rules.filter((rule) => rule.action === "allow" && (!rule.project || rule.project === project));
  return {
    grants: others.filter(
      ({ id, covering }) => id !== grant.id && permissionsOf(covering, { workspace: project }).some(overlaps),
    ),
    rules: allowing.filter((rule) => own.some((each) => ruleReachesInto(rule, each))),
  };
}

/** Whether a family allows an exact command in every state of the disk in which the exact grant would. */
function familyIncludes(held: Permission, other: Permission): boolean {
  if (held.type !== "family" || other.type !== "command" || other.outside?.length) return false;
  const [part, second] = readCommand(other.command);
  const isPlain =
    part && !second && !part.notLiteral && !part.grantOnly && part.launches.every(({ allKnown }) => allKnown);
  return !!isPlain && familyOf(part) === held.name;
}

/** Whether a new grant allows all that an older one does, for at least as long. Both must apply to the same runs. */
export function replaces(newer: Omit<Grant, "id">, older: Omit<Grant, "id">, project: string): boolean {
  if (older.covering.leavesSandbox && !newer.covering.leavesSandbox) return false;
  if (older.scope === "always" && newer.scope === "session") return false;
  const held = permissionsOf(newer.covering, { workspace: project });
  // A lasting grant counts neither for an amber flag nor for a tool that is `sessionOnly`.
  const outlives = (each: Permission): boolean => newer.scope === older.scope || each.type !== "tool";
  return permissionsOf(older.covering, { workspace: project }).every(
    (each) => outlives(each) && held.some((one) => includes(one, each) || familyIncludes(one, each)),
  );
}
