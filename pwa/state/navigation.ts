import { signal } from "@preact/signals";
import { isInstalled } from "../platform.ts";
import { fromFragment, type Route, toFragment } from "../route.ts";

/** Marks a history entry that has the inbox beneath it. There are at most two entries, so Back leads to the inbox. */
const ABOVE_INBOX = "aboveInbox";
/** Marks the inbox's own entry, once another has been put above it. */
const BENEATH = "beneath";

export const inbox: Route = { screen: "inbox" };

const pairingFragment = (): string | undefined => (location.hash.startsWith("#pair=") ? location.hash : undefined);
const readRoute = (): Route => (pairingFragment() ? { screen: "pair" } : (fromFragment(location.hash) ?? inbox));

export const route = signal<Route>(readRoute());

/** The fragment of the pairing link that opened the app. */
export const invitation = signal(pairingFragment());

let isReturning = false;

function writeHistory(): void {
  const fragment = toFragment(route.peek());
  const leavesInbox = route.peek().screen !== "inbox" && readRoute().screen === "inbox";
  if (leavesInbox && history.state !== ABOVE_INBOX) {
    history.replaceState(BENEATH, "");
    history.pushState(ABOVE_INBOX, "", fragment);
  } else history.replaceState(history.state, "", fragment);
}

/**
 * Unwinding the history cancels any navigation that is under way. So in a tab, where the person may be leaving by the
 * address bar, only a move that they made themselves unwinds it.
 */
export function go(next: Route, isByPerson = false): void {
  if ((isByPerson || isInstalled) && next.screen === "inbox" && history.state === ABOVE_INBOX && !isReturning) {
    isReturning = true;
    history.back();
  }
  route.value = next;
  if (!isReturning) writeHistory();
}

addEventListener("popstate", () => {
  if (isReturning) {
    isReturning = false;
    writeHistory();
    return;
  }
  // The inbox had taken the place of a card that was settled elsewhere, so this Back was meant to leave the app.
  if (history.state === BENEATH && route.peek().screen === "inbox") history.back();
  invitation.value = pairingFragment();
  route.value = readRoute();
});

const wideScreen = matchMedia("(min-width: 46em) and (min-height: 30em)");

/** Whether the inbox and a card stand side by side. */
export const isWide = signal(wideScreen.matches);
wideScreen.addEventListener("change", ({ matches }) => {
  isWide.value = matches;
});
