import { mkdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { agents, settingsFolder } from "../../../shared/agents.ts";
import type { Home } from "../../../shared/home.ts";
import type { StartedTask } from "../../../shared/order.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import type { Agent, Finding } from "../agent.ts";
import { installedVersion } from "../version.ts";
import { filesThatAsk, isAsking, turnAskingOn } from "./asking.ts";
import { startTask } from "./task.ts";

const mark = "// Written by `sayso attach opencode`, and removed by `sayso detach opencode`. Edits here are lost.\n";

/** opencode loads every file in this folder, so none of the user's settings need change. */
function pluginPath(): string {
  return join(settingsFolder(agents.opencode, process.env, homedir()), "plugins", "sayso.js");
}

async function pluginFor(home: Home): Promise<string> {
  const bundle = await readFile(join(import.meta.dirname, "agents", "opencode", "plugin.js"), "utf8");
  return `${mark}const SAYSO_HOME = ${JSON.stringify(home)};\n${bundle}`;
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

  async isAttached(home): Promise<boolean> {
    const plugin = await installed();
    return plugin?.startsWith(mark) === true && plugin.includes(JSON.stringify(home.socket));
  },

  async attach(home): Promise<string> {
    if ((await installed())?.startsWith(mark) === false) {
      throw new SaysoError(`${pluginPath()} is not Sayso's. Rename it, then run: sayso attach opencode`);
    }
    await install(home);
    return "Attached opencode. Restart any opencode that is running.";
  },

  asking: {
    isOn: isAsking,
    turnOn() {
      const changed = turnAskingOn();
      if (changed.length === 0) return "opencode already asks before commands, edits and fetches.";
      return `opencode now asks before commands, edits and fetches. That is set in ${changed.join(" and ")}.`;
    },
  },

  async detach(): Promise<string> {
    if (!(await installed())?.startsWith(mark)) return "opencode is not attached.";
    await rm(pluginPath());
    // This fails, as it should, when the folder holds other plugins.
    await rmdir(dirname(pluginPath())).catch(() => {});
    const kept = filesThatAsk().map(
      (path) => `\nThe "ask" settings in ${path} stay, so it still asks in its terminal.`,
    );
    return `Detached opencode. One that is running stays attached until it exits.${kept.join("")}`;
  },

  async startTask(task, home): Promise<StartedTask> {
    if (!(await agent.isAttached(home))) {
      throw new SaysoError("opencode is not attached. At the desk, run: sayso attach opencode");
    }
    return startTask(task, home);
  },

  async diagnose(home): Promise<Finding[]> {
    if ((await installed()) === (await pluginFor(home))) return [{ ok: true, text: "Its plugin is up to date." }];
    return [{ ok: false, text: "Its plugin is not the one that this Sayso has.", fix: "Run: sayso attach opencode" }];
  },

  async runInDaemon(home): Promise<void> {
    if (await agent.isAttached(home)) await install(home);
  },
};
