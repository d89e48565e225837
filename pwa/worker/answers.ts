import type { Card } from "../../shared/card.ts";
import {
  noteFrames,
  type Outgoing,
  queueAnswer,
  queuedFrames,
  recordReceipt,
} from "../../shared/link/device/exchange.ts";
import { answersByCard, type DeviceLink } from "../../shared/link/device/link.ts";
import { putFrame } from "../../shared/mailbox/http.ts";
import { messageOf } from "../../shared/text.ts";
import { sleep } from "../async.ts";
import { closeStale, isOpen } from "../push/displayed.ts";
import { fetchSlots, readCards, store } from "../store/links.ts";
import {
  allowableText,
  type Button,
  type Content,
  forLate,
  forQueued,
  forSettled,
  forUnanswered,
  forUnpaired,
  type Recipient,
} from "./content.ts";
import { recipientFor, show } from "./show.ts";

declare const self: ServiceWorkerGlobalScope & { registration: { sync?: { register(tag: string): Promise<void> } } };

/** How long to wait before each fetch of the outcome. */
export const POLL_DELAYS_MS = [250, 750, 2000, 5000];

/** Sends a link's queued answers, orders and notes, in parallel. They stay queued until the desktop confirms them. */
export async function sendQueued(id: string): Promise<void> {
  const link = await store.link(id);
  if (!link) return;
  const put = async ([key, frame]: Outgoing): Promise<void> => {
    await putFrame(fetch, link.address, key, 0, frame);
    await recordReceipt(store, id, key);
  };
  // Notes are signed now, which fails on a locked iPhone. That must not hold up the answers.
  await Promise.all([...queuedFrames(link).map(put), noteFrames(store, link).then((all) => Promise.all(all.map(put)))]);
}

/** A large card may not have been fetched yet. For a settled one, the same fetch brings its outcome. */
async function cardFor({ link }: Recipient, number: number): Promise<Card | undefined> {
  if (!link.cards.includes(number)) await fetchSlots(link, [number]);
  return (await readCards(link.id, number, number))[0];
}

async function queue(recipient: Recipient, card: Card, { action, notification }: NotificationEvent): Promise<void> {
  // A setting or a passkey may have changed since the button was drawn.
  const isOffered = action === "deny" || (action === "allow" && allowableText(recipient, card) === notification.body);
  const choice = isOffered && card.choices.find(({ kind }) => kind === action);
  if (!choice) throw new Error("This request can be answered only in the app.");
  await queueAnswer(store, recipient.link.id, card, { choice: choice.id });
}

/** An outcome is not final until the agent is seen to go on, since the desk may turn out to have answered first. */
async function awaitOutcome(id: string, number: number): Promise<void> {
  for (const delay of POLL_DELAYS_MS) {
    await sleep(delay);
    const link = await store.link(id);
    if (!link || !answersByCard(link).has(number)) return;
    await fetchSlots(link, [number]).catch(console.warn);
  }
}

/** Shows each answer that has turned out to be late since the link was in the state `before`. */
export async function showNewLateAnswers(before: DeviceLink): Promise<void> {
  const recipient = await recipientFor(before.id);
  if (!recipient) return;
  for (const late of recipient.link.lateAnswers) {
    if (!before.lateAnswers.some(({ card }) => card === late.card)) await show(forLate(recipient, late));
  }
}

/** A button press that queued no answer. */
interface FailedPress {
  choice: Exclude<Button, "reply">;
  reason: string;
}

/** What became of this device's answer to a card. Returns nothing if it was applied. */
function contentFor(recipient: Recipient, number: number, failed?: FailedPress): Content | undefined {
  const { link } = recipient;
  const late = link.lateAnswers.find(({ card }) => card === number);
  if (late) return forLate(recipient, late);
  const outcome = link.history.find((settled) => settled.number === number);
  if (outcome) return failed && forLate(recipient, { card: number, choice: failed.choice, outcome });
  if (!isOpen(link, number)) return forSettled(recipient, number);
  const queued = answersByCard(link).get(number);
  if (queued) return forQueued(recipient, number, queued);
  const reason = failed
    ? `Nothing was sent. ${failed.reason}`
    : link.refusals.find(({ card }) => card === number)?.reason;
  return forUnanswered(recipient, number, reason ?? "Open Sayso to answer.");
}

async function showStatus(id: string, number: number, failed?: FailedPress): Promise<void> {
  const recipient = await recipientFor(id);
  const content = recipient && contentFor(recipient, number, failed);
  if (content) await show(content);
  await closeStale(self.registration);
}

/** Sends what is queued and looks for its outcome. It throws only if the relay did not take it. */
export async function deliver(id: string, numbers: number[]): Promise<void> {
  await sendQueued(id);
  for (const number of numbers) {
    await awaitOutcome(id, number);
    await showStatus(id, number);
  }
}

/** Where there is Background Sync, the browser wakes the worker once the network is back. */
export async function retryWhenOnline(id: string): Promise<void> {
  await self.registration.sync?.register(id);
}

/** Sends the answer for the notification button that was pressed. */
export async function answerCard(id: string, number: number, event: NotificationEvent): Promise<void> {
  const recipient = await recipientFor(id);
  if (!recipient) return show(forUnpaired);
  try {
    const card = await cardFor(recipient, number);
    if (!card) throw new Error("The request has not reached this device.");
    await queue(recipient, card, event);
  } catch (error) {
    return showStatus(id, number, { choice: event.action as FailedPress["choice"], reason: messageOf(error) });
  }
  try {
    await deliver(id, [number]);
  } catch {
    await showStatus(id, number);
    await retryWhenOnline(id);
  }
}
