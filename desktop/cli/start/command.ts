// After `npm start` in a clone there is no `sayso` command yet, though every message names one.
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import which from "which";
import { quoteWords } from "../../../shared/text.ts";
import { installed } from "../installed.ts";
import { say } from "../terminal/output.ts";

const folder = join(homedir(), ".local", "bin");
const PATH_LINE = 'export PATH="$HOME/.local/bin:$PATH" # for sayso';

export async function hasCommand(): Promise<boolean> {
  return (await which("sayso", { nothrow: true })) !== null;
}

const isFolderOnPath = (): boolean =>
  (process.env.PATH ?? "").split(delimiter).some((entry) => join(entry, ".") === folder);

/** The file that a new terminal's shell reads. A Mac's terminals start login shells, for which bash skips .bashrc. */
function shellProfile(): string | undefined {
  const shell = basename(process.env.SHELL ?? "");
  if (shell === "zsh") return join(process.env.ZDOTDIR || homedir(), ".zshrc");
  if (shell !== "bash") return undefined;
  if (process.platform !== "darwin") return join(homedir(), ".bashrc");
  const profiles = [".bash_profile", ".bash_login", ".profile"].map((name) => join(homedir(), name));
  return profiles.find((path) => existsSync(path)) ?? profiles[0];
}

export function describeCommandInstall(): string {
  const profile = !isFolderOnPath() && shellProfile();
  return `Put the sayso command in ${folder}${profile ? `, and add that to the PATH in ${profile}` : ""}`;
}

/** It writes a script, since `npm install --global` may need root, and would rebuild the files that are running. */
export function installCommand(): void {
  mkdirSync(folder, { recursive: true });
  const script = `#!/bin/sh\nexec node ${quoteWords([installed.program])} "$@"\n`;
  const path = join(folder, "sayso");
  // An earlier install may have left a link here, and writing through it would overwrite that install.
  rmSync(path, { force: true });
  writeFileSync(path, script, { mode: 0o755 });
  const profile = shellProfile();
  if (isFolderOnPath()) {
    say("The sayso command is installed.");
  } else if (profile) {
    const isAdded = existsSync(profile) && readFileSync(profile, "utf8").includes(PATH_LINE);
    if (!isAdded) appendFileSync(profile, `\n${PATH_LINE}\n`);
    say("The sayso command is installed. It works in terminals that you open from now on.");
  } else {
    say(`The sayso command is in ${folder}. Add that folder to your shell's PATH.`);
  }
}

/** Says how to run Sayso while there is no `sayso` on the PATH. */
export async function explainMissingCommand(): Promise<void> {
  if (await hasCommand()) return;
  const alias = `alias sayso=${quoteWords([quoteWords(["node", installed.program])])}`;
  const how =
    process.platform === "win32"
      ? `Run it as: node "${installed.program}"`
      : `In another terminal, run:\n  ${alias}\nTo install it permanently, start Sayso with --guide.`;
  say(`\nThere is no sayso command on your PATH yet. ${how}`);
}
