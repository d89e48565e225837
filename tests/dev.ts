// `npm run dev`: the daemon and the app in a scratch home, with sample runs and cards, rebuilt on every change.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { bundle, filesNamed, root } from "../build/projects.ts";
import * as samples from "./app/requests.ts";
import { startSampleRuns } from "./app/runs/samples.ts";
import { startDesktop } from "./support/desktop.ts";
import { cli, Sandbox } from "./support/sandbox.ts";

/** For each folder that is watched, the parts that a change in it rebuilds. */
const dependents = { shared: ["desktop", "pwa"], desktop: ["desktop"], relay: ["desktop"], pwa: ["pwa"] };

function build(parts) {
  const configs = filesNamed("vite.config.ts").filter((path) => parts.some((part) => path.startsWith(part)));
  return bundle(configs, "development");
}

function raiseSamples(desktop) {
  const { home } = desktop.sandbox;
  for (const name of ["shop", "billing"]) mkdirSync(join(home, name), { recursive: true });
  const edited = join(home, "shop", "price.js");
  writeFileSync(edited, "export const price = (net) => net * 1.2;\n");
  const requests = [
    ["shop", samples.command("npm test -- invoice")],
    ["shop", samples.command("git push --force origin main")],
    ["shop", samples.write(edited, "export const price = (net, rate) => net * (1 + rate);\n")],
    ["billing", { kind: "plan", plan: samples.plan, leadsTo: "After you approve, each edit asks." }],
    ...[samples.question, samples.bugForm, samples.tool, samples.link].map((request) => ["billing", request]),
  ];
  for (const [project, request] of requests) {
    const run = desktop.run({ agent: "Sample Agent", cwd: join(home, project) });
    const asking = desktop.ask(request, run);
    asking.resume().then((decision) => console.log(`The agent got: ${JSON.stringify(decision)}`), console.error);
  }
}

async function restartDaemon(desktop) {
  await desktop.kill("SIGTERM");
  await desktop.start();
  showOutput(desktop);
}

function showOutput({ daemon }) {
  for (const stream of ["stdout", "stderr"]) daemon.child[stream].pipe(process[stream], { end: false });
}

function rebuildOnChange(desktop) {
  const stale = new Set();
  let building = Promise.resolve();
  async function rebuild() {
    const parts = [...stale];
    if (parts.length === 0) return;
    stale.clear();
    await build(parts);
    if (parts.includes("desktop")) await restartDaemon(desktop);
    console.log(`Rebuilt ${parts.join(" and ")}.`);
  }
  for (const [folder, parts] of Object.entries(dependents)) {
    watch(join(root, folder), { recursive: true }, () => {
      for (const part of parts) stale.add(part);
      // An editor's save is several events.
      setTimeout(() => (building = building.then(rebuild).catch((error) => console.error(error.message))), 100);
    });
  }
}

// With dist/ goes the record of what it was built from, so the tests never take this build for theirs.
rmSync(join(root, "dist"), { recursive: true, force: true });
await build(["desktop", "pwa"]);
const sandbox = new Sandbox();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => sandbox.close().then(() => process.exit()));
const desktop = await startDesktop(sandbox);
showOutput(desktop);
rebuildOnChange(desktop);
await startSampleRuns(desktop);
raiseSamples(desktop);

const pairing = spawn(process.execPath, [cli, "pair"], { env: sandbox.env, stdio: "inherit" });
sandbox.defer(() => pairing.kill());
await once(pairing, "exit");
console.log(`\nThe app is at ${desktop.url}, and reloads by itself. Enter raises the sample cards again.`);
console.log(`To run a command against this daemon: SAYSO_HOME=${sandbox.env.SAYSO_HOME} node dist/sayso.js status`);
createInterface({ input: process.stdin }).on("line", () => raiseSamples(desktop));
