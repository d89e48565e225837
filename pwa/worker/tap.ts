import type { Card } from "../../shared/card.ts";
import { queueAnswer } from "../../shared/link/device/inbox.ts";
import { messageOf, oneLine } from "../../shared/text.ts";
import { sleep } from "../async.ts";
import { isOpen, type Subject, tidyTray } from "../push/tray.ts";
import { fetchCards } from "../store/fetch.ts";
import { readCards, store } from "../store/links.ts";
import { sendQueued } from "./relay.ts";
import { fragmentOf, inScope, readerFor, show } from "./show.ts";
import { allowableText, forSettled, forUnsettled, type Reader } from "./wording.ts";

declare const self: ServiceWorkerGlobalScope & { registration: { sync?: { register(tag: string): Promise<void> } } };

/** How long to wait before each look for the outcome. */
const LOOKS_MS = [250, 750, 2000, 5000];

const UNSENT = "Your answer is queued, since the relay is out of reach. Open Sayso if this stays.";
const UNCONFIRMED = "Your answer was sent, and the desktop has not confirmed it. Open Sayso to check.";

async function openApp(subject: Subject): Promise<void> {
  const fragment = fragmentOf(subject);
  const [client] = await self.clients.matchAll({ type: "window" });
  if (!client) return void (await self.clients.openWindow(inScope(fragment)));
  // A navigation could lose a half-written answer.
  client.postMessage({ type: "open", fragment });
  await client.focus();
}

/** A large card may not have been fetched yet. For a settled one, the same fetch brings its outcome. */
async function cardFor({ link }: Reader, number: number): Promise<Card | undefined> {
  if (!link.cards.includes(number)) await fetchCards(link, [number]);
  return (await readCards(link.id, number, number))[0];
}

async function queue(reader: Reader, card: Card, { action, notification }: NotificationEvent): Promise<void> {
  // A setting or a passkey may have changed since the button was drawn.
  const isOffered = action === "deny" || (action === "allow" && allowableText(reader, card) === notification.body);
  const choice = isOffered && card.choices.find(({ kind }) => kind === action);
  if (!choice) throw new Error("This request can be answered only in the app.");
  await queueAnswer(store, reader.link.id, card, { choice: choice.id });
}

async function awaitOutcome(id: string, number: number): Promise<void> {
  for (const wait of LOOKS_MS) {
    await sleep(wait);
    const link = await store.link(id);
    if (!link?.outbox.some(({ card }) => card === number)) return;
    await fetchCards(link, [number]).catch(console.warn);
  }
}

/** Says nothing when the answer was taken, and otherwise what became of it. */
async function tellOutcome(id: string, number: number, unsettled: string): Promise<void> {
  const reader = await readerFor(id);
  if (!reader) return;
  const { link } = reader;
  const refusal = link.refusals.find(({ card }) => card === number);
  const outcome = link.history.find((settled) => settled.number === number);
  if (isOpen(link, number)) await show(forUnsettled(reader, number, refusal ? oneLine(refusal.reason) : unsettled));
  else if (outcome?.device?.link !== id) await show(forSettled(reader, number));
  await tidyTray(self.registration, "keep");
}

/** Sends what is queued and looks for its outcome. It throws only if the relay did not take it. */
export async function deliver(id: string, numbers: number[]): Promise<void> {
  await sendQueued(id);
  for (const number of numbers) {
    await awaitOutcome(id, number);
    await tellOutcome(id, number, UNCONFIRMED);
  }
}

async function answer(id: string, number: number, event: NotificationEvent): Promise<void> {
  const reader = await readerFor(id);
  if (!reader) return;
  try {
    const card = await cardFor(reader, number);
    if (!card) throw new Error("The request has not reached this device.");
    await queue(reader, card, event);
  } catch (error) {
    return tellOutcome(id, number, `Nothing was sent. ${oneLine(messageOf(error))}`);
  }
  try {
    await deliver(id, [number]);
  } catch {
    await tellOutcome(id, number, UNSENT);
    // Where there is Background Sync, the browser wakes the worker once the network is back.
    await self.registration.sync?.register(id);
  }
}

export async function onTap(event: NotificationEvent): Promise<void> {
  const subject: Subject = event.notification.data ?? { kind: "news" };
  event.notification.close();
  if (event.action && subject.kind === "card") await answer(subject.link, subject.number, event);
  else await openApp(subject);
}
