import { existsSync } from "node:fs";
import { readFile, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { StartedTask } from "../../../shared/order.ts";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { type Agent, type Finding, installedVersion } from "../agent.ts";
import { readText } from "../file.ts";
import * as settings from "./settings.ts";
import { startTask } from "./task.ts";

const MARK = "// Written by `sayso attach opencode`, and removed by `sayso detach opencode`. Edits here are lost.\n";
/** The terminal UI loads only the plugins that its settings list. */
const TUI_PLUGIN = "./sayso-tui.js";
const WITHOUT_TUI = "Without Sayso's terminal plugin, a session is listed only once a message has been typed in it.";

/** opencode's server loads every file in this folder. */
const pluginPath = (): string => join(settings.configFolder(), "plugins", "sayso.js");
const tuiPluginPath = (): string => join(settings.configFolder(), TUI_PLUGIN);
const isOurs = (path: string): boolean => readText(path)?.startsWith(MARK) === true;

/** The plugins that are missing or differ from this Sayso's, each with the text that it should have. */
async function outdatedPlugins(home: Home): Promise<{ path: string; text: string }[]> {
  const bundle = (name: string): Promise<string> =>
    readFile(join(import.meta.dirname, "agents", "opencode", name), "utf8");
  return [
    { path: pluginPath(), text: `${MARK}const SAYSO_HOME = ${JSON.stringify(home)};\n${await bundle("plugin.js")}` },
    { path: tuiPluginPath(), text: MARK + (await bundle("tui.js")) },
  ].filter(({ path, text }) => readText(path) !== text);
}

async function install(home: Home): Promise<void> {
  for (const { path, text } of await outdatedPlugins(home)) {
    if (existsSync(path) && !isOurs(path))
      throw new SaysoError(`${path} is not Sayso's. Rename it, then run: sayso attach opencode`);
    settings.saveFile(path, text);
  }
}

/** Gives the problem, if the terminal's settings cannot be read or written. All else works without them. */
function withTuiSettings(use: (plugin: string) => unknown): string {
  try {
    use(TUI_PLUGIN);
    return "";
  } catch (error) {
    return `\n${messageOf(error)}`;
  }
}

export const agent: Agent = {
  title: "opencode",
  version: () => installedVersion("opencode"),

  async isAttached(home): Promise<boolean> {
    return isOurs(pluginPath()) && readText(pluginPath())?.includes(JSON.stringify(home.socket)) === true;
  },

  async attach(home): Promise<string> {
    await install(home);
    const problem = withTuiSettings(settings.addTuiPlugin);
    return `Attached opencode. Restart any opencode that is running.${problem && `${problem} ${WITHOUT_TUI}`}`;
  },

  asking: {
    isOn: settings.isAsking,
    turnOn() {
      const changed = settings.turnAskingOn();
      if (changed.length === 0) return "opencode already asks before commands, edits and fetches.";
      return `opencode now asks before commands, edits and fetches. That is set in ${changed.join(" and ")}.`;
    },
  },

  async detach(): Promise<string> {
    if (!isOurs(pluginPath())) return "opencode is not attached.";
    const problem = withTuiSettings(settings.removeTuiPlugin);
    for (const path of [pluginPath(), tuiPluginPath()].filter(isOurs)) await rm(path);
    // This fails, as it should, when the folder holds other plugins.
    await rmdir(dirname(pluginPath())).catch(() => {});
    const kept = settings
      .filesThatAsk()
      .map((path) => `\nThe "ask" settings in ${path} stay, so it still asks in its terminal.`);
    return `Detached opencode. One that is running stays attached until it exits.${problem}${kept.join("")}`;
  },

  async startTask(task, home): Promise<StartedTask> {
    if (!(await agent.isAttached(home))) {
      throw new SaysoError("opencode is not attached. At the desk, run: sayso attach opencode");
    }
    return startTask(task, home);
  },

  async diagnose(home): Promise<Finding[]> {
    const fix = "Run: sayso attach opencode";
    if ((await outdatedPlugins(home)).length > 0)
      return [{ ok: false, text: "Its plugin is not the one that this Sayso has.", fix }];
    if (!settings.listsTuiPlugin(TUI_PLUGIN)) return [{ ok: false, text: WITHOUT_TUI, fix }];
    return [{ ok: true, text: "Its plugin is up to date." }];
  },

  async runInDaemon(home): Promise<void> {
    if (await agent.isAttached(home)) await install(home);
  },
};
