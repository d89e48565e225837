import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";

/** An agent mostly takes an answer within this time, and then one frame tells of both. */
const GATHER_MS = 25;

/**
 * Decides when each changed slot is sealed for each device. A card goes at once to those that are connected. The rest
 * is gathered, and absent devices are sent theirs one at a time, so that an answer waits for no long run of sealing.
 */
export class Publisher {
  readonly #devices: Devices;
  readonly #unsent = new Map<Channel, Set<number>>();
  #timer?: NodeJS.Timeout;

  constructor(devices: Devices) {
    this.#devices = devices;
  }

  changed(slot: number, holdsCard: boolean): void {
    for (const channel of this.#devices.channels()) {
      if (holdsCard && channel.online) channel.update(slot);
      else this.#unsent.set(channel, (this.#unsent.get(channel) ?? new Set<number>()).add(slot));
    }
    this.#flushSoon();
  }

  /** Sends all that is waiting to be sent to a device. */
  flush(channel: Channel): void {
    for (const slot of this.#unsent.get(channel) ?? []) channel.update(slot);
    this.#unsent.delete(channel);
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
