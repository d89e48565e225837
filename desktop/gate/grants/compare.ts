import { isAbsolute } from "../../../shared/place.ts";
import { familyGroups } from "../programs/syntax.ts";
import { coversTool, type Rule } from "../rules/rule.ts";
import type { Part } from "../shell/part.ts";
import { readCommand } from "../shell/script.ts";
import { familyOf, startsWith } from "./family.ts";
import { type Covering, type Grant, harmlessDeletes, includes, type Permission, permissionsOf } from "./permission.ts";

const MAX_COMPARED_COMMAND_LENGTH = 2000;

/** The families whose name is a description, not a command. */
const namedFamilies = [...Object.keys(familyGroups), harmlessDeletes];

/** A command's plain parts, and their families. */
interface PlainParts {
  parts: Part[];
  families: (string | undefined)[];
}

/** Every grant is compared with every other, so each text is read only once. */
const parsed = new WeakMap<object, PlainParts>();

function plainPartsOf(source: object, text: string): PlainParts {
  const kept = parsed.get(source);
  if (kept) return kept;
  const parts = text.length > MAX_COMPARED_COMMAND_LENGTH ? [] : readCommand(text).filter(({ notPlain }) => !notPlain);
  const found = { parts, families: parts.map(familyOf) };
  parsed.set(source, found);
  return found;
}

/** The parts of an exact command, or of the command that a family is named after. */
function commandsOf(permission: Permission): PlainParts {
  if (permission.type === "family") return plainPartsOf(permission, permission.name.replace(/^plain /, ""));
  return plainPartsOf(permission, permission.type === "command" ? permission.command : "");
}

const permissions = new WeakMap<Covering, Permission[]>();

function permissionsIn({ covering }: Pick<Grant, "covering">, project: string): Permission[] {
  const found = permissions.get(covering) ?? permissionsOf(covering, { workspace: project });
  permissions.set(covering, found);
  return found;
}

/** Whether the first permission surely allows some call that the second allows. */
function overlapsWith(held: Permission, other: Permission): boolean {
  if (includes(held, other)) return true;
  if (held.type === "family") return other.type === "command" && commandsOf(other).families.includes(held.name);
  if (held.type !== "all") return false;
  if (held.of === "command") return other.type === "family" || commandsOf(other).parts.length > 0;
  return (other.type === "file" || other.type === "folder") && other.use === "edit" && !isAbsolute(other.path);
}

/** The tools that an Allow rule can name to cover a permission that does not name one itself. */
function usualTools(permission: Permission): string[] {
  if (permission.type === "host") return ["WebFetch"];
  if ("path" in permission)
    return isAbsolute(permission.path) ? [] : permission.use === "edit" ? ["Edit", "Write"] : ["Read"];
  if (permission.type === "all") return permission.of === "edit" ? ["Edit", "Write"] : ["Bash"];
  return permission.type === "family" || commandsOf(permission).parts.length ? ["Bash"] : [];
}

function ruleOverlapsWith(rule: Rule, permission: Permission): boolean {
  const { command = "", tool } = rule;
  if (tool) {
    if (permission.type === "server")
      return coversTool(`mcp__${permission.server}`, `${tool}__`) || coversTool(tool, `mcp__${permission.server}__`);
    return (permission.type === "tool" ? [permission.tool] : usualTools(permission)).some((name) =>
      coversTool(tool, name),
    );
  }
  const { parts, families } = plainPartsOf(rule, command);
  const [prefix, family] = [parts[0], families[0]];
  const words = prefix?.launches[0]?.words.map(({ text }) => text);
  if (!prefix || !words) return false;
  const isPrefixOf = (text: string): boolean => `${text} `.startsWith(`${words.slice(0, 2).join(" ")} `);
  if (permission.type === "push") return words.length > 1 && isPrefixOf("git push");
  if (permission.type === "threads") return words.length > 2 && ["gh pr", "gh issue", "gh api"].some(isPrefixOf);
  if (permission.type === "all") return permission.of === "command";
  if (permission.type === "family" && family === permission.name) return true;
  if (permission.type === "family" && namedFamilies.includes(permission.name)) {
    return words.length < 3 && !family && permission.name.startsWith(`${words[0]} `);
  }
  return commandsOf(permission).parts.some((part) => startsWith(part, words));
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
  const own = permissionsIn(grant, project);
  const overlaps = (held: Permission): boolean =>
    own.some((each) => overlapsWith(held, each) || overlapsWith(each, held));
  const allowing = rules.filter((rule) => rule.action === "allow" && (!rule.project || rule.project === project));
  return {
    grants: others.filter((other) => other.id !== grant.id && permissionsIn(other, project).some(overlaps)),
    rules: allowing.filter((rule) => own.some((each) => ruleOverlapsWith(rule, each))),
  };
}

/** Whether a family allows an exact command in every state of the disk in which the exact grant would. */
function familyIncludes(held: Permission, other: Permission): boolean {
  if (held.type !== "family" || other.type !== "command" || other.outside?.length) return false;
  if (!commandsOf(other).families.includes(held.name)) return false;
  const [part, second] = readCommand(other.command);
  return !!part && !second && !part.notPlain && !part.grantOnly && part.launches.every(({ allKnown }) => allKnown);
}

/** Whether a new grant allows all that an older one does, for at least as long. Both must apply to the same runs. */
export function replaces(newer: Omit<Grant, "id">, older: Omit<Grant, "id">, project: string): boolean {
  if (older.covering.leavesSandbox && !newer.covering.leavesSandbox) return false;
  if (older.scope === "always" && newer.scope === "session") return false;
  const held = permissionsIn(newer, project);
  // A permanent grant applies neither to an amber flag nor to a tool that is `sessionOnly`.
  const outlives = (each: Permission): boolean => newer.scope === older.scope || each.type !== "tool";
  return permissionsIn(older, project).every(
    (each) => outlives(each) && held.some((one) => includes(one, each) || familyIncludes(one, each)),
  );
}
