import type { Feed } from "../feed.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";

/** An agent usually resumes within this time, and then one frame reports both the answer and the resume. */
const BATCH_MS = 25;

/**
 * Decides when each changed slot is sealed for each device. A card goes at once to connected devices. Everything else
 * is batched, with one offline device in each batch, so that sealing never holds up an answer for long.
 */
export class Publisher {
  readonly #devices: Devices;
  readonly #feed: Feed;
  readonly #unsent = new Map<Channel, Set<number>>();
  #timer?: NodeJS.Timeout;

  constructor(devices: Devices, feed: Feed) {
    this.#devices = devices;
    this.#feed = feed;
  }

  changed(slot: number): void {
    for (const channel of this.#devices.channels()) {
      if (channel.online && this.#feed.cards.has(slot)) channel.update(slot);
      else this.#unsent.set(channel, (this.#unsent.get(channel) ?? new Set<number>()).add(slot));
    }
    this.#flushSoon();
  }

  /** Sends a device's batch now. */
  flush(channel: Channel): void {
    for (const slot of this.#unsent.get(channel) ?? []) channel.update(slot);
    this.#unsent.delete(channel);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #flushSoon(): void {
    if (this.#unsent.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const channels = [...this.#unsent.keys()];
      const offline = channels.find(({ online }) => !online);
      for (const channel of channels) if (channel.online || channel === offline) this.flush(channel);
      this.#flushSoon();
    }, BATCH_MS).unref();
  }
}
