import { once } from "node:events";
import { existsSync, realpathSync, statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../../shared/socket.ts";
import { Client } from "../../client/client.ts";
import { UnreadableError } from "../core/payload.ts";
import { reportUnreadable } from "../core/run.ts";
import { Connection, SERVER_STOPPED } from "./connection.ts";
import { attachedHomes } from "./homes.ts";
import { TITLE } from "./settings.ts";
import { Threads } from "./threads.ts";

/** Codex sends a waiting request again to whoever joins, so one that is raised between two polls is not lost. */
const POLL_MS = 1000;
const AFTER_REFUSAL_MS = 30_000;

/** Connects to Codex's server if it is up. Sayso never starts it, since commands would inherit Sayso's environment. */
export async function connectToServer(codexHome: string): Promise<Socket | undefined> {
  const link = join(codexHome, "app-server-control", "app-server-control.sock");
  if (!existsSync(link)) return undefined;
  try {
    // The link leads into the shared temporary folder, where another user could have taken a stale one's place.
    const path = realpathSync(link);
    if (statSync(path).uid !== process.getuid?.()) return undefined;
    const socket = connect(path);
    await once(socket, "connect");
    return socket.on("error", () => {});
  } catch {
    return undefined;
  }
}

/** Follows one Codex server until it goes away, Codex is detached, or Sayso shuts down. */
async function follow(client: Client, codexHome: string, detached: AbortSignal, shutdown: AbortSignal): Promise<void> {
  const socket = await connectToServer(codexHome);
  if (!socket) return;
  const connection = new Connection(socket, (message) => {
    if (connection.isOpen) void threads.reportingErrors(() => threads.receive(message));
  });
  const threads = new Threads(connection, codexHome, client, shutdown);
  const close = (): void => connection.close();
  for (const signal of [detached, shutdown]) signal.addEventListener("abort", close);
  try {
    if (detached.aborted || shutdown.aborted) return;
    await connection.initialize();
    await threads.joinLoaded();
    await connection.closed;
  } catch (error) {
    if (!connection.isOpen) return;
    const refused = "initialize: Codex's background server refused Sayso";
    reportUnreadable(client, TITLE, error instanceof UnreadableError ? error.message : refused);
    await Promise.race([connection.closed, sleep(AFTER_REFUSAL_MS, undefined, { ref: false })]);
  } finally {
    for (const signal of [detached, shutdown]) signal.removeEventListener("abort", close);
    close();
    threads.end(detached.aborted ? "Codex was detached from Sayso." : SERVER_STOPPED);
  }
}

/** Follows the server of each attached `CODEX_HOME`, from whenever it appears, until Sayso shuts down. */
export async function followServers(
  home: Home,
  shutdown: AbortSignal,
  onPoll: (codexHome: string) => Promise<void>,
): Promise<void> {
  const client = new Client(home);
  const followed = new Map<string, AbortController>();
  while (!shutdown.aborted) {
    try {
      const attached = attachedHomes(home);
      for (const [codexHome, detaching] of followed) if (!attached.includes(codexHome)) detaching.abort();
      for (const codexHome of attached.filter((each) => !followed.has(each))) {
        const detaching = new AbortController();
        followed.set(codexHome, detaching);
        const forget = (): unknown => followed.delete(codexHome);
        follow(client, codexHome, detaching.signal, shutdown).then(forget, forget);
      }
      for (const codexHome of attached) await onPoll(codexHome);
    } catch {
      // A detach removed a file while it was being read. The next poll will succeed.
    }
    await sleep(POLL_MS, undefined, { signal: shutdown }).catch(() => {});
  }
}
