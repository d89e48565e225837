import * as v from "valibot";
import type { Scope } from "../../../shared/mode.ts";
import { isAbsolute } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import { quoteWords } from "../../../shared/text.ts";
import { type Evaluation, isAllowed, verdictFor } from "../evaluate.ts";
import type { DiskView } from "../files/view.ts";
import { isRed } from "../flags/flag.ts";
import { type Operation, operationOfPart } from "../operations.ts";
import { Rule, readPrefix } from "../rules/rule.ts";
import { isExact, textsOf } from "../shell/word.ts";
import type { Verdict } from "../verdict.ts";
import { exactCommand, isScopeAllowed, toolOf } from "./covering.ts";
import { prefixOf } from "./family.ts";
import { foldersFor } from "./folders.ts";
import { type Covering, describe, includes, listed, type Permission, widest } from "./permission.ts";

/** More than this in one grant is more than a person will read before they tap. */
const MAX_PERMISSIONS = 6;
const MAX_NEEDS = 200;
const MAX_RULE_LENGTH = 200;

export interface GrantOffer {
  scope: Scope;
  /** Exactly what it saves, in words: "Every npm test". */
  covers: string;
  covering: Covering;
  deskOnly?: boolean;
}

export interface Offers {
  /** The one that most people want comes first. Each would let this same call through next time. */
  grants: GrantOffer[];
  denyRule?: { covers: string; rules: Rule[] };
  /** Why there is no grant. */
  hint?: string;
}

/** A grant that a card might offer, and how long it may last. */
interface Candidate {
  permissions: Permission[];
  scopes: Scope[];
}

const anyScope: Scope[] = ["session", "always"];

/** The parts that a person is really being asked about. */
function askingOperations(operations: Operation[], evaluation: Evaluation): Operation[] {
  const asking = operations.filter((operation) => verdictFor(operation, evaluation).verdict !== "allow");
  return asking.length ? asking : operations.filter(({ needs }) => needs?.length);
}

/** The permissions with each path widened to a folder: the nearest one at 0, the widest at -1. */
function inFolders(permissions: Permission[], which: 0 | -1, view: DiskView): Permission[] {
  return permissions.map((each) => {
    const path = "path" in each ? foldersFor(each, view).at(which) : undefined;
    return "path" in each && path ? { ...each, type: "folder", path } : each;
  });
}

function candidatesFor(asking: Operation[], { call, context, view }: Evaluation): Candidate[] {
  const held = context.grants.flatMap(({ covering }) =>
    "permissions" in covering && (covering.leavesSandbox || !call.leavesSandbox) ? covering.permissions : [],
  );
  const missing = (needs: Permission[]): Permission[] =>
    widest(needs.filter((need) => !held.some((each) => includes(each, need))).slice(0, MAX_NEEDS));
  const flags = asking.flatMap((operation) => operation.flags);
  const flagNeeds = missing(flags.flatMap(({ needs }) => needs ?? []));
  const needs = missing([...asking.flatMap((operation) => operation.needs ?? []), ...flagNeeds]);
  const tool = toolOf(call);
  const candidateOf = (permission: Permission | undefined, scopes: Scope[]): Candidate[] =>
    permission ? [{ permissions: [permission], scopes }] : [];
  switch (call.kind) {
    case "command": {
      const outside = [...new Set(flags.filter(({ kind }) => kind === "outside").map(({ cause }) => cause))];
      const exact: Permission = { ...exactCommand(call.command, view), ...(outside.length && { outside }) };
      const folders = inFolders(flagNeeds, -1, view).filter(
        (each) => !("path" in each) || foldersFor(each, view).length,
      );
      const remote = flagNeeds.filter((each) => !("path" in each));
      return [
        { permissions: inFolders(needs, -1, view), scopes: anyScope },
        // What is not plain gets no family, but the next command in the same folder need not ask for the folder.
        ...(asking.every((each) => each.needs) ? [] : [{ permissions: [exact, ...folders], scopes: anyScope }]),
        // A push or a post that needs nothing else has no narrower grant than its own.
        ...(remote.length && remote.length === needs.length && !outside.length && asking.every((each) => each.needs)
          ? []
          : [{ permissions: [exact, ...remote], scopes: anyScope }]),
        ...candidateOf({ type: "all", of: "command" }, ["session"]),
      ];
    }
    case "edit":
    case "read":
      return [
        { permissions: inFolders(needs, -1, view), scopes: anyScope },
        { permissions: inFolders(needs, 0, view), scopes: ["session"] },
        { permissions: needs, scopes: tool ? ["session"] : anyScope },
        ...(tool ? candidateOf(tool, anyScope) : candidateOf({ type: "all", of: "edit" }, ["session"])),
      ];
    case "fetch":
      return [{ permissions: needs, scopes: anyScope }, ...candidateOf(tool, anyScope)];
    case "tool":
      return [
        ...candidateOf(tool, anyScope),
        ...candidateOf(call.server ? { type: "server", server: call.server } : undefined, ["always"]),
      ];
    case "webSearch":
    case "child":
      return candidateOf(tool, anyScope);
  }
}

