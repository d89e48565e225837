import { tokenHash } from "../../mailbox/address.ts";
import { fromBase64, randomBytes, randomId, toBase64, verifierFor } from "../bytes.ts";
import type { LinkSecrets } from "../desktop.ts";
import { firstKeyring } from "../keyring.ts";
import {
  type Agreement,
  agree,
  commitmentTo,
  type FromDesktop,
  FromDevice,
  type Identity,
  newKeyPair,
  type Offer,
  openJson,
  type Rendezvous,
  sealJson,
  type Welcome,
} from "./exchange.ts";

/** The desktop's side of one attempt. It only ever moves forward. */
export type DesktopPairing =
  | { step: "waiting"; name: string }
  | { step: "offered"; offer: Offer; secretKey: string }
  | { step: "revealed"; offer: Offer; identity: Identity; agreement: Agreement; earlier: string[] }
  | { step: "invalid" | "left"; offer: Offer };

export type Revealed = Extract<DesktopPairing, { step: "revealed" }>;

export async function receiveFromDevice(
  rendezvous: Rendezvous,
  state: DesktopPairing,
  frame: Uint8Array,
): Promise<DesktopPairing> {
  const message = openJson(FromDevice, rendezvous.toDesktop, frame);
  if (message?.type === "commit" && state.step === "waiting") {
    const { key, secretKey } = newKeyPair();
    const offer: Offer = { type: "offer", commitment: message.commitment, key, name: state.name };
    return { step: "offered", offer, secretKey };
  }
  if (message?.type === "reveal" && state.step === "offered") {
    const { identity, signature, earlier = [] } = message;
    const { offer, secretKey } = state;
    if ((await commitmentTo(identity)) !== offer.commitment) return state;
    const agreement = await agree(rendezvous.secret, secretKey, identity.key, identity, offer);
    const signed = agreement && (await verifierFor(identity.signingKey)(fromBase64(signature), agreement.transcript));
    return agreement && signed ? { step: "revealed", offer, identity, agreement, earlier } : { step: "invalid", offer };
  }
  if (message?.type === "cancel" && "offer" in state && message.commitment === state.offer.commitment) {
    return { step: "left", offer: state.offer };
  }
  return state;
}

/** Makes the permanent link, once the person has typed the right digits. The desktop forgets the device's token. */
export async function welcomeDevice(state: Revealed): Promise<{ secrets: LinkSecrets; message: FromDesktop }> {
  const [token, deviceToken] = [toBase64(randomBytes(32)), toBase64(randomBytes(32))];
  const welcome: Welcome = { link: randomId(), token: deviceToken, peer: await tokenHash(token) };
  const frame = toBase64(sealJson(state.agreement.welcomeKey, welcome));
  return {
    secrets: {
      id: welcome.link,
      token,
      peer: await tokenHash(deviceToken),
      signingKey: state.identity.signingKey,
      keyring: await firstKeyring(state.agreement.root),
    },
    message: { type: "welcome", commitment: state.offer.commitment, frame },
  };
}
