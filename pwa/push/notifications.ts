import { messageOf } from "../../shared/text.ts";
import { coalesced } from "../async.ts";
import { isInstalled, isIos } from "../platform.ts";
import { onChange } from "../store/database.ts";
import { closeStale } from "./displayed.ts";
import { subscriptionState, syncSubscription } from "./subscription.ts";

const hasPush: boolean = "serviceWorker" in navigator && "PushManager" in self && "Notification" in self;

export const hasButtons: boolean = hasPush && "maxActions" in Notification && Number(Notification.maxActions) >= 2;

/** A push service that refuses every subscription is tried this often, and again when the app is next opened. */
const RENEWALS = 3;

/** `install`: on iOS, only an app on the Home Screen gets pushes. */
export type PushState = "unsupported" | "install" | "blocked" | "off" | "on";

export async function pushState(): Promise<PushState> {
  if (!hasPush) return isIos && !isInstalled ? "install" : "unsupported";
  if (Notification.permission === "denied") return "blocked";
  const { wanted, subscription } = await subscriptionState.read();
  return wanted && subscription && Notification.permission === "granted" ? "on" : "off";
}

/** Call it straight from a tap, or the browser will not ask. What it throws is a sentence for the person. */
export async function turnOn(): Promise<void> {
  const permission = await Notification.requestPermission();
  if (permission === "denied") throw new Error("Notifications are blocked. Allow them in this device's settings.");
  if (permission !== "granted") throw new Error("Notifications stay off until you allow them.");
  await subscriptionState.update((now) => ({ ...now, wanted: true }));
  try {
    await syncSubscription(await navigator.serviceWorker.ready);
  } catch (error) {
    const fix = "Check the connection, and that push messaging is on in the browser's settings.";
    throw new Error(`The browser could not subscribe with its push service. ${fix} (${messageOf(error)})`);
  }
}

export async function turnOff(): Promise<void> {
  await subscriptionState.update((now) => ({ ...now, wanted: false }));
  await syncSubscription(await navigator.serviceWorker.ready);
}

/** For when a desktop has been removed. If it fails, `watchPush` tries again. */
export async function resubscribe(): Promise<void> {
  const registration = hasPush && (await navigator.serviceWorker.getRegistration());
  if (registration) await syncSubscription(registration).catch(console.warn);
}

/** Keeps the subscription, the notifications and the badge up to date while the page is open. */
export function watchPush(): void {
  if (!hasPush) return;
  let renewals = 0;
  const mayRenew = (): boolean => navigator.onLine && renewals++ < RENEWALS;

  const background = (task: (registration: ServiceWorkerRegistration) => Promise<void>): (() => void) =>
    coalesced(() => navigator.serviceWorker.ready.then(task), console.warn);
  const check = background((registration) => syncSubscription(registration, mayRenew));
  const closeSettled = background((registration) => closeStale(registration));
  const closeInfoToo = background((registration) => closeStale(registration, ["info", "late", "run"]));

  function opened(): void {
    renewals = 0;
    check();
    if (document.visibilityState === "visible") closeInfoToo();
  }
  onChange((change) => {
    if (!("link" in change)) return;
    check();
    closeSettled();
  });
  document.addEventListener("visibilitychange", () => document.visibilityState === "visible" && opened());
  addEventListener("online", opened);
  opened();
}
