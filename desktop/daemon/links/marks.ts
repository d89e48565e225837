import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import type { Home } from "../../../shared/home.ts";

/** What is kept outside SAYSO_HOME, so that restoring a backup of that folder cannot bring a removed device back. */
export interface Marks {
  /** Names the state file and the folder of marks as this disk has them. A copy of either gets another name. */
  identity(): { state: string; marks?: string };
  isRemoved(link: string): boolean;
  markRemoved(link: string): void;
}

function fileIdentity(path: string): string {
  const { ino, birthtimeNs } = statSync(path, { bigint: true });
  return `${ino} ${birthtimeNs}`;
}

/** Each mark is an empty file. Sayso also runs where it cannot write them, and then asks after every restore. */
export function marksOnDisk(home: Home): Marks {
  const folder = join(envPaths("sayso", { suffix: "" }).config, "removed-devices");
  function create(name: string): boolean {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      if (!existsSync(join(folder, name))) writeFileSync(join(folder, name), "");
      return true;
    } catch {
      return false;
    }
  }
  return {
    identity: () => ({
      state: fileIdentity(home.state),
      marks: create("created") ? fileIdentity(join(folder, "created")) : undefined,
    }),
    isRemoved: (link) => existsSync(join(folder, link)),
    markRemoved: (link) => void create(link),
  };
}
