import { effect } from "@preact/signals";
import { listenForShortcuts, stayAboveKeyboard } from "./keyboard.ts";
import { dropSupersededLinks } from "./pairing/links.ts";
import { watchPush } from "./push/notifications.ts";
import { links, reportStoreProblem } from "./state/desktops.ts";
import { watchUpdates } from "./state/updates.ts";
import { keepStepsOf } from "./store/steps.ts";

// Work that is not needed to show or answer a card, and so loads last.

export function startBackgroundTasks(): void {
  dropSupersededLinks();
  pruneSteps();
  listenForShortcuts();
  stayAboveKeyboard();
  watchPush();
  // A browser that refuses the service worker still shows cards while the app is open.
  watchUpdates().catch(console.warn);
}

/** A run that ends is in neither list for a moment, if the two arrive apart. */
const SETTLE_MS = 2000;

/** Drops the stored steps of each run that its desktop no longer lists. */
function pruneSteps(): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let listed: string | undefined;
  effect(() => {
    const runsByLink = links.value.map(({ id, runs, endedRuns }) => ({
      link: id,
      runs: [...runs, ...endedRuns].map((run) => run.id),
    }));
    const now = JSON.stringify(runsByLink.map(({ link, runs }) => [link, runs.toSorted()]));
    if (now === listed) return;
    listed = now;
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const { link, runs } of runsByLink) keepStepsOf(link, runs).catch(reportStoreProblem);
    }, SETTLE_MS);
  });
}
