import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { filesHolding } from "../support/files.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, scriptedRun } from "../support/scripted-run.ts";

const sandbox = new Sandbox();
let desktop;
beforeAll(async () => {
  desktop = await startDesktop(sandbox);
});
afterAll(() => sandbox.close());

const token = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

test("five runs in one project keep their titles and states through a restart", async () => {
  const runs = ["Ask", "Work", "Finish", "Fail", "Stop"].map((asked) => scriptedRun(desktop, { asked }));
  const [asking, working, finished, failed, stopped] = runs;
  for (const run of runs) await run.report({ working: true });
  desktop.ask("make release", asking.run);
  await working.steps(command("make all", { state: "running" }));
  await finished.steps({ kind: "words", text: "## All done\nMore." }, { kind: "turnEnd", result: "finished" });
  await failed.steps({ kind: "turnEnd", result: "failed", reason: "Usage limit." });
  await stopped.steps({ kind: "turnEnd", result: "stopped" });
  finished.run.asked = "yes please";
  await finished.report();

  const rows = async () =>
    (await Promise.all(runs.map((run) => run.view()))).map(({ title, state }) => `${title}: ${state}`);
  const expected = ["Ask: needsYou", "Work: working", "Finish: finished", "Fail: failed", "Stop: stopped"];
  await expect.poll(rows).toEqual(expected);
  expect((await working.view()).detail).toBe("make all");
  await desktop.kill();
  await desktop.start();
  expect(await rows()).toEqual(expected);
  expect([(await finished.view()).detail, (await failed.view()).detail]).toEqual(["All done", "Usage limit."]);
  expect((await sandbox.sayso(["status"])).stdout).toMatch(/Fail +Failed/);

  await working.end();
  expect(await working.view()).toMatchObject({ state: "ended", detail: "It ended in the middle of a turn." });
  expect((await working.shown())[0].state).toBe("unknown");
});

test("two runs with one prompt get different titles, and the agent's own name wins", async () => {
  const [first, second] = [0, 1].map(() => scriptedRun(desktop, { asked: "Fix the twins\nBoth of them." }));
  await first.report();
  expect((await second.report()).title).toBe("Fix the twins (2)");
  first.run.title = "Twin repair";
  expect((await first.report()).title).toBe("Twin repair");
});

test("steps keep their order, show who allowed a call, and reach the next card", async () => {
  const run = scriptedRun(desktop, { asked: "Fix the tests" });
  await run.steps(
    { kind: "prompt", from: "desk", text: "Fix the tests" },
    command("npm test", { id: "t", state: "running" }),
  );
  const asking = desktop.ask({ kind: "command", tool: "Bash", command: "npm test", step: "t" }, run.run);
  await run.answer("allow");
  await asking.resume();
  await run.steps(
    command("npm test", { id: "t", state: "failed", exit: 1, output: "\u001b[31m1 failing\u001b[0m\n10%\r100%\n" }),
  );
  await run.steps(command("npm test", { id: "t", state: "running" }), {
    kind: "words",
    text: "I skipped the flaky test.",
  });
  expect(await run.shown()).toMatchObject([
    { number: 1, kind: "prompt" },
    { number: 2, state: "failed", exit: 1, excerpt: "1 failing\n100%", decided: { action: "allowed", by: "desk" } },
    { number: 3, kind: "words" },
  ]);
  expect((await run.view()).tests).toMatchObject({ line: "npm test", result: "failed" });
  desktop.ask("git commit -m done", run.run);
  expect(await run.card()).toMatchObject({
    run: { title: "Fix the tests" },
    before: { words: "I skipped the flaky test.", command: { line: "npm test", exit: 1 } },
  });
  expect((await sandbox.sayso(["log", "--run", run.run.id])).stdout).toMatch(/\$ npm test {2}exit 1\n +1 failing/);
});

test("no token, credentials file or secret answer is kept from a step", async () => {
  writeFileSync(join(sandbox.project, ".env"), "");
  const run = scriptedRun(desktop, { asked: `Use ${token}` });
  const asking = desktop.ask(
    { kind: "question", questions: [{ id: "pin", text: "PIN?", options: [], secret: true }] },
    run.run,
  );
  await run.answer("send", { replies: [{ id: "pin", picked: [], text: "sloe-gin" }] });
  await asking.resume();
  await run.steps(
    command("make login", { output: `It is ${token}, and sloe-gin.` }),
    command("cat .env", { output: "PLAIN=quince-jam" }),
    { kind: "call", call: { type: "read", paths: [".env"] }, state: "succeeded", output: "PLAIN=quince-jam" },
    { kind: "words", text: `I saw ${token}` },
    { kind: "turnEnd", result: "failed", reason: token },
  );
  expect((await run.shown()).slice(1, 3)).toMatchObject([{ outputLines: 1 }, { outputHidden: true }]);
  for (const secret of [token, "sloe-gin", "quince-jam"])
    await expect.poll(() => filesHolding(sandbox.folder, secret)).toEqual([]);
});

