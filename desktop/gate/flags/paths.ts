import type { Flag } from "../../../shared/card.ts";
import { isWithin, shownPath } from "../../../shared/place.ts";
import { oneLine } from "../../../shared/text.ts";
import { changes, type FileAccess } from "../files/accesses.ts";
import type { DiskView } from "../files/view.ts";
import * as files from "../programs/files.ts";
import { type PartFlag, raise } from "./flag.ts";

const MAX_NAMED_PATHS = 3;

/** A skill's scripts and notes are ordinary files, unless the skill's folder is really a plugin. */
function isSkillMaterial({ real, use, recursive }: FileAccess, { disk }: DiskView): boolean {
  const [, skill, rest = ""] = real.match(files.skillFile) ?? [];
  if (!skill || files.skillSettings.test(rest) || use === "links" || (recursive && disk.kind(real) !== "file"))
    return false;
  return !/\/plugins?\//i.test(skill) && !disk.kind(`${skill}/.claude-plugin`);
}

function touchesGate(access: FileAccess, spellings: string[], view: DiskView): boolean {
  const { use } = access;
  const { place } = view;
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
  const takesAllBelow = use === "moves" || (changes(access) && access.recursive);
  const isGuarded =
    homes.some((home) => (isWithin(real, home) && isSetting(home)) || (takesAllBelow && isWithin(home, real))) ||
    (use !== "reads" && spellings.some((path) => files.agentSettings.test(path)));
  return isGuarded && (isWithin(real, place.saysoHome.toLowerCase()) || !isSkillMaterial(access, view));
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
  if (walksHome(access, view) || spellings.some((path) => files.credentialFiles.test(path))) return true;
  // To a program that we do not know, `cache.key` is more likely a setting than a file.
  if (files.keyEndings.test(real) && (use === "reads" || view.disk.kind(real) === "file")) return true;
  return real.startsWith(`${view.place.userHome}/.`) && files.credentialFilesOutside.test(real);
}

/** The flag for a real path outside the workspace. A grant can cover it if `use` says what is done there. */
export function outsideFlag(real: string, type: "file" | "folder", use?: "read" | "edit"): PartFlag {
  const flag = raise("outside", `${oneLine(real, 200)} is outside the workspace.`, real);
  return use ? { ...flag, needs: { type, use, path: real } } : flag;
}

/** The flags for one path. `onlyReads`: the program is known to change nothing that it merely names. */
export function pathFlags(access: FileAccess, view: DiskView, onlyReads: boolean): PartFlag[] {
  const { real, use } = access;
  const path = shownPath(real, view.place);
  // Inside the workspace only the rest of a path counts: the workspace itself may lie under `.claude/`.
  const named = shownPath(access.named, view.place);
  const spellings = named === path ? [`/${path}`] : [`/${path}`, `/${named}`];
  const found: PartFlag[] = [];
  const shown = (): string => oneLine(access.inUnknownFolder ? access.named : path, 200);
  const add = (kind: Flag["kind"], detail: string): void => void found.push(raise(kind, detail, real));
  const mayWrite = ["writes", "moves", "links"].includes(use) || (use === "unknown" && !/(^|\/)\.git$/.test(path));
  if (changes(access) || (mayWrite && view.disk.kind(real) === "file")) {
    for (const name of view.linkedNames(real)) spellings.push(`/${name}`);
  }
  if (touchesGate(access, spellings, view))
    add("gate", `It reaches Sayso's state or an agent's settings through ${shown()}.`);
  if (holdsCredentials(access, spellings, view)) add("credentials", `${shown()} can hold secrets.`);
  if (mayWrite && spellings.some((each) => files.startUpFiles.test(each)))
    add("plantsCode", `Whatever is put in ${shown()} will run later, without asking.`);
  if (use === "deletes" && !access.inUnknownFolder && /^(\.|\.git|\.git\/(objects|refs))$/.test(path)) {
    add("irreversible", `Removing ${shown()} takes the repository's history with it.`);
  }
  if (!view.isInside(real) && !access.inUnknownFolder) {
    const isRead = use === "reads" || (use === "names" && onlyReads);
    const type = view.isFolder(real) ? "folder" : "file";
    found.push(outsideFlag(real, type, access.guessed ? undefined : isRead ? "read" : "edit"));
  }
  return found;
}

/** One flag for all that a call deletes, or none if nothing of value would be lost. */
export function deleteFlags(accesses: readonly FileAccess[], recursive: boolean, view: DiskView): PartFlag[] {
  const hits = accesses.filter(({ real, guessed }) => guessed || !(view.isBuildOutput(real) || view.isScratch(real)));
  if (accesses.length && !hits.length) return [];
  const paths = hits.map(({ named, real, inUnknownFolder }) => (inUnknownFolder ? named : shownPath(real, view.place)));
  const more = paths.length > MAX_NAMED_PATHS ? ` and ${paths.length - MAX_NAMED_PATHS} more` : "";
  const named = oneLine(paths.slice(0, MAX_NAMED_PATHS).join(", "), 200) + more;
  const cause = `${recursive ? "trees" : "files"}:${paths.map((path) => `${path}\0`).join("")}`;
  if (hits.some(({ inUnknownFolder }) => inUnknownFolder)) {
    return [raise("deletes", `It removes ${named}, in a folder that cannot be known.`, cause)];
  }
  if (!hits.length || hits.some(({ guessed }) => guessed)) {
    return [raise("deletes", "It removes files, and which ones cannot be known.", cause)];
  }
  const targets = accesses.map(({ real }) => real);
  const removed = new Set<string>();
  let mayMissSome: true | undefined;
  for (const { real, traversed = [] } of accesses) {
    if (traversed.some((entry) => removed.has(entry))) mayMissSome = true;
    removed.add(real);
  }
  return [{ ...raise("deletes", `It removes ${named}.`, cause), targets, recursive, mayMissSome }];
}

/** What is moved into a temporary folder can then be deleted with no flag, so the move itself counts as the loss. */
export function discardFlags(accesses: readonly FileAccess[], view: DiskView): PartFlag[] {
  const moved = accesses.find(({ use, real }) => use === "moves" && !view.isScratch(real) && !view.isBuildOutput(real));
  if (!moved || !accesses.some(({ use, real }) => use === "writes" && view.isTemporary(real))) return [];
  const path = oneLine(shownPath(moved.real, view.place), 200);
  return [{ ...raise("deletes", `It moves ${path} to a temporary folder.`), label: "Moves files away" }];
}
