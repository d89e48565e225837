import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { scratch } from "../support/scratch.ts";
import { agree, reply, saysoOnTerminal, writeConfig } from "./desk.ts";

const configOf = (sandbox) => readFileSync(join(sandbox.env.SAYSO_HOME, "config.json"), "utf8");

test("the default mode is set with no daemon, as people type it, and the file keeps its comments", async () => {
  const sandbox = scratch();
  writeConfig(sandbox, '{\n  // mine\n  "keepAwake": false,\n}\n');
  expect(await sandbox.json("mode")).toEqual({ mode: "default", runs: [] });
  expect((await sandbox.sayso(["mode", "accept-edits"])).stdout).toContain("in acceptEdits mode");
  expect((await sandbox.json("mode")).mode).toBe("acceptEdits");
  expect(configOf(sandbox)).toContain("// mine");
});

test.each([
  ["auto", "auto"],
  ["bypass", "bypassPermissions"],
])("%s spells out what it skips, and takes a yes that Enter alone does not give", async (typed, mode) => {
  const sandbox = scratch();
  const refused = await sandbox.sayso(["mode", typed], { input: "y\n" });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/without asking[\s\S]*add --yes/) });
  const hasty = await saysoOnTerminal(sandbox, ["mode", typed]);
  await reply(hasty, `in ${mode} mode?`, "");
  expect(await hasty.exited()).toBe(1);
  expect((await sandbox.json("mode")).mode).toBe("default");

  const sure = await saysoOnTerminal(sandbox, ["mode", typed]);
  await sure.shows("without asking");
  await agree(sure, `in ${mode} mode?`);
  expect(await sure.exited()).toBe(0);
  expect((await sandbox.json("mode")).mode).toBe(mode);
});

test("a gated run tightens at once and loosens from its next turn; an attached run is left alone", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const [gated, attached] = [desktop.run({ control: { type: "gated" } }), desktop.run()];
  for (const run of [gated, attached]) await desktop.client.call("run/report", { run, working: true });
  expect(await sandbox.json("mode", "plan", "--run", gated.id)).toMatchObject({ mode: "plan" });
  expect((await sandbox.sayso(["mode", "auto", "--run", gated.id])).code).toBe(1);
  const looser = await sandbox.sayso(["mode", "auto", "--run", gated.id, "--yes"]);
  expect(looser.stdout).toContain("is in plan mode, and in auto mode from its next turn");
  expect((await sandbox.json("mode")).mode).toBe("default");

  const refused = await sandbox.sayso(["mode", "plan", "--run", attached.id]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("has its own mode") });
});

test("a broken config.json is named by its line, and is not overwritten", async () => {
  const sandbox = scratch();
  writeConfig(sandbox, '{\n  "mode": plan\n}');
  expect(await sandbox.sayso(["mode", "plan"])).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2") });
  expect(configOf(sandbox)).toBe('{\n  "mode": plan\n}');
});
