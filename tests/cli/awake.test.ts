import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isLinuxBatteryLow } from "../../desktop/cli/start/awake.ts";
import { startDesktop } from "../support/desktop.ts";
import { Sandbox, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { writeConfig } from "./desk.ts";
import { isRunning, pretendPlatform, standIn } from "./stand-in.ts";

// By their manual pages, both hold their lock for as long as the command after their options runs.
const runsItsCommand = `const [program, ...rest] = words.slice(words.findIndex((word) => !word.startsWith("-")));
process.exit(require("node:child_process").spawnSync(program, rest, { stdio: "inherit" }).status);`;

/** Raises a card. The returned function ends its run. */
function beBusy(desktop) {
  const { run } = desktop.ask("make");
  return () => desktop.client.call("run/end", { id: run.id });
}

test("systemd-inhibit is held while a card waits, and let go when the run ends or Sayso is killed", async () => {
  const sandbox = scratch();
  const calls = standIn(sandbox, "systemd-inhibit", runsItsCommand);
  const desktop = await startDesktop(sandbox);
  const rest = beBusy(desktop);
  const first = await until(() => calls()[0]);
  expect(first.words).toContain("--what=idle");
  expect(isRunning(first.pid)).toBe(true);
  await rest();
  await until(() => !isRunning(first.pid));

  beBusy(desktop);
  const second = await until(() => calls()[1]);
  await desktop.kill("SIGKILL");
  await until(() => !isRunning(second.pid));
});

test("where the idle lock is refused, Sayso says so", async () => {
  const sandbox = scratch();
  const calls = standIn(
    sandbox,
    "systemd-inhibit",
    'console.error("Failed to inhibit: Access denied"); process.exit(1);',
  );
  const desktop = await startDesktop(sandbox);
  beBusy(desktop);
  await desktop.daemon.prints(/may sleep while a card waits/);
  expect(calls().map(({ words }) => words[0])).toEqual(["--what=idle"]);
});

// Each waits for Sayso's next look at the battery and the setting, so they run side by side.
test.concurrent.for([
  ["the battery is low", (sandbox) => writeFileSync(join(sandbox.bin, "pmset.percent"), "9")],
  ["the user turns it off", (sandbox) => writeConfig(sandbox, '{ "keepAwake": false }')],
])("on macOS caffeinate is held, until %s", async ([, change], { expect, onTestFinished }) => {
  const sandbox = new Sandbox();
  onTestFinished(() => sandbox.close());
  pretendPlatform(sandbox, "darwin");
  const calls = standIn(sandbox, "caffeinate", runsItsCommand);
  writeFileSync(join(sandbox.bin, "pmset.percent"), "80");
  standIn(
    sandbox,
    "pmset",
    `console.log("Now drawing from 'Battery Power'\\n -InternalBattery-0 (id=1)\\t" +
      fs.readFileSync(own + ".percent") + "%; discharging; 0:31 remaining present: true");`,
  );
  const desktop = await startDesktop(sandbox);
  beBusy(desktop);
  const { words, pid } = await until(() => calls()[0]);
  expect(words[0]).toBe("-i");

  change(sandbox);
  await until(() => !isRunning(pid));
  expect((await sandbox.json("status")).waiting).toHaveLength(1);
  expect(calls()).toHaveLength(1);
});

test.each([
  [true, [{ type: "Battery", status: "Discharging", capacity: 12 }, { type: "Mains" }]],
  [false, [{ type: "Battery", status: "Charging", capacity: 12 }]],
  [false, [{ type: "Battery", status: "Discharging", capacity: 12, scope: "Device" }]],
  [false, [12, 90].map((capacity) => ({ type: "Battery", status: "Discharging", capacity }))],
  [false, []],
])("on Linux, a low battery is %s for %j", async (isLow, supplies) => {
  const { project } = scratch();
  for (const [name, files] of supplies.entries()) {
    mkdirSync(join(project, `${name}`));
    for (const [file, value] of Object.entries(files)) writeFileSync(join(project, `${name}`, file), `${value}\n`);
  }
  expect(await isLinuxBatteryLow(project)).toBe(isLow);
});
