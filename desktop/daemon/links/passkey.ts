import { fromBase64, toBase64 } from "../../../shared/link/bytes.ts";
import type { Credential, DesktopLink, ProofChecker } from "../../../shared/link/desktop.ts";
import { type Enrolment, enrolmentChallenge } from "../../../shared/link/messages.ts";

/** The library is large, so it is loaded only where a device has a passkey. */
export const loadWebAuthn = (): Promise<typeof import("@simplewebauthn/server")> => import("@simplewebauthn/server");

const PUBLIC_KEY = { type: "public-key", clientExtensionResults: {} } as const;

function expecting(
  appUrl: string,
  expectedChallenge: string,
): { expectedChallenge: string; expectedOrigin: string; expectedRPID: string; requireUserVerification: true } {
  const { origin, hostname } = new URL(appUrl);
  return { expectedChallenge, expectedOrigin: origin, expectedRPID: hostname, requireUserVerification: true };
}

export async function checkEnrolment(
  link: DesktopLink,
  { id, ...response }: Enrolment,
): Promise<Credential | undefined> {
  const { verifyRegistrationResponse } = await loadWebAuthn();
  const expected = expecting(link.appUrl, await enrolmentChallenge(link.id));
  const options = { response: { ...PUBLIC_KEY, id, rawId: id, response }, ...expected };
  const credential = (await verifyRegistrationResponse(options).catch(() => {}))?.registrationInfo?.credential;
  return credential && { id: credential.id, publicKey: toBase64(credential.publicKey) };
}

/** The counter is not tracked: synced passkeys keep none, and each challenge is good for one card only. */
export function proofChecker({ appUrl }: DesktopLink): ProofChecker {
  return async (response, challenge, { id, publicKey }) => {
    const { verifyAuthenticationResponse } = await loadWebAuthn();
    const credential = { id, publicKey: fromBase64(publicKey), counter: 0 };
    const options = {
      response: { ...PUBLIC_KEY, id, rawId: id, response },
      credential,
      ...expecting(appUrl, challenge),
    };
    return (await verifyAuthenticationResponse(options).catch(() => {}))?.verified ?? false;
  };
}
