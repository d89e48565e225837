import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { Table } from "../../desktop/daemon/table.ts";
import { queueAnswer } from "../../shared/link/device/exchange.ts";
import { advance, eraseBefore } from "../../shared/link/keyring.ts";
import { startDesktop } from "../support/desktop.ts";
import { paired } from "../support/paired.ts";
import { Phone, pairPhone } from "../support/phone.ts";
import { answerMessage, sendRaw } from "../support/raw.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";

const waiting = async (desktop) => (await desktop.client.call("inbox", {})).map(({ line }) => line);
const problems = async (desktop) => (await desktop.client.call("status", {})).problems.join(" ");
const names = async (sandbox) => (await sandbox.json("devices")).map(({ name }) => name);

/** The relay is apart from the desktop, so it outlives the daemon and is in no backup. */
async function pairedThroughRelay() {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const options = { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } };
  const desktop = await startDesktop(sandbox, options);
  return { sandbox, desktop, options, phone: await pairPhone(desktop) };
}

async function approve(desktop, phone, command, choice = "allow") {
  const asking = desktop.ask(command);
  await phone.answer(await phone.card(command), choice);
  expect((await asking.resume()).kind).toBe("allow");
}

async function whileStopped(desktop, work) {
  await desktop.kill();
  await work();
  await desktop.start();
}

const copy = (from, to) => cpSync(from, to, { recursive: true, filter: (path) => !path.endsWith(".sock") });
const marksOf = (sandbox) => join(sandbox.home, process.platform === "darwin" ? "Library" : ".config");

/** Backs up SAYSO_HOME, and gives a function that restores it. */
async function backUp(desktop) {
  const backup = join(desktop.sandbox.folder, "backup");
  await whileStopped(desktop, () => copy(desktop.home.folder, backup));
  return () => {
    rmSync(desktop.home.folder, { recursive: true });
    copy(backup, desktop.home.folder);
  };
}

test("with Sayso stopped, a lost phone is removed before its waiting Allow is read", async () => {
  const { sandbox, desktop, phone } = await pairedThroughRelay();
  await approve(desktop, phone, "npm test", ({ scope }) => scope === "always");
  desktop.ask("npm publish");
  const card = await phone.card("publish");
  await whileStopped(desktop, async () => {
    await phone.answer(card, "allow");
    await phone.until(() => phone.link.outbox[0].sent);
    expect(await names(sandbox)).toEqual(["Phone"]);
    const { stdout } = await sandbox.start(["devices", "remove", "phone", "--grants"]).exited;
    expect(stdout).toContain("Removed Phone and its 1 grant.");
  });
  await phone.until(() => phone.link.status === "removed");
  expect([await waiting(desktop), await sandbox.json("grants")]).toEqual([["npm publish"], []]);
});

test("an Allow that the agent has not yet been handed is void once its device is removed", async () => {
  const { desktop, phone } = await paired();
  const params = {
    id: "request",
    run: desktop.run(),
    request: { kind: "command", tool: "Bash", command: "npm publish" },
  };
  desktop.client.call("ask", params).catch(() => {});
  const card = await phone.card();
  await whileStopped(desktop, () => {});
  await phone.answer(card, "allow");
  await phone.outcome(card, ({ progress }) => progress === "released");
  await desktop.client.call("devices/remove", { name: "Phone", grants: false });
  desktop.client.call("ask", params).catch(() => {});
  await expect
    .poll(() => desktop.client.call("inbox", {}))
    .toMatchObject([{ renewed: expect.stringContaining("removed") }]);
});

test("a device that pairs again keeps its name and its grants, and removal ends both of its links", async () => {
  const { sandbox, desktop, phone } = await paired();
  await approve(desktop, phone, "npm test", ({ scope }) => scope === "always");
  const again = await pairPhone(desktop, { name: "Browser", known: [phone.link] });
  expect([again.link.desktop.device, again.link.desktop.others]).toEqual(["Phone", []]);
  await sandbox.start(["devices", "remove", "Phone", "--grants"]).exited;
  expect([await names(sandbox), await sandbox.json("grants")]).toEqual([[], []]);
});

