import type { Body, FileDiff } from "../../../shared/card.ts";
import { isWithin, type Place, pathsOf } from "../../../shared/place.ts";
import type { Call } from "../../../shared/request.ts";
import type { JudgedCall, Verdict } from "../../gate/index.ts";
import {
  type CountedFlag,
  countDeletes,
  explainFlags,
  previewEdit,
  stampDeletes,
  stampFiles,
  disk as unlimitedDisk,
  type WorkspaceDisk,
} from "../../workspace/index.ts";
import type { Consequences } from "./consequences/index.ts";
import { choice, type DesktopChoice, type Draft, type Snapshot, TOO_LARGE } from "./draft.ts";
import { lineOf } from "./line.ts";

export const folderOf = (call: Call, place: Place): string =>
  call.cwd ? unlimitedDisk.realPath(call.cwd, place.cwd) : place.cwd;

function argumentsOf(input: Record<string, unknown> = {}): { name: string; value: string }[] {
  return Object.entries(input).map(([name, value]) => ({
    name,
    value: typeof value === "string" ? value : JSON.stringify(value, undefined, 2),
  }));
}

function realPaths(disk: WorkspaceDisk, call: Call, place: Place): string[] {
  return call.kind === "read" ? call.paths.map((path) => disk.realPath(path, folderOf(call, place))) : [];
}

function bodyOf(disk: WorkspaceDisk, call: Call, place: Place, files: FileDiff[] = []): Body {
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
      return { kind: "edit", files, arguments: given };
    case "read":
      return tool(...realPaths(disk, call, place).map((path): [string, string] => ["path", path]));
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

export function callSnapshot(
  disk: WorkspaceDisk,
  call: Call,
  place: Place,
  verdict: Verdict,
  flags: CountedFlag[],
  { names, contents }: Consequences,
): Snapshot {
  const folder = folderOf(call, place);
  const edited = call.kind === "edit" ? stampFiles(call.changes.flatMap(pathsOf), folder, disk) : "";
  const { fingerprint, count } = stampDeletes(flags);
  return {
    files: JSON.stringify([folder, edited, realPaths(disk, call, place)]),
    deletes: fingerprint,
    deleteCount: count,
    consequences: { names, contents },
    terms: callTerms(verdict),
  };
}

export async function draftCall(
  disk: WorkspaceDisk,
  call: Call,
  { place, single }: { place: Place; single?: boolean },
  verdict: JudgedCall,
  consequences: Consequences,
): Promise<Draft> {
  const { grants: offered, denyRule, hint } = verdict.offers();
  const grants = consequences.flags.length > 0 ? [] : offered.filter(({ scope }) => !single || scope !== "session");
  // The snapshot is taken before the files are read, so that a change in between makes the card stale, not wrong.
  const counted = countDeletes(verdict.flags, disk.budget);
  const snapshot = callSnapshot(disk, call, place, verdict, counted, consequences);
  const preview = call.kind === "edit" ? previewEdit(call.changes, folderOf(call, place), place, disk) : undefined;
  const whyDeskOnly = verdict.deskOnly ?? (preview?.isTooLarge ? TOO_LARGE : undefined);
  const deskOnly = Boolean(whyDeskOnly);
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
  const body = bodyOf(disk, call, place, preview?.files);
  const flags = [...consequences.flags, ...(await explainFlags(counted, place))];
  return {
    line: lineOf(call, place),
    body,
    flags,
    consequences: consequences.list.length > 0 ? consequences.list : undefined,
    choices,
    snapshot,
    hint: whyDeskOnly ?? hint,
    leavesSandbox: call.leavesSandbox,
  };
}
