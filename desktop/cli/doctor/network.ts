import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import type { Status } from "../../../shared/socket.ts";
import { counted, messageOf } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Finding } from "../../agents/agent.ts";
import type { Client } from "../../client/client.ts";
import { proxyAgent } from "../../daemon/proxy.ts";
import { installed } from "../installed.ts";
import { checkHealth, download, TIMEOUT_MS } from "../web.ts";
import { bad, good } from "./finding.ts";

/** A valid id that belongs to no mailbox. The socket is closed before anything is sent on it. */
const NO_MAILBOX = "A".repeat(43);

interface Check {
  /** Throws the cause. */
  attempt(): Promise<unknown>;
  failure: string;
  fix: string;
}

async function checkSocket(relay: string): Promise<void> {
  const options = { agent: await proxyAgent(relay), handshakeTimeout: TIMEOUT_MS };
  const socket = new WebSocket(`${relay}/mailbox/${NO_MAILBOX}`, options);
  await once(socket, "open");
  socket.terminate();
}

/** An invitation needs a mailbox of its own, so it proves the daemon's network and its operator key. */
async function checkMailboxes(client: Client, problem: string | undefined): Promise<void> {
  const { id } = await client.call("pair/start", { may: "view", passkey: false });
  await client.call("pair/cancel", { id });
  if (problem) throw new Error(problem);
}

/** Connects to the relay as a device would, and stops at the first check that fails. */
export async function checkRelay({ relay, appUrl }: Status, client: Client): Promise<Finding[]> {
  const name = `The ${relay.embedded ? "built-in " : ""}relay at ${relay.url}`;
  const checks: Check[] = [
    {
      attempt: () => checkHealth(relay.url),
      failure: "cannot be used",
      fix: "Check the address, that the relay and any tunnel or proxy in front of it are up, and HTTPS_PROXY and NO_PROXY.",
    },
    {
      attempt: () => checkSocket(relay.url),
      failure: "does not accept a WebSocket",
      fix: "Make the proxy in front of it pass on the Upgrade and Connection headers, over HTTP/1.1.",
    },
    {
      attempt: () => checkMailboxes(client, relay.problem),
      failure: "is up, but the daemon cannot use it",
      fix: "Start Sayso again, with the relay's operator key in SAYSO_RELAY_KEY, and with this shell's proxy settings.",
    },
  ];
  for (const { attempt, failure, fix } of checks) {
    try {
      await attempt();
    } catch (error) {
      return [bad(`${name} ${failure}: ${messageOf(error)}`, fix)];
    }
  }
  const local = " Only a browser on this computer can reach it. For a phone, run: sayso start --guide";
  return [good(`${name} is up.${isLoopback(appUrl) || isLoopback(relay.url) ? local : ""}`)];
}

/** A host reads files such as _headers, and does not serve them. Only a Node relay has the compressed .br copies. */
function builtFiles(): string[] {
  return readdirSync(installed.app, { recursive: true, encoding: "utf8" })
    .filter((path) => !/^[._]|\.br$/.test(path) && statSync(join(installed.app, path)).isFile())
    .map((path) => path.replaceAll("\\", "/"));
}

/** Whoever serves the app can act as the phone, so what is served must be what was built here. */
export async function checkApp({ appUrl, relay }: Status): Promise<Finding[]> {
  const files = builtFiles();
  const isServed = async (path: string): Promise<boolean> => {
    const { status, body } = await download(`${appUrl}/${path === "index.html" ? "" : path}`);
    return status === 200 && body.equals(readFileSync(join(installed.app, path)));
  };
  let same: boolean[];
  try {
    same = await Promise.all(files.map(isServed));
  } catch (error) {
    const fix = "Check that the tunnel, proxy or host behind that address is up, and that its certificate is good.";
    return [bad(`The app at ${appUrl} cannot be fetched: ${messageOf(error)}.`, fix)];
  }
  const differing = files.filter((_, at) => !same[at]);
  if (differing.length === 0) {
    return [good(`The app at ${appUrl} is, byte for byte, the one that this install built.`)];
  }
  const renew = relay.embedded ? "start Sayso again" : "run `sayso deploy` again, or upgrade the relay";
  const text =
    `The app at ${appUrl} is not the one that this install built. It differs in ` +
    `${differing.length} of ${counted(files.length, "file")}, such as ${differing[0]}.`;
  const fix =
    `After an upgrade, ${renew}; on your own host, upload ${installed.app} again. ` +
    "If you changed nothing, something is altering the app: remove the devices that use it.";
  return [bad(text, fix)];
}