test("a removal that cannot be stored says so, and can be run again", async () => {
  const { sandbox, desktop, phone } = await paired();
  const sql = (text) => withDatabase(desktop.home.state, (database) => database.run(text));
  sql("CREATE TRIGGER no_room BEFORE DELETE ON links BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END");
  const remove = () => sandbox.start(["devices", "remove", "Phone"]).exited;
  expect(await remove()).toMatchObject({ code: 1, stderr: expect.stringContaining("Phone is NOT removed") });
  await phone.until(() => phone.reach === "noDesktop");
  sql("DROP TRIGGER no_room");
  expect((await remove()).code).toBe(0);
  await whileStopped(desktop, () => {});
  expect(await names(sandbox)).toEqual([]);
});

test("a backup from before a removal does not bring the phone back, and the desk asks about the others", async () => {
  const { sandbox, desktop, phone } = await paired();
  const tablet = await pairPhone(desktop, { name: "Tablet" });
  const restore = await backUp(desktop);
  phone.close();
  await desktop.client.call("devices/remove", { name: "Phone", grants: true });
  await whileStopped(desktop, restore);
  expect(await sandbox.json("devices")).toMatchObject([{ name: "Tablet", unconfirmed: true }]);
  await tablet.until(() => tablet.link.desktop.problem?.includes("sayso devices keep"));

  const asking = desktop.ask("npm publish");
  await expect.poll(() => waiting(desktop)).toHaveLength(1);
  const [card] = await desktop.client.call("inbox", {});
  await sendRaw(tablet, await answerMessage(card, { choice: "allow" }));
  expect((await sandbox.start(["devices", "keep"]).exited).stderr).toContain("“Tablet”");
  expect([await waiting(desktop), tablet.cards]).toEqual([["npm publish"], []]);
  await sandbox.start(["devices", "keep", "tablet"]).exited;
  await approve(desktop, tablet, "npm run build");
  expect([(await asking.resume()).kind, await problems(desktop)]).toEqual(["allow", ""]);
});

test("a backup that is restored on another machine takes no answer until the desk says which devices to keep", async () => {
  const { sandbox, desktop } = await paired();
  const restore = await backUp(desktop);
  await whileStopped(desktop, () => {
    restore();
    rmSync(marksOf(sandbox), { recursive: true });
  });
  expect(await sandbox.json("devices")).toMatchObject([{ name: "Phone", unconfirmed: true }]);
  expect(await problems(desktop)).toContain("sayso devices keep");
});

test.each([
  ["the relay", pairedThroughRelay, false],
  ["another device", paired, true],
])("when a whole disk goes back to before a removal, %s gives it away", async (_, pair, hasTablet) => {
  const { sandbox, desktop, phone } = await pair();
  const tablet = hasTablet && (await pairPhone(desktop, { name: "Tablet" }));
  phone.close();
  const inState = (use) => withDatabase(desktop.home.state, (database) => use(new Table(database, "links"), database));
  const link = inState((links) => links.get(phone.link.id));
  await desktop.client.call("devices/remove", { name: "Phone", grants: false });
  await expect.poll(() => inState((_, database) => new Table(database, "removals").get(link.id).frame)).toBeFalsy();
  if (tablet) await tablet.until(() => tablet.link.removals.length > 0);
  await whileStopped(desktop, () => {
    inState((links, database) => {
      links.put(link.id, link);
      database.run("DELETE FROM removals");
    });
    rmSync(marksOf(sandbox), { recursive: true });
    for (const end of ["", "-wal", "-shm"]) rmSync(join(desktop.home.folder, `relay.db${end}`), { force: true });
  });
  await expect
    .poll(async () => (await desktop.client.call("devices", {})).find(({ name }) => name === "Phone"))
    .toMatchObject({ unconfirmed: true, reportedRemovedAt: expect.any(Number) });
});

