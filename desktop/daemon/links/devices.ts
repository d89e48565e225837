import { EventEmitter } from "node:events";
import type { DeviceView, Removal } from "../../../shared/device.ts";
import { fromBase64 } from "../../../shared/link/bytes.ts";
import { type DesktopLink, rotateKeys } from "../../../shared/link/desktop.ts";
import { mayFollow } from "../../../shared/link/move.ts";
import { REMOVAL_SLOT, slotKey } from "../../../shared/link/slots.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import { isLoopback } from "../../../shared/url.ts";
import { attempt } from "../../workspace/index.ts";
import { Channel, type ChannelDependencies } from "./channel.ts";
import { foldName, type LinkStore, type RemovedLink } from "./store.ts";

const RESTORED =
  "Sayso's state seems to have been restored or copied, so it may list a device or grant that was removed since. " +
  "Devices get no cards and give no answers until you say which to keep. At the desk, run: sayso devices keep";

/** The paired devices, each with its stored link and its live channel. It emits `change` when any of them changes. */
export class Devices extends EventEmitter<{ change: [] }> {
  readonly #store: LinkStore;
  readonly #needs: ChannelDependencies;
  /** The mailboxes of removed devices, by link, until each holds the message that says so. */
  readonly #removedMailboxes = new Map<string, Mailbox>();
  /** In the order in which they were paired. */
  readonly #channels = new Map<string, Channel>();
  #removals: Removal[] = [];

  constructor(store: LinkStore, needs: Omit<ChannelDependencies, "onRemovalFound">) {
    super();
    this.#store = store;
    this.#needs = { ...needs, onRemovalFound: ({ link }, at) => this.checkRemoval({ link: link.id, at }, "The relay") };
    for (const link of store.all()) {
      // A pairing that a restart cut short has been reported at the desk as failed.
      if (link.status === "welcomed" || (link.passkey && !link.passkey.credential)) store.remove(link);
      else this.#open(link);
    }
    this.#afterRemoval();
  }

  get removals(): Removal[] {
    return this.#removals;
  }

