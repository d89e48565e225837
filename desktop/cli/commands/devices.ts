import type { Command } from "commander";
import { counted } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { callDaemon } from "../daemon.ts";
import { askWhichToKeep, callEvenIfStopped, describePush, printDevices, printDeviceTable } from "../devices.ts";
import { showMoveCodes } from "../pairing.ts";
import { isInteractive, printJson, say } from "../terminal/output.ts";
import { confirm } from "../terminal/prompts.ts";
import { withExamples } from "../usage.ts";

async function list({ json }: { json?: boolean }): Promise<void> {
  const devices = await callEvenIfStopped("devices", {});
  if (json) return printJson(devices);
  await callDaemon("status", {}).then(printDevices, () => printDeviceTable(devices));
}

async function remove(words: string[], options: { grants?: boolean }): Promise<void> {
  const { name, grants } = await callEvenIfStopped("devices/find", { name: words.join(" ") });
  const theirs = counted(grants, "grant");
  const offer = grants > 0 && options.grants === undefined && isInteractive();
  const withGrants = offer ? await confirm(`Remove its ${theirs} too?`, true) : options.grants === true;
  await callEvenIfStopped("devices/remove", { name, grants: withGrants });
  say(`Removed ${name}${withGrants && grants > 0 ? ` and its ${theirs}` : ""}. It can no longer answer cards.`);
  if (!withGrants && grants > 0) say(`Kept its ${theirs}. To see and remove grants, run: sayso grants`);
}

async function keep(words: string[]): Promise<void> {
  if (words.length > 0)
    return say(`Kept ${(await callEvenIfStopped("devices/keep", { name: words.join(" ") })).name}.`);
  const unconfirmed = (await callEvenIfStopped("devices", {})).filter((device) => device.unconfirmed);
  if (unconfirmed.length === 0) return say("No device is waiting to be confirmed.");
  if (isInteractive()) return askWhichToKeep(unconfirmed);
  const names = unconfirmed.map(({ name }) => `“${name}”`).join(", ");
  throw new SaysoError(`For each of ${names}, run: sayso devices keep NAME, or: sayso devices remove NAME`);
}

async function test(words: string[]): Promise<void> {
  const { name } = await callDaemon("devices/find", { name: words.join(" ") });
  const device = await callDaemon("devices/test", { name }, `Waiting for ${name} to confirm the notification`);
  if (device.arrived) return say(`The notification arrived on ${name}.`);
  throw new SaysoError(
    `${name} did not confirm a notification. Its notifications are: ${describePush(device)}.\nFor the fix, run: sayso doctor`,
  );
}

async function address(): Promise<void> {
  const devices = await callDaemon("devices", {});
  showMoveCodes(devices);
  if (!devices.some(({ moveCode }) => moveCode)) say("No device is waiting for a new address.");
}

export function define(command: Command): void {
  command
    .summary("list, test and remove paired devices")
    .description("Lists the paired devices.")
    .option("--json", "print the list as JSON")
    .action(list);
  const removing = command
    .command("remove <name...>")
    .description("Remove a device at once. This works with Sayso stopped, and needs neither the device nor the relay.")
    .option("--grants", "also remove the grants that it made")
    .option("--no-grants", "keep its grants, without asking")
    .action(remove);
  const keeping = command
    .command("keep [name...]")
    .description("After Sayso's state was restored or copied, say which devices are still yours.")
    .action(keep);
  withExamples(keeping, { "sayso devices keep": "asks about each", "sayso devices keep iPhone": "" });
  const testing = command
    .command("test <name...>")
    .description("Send a notification, and wait for the device to confirm it.")
    .action(test);
  const moving = command
    .command("address")
    .description("Show Sayso's new address as a QR code, for each device that still uses the old one.")
    .action(address);
  withExamples(moving, { "sayso devices address": "" });
  const removal = { 'sayso devices remove "Pixel 9" --grants': "a lost phone, and the grants that it made" };
  const trial = { "sayso devices test iPhone": "" };
  withExamples(command, { "sayso devices": "", ...trial, ...removal });
  withExamples(removing, removal);
  withExamples(testing, trial);
}
