import * as v from "valibot";
import type { Mailbox, MailboxListener } from "../../mailbox/connection.ts";
import { type Query, type ReplyTo, replies } from "../../query.ts";
import { randomId } from "../bytes.ts";
import { isOutOfRange } from "../keyring.ts";
import type { DeviceMessage } from "../messages.ts";
import {
  type DeviceStore,
  noteFrames,
  type Outgoing,
  queuedFrames,
  receive,
  recordReceipt,
  sealMessage,
  syncFrame,
} from "./exchange.ts";
import { type DeviceLink, isOpenOrder, pendingFrames } from "./link.ts";
import type { Received } from "./transitions.ts";

const SYNC_DELAY_MS = 400;
const FIRST_RESEND_MS = 2000;
const LAST_RESEND_MS = 30_000;
const QUERY_TIMEOUT_MS = 60_000;

/**
 * The relay reports this, so it is only ever shown and decides nothing. `noKeys` means that the desktop is there, but
 * one end was restored from a backup so old that the two share no keys.
 */
export type ConnectionState = "connecting" | "noRelay" | "noDesktop" | "noKeys" | "online";

/** `awake` tells watches and queries to ask again: the desktop has reconnected, or the app was hidden or shown. */
export type SessionEvent = Received | { type: "awake" | "closed" };

export interface SessionOptions {
  connect(listener: MailboxListener): Mailbox;
  isVisible(): boolean;
  onConnection(state: ConnectionState): void;
  /** The store failed. The session goes on, and gets the lost frames again. */
  onError(error: unknown): void;
}

/** Keeps one link in sync with its desktop for as long as the app is open. Changes show through the store. */
export class Session {
  readonly #store: DeviceStore;
  readonly #id: string;
  readonly #options: SessionOptions;
  readonly #mailbox: Mailbox;
  /** What has been put on this connection, so that a flush sends only what is new. */
  #sent = new Set<string>();
  readonly #listeners = new Set<(event: SessionEvent) => void>();
  /** What was pending at the last flush, on any connection. */
  #pendingBefore = new Set<string>();
  #sentEpoch?: number;
  /** The queries that wait for a reply, by id. */
  readonly #queries = new Map<string, (reply: { reply?: unknown; problem?: string }) => void>();
  #frames: Uint8Array[] = [];
  #hasOpenedFrame = false;
  #work: Promise<void> = Promise.resolve();
  #ready = false;
  #desktopOnline = false;
  #closed = false;
  #resendMs = FIRST_RESEND_MS;
  #resendTimer?: ReturnType<typeof setTimeout>;
  #syncTimer?: ReturnType<typeof setTimeout>;

  constructor(store: DeviceStore, id: string, options: SessionOptions) {
    this.#store = store;
    this.#id = id;
    this.#options = options;
    this.#mailbox = options.connect({
      frame: (_key, frame) => {
        if (this.#frames.push(frame) === 1) this.#queue(() => this.#receive());
        if (this.#ready && !this.#hasOpenedFrame) this.#queue(() => this.#checkKeys(frame));
      },
      stored: (key) => this.#recordReceipt(key),
      refused: (key, problem) => this.#recordReceipt(key, problem),
      ready: () => {
        this.#ready = true;
        this.#reconnected();
      },
      peer: (online) => {
        const changed = online !== this.#desktopOnline;
        this.#desktopOnline = online;
        if (!online) this.#hasOpenedFrame = false;
        if (changed) this.#reconnected();
      },
      down: ({ code }) => {
        this.#ready = false;
        // The desktop recreates a lost mailbox when it connects, so a missing one means that the desktop is offline.
        options.onConnection(code === "noMailbox" ? "noDesktop" : "noRelay");
      },
    });
  }

  get isVisible(): boolean {
    return this.#options.isVisible();
  }

  /** Listens until the returned function is called. */
  listen(listener: (event: SessionEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Sends a message once, if the desktop is connected. */
  send(key: string, message: DeviceMessage | ((link: DeviceLink) => DeviceMessage)): void {
    this.#queue(async () => {
      const link = await this.#link();
      if (!link || !this.#desktopOnline) return;
      const frame = await sealMessage(this.#store, link, typeof message === "function" ? message(link) : message);
      this.#mailbox.put(key, 0, frame, QUERY_TIMEOUT_MS);
    });
  }

  /** Sends whatever has been queued in the store. */
  flush(): Promise<void> {
    return this.#queue(() => this.#flush());
  }

  /** Asks the desktop, again and again until it replies. What it throws is a sentence for the person. */
  async query<Asked extends Query>(query: Asked): Promise<ReplyTo<Asked>> {
    const id = randomId();
    let resending: ReturnType<typeof setTimeout> | undefined;
    // Each repeat brings the whole reply again, which on a slow line may still be on its way.
    const send = (againMs = FIRST_RESEND_MS): void => {
      clearTimeout(resending);
      resending = setTimeout(() => send(againMs * 1.5), againMs);
      this.send(id, ({ syncState }) => ({ type: "query", id, change: syncState.change, query }));
    };
    const replied = new Promise<{ reply?: unknown; problem?: string }>((resolve) => this.#queries.set(id, resolve));
    const giveUp = (): void => this.#queries.get(id)?.({ problem: "The desktop did not reply." });
    const timeout = setTimeout(giveUp, QUERY_TIMEOUT_MS);
    const stopListening = this.listen(({ type }) => type === "awake" && send());
    send();
    const { reply, problem } = await replied;
    clearTimeout(timeout);
    clearTimeout(resending);
    stopListening();
    this.#queries.delete(id);
    if (!problem && v.is(replies[query.type], reply)) return reply as ReplyTo<Asked>;
    throw new Error(problem ?? "This app cannot read the desktop's reply. Close and open the app to update it.");
  }

  /** For when the app comes to the front or the network returns. */
  wake(): void {
    this.#mailbox.wake();
    this.#emit({ type: "awake" });
    this.#syncSoon();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#resendTimer);
    clearTimeout(this.#syncTimer);
    for (const finish of this.#queries.values()) finish({ problem: "The link to the desktop was closed." });
    this.#emit({ type: "closed" });
    this.#mailbox.close();
  }

  #emit(event: SessionEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #queue(task: () => Promise<void>): Promise<void> {
    this.#work = this.#work.then(task).catch((error) => {
      this.#options.onError(error);
      this.#syncSoon(LAST_RESEND_MS);
    });
    return this.#work;
  }

  async #link(): Promise<DeviceLink | undefined> {
    const link = await this.#store.link(this.#id);
    if (!link || link.status === "removed") this.close();
    return this.#closed || !this.#ready ? undefined : link;
  }

  #put([key, frame]: Outgoing): void {
    this.#mailbox.put(key, 0, frame);
  }

