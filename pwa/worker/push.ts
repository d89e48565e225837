import * as v from "valibot";
import { fromBase64 } from "../../shared/link/bytes.ts";
import { queueNote, receive } from "../../shared/link/device/exchange.ts";
import { answersByCard, type DeviceLink } from "../../shared/link/device/link.ts";
import { followMove } from "../../shared/link/move.ts";
import { type Headline, headlineOf, type Push, PushBody, type PushData } from "../../shared/link/push.ts";
import { sleep } from "../async.ts";
import { closeStale, isOpen, waitingCount, withNotificationLock } from "../push/displayed.ts";
import { fetchSlots, readCards, store } from "../store/links.ts";
import { sendQueued, showNewLateAnswers } from "./answers.ts";
import {
  type Content,
  forCard,
  forCards,
  forLate,
  forMoved,
  forQueued,
  forSettled,
  forTest,
  forUnknown,
} from "./content.ts";
import { followReplies } from "./replies.ts";
import { forTurn, forTurns } from "./run-content.ts";
import { lockTimeout, recipientFor, show } from "./show.ts";

declare const self: ServiceWorkerGlobalScope;

/** Safari shows a declarative push only when the worker has finished, so the relay is not waited for long. */
const DECLARATIVE_WAIT_MS = 2000;
/** A store that hangs, as iOS's may, must not keep a push from showing. */
const STORE_WAIT_MS = 8000;
const FETCHED_CARDS = 50;
/** The keys of one fetch must fit in its first line. */
const MAX_FETCH = 100;

/** A push that has been opened and stored. */
interface Opened {
  link: string;
  push: Push;
  headlines: Headline[];
}

function pushDataIn(event: PushEvent): PushData | undefined {
  try {
    const { notification } = event as { notification?: Notification };
    return v.parse(PushBody, notification ? { notification: { data: notification.data } } : event.data?.json())
      .notification.data;
  } catch {
    return undefined;
  }
}

async function openPushData({ link, frame, move }: PushData): Promise<Opened | undefined> {
  if (move) await followMove(store, link, move);
  const [message] = (frame && (await receive(store, link, [fromBase64(frame)]))?.messages) || [];
  if (!message || !("push" in message) || !message.push) return undefined;
  const { push } = message;
  const card = message.type === "update" && message.content.type === "card" && message.content.card;
  return { link, push, headlines: card ? [headlineOf(card)] : push.headlines };
}

async function contentFor({ link: id, push, headlines }: Opened): Promise<Content> {
  const recipient = await recipientFor(id);
  if (!recipient) return forUnknown;
  if (push.reason === "test") return forTest(recipient);
  if (push.reason === "moved") return forMoved(recipient);
  const { link } = recipient;
  const [only] = push.count === 1 ? headlines : [];
  const waits = ({ number }: Headline): boolean => isOpen(link, number);
  if (only?.run) return forTurn(recipient, only, only.run);
  if (!only) {
    const turns = headlines.filter(({ run }) => run);
    // A push names its cards first, so one that begins with a turn has no card.
    if (headlines[0]?.run) return forTurns(recipient, turns, push.count);
    if (waitingCount(link) > 0) return forCards(recipient, [...headlines.filter(waits), ...turns]);
    return turns.length > 0 ? forTurns(recipient, turns, turns.length) : forSettled(recipient);
  }
  const late = link.lateAnswers.find(({ card }) => card === only.number);
  if (late) return forLate(recipient, late);
  if (!waits(only)) return forSettled(recipient, only.number);
  const queued = answersByCard(link).get(only.number);
  if (queued) return forQueued(recipient, only.number, queued);
  const [card] = await readCards(id, only.number, only.number);
  return forCard(recipient, push, only, card);
}

/** The newest of the open cards that the device does not hold. */
function missingCards({ syncState, cards }: DeviceLink, most: number): number[] {
  const held = new Set(cards);
  const open = syncState.open.flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, at) => first + at),
  );
  return open.filter((number) => !held.has(number)).slice(-most);
}

/** Confirms the push, and fetches what it could not carry. Its own card is fetched too, in case it is settled. */
async function catchUp(id: string, opened?: Opened): Promise<void> {
  if (opened) await queueNote(store, id, { type: "arrived", push: opened.push.id });
  const link = await store.link(id);
  if (link?.status !== "paired") return;
  const named = opened?.headlines.filter(({ run }) => !run).map(({ number }) => number) ?? [];
  const wanted = opened && [
    ...new Set([...named, ...answersByCard(link).keys(), ...missingCards(link, FETCHED_CARDS)]),
  ];
  await Promise.allSettled([sendQueued(id), fetchSlots(link, wanted?.slice(0, MAX_FETCH))]);
  await showNewLateAnswers(link);
}

async function prepare(data: PushData | undefined): Promise<{ opened?: Opened; content: Content }> {
  try {
    const opened = data && (await openPushData(data));
    await closeStale(self.registration, ["info"], lockTimeout()).catch(console.warn);
    return { opened, content: opened ? await contentFor(opened) : forUnknown };
  } catch (error) {
    console.warn(error);
    return { content: forUnknown };
  }
}

async function followUp(
  data: PushData,
  opened: Opened | undefined,
  shown: Content,
  isDeclarative: boolean,
): Promise<void> {
  await catchUp(data.link, opened);
  const content = opened && (await contentFor(opened));
  // The card turned out to be settled. Its notification is replaced, since browsers penalize a push that shows none.
  if (content?.subject.kind === "info" && shown.subject.kind !== "info" && (await isShowing(shown, isDeclarative))) {
    await show(content, isDeclarative);
  }
  await closeStale(self.registration);
  if (!isDeclarative) await followReplies(data.link);
}

/** The person may have tapped it by now, or answered in the app. */
async function isShowing({ tag }: Content, isDeclarative: boolean): Promise<boolean> {
  if (isDeclarative) return true;
  return Boolean((await withNotificationLock(() => self.registration.getNotifications({ tag })))?.length);
}

/** Whatever goes wrong, this shows a notification: iOS ends a subscription after three pushes that show none. */
export async function onPush(event: PushEvent): Promise<void> {
  const isDeclarative = "notification" in event && Boolean(event.notification);
  const data = pushDataIn(event);
  const preparing = prepare(data);
  if (!(await Promise.race([preparing, sleep(STORE_WAIT_MS)]))) {
    // If the store does answer in the end, `prepare` closes this one, and the real one takes its place.
    await show(forUnknown, isDeclarative);
    if (isDeclarative) return;
  }
  const { opened, content } = await preparing;
  await show(content, isDeclarative);
  const following = data && followUp(data, opened, content, isDeclarative).catch(console.warn);
  await (isDeclarative ? Promise.race([following, sleep(DECLARATIVE_WAIT_MS)]) : following);
}
