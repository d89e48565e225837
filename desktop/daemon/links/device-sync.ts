import type { DesktopLink } from "../../../shared/link/desktop.ts";
import { type DeviceMessage, PROTOCOL_VERSION } from "../../../shared/link/messages.ts";
import { attempt } from "../../workspace/index.ts";
import type { Feed } from "../feed.ts";
import type { Pusher } from "../push/pusher.ts";
import type { Requests } from "../requests/requests.ts";
import type { Channel } from "./channel.ts";
import type { DeviceOrders } from "./device-orders.ts";
import type { Devices } from "./devices.ts";
import type { Views } from "./views.ts";

interface SyncDependencies {
  feed: Feed;
  requests: Requests;
  orders: DeviceOrders;
  devices: Devices;
  views: Views;
  pusher: Pusher;
}

/** Two desktops that share a link take turns at it this often, so that each still gets its cards through. */
const TURN_MS = 5000;
const COPY_WARNING_MS = 60_000;

const COPY_IS_RUNNING =
  "Another Sayso seems to be running from a copy of this one's state, so cards come and go. Stop one of them. " +
  "To use both, stop one, delete its SAYSO_HOME, start it and pair again.";

/** The latest change up to which the device, by its own list, holds every outcome. */
function outcomesThrough(feed: Feed, link: DesktopLink, onDevice: Map<number, number>): number {
  let through = link.outcomesThrough;
  for (const [slot, { version }] of feed.outcomes) {
    // A device that was restored from a backup may hold an older version of an outcome that it once had.
    const held = onDevice.get(slot) ?? (version <= link.outcomesThrough ? version : -1);
    if (held < version) return Math.min(through, version - 1);
    through = Math.max(through, version);
  }
  return through;
}

/** Handles a device's list of what it holds: sends what it lacks, and notices a restored or copied state. */
export class DeviceSync {
  readonly #needs: SyncDependencies;
  readonly #firstChange: number;
  /** The devices that have seen a change number from this daemon. If one is later ahead, another daemon is running. */
  readonly #following = new WeakSet<Channel>();
  readonly #warningTimers = new WeakMap<Channel, NodeJS.Timeout>();

  constructor(needs: SyncDependencies) {
    this.#needs = needs;
    this.#firstChange = needs.feed.change;
  }

  receive(channel: Channel, message: Extract<DeviceMessage, { type: "sync" }>): void {
    const { feed, requests, orders, devices, views, pusher } = this.#needs;
    const { held, visible, change = 0, removed = [], protocol = 1, orders: open } = message;
    const { id, name } = channel.link;
    const onDevice = new Map(held);
    const update = `The app on ${name} is newer than this Sayso. Update Sayso, and start it again.`;
    channel.setProblem("version", protocol > PROTOCOL_VERSION ? update : undefined);
    for (const removal of removed) devices.checkRemoval(removal, name);
    this.#checkNumbering(channel, change);
    // The device holds an outcome for a card that is open here. So the state was restored, and the card is asked again.
    for (const [number, { version }] of [...feed.cards]) {
      if ((onDevice.get(number) ?? 0) > version && channel.link.may !== "view") requests.renew(number);
    }
    channel.visible = visible;
    channel.openOrders = open ? [...open.sending, ...open.confirmed] : [];
    orders.endLostOrders(channel, open?.confirmed ?? []);
    pusher.seen(id, new Set(visible ? onDevice.keys() : []));
    views.show(channel);
    const through = outcomesThrough(feed, channel.link, onDevice);
    if (through !== channel.link.outcomesThrough) devices.save(channel, { outcomesThrough: through });
    channel.resendMissing(onDevice);
  }

  /** A device ignores changes numbered below the latest that it has seen, so the desktop must skip past that one. */
  #checkNumbering(channel: Channel, change: number): void {
    const { feed, views } = this.#needs;
    const skipAhead = (): void => {
      if (channel.closed) return;
      feed.skipPast(change);
      views.showAll(channel);
    };
    if (change <= feed.change) {
      if (change >= this.#firstChange) this.#following.add(channel);
    } else if (this.#following.has(channel)) {
      channel.setProblem("copy", COPY_IS_RUNNING);
      clearTimeout(this.#warningTimers.get(channel));
      this.#warningTimers.set(
        channel,
        setTimeout(() => channel.setProblem("copy", undefined), COPY_WARNING_MS).unref(),
      );
      // If the disk is full, the device's next sync tries again.
      setTimeout(() => attempt(skipAhead), TURN_MS).unref();
    } else skipAhead();
  }
}
