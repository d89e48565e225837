import type { TemporaryDeployment } from "../../daemon/settings.ts";

export const minutesLeft = (claimBy: number): number => Math.ceil((claimBy - Date.now()) / 60_000);

const TIME_IS_UP = "The time to claim the temporary address is up. Sayso is checking whether it was claimed.";

export const countdown = (claimBy: number): string =>
  `This address is temporary. Unless you claim it within ${minutesLeft(claimBy)} min, it is deleted and its devices are removed.`;

/** It leaves the link out, since whoever has that can take the address. */
export function describeCountdown(claimBy: number): string {
  return claimBy > Date.now() ? `${countdown(claimBy)} For the link, run: sayso deploy --claim` : TIME_IS_UP;
}

export function describeClaim({ claimBy, unclaimed }: TemporaryDeployment): string {
  const how = "To keep it, open this link, and sign in or sign up for free. Do not share the link:";
  return claimBy > Date.now() ? `${countdown(claimBy)}\n${how}\n  ${unclaimed?.link}` : TIME_IS_UP;
}
