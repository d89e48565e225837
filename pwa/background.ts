import { computed } from "@preact/signals";
import type { DeviceLink } from "../shared/link/device/link.ts";
import { pruneOrders } from "../shared/link/device/orders.ts";
import { listenForShortcuts, stayAboveKeyboard } from "./keyboard.ts";
import { dropSupersededLinks } from "./pairing/links.ts";
import { watchPush } from "./push/notifications.ts";
import { pruneDrafts } from "./runs/drafts.ts";
import { links, reportStoreProblem, storeProblem } from "./state/desktops.ts";
import { watchUpdates } from "./state/updates.ts";
import { store } from "./store/links.ts";
import { keepStepsOf } from "./store/steps.ts";

// Work that is not needed to show or answer a card, and so loads last.

export function startBackgroundTasks(): void {
  dropSupersededLinks();
  pruneAsRunsGo();
  listenForShortcuts();
  stayAboveKeyboard();
  watchPush();
  // A browser that refuses the service worker still shows cards while the app is open.
  watchUpdates().catch(console.warn);
}

/** A run that ends is in neither list for a moment, if the two arrive apart. */
const SETTLE_MS = 2000;

const runIds = ({ runs, endedRuns }: DeviceLink): string[] => [...runs, ...endedRuns].map(({ id }) => id);

/** Deletes the steps, messages and drafts of each run that its desktop no longer lists. */
function pruneAsRunsGo(): void {
  const prune = (): Promise<unknown> =>
    Promise.all([
      pruneDrafts(),
      ...links.peek().flatMap((link) => [keepStepsOf(link.id, runIds(link)), pruneOrders(store, link)]),
    ]).catch(reportStoreProblem);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const listed = computed(() => JSON.stringify(links.value.map((link) => [link.id, link.status, runIds(link).sort()])));
  listed.subscribe(() => {
    clearTimeout(timer);
    // A list that could not be read says nothing of what has gone.
    timer = setTimeout(() => storeProblem.peek() || prune(), SETTLE_MS);
  });
}
