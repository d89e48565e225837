import * as v from "valibot";
import type { Scope } from "../../../shared/mode.ts";
import { type Place, parentOf, shownPath } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import { oneLine } from "../../../shared/text.ts";
import type { DiskView } from "../files/view.ts";
import { type Operation, operationOfPart } from "../operations.ts";
import { Rule, readPrefix } from "../rules/rule.ts";
import { quoteWords } from "../shell/word.ts";
import type { Evaluation } from "../steps.ts";
import { isAllowed, stepFor } from "../steps.ts";
import type { Covering, Verdict } from "../verdict.ts";
import { hostOf, isScopeAllowed } from "./covering.ts";
import { familyOf } from "./family.ts";

/** More than this in one grant is more than a person will read before they tap. */
const MOST_IN_A_GRANT = 5;
const LONGEST_RULE = 200;

export interface GrantOffer {
  scope: Scope;
  /** Exactly what it saves, in words: "Every npm test". */
  covers: string;
  covering: Covering;
  deskOnly?: boolean;
}

export interface Offers {
  /** The narrowest first. Each would let this same call through next time. */
  grants: GrantOffer[];
  denyRule?: { covers: string; rules: Rule[] };
  /** Why there is no grant. */
  hint?: string;
}

function listed(items: string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}

function describe(covering: Covering, place: Place): string {
  switch (covering.type) {
    case "command":
      return `Exactly ${oneLine(covering.command, LONGEST_RULE)}, in ${covering.folder === place.workspace ? place.name : shownPath(covering.folder, place)}`;
    case "families":
      return `Every ${listed(covering.prefixes.map(quoteWords))}`;
    case "files":
      return `${covering.of === "edit" ? "Edits to" : "Reading"} ${listed(covering.paths.map((path) => shownPath(path, place)))}`;
    case "folders": {
      const folders = listed(covering.paths.map((path) => `${shownPath(path, place)}/`));
      return `${covering.of === "edit" ? "Edits to" : "Reading"} files under ${folders}`;
    }
    case "host":
      return `Every fetch from ${covering.host}`;
    case "tool":
      return `Every use of ${covering.tool}`;
    case "server":
      return `Every tool of the ${covering.server} server`;
    case "all":
      return covering.of === "edit" ? "All edits that are not flagged" : "All literal commands that are not flagged";
  }
}

