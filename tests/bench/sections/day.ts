import { statSync } from "node:fs";
import { fetchFrames } from "../../../shared/mailbox/http.ts";
import { startStage } from "../day/stage.ts";
import { Person, startWorking } from "../day/work.ts";
import { residentMib, sum } from "../processes.ts";
import { format } from "../report.ts";
import { median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

const HOUR = 3_600_000;
const RUNS = 5;
/** How far the clock moves at once. It moves less while the app is open, whose replies must not seem late. */
const STRIDE_MS = { open: 1000, closed: 5000 };
const HIBERNATION_MS = 10_000;
const MESSAGES_A_REQUEST = 20;
const freeLimits = { "rows written": 100_000, "rows read": 5_000_000, requests: 100_000 };

/** Plays the runs for this long. It gives the daemon's memory, which it reads every ten simulated seconds. */
async function play(stage, person, runs, duration) {
  const memory = [];
  let [pushes, hibernatedAt] = [stage.pushes.length, 0];
  for (const end = Date.now() + duration; Date.now() < end; ) {
    const next = runs.reduce((first, run) => (run.dueAt < first.dueAt ? run : first));
    await stage.moveTo(Math.min(next.dueAt, Date.now() + STRIDE_MS[person.isOpen ? "open" : "closed"]));
    if (next.dueAt <= Date.now()) next.dueAt += (await next.script.next()).value;
    if (stage.pushes.length > pushes) await person.openApp();
    pushes = stage.pushes.length;
    person.closeAppIfDone();
    // Asking the Worker also keeps the clock from running ahead of it.
    if (Date.now() - hibernatedAt >= HIBERNATION_MS) {
      hibernatedAt = Date.now();
      await stage.hibernate();
      memory.push(residentMib(stage.desktop.daemon.child.pid));
    } else if (person.isOpen) await stage.counts();
  }
  return memory;
}

function reportCloudflare(report, before, after) {
  const used = (name) => after[name] - before[name];
  const counts = {
    "rows written": used("rowsWritten"),
    "rows read": used("rowsRead"),
    requests: used("requests") + used("messages") / MESSAGES_A_REQUEST,
  };
  const share = (name) => (100 * counts[name]) / freeLimits[name];
  for (const name in counts) report.row("day", `Cloudflare: ${name}`, format(counts[name]), format(share(name), "%"));
  report.goal("cloudflare", { sayso: Math.max(...Object.keys(counts).map(share)) });
}

export function measure(report, { quick }) {
  const hour = quick ? HOUR / 20 : HOUR;
  return inSandbox(async (sandbox) => {
    const stage = await startStage(sandbox);
    const { desktop, phone } = stage;
    const person = new Person(phone);
    const tally = { steps: 0, cards: 0, turns: 0, messages: 0 };
    const runs = await repeat(RUNS, (seed) => startWorking(sandbox, stage, person, tally, seed + 1));
    const before = await stage.counts();

    const memory = await repeat(8, async (index) => {
      if (index !== 4) return median(await play(stage, person, runs, hour));
      await person.openApp(hour);
      const readings = await repeat(RUNS, async (watched) => {
        const stopWatching = phone.watch(runs[watched].id);
        return play(stage, person, runs, hour / RUNS).finally(stopWatching);
      });
      return median(readings.flat());
    });

    const row = (what, ...figures) => report.row("day", what, figures.join(", "), "");
    const megabytes = (bytes) => format(bytes / 1e6, "MB");
    row("The work", ...Object.entries(tally).map(([name, count]) => format(count, name)));
    row("Daemon's memory in the second and last hour", format(memory[1], "MiB"), format(memory[7], "MiB"));
    report.goal("memory", { sayso: Math.max(...memory) });
    row("Phone's traffic, both ways", megabytes(stage.phoneBytes()));
    reportCloudflare(report, before, await stage.counts());

    const stateFiles = ["", "-wal"].map((ending) => statSync(desktop.home.state + ending, { throwIfNoEntry: false }));
    row("state.db with its log", megabytes(sum(stateFiles.map((file) => file?.size ?? 0))));
    const frames = await fetchFrames(fetch, phone.link.address);
    row("Mailbox", megabytes(sum([...frames.values()].map(({ length }) => length))));
    row("Device's store, as JSON", megabytes(JSON.stringify([phone.link, ...phone.copies.values()]).length));
  });
}
