import { EventEmitter, once } from "node:events";
import type { DeviceView } from "../../../shared/device.ts";
import { limits } from "../../../shared/limits.ts";
import { randomId } from "../../../shared/link/bytes.ts";
import type { DesktopLink } from "../../../shared/link/desktop.ts";
import { invitationCode, invitationUrl } from "../../../shared/link/pairing/code.ts";
import {
  type DesktopPairing,
  type Revealed,
  receiveFromDevice,
  welcomeDevice,
} from "../../../shared/link/pairing/desktop.ts";
import {
  type CloseReason,
  earlierLinkProof,
  type FromDesktop,
  GONE_MS,
  type Rendezvous,
  rendezvous,
  sealJson,
} from "../../../shared/link/pairing/exchange.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import type { Params, Results } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Feed } from "../feed.ts";
import type { Channel, Connect } from "./channel.ts";
import type { Devices } from "./devices.ts";
import type { Views } from "./views.ts";

interface PairingDependencies {
  connect: Connect;
  relay: { url: string; publicUrl: string };
  appUrl: string;
  feed: Feed;
  devices: Devices;
  views: Views;
}

const AGAIN = "Try again with: sayso pair";
const RELAY_TIMEOUT_MS = 15_000;
const DEVICE_TIMEOUT_MS = 60_000;
/** How long the message that an invitation is over stays in its mailbox, for whoever opens its link late. */
const CLOSED_LIFE_MS = 60 * 60_000;
const LINGER_MS = 5000;

const closeMessages: Record<CloseReason, string> = {
  used: `This invitation has been used. ${AGAIN}`,
  digits: `Those are not the digits that the device shows, so nothing was paired. ${AGAIN}`,
  expired: `Pairing was not finished within ten minutes. ${AGAIN}`,
  cancelled: "Pairing was cancelled.",
  left: `The device cancelled or was disconnected, so nothing was paired. ${AGAIN}`,
  invalid: `The device's keys were not valid, so nothing was paired. ${AGAIN}`,
};

/** One attempt at pairing, on its own short-lived mailbox. */
class Invitation {
  readonly id = randomId();
  readonly expiresAt = Date.now() + limits.pairingMs;
  readonly #needs: PairingDependencies;
  readonly #rendezvous: Rendezvous;
  readonly #terms: Params<"pair/start">;
  readonly #mailbox: Mailbox;
  readonly #events = new EventEmitter();
  readonly #expiry: NodeJS.Timeout;
  #state: DesktopPairing;
  #work: Promise<void> = Promise.resolve();
  /** The one message that the mailbox should hold. */
  #message?: FromDesktop;
  #closed?: CloseReason;
  #confirming = false;
  #ready = false;
  #problem?: string;
  #deviceGone?: NodeJS.Timeout;
  #channel?: Channel;

