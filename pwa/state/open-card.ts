// Decides which card is on the screen. Input that was begun for one card must never answer another, so a card is
// swapped for the next only by the person's own answer or move.
import { batch, computed, effect, signal } from "@preact/signals";
import { sleep } from "../async.ts";
import { fromFragment, type Route } from "../route.ts";
import { fetchSlots } from "../store/links.ts";
import { type CardRef, keyOf, linkOf, pairedLinks, refresh, type WaitingCard, waiting } from "./desktops.ts";
import { go, inbox, isWide, route } from "./navigation.ts";

/** How long the outcome of a card that nobody touched stays, when no other card was waiting. */
const UNATTENDED_MS = 10_000;
/** How long answers are held back while the app looks for cards that it missed in the background. */
const CATCH_UP_MS = 1500;

/** The card that last closed while it was on the screen. The screens that follow say what became of it. */
export const previousCard = signal<CardRef & { line: string }>();

/** Whether the app has just come to the front, and does not know yet which cards are waiting. */
export const isCatchingUp = signal(false);

/** Whether the page opened at a card that it does not hold, and is asking the relay for it. */
export const isFetchingCard = signal(false);

/** When the app came to the front with no word of which notification was tapped, and the cards that it held then. */
const cameToFront = signal<{ at: number; held: WaitingCard[] }>();

/** The route that a notification opened, until the person does anything else. */
let notified: Route | undefined = route.peek();
/** The key of the card whose answer this page is sending. */
let answering: string | undefined;
/** Whether the person has tapped or typed since the open card appeared. */
let isTouched = false;
/** The run from whose screen the person opened a card. They go back to it once its cards are answered. */
let openedFrom: Extract<Route, { screen: "run" }> | undefined;

export const cardRoute = ({ link, number }: CardRef): Route => ({ screen: "card", link, number });

const keyOfRoute = (here: Route): string | undefined => (here.screen === "card" ? keyOf(here) : undefined);

/**
 * Another card whose notification the person may have tapped. On iOS a tap can bring the app forward with no event, and
 * so leave the wrong card on the screen.
 */
export const otherNotifiedCard = computed(() => {
  const front = cameToFront.value;
  const open = keyOfRoute(route.value);
  if (!front) return undefined;
  return waiting.value.findLast(
    (entry) => entry.key !== open && (entry.card.raisedAt < front.at || front.held.includes(entry)),
  );
});

/** The person has said that the open card is the one they want. */
export function stayOnCard(): void {
  cameToFront.value = undefined;
}

/** Whether the person opened what is on the screen from its notification, and has done nothing since. */
export function isNotified(): boolean {
  return notified?.screen === "card" && notified === route.peek();
}

/** Goes where the person asked to go. */
export function visit(next: Route): void {
  const here = route.peek();
  openedFrom = here.screen === "run" ? here : undefined;
  batch(() => {
    previousCard.value = undefined;
    cameToFront.value = undefined;
    go(next, true);
  });
}

/** Opens the card before or after the one on the screen. */
export function openNeighbour(by: number): void {
  const at = waiting.peek().findIndex(({ key }) => key === keyOfRoute(route.peek()));
  const next = waiting.peek()[Math.max(at + by, 0)];
  if (next) visit(cardRoute(next));
}

/** Sends the person's answer to the open card. The next card follows once the answer is stored. */
export async function answerOpenCard({ key }: WaitingCard, send: () => Promise<void>): Promise<void> {
  answering = key;
  await send().finally(() => {
    if (answering === key) answering = undefined;
  });
}

/** An answer from another tab or from a notification's button is in the same outbox, and does not count. */
function isAnsweredOnThisPage({ key, link: id, number }: WaitingCard): boolean {
  const link = linkOf(id);
  const outcome = link?.history.find((settled) => settled.number === number);
  const isOurs = link?.outbox.some(({ card }) => card === number) || outcome?.device?.link === id;
  return answering === key && isOurs;
}

