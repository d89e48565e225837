import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "vite";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../support/sandbox.ts";

/** Bundles the simulation, with one piece of the product's source swapped if given, and runs it. */
async function simulate(schedules, [file, check, instead] = [], firstSeed = 0) {
  // Under node_modules, so that the bundle finds libsql.
  const outDir = mkdtempSync(join(root, "node_modules", ".simulation-"));
  onTestFinished(() => rmSync(outDir, { recursive: true }));
  if (file) expect(readFileSync(join(root, file), "utf8")).toContain(check);
  await build({
    configFile: false,
    logLevel: "error",
    plugins: [
      {
        name: "remove",
        load: (id) => (id === join(root, file ?? "") ? readFileSync(id, "utf8").replace(check, instead) : null),
      },
    ],
    ssr: { noExternal: true, external: ["libsql"] },
    build: {
      ssr: join(root, "tests/link/simulation/run.ts"),
      outDir,
      rolldownOptions: { output: { entryFileNames: "run.mjs", codeSplitting: false } },
    },
  });
  return spawnSync(process.execPath, [join(outDir, "run.mjs"), `${schedules}`, `${firstSeed}`], {
    encoding: "utf8",
    env: {},
  });
}

test("the promises hold under a hostile relay, crashes and a thief who has read the desktop's files", async () => {
  const { status, stdout, stderr } = await simulate(400);
  expect([status, stderr]).toEqual([0, ""]);
  const { schedules, allowed, epochs } = JSON.parse(stdout);
  expect(schedules).toBe(400);
  expect(Math.min(allowed, epochs)).toBeGreaterThan(400);
});

test("an answer that is being signed as its epoch is erased still gets through", async () => {
  expect(await simulate(1, [], 53_988)).toMatchObject({ status: 0, stderr: "" });
});

const desktop = "shared/link/desktop.ts";
const device = "shared/link/device/link.ts";
const daemon = (file) => `desktop/daemon/${file}.ts`;

test.each([
  ["the device's signature", desktop, "if (!(await verify(", "if (false && !(await verify("],
  ["the card's hash", desktop, "hash !== (await cardHash(shown))", "false"],
  ["hearing the device before an epoch ends", desktop, "link.heardEpoch === link.keyring.current &&", ""],
  ["the order of outcomes", device, "if (version <= (link.versions.get(slot) ?? -1)) return;", ""],
  ["the order of the open set", device, "heard.change > link.standing.change ?", "true ?"],
  ["the open set", device, "[...arrived.values()].filter(({ number }) => isOpen(number))", "[...arrived.values()]"],
  ["sending an answer again", "shared/link/device/session.ts", "this.#sent.clear();", ""],
  ["sealing a queued answer anew", "shared/link/device/inbox.ts", "epochOf(frame) === keyring.current ?", "true ?"],
  [
    "calling back a device whose epoch is erased",
    daemon("links/channel"),
    "if (this.#isLeftBehind(frame))",
    "if (false)",
  ],
  ["mending from the device's own list", daemon("links/channel"), "this.#shelf.resendMissing(onDevice);", ""],
  ["the first answer winning", daemon("requests/requests"), "this.#waiting.delete(left.content.number)", "0"],
  ["storing an answer before its release", daemon("requests/store"), "this.#answers.put(number,", "void (number,"],
  [
    "the agent's word before Resumed",
    daemon("requests/decision"),
    'resumesAgent ? "released"',
    'resumesAgent ? "resumed"',
  ],
])("without %s, the simulation finds a broken promise", async (_name, ...removal) => {
  expect((await simulate(3000, removal)).stderr).toContain("a promise is broken");
});
