// Work that is not needed to show or answer a card, and so loads last.
import { listenForShortcuts, stayAboveKeyboard } from "./keyboard.ts";
import { dropSupersededLinks } from "./pairing/links.ts";
import { watchPush } from "./push/notifications.ts";
import { pruneSteps } from "./state/prune-steps.ts";
import { watchUpdates } from "./state/updates.ts";

export function startBackgroundTasks(): void {
  dropSupersededLinks();
  pruneSteps();
  listenForShortcuts();
  stayAboveKeyboard();
  watchPush();
  // A browser that refuses the service worker still shows cards while the app is open.
  watchUpdates().catch(console.warn);
}