test("a restored desktop catches up with a phone that is ahead in numbers, notes and keys", async () => {
  const { desktop, phone } = await paired();
  const restore = await backUp(desktop);
  await approve(desktop, phone, "npm test", ({ scope }) => scope === "always");
  await phone.caughtUp();
  phone.close();
  // As if the lost days had had a clock that was ahead, and ten epochs.
  phone.link.syncState.change += 1e13;
  for (const slot of [-1, -2, -3]) phone.link.versions.set(slot, phone.link.syncState.change);
  for (let day = 0; day < 10; day++) phone.link.keyring = await advance(phone.link.keyring);
  phone.link.keyring = eraseBefore(phone.link.keyring, 3);
  await whileStopped(desktop, restore);
  phone.open();
  await phone.until(() => phone.link.grants.length === 0);
  await approve(desktop, phone, "npm run build", ({ scope }) => scope === "always");
  const { id } = await phone.until(() => phone.link.grants[0]);
  await phone.note({ type: "removeGrant", grant: id });
  expect([await desktop.client.call("grants", {}), await problems(desktop)]).toEqual([[], ""]);
});

test("a backup too old to catch up from makes both ends say to pair again", async () => {
  const { desktop, phone } = await paired();
  phone.close();
  for (let day = 0; day < 120; day++) phone.link.keyring = await advance(phone.link.keyring);
  phone.link.keyring = eraseBefore(phone.link.keyring, 113);
  await whileStopped(desktop, () => {});
  phone.open();
  await phone.until(() => phone.reach === "noKeys");
  expect(await problems(desktop)).toContain("sayso pair");
});

test("a phone that is restored from an old copy still has its notes taken", async () => {
  const { sandbox, desktop, phone } = await paired();
  await approve(desktop, phone, "npm test", ({ scope }) => scope === "always");
  const { id } = await phone.until(() => phone.link.grants[0]);
  const restored = new Phone(phone.link);
  sandbox.defer(() => restored.close());
  await phone.caughtUp();
  phone.close();
  const removing = restored.note({ type: "removeGrant", grant: id });
  restored.open();
  await removing;
  expect(await sandbox.json("grants")).toEqual([]);
});

test("two desktops that run from one state are named at the desk and on the phone", async () => {
  const { desktop, options, phone } = await pairedThroughRelay();
  const other = scratch();
  await whileStopped(desktop, () => copy(desktop.home.folder, other.env.SAYSO_HOME));
  await phone.caughtUp();
  await approve(desktop, phone, "npm test");
  await startDesktop(other, options);
  await expect.poll(() => problems(desktop), { timeout: 30_000 }).toContain("Another Sayso");
  await phone.until(() => phone.link.desktop.problem?.includes("Another Sayso"));
});

test("a note, message, query or answer that the desktop does not know is refused by name, and the rest goes on", async () => {
  const { desktop, phone } = await paired();
  await approve(desktop, phone, "npm test", ({ scope }) => scope === "always");
  const { id } = await phone.until(() => phone.link.grants[0]);
  await Promise.all([phone.note({ type: "snooze" }), phone.note({ type: "removeGrant", grant: id })]);
  expect(await desktop.client.call("grants", {})).toEqual([]);
  await sendRaw(phone, { type: "photo" });
  await phone.until(() => phone.link.skipped.length === 2);
  expect(phone.link.skipped.map(({ by, name }) => `${by} ${name}`)).toEqual(["desktop photo", "desktop snooze"]);
  await expect(phone.query({ type: "weather" })).rejects.toThrow("does not know “weather”");
  expect(await phone.query({ type: "testPush" })).toMatchObject({ arrived: false });

  desktop.ask("npm publish");
  const card = await phone.card();
  phone.close();
  await queueAnswer(phone.store, phone.link.id, card, { choice: "allow" });
  const [queued] = phone.link.outbox;
  await sendRaw(phone, await answerMessage(card, { choice: "allow" }, { id: queued.id, mood: "new" }));
  queued.frame = new Uint8Array(1024);
  phone.open();
  await phone.until(() => phone.link.refusals[0]?.reason.includes("update Sayso"));
  phone.close();
  await sendRaw(phone, { type: "sync", held: [], visible: false, protocol: 99, extra: true });
  await expect.poll(() => problems(desktop)).toContain("The app on Phone is newer");
});
