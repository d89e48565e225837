import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { History } from "../../desktop/daemon/history.ts";
import { fromBase64 } from "../../shared/link/bytes.ts";
import { receive } from "../../shared/link/device/exchange.ts";
import { orderChallenge } from "../../shared/link/messages.ts";
import { startDesktop } from "../support/desktop.ts";
import { paired } from "../support/paired.ts";
import { addPasskey } from "../support/passkey.ts";
import { pairPhone } from "../support/phone.ts";
import { startPushService } from "../support/push-service.ts";
import { orderMessage, sendRaw } from "../support/raw.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, scriptedRun } from "../support/scripted-run.ts";

// What a paired device can see of a run, and tell it. The simulation tries the same behind a hostile relay.

const sandbox = new Sandbox();
let desktop;
let phone;
let viewer;

beforeAll(async () => {
  desktop = await startDesktop(sandbox);
  phone = await pairPhone(desktop);
  viewer = await pairPhone(desktop, { may: "view", name: "Viewer" });
});
afterAll(() => sandbox.close());

const message = (text) => ({ type: "message", text });

/** A working run. A card that waits keeps it alive while its adapter asks for no orders. */
async function workingRun(changes) {
  const agent = scriptedRun(desktop, { title: "A task", orders: ["message", "stop", "plan"], ...changes });
  await agent.report({ working: true });
  desktop.ask("sleep 1000", agent.run);
  return Object.assign(agent, {
    id: agent.run.id,
    seen: await phone.run(({ id, turn }) => id === agent.run.id && turn),
  });
}

/** Gives a message at the desk. If that is the run's next order, then no device's was taken before it. */
async function expectNoOrder(agent) {
  agent.give(message("from the desk")).catch(() => {});
  expect((await agent.nextOrder()).order.text).toBe("from the desk");
}

test("a device that may only look gets steps, older steps and output, and keeps the output for offline", async () => {
  const agent = await workingRun();
  for (const batch of [0, 1]) {
    await agent.steps(...Array.from({ length: 50 }, (_, at) => command(`echo ${batch * 50 + at}`, { output: "out" })));
  }
  const leave = viewer.watch(agent.id);
  await viewer.until(() => viewer.steps(agent.id).at(-1)?.line === "echo 99");
  expect(viewer.steps(agent.id).length).toBeLessThan(100);
  await agent.steps(command("echo 100"));
  await viewer.until(() => viewer.steps(agent.id).at(-1).line === "echo 100");
  await viewer.loadOlder(agent.id);
  expect(viewer.steps(agent.id)).toEqual(await agent.shown());
  expect(await viewer.output(agent.id, 1)).toBe("out");
  expect(viewer.copies.get(agent.id).value.outputs).toEqual([[1, "out"]]);
  leave();
  await agent.end();
  await viewer.until(() => viewer.link.endedRuns.some(({ id }) => id === agent.id));
  expect(viewer.link.runs.map(({ id }) => id)).not.toContain(agent.id);
});

test("a device that comes back far behind gets the newest steps first", async () => {
  const agent = await workingRun();
  await agent.steps(command("echo seen"));
  const leave = phone.watch(agent.id);
  await phone.until(() => phone.steps(agent.id).length > 0);
  leave();
  await phone.caughtUp();
  for (let batch = 0; batch < 9; batch++)
    await agent.steps(...Array.from({ length: 50 }, () => command("echo missed")));
  await agent.steps(command("echo newest"));
  const leaveAgain = phone.watch(agent.id);
  await phone.until(() => phone.steps(agent.id).at(-1).line === "echo newest");
  expect(phone.steps(agent.id).length).toBeLessThan(100);
  leaveAgain();
});

test("a call's time leaves out the wait for its card", async () => {
  const agent = await workingRun();
  const step = { id: "slow", at: Date.now() - 600_000 };
  await agent.steps(command("make slow", { ...step, state: "running" }));
  const asking = desktop.ask({ kind: "command", tool: "Bash", command: "make slow", step: step.id }, agent.run);
  await phone.answer(await phone.card("make slow"), "allow");
  await asking.resume();
  await agent.steps(command("make slow", { ...step, ms: Date.now() - step.at }));
  const { at, ms } = (await agent.shown()).find(({ line }) => line === "make slow");
  expect([at - step.at >= 600_000, ms < 600_000]).toEqual([true, true]);
});