  /** The devices that have connected to their own mailbox since they were paired. */
  channels(): Channel[] {
    return [...this.#channels.values()].filter(({ link }) => link.status !== "welcomed");
  }

  /** The newest link of the device with this name. */
  named(name: string): Channel {
    return this.#allNamed(name).at(-1) as Channel;
  }

  view({ link, online }: Channel): DeviceView {
    return this.#store.view(link, online);
  }

  /** A device that pairs again keeps the name of its `earlier` link. Any other gets a name that no device has. */
  add(link: DesktopLink, earlier?: DesktopLink): Channel {
    const taken = new Set([...this.#channels.values()].map((channel) => foldName(channel.link.name)));
    let name = link.name;
    for (let count = 2; taken.has(foldName(name)); count++) name = `${link.name.slice(0, 40)} ${count}`;
    const named = { ...link, name: earlier?.name ?? name };
    this.#store.put(named, true);
    return this.#open(named);
  }

  save(channel: Channel, changes: Partial<DesktopLink>, durably = false): void {
    if (channel.closed) return;
    const link = { ...channel.link, ...changes };
    this.#store.put(link, durably);
    channel.link = link;
    this.#changed();
  }

  /** Needs no help from the relay. The device is cut off first, so that holds until a restart even on a full disk. */
  remove(name: string, withGrants: boolean): DeviceView {
    for (const channel of this.#allNamed(name)) channel.close();
    try {
      return this.#store.removeDevice(name, withGrants);
    } finally {
      this.#afterRemoval();
    }
  }

  /** For a device that leaves, or never finished pairing. */
  unlink(channel: Channel): void {
    this.#store.remove(channel.link);
    channel.close();
    this.#afterRemoval();
  }

  keep(name: string): DeviceView {
    for (const channel of this.#allNamed(name)) {
      if (!channel.link.unconfirmed) continue;
      this.save(channel, { unconfirmed: undefined, restoredChange: this.#needs.feed.nextChange() }, true);
    }
    return this.view(this.named(name));
  }

  /**
   * The relay or a device says that a link was removed. If it is still here, the state is older than that removal.
   * Neither is trusted to remove a device, so the person is asked, once for each removal.
   */
  checkRemoval({ link, at }: Removal, reporter: string): void {
    const removed = this.#channels.get(link);
    if (!removed || removed.link.reportedRemovedAt === at) return;
    this.#needs.log(`${reporter} says that ${removed.link.name} was removed.`);
    removed.link = { ...removed.link, reportedRemovedAt: at };
    for (const channel of this.channels()) channel.link = { ...channel.link, unconfirmed: true };
    this.#changed();
    // If the disk is full, the devices stay unconfirmed for as long as the daemon runs.
    for (const channel of this.channels()) attempt(() => this.save(channel, {}, true));
  }

  /** Starts a move for each device that knows an older address and may follow. Gives the devices that are moving. */
  startMoves(relay: string, app: string): Channel[] {
    for (const channel of this.channels()) {
      const { move, relayUrl, appUrl } = channel.link;
      const known = move ?? { number: 0, relay: relayUrl, app: appUrl };
      if (known.relay === relay && known.app === app) continue;
      // To a phone, a loopback address would mean the phone itself.
      if (mayFollow(appUrl, app) && (!isLoopback(relay) || isLoopback(relayUrl))) {
        this.save(channel, { move: { number: Math.max(Date.now(), known.number + 1), relay, app } }, true);
      } else if (move && !move.followed) {
        this.save(channel, { move: undefined }, true);
      }
    }
    return this.channels().filter(({ link }) => link.move && !link.move.followed);
  }

  /** The device confirms a move, through the relay that the move named. */
  finishMove(channel: Channel, number: number): void {
    const { move } = channel.link;
    if (move?.number === number) this.save(channel, { relayUrl: move.relay, move: { ...move, followed: true } }, true);
  }

  async rotateKeys(): Promise<void> {
    for (const channel of this.channels()) {
      const { keyring, epochsBegan } = channel.link;
      const rotated = await rotateKeys(channel.link, Date.now());
      const isUnchanged = rotated.keyring.current === keyring.current && `${rotated.epochsBegan}` === `${epochsBegan}`;
      if (isUnchanged || channel.link.keyring !== keyring) continue;
      this.save(channel, rotated, true);
      this.#store.purgeKeys();
    }
  }

  close(): void {
    for (const channel of this.#channels.values()) channel.close();
    for (const mailbox of this.#removedMailboxes.values()) mailbox.close();
  }

  #allNamed(name: string): Channel[] {
    return this.#store.named(name).flatMap(({ id }) => this.#channels.get(id) ?? []);
  }

  #afterRemoval(): void {
    const stored = new Set(this.#store.all().map(({ id }) => id));
    for (const id of this.#channels.keys()) if (!stored.has(id)) this.#channels.delete(id);
    this.#removals = this.#store.removals();
    for (const removed of this.#store.withUnsentMessage()) this.#sendRemovalMessage(removed);
    this.#changed();
  }

  /** Empties a removed device's mailbox and leaves it a last message, as soon as the relay can be reached. */
  #sendRemovalMessage(removed: RemovedLink): void {
    if (this.#removedMailboxes.has(removed.id)) return;
    const mailbox = this.#needs.connect(removed, {
      frame: (key) => queueMicrotask(() => mailbox.take(key)),
      ready: (held) => {
        for (const key of held.keys()) mailbox.drop(key);
        // A desktop that is later restored from an older backup finds the time of the removal in this version.
        mailbox.put(slotKey(REMOVAL_SLOT), removed.at ?? 0, fromBase64(removed.frame as string));
      },
      stored: () => {
        mailbox.close();
        this.#removedMailboxes.delete(removed.id);
        // If the disk is full, the message is sent once more at the next start.
        attempt(() => this.#store.messageSent(removed));
      },
      peer: () => {},
      down: () => {},
    });
    this.#removedMailboxes.set(removed.id, mailbox);
  }

  #changed(): void {
    const { problems, log } = this.#needs;
    const isRestored = this.channels().some(({ link }) => link.unconfirmed);
    if (isRestored && !problems.list().includes(RESTORED)) log(RESTORED);
    problems.set("restored", isRestored ? RESTORED : undefined);
    this.emit("change");
  }

  #open(link: DesktopLink): Channel {
    const channel = new Channel(link, this.#needs);
    this.#channels.set(link.id, channel);
    return channel;
  }
}