  #reconnected(): void {
    // What a person is waiting to see is asked for first.
    if (this.#ready && this.#desktopOnline) this.#emit({ type: "awake" });
    this.#resendAndSync();
  }

  #resendAndSync(): void {
    if (!this.#ready) return;
    this.#options.onConnection(this.#desktopOnline ? "online" : "noDesktop");
    this.#queue(async () => {
      await this.#resend();
      if (this.#desktopOnline) await this.#sync();
    });
  }

  #recordReceipt(key: string, problem?: string): void {
    if (this.#queries.has(key)) return;
    this.#queue(() => recordReceipt(this.#store, this.#id, key, problem));
  }

  async #checkKeys(frame: Uint8Array): Promise<void> {
    const link = await this.#link();
    if (link && !this.#hasOpenedFrame && isOutOfRange(link.keyring, frame)) this.#options.onConnection("noKeys");
  }

  async #receive(): Promise<void> {
    const received = await receive(this.#store, this.#id, this.#frames.splice(0));
    if (!received) return;
    if (!this.#hasOpenedFrame && this.#ready && this.#desktopOnline) this.#options.onConnection("online");
    this.#hasOpenedFrame = true;
    for (const message of received.messages) {
      this.#emit(message);
      if (message.type === "catchUp") this.#syncSoon();
      if (message.type === "reply") this.#queries.get(message.query)?.(message);
      if (message.type === "update" && message.content.type !== "runs") this.#syncSoon();
    }
    await this.#flush();
  }

  async #flush(): Promise<void> {
    const link = await this.#link();
    if (!link) return;
    // The desktop may have erased the epoch that they were sent in.
    if (this.#sentEpoch !== link.keyring.current) this.#sent.clear();
    this.#sentEpoch = link.keyring.current;
    const lastNote = `${link.syncState.notes + link.notes.length}`;
    const pending = pendingFrames(link);
    const takingBack = new Set(link.orders.filter((order) => order.takingBack).map(({ id }) => id));
    const nameOf = ({ id }: { id: string }): string => (takingBack.has(id) ? `take back ${id}` : id);
    const unsent = pending.filter((queued) => !this.#sent.has(nameOf(queued)));
    for (const outgoing of queuedFrames(link, unsent)) this.#put(outgoing);
    if (!this.#sent.has(lastNote)) for (const outgoing of await noteFrames(this.#store, link)) this.#put(outgoing);
    this.#sent = new Set([lastNote, ...pending.map(nameOf)]);

    const isDone =
      link.outbox.length + link.notes.length === 0 && !link.orders.some(isOpenOrder) && link.status === "paired";
    // An order can stay open for hours and lengthen the wait between resends. Anything newly queued starts afresh.
    const hasNew = [...this.#sent].some((name) => !this.#pendingBefore.has(name));
    this.#pendingBefore = new Set(this.#sent);
    if (isDone || hasNew) {
      clearTimeout(this.#resendTimer);
      this.#resendTimer = undefined;
      this.#resendMs = FIRST_RESEND_MS;
    }
    if (!isDone && this.#desktopOnline && !this.#closed) {
      // The relay may lie about its receipt: only a sealed message from the desktop ends the repeats.
      this.#resendTimer ??= setTimeout(() => {
        this.#resendMs = Math.min(this.#resendMs * 2, LAST_RESEND_MS);
        this.#resendAndSync();
      }, this.#resendMs);
    }
  }

  async #resend(): Promise<void> {
    clearTimeout(this.#resendTimer);
    this.#resendTimer = undefined;
    this.#sent.clear();
    await this.#flush();
  }

  #syncSoon(delay = SYNC_DELAY_MS): void {
    if (this.#closed) return;
    this.#syncTimer ??= setTimeout(() => {
      this.#syncTimer = undefined;
      this.#queue(() => this.#sync());
    }, delay);
  }

  async #sync(): Promise<void> {
    const link = await this.#link();
    if (link) this.#put(await syncFrame(this.#store, link, this.#options.isVisible()));
  }
}
