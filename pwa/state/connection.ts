import { signal } from "@preact/signals";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { Reach } from "../../shared/link/device/session.ts";
import { storedValue } from "../store/values.ts";

/** By link. */
export const connections = signal<Record<string, Reach>>({});

/** When this device last saw each link's desktop online. */
export const lastSeen = storedValue<Record<string, number>>("lastSeen", {});

export const connectionOf = (link: string): Reach => connections.value[link] ?? "connecting";

/** Why an answer cannot reach this desktop now, if it cannot. */
export function offlineReason({ id, desktop }: DeviceLink): string | undefined {
  const reach = connectionOf(id);
  if (reach === "noRelay") return "No connection to the relay.";
  return reach === "noDesktop" ? `${desktop.name} is offline.` : undefined;
}
