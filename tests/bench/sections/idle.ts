import { setTimeout as sleep } from "node:timers/promises";
import { startSayso } from "../../agents/sayso.ts";
import { inParallel } from "../load.ts";
import { cpuMs, residentMib } from "../processes.ts";
import { median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll, gateCommand, openBuiltRun } from "../sayso.ts";

const STEPS = 20;

/** Of every five requests, one goes to the phone, a rule allows two and a rule denies two. */
async function request(run, index) {
  const command = `${["make", "allowed", "allowed", "denied", "denied"][index % 5]} target-${index}`;
  if (!command.startsWith("denied")) return gateCommand(run, command);
  if ((await run.gate({ kind: "command", command })).allowed) throw new Error(`${command} was allowed.`);
}

export function measure(report, { quick }) {
  const [requests, settleMs, idleMs] = quick ? [2000, 1000, 2000] : [20_000, 5000, 10_000];
  return inSandbox(async (sandbox) => {
    await sandbox.sayso(["rules", "add", "allow", "--command", "allowed"]);
    await sandbox.sayso(["rules", "add", "deny", "--command", "denied"]);
    const { desktop, phone } = await startSayso(sandbox);
    const { pid } = desktop.daemon.child;
    allowAll(sandbox, phone);
    const run = await openBuiltRun(sandbox);
    await run.startTurn("Work for a long time");

    const step = requests / STEPS;
    const resident = await repeat(STEPS, async (done) => {
      await inParallel(step, 8, (index) => request(run, done * step + index));
      return residentMib(pid);
    });
    // Medians of several readings, since each catches the collector at another point.
    const [early, late] = [median(resident.slice(2, 7)), median(resident.slice(-5))];
    const all = `${requests.toLocaleString("en")} requests`;
    report.other(`Daemon's memory after ${all} at full speed`, "MiB", { sayso: late });
    report.other("Growth of the daemon's memory under that load", "%", { sayso: (late / early - 1) * 100 });

    await sleep(settleMs);
    const before = cpuMs(pid);
    await sleep(idleMs);
    const share = ((cpuMs(pid) - before) / idleMs) * 100;
    report.other("An idle daemon's share of a core", "%", { sayso: share });
  });
}
