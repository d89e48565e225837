import type { Scope } from "../../../shared/mode.ts";
import { shownPath } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import { quoteWords } from "../../../shared/text.ts";
import type { Config } from "../config.ts";
import type { DiskView } from "../files/view.ts";
import { lacksProgram } from "../flags/commands.ts";
import { isRed, type PartFlag } from "../flags/flag.ts";
import type { Operation } from "../operations.ts";
import { coversTool } from "../rules/rule.ts";
import { ownLaunches } from "../shell/part.ts";
import { prefixOf } from "./family.ts";
import { type Covering, type Grant, includes, type Permission, permissionsOf } from "./permission.ts";

/** The stricter of what the tool declares and what config.json says of it. */
export function policyOf(call: Call, { tools }: Config): Call["policy"] {
  const policies = Object.entries(tools).flatMap(([name, policy]) => (coversTool(name, call.tool) ? policy : []));
  return (["alwaysAsk", "sessionOnly"] as const).find((policy) => policy === call.policy || policies.includes(policy));
}

export function isScopeAllowed(policy: Call["policy"], scope: Scope): boolean {
  return !policy || (policy === "sessionOnly" && scope === "session");
}

/** The permission for this very command in its folder. */
export function exactCommand(command: string, view: DiskView): Extract<Permission, { type: "command" }> {
  return { type: "command", command, folder: shownPath(view.cwd, view.place) };
}

/** The permission for the tool that makes a call. A shell or an edit tool has none: it would mean all commands or edits. */
export function toolOf(call: Call): Permission | undefined {
  if (call.kind === "command" || call.kind === "edit") return undefined;
  return { type: "tool", tool: call.tool, ...(call.kind === "tool" && call.server && { server: call.server }) };
}

/** Whether a permission covers the operation as a whole. Its flags need permissions of their own. */
function coversWhole(held: Permission, operation: Operation, call: Call, view: DiskView): boolean {
  const whole = call.kind === "command" ? exactCommand(call.command, view) : toolOf(call);
  return (!!whole && includes(held, whole)) || (held.type === "all" && held.of === call.kind && !operation.notPlain);
}

function coversFlag(held: Permission, flag: PartFlag, call: Call, view: DiskView): boolean {
  if (flag.needs && includes(held, flag.needs)) return true;
  return call.kind === "command" && includes(held, { ...exactCommand(call.command, view), outside: [flag.cause] });
}

/** A grant from version 1 covers no flag, and nothing that was flagged or not plain in that version. */
function legacyCovers(covering: Covering, operation: Operation, call: Call, view: DiskView): boolean {
  const { part, flags, notPlain, accesses, needs } = operation;
  if ("permissions" in covering || flags.length) return false;
  if (covering.type === "command")
    return call.kind === "command" && call.command === covering.command && view.cwd === covering.folder;
  const isReadDifferently = part && (part.neededResolving || ownLaunches(part).length < part.launches.length);
  const wasGuarded = accesses.some(({ use, real }) => use !== "reads" && /\/\.(claude\/skills|opencode)\//i.test(real));
  if (notPlain || isReadDifferently || wasGuarded) return false;
  const held = permissionsOf(covering, view.place);
  if (covering.type === "families") {
    const prefix = part && !lacksProgram(part, view) && prefixOf(part);
    return !!prefix && held.some((each) => includes(each, { type: "family", name: quoteWords(prefix) }));
  }
  if ("paths" in covering && call.kind !== covering.of) return false;
  return (
    held.some((each) => coversWhole(each, operation, call, view)) ||
    (!!needs?.length && needs.every((need) => held.some((each) => includes(each, need))))
  );
}

/** The grants that together cover an operation, if some do. No grant covers a red flag, and only a session grant covers an amber one. */
export function grantsFor(
  operation: Operation,
  grants: readonly Grant[],
  call: Call,
  view: DiskView,
): Grant[] | undefined {
  if (operation.flags.some(isRed)) return undefined;
  const usable = grants.filter(({ covering }) => !call.leavesSandbox || covering.leavesSandbox);
  const old = usable.find(({ covering }) => legacyCovers(covering, operation, call, view));
  if (old) return [old];
  const holding = (test: (held: Permission) => boolean, scope?: Scope): Grant | undefined =>
    usable.find(
      (grant) =>
        (!scope || grant.scope === scope) && "permissions" in grant.covering && grant.covering.permissions.some(test),
    );
  const whole = holding((held) => coversWhole(held, operation, call, view));
  const found = [
    ...(whole ? [whole] : (operation.needs?.map((need) => holding((held) => includes(held, need))) ?? [undefined])),
    ...operation.flags.map((flag) => holding((held) => coversFlag(held, flag, call, view), "session")),
  ];
  return found.length && found.every((grant) => grant !== undefined) ? found : undefined;
}
