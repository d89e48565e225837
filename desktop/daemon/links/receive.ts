import * as v from "valibot";
import { checkAnswer, keysAfter, newNotes, type OpenedMessage, UNKNOWN_ORDER } from "../../../shared/link/desktop.ts";
import { type AnswerMessage, Note, nameOf } from "../../../shared/link/messages.ts";
import { formProblem } from "../cards/assess.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Pusher } from "../push/pusher.ts";
import type { Requests } from "../requests/requests.ts";
import type { Channel } from "./channel.ts";
import type { DeviceOrders } from "./device-orders.ts";
import type { DeviceSync } from "./device-sync.ts";
import type { Devices } from "./devices.ts";
import { checkEnrolment, proofChecker } from "./passkey.ts";
import type { Queries } from "./queries.ts";
import type { Views } from "./views.ts";
import type { Watchers } from "./watchers.ts";

interface ReceiverDependencies {
  feed: Feed;
  history: History;
  requests: Requests;
  grants: Grants;
  orders: DeviceOrders;
  watchers: Watchers;
  devices: Devices;
  views: Views;
  pusher: Pusher;
  queries: Queries;
  sync: DeviceSync;
}

/** "Last seen" is shown to the minute, so it is stored no more often. */
const SEEN_PRECISION_MS = 60_000;

async function receiveAnswer(
  { feed, history, requests }: ReceiverDependencies,
  channel: Channel,
  message: AnswerMessage,
): Promise<void> {
  const { link } = channel;
  const refuse = (reason: string): void => channel.reply({ type: "refusal", answer: message.id, reason });
  const card = feed.cards.get(message.card)?.card;
  if (card) {
    const checked = await checkAnswer(link, card, message, proofChecker(link));
    const invalidForm = "answer" in checked && (await formProblem(card, checked.answer));
    // The device may have been removed while its answer was being checked.
    if (channel.closed || channel.link.unconfirmed) return;
    if ("refusal" in checked) return refuse(checked.refusal);
    if (invalidForm) return refuse(invalidForm);
    if (await requests.answer(card.number, checked.answer, { link: link.id, name: link.name })) return;
  }
  const settled = feed.outcomes.get(message.card) ?? history.ofCard(message.card);
  if (settled) channel.resendOutcome(settled);
  else refuse("The desktop no longer has that card, or any record of it.");
}

async function receiveNote(
  { devices, grants, pusher }: ReceiverDependencies,
  channel: Channel,
  note: Note,
): Promise<void> {
  const { id, may, passkey } = channel.link;
  switch (note.type) {
    case "paired":
      return devices.save(channel, { status: "paired" }, true);
    case "enrol": {
      if (!passkey || passkey.credential) return;
      const credential = await checkEnrolment(channel.link, note.enrolment);
      return devices.save(channel, { passkey: { credential } }, true);
    }
    case "subscribe": {
      const subscription = note.subscription ?? undefined;
      devices.save(channel, { subscription, push: subscription ? channel.link.push : { state: "off" } }, true);
      if (subscription) pusher.subscribed(id);
      return;
    }
    case "arrived":
      return pusher.arrived(id, note.push);
    case "removeGrant":
      if (may !== "view") grants.remove(note.grant);
      return;
    case "quiet":
      return devices.save(channel, { quiet: note.quiet }, true);
    case "moved":
      return devices.finishMove(channel, note.number);
    case "leave":
      return devices.unlink(channel);
  }
}

function recordContact(devices: Devices, channel: Channel, { epoch, keyring }: OpenedMessage): void {
  const { link } = channel;
  const now = Date.now();
  const contact = { lastSeenAt: now, lastSeenEpoch: Math.max(epoch, link.lastSeenEpoch) };
  if (link.status === "welcomed") devices.save(channel, { ...contact, status: "connected" }, true);
  else if (keyring.current > link.keyring.current) {
    devices.save(channel, { ...contact, ...keysAfter(link, keyring, now) }, true);
    channel.reply({ type: "catchUp", standing: channel.syncState });
  } else if (epoch > link.lastSeenEpoch || Math.abs(now - link.lastSeenAt) > SEEN_PRECISION_MS)
    devices.save(channel, contact);
}

/** All that a device can make the desktop do. The message has been opened, and its signature checked. */
export async function receiveMessage(
  needs: ReceiverDependencies,
  channel: Channel,
  opened: OpenedMessage,
): Promise<void> {
  const { devices, orders, watchers, queries, views } = needs;
  const { message } = opened;
  recordContact(devices, channel, opened);
  switch (message.type) {
    case "answer":
      return receiveAnswer(needs, channel, message);
    case "order":
      return orders.receive(channel, message);
    case "takeBack":
      return orders.takeBack(channel, message);
    case "watch":
      return watchers.receive(channel, message);
    case "notes":
      for (const [number, note] of newNotes(channel.link, message)) {
        if (channel.closed) return;
        if (v.is(Note, note)) await receiveNote(needs, channel, note);
        else channel.reply({ type: "unknown", name: nameOf(note) });
        // The device forgets a note once it is told this number, so the number must never go back.
        devices.save(channel, { notes: number }, true);
      }
      return views.show(channel, true);
    case "query":
      return queries.receive(channel, message);
    case "sync":
      return needs.sync.receive(channel, message);
    case "unreadable": {
      const { name, id } = message;
      if (name === "order" && id) return orders.refuse(channel, id, UNKNOWN_ORDER);
      if (name !== "answer" || !id) return channel.reply({ type: "unknown", name });
      const reason = "The desktop cannot read this answer. If the app is newer, update Sayso there.";
      return channel.reply({ type: "refusal", answer: id, reason });
    }
  }
}
