import { cacheNames, clientsClaim } from "workbox-core";
import { cleanupOutdatedCaches, precacheAndRoute } from "workbox-precaching";
import type { Subject } from "../push/displayed.ts";
import { syncSubscription } from "../push/subscription.ts";
import { readLinks, store } from "../store/links.ts";
import { answerCard, deliver, sendQueued } from "./answers.ts";
import { onPush } from "./push.ts";
import { followReplies, replyToTurn } from "./replies.ts";
import { fragmentOf, inScope } from "./show.ts";

declare const self: ServiceWorkerGlobalScope;

// The app routes by fragment, so its root is the only page, and no query changes what it is.
precacheAndRoute(self.__WB_MANIFEST, { ignoreURLParametersMatching: [/./] });
cleanupOutdatedCaches();
clientsClaim();

// Where the browser can, it serves scripts and styles straight from the cache, without waiting for this worker.
self.addEventListener("install", (event: ExtendableEvent & { addRoutes?(rule: object): Promise<void> }) => {
  const rule = { condition: { urlPattern: inScope("assets/*") }, source: { cacheName: cacheNames.precache } };
  event.addRoutes?.(rule).catch(console.warn);
});

async function renewSubscription(): Promise<void> {
  await syncSubscription(self.registration);
  await Promise.all((await readLinks()).map(({ id }) => sendQueued(id)));
}

async function sendOutbox(id: string): Promise<void> {
  const outbox = (await store.link(id))?.outbox ?? [];
  const numbers = outbox.map(({ card }) => card);
  await deliver(id, numbers);
  await followReplies(id);
}

async function openApp(subject: Subject): Promise<void> {
  const fragment = fragmentOf(subject);
  const [client] = await self.clients.matchAll({ type: "window" });
  if (!client) return void (await self.clients.openWindow(inScope(fragment)));
  // A navigation could lose a half-written answer.
  client.postMessage({ type: "open", fragment });
  await client.focus();
}

/** `reply` is what was typed, where notifications take text. */
async function onTap(event: NotificationEvent & { reply?: string | null }): Promise<void> {
  const subject: Subject = event.notification.data ?? { kind: "info" };
  const typed = event.reply?.trim();
  event.notification.close();
  if (event.action && subject.kind === "card") await answerCard(subject.link, subject.number, event);
  else if (typed && subject.kind === "run" && subject.turn) await replyToTurn(subject.link, subject.turn, typed);
  else await openApp(subject);
}

self.addEventListener("push", (event) => event.waitUntil(onPush(event)));
self.addEventListener("notificationclick", (event) => event.waitUntil(onTap(event)));
self.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renewSubscription()));
self.addEventListener("sync", (event) => {
  const sync = event as ExtendableEvent & { tag: string };
  sync.waitUntil(sendOutbox(sync.tag));
});

// Only the page knows whether an answer is half written. The page is the older version, so this message never changes.
self.addEventListener("message", ({ data }) => {
  if (data?.type === "skipWaiting") self.skipWaiting();
});
