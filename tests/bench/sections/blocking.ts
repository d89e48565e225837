import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../../../shared/limits.ts";
import { git, writeFiles } from "../../gate/project.ts";
import { startDesktop } from "../../support/desktop.ts";
import { pairPhone } from "../../support/phone.ts";
import { root } from "../../support/sandbox.ts";
import { residentMib } from "../processes.ts";
import { goals } from "../report.ts";
import { median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

const MB = 1_000_000;
/** A little more than a worker waits for its next job. */
const REST_MS = 12_000;

function sourceText(mark, bytes) {
  const line = (index) => `const ${mark}${index} = compute("${mark}", ${index});\n`;
  return Array.from({ length: bytes / line(10_000).length }, (_, index) => line(index))
    .join("")
    .slice(0, bytes);
}

function rewrite(bytes) {
  return (sandbox) => {
    writeFiles(sandbox.project, { "large.ts": sourceText("old", bytes) });
    return {
      kind: "edit",
      tool: "Write",
      changes: [{ type: "write", path: "large.ts", content: sourceText("new", bytes) }],
    };
  };
}

const command = (text) => ({ kind: "command", tool: "Bash", command: text });

/** Each prepares a project, and gives the request. */
const cases = {
  "a rewrite of a 400 KB file, whose diff nearly fills a card": rewrite(0.4 * MB),
  "a rewrite of a 3 MB file": rewrite(3 * MB),
  "a rewrite of a 10 MB file": rewrite(10 * MB),
  "a tool call of 16 MiB": () => ({
    kind: "tool",
    tool: "upload",
    input: { data: "x".repeat(limits.socketBytes - 4096) },
  }),
  "a contrived command of 100 KB": () => {
    const parts = Array.from({ length: 5000 }, (_, index) => `env sh -c 'cat f${index}'`);
    return command(
      parts
        .join("; ")
        .slice(0, limits.commandBytes)
        .replace(/;[^;]*$/, ""),
    );
  },
  "`rm -rf packages/*/dist` over 12 folders, with a git that takes 1 s": (sandbox) => {
    git(sandbox, "init", "-q");
    writeFiles(sandbox.project, { ".gitignore": "dist/\n" });
    for (let index = 0; index < 12; index++) writeFiles(sandbox.project, { [`packages/${index}/dist/a.js`]: "" });
    return command("rm -rf packages/*/dist");
  },
  "`rm -rf` of 15,000 files": (sandbox) => {
    writeFiles(
      sandbox.project,
      Object.fromEntries(Array.from({ length: 15_000 }, (_, at) => [`data/${at % 100}/${at}`, ""])),
    );
    return command("rm -rf data");
  },
};

function withSlowGit(sandbox) {
  const folder = join(sandbox.folder, "slow");
  const real = execFileSync("which", ["git"], { encoding: "utf8" }).trim();
  mkdirSync(folder);
  writeFileSync(join(folder, "git"), `#!/bin/sh\nsleep 1\nexec ${real} "$@"\n`, { mode: 0o755 });
  return { PATH: `${folder}:${sandbox.env.PATH}` };
}

/** Another run, in a process of its own, asks for a call that a rule allows until it gets a signal. */
const OTHER_RUN = `
  const [, sdk, pid] = process.argv;
  const { openRun } = await import(sdk);
  const { readFileSync } = await import("node:fs");
  const threadMs = () => Number.parseInt(readFileSync("/proc/" + pid + "/task/" + pid + "/schedstat", "utf8")) / 1e6;
  const run = await openRun({ agent: "Other", cwd: process.cwd() });
  const ask = () => run.gate({ kind: "command", command: "allowed" });
  for (let count = 0; count < 20; count++) await ask();
  let [longest, busiest, isOver] = [0, 0, false];
  process.on("SIGUSR2", () => (isOver = true));
  console.log("ready");
  while (!isOver) {
    const [start, used] = [performance.now(), threadMs()];
    await ask();
    busiest = Math.max(busiest, threadMs() - used);
    longest = Math.max(longest, performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  console.log("longest", longest, "busiest", busiest, "ms");
  await run.close();
`;

const peakMib = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** From the request going out, through its card, to its release after an Allow at the desk. */
function tryOnce(prepare, rests) {
  return inSandbox(async (sandbox) => {
    const request = prepare(sandbox);
    await sandbox.sayso(["rules", "add", "allow", "--command", "allowed"]);
    const desktop = await startDesktop(sandbox, { env: withSlowGit(sandbox) });
    const phone = await pairPhone(desktop);
    const { pid } = desktop.daemon.child;
    const other = sandbox.spawn(process.execPath, [
      "--input-type=module",
      "-e",
      OTHER_RUN,
      join(root, "dist", "sdk.js"),
      `${pid}`,
    ]);
    await other.prints(/ready/);

    const asking = desktop.ask(request);
    const card = await phone.card();
    await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "allow" } });
    if ((await asking.resume()).kind !== "allow") throw new Error("The request was not allowed.");

    other.child.kill("SIGUSR2");
    const [, longest, busiest] = await other.prints(/longest ([\d.]+) busiest ([\d.]+) ms/);
    if (rests) await sleep(REST_MS);
    return { held: Number(longest), busy: Number(busiest), peak: peakMib(pid), rested: residentMib(pid) };
  });
}

export async function measure(report, { quick }) {
  for (const [name, prepare] of Object.entries(cases)) {
    const rests = name.includes("contrived");
    const tries = await repeat(quick ? 1 : 3, (index) => tryOnce(prepare, rests && index === 0));
    const [held, peak] = [median(tries.map((each) => each.held)), Math.max(...tries.map((each) => each.peak))];
    report.alone(`Another run's longest wait during ${name}`, "ms", { sayso: held }, goals.under(50));
    // On a busy machine the wait is mostly for a core. This is the part of it that the daemon causes by computing.
    const busy = median(tries.map((each) => each.busy));
    report.alone(
      "The most time on a core that the daemon's thread used during one wait",
      "ms",
      { sayso: busy },
      goals.under(50),
    );
    report.alone("The daemon's peak memory meanwhile", "MiB", { sayso: peak }, goals.under(200));
    if (rests) report.alone("Its memory once its worker has ended", "MiB", { sayso: tries[0].rested }, goals.under(80));
  }
}
