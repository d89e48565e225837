import { batch, effect, signal } from "@preact/signals";
import { fromFragment, type Route } from "../route.ts";
import { type CardRef, keyOf, linkOf, refresh, type WaitingCard, waiting } from "./desktops.ts";
import { go, inbox, isWide, route } from "./navigation.ts";

/** The card that last left the screen by being answered, here or elsewhere. The next screen says what became of it. */
export const receipt = signal<CardRef & { line: string }>();

export const cardRoute = ({ link, number }: CardRef): Route => ({ screen: "card", link, number });

/** The route that a notification opened, until the person does anything else. */
let notified: Route | undefined = route.peek();

/** Whether what is on the screen is there because the person asked for that very card, from outside the app. */
export function isNotified(): boolean {
  return notified?.screen === "card" && notified === route.peek();
}

/** Goes where the person asked to go. */
export function visit(next: Route): void {
  batch(() => {
    receipt.value = undefined;
    go(next, true);
  });
}

/** Opens the card before or after the one on the screen. */
export function step(by: number): void {
  const here = route.peek();
  const at = here.screen === "card" ? waiting.peek().findIndex(({ key }) => key === keyOf(here)) : -1;
  const next = waiting.peek()[Math.max(at + by, 0)];
  if (next) visit(cardRoute(next));
}

function successor(gone: WaitingCard, at: number, cards: WaitingCard[]): WaitingCard | undefined {
  const renewal = cards.find(
    ({ link, number, card }) =>
      card.renewed && link === gone.link && number > gone.number && card.run.id === gone.card.run.id,
  );
  return renewal ?? cards[at] ?? cards[0];
}

async function openNotified({ data }: MessageEvent): Promise<void> {
  const next = data?.type === "open" ? fromFragment(data.fragment) : undefined;
  if (!next) return;
  await refresh();
  notified = next;
  visit(next);
}

/** Shows a lone card without a tap, and moves on to the next card when the one on the screen is answered. */
export function followCards(): void {
  let shown: { entry: WaitingCard; at: number } | undefined;
  /** A card that opens by itself does so once, so that the person can still go back to the inbox. */
  let offered: WaitingCard | undefined;

  effect(() => {
    const [here, cards] = [route.value, waiting.value];
    const lone = cards.length === 1 || isWide.value ? cards[0] : undefined;
    const before = shown;
    shown = undefined;
    if (here.screen === "inbox" && lone && lone !== offered) go(cardRoute(lone));
    if (here.screen !== "card") return;
    const at = cards.findIndex(({ key }) => key === keyOf(here));
    const entry = cards[at];
    if (entry) {
      shown = { entry, at };
      if (entry === lone) offered = lone;
    } else if (before?.entry.key === keyOf(here)) {
      const next = successor(before.entry, before.at, cards);
      offered = undefined;
      receipt.value = { link: here.link, number: here.number, line: before.entry.card.line };
      const isOwnMove = linkOf(here.link)?.outbox.some(({ card }) => card === here.number);
      go(next ? cardRoute(next) : inbox, isOwnMove);
    }
  });

  for (const event of ["pointerdown", "keydown"]) {
    addEventListener(event, () => (notified = undefined), { capture: true });
  }
  navigator.serviceWorker?.addEventListener("message", openNotified);
  document.addEventListener("visibilitychange", () => {
    // A frozen page misses what the service worker announces.
    if (document.hidden) receipt.value = undefined;
    else refresh();
  });
}
