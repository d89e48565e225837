import { join } from "node:path";
import { version } from "../../../package.json";
import { startRelay } from "../../../relay/node/index.ts";
import type { Home } from "../../../shared/home.ts";
import type { NewTask } from "../../../shared/order.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { startDaemon } from "../../daemon/index.ts";
import type { Settings } from "../../daemon/settings.ts";
import { loadAgents } from "../agents.ts";
import { DEFAULT_PORT } from "../hosting.ts";
import { installed } from "../installed.ts";
import { withSpinner } from "../terminal/output.ts";
import { keepAwake } from "./awake.ts";
import { openTunnel } from "./tunnel.ts";
import { exitIfHomeIsLost, watchForUpgrade } from "./watch-files.ts";

export interface StartContext {
  home: Home;
  log(line: string): void;
  /** Aborts when Sayso is to stop. */
  signal: AbortSignal;
  /** Registers something to close when Sayso stops. The last one registered is closed first. */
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
async function embedRelay(settings: Settings, { home, log, signal, defer }: StartContext): Promise<Relay> {
  const { port = DEFAULT_PORT, tunnel, embeddedKey: operatorKey } = settings;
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
    ? await withSpinner(`Opening the ${tunnel} tunnel`, openTunnel({ name: tunnel, port, log, signal }))
    : (settings.publicUrl ?? `http://localhost:${port}`);
  return { url: relay.url, publicUrl, operatorKey, embedded: true, openSocket: relay.openSocket };
}

/** Starts all that runs in the daemon's process, and resolves to the app's address. */
export async function serve(settings: Settings, context: StartContext): Promise<string> {
  const { home, log, signal, defer } = context;
  const { relay: url, publicUrl, relayKey } = settings;
  const relay = url
    ? { url, publicUrl: publicUrl ?? url, operatorKey: relayKey, embedded: false }
    : await embedRelay(settings, context);
  const appUrl = settings.appUrl ?? relay.publicUrl;
  const known = await loadAgents();
  const agents = known.flatMap(({ name, agent: { title, startTask } }) =>
    startTask ? { name, title, start: (task: NewTask) => startTask(task, home) } : [],
  );
  const daemon = await startDaemon({ agents, home, version, relay, appUrl, log, onBusy: keepAwake(home, log, signal) });
  defer(() => daemon.close());
  defer(exitIfHomeIsLost(home));
  watchForUpgrade((problem) => {
    if (problem && !daemon.problems.list().includes(problem)) log(problem);
    daemon.problems.set("upgrade", problem);
  });
  for (const { agent } of known) {
    const running = agent.runInDaemon?.(home, signal).catch((error) => {
      if (!signal.aborted) log(`${agent.title}: ${messageOf(error)}`);
    });
    defer(() => running);
  }
  return appUrl;
}