  constructor(needs: PairingDependencies, keys: Rendezvous, terms: Params<"pair/start">) {
    this.#needs = needs;
    this.#rendezvous = keys;
    this.#terms = terms;
    this.#state = { step: "waiting", name: needs.views.name };
    this.#expiry = setTimeout(() => this.close("expired"), limits.pairingMs).unref();
    this.#mailbox = needs.connect(keys.address, {
      frame: (_key, frame) => {
        this.#work = this.#work.then(() => this.#receive(frame)).catch(() => this.close("invalid"));
      },
      ready: () => {
        this.#ready = true;
        this.#send(this.#message);
      },
      peer: (online) => {
        this.#watchDevice(online);
        if (online) this.#send(this.#message);
      },
      down: ({ code, message }) => {
        this.#problem = message;
        this.#watchDevice(false);
        if (!this.#ready && code !== "unreachable" && code !== "busy") this.close("cancelled");
      },
    });
  }

  /** Resolves once a device could find the mailbox. */
  async opened(): Promise<void> {
    try {
      await this.#until(() => this.#ready, AbortSignal.timeout(RELAY_TIMEOUT_MS));
    } catch {
      this.close("cancelled");
      throw new Error(this.#problem ?? "The relay does not answer. See what is wrong with: sayso doctor");
    }
  }

  async revealed(signal: AbortSignal): Promise<Revealed> {
    await this.#until(() => this.#state.step === "revealed", signal);
    return this.#state as Revealed;
  }

  /** Resolves once a device is paired, and rejects if the invitation ends otherwise. A caller that hangs up cancels it. */
  async watch(signal: AbortSignal): Promise<void> {
    try {
      await this.#until(() => false, signal);
    } catch (error) {
      // Once the digits are in, the caller has no more need to watch.
      if (!this.#confirming) this.close("cancelled");
      if (this.#closed !== "used") throw error;
    }
  }

  async confirm(typed: string, signal: AbortSignal): Promise<DeviceView> {
    const digits = typed.normalize("NFKC").replace(/[\s\p{Pd}\p{Cf}.]/gu, "");
    if (!/^\d{6}$/.test(digits)) throw new Error("The confirmation code is six digits, as the device shows them.");
    const state = await this.revealed(signal);
    if (this.#confirming) throw new Error(closeMessages.used);
    this.#confirming = true;
    if (digits !== state.agreement.digits) {
      this.close("digits");
      throw new Error(closeMessages.digits);
    }
    const channel = await this.#welcome(state);
    this.#channel = channel;
    await this.#finish(channel, signal);
    return this.#needs.devices.view(channel);
  }

  close(why: CloseReason): void {
    if (this.#closed) return;
    this.#closed = why;
    clearTimeout(this.#expiry);
    this.#send({ type: "closed", commitment: "offer" in this.#state ? this.#state.offer.commitment : undefined, why });
    setTimeout(() => this.#mailbox.close(), LINGER_MS).unref();
  }

  shutDown(): void {
    this.close("cancelled");
    this.#mailbox.close();
  }

  /** A device that has moved on to its permanent mailbox leaves this one, which is not a failure. */
  #watchDevice(online: boolean): void {
    if (online) {
      clearTimeout(this.#deviceGone);
      this.#deviceGone = undefined;
      return;
    }
    if (this.#state.step === "waiting") return;
    this.#deviceGone ??= setTimeout(() => {
      if ((this.#channel?.link.status ?? "welcomed") === "welcomed") this.close("left");
    }, GONE_MS).unref();
  }

  async #earlierLink({ earlier, offer }: Revealed): Promise<DesktopLink | undefined> {
    for (const { link } of this.#needs.devices.channels()) {
      if (earlier.includes(await earlierLinkProof(link.peer, offer.commitment))) return link;
    }
    return undefined;
  }

  async #receive(frame: Uint8Array): Promise<void> {
    if (this.#closed) return;
    const before = this.#state;
    this.#state = await receiveFromDevice(this.#rendezvous, before, frame);
    if (this.#closed) return;
    if (this.#state.step === "invalid" || this.#state.step === "left") this.close(this.#state.step);
    else if (this.#state.step === "offered") this.#send(this.#state.offer);
    // The device repeats itself until it is welcomed, so a repeat may mean that our last frame was lost.
    else if (this.#state === before) this.#send(this.#message);
    else this.#events.emit("change");
  }

  async #welcome(state: Revealed): Promise<Channel> {
    const { secrets, message } = await welcomeDevice(state);
    const now = Date.now();
    const channel = this.#needs.devices.add(
      {
        ...secrets,
        name: oneLine(state.identity.name, 60) || "Device",
        may: this.#terms.may,
        appUrl: this.#needs.appUrl,
        relayUrl: this.#needs.relay.publicUrl,
        status: "welcomed",
        pairedAt: now,
        lastSeenAt: now,
        lastSeenEpoch: 0,
        epochsBegan: [now],
        notes: 0,
        outcomesThrough: this.#needs.feed.change,
        passkey: this.#terms.passkey ? {} : undefined,
        push: { state: "off" },
      },
      await this.#earlierLink(state),
    );
    this.#send(message);
    return channel;
  }

  /** Waits for the device to confirm. A link that has carried a message is kept, since the device may show it as paired. */
  async #finish(channel: Channel, signal: AbortSignal): Promise<void> {
    const { devices } = this.#needs;
    const lacksPasskey = (): boolean => this.#terms.passkey && !channel.link.passkey?.credential;
    const changed = (): void => void this.#events.emit("change");
    // Node 20 collects an `AbortSignal.timeout` that only `AbortSignal.any` holds, and it then never fires.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), this.#terms.passkey ? limits.pairingMs : DEVICE_TIMEOUT_MS);
    timer.unref();
    devices.on("change", changed);
    try {
      const isOver = (): boolean => channel.closed || (channel.link.status === "paired" && !lacksPasskey());
      await this.#until(isOver, AbortSignal.any([signal, timeout.signal]));
      if (channel.closed) throw new Error("The device left.");
      this.close("used");
    } catch {
      this.close("cancelled");
      const { name, status } = channel.link;
      if (!channel.closed && status !== "welcomed" && !lacksPasskey()) {
        throw new Error(`${name} has its keys, but has not confirmed them. Open the app, then see: sayso devices`);
      }
      if (!channel.closed) devices.unlink(channel);
      const why = status !== "welcomed" && lacksPasskey() ? "enrolled no passkey" : "did not answer";
      throw new Error(`${name} ${why}, so it was not paired. ${AGAIN}`);
    } finally {
      clearTimeout(timer);
      devices.off("change", changed);
    }
  }

  #send(message: FromDesktop | undefined): void {
    this.#message = message;
    const life = this.#closed ? CLOSED_LIFE_MS : limits.pairingMs;
    if (message) this.#mailbox.put("0", 0, sealJson(this.#rendezvous.toDevice, message), life);
    this.#events.emit("change");
  }

  async #until(isDone: () => boolean, signal: AbortSignal): Promise<void> {
    for (;;) {
      if (this.#closed) throw new Error(closeMessages[this.#closed]);
      if (isDone()) return;
      await once(this.#events, "change", { signal });
    }
  }
}

/** The open invitations. They live in memory alone, so a restart ends them. */
export class Invitations {
  readonly #needs: PairingDependencies;
  readonly #invitations = new Map<string, Invitation>();

  constructor(needs: PairingDependencies) {
    this.#needs = needs;
  }

  async start(terms: Params<"pair/start">): Promise<Results["pair/start"]> {
    const { appUrl, relay } = this.#needs;
    const secret = randomId();
    const invitation = new Invitation(this.#needs, await rendezvous(secret, relay.url, "desktop"), terms);
    const { id, expiresAt } = invitation;
    this.#invitations.set(id, invitation);
    setTimeout(() => this.#invitations.delete(id), 2 * limits.pairingMs).unref();
    await invitation.opened();
    const invited = { secret, relay: relay.publicUrl === appUrl ? undefined : relay.publicUrl };
    const reachable = !isLoopback(appUrl) && !isLoopback(relay.publicUrl);
    return { id, url: invitationUrl(appUrl, invited), code: invitationCode(invited), reachable, expiresAt };
  }

  get(id: string): Invitation {
    const invitation = this.#invitations.get(id);
    if (!invitation) throw new Error("That invitation is over. Make another with: sayso pair");
    return invitation;
  }

  close(): void {
    for (const invitation of this.#invitations.values()) invitation.shutDown();
  }
}
