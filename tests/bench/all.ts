import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { findProgram } from "../support/browser.ts";
import { root } from "../support/sandbox.ts";
import { reportCards } from "./cards.ts";
import { HAPI_VERSION, installHapi } from "./hapi/install.ts";
import { Report } from "./report.ts";
import { closeSandboxes, inSandbox } from "./sandboxes.ts";

/** Each is a file in sections/ that exports `measure(report, {hapi, quick})`. */
const sections = [
  "phone",
  "runs",
  "claude",
  "trip",
  "install",
  "relay",
  "agents",
  "gate",
  "app",
  "day",
  "idle",
  "blocking",
  "wide",
];
const SECTION_LIMIT_MS = 6 * 60_000;

const program = new Command("npm run bench --")
  .description("Time the built Sayso, and print Markdown tables. docs/performance.md has the method.")
  .argument("[sections...]", `${sections.join(", ")} (default: all); or cards FILE…, to replay sessions`)
  .option("--hapi", `install HAPI ${HAPI_VERSION} from npm into a scratch folder, and measure it too`)
  .option("--quick", "take few samples, to try the benchmark itself")
  .option("--examples <count>", "with cards: list this many cards under each cause", Number)
  .parse();
if (program.args[0] === "cards") {
  const files = program.args.slice(1).map((file) => resolve(process.env.INIT_CWD ?? ".", file));
  const missing = files.find((file) => !existsSync(file));
  if (missing || !files.length)
    program.error(missing ? `There is no file ${missing}.` : "Name the files of recorded sessions.");
  const report = await reportCards(files, program.opts().examples);
  await new Promise((done) => process.stdout.write(`${report}\n`, done));
  process.exit(0);
}
const stray = program.args.find((name) => !sections.includes(name));
if (stray) program.error(`There is no section “${stray}”. The sections are ${sections.join(", ")}.`);
if (process.platform !== "linux")
  program.error("The benchmark reads memory and CPU time from /proc, so it needs Linux.");
const options = program.opts();

function describeRun() {
  const browser = execFileSync(findProgram("chromium", "chromium-browser", "google-chrome"), ["--version"], {
    stdio: "pipe",
  });
  const machine = `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const software = `Linux, Node ${process.versions.node}, Chromium ${/\d+/.exec(browser)}`;
  const command = ["npm run bench", ...(process.argv.length > 2 ? ["--", ...process.argv.slice(2)] : [])].join(" ");
  return `\`${command}\` on ${machine}, ${software}. The load average at the start was ${loadavg()[0].toFixed(1)}.`;
}

async function runSection(name, report, hapi) {
  const start = Date.now();
  const { measure } = await import(`./sections/${name}.ts`);
  const late = sleep(SECTION_LIMIT_MS, undefined, { ref: false }).then(() => {
    throw new Error(`It took over ${SECTION_LIMIT_MS / 60_000} minutes.`);
  });
  await Promise.race([measure(report, { hapi, quick: options.quick }), late]);
  console.error(`  ${Math.round((Date.now() - start) / 1000)} s`);
}

let stopping;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => (stopping ??= closeSandboxes().then(() => process.exit(130))));
}

const heading = describeRun();
const report = new Report();
const failures = [];
execFileSync("npm", ["run", "build", "--", "--if-stale"], { cwd: root, stdio: ["ignore", "ignore", "inherit"] });
await inSandbox(async (sandbox) => {
  const hapi = options.hapi && (await installHapi(sandbox.project));
  for (const name of sections.filter((each) => program.args.length === 0 || program.args.includes(each))) {
    console.error(name);
    await runSection(name, report, hapi).catch(async (error) => {
      // An interruption fails the section that it cuts short, and the next must not begin.
      await stopping;
      console.error(error);
      failures.push(`**The section \`${name}\` failed:** ${error.message.split("\n")[0]}`);
      await closeSandboxes(sandbox);
    });
  }
});
// A section that ran out of time may still be waiting for something.
process.stdout.write(`${[heading, report, ...failures].join("\n\n")}\n`, () =>
  process.exit(failures.length > 0 ? 1 : 0),
);