function afterAnswer(closed: WaitingCard, next: WaitingCard | undefined): Route {
  const isOfThatRun = ({ link, card }: WaitingCard): boolean =>
    link === openedFrom?.link && card.run.id === openedFrom.run;
  if (!openedFrom || !isOfThatRun(closed)) return next ? cardRoute(next) : inbox;
  const sibling = waiting.peek().find(isOfThatRun);
  return sibling ? cardRoute(sibling) : openedFrom;
}

/** `next` is the card that takes the closed one's place in the list. */
function onOpenCardClosed(closed: WaitingCard, next: WaitingCard | undefined): void {
  const here = route.peek();
  previousCard.value = { link: closed.link, number: closed.number, line: closed.card.line };
  if (isAnsweredOnThisPage(closed)) go(afterAnswer(closed, next), true);
  // The card was out of date when the app came to the front, so its buttons never worked.
  else if (!next && !isTouched && isCatchingUp.peek()) go(inbox);
  // A device that nobody is touching returns to the inbox, where the next card opens by itself.
  else if (!next) setTimeout(() => route.peek() === here && !isTouched && go(inbox), UNATTENDED_MS);
}

async function openNotified({ data }: MessageEvent): Promise<void> {
  const next = data?.type === "open" ? fromFragment(data.fragment) : undefined;
  if (!next) return;
  isCatchingUp.value = true;
  await refresh();
  notified = next;
  visit(next);
  isCatchingUp.value = false;
}

async function onComingToFront(): Promise<void> {
  // A frozen page misses what the service worker announces.
  if (isNotified()) return refresh();
  const at = Date.now();
  isCatchingUp.value = true;
  await refresh();
  if (!isNotified()) cameToFront.value = { at, held: waiting.peek() };
  // A push can be shown without being stored, so a lone card may not be the only one.
  if (cameToFront.peek()?.held.length === 1) {
    const fetching = Promise.allSettled(pairedLinks.peek().map((link) => fetchSlots(link))).then(refresh);
    await Promise.race([fetching, sleep(CATCH_UP_MS)]);
  }
  isCatchingUp.value = false;
}

function onLeaving(): void {
  const previous = previousCard.peek();
  notified = undefined;
  previousCard.value = undefined;
  // To leave the app with an outcome on the screen is to move on from it.
  if (previous && keyOf(previous) === keyOfRoute(route.peek())) go(inbox);
}

function onInput(): void {
  notified = undefined;
  isTouched = true;
  if (!isCatchingUp.peek() && !otherNotifiedCard.peek()) stayOnCard();
}

/** Opens a lone card without a tap, and notices when the open card closes. */
export function followCards(): void {
  let open: { entry: WaitingCard; at: number } | undefined;
  /** A card opens by itself only once, so that the person can still go back to the inbox. */
  let autoOpened: WaitingCard | undefined;

  effect(() => {
    const [here, cards, before] = [route.value, waiting.value, open];
    const lone = cards.length === 1 || isWide.value ? cards[0] : undefined;
    const at = cards.findIndex(({ key }) => key === keyOfRoute(here));
    const entry = cards[at];
    open = entry && { entry, at };
    if (entry) {
      if (entry !== before?.entry) isTouched = false;
      if (entry === lone) autoOpened = lone;
    } else if (before && before.entry.key === keyOfRoute(here)) {
      autoOpened = undefined;
      onOpenCardClosed(before.entry, cards[before.at] ?? cards[0]);
    } else if (here.screen === "inbox" && lone && lone !== autoOpened) go(cardRoute(lone));
  });

  for (const event of ["pointerdown", "keydown"]) addEventListener(event, onInput, { capture: true });
  navigator.serviceWorker?.addEventListener("message", openNotified);
  document.addEventListener("visibilitychange", () => (document.hidden ? onLeaving() : onComingToFront()));
  if (!isNotified()) onComingToFront();
}
