import { join } from "node:path";
import { version } from "../../../package.json";
import type { Home } from "../../../shared/home.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { startDaemon } from "../../daemon/index.ts";
import type { Settings } from "../../daemon/settings.ts";
import { loadAgents } from "../agents.ts";
import { installed } from "../installed.ts";
import { readOperatorKey } from "../operator-key.ts";
import { waiting } from "../terminal/waiting.ts";
import { keepAwake } from "./awake.ts";
import { openTunnel } from "./tunnel.ts";
import { DEFAULT_PORT } from "./way.ts";

export interface Serving {
  home: Home;
  log(line: string): void;
  /** Aborts when Sayso is to stop. */
  signal: AbortSignal;
  /** Takes what must be closed after that. The latest is closed first. */
  defer(close: () => unknown): void;
}

type Relay = Parameters<typeof startDaemon>[0]["relay"];

function portError(error: NodeJS.ErrnoException, port: number): Error {
  if (error.code === "EADDRINUSE") {
    const other = port === 65535 ? DEFAULT_PORT : port + 1;
    return new SaysoError(`Port ${port} is in use. Stop what is using it, or run: sayso start --port ${other}`);
  }
  if (error.code !== "EACCES" || error.syscall !== "listen") return error;
  return new SaysoError(`You may not listen on port ${port}. Run: sayso start --port ${DEFAULT_PORT}`);
}

/** It listens on loopback only: HTTPS, and so every other machine, comes through a tunnel or a proxy. */
async function embedRelay(settings: Settings, { home, log, signal, defer }: Serving): Promise<Relay> {
  const { port = DEFAULT_PORT, tunnel } = settings;
  const operatorKey = readOperatorKey() ?? settings.embeddedKey;
  const { startRelay } = await import("../../../relay/node/index.ts");
  const relay = await startRelay({
    port,
    database: join(home.folder, "relay.db"),
    operatorKey,
    embedded: true,
    app: installed.app,
    log: (line) => log(`Relay: ${line}`),
  }).catch((error) => {
    throw portError(error, port);
  });
  defer(() => relay.close());
  const publicUrl = tunnel
    ? await waiting(`Opening the ${tunnel} tunnel`, openTunnel({ name: tunnel, port, log, signal }))
    : (settings.publicUrl ?? `http://localhost:${port}`);
  return { url: relay.url, publicUrl, operatorKey, embedded: true, openSocket: relay.openSocket };
}

/** Starts all that runs in the daemon's process, and resolves to the app's address. */
export async function serve(settings: Settings, serving: Serving): Promise<string> {
  const { home, log, signal, defer } = serving;
  const { relay: url, publicUrl, relayKey } = settings;
  const relay = url
    ? { url, publicUrl: publicUrl ?? url, operatorKey: relayKey, embedded: false }
    : await embedRelay(settings, serving);
  const appUrl = settings.appUrl ?? relay.publicUrl;
  const daemon = await startDaemon({ home, version, relay, appUrl, log, onBusy: keepAwake(home, log, signal) });
  defer(() => daemon.close());
  for (const { agent } of await loadAgents()) {
    const running = agent.runInDaemon?.(home, signal).catch((error) => {
      if (!signal.aborted) log(`${agent.title}: ${messageOf(error)}`);
    });
    defer(() => running);
  }
  return appUrl;
}
