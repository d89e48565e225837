import type { Body } from "../../../shared/card.ts";
import { isWithin, type Place, pathsOf } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import type { JudgedCall, Verdict } from "../../gate/index.ts";
import { disk, explainFlags, previewEdit, stampDeletes, stampFiles } from "../../workspace/index.ts";
import { choice, type DesktopChoice, type Draft, type Snapshot } from "./draft.ts";
import { lineOf } from "./line.ts";

export const folderOf = (call: Call, place: Place): string =>
  call.cwd ? disk.realPath(call.cwd, place.cwd) : place.cwd;

function argumentsOf(input: Record<string, unknown> = {}): { name: string; value: string }[] {
  return Object.entries(input).map(([name, value]) => ({
    name,
    value: typeof value === "string" ? value : JSON.stringify(value, undefined, 2),
  }));
}

function realPaths(call: Call, place: Place): string[] {
  return call.kind === "read" ? call.paths.map((path) => disk.realPath(path, folderOf(call, place))) : [];
}

function bodyOf(call: Call, place: Place): Body {
  const folder = folderOf(call, place);
  const given = argumentsOf(call.input);
  const tool = (...own: [string, string][]): Extract<Body, { kind: "tool" }> => ({
    kind: "tool",
    tool: call.tool,
    arguments: [...own.map(([name, value]) => ({ name, value })), ...given],
  });
  switch (call.kind) {
    case "command": {
      const shown = isWithin(folder, place.userHome) ? `~${folder.slice(place.userHome.length)}` : folder;
      return { kind: "command", command: call.command, folder: shown, arguments: given };
    }
    case "edit":
      return { kind: "edit", files: previewEdit(call.changes, folder, place), arguments: given };
    case "read":
      return tool(...realPaths(call, place).map((path): [string, string] => ["path", path]));
    case "webSearch":
      return tool(["query", call.query]);
    case "child":
      return tool(["task", call.task]);
    case "fetch":
      return { ...tool(), url: call.url };
    case "tool":
      return { ...tool(), server: call.server };
  }
}

export function callTerms({ deskOnly, flags }: Verdict): string {
  return JSON.stringify([Boolean(deskOnly), flags.map(({ kind }) => kind)]);
}

export function callSnapshot(call: Call, place: Place, verdict: Verdict): Snapshot {
  const folder = folderOf(call, place);
  const edited = call.kind === "edit" ? stampFiles(call.changes.flatMap(pathsOf), folder) : "";
  return {
    files: JSON.stringify([folder, edited, realPaths(call, place)]),
    deletes: stampDeletes(verdict.flags),
    terms: callTerms(verdict),
  };
}

export async function draftCall(call: Call, place: Place, verdict: JudgedCall, single = false): Promise<Draft> {
  const { grants: offered, denyRule, hint } = verdict.offers();
  const grants = offered.filter(({ scope }) => !single || scope !== "session");
  const deskOnly = Boolean(verdict.deskOnly);
  const choices: DesktopChoice[] = [
    { ...choice("allow"), deskOnly },
    ...grants.map((grant, index): DesktopChoice => {
      const { scope, covers } = grant;
      return { id: `grant-${index}`, kind: "grant", scope, covers, grant, deskOnly: deskOnly || grant.deskOnly };
    }),
    choice("deny"),
  ];
  if (call.stoppable) choices.push(choice("denyAndStop"));
  if (denyRule) {
    choices.push({ ...choice("denyAlways"), scope: "always", covers: denyRule.covers, rules: denyRule.rules });
  }
  // The snapshot are taken before the files are read, so that a change in between makes the card stale, not wrong.
  const snapshot = callSnapshot(call, place, verdict);
  const body = bodyOf(call, place);
  const flags = await explainFlags(verdict.flags, place);
  return {
    line: lineOf(call, place),
    body,
    flags,
    choices,
    snapshot,
    hint: verdict.deskOnly ?? hint,
    leavesSandbox: call.leavesSandbox,
  };
}
