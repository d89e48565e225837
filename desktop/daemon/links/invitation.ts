import { EventEmitter, once } from "node:events";
import type { DeviceView } from "../../../shared/device.ts";
import { limits } from "../../../shared/limits.ts";
import { randomId } from "../../../shared/link/bytes.ts";
import { type DesktopPairing, hearDevice, type Revealed, welcomeDevice } from "../../../shared/link/pairing/desktop.ts";
import { type Closing, type FromDesktop, type Rendezvous, sealJson } from "../../../shared/link/pairing/exchange.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import type { Params } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import type { Feed } from "../feed.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";
import type { Connect } from "./socket.ts";
import type { Views } from "./views.ts";

export interface PairingDependencies {
  connect: Connect;
  relay: { url: string; publicUrl: string };
  appUrl: string;
  feed: Feed;
  devices: Devices;
  views: Views;
}

const AGAIN = "Try again with: sayso pair";
const RELAY_PATIENCE_MS = 15_000;
const DEVICE_PATIENCE_MS = 60_000;
/** How long word that an invitation is over stays in its mailbox, for whoever opens its link late. */
const CLOSED_LIFE_MS = 60 * 60_000;
const LINGER_MS = 5000;

const closings: Record<Closing, string> = {
  used: `This invitation has been used. ${AGAIN}`,
  digits: `Those are not the digits that the device shows, so nothing was paired. ${AGAIN}`,
  expired: `Pairing was not finished within ten minutes. ${AGAIN}`,
  cancelled: "Pairing was cancelled.",
  invalid: `The device's keys did not check out, so nothing was paired. ${AGAIN}`,
};

/** One attempt at pairing, on its own short-lived mailbox. */
export class Invitation {
  readonly id = randomId();
  readonly expiresAt = Date.now() + limits.pairingMs;
  readonly #needs: PairingDependencies;
  readonly #place: Rendezvous;
  readonly #terms: Params<"pair/start">;
  readonly #mailbox: Mailbox;
  readonly #events = new EventEmitter();
  readonly #expiry: NodeJS.Timeout;
  #state: DesktopPairing;
  #work: Promise<void> = Promise.resolve();
  /** The one message that the mailbox should hold. */
  #message?: FromDesktop;
  #closed?: Closing;
  #confirming = false;
  #ready = false;
  #problem?: string;

