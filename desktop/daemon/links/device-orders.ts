import { limits } from "../../../shared/limits.ts";
import { checkOrder } from "../../../shared/link/desktop.ts";
import type { OrderMessage, OrderRef } from "../../../shared/link/messages.ts";
import type { SentOrder } from "../../../shared/order.ts";
import type { Orders } from "../orders/orders.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";
import { proofChecker } from "./passkey.ts";

/** An order that has been checked, and waits for those that its device gave before it. */
interface Held {
  sent: SentOrder;
  message: OrderMessage;
}

/** More than a device ever has open. */
const HELD_ORDERS = 50;
const RESTORED =
  "Sayso was restored from a backup. It cannot tell whether the agent got this, and will not send it now.";
const TOO_OLD = "This was sent over a week ago by the desktop's clock, so it will not be carried out now.";
const OVERTAKEN = "Your Stop reached the desktop first.";

const senderOf = ({ link }: Channel): { link: string; name: string } => ({ link: link.id, name: link.name });

/** Checks the orders from devices, and queues each device's orders to a run in the sequence in which it gave them. */
export class DeviceOrders {
  readonly #orders: Orders;
  readonly #devices: Devices;
  /** By id. They are not stored, since a device sends an order until the desktop has confirmed it. */
  readonly #held = new WeakMap<Channel, Map<string, Held>>();

  constructor(orders: Orders, devices: Devices) {
    this.#orders = orders;
    this.#devices = devices;
  }

  async receive(channel: Channel, message: OrderMessage): Promise<void> {
    if (this.#isKnown(channel, message.id)) return;
    const checked = await checkOrder(channel.link, message, proofChecker(channel.link));
    // The device may have been removed while its order was being checked.
    if (channel.closed) return;
    if ("refusal" in checked) return this.refuse(channel, message.id, checked.refusal);
    for (const earlier of message.after) {
      // The device may since have been told how a forgotten order ended, and then it never sends that order again.
      this.#endIfForgotten(channel, earlier);
      // A Stop does not wait for earlier orders. Those still missing are refused, or they would restart the run.
      if (checked.sent.order.type === "stop") this.#orders.refuse(earlier.id, senderOf(channel), OVERTAKEN);
    }
    const held = this.#held.get(channel) ?? new Map<string, Held>();
    this.#held.set(channel, held);
    held.set(message.id, { sent: checked.sent, message });
    this.#queueReady(channel);
    if (held.size > HELD_ORDERS) held.delete(message.id);
  }

  takeBack(channel: Channel, order: OrderRef): void {
    this.#endIfForgotten(channel, order);
    this.#orders.takeBack(order.id, senderOf(channel));
    this.#queueReady(channel);
  }

  refuse(channel: Channel, id: string, reason: string): void {
    this.#orders.refuse(id, senderOf(channel), reason);
    this.#queueReady(channel);
  }

  /** The desktop once confirmed these orders to the device. Any that it no longer has was lost in a restore. */
  endLostOrders(channel: Channel, ids: string[]): void {
    for (const id of ids) this.#orders.refuse(id, senderOf(channel), RESTORED, "unconfirmed");
    this.#queueReady(channel);
  }

  /** Ends the queued orders of devices that have been removed, and the open ones that a restore has brought back. */
  endStale(wasRestored = false): void {
    for (const id of this.#orders.openLinks()) {
      const channel = this.#devices.channels().find(({ link, closed }) => link.id === id && !closed);
      if (!channel) this.#orders.endOpen(id, { state: "takenBack" });
      else if (wasRestored || channel.link.unconfirmed) {
        this.#orders.endOpen(id, { state: "unconfirmed", reason: RESTORED });
      }
    }
  }

  #isKnown(channel: Channel, id: string): boolean {
    return this.#orders.status(senderOf(channel), id) !== undefined;
  }

  #queueReady(channel: Channel): void {
    const held = this.#held.get(channel);
    const isReady = ({ message }: Held): boolean => message.after.every(({ id }) => this.#isKnown(channel, id));
    for (;;) {
      const next = [...(held?.values() ?? [])].find(isReady);
      if (!next) return;
      held?.delete(next.sent.id);
      this.#endIfForgotten(channel, next.message);
      this.#orders.add(next.sent, senderOf(channel));
    }
  }

  /** An order that the desktop may have applied and then forgotten ends here, since nothing more can be said of it. */
  #endIfForgotten(channel: Channel, { id, at, change }: OrderRef): void {
    const { unconfirmed, restoredChange = 0 } = channel.link;
    const isRestored = unconfirmed || change < restoredChange || change > channel.syncState.change;
    if (isRestored || Math.abs(Date.now() - at) > limits.frameLifeMs) {
      this.#orders.refuse(id, senderOf(channel), isRestored ? RESTORED : TOO_OLD, "unconfirmed");
    }
  }
}
