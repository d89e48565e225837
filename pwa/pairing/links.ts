import { effect, signal } from "@preact/signals";
import { queueNote } from "../../shared/link/device/exchange.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { resubscribe } from "../push/notifications.ts";
import { isSuperseded, linkOf, links, refresh, reportStoreProblem } from "../state/desktops.ts";
import { deleteLink, store } from "../store/links.ts";
import { storedValue } from "../store/values.ts";

const LEAVE_TIMEOUT_MS = 4000;

/** By link: the pairing times of the other devices that the person has seen. Version 1 stored only the newest. */
type KnownDevices = Record<string, number[] | number>;

export const knownDevices = storedValue<KnownDevices>("knownDevices", {});

export function newDevices({ id, desktop }: DeviceLink, known: KnownDevices): DeviceLink["desktop"]["others"] {
  const told = known[id] ?? [];
  return desktop.others.filter(({ pairedAt }) => (Array.isArray(told) ? !told.includes(pairedAt) : pairedAt > told));
}

export function markDevicesKnown({ id, desktop }: DeviceLink): Promise<unknown> {
  return knownDevices.update((known) => ({ ...known, [id]: desktop.others.map(({ pairedAt }) => pairedAt) }));
}

/** By link: the start of the pairing code that made it, which is enough to recognize the same code again. */
export const usedCodes = storedValue<Record<string, string>>("usedCodes", {});

export const codeTag = (secret: string): string => secret.slice(0, 8);

/** Resolves to the link when it has this status, or is gone, or `giveUp` aborts. */
export function waitForStatus(
  id: string,
  status: DeviceLink["status"],
  giveUp: AbortSignal,
): Promise<DeviceLink | undefined> {
  return new Promise((resolve) => {
    const end = (): void => {
      resolve(linkOf(id));
      queueMicrotask(() => stop());
    };
    const stop = links.subscribe(() => {
      if ([status, "removed", undefined].includes(linkOf(id)?.status)) end();
    });
    giveUp.addEventListener("abort", end);
  });
}

/** Erases a link's keys and cards, and the push subscription that its desktop knows. */
export async function forget(id: string): Promise<void> {
  await deleteLink(id);
  await refresh();
  // It is not awaited, since a push service that is out of reach can keep it waiting for long.
  resubscribe();
}

/** A desktop that did not confirm that this device has left it, and so may still list it. */
export const unconfirmedLeave = signal<DeviceLink["desktop"]>();

/** Tells the desktop, and deletes the link whether or not it confirms. Returns whether it confirmed. */
export async function unpair({ id, desktop }: DeviceLink): Promise<boolean> {
  await queueNote(store, id, { type: "leave" });
  const link = await waitForStatus(id, "removed", AbortSignal.timeout(LEAVE_TIMEOUT_MS));
  await forget(id);
  // A link that is gone was forgotten by another tab, which shows any warning itself.
  const isConfirmed = !link || link.status === "removed";
  if (!isConfirmed) unconfirmedLeave.value = desktop;
  return isConfirmed;
}

/** Leaves each link that a later pairing has replaced, once the answers given over it have their outcomes. */
export function dropSupersededLinks(): void {
  const leaving = new Set<string>();
  effect(() => {
    for (const link of links.value) {
      if (!isSuperseded(link) || link.outbox.length > 0 || leaving.has(link.id)) continue;
      leaving.add(link.id);
      unpair(link).catch(reportStoreProblem);
    }
  });
}
