import { SaysoError } from "../../client/error.ts";
import type { Agent } from "../agent.ts";
import { addHome, attachedHomes, findCodexHome, removeHome } from "./attachment.ts";
import { TITLE } from "./mode.ts";
import { searchForServers } from "./search.ts";

export const agent: Agent = {
  title: TITLE,

  version: async () => (await import("../version.ts")).installedVersion("codex"),

  isAttached: async (home) => attachedHomes(home).includes(findCodexHome()),

  async attach(home) {
    if (process.platform === "win32") {
      throw new SaysoError("Sayso cannot open Codex's socket on Windows. Run both Codex and Sayso in WSL.");
    }
    const codexHome = findCodexHome();
    addHome(home, codexHome);
    return [
      `Codex is attached, and nothing in ${codexHome} was changed.`,
      "Start it as usual, with: codex",
      "Sessions that are already running are followed too. Those started with -c, -p or --no-daemon are not.",
    ].join("\n");
  },

  async detach(home) {
    removeHome(home, findCodexHome());
    const others = attachedHomes(home).map(
      (other) => `${other} is still attached. To detach it, set CODEX_HOME to it.`,
    );
    return ["Codex is detached.", ...others].join("\n");
  },

  diagnose: async (home) => (await import("./diagnose.ts")).diagnose(attachedHomes(home)),

  runInDaemon: searchForServers,
};
