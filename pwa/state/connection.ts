import { signal } from "@preact/signals";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { ConnectionState } from "../../shared/link/device/session.ts";
import { storedValue } from "../store/values.ts";

/** By link. */
export const connections = signal<Record<string, ConnectionState>>({});

/** When this device last saw each link's desktop online. */
export const lastSeen = storedValue<Record<string, number>>("lastSeen", {});

const hasNetwork = signal(navigator.onLine);
for (const event of ["online", "offline"]) addEventListener(event, () => (hasNetwork.value = navigator.onLine));

/** The link's state, or `noNetwork` where the relay is out of reach because this device is offline. */
export function connectionOf(link: string): ConnectionState | "noNetwork" {
  const state = connections.value[link] ?? "connecting";
  return state === "noRelay" && !hasNetwork.value ? "noNetwork" : state;
}

/** Names the end that is missing, if an answer cannot reach this desktop now. */
export function offlineReason({ id, desktop: { name } }: DeviceLink): string | undefined {
  switch (connectionOf(id)) {
    case "noNetwork":
      return "This device is offline.";
    case "noRelay":
      // The built-in relay stops with Sayso, so a device cannot tell the two apart.
      return `Sayso on ${name}, or its relay, is not answering.`;
    case "noDesktop":
      return `${name} is offline.`;
    case "noKeys":
      return `This device must be paired with ${name} again.`;
    default:
      return undefined;
  }
}
