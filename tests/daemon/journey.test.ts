import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { receive } from "../../shared/link/device/exchange.ts";
import { fetchFrames } from "../../shared/mailbox/http.ts";
import { startDesktop } from "../support/desktop.ts";
import { filesHolding } from "../support/files.ts";
import { paired } from "../support/paired.ts";
import { connectDevice, pairPhone } from "../support/phone.ts";
import { hosts, operatorKey, startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startWiretap } from "../support/wiretap.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { pairedWithShared } = sharedDesktop();

const appendLine = ["run", "--", "sh", "-c", "echo ran >> runs.txt"];
const runs = (sandbox) => readFileSync(join(sandbox.project, "runs.txt"), "utf8");

async function onOwnRelay(host) {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox, { host });
  const tap = await startWiretap(sandbox, relay.url);
  const desktop = await startDesktop(sandbox, { words: ["--relay", tap.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  return { sandbox, relay, tap, desktop, phone: await pairPhone(desktop) };
}

test("Allow on the phone runs the command once, and the phone then says that it resumed", async () => {
  const { sandbox, phone } = await pairedWithShared();
  const run = sandbox.start(appendLine);
  const card = await phone.card();
  expect(card.body).toMatchObject({ kind: "command", command: "sh -c 'echo ran >> runs.txt'", folder: "~/project" });
  await phone.answer(card, "allow");
  expect((await run.exited).code).toBe(0);
  expect(runs(sandbox)).toBe("ran\n");
  expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "device", progress: "resumed" });
  expect(phone.cards).toEqual([]);
});

test("the phone does not say Resumed until the agent is seen to go on", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("npm test");
  const card = await phone.card();
  await phone.answer(card, "allow");
  expect(await phone.outcome(card, () => true)).toMatchObject({ action: "allowed", progress: "released" });
  await asking.resume();
  expect((await phone.outcome(card)).progress).toBe("resumed");
});

test("cards raised before pairing, or while the app is closed, are there when it opens", async () => {
  const desktop = await startDesktop(scratch());
  const early = desktop.ask("npm run early");
  await expect.poll(async () => (await desktop.client.call("inbox", {})).length).toBe(1);
  const phone = await pairPhone(desktop);
  await phone.card("early");
  phone.close();
  const late = desktop.ask("npm run late");
  await expect.poll(async () => (await desktop.client.call("inbox", {})).length).toBe(2);
  phone.open();
  await phone.answer(await phone.card("late"), "deny", { text: "Not that one" });
  await phone.answer(await phone.card("early"), "allow");
  expect(await late.resume()).toEqual({ kind: "deny", reason: "Not that one" });
  expect(await early.resume()).toEqual({ kind: "allow" });
});

test("a card reaches the mailbox of every device whose app is closed", async () => {
  const { desktop, phone } = await pairedWithShared();
  const devices = [phone, await pairPhone(desktop), await pairPhone(desktop)];
  for (const device of devices) device.close();
  await expect.poll(async () => (await desktop.client.call("devices", {})).some(({ online }) => online)).toBe(false);
  desktop.ask("npm test");
  for (const device of devices) {
    await until(async () => {
      await receive(device.store, device.link.id, [...(await fetchFrames(fetch, device.link.address)).values()]);
      return device.cards.length > 0;
    });
  }
  expect(devices.map(({ cards }) => cards[0].line)).toEqual(["npm test", "npm test", "npm test"]);
});

test("a thousand cards are each answerable, in any order, and one more is refused by name", async () => {
  const { desktop, phone } = await paired();
  const run = desktop.run();
  const askings = Array.from({ length: 1000 }, (_, index) => desktop.ask(`task ${index}`, run));
  await phone.until(() => phone.link.cards.length === 1000, 100_000);
  expect((await desktop.ask("task extra").released).decision).toMatchObject({
    kind: "none",
    reason: expect.stringMatching(/1,000/),
  });
  const cards = phone.cards;
  for (let step = 0; step < 1000; step++) {
    const card = cards[(step * 617) % 1000];
    await phone.answer(card, /[02468]$/.test(card.line) ? "allow" : "deny");
  }
  const decisions = await Promise.all(askings.map((asking) => asking.resume()));
  expect(decisions.map(({ kind }) => kind)).toEqual(askings.map((_, index) => (index % 2 ? "deny" : "allow")));
  await phone.until(() => phone.link.cards.length + phone.link.outbox.length === 0);
  expect(phone.link.history.length).toBe(200);
});

test("of two devices the first answer wins, and the other is told whose it was", async () => {
  const { desktop, phone } = await pairedWithShared();
  const tablet = await pairPhone(desktop, { name: "Tablet" });
  await phone.until(() => phone.link.desktop.others[0]?.name === "Tablet");
  const asking = desktop.ask("npm publish");
  const card = await tablet.card();
  tablet.close();
  await tablet.answer(card, "allow");
  await phone.answer(await phone.card(), "deny");
  expect((await asking.resume()).kind).toBe("deny");
  tablet.open();
  expect(await tablet.outcome(card)).toMatchObject({ action: "denied", device: { name: "Phone" } });
  expect(tablet.link.outbox).toEqual([]);
});

