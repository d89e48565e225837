import { existsSync } from "node:fs";
import type { DeviceView } from "../../shared/device.ts";
import { mayFollow } from "../../shared/link/move.ts";
import type { Params, Results, Status } from "../../shared/socket.ts";
import { quoteWords } from "../../shared/text.ts";
import { NoDaemonError, NotRespondingError } from "../client/error.ts";
import { findHome } from "../client/home.ts";
import type { StoppedMethod } from "../daemon/links/store.ts";
import { callDaemon } from "./daemon.ts";
import { ago, printTable, say } from "./terminal/output.ts";
import { confirm } from "./terminal/prompts.ts";

/** Uses the database directly if the daemon is stopped, so that a lost phone can be removed before its answers are read. */
export async function callEvenIfStopped<M extends StoppedMethod>(method: M, params: Params<M>): Promise<Results[M]> {
  try {
    return await callDaemon(method, params);
  } catch (error) {
    const home = findHome();
    const isStopped = error instanceof NoDaemonError && !(error instanceof NotRespondingError);
    if (!isStopped || !existsSync(home.state)) throw error;
    return (await import("../daemon/links/store.ts")).callWhileStopped(home, method, params);
  }
}

/** After Sayso's state was restored or copied. A device that is not kept is removed, with its grants. */
export async function askWhichToKeep(unconfirmed: DeviceView[]): Promise<void> {
  for (const { name, pairedAt, reportedRemovedAt } of unconfirmed) {
    const removed = reportedRemovedAt ? `, and reported as removed ${ago(reportedRemovedAt)}` : "";
    const isKept = await confirm(`Keep ${name}? It was paired ${ago(pairedAt)}${removed}.`, false);
    await (isKept
      ? callEvenIfStopped("devices/keep", { name })
      : callEvenIfStopped("devices/remove", { name, grants: true }));
    say(isKept ? `Kept ${name}.` : `Removed ${name} and its grants.`);
  }
  say(
    "Devices paired since the backup must pair again. Grants that you removed since then are back. To see them, run: sayso grants",
  );
}

export function describePush({ push }: DeviceView): string {
  const states = {
    off: "off",
    on: "on",
    gone: "its subscription has ended",
    silent: "sent, but not arriving",
    failing: "failing",
  };
  const arrival = push.arrivedAt ? `, last arrived ${ago(push.arrivedAt)}` : "";
  return `${states[push.state]}${push.problem ? ` (${push.problem})` : ""}${arrival}`;
}

const accessLabels: Record<DeviceView["may"], string> = {
  view: "only view",
  once: "answer once",
  session: "answer, and allow for a session",
  always: "answer, and allow always",
};

export function printDeviceTable(devices: DeviceView[]): void {
  if (devices.length === 0) {
    say("No device is paired. To pair one, run: sayso pair");
    return;
  }
  printTable(
    ["DEVICE", "CAN", "LAST SEEN", "GRANTS", "NOTIFICATIONS"],
    devices.map((device) => [
      device.name,
      device.unconfirmed
        ? "do nothing until you keep it"
        : accessLabels[device.may] + (device.passkey ? ", with a passkey" : ""),
      device.online ? "online" : ago(device.lastSeenAt),
      String(device.grants),
      describePush(device),
    ]),
  );
  if (devices.some(({ unconfirmed }) => unconfirmed)) {
    say("Sayso's state was restored or copied. To say which devices are still yours, run: sayso devices keep");
  }
}

export function printDevices(status: Status): void {
  printDeviceTable(status.devices);
  for (const move of status.devices.map((device) => describeMove(device, status))) {
    if (move) say(`${move.text}\n${move.fix}`);
  }
}

/** Says so if a device still looks for this desktop at an earlier address, and what to do. */
export function describeMove(device: DeviceView, { appUrl, relay }: Status): { text: string; fix: string } | undefined {
  const { name } = device;
  if (device.moveCode) {
    const how = device.push.state === "on" ? "It switches when a notification reaches it. Or run" : "Run";
    const text = `${name} has not yet switched to Sayso's new address, ${relay.url}`;
    return { text, fix: `${how} \`sayso devices address\`, and scan the code in the app.` };
  }
  if (device.relayUrl === relay.url && mayFollow(device.appUrl, appUrl)) return undefined;
  const [then, now] = device.appUrl === appUrl ? [device.relayUrl, relay.url] : [device.appUrl, appUrl];
  const removal = quoteWords(["sayso", "devices", "remove", name]);
  return {
    text: `${name} was paired at another address, ${then}, and Sayso is now at ${now}`,
    fix: `Run \`sayso pair\` to pair it at the new address, and then: ${removal}`,
  };
}
