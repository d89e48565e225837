import { once } from "node:events";
import type { DeviceView } from "../../../shared/device.ts";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { Client } from "../../client/client.ts";
import { SaysoError } from "../../client/error.ts";
import { whileChecking } from "../daemon.ts";
import { describeMove } from "../devices.ts";
import { exit, statusOf } from "../exit.ts";
import {
  cancelPairing,
  confirmPairing,
  promptForDigits,
  readLine,
  showInvitation,
  showMoveCodes,
  waitForTap,
  watchInvitation,
} from "../pairing.ts";
import { ScriptRun } from "../script.ts";
import { isInteractive, say } from "../terminal/output.ts";
import { explainMissingCommand } from "./command.ts";

const FIRST_CARD_MS = 10 * 60_000;
const greeting = "Hello from Sayso";

/**
 * The digits may come on standard input, or through `sayso pair --finish`. If the input is a terminal and the output
 * is not, this may be a background job, which reading the terminal would suspend.
 */
async function digitsWithoutTerminal(id: string, device: string, signal: AbortSignal): Promise<string> {
  say(`“${device}” shows six digits. To finish, run: echo DIGITS | sayso pair --finish=${id}`);
  const line = process.stdin.isTTY ? undefined : await readLine(signal);
  return line ?? once(signal, "abort").then(() => Promise.reject(signal.reason));
}

/** Shows a pairing link. Resolves to nothing if a device pairs through another link first. */
async function pairFirstDevice(client: Client, stopped: AbortSignal): Promise<DeviceView | undefined> {
  const known = new Set((await client.call("devices", {})).map(({ pairedAt }) => pairedAt));
  const newDevice = async (): Promise<DeviceView | undefined> =>
    (await client.call("devices", {})).find(({ pairedAt }) => !known.has(pairedAt));
  const invitation = await client.call("pair/start", { may: "always", passkey: false }, stopped);
  const { id } = invitation;
  const ended = watchInvitation(client, id);
  showInvitation(invitation);

  const pairedElsewhere = new SaysoError(
    "A device has paired through another link, so the link above no longer works.",
  );
  const readDigits = (name: string, signal: AbortSignal): Promise<string> =>
    isInteractive() ? promptForDigits(name, signal) : digitsWithoutTerminal(id, name, signal);
  const throwIfPaired = async (): Promise<void> => {
    if (await newDevice()) throw pairedElsewhere;
  };
  let tapped = false;
  try {
    const name = await whileChecking(throwIfPaired, (signal) => waitForTap(client, id, signal), stopped);
    tapped = true;
    const digits = await readDigits(name, AbortSignal.any([stopped, ended]));
    return await confirmPairing(client, { id, digits }, name, stopped);
  } catch (error) {
    await cancelPairing(client, id);
    // `sayso pair --finish` may have taken the digits.
    const finished = tapped && !isInteractive() && (await newDevice());
    if (finished) return finished;
    if (error !== pairedElsewhere) throw error;
    return void say(pairedElsewhere.message);
  }
}

/** A real card, sent all the way to the device, for a command that does no harm. */
async function sendFirstCard(client: Client, device: DeviceView): Promise<void> {
  say(`Paired with ${device.name}.\n\nA test card is on its way to it. Tap Allow once.`);
  const script = new ScriptRun("Sayso", "This is a test card, from no agent.", client);
  const request = {
    kind: "command",
    // The card says why it offers no grant: "This test card always asks."
    tool: "This test card",
    command: `echo '${greeting}'`,
    says: "This is a test. An agent's requests will look like this one.",
    policy: "alwaysAsk",
  } as const;
  await script
    .ask(request, { wanted: "allow", timeout: FIRST_CARD_MS }, () =>
      say(`${greeting}\nThat was a complete approval, from request to answer.`),
    )
    .catch((error) => {
      if (statusOf(error) !== exit.refused) throw error;
      say(`${messageOf(error)}\nNothing ran. An agent would have been told why.`);
    })
    .finally(() => script.end());
}

export async function pairAndSendTestCard(client: Client, signal: AbortSignal): Promise<void> {
  const device = await pairFirstDevice(client, signal);
  if (device) await sendFirstCard(client, device);
}

/** Resolves to true if no device can reach this desktop. It also shows the new address for devices without push. */
export async function needsDevice(client: Client): Promise<boolean> {
  const status = await client.call("status", {});
  showMoveCodes(status.devices.filter(({ push }) => push.state !== "on"));
  const unreachable = status.devices.flatMap((device) => (!device.moveCode && describeMove(device, status)) || []);
  if (unreachable.length < status.devices.length) return false;
  for (const { text } of unreachable) say(text);
  return true;
}

/** For a start without the guide: shows a pairing link if no device can reach this desktop. */
export async function offerPairing(home: Home, signal: AbortSignal): Promise<void> {
  const client = new Client(home);
  if (!(await needsDevice(client))) return;
  await explainMissingCommand();
  await pairAndSendTestCard(client, signal);
}
