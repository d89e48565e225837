import { checkAnswer, type DesktopLink, unheardNotes } from "../../../shared/link/desktop.ts";
import {
  type AnswerMessage,
  type DeviceMessage,
  enrolmentChallenge,
  type Note,
} from "../../../shared/link/messages.ts";
import { formProblem } from "../cards/assess.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Pusher } from "../push/pusher.ts";
import type { Requests } from "../requests/requests.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";
import type { Views } from "./views.ts";

interface ReceiverDependencies {
  feed: Feed;
  history: History;
  requests: Requests;
  grants: Grants;
  runs: Runs;
  devices: Devices;
  views: Views;
  pusher: Pusher;
}

/** "Last heard" is shown to the minute, so it is stored no more often. */
const HEARD_GRAIN_MS = 60_000;

const passkeys = (): Promise<typeof import("./passkey.ts")> => import("./passkey.ts");

async function receiveAnswer(
  { feed, history, requests }: ReceiverDependencies,
  channel: Channel,
  message: AnswerMessage,
): Promise<void> {
  const { link } = channel;
  const card = feed.cards.get(message.card)?.card;
  if (card) {
    const checked = await checkAnswer(link, card, message, async (...proof) =>
      (await passkeys()).checkProof(link.appUrl, ...proof),
    );
    const unfit = "answer" in checked && (await formProblem(card, checked.answer));
    // The device may have been removed while its answer was being checked.
    if (channel.closed) return;
    if ("refusal" in checked) return channel.refuse(message.id, checked.refusal);
    if (unfit) return channel.refuse(message.id, unfit);
    if (await requests.answer(card.number, checked.answer, { link: link.id, name: link.name })) return;
  }
  const settled = feed.outcomes.get(message.card) ?? history.ofCard(message.card);
  if (settled) channel.repeat(settled);
  else channel.refuse(message.id, "The desktop no longer has that card, or any record of it.");
}

async function receiveNote(
  { devices, grants, runs, pusher }: ReceiverDependencies,
  channel: Channel,
  note: Note,
): Promise<void> {
  const { id, may, passkey, appUrl } = channel.link;
  switch (note.type) {
    case "paired":
      return devices.save(channel, { status: "paired" }, true);
    case "enrol": {
      if (!passkey || passkey.credential) return;
      const credential = await (await passkeys()).checkEnrolment(appUrl, note.enrolment, await enrolmentChallenge(id));
      return devices.save(channel, { passkey: { credential } }, true);
    }
    case "subscribe": {
      const subscription = note.subscription ?? undefined;
      devices.save(channel, { subscription, push: subscription ? channel.link.push : { state: "off" } }, true);
      if (subscription) pusher.subscribed(id);
      return;
    }
    case "testPush":
      return void pusher.test(id);
    case "arrived":
      return pusher.arrived(id, note.push);
    case "removeGrant":
      if (may !== "view") grants.remove(note.grant);
      return;
    case "stop":
      if (may !== "view") runs.stop(note.run, note.change);
      return;
    case "leave":
      return devices.remove(channel);
  }
}

function noteHeard({ devices }: ReceiverDependencies, channel: Channel, epoch: number): void {
  const { status, heardAt, heardEpoch } = channel.link;
  const heard: Partial<DesktopLink> = { heardAt: Date.now(), heardEpoch: Math.max(epoch, heardEpoch) };
  if (status === "welcomed") devices.save(channel, { ...heard, status: "heard" }, true);
  else if (epoch > heardEpoch || Date.now() - heardAt > HEARD_GRAIN_MS) devices.save(channel, heard);
}

/** All that a device can make the desktop do. The message has been opened, and its signature checked. */
export async function receiveMessage(
  needs: ReceiverDependencies,
  channel: Channel,
  message: DeviceMessage,
  epoch: number,
): Promise<void> {
  const { devices, pusher, views } = needs;
  noteHeard(needs, channel, epoch);
  switch (message.type) {
    case "answer":
      return receiveAnswer(needs, channel, message);
    case "notes":
      for (const note of unheardNotes(channel.link, message)) {
        if (channel.closed) return;
        await receiveNote(needs, channel, note);
        // The device forgets a note once it hears this count, so the count must never go back.
        devices.save(channel, { notes: channel.link.notes + 1 }, true);
      }
      return views.show(channel, true);
    case "sync": {
      const onDevice = new Map(message.held);
      pusher.seen(channel.link.id, new Set(message.visible ? onDevice.keys() : []));
      views.show(channel);
      const settledThrough = channel.settledThrough(onDevice);
      if (settledThrough > channel.link.settledThrough) devices.save(channel, { settledThrough });
      return channel.resendMissing(onDevice);
    }
  }
}
