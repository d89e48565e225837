import { type ChildProcess, execFile, spawn } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Home } from "../../../shared/socket.ts";
import { readConfig } from "../config.ts";

const LOW_PERCENT = 20;

/** Reads the kernel's power_supply class. A mouse has a battery too, with the scope "Device". */
export async function isLinuxBatteryLow(folder = "/sys/class/power_supply"): Promise<boolean> {
  const supplies = await Promise.all(
    (await readdir(folder)).map(async (name) => {
      const read = async (file: string): Promise<string> =>
        (await readFile(join(folder, name, file), "utf8").catch(() => "")).trim();
      const [type, scope, status, capacity] = await Promise.all(["type", "scope", "status", "capacity"].map(read));
      return { type, scope, status, capacity };
    }),
  );
  const own = supplies.filter(({ type, scope, capacity }) => type === "Battery" && scope !== "Device" && capacity);
  const draining = own.some(({ status }) => status === "Discharging");
  return draining && own.every(({ capacity }) => Number(capacity) <= LOW_PERCENT);
}

async function isMacBatteryLow(): Promise<boolean> {
  const { stdout } = await promisify(execFile)("pmset", ["-g", "batt"]);
  return stdout.includes("'Battery Power'") && Number(/(\d+)%/.exec(stdout)?.[1]) <= LOW_PERCENT;
}

/** False on a machine that reports no battery. */
function isBatteryLow(): Promise<boolean> {
  return (process.platform === "darwin" ? isMacBatteryLow() : isLinuxBatteryLow()).catch(() => false);
}

/** A machine takes minutes to fall asleep, so this delay is safe. It keeps a burst of short requests from starting a program. */
const DEBOUNCE_MS = 1000;
const RECHECK_MS = 10_000;

/** Each of these prevents only idle sleep. systemd's sleep lock would also refuse a suspend that the person asks for. */
const inhibitors: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["caffeinate", "-i"],
  linux: ["systemd-inhibit", "--what=idle", "--who=Sayso", "--why=An agent is working, or waits for an answer"],
};

/** Keeps the machine awake. Tell the returned function whether any run is working or any card is waiting. */
export function keepAwake(home: Home, log: (line: string) => void, signal: AbortSignal): (busy: boolean) => void {
  let command = inhibitors[process.platform];
  let busy = false;
  let inhibitor: ChildProcess | undefined;
  let isScheduled = false;

  function inhibit([program = "", ...words]: string[]): void {
    // `cat` ends with its input, so the inhibitor exits with Sayso, even if Sayso is killed.
    const child = spawn(program, [...words, "cat"], { stdio: ["pipe", "ignore", "ignore"], detached: true });
    inhibitor = child;
    child.on("error", () => {});
    child.on("close", (status) => {
      if (inhibitor !== child) return;
      inhibitor = undefined;
      if (!status) return;
      command = undefined;
      log(`${program} does not work here, so this machine may sleep while a card waits.`);
    });
  }

  function release(): void {
    inhibitor?.stdin?.end();
    inhibitor = undefined;
  }

  async function update(): Promise<void> {
    isScheduled = false;
    if (!busy) return release();
    const wanted = readConfig(home).config.keepAwake && !(await isBatteryLow());
    if (!wanted || !busy || signal.aborted) release();
    else if (!inhibitor && command) inhibit(command);
  }

  setInterval(update, RECHECK_MS).unref();
  signal.addEventListener("abort", release);
  return (now) => {
    busy = now;
    if (!isScheduled) setTimeout(update, DEBOUNCE_MS).unref();
    isScheduled = true;
  };
}
