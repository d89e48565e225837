import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { build } from "vite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { root, Sandbox } from "../support/sandbox.ts";
import { sabotages } from "./simulation/sabotage.ts";

// Under node_modules, so that the bundle finds libsql.
const outDir = mkdtempSync(join(root, "node_modules", ".simulation-"));
afterAll(() => rmSync(outDir, { recursive: true }));
const sandbox = new Sandbox();
afterAll(() => sandbox.close());

// The simulation takes over the clock and WebCrypto, so it has its own process. A bundle starts fastest.
beforeAll(() =>
  build({
    configFile: false,
    logLevel: "error",
    ssr: { noExternal: true, external: ["libsql"] },
    build: {
      ssr: join(root, "tests/link/simulation/run.ts"),
      outDir,
      rolldownOptions: { output: { entryFileNames: "run.mjs", codeSplitting: false } },
    },
  }).then(() => {}),
);

function simulate(...words) {
  return spawnSync(process.execPath, [join(outDir, "run.mjs"), ...words], { encoding: "utf8", env: sandbox.env });
}

test("people get what they meant, through a hostile relay, crashes, restored backups and a thief", () => {
  const { status, stdout, stderr } = simulate("80");
  expect([status, stderr]).toEqual([0, ""]);
  const { schedules, ...counts } = JSON.parse(stdout);
  expect(schedules).toBe(160);
  const kinds = ["allow", "grant", "deny", "denyAndStop", "denyAlways"];
  const ofRuns = ["delivered", "refused", "takenBack", "unconfirmed", "tasks", "stepsSeen", "olderLoaded"];
  for (const name of [...kinds, ...ofRuns, "allowed", "epochs", "lateAnswers", "restoredDesktops", "restoredDevices"]) {
    expect(counts[name], name).toBeGreaterThan(4);
  }
});

test("the simulation deletes no photos but its own", () => {
  const photos = join(sandbox.env.TMPDIR, "sayso-photos-of-another-daemon");
  mkdirSync(photos);
  utimesSync(photos, 0, 0);
  expect(simulate("3").status).toBe(0);
  expect(existsSync(photos)).toBe(true);
});

test.each(Object.keys(sabotages))("without %s, the simulation finds a broken promise", (name) => {
  expect(simulate("200", "0", name).stderr).toMatch(sabotages[name].breaks);
});

test("five runs for eight hours, watched for one, take under a quarter of the rows that Cloudflare writes for free", () => {
  const { day } = JSON.parse(simulate("writes").stdout);
  // A frame is a row and its key. The free plan writes 100,000 rows a day.
  expect(2 * day).toBeLessThan(25_000);
});
