import { EventEmitter, once } from "node:events";
import { cardWithin } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import { toJson, type Verifier, verifierFor } from "../../../shared/link/bytes.ts";
import { type DesktopLink, type OpenedMessage, oldestEpoch, openFromDevice } from "../../../shared/link/desktop.ts";
import { isOutOfRange, seal } from "../../../shared/link/keyring.ts";
import { type Content, type DesktopMessage, PROTOCOL_VERSION, type SyncState } from "../../../shared/link/messages.ts";
import type { Push } from "../../../shared/link/push.ts";
import { REMOVAL_SLOT, slotKey, slotOf, viewSlots } from "../../../shared/link/slots.ts";
import type { Address } from "../../../shared/mailbox/address.ts";
import type { Mailbox, MailboxListener } from "../../../shared/mailbox/connection.ts";
import { messageOf } from "../../../shared/text.ts";
import { runInWorker } from "../cards/worker-pool.ts";
import type { Feed } from "../feed.ts";
import type { VersionedOutcome } from "../history.ts";
import type { Problems } from "../problems.ts";
import { MailboxSync, type SlotFrame } from "./mailbox-sync.ts";

const REPLY_KEYS = 16;
const REPLY_LIFE_MS = 60 * 60_000;
const PROBLEM_CAUSES = ["mailbox", "keys", "version", "copy"] as const;

/** Connects the desktop's end of a mailbox on the daemon's relay. */
export type Connect = (tokens: Pick<Address, "token" | "peer">, listener: MailboxListener) => Mailbox;

export type View = Extract<Content, { type: keyof typeof viewSlots }>;

export interface ChannelDependencies {
  feed: Feed;
  problems: Problems;
  connect: Connect;
  /** If this throws, the frame stays in the mailbox, and the device sends it again. */
  receive(channel: Channel, opened: OpenedMessage): Promise<void>;
  /** The mailbox holds the message that this device was removed, at this time. */
  onRemovalFound(channel: Channel, at: number): void;
  log(line: string): void;
}

/** One link's live connection: it seals what the device should hold, and opens what the device sends. */
export class Channel {
  /** Whether the relay says that the device is connected. */
  online = false;
  /** Why the relay cannot be used just now. */
  problem?: string;
  closed = false;
  /** What the device said in its last sync: whether a person can see the app, and which of its orders are open. */
  visible = false;
  openOrders: string[] = [];
  readonly #needs: ChannelDependencies;
  readonly #verify: Verifier;
  readonly #mailbox: Mailbox;
  readonly #sync: MailboxSync;
  readonly #views = new Map<number, { content: View; json: string; version: number }>();
  readonly #events = new EventEmitter<{ ready: []; confirmed: [] }>().setMaxListeners(0);
  #link: DesktopLink;
  /** Frames are opened in order, and none before the relay has said what the mailbox holds. */
  #opening: Promise<unknown> = once(this.#events, "ready");
  /** The answers and notes that are being handled. */
  #handling: Promise<unknown> = Promise.resolve();
  /** Orders are checked one at a time, so that a Stop does not overtake a message whose passkey is being checked. */
  #ordering: Promise<unknown> = Promise.resolve();
  #unreadBytes = 0;
  #replies = 0;
  #hasOpenedFrame = false;

