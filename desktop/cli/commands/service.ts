import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { Client } from "../../client/client.ts";
import { SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { installed } from "../installed.ts";
import { launchd } from "../service/launchd.ts";
import type { ServiceSystem } from "../service/system.ts";
import { systemd } from "../service/systemd.ts";
import { say, withSpinner } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

const START_MS = 30_000;

function findSystem(): ServiceSystem {
  if (process.platform === "linux") return systemd;
  if (process.platform === "darwin") return launchd;
  throw new SaysoError(
    "Sayso installs a service for systemd and launchd only. On Windows, run this as an administrator:\n" +
      `  schtasks /create /tn Sayso /sc onlogon /tr "node \\"${installed.program}\\" start --no-guide"`,
  );
}

async function install(): Promise<void> {
  const system = findSystem();
  const home = findHome();
  const client = new Client(home);
  const pidNow = (): Promise<number | undefined> =>
    client.call("status", {}).then(
      ({ pid }) => pid,
      () => undefined,
    );
  const [before, isNew] = [await pidNow(), !existsSync(system.path)];
  mkdirSync(home.folder, { recursive: true, mode: 0o700 });
  mkdirSync(dirname(system.path), { recursive: true });
  // A proxy's address may hold a password.
  writeFileSync(system.path, system.describe(home), { mode: 0o600 });
  const more = await withSpinner("Starting the service", system.start()).catch((error) => {
    if (isNew) rmSync(system.path);
    throw error;
  });
  say(`Installed ${system.path}\nFor its output, run: ${system.logs(home)}`);
  if (more) say(more);
  if (before !== undefined && before === (await pidNow())) {
    return say(`Sayso is already running, as process ${before}. The service takes over when you stop that.`);
  }
  await withSpinner("Waiting for Sayso to start", client.call("status", {}, undefined, START_MS)).catch(() => {
    throw new SaysoError(`The service is installed, but Sayso has not started. To see why, run: ${system.logs(home)}`);
  });
  say("Sayso is running, and will start at each login.");
}

async function remove(): Promise<void> {
  const system = findSystem();
  if (!existsSync(system.path)) return say("No service is installed.");
  await withSpinner("Stopping the service", system.stop());
  rmSync(system.path);
  say("The service is stopped and removed. Your devices and settings are kept.");
}

export function define(command: Command): void {
  command
    .summary("start Sayso at each login")
    .description("Runs Sayso as a service of your own user, under systemd or launchd, as it was last started.");
  const installing = command
    .command("install")
    .description("Install the service and start it. Run it again after you move Sayso, or change your PATH or proxy.")
    .action(install);
  const removing = command.command("remove").description("Stop the service and remove it.").action(remove);
  withExamples(command, { "sayso service install": "", "sayso service remove": "" });
  withExamples(installing, { "sayso service install": "" });
  withExamples(removing, { "sayso service remove": "" });
}
