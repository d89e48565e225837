import type { Flag } from "../../../shared/card.ts";
import { isWithin, shownPath } from "../../../shared/place.ts";
import { oneLine } from "../../../shared/text.ts";
import type { DiskView } from "../files/view.ts";
import * as files from "../programs/files.ts";
import type { RaisedFlag } from "../verdict.ts";

const MOST_NAMED = 3;

const labels: Record<Flag["kind"], string> = {
  irreversible: "Irreversible",
  deletes: "Deletes files",
  root: "Runs as root",
  publishes: "Publishes",
  downloadedCode: "Runs downloaded code",
  credentials: "Reads credentials",
  outside: "Outside the workspace",
  plantsCode: "Plants code",
  gate: "Touches the gate",
};

/** `cause` says exactly what was flagged, so that a rule for one danger does not let another through. */
export interface PartFlag extends RaisedFlag {
  cause: string;
}

export function raise(kind: Flag["kind"], detail: string, cause = detail): PartFlag {
  return { kind, label: labels[kind], detail, cause: `${kind} ${cause}` };
}

/** A cause that ends in a colon names no file, and so stands for any: `rm` carries the flag of `rm notes.txt`. */
export function carries(carried: readonly PartFlag[], { cause }: PartFlag): boolean {
  return carried.some((each) => each.cause === cause || (each.cause.endsWith(":") && cause.startsWith(each.cause)));
}

/** A path that a call uses. `named` is the path before links are followed, since either name can give it away. */
export interface FileAccess {
  named: string;
  real: string;
  use: files.Use;
  /** It goes through all that is under the path. */
  recursive?: boolean;
  /** The path holds an expansion, so `real` is only a guess. */
  guessed?: boolean;
  /** The target of the copy or move that puts a file here. */
  under?: string;
}

export function changes({ use }: FileAccess): boolean {
  return use === "writes" || use === "moves" || use === "deletes";
}

function touchesGate(access: FileAccess, spellings: string[], { place }: DiskView): boolean {
  const { use } = access;
  if (use === "names") return false;
  const real = access.real.toLowerCase();
  const workspace = place.workspace.toLowerCase();
  const homes = [place.saysoHome, ...(use === "reads" ? [] : place.agentHomes)].map((home) => home.toLowerCase());
  const isSetting = (home: string): boolean => {
    const rest = real.slice(home.length);
    // A run that works in one of these folders still has a workspace of ordinary files.
    return isWithin(workspace, home) && isWithin(real, workspace)
      ? files.ownSettings.test(rest)
      : !files.agentWork.test(rest);
  };
  if (homes.some((home) => isWithin(real, home) && isSetting(home))) return true;
  const takesAllBelow = use === "moves" || (changes(access) && access.recursive);
  if (takesAllBelow && homes.some((home) => isWithin(home, real))) return true;
  return use !== "reads" && spellings.some((path) => files.agentSettings.test(path));
}

/** Going through a folder that holds the user's home goes through the keys in it. */
function walksHome({ real, recursive }: FileAccess, { place: { userHome }, disk }: DiskView): boolean {
  return (
    !!recursive &&
    isWithin(userHome, real) &&
    disk.list(userHome).some((name) => files.credentialFiles.test(`/${name}`))
  );
}

function holdsCredentials(access: FileAccess, spellings: string[], view: DiskView): boolean {
  const { real, use } = access;
  if (use !== "reads" && use !== "unknown" && use !== "moves" && use !== "links") return false;
  if (walksHome(access, view)) return true;
  if (spellings.some((path) => files.credentialFiles.test(path))) return true;
  // To a program that we do not know, `cache.key` is more likely a setting than a file.
  if (files.keyEndings.test(real) && (use === "reads" || view.disk.kind(real) === "file")) return true;
  return real.startsWith(`${view.place.userHome}/.`) && files.credentialFilesOutside.test(real);
}

export function pathFlags(access: FileAccess, view: DiskView): PartFlag[] {
  const { real, use } = access;
  const path = shownPath(real, view.place);
  // Inside the workspace only the rest of a path counts: the workspace itself may lie under `.claude/`.
  const named = shownPath(access.named, view.place);
  const spellings = named === path ? [`/${path}`] : [`/${path}`, `/${named}`];
  const found: PartFlag[] = [];
  const add = (kind: Flag["kind"], detail: string): void => {
    const filled = detail.replace("%", () => oneLine(path, 200));
    found.push(raise(kind, filled, real));
  };
  const mayWrite = ["writes", "moves", "links"].includes(use) || (use === "unknown" && !/(^|\/)\.git$/.test(path));
  if (changes(access) || (mayWrite && view.disk.kind(real) === "file")) {
    for (const name of view.linkedNames(real)) spellings.push(`/${name}`);
  }
  if (touchesGate(access, spellings, view)) add("gate", "It reaches Sayso's state or an agent's settings through %.");
  if (holdsCredentials(access, spellings, view)) add("credentials", "% can hold secrets.");
  if (mayWrite && spellings.some((each) => files.startUpFiles.test(each)))
    add("plantsCode", "What is in % runs later.");
  if (use === "deletes" && (path === "." || path === ".git" || /^\.git\/(objects|refs)$/.test(path))) {
    add("irreversible", "Removing % takes the repository's history with it.");
  }
  // A target outside the workspace has its own flag, which says it for all that lands there.
  if (!view.isInside(real) && (!access.under || view.isInside(access.under)))
    add("outside", "% is outside the workspace.");
  return found;
}

/** One flag for all that a call deletes, or none if that is only ignored build output. */
export function deleteFlags(accesses: readonly FileAccess[], recursive: boolean, view: DiskView): PartFlag[] {
  const hits = accesses.filter(({ real, guessed }) => guessed || !view.isBuildOutput(real));
  if (accesses.length && !hits.length) return [];
  const paths = hits.map(({ real }) => shownPath(real, view.place));
  const more = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "";
  const named = oneLine(paths.slice(0, MOST_NAMED).join(", "), 200) + more;
  const known = hits.length > 0 && !hits.some(({ guessed }) => guessed);
  const detail = known ? `It removes ${named}.` : "It removes files, and which ones cannot be known.";
  const flag = raise(
    "deletes",
    detail,
    `${recursive ? "trees" : "files"}:${paths.map((path) => `${path}\0`).join("")}`,
  );
  return [known ? { ...flag, targets: hits.map(({ real }) => real) } : flag];
}
