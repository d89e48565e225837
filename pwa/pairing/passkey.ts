import { fromBase64, randomBytes, toBase64 } from "../../shared/link/bytes.ts";
import type { Prover } from "../../shared/link/device/exchange.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { type Enrolment, enrolmentChallenge } from "../../shared/link/messages.ts";

const ES256 = -7;
const RS256 = -257;

const NEEDS_HOST_NAME =
  "Passkeys need the app at a host name, not at an IP address. At the desk, run sayso pair again, and open the exact link that it prints.";

const encode = (buffer: ArrayBuffer): string => toBase64(new Uint8Array(buffer));

async function ask(request: () => Promise<Credential | null>): Promise<PublicKeyCredential> {
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Pair it without --passkey.");
  try {
    return (await request()) as PublicKeyCredential;
  } catch (error) {
    const { name } = error as DOMException;
    if (name === "NotAllowedError") throw new Error("The passkey was not confirmed, so nothing was sent.");
    if (name === "SecurityError") throw new Error(NEEDS_HOST_NAME);
    throw error;
  }
}

export async function createPasskey({ id, desktop }: DeviceLink): Promise<Enrolment> {
  const name = `${desktop.device} for ${desktop.name}`;
  const publicKey: PublicKeyCredentialCreationOptions = {
    challenge: fromBase64(await enrolmentChallenge(id)),
    rp: { name: "Sayso" },
    user: { id: randomBytes(16), name, displayName: name },
    pubKeyCredParams: [ES256, RS256].map((alg) => ({ type: "public-key", alg })),
    authenticatorSelection: { userVerification: "required", residentKey: "discouraged" },
  };
  const credential = await ask(() => navigator.credentials.create({ publicKey }));
  const { clientDataJSON, attestationObject } = credential.response as AuthenticatorAttestationResponse;
  return { id: credential.id, clientDataJSON: encode(clientDataJSON), attestationObject: encode(attestationObject) };
}

export const prove: Prover = async (challenge, credential) => {
  const publicKey: PublicKeyCredentialRequestOptions = {
    challenge: fromBase64(challenge),
    allowCredentials: [{ type: "public-key", id: fromBase64(credential) }],
    userVerification: "required",
  };
  const { response } = await ask(() => navigator.credentials.get({ publicKey }));
  const { authenticatorData, clientDataJSON, signature } = response as AuthenticatorAssertionResponse;
  return {
    authenticatorData: encode(authenticatorData),
    clientDataJSON: encode(clientDataJSON),
    signature: encode(signature),
  };
};
