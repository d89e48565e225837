import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import spawn from "cross-spawn";
import { parse } from "jsonc-parser";
import type { Home } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import { type Finding, installedVersion } from "../agent.ts";
import { readText } from "../file.ts";
import { configFolder, installPlugin } from "./plugin.ts";

/** Some versions before this one know nothing of mods, and validate a plugin that they cannot run. */
const OLDEST = "2.1.333";
const UPDATE = "Update it with: claude update";

/** A numeric `localeCompare` would do, but it loads megabytes of collation tables. */
const versionNumber = (version: string): number =>
  version.split(".").reduce((rank, part) => rank * 1e5 + Number(part), 0);

/** Asks Claude Code itself, about a scratch copy and with scratch settings, so that nothing of the user's changes. */
function whyModIsRefused(home: Home): string | undefined {
  const folder = mkdtempSync(join(tmpdir(), "sayso-mod-"));
  try {
    installPlugin(home, join(folder, "sayso"));
    const env = { ...process.env, CLAUDE_CONFIG_DIR: folder };
    const args = ["plugin", "validate", join(folder, "sayso")];
    const { status, stdout, stderr } = spawn.sync("claude", args, { env, encoding: "utf8", timeout: 60_000 });
    const printed = `${stdout}\n${stderr}`;
    return status === 0 ? undefined : oneLine(printed.slice(Math.max(printed.search(/error/i), 0)).trim(), 300);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Whether the Claude Code on the PATH can load the mod. */
export async function checkProgram(home: Home): Promise<Finding> {
  const version = await installedVersion("claude");
  if (!version) {
    return { ok: false, text: "Claude Code is not on the PATH.", fix: "Install it, or add it to the PATH." };
  }
  if (versionNumber(version) < versionNumber(OLDEST)) {
    return {
      ok: false,
      text: `Claude Code ${version} is too old for Sayso, which needs ${OLDEST} or later.`,
      fix: UPDATE,
    };
  }
  const refusal = whyModIsRefused(home);
  if (refusal === undefined) return { ok: true, text: `Claude Code ${version}` };
  const text = `Claude Code ${version} cannot load Sayso's mod (${refusal}).`;
  return { ok: false, text, fix: `${UPDATE}. If it is up to date, update Sayso.` };
}

const managedFolders: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

interface Settings {
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  enabledPlugins?: Record<string, boolean>;
  pluginConfigs?: Record<string, { options?: { allowManagedModsOnly?: unknown } }>;
}

/** An organization's settings that are in files: those on the machine, and the copy of those that its plan serves. */
function managedFiles(): string[] {
  const folder = managedFolders[process.platform] ?? "/etc/claude-code";
  const more = join(folder, "managed-settings.d");
  const names = existsSync(more) ? readdirSync(more).filter((name) => name.endsWith(".json")) : [];
  return [
    join(folder, "managed-settings.json"),
    ...names.map((name) => join(more, name)),
    join(configFolder(), "remote-settings.json"),
  ];
}

function switchesThatTurnModOff(file: string, isManaged: boolean): string[] {
  const settings: Settings = parse(readText(file) ?? "") ?? {};
  const modsOnly = settings.pluginConfigs?.["cc-plugin-sec-default@builtin"]?.options?.allowManagedModsOnly;
  const switches = {
    disableAllHooks: settings.disableAllHooks === true,
    allowManagedHooksOnly: isManaged && settings.allowManagedHooksOnly === true,
    allowManagedModsOnly: isManaged && (modsOnly ?? false) !== false,
    "sayso@skills-dir": settings.enabledPlugins?.["sayso@skills-dir"] === false,
  };
  return Object.entries(switches).flatMap(([name, isOn]) => (isOn ? [name] : []));
}

/** The settings that turn the mod off: the user's, those of the project in this folder, and an organization's. */
export function checkSettings(): (Finding & { ok: false })[] {
  const managed = managedFiles();
  const project = ["settings.json", "settings.local.json"].map((name) => join(process.cwd(), ".claude", name));
  return [...new Set([join(configFolder(), "settings.json"), ...project, ...managed])].flatMap((file) =>
    switchesThatTurnModOff(file, managed.includes(file)).map((name) => ({
      ok: false,
      text: `"${name}" in ${file} turns Sayso's mod off, and your Deny and Ask rules with it.`,
      fix: managed.includes(file)
        ? "Your organization has set this, and only its administrator can change it."
        : `Remove "${name}" from that file.`,
    })),
  );
}
