import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { agents, settingsFolder } from "../../../shared/agents.ts";
import type { Home } from "../../../shared/socket.ts";
import { digestOf, readText } from "../file.ts";

/** It has one file for each attached `CODEX_HOME`, which holds that path. Its name has the format's version. */
const folderIn = (home: Home): string => join(home.folder, "codex-homes-v1");

const fileFor = (home: Home, codexHome: string): string => join(folderIn(home), digestOf(codexHome, 16));

export function findCodexHome(): string {
  return resolve(settingsFolder(agents.codex, process.env, homedir()));
}

export function attachedHomes(home: Home): string[] {
  const folder = folderIn(home);
  if (!existsSync(folder)) return [];
  return readdirSync(folder).flatMap((name) => {
    const codexHome = readText(join(folder, name)) ?? "";
    return fileFor(home, codexHome) === join(folder, name) ? [codexHome] : [];
  });
}

export function addHome(home: Home, codexHome: string): void {
  // A running daemon that read the file while it was being rewritten would take it for a detach.
  if (attachedHomes(home).includes(codexHome)) return;
  mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
  writeFileSync(fileFor(home, codexHome), codexHome, { mode: 0o600 });
}

export function removeHome(home: Home, codexHome: string): void {
  rmSync(fileFor(home, codexHome), { force: true });
  if (attachedHomes(home).length === 0) rmSync(folderIn(home), { recursive: true, force: true });
}
