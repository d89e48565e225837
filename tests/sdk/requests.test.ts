import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { NoDaemonError, openRun } from "../../dist/sdk.js";
import { cli } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { command, useRig } from "./rig.ts";

const rig = useRig();

test("a denial carries its reason, and Deny and stop ends the turn until the next one", async () => {
  const run = await rig.open();
  await run.startTurn("Tidy up");
  const waiting = run.gate(command("npm test", { says: "To be sure" }));
  expect(await rig.phone.card()).toMatchObject({ asked: "Tidy up", says: "To be sure", run: { agent: "Own Agent" } });
  expect(await rig.answering(waiting, "denyAndStop", { text: "Enough" })).toEqual({
    allowed: false,
    reason: "Enough",
    stop: true,
  });
  expect([run.signal.aborted, await rig.verdict(run, command("pwd"))]).toEqual([true, "deny"]);
  await run.startTurn();
  expect([run.signal.aborted, await rig.verdict(run, command("pwd"))]).toEqual([false, "allow"]);
});

test("Stop withdraws what waits", async () => {
  const run = await rig.open();
  await run.startTurn();
  const waiting = run.gate(command("npm test"));
  const card = await rig.phone.card();
  await rig.phone.stop(run.id);
  expect(await waiting).toMatchObject({ allowed: false, stop: true });
  expect((await rig.phone.outcome(card)).action).toBe("withdrawn");
});

test("a Stop that is tapped while the daemon is down ends the turn when it is back", async () => {
  const run = await rig.open();
  await run.startTurn();
  await rig.phone.run(({ id, orders }) => id === run.id && orders.includes("stop"));
  await rig.desktop.kill();
  await rig.phone.order(run.id, { type: "stop" });
  await rig.desktop.start();
  await expect.poll(() => run.signal.aborted).toBe(true);
});

test("a program that blocks right after its answer has already been seen to go on", async () => {
  const run = await rig.open();
  await rig.answering(run.gate(command("npm test")), "allow");
  const log = execFileSync(process.execPath, [cli, "log", "--json"], { env: rig.sandbox.env, encoding: "utf8" });
  expect(JSON.parse(log).at(-1)).toMatchObject({ run: run.id, progress: "resumed" });
});

test("an AbortSignal withdraws the card and rejects with its reason", async () => {
  const cancel = new AbortController();
  const waiting = (await rig.open()).gate(command("npm test"), { signal: cancel.signal });
  const card = await rig.phone.card();
  cancel.abort(new Error("Never mind"));
  await expect(waiting).rejects.toThrow("Never mind");
  expect((await rig.phone.outcome(card)).action).toBe("withdrawn");
});

test("a plan can be rejected, cancelled or edited, and only approval leaves plan mode", async () => {
  const run = await rig.open({ mode: "plan" });
  const propose = (...answer) => rig.answering(run.proposePlan("1. Rewrite it all"), ...answer);
  expect(await propose("reject", { text: "Smaller" })).toEqual({ status: "rejected", feedback: "Smaller" });
  expect(await propose("reject")).toEqual({ status: "rejected", feedback: expect.stringMatching(/Revise/) });
  expect(await propose("cancel")).toEqual({ status: "cancelled" });
  expect(run.mode).toBe("plan");
  expect(await propose("edit", { text: "1. Fix it" })).toEqual({
    status: "approved",
    plan: "1. Fix it",
    edited: true,
    mode: "default",
  });
});

test("each answer comes back under its own question", async () => {
  const run = await rig.open();
  const questions = [
    { id: "db", text: "Which?", options: ["Postgres", "SQLite"] },
    { id: "extras", text: "With?", options: ["Auth", "Cache"], multiple: true, other: true },
    { id: "name", text: "Called?" },
  ];
  const replies = [
    { id: "name", picked: [], text: "ledger" },
    { id: "db", picked: ["SQLite"] },
    { id: "extras", picked: ["Auth", "Cache"], text: "Logs" },
  ];
  expect(await rig.answering(run.ask(questions), "send", { replies })).toEqual({
    db: { picked: ["SQLite"] },
    extras: { picked: ["Auth", "Cache"], text: "Logs" },
    name: { picked: [], text: "ledger" },
  });
  expect(await rig.answering(run.ask(questions), "decline")).toBe(undefined);
  await expect(run.ask([questions[0], questions[0]])).rejects.toThrow("same id");
});

test("a form gives typed values, a link says when it is done, and a turn gives the reply", async () => {
  const run = await rig.open();
  const schema = { type: "object", properties: { count: { type: "integer", minimum: 1 }, dry: { type: "boolean" } } };
  const entries = [
    { name: "count", value: 2 },
    { name: "dry", value: false },
  ];
  const form = run.form({ server: "deploy", message: "How?", schema });
  expect(await rig.answering(form, "send", { entries })).toEqual({ count: 2, dry: false });
  expect(
    await rig.answering(run.link({ server: "deploy", message: "Sign in", url: "https://example.com/" }), "done"),
  ).toBe(true);
});

test("a session grant survives a resume, and ends with a fresh session", async () => {
  const run = await rig.open();
  await rig.answering(run.gate(command("npm test")), ({ scope }) => scope === "session");
  await run.close();
  expect(await rig.verdict(await rig.open({ id: run.id }), command("npm test"))).toBe("allow");
  expect(await rig.verdict(await rig.open(), command("npm test"))).toBe("ask");
});

test("a malformed call is denied, and the reason names the field", async () => {
  const verdict = await (await rig.open({ mode: "bypassPermissions" })).gate({ kind: "command", cmd: "ls" });
  expect(verdict).toMatchObject({ allowed: false, reason: expect.stringContaining("request.command") });
});

test("with no daemon no run opens, and an open one is allowed nothing", async () => {
  await expect(openRun({ agent: "Own Agent", home: scratch().env.SAYSO_HOME })).rejects.toThrow(NoDaemonError);
  const run = await rig.open({ mode: "bypassPermissions" });
  await rig.desktop.kill();
  expect(await run.gate(command("pwd"))).toMatchObject({
    allowed: false,
    reason: expect.stringContaining("not running"),
  });
  const waiting = run.gate(command("pwd"));
  await rig.desktop.start();
  expect(await waiting).toEqual({ allowed: true });
});
