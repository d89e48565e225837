import { signal } from "@preact/signals";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { ConnectionState } from "../../shared/link/device/session.ts";
import { storedValue } from "../store/values.ts";

/** By link. */
export const connections = signal<Record<string, ConnectionState>>({});

/** When this device last saw each link's desktop online. */
export const lastSeen = storedValue<Record<string, number>>("lastSeen", {});

export function connectionOf(link: string): Exclude<ConnectionState, "noKeys"> {
  const state = connections.value[link] ?? "connecting";
  return state === "noKeys" ? "noDesktop" : state;
}

/** Why an answer cannot reach this desktop now, if it cannot. */
export function offlineReason({ id, desktop }: DeviceLink): string | undefined {
  const state = connections.value[id];
  if (state === "noRelay") return "No connection to the relay.";
  if (state === "noKeys") return `This device and ${desktop.name} no longer share keys. At the desk, run: sayso pair`;
  return state === "noDesktop" ? `${desktop.name} is offline.` : undefined;
}
