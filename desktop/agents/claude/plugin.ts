import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { agents, settingsFolder } from "../../../shared/agents.ts";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { readText, replaceFile } from "../file.ts";

const INSTALLED = join("hooks", "installed.js");

/** Nearly the most that a timer holds. By default a hook is ended after ten minutes, and its card with it. */
const WAIT_SECONDS = 2_000_000;

const MOD_IS_OFF =
  "Sayso is off in this session, because Claude Code did not load its mod. Your organization may not allow mods. " +
  "No prompt reaches your devices, and your Sayso rules do not apply.";

export function configFolder(): string {
  return resolve(settingsFolder(agents.claude, process.env, homedir()));
}

/** Claude Code loads a plugin from here automatically, so attaching changes no file of the user's. */
export function pluginFolder(): string {
  return join(configFolder(), "skills", "sayso");
}

/** Claude Code's `CLAUDE_PLUGIN_DATA` for the plugin. It has a folder for each process: see mod/forwarding.ts. */
export function dataFolder(): string {
  return join(configFolder(), "plugins", "data", "sayso-skills-dir");
}

/** These do nothing but end at once, unless the mod has asked for its events to be forwarded. */
function commandHooks(): Record<string, unknown[]> {
  const folder = '"$CLAUDE_PLUGIN_DATA/$CLAUDE_PID"';
  const forward = (kind: "request" | "announcement"): string =>
    `kind=${kind}; [ -e ${folder}/forward ] && . "$CLAUDE_PLUGIN_ROOT/hooks/forward.sh"`;
  const hook = (command: string, matcher?: string): unknown[] => [
    { matcher, hooks: [{ type: "command", command, timeout: WAIT_SECONDS }] },
  ];
  const announce = `${forward("announcement")}; exec cat > /dev/null`;
  // Without Git Bash, Claude Code on Windows runs hooks in PowerShell, where these would fail at every prompt.
  const bash = process.env.CLAUDE_CODE_GIT_BASH_PATH ?? join(process.env.ProgramFiles ?? "", "Git", "bin", "bash.exe");
  if (process.platform === "win32" && !existsSync(bash)) return { Elicitation: hook("cat") };
  return {
    PermissionRequest: hook(`${forward("request")}; exec cat > /dev/null`),
    // The mod answers an elicitation by handing its reply to this `cat`.
    Elicitation: hook(`${forward("request")}; exec cat`),
    SessionStart: hook(announce, "clear|resume|fork"),
    Notification: hook(announce, "elicitation_complete|worker_permission_prompt"),
    Interrupt: hook(announce),
    PermissionDenied: hook(announce),
    // A mod that loads has made this folder by now. Making it here means that the message is shown once.
    UserPromptSubmit: hook(
      `cat > /dev/null; [ -d ${folder} ] || ! mkdir ${folder} 2> /dev/null || echo '{"systemMessage": "${MOD_IS_OFF}"}'`,
    ),
  };
}

const json = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`;

/** The whole plugin, by path. It names neither Node nor this install, so it outlives both. */
function pluginFiles(home: Home): [string, string][] {
  const built = (name: string): string => readFileSync(join(import.meta.dirname, "agents", "claude", name), "utf8");
  const description = "Answer Claude Code's prompts from your phone. Remove it with: sayso detach claude";
  const installed = { home, agentHome: configFolder(), isWindows: process.platform === "win32" };
  return [
    [INSTALLED, `export const { home, agentHome, isWindows } = ${json(installed)}`],
    [join("hooks", "register.js"), built("register.js")],
    [join("hooks", "forward.sh"), built("forward.sh")],
    [join("hooks", "hooks.json"), json({ modules: ["./register.js"], hooks: commandHooks() })],
    ["licenses.md", built("licenses.md")],
    [join(".claude-plugin", "plugin.json"), json({ name: "sayso", description, license: "MIT" })],
  ];
}

/** An attach that was cut short leaves at most the temporary copy of its first file, which does not count. */
function holdsOthersFiles(): boolean {
  const paths = existsSync(pluginFolder()) ? readdirSync(pluginFolder(), { recursive: true, encoding: "utf8" }) : [];
  return paths.some((path) => path !== dirname(INSTALLED) && !path.startsWith(INSTALLED));
}

/** Whether the mod is installed for this `SAYSO_HOME`. */
export function isAttached(home: Home): boolean {
  return readText(join(pluginFolder(), INSTALLED))?.includes(JSON.stringify(home.folder)) ?? false;
}

/** `elsewhere` is a mod that serves another `SAYSO_HOME`; `foreign` is a folder of that name which is not ours. */
export function pluginState(home: Home): "absent" | "foreign" | "elsewhere" | "stale" | "current" {
  if (!existsSync(join(pluginFolder(), INSTALLED))) return holdsOthersFiles() ? "foreign" : "absent";
  if (!isAttached(home)) return "elsewhere";
  const isCurrent = pluginFiles(home).every(([path, text]) => readText(join(pluginFolder(), path)) === text);
  return isCurrent ? "current" : "stale";
}

/** A running Claude Code may reload the mod at any moment, so each file is replaced whole, and only if it differs. */
export function installPlugin(home: Home, folder = pluginFolder()): void {
  try {
    for (const [path, text] of pluginFiles(home)) {
      const file = join(folder, path);
      if (readText(file) !== text) replaceFile(file, text);
    }
  } catch (error) {
    throw new SaysoError(`Could not write Sayso's mod to ${folder}: ${messageOf(error)}`);
  }
}

export function removePlugin(): void {
  for (const folder of [pluginFolder(), dataFolder()]) rmSync(folder, { recursive: true, force: true });
  try {
    rmdirSync(dirname(pluginFolder()));
  } catch {
    // It holds the user's own skills.
  }
}
