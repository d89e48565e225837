import type { DesktopLink, ProofChecker } from "../../../shared/link/desktop.ts";

/** The WebAuthn library is large, so it is loaded only where a device has a passkey. */
export const loadPasskeys = (): Promise<typeof import("./passkey.ts")> => import("./passkey.ts");

export function proofChecker({ appUrl }: DesktopLink): ProofChecker {
  return async (...proof) => (await loadPasskeys()).checkProof(appUrl, ...proof);
}
