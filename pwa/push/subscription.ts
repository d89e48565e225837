import type { Subscription } from "../../shared/device.ts";
import { toBase64 } from "../../shared/link/bytes.ts";
import { queueNote } from "../../shared/link/device/inbox.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { viewSlots } from "../../shared/link/slots.ts";
import { readLinks, store } from "../store/links.ts";
import { storedValue, type Value } from "../store/values.ts";

/** With no way to its push service, a browser may never answer. */
const SUBSCRIBE_MS = 30_000;

interface Subscribing {
  /** Whether the person has turned notifications on. */
  wanted: boolean;
  subscription?: Subscription;
  /** The links that were handed it, each with the version of the desktop's view at that time. */
  holders: Record<string, number>;
}

export const subscribing: Value<Subscribing> = storedValue<Subscribing>("subscription", { wanted: false, holders: {} });

const viewVersion = (link: DeviceLink): number => link.versions.get(viewSlots.desktop) ?? 0;

/** Whether a desktop says that this very subscription is dead, and would still say so once it had read our notes. */
function reportsDead(link: DeviceLink, handedAt: number): boolean {
  const { state } = link.desktop.push;
  const hasNews = link.notes.some(({ type }) => type === "subscribe" || (type === "arrived" && state === "silent"));
  return (state === "gone" || state === "silent") && viewVersion(link) > handedAt && !hasNews;
}

/** The push service binds a subscription to its VAPID key, so a fresh pair shuts out whoever held the last one. */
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

async function hand(links: DeviceLink[], subscription: Subscription): Promise<void> {
  for (const link of links) {
    await queueNote(store, link.id, { type: "subscribe", subscription });
    await subscribing.update((now) => ({ ...now, holders: { ...now.holders, [link.id]: viewVersion(link) } }));
  }
}

async function reconcile(manager: PushManager, mayRenew: () => boolean): Promise<void> {
  const { wanted, subscription, holders } = await subscribing.read();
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
    if (isCurrent) await hand(newcomers, subscription);
    return;
  }

  await present?.unsubscribe();
  let fresh: Subscription | undefined;
  try {
    if (isAllowed) fresh = await subscribe(manager);
  } finally {
    if (!fresh) for (const { id } of holding) await queueNote(store, id, { type: "subscribe", subscription: null });
    await subscribing.update((now) => ({ wanted: now.wanted, subscription: fresh, holders: {} }));
  }
  if (fresh) await hand(links, fresh);
}

/**
 * Brings the browser's subscription, and each desktop's copy of it, into line with what the person wants. It can be
 * run at any time, from any tab or the worker. `mayRenew` is asked before an attempt that could otherwise go on for ever.
 */
export async function keepSubscription(registration: ServiceWorkerRegistration, mayRenew = () => true): Promise<void> {
  await navigator.locks.request("subscription", () => reconcile(registration.pushManager, mayRenew));
}
