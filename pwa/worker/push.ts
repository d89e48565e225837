import * as v from "valibot";
import { fromBase64 } from "../../shared/link/bytes.ts";
import { queueNote, receive } from "../../shared/link/device/inbox.ts";
import { headlineOf } from "../../shared/link/headline.ts";
import { type Headline, type Parcel, type Push, PushBody } from "../../shared/link/push.ts";
import { sleep } from "../async.ts";
import { inTurn, isOpen, tidyTray, waitingCount } from "../push/tray.ts";
import { fetchCards } from "../store/fetch.ts";
import { readCards, store } from "../store/links.ts";
import { missingCards, sendQueued } from "./relay.ts";
import { readerFor, show } from "./show.ts";
import { forCard, forCards, forSettled, forTest, forUnknown, type Wording } from "./wording.ts";

declare const self: ServiceWorkerGlobalScope;

/** Safari shows a declarative push only when the worker has finished, so the relay is not waited for long. */
const DECLARATIVE_WAIT_MS = 2000;
/** A store that hangs, as iOS's may, must not keep a push from showing. */
const STORE_WAIT_MS = 8000;
const FETCHED_CARDS = 50;

/** A push that has been opened and stored. */
interface Opened {
  link: string;
  push: Push;
  headlines: Headline[];
}

function parcelIn(event: PushEvent): Parcel | undefined {
  try {
    const { notification } = event as { notification?: Notification };
    return v.parse(PushBody, notification ? { notification: { data: notification.data } } : event.data?.json())
      .notification.data;
  } catch {
    return undefined;
  }
}

async function openParcel({ link, frame }: Parcel): Promise<Opened | undefined> {
  const [message] = (frame && (await receive(store, link, [fromBase64(frame)]))?.messages) || [];
  if (!message || !("push" in message) || !message.push) return undefined;
  const { push } = message;
  const card = message.type === "update" && message.content.type === "card" && message.content.card;
  return { link, push, headlines: card ? [headlineOf(card)] : push.headlines };
}

async function wordingFor({ link: id, push, headlines }: Opened): Promise<Wording> {
  const reader = await readerFor(id);
  if (!reader) return forUnknown;
  if (push.reason === "test") return forTest(reader);
  const { link } = reader;
  const [only] = push.count === 1 ? headlines : [];
  const waits = ({ number }: Headline): boolean => isOpen(link, number);
  if (!only) return waitingCount(link) > 0 ? forCards(reader, headlines.filter(waits)) : forSettled(reader);
  if (!waits(only)) return forSettled(reader, only.number);
  const [card] = await readCards(id, only.number, only.number);
  return forCard(reader, push, only, card);
}

/** Confirms the push, and fetches what it could not carry. A push may be old, so its own card is looked up too. */
async function catchUp(id: string, opened?: Opened): Promise<void> {
  if (opened) await queueNote(store, id, { type: "arrived", push: opened.push.id });
  const link = await store.link(id);
  if (link?.status !== "paired") return;
  const named = opened?.headlines.map(({ number }) => number) ?? [];
  const wanted = opened && [...new Set([...named, ...missingCards(link, FETCHED_CARDS)])];
  await Promise.allSettled([sendQueued(id), fetchCards(link, wanted)]);
}

async function prepare(parcel: Parcel | undefined): Promise<{ opened?: Opened; wording: Wording }> {
  const opened = parcel && (await openParcel(parcel));
  await tidyTray(self.registration, "close").catch(console.warn);
  return { opened, wording: opened ? await wordingFor(opened) : forUnknown };
}

async function followUp(
  parcel: Parcel,
  opened: Opened | undefined,
  shown: Wording,
  isDeclarative: boolean,
): Promise<void> {
  await catchUp(parcel.link, opened);
  const wording = opened && (await wordingFor(opened));
  // Closing it would leave this push with nothing showing, which a browser holds against the app.
  if (wording?.subject.kind === "news" && shown.subject.kind !== "news" && (await isShowing(shown, isDeclarative))) {
    await show(wording, isDeclarative);
  }
  await tidyTray(self.registration, "keep");
}

/** The person may have tapped it by now, or answered in the app. */
async function isShowing({ tag }: Wording, isDeclarative: boolean): Promise<boolean> {
  return isDeclarative || (await inTurn(() => self.registration.getNotifications({ tag }))).length > 0;
}

/** Whatever goes wrong, this shows a notification: iOS ends a subscription after three pushes that show none. */
export async function onPush(event: PushEvent): Promise<void> {
  const isDeclarative = "notification" in event && Boolean(event.notification);
  const parcel = parcelIn(event);
  const prepared = await Promise.race([prepare(parcel).catch(console.warn), sleep(STORE_WAIT_MS)]);
  const wording = prepared?.wording ?? forUnknown;
  const showing = show(wording, isDeclarative);
  if (!isDeclarative) await showing;
  const following = parcel && followUp(parcel, prepared?.opened, wording, isDeclarative).catch(console.warn);
  await (isDeclarative ? Promise.race([following, sleep(DECLARATIVE_WAIT_MS)]) : following);
}
