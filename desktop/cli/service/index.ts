import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Home } from "../../../shared/socket.ts";
import { Client } from "../../client/client.ts";
import { SaysoError } from "../../client/error.ts";
import { statusIfRunning } from "../daemon.ts";
import { installed } from "../installed.ts";
import { say, withSpinner } from "../terminal/output.ts";
import { launchd } from "./launchd.ts";
import type { ServiceSystem } from "./system.ts";
import { systemd } from "./systemd.ts";

/** Long enough for a tunnel to open. */
const START_MS = 120_000;

const systems: Partial<Record<NodeJS.Platform, ServiceSystem>> = { linux: systemd, darwin: launchd };

export const canInstallService: boolean = process.platform in systems;

function findSystem(): ServiceSystem {
  const system = systems[process.platform];
  if (system) return system;
  throw new SaysoError(
    "Sayso installs a service for systemd and launchd only. On Windows, run Sayso and your agent in WSL, or run this " +
      `as an administrator:\n  schtasks /create /tn Sayso /sc onlogon /tr "node \\"${installed.program}\\" start --no-guide"`,
  );
}

export function hasService(): boolean {
  return canInstallService && existsSync(findSystem().path);
}

export async function installService(home: Home): Promise<void> {
  const system = findSystem();
  const [before, isNew] = [(await statusIfRunning(home))?.pid, !hasService()];
  mkdirSync(home.folder, { recursive: true, mode: 0o700 });
  mkdirSync(dirname(system.path), { recursive: true });
  // A proxy's address may hold a password.
  writeFileSync(system.path, system.contents(home), { mode: 0o600 });
  const advice = await withSpinner("Starting the service", system.start()).catch((error) => {
    if (isNew) rmSync(system.path);
    throw error;
  });
  say(`Installed ${system.path}\nFor its output, run: ${system.logs(home)}`);
  if (advice) say(advice);
  if (before !== undefined && before === (await statusIfRunning(home))?.pid) {
    return say(`Sayso is already running, as process ${before}. The service takes over when you stop that process.`);
  }
  const started = new Client(home).call("status", {}, undefined, START_MS);
  await withSpinner("Waiting for Sayso to start", started).catch(() => {
    throw new SaysoError(`The service is installed, but Sayso has not started. To see why, run: ${system.logs(home)}`);
  });
  say("Sayso is running, and will start at each login.");
}

export async function removeService(): Promise<void> {
  const system = findSystem();
  if (!hasService()) return say("No service is installed.");
  await withSpinner("Stopping the service", system.stop());
  rmSync(system.path);
  say("The service is stopped and removed. Your devices and settings are kept.");
}

/** Stops the service for as long as `claim` takes. It then keeps trying to start, and so takes over when this process ends. */
export async function takeOverFromService<T>(claim: () => T): Promise<T> {
  const system = findSystem();
  await withSpinner("Stopping the service", system.stop());
  try {
    return claim();
  } finally {
    await system.start();
  }
}
