import { pathsOf } from "../../shared/place.ts";
import type { Call } from "../../shared/request.ts";
import { isBaseline } from "./baseline.ts";
import { effectsOf } from "./files/accesses.ts";
import { fileIn } from "./files/operands.ts";
import type { DiskView } from "./files/view.ts";
import { EarlierParts, flagsOfPart } from "./flags/commands.ts";
import { deleteFlags, type FileAccess, type PartFlag, pathFlags } from "./flags/paths.ts";
import { networkClients } from "./programs/literal.ts";
import type { Part } from "./shell/part.ts";
import { patternTable } from "./shell/pattern.ts";
import { readCommand } from "./shell/script.ts";

type Command = Extract<Call, { kind: "command" }>;

/** The latest command alone is kept, and only while its call is: a thousand waiting cards must not each hold one. */
let latest = new WeakMap<Command, { parts: Part[]; folders: Map<string, boolean> }>();

/** A command's parts. Judged again, as at release, it is not parsed again unless a `cd` in it would now go otherwise. */
function partsOf(call: Command, view: DiskView): Part[] {
  const isFolderNow = (path: string): boolean => view.disk.kind(view.real(path)) === "folder";
  const kept = latest.get(call);
  if (kept && [...kept.folders].every(([path, was]) => isFolderNow(path) === was)) return kept.parts;
  const folders = new Map<string, boolean>();
  const isFolder = (path: string): boolean => folders.set(path, isFolderNow(path)).get(path) === true;
  const parts = readCommand(call.command, call.foreignShell, { isFolder, oldBash: view.place.oldBash });
  latest = new WeakMap([[call, { parts, folders }]]);
  return parts;
}

/** One thing to judge: a part of a command, or the whole of any other call. */
export interface Operation {
  /** Its column in the table of modes. */
  column: "read" | "edit" | "command" | "tool";
  flags: PartFlag[];
  accesses: FileAccess[];
  part?: Part;
  notLiteral?: string;
  network?: boolean;
}

const listedClients = patternTable(networkClients.map((key) => [key, true] as const));

function isNetworkClient({ launches }: Part): boolean {
  const isAddress = /^(--?[\w-]+=)?[a-z][\w+]*:\/\/(?!(localhost|127\.0\.0\.1)(:\d+)?(\/|$))/i;
  return launches.some(
    (launch) => listedClients(launch).length || launch.words.some(({ text }) => isAddress.test(text)),
  );
}

export function operationOfPart(part: Part, view: DiskView, earlier = new EarlierParts()): Operation {
  const effects = effectsOf(part, view);
  const flags = flagsOfPart(part, effects, view, earlier).map((flag) => ({ ...flag, span: part.span }));
  const notLiteral = part.notLiteral ?? effects.notLiteral;
  const reads = !notLiteral && !flags.length && isBaseline(part, effects, view);
  const network = !reads && isNetworkClient(part);
  return { column: reads ? "read" : "command", flags, accesses: effects.accesses, part, notLiteral, network };
}

function onFiles(column: Operation["column"], accesses: FileAccess[], view: DiskView): Operation {
  const deleted = accesses.filter(({ use }) => use === "deletes");
  const deletes = deleted.length ? deleteFlags(deleted, false, view) : [];
  return { column, accesses, flags: [...deletes, ...accesses.flatMap((access) => pathFlags(access, view))] };
}

/** One tool takes a leading `~` for the user's home and another for a folder of that name, so both count. */
function accessesAt(path: string, use: FileAccess["use"], view: DiskView, recursive = use === "reads"): FileAccess[] {
  const readings = /^~(\/|$)/.test(path) ? [path, `./${path}`] : [path[0] === "~" ? `./${path}` : path];
  return readings.map((each) => ({ named: path, real: view.real(each), use, recursive }));
}

export function operationsOf(call: Call, view: DiskView): Operation[] {
  switch (call.kind) {
    case "command": {
      const earlier = new EarlierParts();
      return partsOf(call, view).map((part) => {
        const operation = operationOfPart(part, view, earlier);
        earlier.add(part);
        return operation;
      });
    }
    case "edit": {
      const accesses = call.changes.flatMap((change) => {
        const paths = pathsOf(change);
        const use = change.type === "delete" ? "deletes" : paths.length > 1 ? "moves" : "writes";
        // A change that we cannot see may be to anything under its path.
        return paths.flatMap((path, index) => accessesAt(path, index ? "writes" : use, view, change.type === "opaque"));
      });
      return [onFiles("edit", accesses, view)];
    }
    case "read": {
      const paths = call.paths.length ? call.paths : ["."];
      return [
        onFiles(
          "read",
          paths.flatMap((path) => accessesAt(path, "reads", view)),
          view,
        ),
      ];
    }
    case "fetch": {
      const file = fileIn(call.url);
      return [onFiles("tool", file ? accessesAt(file, "reads", view) : [], view)];
    }
    case "webSearch":
      return [onFiles("read", [], view)];
    case "tool":
      return [onFiles("tool", [], view)];
    case "child":
      return [onFiles("command", [], view)];
  }
}
