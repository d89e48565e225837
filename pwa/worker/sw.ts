import { clientsClaim } from "workbox-core";
import { cleanupOutdatedCaches, precacheAndRoute } from "workbox-precaching";
import { syncSubscription } from "../push/subscription.ts";
import { readLinks, store } from "../store/links.ts";
import { deliver, sendQueued } from "./answers.ts";
import { onPush } from "./push.ts";
import { followReplies } from "./replies.ts";
import { onTap } from "./tap.ts";

declare const self: ServiceWorkerGlobalScope;

// The app routes by fragment, so its root is the only page, and no query changes what it is.
precacheAndRoute(self.__WB_MANIFEST, { ignoreURLParametersMatching: [/./] });
cleanupOutdatedCaches();
clientsClaim();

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
