import { SaysoError } from "../../client/error.ts";
import type { Agent, Finding } from "../agent.ts";
import { installedVersion } from "../version.ts";
import { installPlugin, pluginFolder, pluginState, removePlugin } from "./plugin.ts";
import { obstacles } from "./settings.ts";

/** The first version that loads mods. */
const OLDEST = "2.1.287";

/** A numeric `localeCompare` would do, but it loads megabytes of collation tables. */
const rankOf = (version: string): number => version.split(".").reduce((rank, part) => rank * 1e5 + Number(part), 0);

async function examineVersion(): Promise<Finding> {
  const version = await installedVersion("claude");
  if (!version)
    return { ok: false, text: "Claude Code is not on the PATH.", fix: "Install it, or add it to the PATH." };
  if (rankOf(version) >= rankOf(OLDEST)) return { ok: true, text: `Claude Code ${version}` };
  const text = `Claude Code ${version} is too old for Sayso, which needs ${OLDEST} or later.`;
  return { ok: false, text, fix: "Update it with: claude update" };
}

const faults = {
  absent: "is missing",
  foreign: "is missing",
  elsewhere: "serves another SAYSO_HOME",
  stale: "is not the one that this Sayso installs",
};

export const agent: Agent = {
  title: "Claude Code",

  version: () => installedVersion("claude"),

  isAttached: async (home) => ["current", "stale"].includes(pluginState(home)),

  async attach(home) {
    const version = await examineVersion();
    if (!version.ok) throw new SaysoError(`${version.text} ${version.fix}`);
    if (pluginState(home) === "foreign") {
      throw new SaysoError(`${pluginFolder()} holds a skill of yours. Rename that folder, and attach again.`);
    }
    installPlugin(home);
    const warnings = obstacles().map(({ text, fix }) => `\n${text} ${fix}`);
    return `Claude Code is attached. Start it as usual; restart any session that is already open.${warnings.join("")}`;
  },

  async detach(home) {
    if (["absent", "foreign"].includes(pluginState(home))) return "Claude Code was not attached.";
    removePlugin();
    return "Claude Code is detached.";
  },

  async diagnose(home) {
    const state = pluginState(home);
    const mod: Finding =
      state === "current"
        ? { ok: true, text: `Sayso's mod is in ${pluginFolder()}` }
        : { ok: false, text: `The mod in ${pluginFolder()} ${faults[state]}.`, fix: "Run: sayso attach claude" };
    return [await examineVersion(), mod, ...obstacles()];
  },

  async runInDaemon(home) {
    if (pluginState(home) === "stale") installPlugin(home);
  },
};