  constructor(link: DesktopLink, needs: ChannelDependencies) {
    this.#link = link;
    this.#needs = needs;
    this.#verify = verifierFor(link.signingKey);
    this.#mailbox = needs.connect(link, {
      frame: (key, frame) => this.#receive(key, frame),
      ready: (held) => {
        this.problem = undefined;
        const removedAt = held.get(slotKey(REMOVAL_SLOT));
        if (removedAt) needs.onRemovalFound(this, removedAt);
        this.#sync.connected(held);
        this.#events.emit("ready");
      },
      peer: (online) => {
        this.online = online;
      },
      stored: (key) => this.#sync.stored(key),
      refused: (key, problem) => this.#sync.refused(key, problem),
      down: ({ message }) => {
        if (message !== this.problem) needs.log(message);
        this.problem = message;
        this.online = false;
        this.#sync.disconnected();
      },
    });
    const fix = "Open the app there, or answer waiting cards at the desk with: sayso inbox";
    this.#sync = new MailboxSync(this.#mailbox, {
      slots: () => this.#slots(),
      frame: (slot) => this.#frame(slot),
      onRefusal: (why) => this.setProblem("mailbox", why && `Some cards have not reached ${link.name}. ${why} ${fix}`),
      log: needs.log,
    });
  }

  get link(): DesktopLink {
    return this.#link;
  }

  set link(link: DesktopLink) {
    const isConfirmedNow = this.#link.unconfirmed && !link.unconfirmed;
    this.#link = link;
    if (!isConfirmedNow) return;
    // The device now gets a different list of open cards, so that list needs a new change number.
    this.#needs.feed.nextChange();
    for (const slot of this.#slots()) this.update(slot);
    this.#events.emit("confirmed");
  }

  get syncState(): SyncState {
    const { change, open } = this.#needs.feed;
    const { notes, unconfirmed } = this.link;
    return { change, open: unconfirmed ? [] : open, notes, oldest: oldestEpoch(this.link), protocol: PROTOCOL_VERSION };
  }

  /** The desk and every device show it. With no text, the problem is over. */
  setProblem(cause: (typeof PROBLEM_CAUSES)[number], text: string | undefined): void {
    this.#needs.problems.set(`${cause} ${this.link.id}`, this.closed ? undefined : text);
  }

  /** Sends what a card's slot now holds. */
  update(slot: number): void {
    this.#sync.update(slot);
  }

  /** Sends a view if it has changed. `force` sends it regardless, to deliver the sync state in its frame. */
  show(content: View, force = false): void {
    const slot = slotOf(content);
    const json = JSON.stringify(content);
    if (!force && this.#views.get(slot)?.json === json) return;
    this.#views.set(slot, { content, json, version: this.#needs.feed.nextChange() });
    this.#sync.update(slot);
  }

  resendOutcome({ outcome, version }: VersionedOutcome): void {
    this.#sync.put(outcome.number, { version, seal: () => this.sealUpdate({ type: "outcome", outcome }, version) });
  }

  /** For a message that belongs in no slot. If it is lost, the device repeats the message that it replies to. */
  reply(message: DesktopMessage): void {
    const isLive = message.type === "steps" || message.type === "reply";
    const key = `~${isLive ? "~" : ""}${this.#replies++ % REPLY_KEYS}`;
    this.#mailbox.put(key, 0, this.seal(message), isLive ? limits.liveReplyLifeMs : REPLY_LIFE_MS);
  }

  /** Sends what the device lacks, and takes out of the mailbox the outcomes that it has. */
  resendMissing(onDevice: Map<number, number>): void {
    for (const slot of this.#needs.feed.outcomes.keys()) if (!this.#frame(slot)) this.#sync.update(slot);
    this.#sync.resendMissing(onDevice);
  }

  seal(message: DesktopMessage): Uint8Array {
    return seal(this.link.keyring, "toDevice", toJson(message));
  }

  sealUpdate(content: Content, version: number, push?: Push): Uint8Array {
    return this.seal(this.#updateOf(content, version, push));
  }

  close(): void {
    this.closed = true;
    this.online = false;
    for (const cause of PROBLEM_CAUSES) this.setProblem(cause, undefined);
    this.#sync.disconnected();
    this.#mailbox.close();
  }

  #receive(key: string, frame: Uint8Array): void {
    // An honest mailbox never holds more than this, so a relay that floods us cannot fill the memory.
    const cost = Math.max(frame.length, limits.mailboxBytes / limits.mailboxFrames / 2);
    if (this.#unreadBytes + cost > 2 * limits.mailboxBytes) return;
    this.#unreadBytes += cost;
    const opening = this.#opening.then(() => openFromDevice(this.link, this.#verify, frame));
    this.#opening = opening.catch(() => {});
    opening
      .then((opened) => (opened ? this.#handle(opened) : this.#handleUnopened(frame)))
      .then(() => this.closed || this.#mailbox.take(key))
      .catch((error) => this.#needs.log(messageOf(error)))
      .finally(() => {
        this.#unreadBytes -= cost;
      });
  }

  /** A slow check of one answer holds up no other. Notes wait their turn, so they follow what was sent before them. */
  #handle(opened: OpenedMessage): Promise<void> {
    this.#hasOpenedFrame = true;
    this.setProblem("keys", undefined);
    const { type } = opened.message;
    // The device repeats these for as long as it wants them.
    if (this.link.unconfirmed && (type === "watch" || type === "query")) return Promise.resolve();
    const handle = async (): Promise<void> => {
      while (this.link.unconfirmed && type !== "sync") await once(this.#events, "confirmed");
      if (!this.closed) await this.#needs.receive(this, opened);
    };
    if (type === "order" || type === "takeBack") {
      const checked = this.#ordering.then(handle);
      this.#ordering = checked.catch(() => {});
      return checked;
    }
    const handled = type === "notes" ? this.#handling.then(handle) : handle();
    if (type !== "query") this.#handling = Promise.allSettled([this.#handling, handled]).then(() => {});
    return handled;
  }

  #handleUnopened(frame: Uint8Array): void {
    if (this.closed || !isOutOfRange(this.link.keyring, frame)) return;
    this.reply({ type: "catchUp", standing: this.syncState });
    const fix = "Open the app there. If this stays, run: sayso pair";
    if (!this.#hasOpenedFrame) this.setProblem("keys", `Sayso has no keys for what ${this.link.name} sends. ${fix}`);
  }

  #updateOf(whole: Content, version: number, push?: Push): DesktopMessage {
    const content = whole.type === "card" ? { ...whole, card: cardWithin(whole.card, this.link.may) } : whole;
    return { type: "update", standing: this.syncState, version, content, push };
  }

  #slots(): number[] {
    const { cards, outcomes } = this.#needs.feed;
    return [...this.#views.keys(), ...cards.keys(), ...outcomes.keys()].filter((slot) => this.#frame(slot));
  }

  #frame(slot: number): SlotFrame | undefined {
    const { status, unconfirmed, outcomesThrough } = this.link;
    if (status === "welcomed" || (unconfirmed && slot !== viewSlots.desktop)) return undefined;
    const frameOf = (content: Content, version: number): SlotFrame => ({
      version,
      seal: () => this.sealUpdate(content, version),
    });
    const open = this.#needs.feed.cards.get(slot);
    if (open) {
      const content = { type: "card", card: open.card } as const;
      const sealInWorker = (): Promise<Uint8Array> =>
        runInWorker("seal", [this.link.keyring, toJson(this.#updateOf(content, open.version))], false);
      return { ...frameOf(content, open.version), sealInWorker: open.isLarge ? sealInWorker : undefined };
    }
    const settled = this.#needs.feed.outcomes.get(slot);
    if (settled && settled.version > outcomesThrough) {
      return frameOf({ type: "outcome", outcome: settled.outcome }, settled.version);
    }
    const view = this.#views.get(slot);
    return view && frameOf(view.content, view.version);
  }
}
