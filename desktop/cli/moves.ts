import type { DeviceView } from "../../shared/device.ts";
import { mayFollow } from "../../shared/link/move.ts";
import type { Status } from "../../shared/socket.ts";
import { shellLine } from "./shell-line.ts";

/** Says so if a device still looks for this desktop at an earlier address, and what to do. */
export function describeMove(device: DeviceView, { appUrl, relay }: Status): { text: string; fix: string } | undefined {
  const { name } = device;
  if (device.moveCode) {
    const how = device.push.state === "on" ? "It follows when a notification reaches it. Or run" : "Run";
    const text = `${name} has not yet followed Sayso to its new address, ${relay.url}`;
    return { text, fix: `${how} \`sayso devices address\`, and scan the code in the app.` };
  }
  if (device.relayUrl === relay.url && mayFollow(device.appUrl, appUrl)) return undefined;
  const [then, now] = device.appUrl === appUrl ? [device.relayUrl, relay.url] : [device.appUrl, appUrl];
  const removal = shellLine(["sayso", "devices", "remove", name]);
  return {
    text: `${name} was paired at another address, ${then}, and Sayso is now at ${now}`,
    fix: `Run \`sayso pair\` to pair it at the new address, and then: ${removal}`,
  };
}
