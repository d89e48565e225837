import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Finding } from "../agent.ts";
import { Connection } from "./connection.ts";
import { reachServer } from "./search.ts";

const NO_AUTO_START = /^\s*(features\.)?daemon_auto_start\s*=\s*false/m;

async function examineHome(codexHome: string): Promise<Finding> {
  const server = `Codex's background server for ${codexHome}`;
  const socket = await reachServer(codexHome);
  if (!socket) {
    const config = join(codexHome, "config.toml");
    if (NO_AUTO_START.test(await readFile(config, "utf8").catch(() => ""))) {
      return { ok: false, text: `${server} is turned off.`, fix: `Remove daemon_auto_start from ${config}` };
    }
    return { ok: true, text: `${server} is not running. Sayso joins it when you start codex.` };
  }
  const connection = new Connection(socket, () => {});
  try {
    await connection.greet();
    return { ok: true, text: `${server} answers.` };
  } catch {
    return { ok: false, text: `${server} does not answer.`, fix: "Restart it with: codex app-server daemon restart" };
  } finally {
    connection.close();
  }
}

export function diagnose(codexHomes: string[]): Promise<Finding[]> {
  return Promise.all(codexHomes.map(examineHome));
}
