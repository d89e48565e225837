import type { Subscription } from "../../shared/device.ts";
import { toBase64 } from "../../shared/link/bytes.ts";
import { queueNote } from "../../shared/link/device/exchange.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { viewSlots } from "../../shared/link/slots.ts";
import { readLinks, store } from "../store/links.ts";
import { storedValue, type Value } from "../store/values.ts";

export interface PushSettings {
  hideDetails: boolean;
  /** Off until the person turns it on, since a locked phone can press a notification's buttons. */
  allowFromNotification: boolean;
}

export const pushSettings: Value<PushSettings> = storedValue<PushSettings>("pushSettings", {
  hideDetails: false,
  allowFromNotification: false,
});

/** If it cannot reach its push service, a browser may never answer. */
const SUBSCRIBE_MS = 30_000;

interface SubscriptionState {
  /** Whether the person has turned notifications on. */
  wanted: boolean;
  subscription?: Subscription;
  /** The links that it was sent to, each with the version of the desktop's view at that time. */
  holders: Record<string, number>;
}

export const subscriptionState: Value<SubscriptionState> = storedValue<SubscriptionState>("subscription", {
  wanted: false,
  holders: {},
});

const viewVersion = (link: DeviceLink): number => link.versions.get(viewSlots.desktop) ?? 0;

/** Whether a desktop reports the current subscription as dead. A report that a queued note will outdate is ignored. */
function reportsDead(link: DeviceLink, sentAtVersion: number): boolean {
  const { state } = link.desktop.push;
  const hasUnreadNote = link.notes.some(
    ({ type }) => type === "subscribe" || (type === "arrived" && state === "silent"),
  );
  return (state === "gone" || state === "silent") && viewVersion(link) > sentAtVersion && !hasUnreadNote;
}

/** The push service binds a subscription to its VAPID key, so a new key pair locks out whoever had the last one. */
async function subscribe(manager: PushManager): Promise<Subscription> {
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const applicationServerKey = new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey));
  const { d: vapidPrivateKey } = await crypto.subtle.exportKey("jwk", pair.privateKey);
  const made = await Promise.race([
    manager.subscribe({ userVisibleOnly: true, applicationServerKey }),
    new Promise<never>((_, reject) => setTimeout(reject, SUBSCRIBE_MS, new Error("It did not answer."))),
  ]);
  const [p256dh, auth] = [made.getKey("p256dh"), made.getKey("auth")].map(
    (key) => key && toBase64(new Uint8Array(key)),
  );
  if (!p256dh || !auth || !vapidPrivateKey) throw new Error("It gave no keys.");
  return { endpoint: made.endpoint, p256dh, auth, vapidPublicKey: toBase64(applicationServerKey), vapidPrivateKey };
}

async function sendSubscription(links: DeviceLink[], subscription: Subscription): Promise<void> {
  for (const link of links) {
    await queueNote(store, link.id, { type: "subscribe", subscription });
    await subscriptionState.update((now) => ({ ...now, holders: { ...now.holders, [link.id]: viewVersion(link) } }));
  }
}

async function reconcile(manager: PushManager, mayRenew: () => boolean): Promise<void> {
  const { wanted, subscription, holders } = await subscriptionState.read();
  if (!wanted && !subscription) return;
  const links = (await readLinks()).filter(({ status }) => status === "paired");
  const holding = links.filter(({ id }) => id in holders);
  const present = await manager.getSubscription();

  const isAllowed = wanted && Notification.permission === "granted";
  // A desktop that is no longer paired must not be able to push.
  const mustEnd = subscription && (!isAllowed || holding.length < Object.keys(holders).length);
  const isCurrent = subscription && present?.endpoint === subscription.endpoint;
  const isDead = !isCurrent || holding.some((link) => reportsDead(link, holders[link.id] ?? 0));
  if (!mustEnd && !(isAllowed && isDead && mayRenew())) {
    const newcomers = links.filter((link) => !holding.includes(link));
    if (isCurrent) await sendSubscription(newcomers, subscription);
    return;
  }

  await present?.unsubscribe();
  let fresh: Subscription | undefined;
  try {
    if (isAllowed) fresh = await subscribe(manager);
  } finally {
    if (!fresh) for (const { id } of holding) await queueNote(store, id, { type: "subscribe", subscription: null });
    await subscriptionState.update((now) => ({ wanted: now.wanted, subscription: fresh, holders: {} }));
  }
  if (fresh) await sendSubscription(links, fresh);
}

/**
 * Brings the browser's subscription, and each desktop's copy of it, into line with what the person wants. It can be
 * run at any time, from any tab or the worker. `mayRenew` limits the attempts to replace a dead subscription.
 */
export async function syncSubscription(registration: ServiceWorkerRegistration, mayRenew = () => true): Promise<void> {
  await navigator.locks.request("subscription", () => reconcile(registration.pushManager, mayRenew));
}
