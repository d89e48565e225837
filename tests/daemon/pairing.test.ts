import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { randomId } from "../../shared/link/bytes.ts";
import { invitationCode, readInvitation } from "../../shared/link/pairing/code.ts";
import { invite } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { connectDevice, joinPhone, pairPhone } from "../support/phone.ts";
import { answerMessage, sendRaw } from "../support/raw.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { running, pairedWithShared } = sharedDesktop();

async function inviting(words = [], own = undefined) {
  const desktop = own ?? (await running());
  const { sandbox } = desktop;
  const pair = sandbox.start(["pair", "--json", ...words]);
  const invitation = JSON.parse((await pair.prints(/^\{.*\}$/m))[0]);
  return { sandbox, desktop, pair, ...invitation, type: (digits) => pair.child.stdin.end(`${digits}\n`) };
}

/** Starts a daemon in which a timer of this length takes 2 s, and which collects its garbage all the time. */
function startHurried(sandbox, milliseconds) {
  const hurry = join(sandbox.folder, "hurry.cjs");
  const timers = `const real = setTimeout; setTimeout = (run, ms, ...rest) => real(run, ms === ${milliseconds} ? 2000 : ms, ...rest);`;
  writeFileSync(hurry, `${timers} setInterval(gc, 100).unref();`);
  return startDesktop(sandbox, { env: { NODE_OPTIONS: `--expose-gc --require ${hurry}` } });
}

/** A device's connection that loses each frame of notes for which `isLost` says so. */
const losingNotes = (isLost) => (address, listener) => {
  const mailbox = connectDevice(address, listener);
  return { ...mailbox, put: (key, ...rest) => (key === "1" && isLost()) || mailbox.put(key, ...rest) };
};

test("the six digits, typed as people type them, pair a device", async () => {
  const { sandbox, pair, url, type } = await inviting(["--may", "session"]);
  const phone = await joinPhone(sandbox, url, (digits) => type(` ${digits.slice(0, 3)} ${digits.slice(3)}\r`));
  expect((await pair.exited).code).toBe(0);
  expect(await sandbox.json("devices")).toMatchObject([{ name: "Phone", may: "session" }]);
  expect(phone.link.desktop.may).toBe("session");
});

test("wrong digits pair nothing, tell both ends so, and spend the link", async () => {
  const { sandbox, pair, url, type } = await inviting();
  const wrong = (digits) => type(`${(Number(digits[0]) + 1) % 10}${digits.slice(1)}`);
  await expect(joinPhone(sandbox, url, wrong)).rejects.toThrow("The digits typed at the desk were not these");
  expect(await pair.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not the digits that the device shows/),
  });
  await expect(joinPhone(sandbox, url, () => {})).rejects.toThrow("already been used");
  expect(await sandbox.json("devices")).toEqual([]);
});

test("someone who photographs the link and gets there first cannot be confirmed by the owner's phone", async () => {
  const { sandbox, url } = await inviting();
  await new Promise((shown) => joinPhone(sandbox, url, shown, { name: "Stranger" }).catch(() => {}));
  const shown = [];
  await expect(joinPhone(sandbox, url, (digits) => shown.push(digits))).rejects.toThrow("already been used");
  expect(shown).toEqual([]);
  expect(await sandbox.json("devices")).toEqual([]);
});

test("a link that has paired one device pairs no other", async () => {
  const { sandbox, pair, url, type } = await inviting();
  await joinPhone(sandbox, url, type);
  await pair.exited;
  await expect(joinPhone(sandbox, url, () => {})).rejects.toThrow("already been used");
});

test("a link that is ten minutes old pairs nothing, and both ends say that it has expired", async () => {
  const sandbox = scratch();
  await startHurried(sandbox, 600_000);
  const pair = sandbox.start(["pair", "--json"]);
  const { code, stdout, stderr } = await pair.exited;
  expect([code, stderr]).toEqual([1, expect.stringContaining("within ten minutes")]);
  await expect(joinPhone(sandbox, JSON.parse(stdout).url, () => {})).rejects.toThrow("has expired");
  expect(await sandbox.json("devices")).toEqual([]);
});

test("a code that no desktop made is called wrong or expired", async () => {
  const { sandbox, desktop } = await inviting();
  const code = invitationCode({ secret: randomId(), relay: desktop.url });
  await expect(joinPhone(sandbox, code, () => {})).rejects.toThrow("wrong or has expired");
});

test("while the last message is lost the desk claims no success, and when it gets through both have it", async () => {
  const { sandbox, desktop, pair, url, type } = await inviting();
  let lost = 0;
  let isLosing = true;
  const losesNotes = losingNotes(() => isLosing && ++lost);
  const phone = await joinPhone(sandbox, url, type, { connect: losesNotes });
  await expect.poll(() => lost).toBeGreaterThan(1);
  expect(pair.child.exitCode).toBe(null);
  // What the phone claims is already true: the desktop sends it cards.
  desktop.ask("npm test");
  await phone.card();
  isLosing = false;
  expect((await pair.exited).code).toBe(0);
});

