import { createInterface } from "node:readline";
import encodeQR from "qr";
import type { DeviceView } from "../../shared/device.ts";
import type { Params, Results } from "../../shared/socket.ts";
import type { Client } from "../client/client.ts";
import { heading, paint, say, withSpinner } from "./terminal/output.ts";
import { askText } from "./terminal/prompts.ts";

export function drawQr(text: string): string[] {
  return encodeQR(text, "ascii", { ecc: "low", border: 2 }).trimEnd().split("\n");
}

function printQr(text: string): void {
  const lines = drawQr(text);
  // The blocks are the code's light squares, so on a light theme it would come out inverted.
  const whiteOnBlack = (line: string): string => `\x1b[97;40m${line}\x1b[0m`;
  console.log((process.stdout.isTTY && process.stdout.hasColors() ? lines.map(whiteOnBlack) : lines).join("\n"));
}

const waysToReachPhone = `A phone needs an HTTPS address. Any one of these gives you one:
  sayso deploy --temporary          no account; claim it within an hour to keep it
  sayso deploy                      your Cloudflare account; a permanent address
  sayso start --tunnel tailscale    your tailnet; a permanent address
  sayso start --tunnel cloudflared  no account; a new address at each start
  sayso start --public-url URL      your own reverse proxy`;

export function showInvitation({ url, code, reachable }: Results["pair/start"]): void {
  heading(reachable ? "To pair, scan this with your phone, or open the link:" : "To pair, open this link:");
  if (reachable) printQr(url);
  console.log(`\n  ${paint("cyan", url)}\n`);
  say(`Or type this code in the app: ${code}\nIt is valid for ten minutes and one attempt.\n`);
  if (reachable) say("On an iPhone or iPad, first add the app to the Home Screen, and pair from there.\n");
  else say(`Only a browser on this computer can open that link, so there is no QR code.\n${waysToReachPhone}\n`);
}

export async function promptForDigits(device: string, signal: AbortSignal): Promise<string> {
  const digitsIn = (text: string): string => text.normalize("NFKC").replace(/\D/g, "");
  const problem = (text: string): string | undefined =>
    digitsIn(text).length === 6 ? undefined : "Type the six digits that the device shows.";
  return digitsIn(await askText(`“${device}” shows a confirmation code. Type its six digits:`, { problem, signal }));
}

/** The first line of standard input that is not blank, or nothing if it ends first. */
export async function readLine(signal: AbortSignal): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, signal });
  try {
    for await (const line of lines) if (line.trim()) return line;
  } finally {
    lines.close();
    process.stdin.destroy();
  }
  signal.throwIfAborted();
  return undefined;
}

/** Resolves to the device's name once it shows its digits. */
export async function waitForTap(client: Client, id: string, signal: AbortSignal): Promise<string> {
  return (await withSpinner("Waiting for you to tap Pair", client.call("pair/wait", { id }, signal))).name;
}

/**
 * The signal aborts, with the reason, when the invitation ends. The daemon cancels the invitation if this process dies
 * first, so that the device does not go on showing its digits.
 */
export function watchInvitation(client: Client, id: string): AbortSignal {
  const ended = new AbortController();
  client.call("pair/watch", { id }).then(
    () => ended.abort(),
    (error) => ended.abort(error),
  );
  return ended.signal;
}

export function confirmPairing(
  client: Client,
  typed: Params<"pair/confirm">,
  device: string,
  signal: AbortSignal,
  passkey = false,
): Promise<DeviceView> {
  const awaited = passkey ? `you to tap Create passkey on ${device}` : `${device} to finish`;
  return withSpinner(`Waiting for ${awaited}`, client.call("pair/confirm", typed, signal));
}

/** A link that nobody waits on would leave a device showing digits for ever. */
export async function cancelPairing(client: Client, id: string): Promise<void> {
  await client.call("pair/cancel", { id }).catch(() => {});
}

export function showMoveCodes(devices: DeviceView[]): void {
  for (const { name, moveCode } of devices) {
    if (!moveCode) continue;
    heading(`To give ${name} the new address, open Sayso there, tap Scan new address, and scan this:`);
    printQr(moveCode);
    say(`\nOr paste this there: ${moveCode}\n`);
  }
}
