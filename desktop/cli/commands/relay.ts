import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { callDaemon } from "../daemon.ts";
import { commandToJoin, HOW_TO_MAKE_KEY, readOperatorKey } from "../hosting.ts";
import { installed } from "../installed.ts";
import { say } from "../terminal/output.ts";
import { wholeNumber, withExamples } from "../usage.ts";

interface Options {
  port: number;
  host: string;
  database?: string;
  open?: boolean;
  app: boolean;
  proxies?: number;
  storage: number;
  showKey?: boolean;
}

function explain(error: NodeJS.ErrnoException, { port, host }: Options): Error {
  switch (error.code) {
    case "EADDRINUSE":
      return new SaysoError(`Port ${port} is in use. Stop what is using it, or choose another with --port.`);
    case "EACCES":
      return new SaysoError(`This user may not listen on port ${port}. Choose one above 1023 with --port.`);
    case "EADDRNOTAVAIL":
    case "ENOTFOUND":
      return new SaysoError(
        `${host} is not an address of this machine. To listen on every address, use: --host 0.0.0.0`,
      );
    default:
      return error;
  }
}

async function serve(options: Options): Promise<void> {
  const operatorKey = readOperatorKey();
  if (!operatorKey && !options.open) {
    throw new SaysoError(
      `A relay needs an operator key in SAYSO_RELAY_KEY. Each desktop needs the same key. ${HOW_TO_MAKE_KEY}\n` +
        "Or let anyone who can reach the relay use it: sayso relay --open",
    );
  }
  const log = (line: string): void => console.log(`${new Date().toISOString()} ${line}`);
  // Otherwise a burst of connections grows the heap's space for new objects by 30 MiB, which V8 is slow to give back.
  setFlagsFromString("--semi-space-growth-factor=1");
  const { startRelay } = await import("../../../relay/node/index.ts");
  const relay = await startRelay({
    ...options,
    operatorKey,
    // Not the embedded relay's file, since both may run on one machine.
    database: options.database ?? join(findHome().folder, "team-relay.db"),
    app: options.app ? installed.app : undefined,
    storageBytes: options.storage * 2 ** 20,
    log,
    logVisit: log,
  }).catch((error) => {
    throw explain(error, options);
  });
  const stopping = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  log(`listening on ${relay.url}, ${options.open ? "open to all" : "for desktops that have the operator key"}`);
  await stopping;
  await relay.close();
  log("stopped");
}

async function showKey(): Promise<void> {
  const { relay, appUrl } = await callDaemon("status", {});
  const { embeddedKey, relayKey } = (await import("../../daemon/settings.ts")).readSettings(findHome());
  say(commandToJoin(relay.url, relay.embedded ? embeddedKey : relayKey, appUrl));
}

export function define(command: Command): void {
  withExamples(command, {
    "SAYSO_RELAY_KEY=... sayso relay": "behind a proxy on this machine",
    "SAYSO_RELAY_KEY=... sayso relay --host 0.0.0.0 --proxies 1": "in a container, behind a load balancer",
    "SAYSO_RELAY_KEY=... sayso start --relay https://relay.example.com": "each desktop then joins with the same key",
    "sayso relay --show-key": "on a desktop, to let a second one use the same relay",
  })
    .summary("run a standalone relay, such as on a team's server")
    .description("Runs a relay and serves the app. It speaks plain HTTP, so put an HTTPS proxy in front of it.")
    .option("--port <number>", "the port to listen on", wholeNumber(0, 65_535), 7298)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--database <file>", "where mailboxes are kept (default: team-relay.db in SAYSO_HOME)")
    .option("--storage <MiB>", "the database's size limit", wholeNumber(1, 2 ** 22), 4096)
    .option(
      "--proxies <count>",
      "how many proxies are in front of it; not needed for one on this machine",
      wholeNumber(1, 9),
    )
    .option("--open", "let anyone use the relay, without the operator key")
    .option("--no-app", "do not serve the app")
    .option("--show-key", "only print the command, key included, that lets another desktop use this desktop's relay")
    .action((options: Options) => (options.showKey ? showKey() : serve(options)));
}
