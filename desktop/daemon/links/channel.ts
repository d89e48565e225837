import { cardWithin } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import { toJson } from "../../../shared/link/bytes.ts";
import { type DesktopLink, oldestEpoch, openFromDevice } from "../../../shared/link/desktop.ts";
import { epochOf } from "../../../shared/link/frame.ts";
import { seal } from "../../../shared/link/keyring.ts";
import {
  type Content,
  type DesktopMessage,
  type DeviceMessage,
  PROTOCOL_VERSION,
  type SyncState,
} from "../../../shared/link/messages.ts";
import type { Push } from "../../../shared/link/push.ts";
import { verifierFor } from "../../../shared/link/signature.ts";
import { slotOf, type viewSlots } from "../../../shared/link/slots.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Feed } from "../feed.ts";
import type { VersionedOutcome } from "../history.ts";
import { Shelf, type Wanted } from "./shelf.ts";
import type { Connect } from "./socket.ts";

const REPLY_KEYS = 16;
const REPLY_LIFE_MS = 60 * 60_000;

export type View = Extract<Content, { type: keyof typeof viewSlots }>;

export interface ChannelParts {
  feed: Feed;
  connect: Connect;
  /** If this throws, the frame stays in the mailbox, and the device sends it again. */
  receive(channel: Channel, message: DeviceMessage, epoch: number): Promise<void>;
  log(line: string): void;
}

/** One link's live connection: it seals what the device should hold, and opens what the device sends. */
export class Channel {
  link: DesktopLink;
  /** The relay's word that the device is connected. */
  online = false;
  /** Why the relay cannot be used just now. */
  problem?: string;
  closed = false;
  readonly #parts: ChannelParts;
  readonly #mailbox: Mailbox;
  readonly #shelf: Shelf;
  readonly #views = new Map<number, { content: View; json: string; version: number }>();
  #work: Promise<void> = Promise.resolve();
  #unreadBytes = 0;

  constructor(link: DesktopLink, parts: ChannelParts) {
    this.link = link;
    this.#parts = parts;
    const verify = verifierFor(link.signingKey);
    const read = async (key: string, frame: Uint8Array): Promise<void> => {
      const opened = await openFromDevice(this.link, verify, frame);
      if (this.closed) return;
      if (opened) await parts.receive(this, opened.message, opened.epoch);
      else if (this.#isLeftBehind(frame)) this.#tell({ type: "catchUp", standing: this.syncState });
      if (!this.closed) this.#mailbox.take(key);
    };
    this.#mailbox = parts.connect(link, {
      frame: (key, frame) => {
        // An honest mailbox never holds more than this, so a relay that floods us cannot fill the memory.
        const cost = Math.max(frame.length, limits.mailboxBytes / limits.mailboxFrames / 2);
        if (this.#unreadBytes + cost > 2 * limits.mailboxBytes) return;
        this.#unreadBytes += cost;
        this.#work = this.#work
          .then(() => read(key, frame))
          .catch((error) => parts.log(messageOf(error)))
          .then(() => {
            this.#unreadBytes -= cost;
          });
      },
      ready: (held) => {
        this.problem = undefined;
        this.#shelf.connected(held);
      },
      peer: (online) => {
        this.online = online;
      },
      refused: (_key, problem) => parts.log(`The relay refused a frame for ${this.link.name}: ${problem}`),
      down: ({ message }) => {
        if (message !== this.problem) parts.log(message);
        Object.assign(this, { problem: message, online: false });
        this.#shelf.disconnected();
      },
    });
    this.#shelf = new Shelf(this.#mailbox, {
      slots: () => this.#slots(),
      wanted: (slot) => this.#wanted(slot),
      log: parts.log,
    });
  }

  get syncState(): SyncState {
    const { change, open } = this.#parts.feed;
    return { change, open, notes: this.link.notes, oldest: oldestEpoch(this.link), protocol: PROTOCOL_VERSION };
  }

  /** Sends what a card's slot now holds. */
  update(slot: number): void {
    this.#shelf.update(slot);
  }

  /** Sends a view if it has changed, or if `anyway`, for the sake of the standing that goes with it. */
  show(content: View, anyway = false): void {
    const slot = slotOf(content);
    const json = JSON.stringify(content);
    if (!anyway && this.#views.get(slot)?.json === json) return;
    this.#views.set(slot, { content, json, version: this.#parts.feed.nextChange() });
    this.#shelf.update(slot);
  }

  /** For an answer to a card that is already settled. */
  repeat({ outcome, version }: VersionedOutcome): void {
    this.#shelf.put(outcome.number, { version, seal: () => this.sealUpdate({ type: "outcome", outcome }, version) });
  }

  refuse(answer: string, reason: string): void {
    this.#tell({ type: "refusal", answer, reason });
  }

  /** The latest change up to which the device, by its own list, holds every outcome. */
  settledThrough(onDevice: Map<number, number>): number {
    let through = this.link.settledThrough;
    for (const [slot, { version }] of this.#parts.feed.outcomes) {
      if (version <= through) continue;
      if ((onDevice.get(slot) ?? -1) < version) break;
      through = version;
    }
    return through;
  }

  /** Sends what the device lacks, and takes out of the mailbox the outcomes that it has. */
  resendMissing(onDevice: Map<number, number>): void {
    for (const slot of this.#parts.feed.outcomes.keys()) if (!this.#wanted(slot)) this.#shelf.update(slot);
    this.#shelf.resendMissing(onDevice);
  }

  seal(message: DesktopMessage): Uint8Array {
    return seal(this.link.keyring, "toDevice", toJson(message));
  }

  sealUpdate(whole: Content, version: number, push?: Push): Uint8Array {
    const content = whole.type === "card" ? { ...whole, card: cardWithin(whole.card, this.link.may) } : whole;
    return this.seal({ type: "update", standing: this.syncState, version, content, push });
  }

  close(): void {
    this.closed = true;
    this.#shelf.disconnected();
    this.#mailbox.close();
  }

  #isLeftBehind(frame: Uint8Array): boolean {
    return epochOf(frame) === this.link.heardEpoch && this.link.heardEpoch < oldestEpoch(this.link);
  }

  /** For a reply that belongs in no slot. If it is lost, the device repeats what called for it. */
  #tell(message: DesktopMessage): void {
    this.#mailbox.put(`-${this.#parts.feed.nextChange() % REPLY_KEYS}`, 0, this.seal(message), REPLY_LIFE_MS);
  }

  #slots(): number[] {
    const { cards, outcomes } = this.#parts.feed;
    return [...this.#views.keys(), ...cards.keys(), ...outcomes.keys()].filter((slot) => this.#wanted(slot));
  }

  #wanted(slot: number): Wanted | undefined {
    if (this.link.status === "welcomed") return undefined;
    const of = (content: Content, version: number): Wanted => ({
      version,
      seal: () => this.sealUpdate(content, version),
    });
    const posted = this.#parts.feed.cards.get(slot);
    if (posted) return of({ type: "card", card: posted.card }, posted.version);
    const settled = this.#parts.feed.outcomes.get(slot);
    if (settled && settled.version > this.link.settledThrough) {
      return of({ type: "outcome", outcome: settled.outcome }, settled.version);
    }
    const view = this.#views.get(slot);
    return view && of(view.content, view.version);
  }
}