test("a folder that is added to config.json by hand reaches a phone, with nothing else going on", async () => {
  const { sandbox, desktop, phone } = await paired();
  await phone.caughtUp();
  await phone.until(() => phone.link.desktop.folders?.length === 0);
  writeFileSync(desktop.home.config, JSON.stringify({ folders: [{ path: sandbox.project, agent: "claude" }] }));
  await phone.until(() => phone.link.desktop.folders.length === 1);
});

test("a device gets the diff of a listed file and of no other, and stores none of it", async () => {
  execFileSync("git", ["init", "-q"], { cwd: sandbox.project, env: sandbox.env });
  writeFileSync(join(sandbox.project, "notes.txt"), "a changed line\n");
  const { id: run } = await workingRun();
  const scope = "uncommitted";
  expect((await viewer.query({ type: "changes", run, scope })).files).toMatchObject([{ path: "notes.txt" }]);
  const diff = (path) => viewer.query({ type: "fileDiff", run, scope, path });
  expect(JSON.stringify(await diff("notes.txt"))).toContain("a changed line");
  for (const path of [".git/config", desktop.home.state]) await expect(diff(path)).rejects.toThrow();
  expect(JSON.stringify(viewer.link)).not.toContain("a changed line");
});

test("the longest message, with four photos, arrives whole and once", async () => {
  const agent = await workingRun();
  const photo = () => Buffer.concat([Buffer.of(0xff, 0xd8, 0xff), randomBytes(138_000 - 3)]);
  const photos = [photo(), photo(), photo(), photo()];
  const text = "word ".repeat((256 * 1024) / 5);
  const id = await phone.order(agent.seen, {
    ...message(text),
    photos: photos.map((one) => one.toString("base64url")),
  });
  const handed = await agent.nextOrder();
  expect(handed.order.text === text).toBe(true);
  expect(handed.order.photos.map((path, at) => readFileSync(path).equals(photos[at]))).toEqual(photos.map(() => true));
  await desktop.client.call("order/settle", { id: handed.id, result: { state: "delivered" } });
  expect(await phone.orderStatus(id)).toMatchObject({ state: "delivered", photos: 4, frame: undefined });
});

test("a message that cannot fit in a frame says what to do, and is not queued", async () => {
  const agent = await workingRun();
  const order = message("\u0001".repeat(200_000));
  await expect(phone.order(agent.seen, order)).rejects.toThrow(/too large.*Shorten/);
  expect(phone.link.orders.filter(({ run }) => run === agent.id)).toEqual([]);
});

test("a queued order can be taken back, and one that was handed over cannot", async () => {
  const agent = await workingRun();
  const [first, second] = [
    await phone.order(agent.seen, message("one")),
    await phone.order(agent.seen, message("two")),
  ];
  await phone.orderStatus(second, ({ state }) => state === "queued");
  await phone.takeBack(first);
  expect(await phone.orderStatus(first)).toMatchObject({ state: "takenBack", text: "one" });
  expect((await agent.nextOrder()).order.text).toBe("two");
  await phone.takeBack(second);
  await phone.orderStatus(second, ({ state, frame }) => state === "handedOver" && !frame);
});

test("a device that may only look gives no order, and is offered no folder", async () => {
  writeFileSync(desktop.home.config, JSON.stringify({ folders: [{ path: sandbox.project, agent: "claude" }] }));
  const agent = await workingRun();
  await expect(viewer.order(agent.seen, { type: "stop" })).rejects.toThrow("may only look");
  viewer.link = { ...viewer.link, desktop: { ...viewer.link.desktop, may: "always" } };
  const id = await viewer.order(agent.seen, { type: "stop" });
  expect(await viewer.orderStatus(id)).toMatchObject({ state: "refused", reason: "This device may only look." });
  await expectNoOrder(agent);
  for (const device of [phone, viewer]) await device.caughtUp();
  expect([phone, viewer].map(({ link }) => link.desktop.folders?.length)).toEqual([1, undefined]);
});

