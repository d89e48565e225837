import { slotKey } from "../../../shared/link/slots.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import { messageOf } from "../../../shared/text.ts";

/** A frame this fresh may still be on its way, so a device that lacks it is not yet sent it again. */
const IN_FLIGHT_MS = 2000;

/** What should be in one slot. It is sealed only if it has to be sent. */
export interface Wanted {
  version: number;
  seal(): Uint8Array;
}

export interface Stock {
  slots(): Iterable<number>;
  wanted(slot: number): Wanted | undefined;
  log(line: string): void;
}

/**
 * Keeps the desktop's direction of a mailbox equal to what the device should hold. The relay's list saves sending what
 * it has; the device's own list, which is signed, fixes whatever the relay lost or lied about.
 */
export class Shelf {
  readonly #mailbox: Mailbox;
  readonly #stock: Stock;
  /** By key, while connected. */
  #held?: Map<string, { version: number; at: number }>;
  #mending?: NodeJS.Timeout;

  constructor(mailbox: Mailbox, stock: Stock) {
    this.#mailbox = mailbox;
    this.#stock = stock;
  }

  connected(held: Map<string, number>): void {
    const wanted = new Set([...this.#stock.slots()].map(slotKey));
    this.#held = new Map([...held].map(([key, version]) => [key, { version, at: 0 }]));
    for (const key of held.keys()) if (!wanted.has(key)) this.#drop(key);
    for (const slot of this.#stock.slots()) this.update(slot);
  }

  disconnected(): void {
    this.#held = undefined;
    clearTimeout(this.#mending);
  }

  update(slot: number): void {
    const wanted = this.#held && this.#stock.wanted(slot);
    if (!wanted) this.#drop(slotKey(slot));
    else if (this.#held?.get(slotKey(slot))?.version !== wanted.version) this.put(slot, wanted);
  }

  put(slot: number, { version, seal }: Wanted): void {
    this.#held?.set(slotKey(slot), { version, at: Date.now() });
    try {
      if (this.#held) this.#mailbox.put(slotKey(slot), version, seal());
    } catch (error) {
      this.#stock.log(messageOf(error));
    }
  }

  /** Sends whatever the device's own list shows that it lacks. */
  resendMissing(onDevice: Map<number, number>): void {
    clearTimeout(this.#mending);
    if (!this.#held) return;
    let isInFlight = false;
    for (const slot of this.#stock.slots()) {
      const wanted = this.#stock.wanted(slot);
      if (!wanted || (onDevice.get(slot) ?? -1) >= wanted.version) continue;
      const held = this.#held.get(slotKey(slot));
      if (held?.version === wanted.version && Date.now() - held.at < IN_FLIGHT_MS) {
        isInFlight = true;
      } else {
        this.put(slot, wanted);
        onDevice.set(slot, wanted.version);
      }
    }
    if (isInFlight) this.#mending = setTimeout(() => this.#mendLate(onDevice), IN_FLIGHT_MS).unref();
  }

  /** One more look at what was in flight, in case the device has said nothing since because it never arrived. */
  #mendLate(onDevice: Map<number, number>): void {
    this.resendMissing(onDevice);
    clearTimeout(this.#mending);
  }

  #drop(key: string): void {
    if (this.#held?.delete(key)) this.#mailbox.drop(key);
  }
}
