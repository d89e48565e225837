import { REMOVAL_SLOT, slotKey } from "../../../shared/link/slots.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import { messageOf } from "../../../shared/text.ts";
import { yieldToOtherRuns } from "../cards/size.ts";

/** A frame this fresh may still be on its way, so a device that lacks it is not yet sent it again. */
const IN_FLIGHT_MS = 2000;

/** What should be in one slot. It is sealed only if it has to be sent. */
export interface SlotFrame {
  version: number;
  seal(): Uint8Array;
  /** Given if the frame is so large that `seal` would hold up other runs. */
  sealInWorker?(): Promise<Uint8Array>;
}

/** The large frames of all devices are sealed and sent one at a time, which bounds the memory that they take. */
let largeFrames: Promise<void> = Promise.resolve();

interface SlotSource {
  slots(): number[];
  frame(slot: number): SlotFrame | undefined;
  /** Called with the reason when the relay refuses a frame, and with none once it has stored them all. */
  onRefusal(problem: string | undefined): void;
  log(line: string): void;
}

/**
 * Keeps the desktop's direction of a mailbox equal to what the device should hold. The relay's list saves sending what
 * it has; the device's own list, which is signed, fixes whatever the relay lost or lied about.
 */
export class MailboxSync {
  readonly #mailbox: Mailbox;
  readonly #source: SlotSource;
  /** What has been put, by key, while connected. */
  #held?: Map<string, { version: number; at: number }>;
  readonly #refused = new Set<string>();
  /** The slots whose large frames wait to be sealed. */
  readonly #queued = new Set<number>();
  #secondCheck?: NodeJS.Timeout;

  constructor(mailbox: Mailbox, source: SlotSource) {
    this.#mailbox = mailbox;
    this.#source = source;
  }

  connected(held: Map<string, number>): void {
    const wanted = new Set([REMOVAL_SLOT, ...this.#source.slots()].map(slotKey));
    this.#held = new Map([...held].map(([key, version]) => [key, { version, at: 0 }]));
    for (const key of [...held.keys(), ...this.#refused]) if (!wanted.has(key)) this.#drop(key);
    for (const slot of this.#source.slots()) this.update(slot);
  }

  disconnected(): void {
    this.#held = undefined;
    clearTimeout(this.#secondCheck);
  }

  update(slot: number): void {
    const frame = this.#held && this.#source.frame(slot);
    if (!frame) this.#drop(slotKey(slot));
    else if (this.#held?.get(slotKey(slot))?.version !== frame.version) this.put(slot, frame);
  }

  put(slot: number, frame: SlotFrame): void {
    if (!frame.sealInWorker) this.#send(slot, frame);
    else if (!this.#queued.has(slot)) {
      this.#queued.add(slot);
      largeFrames = largeFrames.then(() => this.#sendLarge(slot));
    }
  }

  refused(key: string, problem: string): void {
    if (!this.#held?.delete(key)) return;
    this.#refused.add(key);
    this.#source.onRefusal(problem);
  }

  stored(key: string): void {
    if (this.#refused.delete(key) && this.#refused.size === 0) this.#source.onRefusal(undefined);
  }

  /** Sends what the device's own list lacks. If the mailbox is full, the frames on that list are dropped first. */
  resendMissing(onDevice: Map<number, number>, checkAgain = true): void {
    clearTimeout(this.#secondCheck);
    if (!this.#held) return;
    const missing = new Map<number, SlotFrame>();
    for (const slot of this.#source.slots()) {
      const frame = this.#source.frame(slot) as SlotFrame;
      if ((onDevice.get(slot) ?? -1) < frame.version) missing.set(slot, frame);
      else if (this.#refused.size > 0) this.#drop(slotKey(slot));
    }
    let isInFlight = false;
    for (const [slot, frame] of missing) {
      const held = this.#held.get(slotKey(slot));
      if (held?.version === frame.version && Math.abs(Date.now() - held.at) < IN_FLIGHT_MS) {
        isInFlight = true;
      } else {
        this.put(slot, frame);
        onDevice.set(slot, frame.version);
      }
    }
    // If a frame in flight never arrives, the device has no reason to send its list again.
    if (isInFlight && checkAgain) {
      this.#secondCheck = setTimeout(() => this.resendMissing(onDevice, false), IN_FLIGHT_MS).unref();
    }
  }

  #send(slot: number, { version, seal }: SlotFrame): void {
    this.#held?.set(slotKey(slot), { version, at: Date.now() });
    try {
      if (this.#held) this.#mailbox.put(slotKey(slot), version, seal());
    } catch (error) {
      this.#source.log(messageOf(error));
    }
  }

  /** The card may be settled before its turn, or while it is being sealed, and must then not replace its outcome. */
  async #sendLarge(slot: number): Promise<void> {
    await yieldToOtherRuns();
    const frame = this.#held && this.#source.frame(slot);
    const sealed = await frame?.sealInWorker?.().catch((error) => this.#source.log(messageOf(error)));
    this.#queued.delete(slot);
    const current = this.#source.frame(slot);
    if (sealed && current && current.version === frame?.version) this.#send(slot, { ...current, seal: () => sealed });
  }

  #drop(key: string): void {
    if (this.#held?.delete(key) || this.#refused.has(key)) this.#mailbox.drop(key);
    this.stored(key);
  }
}
