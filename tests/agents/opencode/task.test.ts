import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startTask } from "../../../desktop/agents/opencode/task.ts";
import { until } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { startTerminal } from "../../support/terminal.ts";
import { startSayso } from "../sayso.ts";
import { bash, configureOpencode, endTasks, env } from "./launch.ts";
import { watchRun } from "./runs.ts";

/** A task's opencode inherits the environment of whoever starts it, so for that moment this process has the sandbox's. */
async function start(sandbox, home, mode, text, variables = {}) {
  for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ ...sandbox.env, ...env, ...variables })) vi.stubEnv(name, value);
  const task = {
    cwd: sandbox.project,
    offeredFolder: sandbox.project,
    mode,
    title: "From the phone",
    text,
    photos: [],
  };
  return startTask(task, home).finally(() => vi.unstubAllEnvs());
}

test("a task asks though opencode's settings allow everything, and is picked up with its server up or gone", async () => {
  const sandbox = scratch();
  const { desktop, phone, card } = await startSayso(sandbox);
  const model = await configureOpencode(sandbox, { permission: "allow", agent: undefined });
  await sandbox.sayso(["attach", "opencode"]);
  const write = { tool: "write", input: { filePath: join(sandbox.project, "a.txt"), content: "a\n" } };
  model.script("--help me", write, bash('echo "[$OPENCODE_SERVER_PASSWORD]" > seen.txt'), "All is written.");
  const { session, pickUp } = await start(sandbox, desktop.home, "acceptEdits", "--help me");
  const asked = await card("command");
  expect(existsSync(write.input.filePath)).toBe(true);
  const run = watchRun(desktop);
  expect(await run.view()).toMatchObject({ session, title: "From the phone", nearestMode: "acceptEdits" });
  expect((await fetch(`${/http:\S+/.exec(pickUp)[0]}/session`)).status).toBe(401);

  const attached = await startTerminal(sandbox, "sh", ["-c", pickUp], { env, cwd: sandbox.home });
  await attached.shows("Allow once", 110_000);
  await attached.press("Enter");
  expect(await phone.outcome(asked)).toMatchObject({ action: "allowed", by: "desk" });
  await run.ended("All is written.");
  expect(readFileSync(join(sandbox.project, "seen.txt"), "utf8")).toBe("[]\n");
  await attached.close();

  endTasks(sandbox);
  await until(async () => (await desktop.client.call("status", {})).runs.length === 0);
  const reopened = await startTerminal(sandbox, "sh", ["-c", pickUp], { env, cwd: sandbox.home });
  await reopened.shows("All is written.", 110_000);
});

test("a task that cannot start says what to do", async () => {
  const sandbox = scratch();
  const home = { folder: sandbox.env.SAYSO_HOME };
  await configureOpencode(sandbox, { model: undefined, enabled_providers: [] });
  await expect(start(sandbox, home, "default", "Go", { PATH: sandbox.bin })).rejects.toThrow("not on Sayso's PATH");
  await expect(start(sandbox, home, "default", "Go")).rejects.toThrow("opencode auth login");
});
