import type { Feed } from "../feed.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";

/** An agent mostly takes an answer within this time, and then one frame tells of both. */
const GATHER_MS = 25;
/** Sealing a card of this size takes long enough to hold up an answer to another. */
const LARGE_CARD_CHARACTERS = 64 * 1024;

/**
 * Decides when each changed slot is sealed for each device. A card goes at once to those that are connected. The rest
 * is gathered, and absent devices are sent theirs one at a time, so that an answer waits for no long run of sealing.
 */
export class Publisher {
  readonly #devices: Devices;
  readonly #feed: Feed;
  readonly #unsent = new Map<Channel, Set<number>>();
  /** Each is sealed in a turn of the event loop of its own. Those for connected devices come first. */
  #large: { channel: Channel; slot: number }[] = [];
  #timer?: NodeJS.Timeout;
  #largeTimer?: NodeJS.Timeout;

  constructor(devices: Devices, feed: Feed) {
    this.#devices = devices;
    this.#feed = feed;
  }

  changed(slot: number): void {
    const channels = this.#devices.channels();
    const card = this.#feed.cards.get(slot)?.card;
    const isLarge = card && channels.length > 0 && JSON.stringify(card).length > LARGE_CARD_CHARACTERS;
    for (const channel of channels) {
      if (isLarge) this.#large.push({ channel, slot });
      else if (card && channel.online) channel.update(slot);
      else this.#unsent.set(channel, (this.#unsent.get(channel) ?? new Set<number>()).add(slot));
    }
    this.#flushSoon();
    this.#sealLargeSoon();
  }

  /** Sends all that is being gathered for a device. */
  flush(channel: Channel): void {
    for (const slot of this.#unsent.get(channel) ?? []) channel.update(slot);
    this.#unsent.delete(channel);
  }

  close(): void {
    for (const timer of [this.#timer, this.#largeTimer]) clearTimeout(timer);
  }

  #sealLargeSoon(): void {
    if (this.#large.length === 0) return;
    this.#largeTimer ??= setTimeout(() => {
      this.#largeTimer = undefined;
      const next = this.#large.find(({ channel }) => channel.online) ?? this.#large[0];
      this.#large = this.#large.filter((other) => other !== next);
      next?.channel.update(next.slot);
      this.#sealLargeSoon();
    }).unref();
  }

  #flushSoon(): void {
    if (this.#unsent.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const channels = [...this.#unsent.keys()];
      const absent = channels.find(({ online }) => !online);
      for (const channel of channels) if (channel.online || channel === absent) this.flush(channel);
      this.#flushSoon();
    }, GATHER_MS).unref();
  }
}