  constructor(needs: PairingDependencies, place: Rendezvous, terms: Params<"pair/start">) {
    this.#needs = needs;
    this.#place = place;
    this.#terms = terms;
    this.#state = { step: "waiting", name: needs.views.name };
    this.#expiry = setTimeout(() => this.close("expired"), limits.pairingMs).unref();
    this.#mailbox = needs.connect(place.address, {
      frame: (_key, frame) => {
        this.#work = this.#work.then(() => this.#hear(frame)).catch(() => this.close("invalid"));
      },
      ready: () => {
        this.#ready = true;
        this.#say(this.#message);
      },
      peer: (online) => online && this.#say(this.#message),
      down: ({ code, message }) => {
        this.#problem = message;
        if (!this.#ready && code !== "unreachable" && code !== "busy") this.close("cancelled");
      },
    });
  }

  /** Resolves once a device could find the mailbox. */
  async opened(): Promise<void> {
    try {
      await this.#until(() => this.#ready, AbortSignal.timeout(RELAY_PATIENCE_MS));
    } catch {
      this.close("cancelled");
      throw new Error(this.#problem ?? "The relay does not answer. See what is wrong with: sayso doctor");
    }
  }

  async revealed(signal: AbortSignal): Promise<Revealed> {
    await this.#until(() => this.#state.step === "revealed", signal);
    return this.#state as Revealed;
  }

  async confirm(typed: string, signal: AbortSignal): Promise<DeviceView> {
    const digits = typed.normalize("NFKC").replace(/[\s\p{Pd}\p{Cf}.]/gu, "");
    if (!/^\d{6}$/.test(digits)) throw new Error("The confirmation code is six digits, as the device shows them.");
    const state = await this.revealed(signal);
    if (this.#confirming) throw new Error(closings.used);
    this.#confirming = true;
    if (digits !== state.agreement.digits) {
      this.close("digits");
      throw new Error(closings.digits);
    }
    const channel = await this.#welcome(state);
    await this.#finish(channel, signal);
    return this.#needs.devices.view(channel);
  }

  close(why: Closing): void {
    if (this.#closed) return;
    this.#closed = why;
    clearTimeout(this.#expiry);
    this.#say({ type: "closed", commitment: "offer" in this.#state ? this.#state.offer.commitment : undefined, why });
    setTimeout(() => this.#mailbox.close(), LINGER_MS).unref();
  }

  abandon(): void {
    clearTimeout(this.#expiry);
    this.#mailbox.close();
  }

  async #hear(frame: Uint8Array): Promise<void> {
    if (this.#closed) return;
    const before = this.#state;
    this.#state = await hearDevice(this.#place, before, frame);
    if (this.#closed) return;
    if (this.#state.step === "invalid") this.close("invalid");
    else if (this.#state.step === "offered") this.#say(this.#state.offer);
    // The device repeats itself until it is welcomed, so a repeat may mean that our last frame was lost.
    else if (this.#state === before) this.#say(this.#message);
    else this.#events.emit("change");
  }

  async #welcome(state: Revealed): Promise<Channel> {
    const { secrets, message } = await welcomeDevice(state);
    const now = Date.now();
    const channel = this.#needs.devices.add({
      ...secrets,
      name: oneLine(state.identity.name, 60) || "Device",
      may: this.#terms.may,
      appUrl: this.#needs.appUrl,
      relayUrl: this.#needs.relay.publicUrl,
      status: "welcomed",
      pairedAt: now,
      heardAt: now,
      heardEpoch: 0,
      epochsBegan: [now],
      notes: 0,
      settledThrough: this.#needs.feed.change,
      passkey: this.#terms.passkey ? {} : undefined,
      push: { state: "off" },
    });
    this.#say(message);
    return channel;
  }

  /** The device says "paired" only after it has been heard, so a link that it may count on is never taken back here. */
  async #finish(channel: Channel, signal: AbortSignal): Promise<void> {
    const { devices } = this.#needs;
    const lacksPasskey = (): boolean => this.#terms.passkey && !channel.link.passkey?.credential;
    const changed = (): void => void this.#events.emit("change");
    // Node 20 collects an `AbortSignal.timeout` that only `AbortSignal.any` holds, and it then never fires.
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), this.#terms.passkey ? limits.pairingMs : DEVICE_PATIENCE_MS);
    timer.unref();
    devices.on("change", changed);
    try {
      const isOver = (): boolean => channel.closed || (channel.link.status === "paired" && !lacksPasskey());
      await this.#until(isOver, AbortSignal.any([signal, patience.signal]));
      if (channel.closed) throw new Error("The device left.");
      this.close("used");
    } catch {
      this.close("cancelled");
      const { name, status } = channel.link;
      if (!channel.closed && status !== "welcomed" && !lacksPasskey()) {
        throw new Error(`${name} has its keys, but has not confirmed them. Open the app, then see: sayso devices`);
      }
      if (!channel.closed) devices.remove(channel);
      const why = status !== "welcomed" && lacksPasskey() ? "enrolled no passkey" : "did not answer";
      throw new Error(`${name} ${why}, so it was not paired. ${AGAIN}`);
    } finally {
      clearTimeout(timer);
      devices.off("change", changed);
    }
  }

  #say(message: FromDesktop | undefined): void {
    this.#message = message;
    const life = this.#closed ? CLOSED_LIFE_MS : limits.pairingMs;
    if (message) this.#mailbox.put("0", 0, sealJson(this.#place.toDevice, message), life);
    this.#events.emit("change");
  }

  async #until(isSo: () => boolean, signal: AbortSignal): Promise<void> {
    for (;;) {
      if (this.#closed) throw new Error(closings[this.#closed]);
      if (isSo()) return;
      await once(this.#events, "change", { signal });
    }
  }
}
