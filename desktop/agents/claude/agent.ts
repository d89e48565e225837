import type { Home } from "../../../shared/socket.ts";
import { SaysoError } from "../../client/error.ts";
import { type Agent, type Finding, installedVersion } from "../agent.ts";
import { checkProgram, checkSettings } from "./checks.ts";
import { installPlugin, isAttached, pluginFolder, pluginState, removePlugin } from "./plugin.ts";
import { processesWithoutMod, removeOldFolders, reportProcessesWithoutMod, WHY_OFF } from "./processes.ts";
import { startTask } from "./task.ts";

const pluginProblems = {
  absent: "is missing",
  foreign: "is missing",
  elsewhere: "serves another SAYSO_HOME",
  stale: "is not the one that this Sayso installs",
};

function checkPlugin(home: Home): Finding {
  const state = pluginState(home);
  if (state === "current") return { ok: true, text: `Sayso's mod is in ${pluginFolder()}` };
  return { ok: false, text: `The mod in ${pluginFolder()} ${pluginProblems[state]}.`, fix: "Run: sayso attach claude" };
}

/** This also finds what no file shows, such as settings that come by a flag or by device management. */
function checkProcesses(home: Home): (Finding & { ok: false })[] {
  return processesWithoutMod(home).map(({ pid, cwd }) => ({
    ok: false,
    text: `The Claude Code in ${cwd} (process ${pid}) did not load Sayso's mod.`,
    fix: `${WHY_OFF} Sayso does not work around that.`,
  }));
}

export const agent: Agent = {
  title: "Claude Code",

  version: () => installedVersion("claude"),

  isAttached: async (home) => isAttached(home),

  async attach(home) {
    const program = await checkProgram(home);
    if (!program.ok) throw new SaysoError(`${program.text} ${program.fix}`);
    if (pluginState(home) === "foreign") {
      throw new SaysoError(`${pluginFolder()} holds a skill of yours. Rename that folder, and attach again.`);
    }
    installPlugin(home);
    const problems = checkSettings().map(({ text, fix }) => `${text} ${fix}`);
    if (problems.length > 0)
      return ["Sayso's mod is installed, but Claude Code will not load it.", ...problems].join("\n");
    return "Claude Code is attached. Start it as usual; restart any session that is already open.";
  },

  async detach(home) {
    if (["absent", "foreign"].includes(pluginState(home))) return "Claude Code was not attached.";
    removePlugin();
    return "Claude Code is detached.";
  },

  startTask,

  diagnose: async (home) => [await checkProgram(home), checkPlugin(home), ...checkSettings(), ...checkProcesses(home)],

  async runInDaemon(home, signal) {
    if (pluginState(home) === "stale") installPlugin(home);
    removeOldFolders();
    await reportProcessesWithoutMod(home, signal);
  },
};
