import { limits } from "../../limits.ts";
import type { Address } from "../../mailbox/address.ts";
import type { Mailbox, MailboxListener } from "../../mailbox/connection.ts";
import type { NewLink } from "../device/link.ts";
import { commit, receiveFromDesktop } from "./device.ts";
import { type CloseReason, GONE_MS, rendezvous, sealJson } from "./exchange.ts";

const AGAIN = "At the desk, run: sayso pair";
/** A desktop that is there answers at once. */
const OFFER_TIMEOUT_MS = 20_000;
const RESEND_MS = 2000;

const closeMessages: Record<CloseReason, string> = {
  used: `This pairing code has already been used. ${AGAIN}`,
  digits: `The digits typed at the desk were not these, so nothing was paired. ${AGAIN}`,
  expired: `This pairing code has expired. ${AGAIN}`,
  cancelled: `Pairing was cancelled at the desk. ${AGAIN}`,
  left: `This device was disconnected, so the desk gave up. ${AGAIN}`,
  invalid: `The keys did not check out, so nothing was paired. ${AGAIN}`,
};

export interface JoinOptions {
  secret: string;
  relay: string;
  /** This device's name. */
  name: string;
  /** The links that it already has. A desktop that it has one with lets it keep its name and its grants. */
  known?: { address: Address }[];
  connect(address: Address, listener: MailboxListener): Mailbox;
  /** Show the digits, which the person types at the desktop of this name. */
  onDigits(digits: string, desktop: string): void;
  signal?: AbortSignal;
}

/**
 * Runs the device's side of pairing up to the welcome, or fails with a message for the person. Store the link and open
 * a session on it: pairing has succeeded once its status is `paired`.
 */
export async function join(options: JoinOptions): Promise<NewLink> {
  const { secret, relay, name, known = [], connect, onDigits, signal } = options;
  const pairing = await rendezvous(secret, relay, "device");
  let state = await commit(
    name,
    known.map(({ address }) => address),
  );
  let work = Promise.resolve();
  let timeoutMessage = `The desktop does not answer: the code may have expired. ${AGAIN}`;
  let resolve: (link: NewLink) => void;
  let reject: (reason: unknown) => void;
  const welcomed = new Promise<NewLink>((...settlers) => {
    [resolve, reject] = settlers;
  });
  const fail = (message: string): void => reject(new Error(message));
  const send = (): void => {
    if (!("message" in state)) return;
    mailbox.put(`${state.step}-${state.commitment}`, 0, sealJson(pairing.toDesktop, state.message), limits.pairingMs);
  };
  const receive = async (frame: Uint8Array): Promise<void> => {
    const before = state;
    state = await receiveFromDesktop(pairing, before, frame);
    if (state.step === "welcomed") resolve(state.link);
    else if (state.step === "closed") fail(closeMessages[state.why]);
    else if (state.step === "revealed" && state !== before) {
      send();
      onDigits(state.agreement.digits, state.desktop);
    }
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => {
    if ("commitment" in state) {
      const cancel = sealJson(pairing.toDesktop, { type: "cancel", commitment: state.commitment });
      mailbox.put(`cancel-${state.commitment}`, 0, cancel, limits.pairingMs);
    }
    reject(signal.reason);
  });
  let desktopGone: ReturnType<typeof setTimeout> | undefined;
  const watchDesktop = (online: boolean): void => {
    if (online) {
      clearTimeout(desktopGone);
      desktopGone = undefined;
    } else if (state.step === "revealed") {
      desktopGone ??= setTimeout(
        () => fail(`The desktop can no longer be reached, so nothing was paired. ${AGAIN}`),
        GONE_MS,
      );
    }
  };
  const mailbox = connect(pairing.address, {
    frame: (_key, frame) => {
      work = work.then(() => receive(frame)).catch(reject);
    },
    ready: () => {
      work = work.then(send);
    },
    peer: watchDesktop,
    down: ({ code, message }) => {
      timeoutMessage = message;
      watchDesktop(false);
      if (code === "version") fail(message);
      if (code === "noMailbox" && state.step === "committed") fail(`This code is wrong or has expired. ${AGAIN}`);
    },
  });
  const resending = setInterval(send, RESEND_MS);
  const noOffer = setTimeout(() => state.step === "committed" && fail(timeoutMessage), OFFER_TIMEOUT_MS);
  const noWelcome = setTimeout(() => fail(closeMessages.expired), limits.pairingMs);
  try {
    return await welcomed;
  } finally {
    clearInterval(resending);
    clearTimeout(desktopGone);
    clearTimeout(noOffer);
    clearTimeout(noWelcome);
    mailbox.close();
  }
}
