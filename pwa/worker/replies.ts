import { type GivenOrder, isOpenOrder } from "../../shared/link/device/link.ts";
import { queueOrder } from "../../shared/link/device/orders.ts";
import { viewSlots } from "../../shared/link/slots.ts";
import { messageOf } from "../../shared/text.ts";
import { sleep } from "../async.ts";
import { type EndedTurn, withNotificationLock } from "../push/displayed.ts";
import { fetchSlots, store } from "../store/links.ts";
import { POLL_DELAYS_MS, retryWhenOnline, sendQueued } from "./answers.ts";
import { forUnpaired, mayStartWork } from "./content.ts";
import { forReply } from "./run-content.ts";
import { recipientFor, show } from "./show.ts";

declare const self: ServiceWorkerGlobalScope;

async function orderOf(link: string, id: string): Promise<GivenOrder | undefined> {
  return (await store.link(link))?.orders.find((order) => order.id === id);
}

async function awaitEnd(id: string, orderId: string): Promise<void> {
  for (const delay of POLL_DELAYS_MS) {
    await sleep(delay);
    const [link, order] = [await store.link(id), await orderOf(id, orderId)];
    if (!link || !order || !isOpenOrder(order)) return;
    await fetchSlots(link, [viewSlots.orders]).catch(console.warn);
  }
}

/** There is nothing to say about a reply that the agent has. */
async function showStatus(id: string, turn: EndedTurn, orderId: string): Promise<void> {
  const [recipient, order] = [await recipientFor(id), await orderOf(id, orderId)];
  if (!recipient || !order || order.state === "delivered" || order.state === "takenBack") return;
  await show(forReply(recipient, turn, order));
}

/** Sends what was typed into a finished run's notification, as a message like any other. */
export async function replyToTurn(id: string, turn: EndedTurn, text: string): Promise<void> {
  const recipient = await recipientFor(id);
  if (!recipient) return show(forUnpaired);
  let orderId: string;
  try {
    // A setting or a passkey may have changed since the button was drawn.
    if (!mayStartWork(recipient)) throw new Error("A message can now be sent only in the app.");
    const order = { type: "message", text } as const;
    orderId = await queueOrder(store, id, { to: "run", run: turn.id, turn: turn.turn, mode: turn.mode, order });
  } catch (error) {
    return show(forReply(recipient, turn, { state: "refused", text, reason: messageOf(error) }));
  }
  try {
    await sendQueued(id);
  } catch {
    await showStatus(id, turn, orderId);
    return retryWhenOnline(id);
  }
  await awaitEnd(id, orderId);
  await showStatus(id, turn, orderId);
}

/** Brings up to date the notifications of replies that were on their way. Call it once the outbox has been sent. */
export async function followReplies(id: string): Promise<void> {
  const showing = await withNotificationLock(() => self.registration.getNotifications());
  for (const { kind, link, turn, order } of showing?.map(({ data }) => data ?? {}) ?? []) {
    if (kind !== "run" || link !== id || !order) continue;
    await awaitEnd(id, order);
    // By now the run may have a newer notification under the same tag.
    const isShowing = await withNotificationLock(async () => {
      const same = (await self.registration.getNotifications()).find(({ data }) => data?.order === order);
      same?.close();
      return Boolean(same);
    });
    if (isShowing) await showStatus(id, turn, order);
  }
}
