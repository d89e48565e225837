import { mkdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Home } from "../../../shared/home.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import type { Agent, Finding } from "../agent.ts";
import { installedVersion } from "../version.ts";
import { settingsFolder } from "./folder.ts";

const mark = "// Written by `sayso attach opencode`, and removed by `sayso detach opencode`. Edits here are lost.\n";

/** opencode loads every file in this folder, so none of the user's settings need change. */
function pluginPath(): string {
  return join(settingsFolder(), "plugins", "sayso.js");
}

function heading(home: Home): string {
  return `${mark}const SAYSO_SOCKET = ${JSON.stringify(home.socket)};\n`;
}

async function pluginFor(home: Home): Promise<string> {
  return heading(home) + (await readFile(join(import.meta.dirname, "agents", "opencode", "plugin.js"), "utf8"));
}

async function installed(): Promise<string | undefined> {
  try {
    return await readFile(pluginPath(), "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new SaysoError(`Could not read ${pluginPath()}: ${messageOf(error)}`);
  }
}

/** An opencode that starts meanwhile loads the old plugin or the new one, and never half of one. */
async function install(home: Home): Promise<void> {
  const plugin = await pluginFor(home);
  if (plugin === (await installed())) return;
  const path = pluginPath();
  const draft = `${path}.${process.pid}.new`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, plugin);
    await rename(draft, path);
  } catch (error) {
    throw new SaysoError(`Could not write ${path}: ${messageOf(error)}`);
  }
}

export const agent: Agent = {
  title: "opencode",
  version: () => installedVersion("opencode"),
  isAttached: async (home) => (await installed())?.startsWith(heading(home)) ?? false,

  async attach(home): Promise<string> {
    if ((await installed())?.startsWith(mark) === false) {
      throw new SaysoError(`${pluginPath()} is not Sayso's. Rename it, then run: sayso attach opencode`);
    }
    await install(home);
    return (
      "Attached opencode. Restart any opencode that is running.\n" +
      'By default opencode runs commands and edits without asking. To be asked, set "permission" in its opencode.json.'
    );
  },

  async detach(): Promise<string> {
    if (!(await installed())?.startsWith(mark)) return "opencode is not attached.";
    await rm(pluginPath());
    // This fails, as it should, when the folder holds other plugins.
    await rmdir(dirname(pluginPath())).catch(() => {});
    return "Detached opencode. One that is running stays attached until it exits.";
  },

  async diagnose(home): Promise<Finding[]> {
    if ((await installed()) === (await pluginFor(home))) return [{ ok: true, text: "Its plugin is up to date." }];
    return [{ ok: false, text: "Its plugin is not the one that this Sayso has.", fix: "Run: sayso attach opencode" }];
  },

  async runInDaemon(home): Promise<void> {
    if (await agent.isAttached(home)) await install(home);
  },
};