/** A part's first words, unless what is dangerous in it comes later: denying `git reset --hard` leaves `git reset` alone. */
function deniedPrefix({ part, flags }: Operation, view: DiskView): string | undefined {
  const words = part?.launches[0]?.words;
  if (!part || !words) return undefined;
  const prefix = part.notPlain && part.launches.length > 1 ? undefined : prefixOf(part);
  const short = prefix && readPrefix(quoteWords(prefix));
  if (short && operationOfPart(short, view).flags.length >= flags.length) return short.text;
  const whole = words.every(isExact) ? quoteWords(textsOf(words)) : "";
  return whole.length <= MAX_RULE_LENGTH && readPrefix(whole) ? whole : undefined;
}

function denyRule(call: Call, asking: Operation[], view: DiskView): Offers["denyRule"] {
  const { project, name } = view.place;
  if (call.kind === "edit" || call.kind === "read") return undefined;
  if (call.kind !== "command") {
    const rules: Rule[] = [{ action: "deny", tool: call.tool, project }];
    const isName = v.is(Rule, rules[0]) && !call.tool.includes("*") && call.tool === call.tool.trim();
    return isName ? { covers: `Every use of ${call.tool}, in ${name}`, rules } : undefined;
  }
  const flagged = asking.filter(({ flags }) => flags.length);
  const chosen = flagged.length ? flagged : asking;
  if (chosen.length > MAX_PERMISSIONS) return undefined;
  const prefixes = [...new Set(chosen.flatMap((operation) => deniedPrefix(operation, view) ?? []))];
  const rules = prefixes.map((command): Rule => ({ action: "deny", command, project }));
  return rules.length ? { covers: `Every ${listed(prefixes)}, in ${name}`, rules } : undefined;
}

/** What would stop an agent's own check from asking again, as far as its reason shows. */
const remedies: [RegExp, string][] = [
  [/\bown rule|\bask rule|settings|every time/i, "change that rule in the agent's settings"],
  [/\bcd\b|changes? (director|folder)/i, "tell the agent to run cd as a command of its own"],
  [/\bhook\b/i, "change that hook in the agent's settings"],
  [/outside|working director/i, "add that folder to the agent's working folders"],
  [/expansion|substitution|quote|-exec|pars/i, "tell the agent to write simpler commands, or to put them in a script"],
];

function forcedHint(reason: string): string {
  const remedy = remedies.find(([shape]) => shape.test(reason))?.[1];
  const next = remedy ? `To stop being asked, ${remedy}.` : "It will ask each time that it makes such a call.";
  return `No grant can answer this, because the agent's own check asks: ${reason.replace(/[^.?!]$/, "$&.")} ${next}`;
}

/** Each grant is tried on this call before it is offered. */
export function offersOn(operations: Operation[], evaluation: Evaluation, verdict: Verdict): Offers {
  if (verdict.verdict !== "ask") return { grants: [] };
  const { call, context, view, policy } = evaluation;
  const asking = askingOperations(operations, evaluation);
  // A broken config.json is never written to.
  const denial = context.broken ? undefined : denyRule(call, asking, view);
  const none = (hint: string): Offers => ({ grants: [], denyRule: denial, hint: verdict.deskOnly ?? hint });
  if (verdict.flags.some(isRed)) return none("A call with a red flag gets no grant, so it asks each time.");
  if (call.forced) return none(verdict.by === "rule" ? verdict.reason : forcedHint(call.forced));

  const offers = new Map<string, GrantOffer>();
  for (const { permissions: all, scopes } of candidatesFor(asking, evaluation)) {
    const permissions = widest(all);
    const isTooWide = (each: Permission): boolean =>
      each.type === "folder" && !foldersFor(each, view).includes(each.path);
    if (!permissions.length || permissions.length > MAX_PERMISSIONS || permissions.some(isTooWide)) continue;
    const covering: Covering = { permissions, ...(call.leavesSandbox && { leavesSandbox: true }) };
    const covers = describe(permissions, context.place) + (call.leavesSandbox ? ", outside the sandbox too" : "");
    const isOutside = permissions.some((each) => "path" in each && isAbsolute(each.path));
    for (const scope of scopes.filter((each) => isScopeAllowed(policy, each) && (each === "session" || !isOutside))) {
      const grants = [{ id: "", scope, covering }, ...context.grants];
      if (offers.has(scope + covers) || !isAllowed(operations, { ...evaluation, context: { ...context, grants } }))
        continue;
      offers.set(scope + covers, {
        scope,
        covers,
        covering,
        ...(permissions[0]?.type === "all" && { deskOnly: true }),
      });
    }
  }
  return offers.size ? { grants: [...offers.values()], denyRule: denial } : none(verdict.reason);
}
