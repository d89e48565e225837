import { once } from "node:events";
import { WebSocket } from "ws";
import type { Status } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Finding } from "../../agents/agent.ts";
import type { Client } from "../../client/client.ts";
import { proxyAgent } from "../../daemon/proxy.ts";
import { download, PATIENCE_MS } from "../web.ts";

/** Well formed, and nobody's: the socket is closed before it says anything. */
const NO_MAILBOX = "A".repeat(43);

interface Step {
  /** Throws the cause. */
  attempt(): Promise<unknown>;
  failure: string;
  fix: string;
}

async function checkHealth(relay: string): Promise<void> {
  const { status, body } = await download(`${relay}/health`);
  if (!body.includes('"relay":"sayso"')) throw new Error(`what answers there, with ${status}, is no Sayso relay`);
  if (status !== 200) throw new Error("it cannot store cards; its disk may be full");
}

async function checkSocket(relay: string): Promise<void> {
  const options = { agent: await proxyAgent(relay), handshakeTimeout: PATIENCE_MS };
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

/** Takes the relay's address as a device would, and stops at the first step that fails. */
export async function examineRelay({ relay, appUrl }: Status, client: Client): Promise<Finding[]> {
  const name = `The ${relay.embedded ? "built-in " : ""}relay at ${relay.url}`;
  const steps: Step[] = [
    {
      attempt: () => checkHealth(relay.url),
      failure: "cannot be used",
      fix: "Check the address, that the relay and any tunnel or proxy before it are up, and HTTPS_PROXY and NO_PROXY.",
    },
    {
      attempt: () => checkSocket(relay.url),
      failure: "takes no WebSocket",
      fix: "Have the proxy before it pass on the Upgrade and Connection headers, over HTTP/1.1.",
    },
    {
      attempt: () => checkMailboxes(client, relay.problem),
      failure: "is up, but the daemon cannot use it",
      fix: "Start Sayso again, with the relay's operator key in SAYSO_RELAY_KEY, and with this shell's proxy settings.",
    },
  ];
  for (const { attempt, failure, fix } of steps) {
    try {
      await attempt();
    } catch (error) {
      return [{ ok: false, text: `${name} ${failure}: ${messageOf(error)}`, fix }];
    }
  }
  const local = " Only a browser on this computer can reach it. For a phone, run: sayso start --guide";
  return [{ ok: true, text: `${name} is up.${isLoopback(appUrl) || isLoopback(relay.url) ? local : ""}` }];
}
