import { join } from "node:path";
import { parse } from "jsonc-parser";
import type { Finding } from "../agent.ts";
import { readText } from "../file.ts";
import { configFolder } from "./plugin.ts";

const managedFolders: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

interface Settings {
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  allowManagedModsOnly?: boolean;
  enabledPlugins?: Record<string, boolean>;
}

/** The settings that turn the mod off: the user's, those of the project in this folder, and an organization's. */
export function obstacles(): (Finding & { ok: false })[] {
  const files = new Set([
    join(configFolder(), "settings.json"),
    join(process.cwd(), ".claude", "settings.json"),
    join(process.cwd(), ".claude", "settings.local.json"),
    join(managedFolders[process.platform] ?? "/etc/claude-code", "managed-settings.json"),
  ]);
  return [...files].flatMap((file) => {
    const settings: Settings = parse(readText(file) ?? "") ?? {};
    const switches = (["disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly"] as const).filter(
      (name) => settings[name] === true,
    );
    const plugins = Object.entries(settings.enabledPlugins ?? {}).filter(([name, on]) => /^sayso@/.test(name) && !on);
    return [...switches, ...plugins.map(([name]) => name)].map((name) => ({
      ok: false,
      text: `"${name}" in ${file} turns Sayso's mod off, and your Deny and Ask rules with it.`,
      fix: `Remove "${name}" from that file.`,
    }));
  });
}
