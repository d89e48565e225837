import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { brief, watchRun } from "../agents/opencode/runs.ts";
import { root, until } from "../support/sandbox.ts";
import { command, read, useRig } from "./rig.ts";

const rig = useRig();
const watch = (run) => watchRun(rig.desktop, ({ id }) => id === run.id);
const message = (text, rest) => ({ type: "message", text, ...rest });
const JPEG = Buffer.from([0xff, 0xd8, 0xff, 0xd9]);

test("steps come in order, with exit statuses and who allowed each call", async () => {
  const run = await rig.open({ title: "Nightly" });
  await run.startTurn("Fix the tests");
  run.startCall(read("a.txt")).end();
  run.say("Trying the tests.");
  const tests = run.startCall(command("npm test"));
  const gated = tests.gate();
  expect(JSON.stringify((await rig.phone.card()).before)).toContain("Trying the tests.");
  await rig.answering(gated, "allow");
  tests.end({ exit: 1, output: "1 failed" });
  await rig.answering(run.startCall(command("git push")).gate(), "deny");
  const { child } = await rig.answering(run.startChild({ name: "Helper", task: "Look" }), "allow");
  child.say("Nothing here.");
  child.end();
  run.startCall(command("sleep 600"));
  run.update({ context: 40 });
  expect(await run.reportTurn("Gave up.", { failure: "No disk", replyable: false })).toBe(undefined);
  const watched = watch(run);
  expect((await watched.ended("Gave up.")).map(brief)).toEqual([
    "prompt Fix the tests",
    expect.stringMatching(/^call .*a\.txt succeeded$/),
    "words Trying the tests.",
    "call npm test failed 1 by device",
    "call git push denied by device",
    "child Helper succeeded by device",
    "Helper: words Nothing here.",
    "call sleep 600 stopped",
    "words Gave up.",
    "turnEnd failed",
  ]);
  expect(await watched.view()).toMatchObject({ title: "Nightly", state: "failed", detail: "No disk", context: 40 });
});

test("reportTurn gives the next message, which is one step, or nothing on Dismiss", async () => {
  const run = await rig.open();
  const watched = watch(run);
  expect(await watched.order(message("Too soon"))).toMatchObject({ state: "refused" });
  const reply = run.reportTurn("All done.");
  await watched.ended("All done.");
  expect(await watched.order(message("/docs next"))).toMatchObject({ state: "delivered" });
  await run.startTurn(await reply);
  const second = run.reportTurn("Docs done.");
  expect((await watched.ended("Docs done.")).map(brief)).toEqual([
    "prompt /docs next",
    "words Docs done.",
    "turnEnd finished",
  ]);
  await watched.order({ type: "dismiss" });
  expect(await second).toBe(undefined);
  const cancel = new AbortController();
  const third = run.reportTurn("Anything else?", { signal: cancel.signal });
  cancel.abort(new Error("Enough"));
  await expect(third).rejects.toThrow("Enough");
  await expect.poll(async () => (await watched.view()).orders).not.toContain("message");
});

test("onMessage gets a message and its photo in the middle of a turn, and Stop ends the turn as stopped", async () => {
  const received = [];
  const run = await rig.open({ onMessage: (each) => received.push(each) });
  const watched = watch(run);
  await run.startTurn("Work");
  await watched.order(message("Like this", { photos: [JPEG.toString("base64url")] }));
  expect(received.map(({ text, photos }) => [text, readFileSync(photos[0])])).toEqual([["Like this", JPEG]]);
  await watched.order({ type: "stop" });
  expect(run.signal.aborted).toBe(true);
  await run.endTurn();
  expect(await watched.view()).toMatchObject({ state: "stopped" });
});

test("a program stays alive while it waits for a message, and not for its run's sake", async () => {
  const path = join(rig.sandbox.home, "waits.mjs");
  writeFileSync(
    path,
    `import { openRun } from ${JSON.stringify(join(root, "dist", "sdk.js"))};
    const run = await openRun({ agent: "Waiter", onMessage() {} });
    console.log(await run.reportTurn("Ready."));`,
  );
  const running = rig.sandbox.spawn(process.execPath, [path]);
  const watched = watchRun(rig.desktop, ({ agent }) => agent === "Waiter");
  await until(async () => (await watched.view()).orders.includes("dismiss"));
  expect(await watched.order(message("Go"))).toMatchObject({ state: "delivered" });
  expect(await running.exited).toMatchObject({ code: 0, stdout: "Go\n" });
});
