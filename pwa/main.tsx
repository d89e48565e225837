import "./style/base.css";
import "./style/layout.css";
import "./style/controls.css";
import "./style/cards.css";
import { render } from "preact";
import { App, preloadScreen } from "./app.tsx";
import { sleep } from "./async.ts";
import type { Route } from "./route.ts";
import { type CardRef, linkOf, loadDesktops, refresh, reportStoreProblem } from "./state/desktops.ts";
import { loadDrafts } from "./state/drafts.ts";
import { route } from "./state/navigation.ts";
import { followCards, isFetchingCard } from "./state/open-card.ts";
import { fetchSlots } from "./store/links.ts";

const FETCH_TIMEOUT_MS = 1000;

/** A card whose push was lost comes sooner by one HTTP request than by a socket, which takes three round trips. */
async function fetchIfMissing({ link: id, number }: CardRef): Promise<void> {
  const link = linkOf(id);
  if (link?.status !== "paired" || link.versions.has(number)) return;
  isFetchingCard.value = true;
  // If this fails or is slow, the session brings the card.
  await Promise.race([fetchSlots(link, [number]).then(refresh, console.warn), sleep(FETCH_TIMEOUT_MS)]);
  isFetchingCard.value = false;
}

async function connect(): Promise<void> {
  (await import("./state/sessions.ts")).keepSessions();
}

async function startAtCard(card: CardRef): Promise<void> {
  await loadDrafts(loadDesktops(card)).catch(reportStoreProblem);
  const fetching = fetchIfMissing(card);
  draw();
  // Nothing else loads until the card has, so that on a slow network the card has all the bandwidth.
  await fetching;
  await Promise.all([connect(), refresh()]);
}

/** Any other screen needs more code, which loads while the store is read. */
async function startAtScreen(here: Route): Promise<void> {
  const reading = loadDrafts(loadDesktops()).catch(reportStoreProblem);
  await Promise.all([connect(), preloadScreen(here), reading.then(draw)]);
}

function draw(): void {
  followCards();
  render(<App />, document.body);
}

async function start(): Promise<void> {
  const here = route.peek();
  await (here.screen === "card" ? startAtCard(here) : startAtScreen(here));
  (await import("./background.ts")).startBackgroundTasks();
}

// A browser gives a page its cryptography only over HTTPS.
if (isSecureContext) start();
else render(<p class="empty">Sayso needs HTTPS. Open it at its https:// address.</p>, document.body);
