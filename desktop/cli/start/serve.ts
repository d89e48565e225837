import { join } from "node:path";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { type Settings, saveSettings } from "../../daemon/settings.ts";
import { loadAgents } from "../agents.ts";
import { ClaimWatch } from "../deploy/claim.ts";
import { DEFAULT_PORT } from "../hosting.ts";
import { installed } from "../installed.ts";
import { withSpinner } from "../terminal/output.ts";
import { DaemonHost, type Relay, type StartContext } from "./daemon-host.ts";
import { openTunnel } from "./tunnel.ts";
import { watchForUpgrade } from "./watch-files.ts";

function portError(error: NodeJS.ErrnoException, port: number): Error {
  if (error.code === "EADDRINUSE") {
    const other = port === 65535 ? DEFAULT_PORT : port + 1;
    return new SaysoError(`Port ${port} is in use. Stop what is using it, or run: sayso start --port ${other}`);
  }
  if (error.code !== "EACCES" || error.syscall !== "listen") return error;
  return new SaysoError(`You may not listen on port ${port}. Run: sayso start --port ${DEFAULT_PORT}`);
}

/** It listens on loopback only: HTTPS, and so every other machine, comes through a tunnel or a proxy. */
async function embedRelay(settings: Settings, { home, log, defer }: StartContext): Promise<Relay> {
  const { port = DEFAULT_PORT, embeddedKey: operatorKey } = settings;
  // Loaded on demand, which saves 5 MiB in a daemon that uses another relay.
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
  const publicUrl = settings.publicUrl ?? `http://localhost:${port}`;
  return { url: relay.url, publicUrl, operatorKey, embedded: true, openSocket: relay.openSocket };
}

/** Opens the tunnel to the built-in relay. A quick tunnel that is opened again has a new address. */
async function throughTunnel(
  name: string,
  relay: Relay,
  settings: Settings,
  daemon: DaemonHost,
  { log, signal }: StartContext,
): Promise<Relay> {
  const onReopened = async (url: string): Promise<void> => {
    if (url !== publicUrl) await daemon.start({ ...relay, publicUrl: url }, settings.appUrl);
    publicUrl = url;
  };
  const onProblem = (problem: string | undefined): void => daemon.setProblem("tunnel", problem);
  const opening = openTunnel({ name, port: settings.port ?? DEFAULT_PORT, log, signal, onProblem, onReopened });
  let publicUrl = await withSpinner(`Opening the ${name} tunnel, and waiting for its address to answer`, opening);
  return { ...relay, publicUrl };
}

/** Starts all that runs in the daemon's process. Resolves to the app's address, or to nothing if that has expired. */
export async function serve(settings: Settings, context: StartContext): Promise<string | undefined> {
  const { home, log, signal, defer } = context;
  const { relay: url, publicUrl, relayKey, tunnel, temporary = [] } = settings;
  const daemon = new DaemonHost(context);
  const removeDevicesAt = (address: string): string[] => daemon.removeDevicesAt(address);
  const claims = temporary.map((deployment) => new ClaimWatch(deployment, { home, log, signal, removeDevicesAt }));
  const claim = claims.find((watch) => watch.url === url);
  let relay: Relay = url
    ? {
        url,
        publicUrl: publicUrl ?? url,
        operatorKey: relayKey,
        embedded: false,
        isTrusted: () => claim?.isTrusted ?? true,
      }
    : await embedRelay(settings, context);
  if (tunnel) relay = await throughTunnel(tunnel, relay, settings, daemon, context);
  await daemon.start(relay, settings.appUrl);
  defer(() => daemon.close());
  // Settings that Sayso could not start with are not remembered.
  saveSettings(home, settings);
  watchForUpgrade((problem) => daemon.setProblem("upgrade", problem));
  const showClaim = (): void => {
    if (daemon.running) daemon.running.links.views.claimBy = claim?.claimBy;
    daemon.setProblem("lapse", claim?.expiryNotice ?? settings.lapsed);
  };
  claim?.on("change", showClaim);
  showClaim();
  for (const { agent } of await loadAgents()) {
    const running = agent.runInDaemon?.(home, signal).catch((error) => {
      if (!signal.aborted) log(`${agent.title}: ${messageOf(error)}`);
    });
    defer(() => running);
  }
  await Promise.all(claims.map((watch) => watch.start()));
  return claim?.expiryNotice ? undefined : (settings.appUrl ?? relay.publicUrl);
}
