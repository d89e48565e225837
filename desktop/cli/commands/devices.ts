import type { Command } from "commander";
import type { DeviceView } from "../../../shared/device.ts";
import { counted, oneLine } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { callDaemon } from "../daemon.ts";
import { describePush, printDevices } from "../devices.ts";
import { isInteractive, printJson, say } from "../terminal/output.ts";
import { confirm } from "../terminal/prompts.ts";
import { withExamples } from "../usage.ts";

/** Finds a device by its name, or by the name as it is listed, in any letter case and with either apostrophe. */
async function deviceNamed(words: string[]): Promise<DeviceView> {
  const typed = words.join(" ");
  const plain = (name: string): string => oneLine(name, 48).normalize("NFKC").toLowerCase().replace(/['’]/g, "");
  const devices = await callDaemon("devices", {});
  const alike = devices.filter(({ name }) => plain(name) === plain(typed));
  const device = devices.find(({ name }) => name === typed) ?? (alike.length === 1 ? alike[0] : undefined);
  if (device) return device;
  const known = devices.map(({ name }) => `“${name}”`).join(", ");
  throw new SaysoError(`No device is named “${typed}”. ${known ? `The devices are: ${known}.` : "None is paired."}`);
}

async function remove(words: string[], options: { grants?: boolean }): Promise<void> {
  const { name, grants } = await deviceNamed(words);
  const theirs = counted(grants, "grant");
  const offer = grants > 0 && options.grants === undefined && isInteractive();
  const withGrants = offer ? await confirm(`Remove its ${theirs} too?`, true) : options.grants === true;
  await callDaemon("devices/remove", { name, grants: withGrants });
  say(`Removed ${name}${withGrants && grants > 0 ? ` and its ${theirs}` : ""}. It can answer nothing more.`);
  if (!withGrants && grants > 0) say(`It leaves ${theirs}. To see and remove grants, run: sayso grants`);
}

async function test(words: string[]): Promise<void> {
  const { name } = await deviceNamed(words);
  const device = await callDaemon("devices/test", { name }, `Waiting for ${name} to confirm the notification`);
  if (device.arrived) return say(`The notification arrived on ${name}.`);
  throw new SaysoError(
    `${name} did not confirm a notification. Push: ${describePush(device)}.\nFor the fix, run: sayso doctor`,
  );
}

export function define(command: Command): void {
  command
    .summary("list, test and remove paired devices")
    .description("Lists the paired devices.")
    .option("--json", "print the list as JSON")
    .action(async ({ json }: { json?: boolean }) =>
      json ? printJson(await callDaemon("devices", {})) : printDevices(await callDaemon("status", {})),
    );
  const removing = command
    .command("remove <name...>")
    .description("Remove a device at once. This needs neither the device nor the relay.")
    .option("--grants", "remove the grants that it made too")
    .option("--no-grants", "keep them, and do not ask")
    .action(remove);
  const testing = command
    .command("test <name...>")
    .description("Send a notification, and wait for the device to confirm it.")
    .action(test);
  const removal = { 'sayso devices remove "Pixel 9" --grants': "a lost phone, and all that it allowed for later" };
  const trial = { "sayso devices test iPhone": "" };
  withExamples(command, { "sayso devices": "", ...trial, ...removal });
  withExamples(removing, removal);
  withExamples(testing, trial);
}
