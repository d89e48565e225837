import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import { version } from "../../../package.json";
import type { DeviceView } from "../../../shared/device.ts";
import { isQuickTunnel } from "../../../shared/link/move.ts";
import type { Home, Status } from "../../../shared/socket.ts";
import { counted, messageOf, quoteWords } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Agent, Finding } from "../../agents/agent.ts";
import { Client } from "../../client/client.ts";
import { NotRespondingError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { proxyAgent } from "../../daemon/proxy.ts";
import { readSettings, type Settings } from "../../daemon/settings.ts";
import { loadAgents, windowsProblem } from "../agents.ts";
import { readConfig } from "../config.ts";
import { countdown } from "../deploy/countdown.ts";
import { describeMove, describePush } from "../devices.ts";
import { installed } from "../installed.ts";
import { hasService } from "../service/index.ts";
import { hasCommand } from "../start/command.ts";
import { findTunnel, tunnelNamed } from "../start/tunnel-programs.ts";
import { ago } from "../terminal/output.ts";
import { checkHealth, download, TIMEOUT_MS } from "../web.ts";

const good = (text: string): Finding => ({ ok: true, text });

/** A problem whose own text says what to do needs no other fix. */
const bad = (text: string, fix = "When that is fixed, run `sayso doctor` again."): Finding => ({
  ok: false,
  text,
  fix,
});

async function checkSettings(
  { tunnel, relay, publicUrl, temporary, lapsed }: Settings,
  status?: Status,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (tunnel && !(await findTunnel(tunnel))) {
    findings.push(bad(`Sayso is set to use ${tunnel}, which is not installed.`, tunnelNamed(tunnel).howToInstall()));
  }
  const pending = temporary?.find(({ url, unclaimed }) => url === relay && unclaimed);
  if (pending && pending.claimBy > Date.now()) {
    findings.push(bad(countdown(pending.claimBy), "Run `sayso deploy --claim`, and open the link."));
  } else if (pending) {
    const fix = "Keep Sayso running and online for five minutes, so that it can find out.";
    findings.push(
      bad("The time to claim the temporary address is up, and Sayso does not yet know whether it was claimed.", fix),
    );
  }
  // A running daemon lists the lapse among its own problems.
  if (lapsed && !status) findings.push(bad(lapsed));
  if (relay && status && status.relay.url !== (publicUrl ?? relay)) {
    const restart = hasService() ? "Run: sayso service install" : "Stop Sayso, and run: sayso start";
    findings.push(bad(`Sayso is set to use ${relay}, but is still running at ${status.relay.url}.`, restart));
  }
  return findings;
}

/** Devices whose app came from an earlier quick tunnel. They still work, so they are not failures. */
function devicesWithoutUpdates({ devices, appUrl }: Status): Finding[] {
  const move = "To fix that, run `sayso pair` once Sayso has a permanent address, and install the app from that link.";
  return devices
    .filter((device) => isQuickTunnel(device.appUrl) && device.appUrl !== appUrl && !device.moveCode)
    .map(({ name }) => good(`${name} got its app from an earlier quick tunnel, so the app gets no updates. ${move}`));
}

/** How phones reach this desktop, and how Sayso is installed on it. */
async function checkHosting(home: Home, status: Status | undefined): Promise<Finding[]> {
  const findings = status ? devicesWithoutUpdates(status) : [];
  if (!(await hasCommand())) {
    const fix = "If you have just installed it, open a new terminal. If not, run: npm start -- --guide";
    findings.push(good(`Sayso runs without a sayso command on this PATH. ${fix}`));
  }
  try {
    return [...(await checkSettings(readSettings(home), status)), ...findings];
  } catch (error) {
    return [bad(`Sayso's settings cannot be read: ${messageOf(error)}`), ...findings];
  }
}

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
async function checkRelay({ relay, appUrl }: Status, client: Client): Promise<Finding[]> {
  const name = `The ${relay.embedded ? "built-in " : ""}relay at ${relay.url}`;
  const checks: Check[] = [
    {
      attempt: () => checkHealth(relay.url),
      failure: "cannot be used",
      fix: "Check the address, and that the relay and any tunnel or proxy in front of it are up. Then check HTTPS_PROXY and NO_PROXY.",
    },
    {
      attempt: () => checkSocket(relay.url),
      failure: "does not accept a WebSocket",
      fix: "Make the proxy in front of it forward the Upgrade and Connection headers, over HTTP/1.1.",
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
async function checkApp({ appUrl, relay }: Status): Promise<Finding[]> {
  const files = builtFiles();
  const isServed = async (path: string): Promise<boolean> => {
    const { status, body } = await download(`${appUrl}/${path === "index.html" ? "" : path}`);
    return status === 200 && body.equals(readFileSync(join(installed.app, path)));
  };
  let same: boolean[];
  try {
    same = await Promise.all(files.map(isServed));
  } catch (error) {
    const fix = "Check that the tunnel, proxy or host behind that address is up, and that its certificate is valid.";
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

function checkDaemon(home: Home, status: Status | undefined): Finding[] {
  const { broken } = readConfig(home);
  const config = broken
    ? bad(`${broken} Until it is fixed, every call asks.`, `Edit ${home.config}`)
    : good("config.json is valid.");
  if (!status) return [bad("Sayso is not running.", "Run `sayso start`, or `sayso service install`."), config];
  const restart = "Stop it and run `sayso start` again; for a service, run `sayso service install`.";
  return [
    status.version === version
      ? good(`Sayso ${version} is running, as process ${status.pid}.`)
      : bad(`Sayso ${status.version} is running, but ${version} is installed.`, restart),
    config,
    ...status.problems.filter((problem) => !broken || !problem.includes("config.json")).map((problem) => bad(problem)),
    ...status.unreadable.map(({ agent, problem, at }) =>
      bad(
        `Sayso could not read a message from ${agent}, ${ago(at)}: ${problem}`,
        "The agent's own prompt still works. Upgrade Sayso, or go back to the agent's previous version.",
      ),
    ),
  ];
}

function checkDevice(device: DeviceView, status: Status): Finding {
  const { name, push } = device;
  const test = quoteWords(["sayso", "devices", "test", name]);
  const move = describeMove(device, status);
  if (move) return bad(move.text, move.fix);
  const text = `${name}: ${device.online ? "online" : `seen ${ago(device.lastSeenAt)}`}. Notifications: ${describePush(device)}.`;
  const fixes = {
    on: undefined,
    off: `In the app, open Settings and turn notifications on. An iPhone must run it from the Home Screen. Then: ${test}`,
    gone: `Open the app on it, which subscribes again. Then: ${test}`,
    silent: `Check that it is on and online, and that Focus or battery saving is not blocking its notifications. Then: ${test}`,
    failing: `Check that this machine can reach the push service, through HTTPS_PROXY if necessary. Then: ${test}`,
  };
  const fix = fixes[push.state];
  return fix ? bad(text, fix) : good(text);
}

function checkDevices(status: Status): Finding[] {
  const { devices } = status;
  if (devices.length === 0) return [bad("No device is paired.", "Run: sayso pair")];
  return devices.map((device) => checkDevice(device, status));
}

async function checkAgent(home: Home, name: string, agent: Agent): Promise<Finding[]> {
  try {
    const [version, isAttached] = await Promise.all([agent.version(), agent.isAttached(home)]);
    if (!isAttached) {
      const unattached = `${agent.title} ${version} is not attached. To attach it: sayso attach ${name}`;
      return [good(version ? unattached : `${agent.title} is not installed.`)];
    }
    const attached = version
      ? good(`${agent.title} ${version} is attached.`)
      : bad(`${agent.title} is attached, but is not on the PATH.`, `Install it, or run: sayso detach ${name}`);
    const findings = version ? await agent.diagnose(home) : [];
    // An agent may report its version as a finding of its own, which the first line already says.
    return [attached, ...findings.filter(({ text }) => !attached.text.startsWith(text))];
  } catch (error) {
    return [bad(`${agent.title} cannot be checked: ${messageOf(error)}`, `Fix that, and run: sayso attach ${name}`)];
  }
}

export async function diagnose(): Promise<Finding[]> {
  const home = findHome();
  const client = new Client(home);
  const reply = await client.call("status", {}).catch((error: Error) => error);
  const status = reply instanceof Error ? undefined : reply;
  const notResponding = bad(
    "Sayso is running but does not respond.",
    "If you suspended it with Ctrl+Z, run `fg` in its terminal. Otherwise stop it, and start it again.",
  );
  const findings = await Promise.all([
    reply instanceof NotRespondingError ? [notResponding] : checkDaemon(home, status),
    checkHosting(home, status),
    ...(status ? [checkRelay(status, client), checkApp(status), checkDevices(status)] : []),
    ...(windowsProblem
      ? [[bad(windowsProblem.text, windowsProblem.fix)]]
      : (await loadAgents()).map(({ name, agent }) => checkAgent(home, name, agent))),
  ]);
  return findings.flat();
}
