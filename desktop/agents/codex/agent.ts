import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { SaysoError } from "../../client/error.ts";
import type { Agent, Finding } from "../agent.ts";
import { installedVersion } from "../version.ts";
import { Connection } from "./connection.ts";
import { addHome, attachedHomes, findCodexHome, removeHome } from "./homes.ts";
import { connectToServer, followServers } from "./servers.ts";
import { TITLE } from "./settings.ts";

const NO_AUTO_START = /^\s*(features\.)?daemon_auto_start\s*=\s*false/m;

async function checkServer(codexHome: string): Promise<Finding> {
  const server = `Codex's background server for ${codexHome}`;
  const socket = await connectToServer(codexHome);
  if (!socket) {
    const config = join(codexHome, "config.toml");
    if (NO_AUTO_START.test(await readFile(config, "utf8").catch(() => ""))) {
      return { ok: false, text: `${server} is turned off.`, fix: `Remove daemon_auto_start from ${config}` };
    }
    return { ok: true, text: `${server} is not running. Sayso joins it when you start codex.` };
  }
  const connection = new Connection(socket, () => {});
  try {
    await connection.initialize();
    return { ok: true, text: `${server} answers.` };
  } catch {
    return { ok: false, text: `${server} does not answer.`, fix: "Restart it with: codex app-server daemon restart" };
  } finally {
    connection.close();
  }
}

export const agent: Agent = {
  title: TITLE,

  version: () => installedVersion("codex"),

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

  diagnose: (home) => Promise.all(attachedHomes(home).map(checkServer)),

  runInDaemon: followServers,
};