test("while the desktop's last message is lost, neither end claims success", async () => {
  const { sandbox, pair, url, type } = await inviting();
  const pairingToken = { value: undefined };
  let lost = 0;
  const deaf = (address, listener) => {
    pairingToken.value ??= address.token;
    const isLasting = address.token !== pairingToken.value;
    return connectDevice(address, { ...listener, frame: isLasting ? () => lost++ : listener.frame });
  };
  let hasJoined = false;
  joinPhone(sandbox, url, type, { connect: deaf }).then(
    () => (hasJoined = true),
    () => {},
  );
  await expect.poll(() => lost).toBeGreaterThan(3);
  expect([hasJoined, pair.child.exitCode]).toEqual([false, null]);
});

test("the desk gives up on a device that never confirms, though the daemon collects its garbage meanwhile", async () => {
  const sandbox = scratch();
  await startHurried(sandbox, 60_000);
  const { url, confirm } = await invite(sandbox);
  const losesNotes = losingNotes(() => true);
  const digits = await new Promise((shown) => joinPhone(sandbox, url, shown, { connect: losesNotes }).catch(() => {}));
  expect(await confirm(digits)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not confirmed|did not answer/),
  });
});

/** Takes a pairing as far as the six digits. */
async function showingDigits(options, desktop) {
  const pairing = await inviting([], desktop);
  let joined;
  await new Promise((shown) => {
    joined = joinPhone(pairing.sandbox, pairing.url, shown, options).catch((error) => error.message);
  });
  return { ...pairing, joined };
}

test.each(["cancels", "is reloaded"])("the desk says so when the device %s at the six digits", async (how) => {
  const cancel = new AbortController();
  let mailbox;
  const connect = (...given) => (mailbox = connectDevice(...given));
  const { pair } = await showingDigits({ signal: cancel.signal, connect });
  if (how === "is reloaded") mailbox.close();
  cancel.abort();
  expect(await pair.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("The device cancelled or was") });
});

test("the device says so when the desktop is killed at the six digits", async () => {
  const { desktop, joined } = await showingDigits({}, await startDesktop(scratch()));
  await desktop.kill("SIGKILL");
  expect(await joined).toContain("can no longer be reached");
});

test("the device says so when whoever watches the invitation hangs up", async () => {
  const { sandbox, desktop } = await pairedWithShared();
  const { id, url } = await desktop.client.call("pair/start", { may: "always", passkey: false });
  const hangUp = new AbortController();
  desktop.client.call("pair/watch", { id }, hangUp.signal).catch(() => {});
  await expect(joinPhone(sandbox, url, () => hangUp.abort())).rejects.toThrow("cancelled at the desk");
});

test("two devices of one name are told apart", async () => {
  const { sandbox, desktop } = await pairedWithShared();
  await pairPhone(desktop);
  expect((await sandbox.json("devices")).map(({ name }) => name)).toEqual(["Phone", "Phone 2"]);
});

test("a lost phone is removed with the relay down: its queued answer is void, and it is told later", async () => {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  const phone = await pairPhone(desktop);
  const granting = desktop.ask("npm test");
  await phone.answer(await phone.card(), ({ scope }) => scope === "always");
  await granting.resume();
  desktop.ask("npm publish");
  const card = await phone.card("publish");
  phone.close();
  await desktop.kill();
  await sendRaw(phone, await answerMessage(card, { choice: "allow" }));
  await relay.stop();
  await desktop.start();

  expect(await desktop.client.call("devices/remove", { name: " phone", grants: true })).toMatchObject({ grants: 1 });
  expect(await sandbox.json("grants")).toEqual([]);
  await desktop.kill();
  await relay.start();
  await desktop.start();
  phone.open();
  await phone.until(() => phone.link.status === "removed");
  expect([phone.cards, phone.link.keyring.keys]).toEqual([[], []]);
  expect((await desktop.client.call("inbox", {})).map(({ line }) => line)).toEqual(["npm publish"]);
});

test("a device that leaves is gone from the desktop", async () => {
  const { sandbox, phone } = await pairedWithShared();
  await phone.note({ type: "leave" });
  expect(await sandbox.json("devices")).toEqual([]);
});

test("a code reads the same in any case, with any spacing, and with the letters that people mistake", async () => {
  const { url, code } = await inviting();
  const { secret } = readInvitation(url);
  const typings = [
    code.toLowerCase(),
    code.replaceAll("-", " "),
    code.replaceAll("-", ""),
    `  ${code.replaceAll("-", "–")}\n`,
    code.replaceAll("0", "O").replaceAll("1", "l"),
  ];
  for (const typed of typings) expect(readInvitation(typed)).toEqual({ secret, relay: undefined });
  expect(readInvitation(`${code} Relay.Example.com`)).toEqual({ secret, relay: "https://relay.example.com" });
  expect(() => readInvitation(code.slice(1))).toThrow("this one has 27");
  expect(() => readInvitation((code[0] === "A" ? "B" : "A") + code.slice(1))).toThrow("typo");
  expect(() => readInvitation(`${code}@http://relay.example.com`)).toThrow("https://");
});
