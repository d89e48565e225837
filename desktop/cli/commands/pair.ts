import { isIP } from "node:net";
import type { Command } from "commander";
import { type AccessLevel, accessLevels } from "../../../shared/mode.ts";
import { isLoopback } from "../../../shared/url.ts";
import { Client } from "../../client/client.ts";
import { SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { callDaemon } from "../daemon.ts";
import { interruptible } from "../exit.ts";
import {
  cancelPairing,
  confirmPairing,
  promptForDigits,
  readLine,
  showInvitation,
  waitForTap,
  watchInvitation,
} from "../pairing.ts";
import { isInteractive, printJson, say } from "../terminal/output.ts";
import { oneOf, withExamples } from "../usage.ts";

interface Options {
  may: AccessLevel;
  passkey?: boolean;
  json?: boolean;
  finish?: string;
}

/** Browsers tie a passkey to a host name, and refuse to make one for an IP address. */
async function checkPasskeysWork(): Promise<void> {
  const { appUrl } = await callDaemon("status", {});
  if (!isIP(new URL(appUrl).hostname.replace(/^\[|\]$/g, ""))) return;
  const example = isLoopback(appUrl) ? "localhost" : "a domain or a Tailscale name";
  throw new SaysoError(
    `Passkeys do not work at an IP address, and the app is at ${appUrl}.\n` +
      `Start Sayso with an address that has a host name, such as ${example}, or pair without --passkey.`,
  );
}

async function invite({ may, passkey = false, json }: Options): Promise<string> {
  if (passkey) await checkPasskeysWork();
  const invitation = await callDaemon("pair/start", { may, passkey }, "Reaching the relay");
  if (json) printJson({ url: invitation.url, code: invitation.code });
  else showInvitation(invitation);
  return invitation.id;
}

async function pair(options: Options): Promise<void> {
  const id = options.finish ?? (await invite(options));
  const prompted = isInteractive() && !options.json;
  if (!prompted && !options.json) say("Type the six digits that the device shows, and press Enter.");
  const client = new Client(findHome());
  // With --finish, the invitation belongs to the `sayso start` that printed it.
  const ended = options.finish ? undefined : watchInvitation(client, id);
  const device = await interruptible(async (signal) => {
    const name = await waitForTap(client, id, signal);
    const typing = ended ? AbortSignal.any([signal, ended]) : signal;
    const digits = await (prompted ? promptForDigits(name, typing) : readLine(typing));
    if (!digits) throw new SaysoError("Standard input ended before the six digits. Nothing was paired.");
    return confirmPairing(client, { id, digits }, name, signal, options.passkey);
  }).catch(async (error) => {
    if (!options.finish) await cancelPairing(client, id);
    throw error;
  });
  if (options.json) return;
  say(`Paired with ${device.name}.`);
  if (device.may !== "view" && !options.finish) say("To try it, run: sayso run -- echo hello");
}

export function define(command: Command): void {
  command
    .summary("pair a phone, a tablet or a browser")
    .description("Shows a link, a QR code and a code. The device then shows six digits, which you type here.")
    .option(
      "--may <scope>",
      "view (cannot answer), once (cannot make grants), session (session grants only) or always",
      oneOf(accessLevels),
      "always",
    )
    .option("--passkey", "require the device's passkey for every answer except a plain Deny")
    .option("--json", 'print one line, {"url","code"}, and read the six digits from standard input')
    .addOption(
      command
        .createOption("--finish <id>", "finish a pairing that `sayso start` began without a terminal")
        .conflicts(["may", "passkey"]),
    )
    .action(pair);
  withExamples(command, {
    "sayso pair": "",
    "sayso pair --may once --passkey": "a device that cannot make grants, and needs its passkey to answer",
    "sayso pair --may view": "a device that shows cards, but cannot answer them",
  });
}
