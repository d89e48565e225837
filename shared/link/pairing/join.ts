import { limits } from "../../limits.ts";
import type { Address } from "../../mailbox/address.ts";
import type { Mailbox, MailboxListener } from "../../mailbox/connection.ts";
import type { NewLink } from "../device/link.ts";
import { commit, hearDesktop } from "./device.ts";
import { type Closing, rendezvous, sealJson } from "./exchange.ts";

const AGAIN = "At the desk, run: sayso pair";
/** A desktop that is there answers at once. */
const OFFER_PATIENCE_MS = 20_000;
const RESEND_MS = 2000;

const closings: Record<Closing, string> = {
  used: `This pairing code has already been used. ${AGAIN}`,
  digits: `The digits typed at the desk were not these, so nothing was paired. ${AGAIN}`,
  expired: `This pairing code has expired. ${AGAIN}`,
  cancelled: `Pairing was cancelled at the desk. ${AGAIN}`,
  invalid: `The keys did not check out, so nothing was paired. ${AGAIN}`,
};

export interface JoinOptions {
  secret: string;
  relay: string;
  /** This device's name. */
  name: string;
  connect(address: Address, listener: MailboxListener): Mailbox;
  /** Show the digits, which the person types at the desktop of this name. */
  onDigits(digits: string, desktop: string): void;
  signal?: AbortSignal;
}

/**
 * Runs the device's side of pairing up to the welcome, or fails with a message for the person. Store the link and open
 * a session on it: pairing has succeeded once its status is `paired`.
 */
export async function join({ secret, relay, name, connect, onDigits, signal }: JoinOptions): Promise<NewLink> {
  const place = await rendezvous(secret, relay, "device");
  let state = await commit(name);
  let work = Promise.resolve();
  let silence = `The desktop does not answer: the code may have expired. ${AGAIN}`;
  let resolve: (link: NewLink) => void;
  let reject: (reason: unknown) => void;
  const welcomed = new Promise<NewLink>((...settlers) => {
    [resolve, reject] = settlers;
  });
  const fail = (message: string): void => reject(new Error(message));
  const send = (): void => {
    if (!("message" in state)) return;
    mailbox.put(`${state.step}-${state.commitment}`, 0, sealJson(place.toDesktop, state.message), limits.pairingMs);
  };
  const hear = async (frame: Uint8Array): Promise<void> => {
    const before = state;
    state = await hearDesktop(place, before, frame);
    if (state.step === "welcomed") resolve(state.link);
    else if (state.step === "closed") fail(closings[state.why]);
    else if (state.step === "revealed" && state !== before) {
      send();
      onDigits(state.agreement.digits, state.desktop);
    }
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => reject(signal.reason));
  const mailbox = connect(place.address, {
    frame: (_key, frame) => {
      work = work.then(() => hear(frame)).catch(reject);
    },
    ready: () => {
      work = work.then(send);
    },
    peer: () => {},
    down: ({ code, message }) => {
      silence = message;
      if (code === "version") fail(message);
      if (code === "noMailbox" && state.step === "committed") fail(`This code is wrong or has expired. ${AGAIN}`);
    },
  });
  const resending = setInterval(send, RESEND_MS);
  const noOffer = setTimeout(() => state.step === "committed" && fail(silence), OFFER_PATIENCE_MS);
  const noWelcome = setTimeout(() => fail(closings.expired), limits.pairingMs);
  try {
    return await welcomed;
  } finally {
    clearInterval(resending);
    clearTimeout(noOffer);
    clearTimeout(noWelcome);
    mailbox.close();
  }
}