test("a secret answer that the agent puts in a command is in no history or grant", async () => {
  const run = scriptedRun(desktop);
  const question = desktop.ask(
    { kind: "question", questions: [{ id: "pin", text: "PIN?", options: [], secret: true }] },
    run.run,
  );
  await run.answer("send", { replies: [{ id: "pin", picked: [], text: "damson-tart" }] });
  await question.resume();
  for (const request of [
    "./login admin damson-tart",
    { kind: "tool", tool: "login", input: { password: "medlar-pie" } },
  ]) {
    const asking = desktop.ask(request, run.run);
    expect(JSON.stringify((await run.card()).choices)).not.toContain("damson");
    await run.answer("allow");
    await asking.resume();
  }
  for (const secret of ["damson-tart", "medlar-pie"])
    await expect.poll(() => filesHolding(sandbox.folder, secret)).toEqual([]);
});

test("switching a gated run to plan and approving leaves its next task in the desk's mode", async () => {
  writeFileSync(desktop.home.config, '{ "mode": "plan" }');
  const run = scriptedRun(desktop, { control: { type: "gated" } });
  await run.report({ working: true });
  for (const isSwitched of [false, true]) {
    if (isSwitched) expect((await run.give({ type: "plan" })).state).toBe("delivered");
    const asking = desktop.ask({ kind: "plan", plan: "1. Go" }, run.run);
    await run.answer("approve");
    await asking.resume();
    expect((await run.view()).mode).toBe("default");
  }
  expect((await run.report({ working: false })).mode).toBe("plan");
});

test("only a run's last 2,000 steps are kept", async () => {
  const run = scriptedRun(desktop, { asked: "Loop" });
  for (let sent = 0; sent < 2100; sent += 50)
    await run.steps(...Array.from({ length: 50 }, () => ({ kind: "words", text: "Again." })));
  const steps = await run.shown();
  expect([steps.length, steps[0].number]).toEqual([2000, 101]);
});

test("config.json turns steps off for one project, and its run's state stays true", async () => {
  const cwd = join(sandbox.home, "private");
  mkdirSync(cwd);
  writeFileSync(desktop.home.config, '{ "projects": { "~/private": { "activity": false } } }');
  const [off, on] = [scriptedRun(desktop, { cwd }), scriptedRun(desktop)];
  for (const run of [off, on])
    await run.steps({ kind: "words", text: "Hello." }, { kind: "turnEnd", result: "failed" });
  expect([(await off.shown()).length, (await on.shown()).length, (await off.view()).state]).toEqual([0, 2, "failed"]);
});

test("an order is handed over once, and its photo is outside the project", async () => {
  const run = scriptedRun(desktop, { orders: ["message"] });
  await run.report();
  const photo = Buffer.from([0xff, 0xd8, 0xff, 1]);
  const giving = run.give({ type: "message", text: "/model", photos: [photo.toString("base64url")] });
  const { id, order } = await run.nextOrder();
  expect([order.text, readFileSync(order.photos[0]), order.photos[0].startsWith(sandbox.home)]).toEqual([
    "/model",
    photo,
    false,
  ]);
  await desktop.client.call("order/settle", { id, result: { state: "delivered" } });
  expect((await giving).state).toBe("delivered");
  expect(existsSync(order.photos[0])).toBe(true);
});

test("an order that an adapter had before a restart goes again only to that adapter", async () => {
  const run = scriptedRun(desktop, { orders: ["message"] });
  await run.report();
  run.give({ type: "message", text: "first" }).catch(() => {});
  const first = await run.nextOrder("one");
  await desktop.kill();
  await desktop.start();
  expect(await run.nextOrder("one")).toEqual(first);
  run.give({ type: "message", text: "second" }).catch(() => {});
  expect((await run.nextOrder("another")).order.text).toBe("second");
});

test("a message is refused in bypass mode, and if the mode loosens while it is queued", async () => {
  const run = scriptedRun(desktop, { orders: ["message"], control: { type: "attached", mode: "bypassPermissions" } });
  await run.report();
  expect(await run.give({ type: "message", text: "go" })).toMatchObject({
    state: "refused",
    reason: expect.stringMatching(/bypass/),
  });
  run.run.control.mode = "default";
  await run.report();
  const giving = run.give({ type: "message", text: "go" });
  await run.report();
  run.run.control.mode = "auto";
  run.nextOrder().catch(() => {});
  expect(await giving).toMatchObject({ state: "refused", reason: expect.stringMatching(/looser/) });
});

test.each([
  ["dontAsk", "dontAsk"],
  ["auto", "default"],
])("after a switch to plan from %s, Approve leads to %s, even after a fresh context", async (mode, after) => {
  writeFileSync(desktop.home.config, '{ "planReturns": true }');
  const run = scriptedRun(desktop, { orders: ["plan"], control: { type: "attached", mode } });
  await run.report();
  run.give({ type: "plan" }).catch(() => {});
  await run.nextOrder();
  run.run.control.mode = "plan";
  await run.report();
  const next = scriptedRun(desktop, { continues: run.run.id, control: run.run.control });
  const asking = desktop.ask({ kind: "plan", plan: "1. Go", before: mode }, next.run);
  await next.answer("approve");
  expect((await asking.resume()).mode).toBe(after);
});
