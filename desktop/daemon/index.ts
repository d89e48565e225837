import { WebSocket } from "ws";
import { limits } from "../../shared/limits.ts";
import { connectMailbox, type MailboxOptions } from "../../shared/mailbox/connection.ts";
import { createDaemon, type DaemonOptions } from "./daemon.ts";
import { Database } from "./database.ts";
import type { Connect } from "./links/channel.ts";
import type { Links } from "./links/links.ts";
import { markersOnDisk } from "./links/store.ts";
import type { Problems } from "./problems.ts";
import { proxyAgent } from "./proxy.ts";
import { serve } from "./server.ts";

const CONFIG_CHECK_MS = 1000;

export interface RunningDaemon {
  problems: Problems;
  links: Links;
  /** Waiting cards stay stored, and their waiters take them up again with the next daemon. */
  close(): Promise<void>;
}

interface RelayOptions extends Partial<MailboxOptions> {
  /** While this is false, the address may be someone else's, and no connection is made to it. */
  isTrusted?(): boolean;
}

async function connector(relay: string, given: RelayOptions): Promise<Connect> {
  const options = { agent: await proxyAgent(relay), maxPayload: 2 * limits.frameBytes, perMessageDeflate: false };
  const openIfTrusted = (url: string): WebSocket => {
    if (given.isTrusted?.() === false) throw new Error("The relay has not proved that it is ours.");
    return new WebSocket(url, options);
  };
  const { operatorKey, openSocket = openIfTrusted } = given;
  return ({ token, peer }, listener) =>
    connectMailbox({ relay, end: "desktop", token, peer }, { openSocket, operatorKey }, listener);
}

/** Claim the home first, with `claimHome`. */
export async function startDaemon(options: DaemonOptions & { relay: RelayOptions }): Promise<RunningDaemon> {
  const connect = await connector(options.relay.url, options.relay);
  const database = new Database(options.home.state);
  const daemon = createDaemon(options, database, connect, markersOnDisk(options.home));
  await daemon.cleanUp();
  const stopServing = await serve(options.home.socket, daemon.handlers);
  // Whatever needs the config reads it afresh. This is for an edit by hand that nothing else would notice.
  const configCheck = setInterval(() => daemon.config.read(), CONFIG_CHECK_MS).unref();
  return {
    problems: daemon.problems,
    links: daemon.links,
    close: async () => {
      clearInterval(configCheck);
      await stopServing();
      daemon.close();
    },
  };
}
