import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../../shared/limits.ts";
import { git, writeFiles } from "../../gate/project.ts";
import { startDesktop } from "../../support/desktop.ts";
import { pairPhone } from "../../support/phone.ts";
import { root } from "../../support/sandbox.ts";
import { median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

const MB = 1_000_000;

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
  "A card of nearly 1 MiB, for ten devices": rewrite(0.4 * MB),
  "A rewrite of a 10 MB file": rewrite(10 * MB),
  "A tool call of 16 MiB": () => ({
    kind: "tool",
    tool: "upload",
    input: { data: "x".repeat(limits.socketBytes - 4096) },
  }),
  "A tool call with 9,900 arguments": () => ({
    kind: "tool",
    tool: "upload",
    input: Object.fromEntries(Array.from({ length: limits.socketValues - 100 }, (_, at) => [`key${at}`, at])),
  }),
  "A contrived command of 100 KB": () => {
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
  const { openRun } = await import(process.argv[1]);
  const run = await openRun({ agent: "Other", cwd: process.cwd() });
  const ask = () => run.gate({ kind: "command", command: "allowed" });
  for (let count = 0; count < 20; count++) await ask();
  let [longest, isOver] = [0, false];
  process.on("SIGUSR2", () => (isOver = true));
  console.log("ready");
  while (!isOver) {
    const start = performance.now();
    await ask();
    longest = Math.max(longest, performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  console.log("longest", longest, "ms");
  await run.close();
`;

const peakMib = (pid) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** From the request going out, through its card, to its release after an Allow at the desk. */
function tryOnce(prepare, deviceCount) {
  return inSandbox(async (sandbox) => {
    const request = prepare(sandbox);
    await sandbox.sayso(["rules", "add", "allow", "--command", "allowed"]);
    const desktop = await startDesktop(sandbox, { env: withSlowGit(sandbox) });
    const phones = await repeat(deviceCount, () => pairPhone(desktop));
    const sdk = join(root, "dist", "sdk.js");
    const other = sandbox.spawn(process.execPath, ["--input-type=module", "-e", OTHER_RUN, sdk]);
    await other.prints(/ready/);

    const asking = desktop.ask(request);
    const [card] = await Promise.all(phones.map((phone) => phone.card()));
    await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "allow" } });
    if ((await asking.resume()).kind !== "allow") throw new Error("The request was not allowed.");
    await phones[0].outcome(card);

    other.child.kill("SIGUSR2");
    const [, longest] = await other.prints(/longest ([\d.]+) ms/);
    return { waitMs: Number(longest), peakMib: peakMib(desktop.daemon.child.pid) };
  });
}

export async function measure(report, { quick }) {
  for (const [name, prepare] of Object.entries(cases)) {
    const tries = await repeat(quick ? 1 : 3, () => tryOnce(prepare, name.includes("ten devices") ? 10 : 1));
    const waitMs = median(tries.map((each) => each.waitMs));
    report.blocking(name, { waitMs, peakMib: Math.max(...tries.map((each) => each.peakMib)) });
  }
}
