import type { Scope } from "../../../shared/mode.ts";
import { isWithin } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import type { Config } from "../config.ts";
import type { DiskView } from "../files/view.ts";
import type { Operation } from "../operations.ts";
import { coversTool } from "../rules/rule.ts";
import type { Covering } from "../verdict.ts";
import { familyOf, startsWith } from "./family.ts";

/** The stricter of what the tool declares and what config.json says of it. */
export function policyOf(call: Call, { tools }: Config): Call["policy"] {
  const policies = Object.entries(tools).flatMap(([name, policy]) => (coversTool(name, call.tool) ? policy : []));
  return (["alwaysAsk", "sessionOnly"] as const).find((policy) => policy === call.policy || policies.includes(policy));
}

/** Whether a grant of this scope counts for a tool with this policy. */
export function isScopeAllowed(policy: Call["policy"], scope: Scope): boolean {
  return !policy || (policy === "sessionOnly" && scope === "session");
}

/** A URL has a host only if every parser would agree on it, so not with a user name or a backslash before the path. */
export function hostOf(url: string): string | undefined {
  const isPlain = /^https?:\/\/[^/\\@\s?#]+([/?#]|$)/i.test(url) && URL.canParse(url);
  return isPlain ? new URL(url).host : undefined;
}

/** Whether a grant covers one unflagged subject of a call. */
export function covers(covering: Covering, operation: Operation, call: Call, view: DiskView): boolean {
  if (call.leavesSandbox && !covering.leavesSandbox) return false;
  if (covering.type === "command") {
    return call.kind === "command" && call.command === covering.command && view.cwd === covering.folder;
  }
  if (operation.notLiteral) return false;
  const { part, accesses } = operation;
  switch (covering.type) {
    case "families":
      return covering.prefixes.some(
        (prefix) => part && startsWith(part, prefix) && familyOf(part, view)?.length === prefix.length,
      );
    case "files":
      return call.kind === covering.of && accesses.every(({ real }) => covering.paths.includes(real));
    case "folders":
      return (
        call.kind === covering.of && accesses.every(({ real }) => covering.paths.some((path) => isWithin(real, path)))
      );
    case "host":
      return call.kind === "fetch" && hostOf(call.url) === covering.host;
    case "tool": {
      const server = call.kind === "tool" ? call.server : undefined;
      return (
        call.kind !== "command" && call.kind !== "edit" && call.tool === covering.tool && server === covering.server
      );
    }
    case "server":
      return call.kind === "tool" && call.server === covering.server;
    case "all":
      return call.kind === covering.of;
  }
}
