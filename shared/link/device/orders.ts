import { messageProblem, needsPasskey, type SentOrder } from "../../order.ts";
import { randomId } from "../bytes.ts";
import { MAX_CONTENT_BYTES } from "../frame.ts";
import { seal } from "../keyring.ts";
import { LISTED_ORDERS, type OrderRef, orderChallenge } from "../messages.ts";
import { type DeviceStore, NOT_PAIRED, type Prover, pairedLink, proofFor, signed, updateLink } from "./exchange.ts";
import { canTakeBack, type DeviceLink, type GivenOrder, isOpenOrder, OPEN_ORDERS } from "./link.ts";

/** An order that has no id yet. */
export type NewOrder = SentOrder extends infer Sent ? (Sent extends unknown ? Omit<Sent, "id"> : never) : never;

/** How long a task that has started is still listed, while its run has not shown up. */
const FIRST_REPORT_MS = 5 * 60_000;

const refOf = ({ id, at, change }: GivenOrder): OrderRef => ({ id, at, change });

function problemOf(orders: GivenOrder[], { order }: NewOrder): string | undefined {
  if (order.type !== "stop" && orders.filter(isOpenOrder).length >= OPEN_ORDERS) {
    return `${OPEN_ORDERS} orders are already waiting. Take one back, or wait for the desktop.`;
  }
  return order.type === "message" ? messageProblem(order) : undefined;
}

/** Signs an order and keeps it until it has ended. Returns its id. */
export async function queueOrder(store: DeviceStore, id: string, given: NewOrder, prove?: Prover): Promise<string> {
  const link = await pairedLink(store, id);
  const problem = link.desktop.may === "view" ? "This device may only look." : problemOf(link.orders, given);
  if (problem) throw new Error(problem);
  const sent = { ...given, id: randomId() };
  const { order } = sent;
  const proof = needsPasskey(order) ? await proofFor(link, await orderChallenge(id, sent), prove) : undefined;
  const target: Pick<GivenOrder, "run" | "folder"> = sent.to === "run" ? { run: sent.run } : { folder: sent.folder };
  // The passkey may have taken a while.
  const { orders, syncState } = await pairedLink(store, id);
  const unconfirmed = orders.filter(({ state, run }) => state === "sending" && run === target.run);
  const after = unconfirmed.slice(0, LISTED_ORDERS).map(refOf);
  const made = { id: sent.id, at: Date.now(), change: syncState.change };
  const content = await signed(store, id, { type: "order", ...made, after, sent, proof });
  if (content.length > MAX_CONTENT_BYTES) throw new Error("The message is too large. Shorten it, or remove a photo.");
  const message = order.type === "message" && { text: order.text, photos: order.photos?.length };
  const queued: GivenOrder = { ...made, ...target, type: order.type, ...message, state: "sending" };
  const stored = await updateLink(store, id, (latest) => ({
    ...latest,
    orders: [...latest.orders, { ...queued, frame: seal(latest.keyring, "toDesktop", content) }],
  }));
  if (!stored) throw new Error(NOT_PAIRED);
  return sent.id;
}

/**
 * Asks the desktop to take an order back. The request takes the order's own place in the mailbox, so a desktop that is
 * offline never sees the order. Only the order's status says whether it was in time.
 */
export async function takeBack(store: DeviceStore, id: string, order: string): Promise<void> {
  const asked = (await pairedLink(store, id)).orders.find((given) => given.id === order);
  if (!asked) return;
  const content = await signed(store, id, { type: "takeBack", ...refOf(asked) });
  await updateLink(store, id, (link) => {
    const request = { takingBack: true, sent: false, frame: seal(link.keyring, "toDesktop", content) };
    const orders = link.orders.map((given) =>
      given.id === order && canTakeBack(given) ? { ...given, ...request } : given,
    );
    return { ...link, orders };
  });
}

/** Takes an order that has ended off the list. */
export async function forgetOrder(store: DeviceStore, id: string, order: string): Promise<void> {
  await updateLink(store, id, (link) => ({
    ...link,
    orders: link.orders.filter((given) => given.id !== order || isOpenOrder(given)),
  }));
}

/** The id of the run that an order went to or started, if the desktop lists it. */
export function runOf({ runs, endedRuns }: DeviceLink, order: GivenOrder): string | undefined {
  return [...runs, ...endedRuns].find((run) => (order.run ? run.id === order.run : run.session === order.session))?.id;
}

export function isTaskWithoutRun(link: DeviceLink, order: GivenOrder): boolean {
  if (!order.folder) return false;
  return order.state !== "delivered" || (!runOf(link, order) && Date.now() - order.at < FIRST_REPORT_MS);
}

/** A message's text stays on the device no longer than its run's steps do. */
export async function pruneOrders(store: DeviceStore, known: DeviceLink): Promise<void> {
  const kept = (link: DeviceLink): GivenOrder[] =>
    link.orders.filter((order) => isOpenOrder(order) || runOf(link, order) || isTaskWithoutRun(link, order));
  if (kept(known).length < known.orders.length)
    await updateLink(store, known.id, (link) => ({ ...link, orders: kept(link) }));
}