test("an Allow that comes after a denial at the desk runs nothing, and the phone says who answered", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const run = sandbox.start(appendLine);
  const card = await phone.card();
  phone.close();
  await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "deny" } });
  await phone.answer(card, "allow");
  phone.open();
  expect(await phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
  expect((await run.exited).code).toBe(77);
  expect(() => runs(sandbox)).toThrow(/ENOENT/);
});

test("an answer that the agent's own prompt beat is not shown as taken, and its grant does not stand", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("npm test");
  const card = await phone.card();
  await phone.answer(card, "grant");
  await asking.released;
  await asking.settle({ type: "desk", action: "denied" });
  const outcome = await phone.outcome(card);
  expect([outcome.action, outcome.by, outcome.progress]).toEqual(["denied", "desk", undefined]);
  expect(await desktop.client.call("grants", {})).toEqual([]);
});

test("a card whose run is killed is withdrawn", async () => {
  const { sandbox, phone } = await pairedWithShared();
  const run = sandbox.start(appendLine);
  const card = await phone.card();
  await run.kill();
  expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn", by: "run" });
});

test("an answer that the relay drops is sent again, and the call runs once", async () => {
  let dropped = 0;
  const dropsFirstAnswer = (address, listener) => {
    const mailbox = connectDevice(address, listener);
    return { ...mailbox, put: (key, ...rest) => (key.length === 22 && dropped++ === 0) || mailbox.put(key, ...rest) };
  };
  const { sandbox, phone } = await pairedWithShared({ connect: dropsFirstAnswer });
  const run = sandbox.start(appendLine);
  const card = await phone.card();
  await phone.answer(card, "allow");
  expect([dropped, phone.link.outbox.length, phone.link.history]).toEqual([1, 1, []]);
  expect((await phone.outcome(card)).progress).toBe("resumed");
  await run.exited;
  expect(runs(sandbox)).toBe("ran\n");
});

test("a daemon that is killed mid-request runs nothing, and after a restart the same card is answered", async () => {
  const { sandbox, desktop, phone } = await paired();
  const run = sandbox.start(appendLine);
  const card = await phone.card();
  await desktop.kill();
  await phone.answer(card, "allow");
  expect(() => runs(sandbox)).toThrow(/ENOENT/);
  await desktop.start();
  expect((await run.exited).code).toBe(0);
  expect((await phone.outcome(card)).progress).toBe("resumed");
  expect(runs(sandbox)).toBe("ran\n");
});

test("when a run comes back after a restart, a card that it asks for again stays and its other card goes", async () => {
  const { desktop, phone } = await paired();
  const { run, resume } = desktop.ask("npm test");
  const request = { kind: "command", tool: "Bash", command: "npm publish" };
  desktop.client.call("ask", { id: "settled-meanwhile", run, request }).catch(() => {});
  const [kept, stale] = [await phone.card("test"), await phone.card("publish")];
  await desktop.kill();
  await desktop.start();
  desktop.client.call("run/orders", { run, listener: "test" }).catch(() => {});
  // With no run to go by, the daemon would wait 30 s for the waiter.
  await phone.until(() => phone.link.history.find(({ number }) => number === stale.number), 25_000);
  await phone.answer(kept, "allow");
  expect(await resume()).toEqual({ kind: "allow" });
});

describe.each(hosts)("on the %s relay", (host) => {
  test("a relay that is killed mid-request loses nothing", async () => {
    const { sandbox, relay, phone } = await onOwnRelay(host);
    const run = sandbox.start(appendLine);
    const card = await phone.card();
    await relay.stop();
    await phone.answer(card, "allow");
    await relay.start();
    expect((await run.exited).code).toBe(0);
    expect((await phone.outcome(card)).progress).toBe("resumed");
    expect(runs(sandbox)).toBe("ran\n");
  });

  test("a relay whose disk is wiped gets its mailbox and cards back, with no new pairing", async () => {
    const { relay, desktop, phone } = await onOwnRelay(host);
    phone.close();
    const asking = desktop.ask("npm run migrate");
    await expect.poll(async () => (await desktop.client.call("inbox", {})).length).toBe(1);
    await relay.stop();
    rmSync(relay.folder, { recursive: true });
    await relay.start();
    phone.open();
    await phone.answer(await phone.card("migrate"), "allow");
    expect(await asking.resume()).toEqual({ kind: "allow" });
  });

  test("no card's text, answer or name is in the relay's traffic, database or log", async () => {
    const { relay, tap, desktop, phone } = await onOwnRelay(host);
    const asking = desktop.ask("deploy quince-marmalade", desktop.run({ asked: "medlar-jelly", agent: "Damson" }));
    const card = await phone.card();
    await phone.answer(card, "deny", { text: "greengage-jam" });
    await asking.resume();
    await phone.outcome(card);
    const traffic = Buffer.concat(tap.traffic);
    expect(traffic.length).toBeGreaterThan(5000);
    for (const text of ["quince-marmalade", "medlar-jelly", "greengage-jam", "Damson", "Phone", phone.link.id]) {
      expect(traffic.includes(text), text).toBe(false);
      expect(relay.log()).not.toContain(text);
      expect(filesHolding(relay.folder, text)).toEqual([]);
    }
  });
});
