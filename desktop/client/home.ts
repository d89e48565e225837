import { createHash } from "node:crypto";
import { join, resolve } from "node:path";
import envPaths from "env-paths";
import type { Home } from "../../shared/socket.ts";
import { SaysoError } from "./error.ts";

/** The most that a Unix socket's address holds on macOS. Node silently cuts a longer one short. */
const SOCKET_PATH_BYTES = 103;

function socketIn(folder: string): string {
  if (process.platform === "win32") {
    return `\\\\.\\pipe\\sayso-${createHash("sha256").update(folder).digest("hex").slice(0, 32)}`;
  }
  const socket = join(folder, "daemon.sock");
  if (Buffer.byteLength(socket) > SOCKET_PATH_BYTES) {
    throw new SaysoError(`${folder} is too long a path to hold a socket. Set SAYSO_HOME to a shorter one.`);
  }
  return socket;
}

export function findHome(chosen: string | undefined = process.env.SAYSO_HOME): Home {
  const folder = chosen ? resolve(chosen) : envPaths("sayso", { suffix: "" }).data;
  return { folder, socket: socketIn(folder), config: join(folder, "config.json"), state: join(folder, "state.db") };
}