function distinct<Item>(items: Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

/** The parts that a person is really being asked about. */
function askingOperations(operations: Operation[], evaluation: Evaluation): Operation[] {
  const open = operations.filter((operation) => stepFor(operation, evaluation).verdict !== "allow");
  return open.length ? open : operations.filter(({ part }) => part?.launches[0]?.program !== "cd");
}

function coverings(call: Call, open: Operation[], view: DiskView): Covering[] {
  const few = <Item>(items: Item[]): boolean => items.length > 0 && items.length <= MOST_IN_A_GRANT;
  const tool: Covering = {
    type: "tool",
    tool: call.tool,
    ...(call.kind === "tool" && call.server && { server: call.server }),
  };
  switch (call.kind) {
    case "command": {
      const prefixes = distinct(open.flatMap(({ part }) => [part && familyOf(part, view)])).filter((each) => !!each);
      const families: Covering[] = few(prefixes) ? [{ type: "families", prefixes }] : [];
      return [
        { type: "command", command: call.command, folder: view.cwd },
        ...families,
        { type: "all", of: "command" },
      ];
    }
    case "edit":
    case "read": {
      const paths = distinct(open.flatMap(({ accesses }) => accesses.map(({ real }) => real)));
      const isFolder = (path: string): boolean => view.disk.kind(path) === "folder";
      const folders = distinct(paths.map((path) => (isFolder(path) ? path : parentOf(path))));
      const found: Covering[] = few(paths) && !paths.some(isFolder) ? [{ type: "files", of: call.kind, paths }] : [];
      if (few(folders) && !folders.includes(view.place.workspace)) {
        found.push({ type: "folders", of: call.kind, paths: folders });
      }
      return [...found, call.kind === "edit" ? { type: "all", of: "edit" } : tool];
    }
    case "fetch": {
      const host = hostOf(call.url);
      return host ? [{ type: "host", host }, tool] : [tool];
    }
    case "tool":
      return call.server ? [tool, { type: "server", server: call.server }] : [tool];
    case "webSearch":
    case "child":
      return [tool];
  }
}

const scopesOf: Record<Covering["type"], Scope[]> = {
  command: ["session", "always"],
  families: ["session", "always"],
  files: ["session"],
  folders: ["session"],
  host: ["session", "always"],
  tool: ["session", "always"],
  server: ["always"],
  all: ["session"],
};

/** A part's family, unless what is dangerous in it comes later: denying `git reset --hard` leaves `git reset` alone. */
function deniedPrefix({ part, flags }: Operation, view: DiskView): string | undefined {
  const words = part?.launches[0]?.words;
  if (!part || !words) return undefined;
  const family = part.notLiteral && part.launches.length > 1 ? undefined : familyOf(part, view);
  const short = family && readPrefix(quoteWords(family));
  if (short && operationOfPart(short, view).flags.length >= flags.length) return short.text;
  const whole = words.every(({ known, glob }) => known && !glob) ? quoteWords(words.map(({ text }) => text)) : "";
  return whole.length <= LONGEST_RULE && readPrefix(whole) ? whole : undefined;
}

function denyRule(call: Call, open: Operation[], view: DiskView): Offers["denyRule"] {
  const { project, name } = view.place;
  if (call.kind === "edit" || call.kind === "read") return undefined;
  if (call.kind !== "command") {
    const rules: Rule[] = [{ action: "deny", tool: call.tool, project }];
    const isName = v.is(Rule, rules[0]) && !call.tool.includes("*") && call.tool === call.tool.trim();
    return isName ? { covers: `Every use of ${call.tool}, in ${name}`, rules } : undefined;
  }
  const flagged = open.filter(({ flags }) => flags.length);
  const chosen = flagged.length ? flagged : open;
  if (chosen.length > MOST_IN_A_GRANT) return undefined;
  const prefixes = distinct(chosen.flatMap((operation) => deniedPrefix(operation, view) ?? []));
  const rules = prefixes.map((command): Rule => ({ action: "deny", command, project }));
  return rules.length ? { covers: `Every ${listed(prefixes)}, in ${name}`, rules } : undefined;
}

/** Each grant is tried on this call before it is offered. */
export function offersOn(operations: Operation[], evaluation: Evaluation, verdict: Verdict): Offers {
  if (verdict.verdict !== "ask") return { grants: [] };
  const { call, context, view } = evaluation;
  const open = askingOperations(operations, evaluation);
  // A broken config.json is never written to.
  const denial = context.broken ? undefined : denyRule(call, open, view);
  if (verdict.flags.length) {
    return { grants: [], denyRule: denial, hint: verdict.deskOnly ?? "A flagged call is allowed one call at a time." };
  }
  const works = (covering: Covering): boolean => {
    const grants = [{ id: "", scope: "session", covering } as const, ...context.grants];
    return isAllowed(operations, { ...evaluation, context: { ...context, grants } });
  };
  const rank = ({ scope, deskOnly }: GrantOffer): number => (deskOnly ? 2 : scope === "always" ? 1 : 0);
  const grants = coverings(call, open, view)
    .map((covering): Covering => (call.leavesSandbox ? { ...covering, leavesSandbox: true } : covering))
    .filter(works)
    .flatMap((covering) => {
      const covers = describe(covering, context.place) + (call.leavesSandbox ? ", outside the sandbox too" : "");
      const scopes = scopesOf[covering.type].filter((scope) => isScopeAllowed(evaluation.policy, scope));
      return scopes.map(
        (scope): GrantOffer => ({ scope, covers, covering, ...(covering.type === "all" && { deskOnly: true }) }),
      );
    })
    .sort((one, other) => rank(one) - rank(other));
  return { grants, denyRule: denial, hint: grants.length ? undefined : (verdict.deskOnly ?? verdict.reason) };
}
