import { isAbsolute, isWithin, isWorkingTree, nameOf, parentOf } from "../../../shared/place.ts";
import type { DiskView } from "../files/view.ts";
import * as files from "../programs/files.ts";
import type { Permission } from "./permission.ts";

type PathPermission = Extract<Permission, { path: string }>;

/** Whether a grant may cover a whole folder outside the workspace: never a home, a folder of settings, or one above them. */
function isGrantable(folder: string, use: PathPermission["use"], view: DiskView): boolean {
  const { userHome, saysoHome, agentHomes, workspace } = view.place;
  const holds = (path: string): boolean => isWithin(path, folder);
  if ([userHome, saysoHome, ...agentHomes].some(holds) || isWithin(folder, saysoHome)) return false;
  if (files.closedFolders.test(folder) || files.credentialFiles.test(folder) || files.homeFolders.test(folder))
    return false;
  const inHome = isWithin(folder, userHome) ? folder.slice(userHome.length) : undefined;
  if (inHome && files.settingsInHome.test(inHome)) return false;
  if (use === "read") return true;
  if (holds(workspace) || /^\.?s?bin$/.test(nameOf(folder))) return false;
  const agentHome = agentHomes.find((home) => isWithin(folder, home));
  if (agentHome) return files.agentWork.test(`${folder.slice(agentHome.length)}/`);
  if (inHome) return !files.programsInHome.test(inHome);
  return files.temporaryFolders.test(folder) || !files.systemFolders.test(folder);
}

/**
 * The folders that a grant for a path could name, from the nearest to the widest. Inside the workspace the widest is a
 * folder at its top. Outside, it is the path's repository or library, or its own folder in a temporary one,
 * or else the nearest.
 */
export function foldersFor({ type, use, path }: PathPermission, view: DiskView): string[] {
  if (!isAbsolute(path)) {
    const names = path === "." ? [] : path.split("/").slice(0, type === "file" ? -1 : undefined);
    return names.map((_, index) => names.slice(0, names.length - index).join("/"));
  }
  const folders: string[] = [];
  for (
    let folder = type === "file" ? parentOf(path) : path;
    isGrantable(folder, use, view);
    folder = parentOf(folder)
  ) {
    folders.push(folder);
    if (isWorkingTree(folder, view.disk) || (use === "read" && files.libraryFolders.test(folder))) return folders;
  }
  const inTemporary = folders.filter((folder) => view.isTemporary(folder));
  return inTemporary.length ? inTemporary : folders.slice(0, 1);
}
