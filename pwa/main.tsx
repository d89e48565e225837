import "./style/base.css";
import "./style/layout.css";
import "./style/controls.css";
import "./style/cards.css";
import { render } from "preact";
import { App } from "./app.tsx";
import { sleep } from "./async.ts";
import { type CardRef, linkOf, loadDesktops, refresh, reportStoreProblem } from "./state/desktops.ts";
import { loadDrafts } from "./state/drafts.ts";
import { route } from "./state/navigation.ts";
import { followCards, isFetchingCard } from "./state/open-card.ts";
import { fetchCards } from "./store/links.ts";

const FETCH_TIMEOUT_MS = 1000;

/** A card whose push was lost comes sooner by one HTTP request than by a socket, which takes three round trips. */
async function fetchIfMissing({ link: id, number }: CardRef): Promise<void> {
  const link = linkOf(id);
  if (link?.status !== "paired" || link.versions.has(number)) return;
  isFetchingCard.value = true;
  // If this fails or is slow, the session brings the card.
  await Promise.race([fetchCards(link, [number]).then(refresh, console.warn), sleep(FETCH_TIMEOUT_MS)]);
  isFetchingCard.value = false;
}

async function start(): Promise<void> {
  const here = route.peek();
  const opened = here.screen === "card" ? here : undefined;
  await loadDrafts(loadDesktops(opened)).catch(reportStoreProblem);
  const fetching = opened && fetchIfMissing(opened);
  followCards();
  render(<App />, document.body);
  // Nothing else loads until the first card has, so that on a slow network the card has all the bandwidth.
  await fetching;
  const [{ keepSessions }] = await Promise.all([import("./state/sessions.ts"), refresh()]);
  keepSessions();
  (await import("./background.ts")).startBackgroundTasks();
}

// A browser gives a page its cryptography only over HTTPS.
if (isSecureContext) start();
else render(<p class="empty">Sayso needs HTTPS. Open it at its https:// address.</p>, document.body);
