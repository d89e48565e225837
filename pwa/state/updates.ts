import { effect, signal } from "@preact/signals";
import { Workbox } from "workbox-window";
import { unsavedCount } from "./drafts.ts";

/** Switches to a downloaded version of the app. It is set only while there is one. */
export const applyUpdate = signal<() => void>();

/** Under `npm run dev`, the page follows each rebuild. */
const isDevelopment = import.meta.env.MODE === "development";

/** Installs the service worker. A new version takes over when the app is hidden and nothing is half written. */
export async function watchUpdates(): Promise<void> {
  if (!navigator.serviceWorker) return;
  const workbox = new Workbox("sw.js");
  let isControlled = Boolean(navigator.serviceWorker.controller);
  let isRequested = false;
  workbox.addEventListener("waiting", () => {
    applyUpdate.value = async () => {
      isRequested = true;
      (await navigator.serviceWorker.ready).waiting?.postMessage({ type: "skipWaiting" });
    };
  });
  workbox.addEventListener("controlling", () => {
    if (isRequested && unsavedCount.peek() === 0) location.reload();
    // Another tab has applied the update, or the person has begun to write since this one asked for it.
    else if (isControlled) applyUpdate.value = () => location.reload();
    isControlled = true;
  });
  await workbox.register();

  const isHidden = signal(document.hidden);
  document.addEventListener("visibilitychange", () => {
    isHidden.value = document.hidden;
    // This fails with no network, and is tried again when the app is next shown.
    if (!document.hidden) workbox.update().catch(() => {});
  });
  if (isDevelopment) setInterval(() => workbox.update().catch(() => {}), 1000);
  effect(() => {
    if (isDevelopment || (isHidden.value && unsavedCount.value === 0)) applyUpdate.value?.();
  });
}
