import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { type Agent, type Finding, installedVersion } from "../agent.ts";
import { Connection } from "./connection.ts";
import { addHome, attachedHomes, findCodexHome, removeHome } from "./homes.ts";
import { disableHook, hasRules, hookCommand, installHook, removeHook } from "./hook-install.ts";
import { connectToServer, followServers } from "./servers.ts";
import { TITLE } from "./settings.ts";
import { startTask } from "./task.ts";

const NO_AUTO_START = /^\s*(features\.)?daemon_auto_start\s*=\s*false/m;

const Hook = v.object({ command: v.optional(v.string()), enabled: v.boolean(), trustStatus: v.string() });
const HookList = v.object({ data: v.array(v.object({ hooks: v.array(Hook) })) });

/** Adds the hook if there are rules for it to apply, and gives what the user is told. */
async function addHook(home: Home, codexHome: string): Promise<string[]> {
  try {
    if (!(await hasRules(home))) return [];
    installHook(home, codexHome);
    return [
      `For calls that Codex does not ask about, your rules need Sayso's hook in ${join(codexHome, "hooks.json")}.`,
      "They hold once you trust the hook. If you have not yet, do so when Codex next starts, or now with /hooks.",
    ];
  } catch (error) {
    return [messageOf(error)];
  }
}

async function checkHook(home: Home, codexHome: string, connection: Connection): Promise<Finding> {
  const list = await connection.read(HookList, "hooks/list", { cwds: [codexHome] }).catch(() => undefined);
  const hook = list?.data.flatMap(({ hooks }) => hooks).find(({ command }) => command === hookCommand(home));
  if (hook?.enabled && hook.trustStatus === "trusted") return { ok: true, text: "Its hook applies your rules." };
  const text = "Codex does not run Sayso's hook, so Deny and Ask rules hold only for calls that it asks about.";
  const missing =
    "Run: sayso attach codex. If that adds no hook, Codex's settings or your organization's turn hooks off.";
  return { ok: false, text, fix: hook ? "Trust the hook and turn it on, with /hooks in Codex." : missing };
}

async function checkServer(home: Home, codexHome: string): Promise<Finding[]> {
  const server = `Codex's background server for ${codexHome}`;
  const socket = await connectToServer(codexHome);
  if (!socket) {
    const config = join(codexHome, "config.toml");
    if (NO_AUTO_START.test(await readFile(config, "utf8").catch(() => ""))) {
      return [{ ok: false, text: `${server} is turned off.`, fix: `Remove daemon_auto_start from ${config}` }];
    }
    return [{ ok: true, text: `${server} is not running. Sayso joins it when you start codex.` }];
  }
  const connection = new Connection(socket, () => {});
  try {
    await connection.initialize();
    const hook = (await hasRules(home)) ? [await checkHook(home, codexHome, connection)] : [];
    return [{ ok: true, text: `${server} answers.` }, ...hook];
  } catch {
    return [{ ok: false, text: `${server} does not answer.`, fix: "Restart it with: codex app-server daemon restart" }];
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
    const hook = await addHook(home, codexHome);
    addHome(home, codexHome);
    return [
      hook.length > 0 ? "Codex is attached." : `Codex is attached, and nothing in ${codexHome} was changed.`,
      "Start it as usual, with: codex",
      "Sessions that are already running are followed too. Those started with -c, -p or --no-daemon are not.",
      ...hook,
    ].join("\n");
  },

  async detach(home) {
    const codexHome = findCodexHome();
    removeHome(home, codexHome);
    const others = attachedHomes(home);
    if (others.length === 0) disableHook(home);
    removeHook(home, codexHome);
    const lines = others.map((other) => `${other} is still attached. To detach it, set CODEX_HOME to it.`);
    return ["Codex is detached.", ...lines].join("\n");
  },

  ruleAdded: async (home) => (await Promise.all(attachedHomes(home).map((each) => addHook(home, each)))).flat(),

  startTask,

  diagnose: async (home) => (await Promise.all(attachedHomes(home).map((each) => checkServer(home, each)))).flat(),

  runInDaemon(home, shutdown) {
    // This renews the hook's script after an update, and adds the hook for rules that were written by hand.
    const hooked = new Set<string>();
    return followServers(home, shutdown, async (codexHome) => {
      if (hooked.has(codexHome) || !(await hasRules(home))) return;
      hooked.add(codexHome);
      await addHook(home, codexHome);
    });
  },
};