test("a removed device's queued order is void", async () => {
  const lost = await pairPhone(desktop, { name: "Lost" });
  const agent = await workingRun();
  await lost.orderStatus(await lost.order(agent.seen, message("from a thief")), ({ state }) => state === "queued");
  await desktop.client.call("devices/remove", { name: "Lost", grants: false });
  await expectNoOrder(agent);
});

test("a flood of auto-denials leaves a person's answer on the device, and in the history", async () => {
  const asking = desktop.ask("echo answered");
  const card = await phone.card("echo answered");
  await phone.answer(card, "deny");
  await asking.resume();
  const { run } = await workingRun();
  for (let count = 1; count <= 210; count++) {
    const call = { kind: "command", tool: "Bash", command: `echo refused ${count}` };
    await desktop.client.call("run/denied", { run, call, by: "rule", reason: "A rule.", firstInARow: true });
  }
  await phone.until(() => phone.link.history.some(({ line }) => line === "echo refused 210"));
  expect(phone.link.history.filter(({ by }) => by === "rule")).toHaveLength(50);
  expect(phone.link.history.map(({ line }) => line)).toContain("echo answered");
  const afterRestart = withDatabase(desktop.home.state, (database) => new History(database).published());
  expect(afterRestart.map(({ outcome }) => outcome.line)).toContain("echo answered");
  const { outcomes } = await viewer.query({ type: "history", search: { text: "answered" } });
  const { request } = await viewer.query({ type: "pastRequest", number: outcomes[0].number });
  expect(request.body.command).toBe("echo answered");
});

test("a passkey device needs its passkey, for that very order, for all but Stop and Switch to plan", async () => {
  const guarded = await pairPhone(desktop, { name: "Guarded" });
  const prove = await addPasskey(desktop, guarded);
  const agent = await workingRun();
  await expect(guarded.order(agent.seen, message("no passkey"))).rejects.toThrow("passkey");
  const target = { to: "run", run: agent.id, turn: 1, mode: "default" };
  const [bare, other] = ["bare", "swapped"].map((text) => orderMessage(guarded, { ...target, order: message(text) }));
  const proof = await prove(await orderChallenge(guarded.link.id, { ...other.sent, order: message("proved") }));
  await sendRaw(guarded, bare);
  await sendRaw(guarded, { ...other, proof });
  await guarded.order(agent.seen, message("proved"), prove);
  await guarded.order(agent.seen, { type: "plan" });
  await guarded.order(agent.seen, { type: "stop" });
  const handed = [];
  while (handed.length < 3) handed.push(await agent.nextOrder("test", handed.at(-1)?.id));
  expect(handed.map(({ order }) => order.text ?? order.type)).toEqual(["proved", "plan", "stop"]);
});

test("a muted run is not pushed, and a card that is pushed without what came before it is then replaced", async () => {
  const service = await startPushService(sandbox);
  const [muted, agent] = [await workingRun(), await workingRun()];
  const pocket = await pairPhone(desktop, { name: "Pocket" });
  await pocket.until(() => pocket.cards.length > 0);
  await pocket.setQuiet({ mutedRuns: [muted.id] });
  expect(pocket.link.desktop.quiet).toEqual({ mutedRuns: [muted.id] });
  for (const { id } of pocket.link.runs) await desktop.client.call("run/end", { id });
  await pocket.until(() => pocket.cards.length === 0);
  await pocket.note({ type: "subscribe", subscription: service.subscription() });
  pocket.close();
  desktop.ask("echo muted", muted.run);
  await muted.card();
  await agent.steps({ kind: "words", text: "語".repeat(600) });
  desktop.ask("echo pushed", agent.run);
  const { link, frame } = JSON.parse((await service.next()).text).notification.data;
  const { added } = await receive(pocket.store, link, [fromBase64(frame)]);
  expect(added.map(({ line, before }) => [line, before])).toEqual([["echo pushed", undefined]]);
  pocket.open();
  await pocket.card(({ line, before }) => line === "echo pushed" && before?.words);
  await pocket.card("echo muted");
  expect(service.pushes).toHaveLength(1);
});
