import { type Address, tokenHash } from "../../mailbox/address.ts";
import { fromBase64, makeSigningKey, sign, toBase64 } from "../bytes.ts";
import { type NewLink, newDeviceLink } from "../device/link.ts";
import { firstKeyring } from "../keyring.ts";
import {
  type Agreement,
  agree,
  type CloseReason,
  commitmentTo,
  earlierLinkProof,
  FromDesktop,
  type FromDevice,
  type Identity,
  NAME_LENGTH,
  newKeyPair,
  openJson,
  type Rendezvous,
  Welcome,
} from "./exchange.ts";

interface Attempt {
  commitment: string;
  signingKey: CryptoKey;
  /** What the device should have in the mailbox at this step. */
  message: FromDevice;
}

/** The device's side of one attempt. Once its key is revealed it takes no other offer. */
export type DevicePairing =
  | (Attempt & { step: "committed"; identity: Identity; secretKey: string; earlier: string[] })
  | (Attempt & { step: "revealed"; agreement: Agreement; desktop: string })
  | { step: "welcomed"; link: NewLink }
  | { step: "closed"; why: CloseReason };

export async function commit(name: string, known: Address[] = []): Promise<DevicePairing> {
  const { key, secretKey } = newKeyPair();
  const { privateKey, publicKey } = await makeSigningKey();
  const identity = { key, signingKey: publicKey, name: name.trim().slice(0, NAME_LENGTH) || "Device" };
  const commitment = await commitmentTo(identity);
  const message: FromDevice = { type: "commit", commitment };
  const earlier = await Promise.all(
    known.map(async ({ token }) => earlierLinkProof(await tokenHash(token), commitment)),
  );
  return { step: "committed", commitment, signingKey: privateKey, message, identity, secretKey, earlier };
}

export async function receiveFromDesktop(
  rendezvous: Rendezvous,
  state: DevicePairing,
  frame: Uint8Array,
): Promise<DevicePairing> {
  const message = openJson(FromDesktop, rendezvous.toDevice, frame);
  if (!message || state.step === "welcomed" || state.step === "closed") return state;
  if (message.commitment && message.commitment !== state.commitment) return { step: "closed", why: "used" };
  if (message.type === "closed") return { step: "closed", why: message.why };
  const { commitment, signingKey } = state;
  if (message.type === "offer" && state.step === "committed") {
    const { identity, secretKey, earlier } = state;
    const agreement = await agree(rendezvous.secret, secretKey, message.key, identity, message);
    if (!agreement) return { step: "closed", why: "invalid" };
    const signature = toBase64(await sign(signingKey, agreement.transcript));
    const reveal: FromDevice = { type: "reveal", identity, signature, earlier };
    return { step: "revealed", commitment, signingKey, message: reveal, agreement, desktop: message.name };
  }
  if (message.type === "welcome" && state.step === "revealed") {
    const welcome = openJson(Welcome, state.agreement.welcomeKey, fromBase64(message.frame));
    if (!welcome) return state;
    const address = { ...rendezvous.address, token: welcome.token, peer: welcome.peer };
    const keyring = await firstKeyring(state.agreement.root);
    const link = newDeviceLink({ id: welcome.link, address, keyring }, state.desktop);
    return { step: "welcomed", link: { ...link, signingKey } };
  }
  return state;
}
