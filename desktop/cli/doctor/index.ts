import { version } from "../../../package.json";
import type { DeviceView } from "../../../shared/device.ts";
import type { Home, Status } from "../../../shared/socket.ts";
import { messageOf, quoteWords } from "../../../shared/text.ts";
import type { Agent, Finding } from "../../agents/agent.ts";
import { Client } from "../../client/client.ts";
import { NotRespondingError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { loadAgents, windowsProblem } from "../agents.ts";
import { readConfig } from "../config.ts";
import { describeMove, describePush } from "../devices.ts";
import { ago } from "../terminal/output.ts";
import { bad, good } from "./finding.ts";
import { checkHosting } from "./hosting.ts";
import { checkApp, checkRelay } from "./network.ts";

function checkDaemon(home: Home, status: Status | undefined): Finding[] {
  const read = readConfig(home);
  const broken = "problem" in read ? read.problem : undefined;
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
  const text = `${name}: ${device.online ? "online" : `seen ${ago(device.lastSeenAt)}`}. Push: ${describePush(device)}.`;
  const fixes = {
    on: undefined,
    off: `In the app, open Settings and turn notifications on. An iPhone must run it from the Home Screen. Then: ${test}`,
    gone: `Open the app on it, which subscribes again. Then: ${test}`,
    silent: `Check that it is on and online, and that Focus or battery saving is not holding the app back. Then: ${test}`,
    failing: `Check that this machine can reach the push service, through HTTPS_PROXY if need be. Then: ${test}`,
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
  const stuck = bad(
    "Sayso is running, but does not answer.",
    "If you suspended it with Ctrl+Z, run `fg` in its terminal. Otherwise stop it, and start it again.",
  );
  const findings = await Promise.all([
    reply instanceof NotRespondingError ? [stuck] : checkDaemon(home, status),
    checkHosting(home, status),
    ...(status ? [checkRelay(status, client), checkApp(status), checkDevices(status)] : []),
    ...(windowsProblem
      ? [[bad(windowsProblem.text, windowsProblem.fix)]]
      : (await loadAgents()).map(({ name, agent }) => checkAgent(home, name, agent))),
  ]);
  return findings.flat();
}
