import { writeFileSync } from "node:fs";
import { join } from "node:path";
import encodeQR from "qr";
import { expect, test } from "vitest";
import { randomId } from "../../shared/link/bytes.ts";
import { toCode } from "../../shared/link/pairing/code.ts";
import { invite, openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { startLine } from "./line.ts";
import { enterCode, goTo, sharedBrowser, storedText, waitingAt } from "./paired.ts";
import { question } from "./requests.ts";

const iphone = {
  userAgent:
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_4 like Mac OS X) AppleWebKit/605.1.15 Version/18.4 Mobile Safari/604.1",
  permissions: ["clipboard-read", "clipboard-write"],
  full: false,
};
const onIos = (standalone) => (context) =>
  context.addInitScript((value) => Object.defineProperty(navigator, "standalone", { value }), standalone);

const shared = sharedBrowser();

/** With `options`, the test gets a browser of its own. */
async function start(options) {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  return { sandbox, desktop, phone: options ? await openBrowser(sandbox, options) : shared.phone };
}

const devicesOf = async (desktop) => (await desktop.client.call("devices", {})).map(({ name }) => name);

/** One frame of video that shows a QR code. */
function filmOf(text) {
  const modules = encodeQR(text, "raw", { border: 4, scale: 8 });
  const [width, height] = [640, 480];
  const light = Buffer.alloc(width * height, 235);
  const [left, top] = [(width - modules.length) / 2, (height - modules.length) / 2];
  for (const [y, row] of modules.entries()) {
    for (const [x, isDark] of row.entries()) if (isDark) light[(top + y) * width + left + x] = 16;
  }
  const head = `YUV4MPEG2 W${width} H${height} F10:1 Ip A1:1 C420jpeg\nFRAME\n`;
  return Buffer.concat([Buffer.from(head), light, Buffer.alloc((width * height) / 2, 128)]);
}

test("a card raised before pairing shows without a tap, and Allow once runs its command", async () => {
  const { sandbox, desktop, phone } = await start();
  const running = sandbox.start(["run", "--", "node", "-p", "6 * 7"]);
  await phone.pair(desktop);
  await phone.tap("Allow once");
  expect(await running.exited).toMatchObject({ code: 0, stdout: "42\n" });
  await phone.shows("Resumed");
  expect(phone.page.url()).not.toContain("pair=");
  expect(phone.errors).toEqual([]);
});

test("a bad code, wrong digits, and a spent or lapsed link each say what is wrong and pair nothing", async () => {
  const { sandbox, desktop, phone } = await start();
  const refuses = async (code, message) => {
    await enterCode(phone, desktop.url, code);
    await expect.poll(() => phone.page.getByRole("alert").innerText()).toMatch(message);
  };
  const { code, url, confirm } = await invite(sandbox);
  await refuses("", /Scan, paste or type the code/);
  await refuses(code.slice(0, -1), /has 28 letters and digits, and this one has 27/);
  await refuses(code.slice(0, -1) + (code.endsWith("7") ? "8" : "7"), /has a typo/);
  await refuses("https://example.com/menu", /not a pairing link/);
  await refuses(toCode(randomId()), /wrong or has expired/);

  await enterCode(phone, desktop.url, code);
  const digits = await phone.digits();
  expect((await confirm(digits === "000000" ? "000001" : "000000")).code).not.toBe(0);
  await phone.shows("The digits typed at the desk were not these");
  await refuses(url, /already been used/);

  const lapsed = await desktop.client.call("pair/start", { may: "always", passkey: false });
  await desktop.client.call("pair/cancel", { id: lapsed.id });
  await refuses(lapsed.url, /cancelled at the desk|has expired/);
  expect(await devicesOf(desktop)).toEqual([]);
});

test("a code pairs in lower case and with spaces, its link then says so, and a refused clipboard says what to do", async () => {
  const { sandbox, desktop, phone } = await start();
  const { url, code, confirm } = await invite(sandbox);
  await enterCode(phone, desktop.url, ` ${code.toLowerCase().replaceAll("-", " ")} `);
  expect((await confirm(await phone.digits())).code).toBe(0);
  await phone.shows("Nothing waiting");
  await phone.reopen(url);
  await phone.shows("Already paired");
  await phone.tap("Open the inbox");
  await phone.shows("Nothing waiting");

  await phone.context.grantPermissions([]);
  await phone.page.goto(`${desktop.url}/#/pair`);
  await phone.tap("Paste");
  await phone.shows("did not let Sayso read the clipboard");
  await phone.page.getByLabel("Pairing code or link").fill(toCode(randomId()));
  await phone.tap("Pair");
  await phone.shows(/already paired with .+ This code is wrong or has expired/);
});

test("when one end cancels, reloads or is killed at the six digits, both ends say that pairing is over", async () => {
  const { sandbox, desktop, phone } = await start();
  const interruptions = [
    () => phone.tap("Cancel"),
    () => phone.page.reload(),
    (pairing) => pairing.kill("SIGINT"),
    (pairing) => pairing.kill("SIGKILL"),
    () => desktop.kill().then(desktop.start),
  ];
  for (const interrupt of interruptions) {
    const { url, pairing } = await invite(sandbox);
    await phone.page.goto("about:blank");
    await phone.page.goto(url);
    await phone.tap("Pair");
    await phone.digits();
    await interrupt(pairing);
    await expect
      .poll(() => phone.page.getByRole("alert").allInnerTexts(), { message: `${interrupt}` })
      .toEqual([expect.stringContaining("sayso pair")]);
    await expect
      .poll(() => pairing.child.exitCode ?? pairing.child.signalCode, { message: `${interrupt}` })
      .toBeTruthy();
  }
  expect(await devicesOf(desktop)).toEqual([]);
});

test("on iOS a link opened in Safari spends nothing, and the installed app pairs with the copied code", async () => {
  const { sandbox, desktop, phone: safari } = await start({ ...iphone, prepare: onIos(false) });
  const { url, confirm } = await invite(sandbox);
  await safari.page.goto(url);
  await safari.shows("Add to Home Screen");
  expect(await safari.button("Pair").count()).toBe(0);
  await safari.tap("Copy code");
  await safari.shows("Copied");
  const copied = await safari.page.evaluate(() => navigator.clipboard.readText());
  await safari.close();

  const installed = await openBrowser(sandbox, { ...iphone, prepare: onIos(true) });
  await installed.page.goto(desktop.url);
  await installed.page.evaluate((text) => navigator.clipboard.writeText(text), copied);
  await installed.tap("Paste");
  await expect.poll(() => installed.page.getByLabel("Pairing code or link").inputValue()).toBe(copied);
  await installed.tap("Pair");
  await confirm(await installed.digits());
  expect(await devicesOf(desktop)).toEqual(["iPhone"]);
});

test("the app's own scanner reads the QR code through a camera", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const { url, confirm } = await invite(sandbox);
  const film = join(sandbox.folder, "qr.y4m");
  writeFileSync(film, filmOf(url));
  const args = ["--use-fake-device-for-media-stream", `--use-file-for-fake-video-capture=${film}`];
  const phone = await openBrowser(sandbox, { args, permissions: ["camera"], full: true });
  await phone.page.goto(desktop.url);
  await phone.tap("Scan QR code");
  await phone.shows("Pair only with a desktop of your own");
  await phone.tap("Pair");
  expect((await confirm(await phone.digits())).code).toBe(0);
  expect(phone.errors).toEqual([]);
});

test("while the last pairing messages are lost neither side claims success, and both do once they get through", async () => {
  const { sandbox, desktop, phone } = await start();
  const line = await startLine(sandbox, desktop.url);
  line.holds = (direction, path) => direction === "down" && path !== line.paths[0];
  const { code, confirm, pairing } = await invite(sandbox);
  await enterCode(phone, desktop.url, `${code}@${line.address}`);
  const confirming = confirm(await phone.digits());
  await expect.poll(() => line.held.length).toBeGreaterThan(0);
  await phone.shows("Waiting for the desktop");
  expect(pairing.child.exitCode).toBe(null);

  line.lose();
  expect((await confirming).code).toBe(0);
  await phone.shows("Nothing waiting");
});

test("a device hears of a newcomer, and when it is removed it says so and keeps no card", async () => {
  const { desktop, phone } = await start();
  await phone.pair(desktop, { name: "Pocket" });
  await pairPhone(desktop, { name: "Stranger" });
  await phone.shows("Another device was paired");
  await phone.shows("Stranger");
  await phone.tap("That was me");

  desktop.ask("make private-target");
  await phone.shows("Run a command");
  await desktop.sandbox.sayso(["devices", "remove", "Pocket"]);
  await phone.shows("This device was removed from");
  expect(await phone.button("Allow once").count()).toBe(0);
  expect(await storedText(phone.page)).not.toContain("private-target");
  expect(await waitingAt(desktop)).toEqual(["make private-target"]);
});

test("one inbox serves two desktops, one on a relay at another origin, and Unpair leaves only that one", async () => {
  const { desktop, phone } = await start();
  const far = scratch();
  const relay = await startTestRelay(far);
  const words = ["--relay", relay.url, "--app-url", desktop.url];
  const buildbox = await startDesktop(far, { words, env: { SAYSO_RELAY_KEY: operatorKey } });
  await phone.pair(desktop);
  await phone.pair(buildbox);

  const first = buildbox.ask("make far");
  await phone.shows("make far");
  const second = desktop.ask("make near");
  await phone.shows("1 of 2");
  await phone.tap("Allow once");
  expect(await first.resume()).toEqual({ kind: "allow" });
  await phone.shows("make near");
  await phone.deny();
  expect((await second.resume()).kind).toBe("deny");

  await goTo(phone, "Settings");
  const panel = phone.page.locator(".panel", { hasText: new URL(relay.url).host });
  await panel.getByRole("button", { name: "Unpair" }).click();
  await panel.getByText("will get no more cards").waitFor();
  await panel.getByRole("button", { name: "Unpair" }).click();
  await panel.waitFor({ state: "detached" });
  await expect.poll(() => devicesOf(buildbox)).toEqual([]);
  expect(await devicesOf(desktop)).toHaveLength(1);
  await goTo(phone, "Inbox");
  await phone.shows("Nothing waiting");
  await expect.poll(() => phone.page.innerText("main")).not.toMatch(/did not confirm|was removed/);
  expect(phone.errors).toEqual([]);
});

test("pairing again with a desktop replaces the older pairing, and a waiting card shows once", async () => {
  const { desktop, phone } = await start();
  await phone.pair(desktop, { name: "Pocket" });
  await pairPhone(desktop, { name: "Tablet" });
  const asking = desktop.ask("make once");
  await phone.pair(desktop);
  await expect.poll(() => devicesOf(desktop)).toEqual(["Tablet", "Pocket"]);
  await expect.poll(async () => (await storedText(phone.page)).match(/"keyring"/g)).toHaveLength(1);

  await phone.tap("Allow once");
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await phone.shows("Nothing waiting");
  await expect.poll(() => phone.page.locator(".connection").count()).toBe(1);
  await expect.poll(() => phone.page.innerText("main")).not.toMatch(/Another device|was removed/);
  expect(phone.errors).toEqual([]);
});

test("the older pairing stands until a new one that demands a passkey has it", async () => {
  const { sandbox, desktop, phone } = await start();
  await phone.addAuthenticator();
  await phone.pair(desktop, { name: "Pocket" });
  const { code, confirm } = await invite(sandbox, ["--passkey"]);
  await enterCode(phone, `${phone.appUrl}#/pair`, code);
  const confirming = confirm(await phone.digits());
  await phone.shows("One more step");
  expect(await storedText(phone.page)).not.toContain('"type":"leave"');
  expect(await devicesOf(desktop)).toContain("Pocket");
  await phone.tap("Create passkey");
  expect((await confirming).code).toBe(0);
  await expect.poll(() => devicesOf(desktop)).toEqual(["Pocket"]);
});

test("a device that may only view is offered no setting about answers, and reads a card with no button", async () => {
  const { desktop, phone } = await start({ full: true });
  await phone.pair(desktop, { words: ["--may", "view"] });
  await phone.shows("Know when an agent is waiting");
  expect(await phone.page.getByText("Allow from a notification").count()).toBe(0);
  await goTo(phone, "Settings");
  await phone.tap("Unpair");
  await phone.shows("will get no more cards");
  expect(await phone.page.getByText(/An answer|Passkey/).count()).toBe(0);

  await goTo(phone, "Inbox");
  const asking = desktop.ask("make all");
  await phone.shows("This device can only view");
  await phone.shows("make all");
  expect(await phone.page.getByRole("button").count()).toBe(0);

  await asking.settle({ type: "desk" });
  await phone.shows("No longer waiting");
  await goTo(phone, "Inbox");
  desktop.ask(question);
  for (const { text } of question.questions) await phone.shows(text);
});

test("with a passkey demanded, Allow takes a verified person, a refusal says why, and a plain Deny needs none", async () => {
  const { desktop, phone } = await start();
  const { cdp, authenticatorId } = await phone.addAuthenticator();
  await phone.pair(desktop, { words: ["--passkey"] });
  await phone.page.getByText("asks for a passkey").waitFor({ state: "detached" });

  const verified = desktop.ask("make first");
  await phone.tap("Allow once");
  expect(await verified.resume()).toEqual({ kind: "allow" });

  await cdp.send("WebAuthn.setResponseOverrideBits", { authenticatorId, isBogusSignature: true });
  const unverified = desktop.ask("make second");
  await phone.shows("make second");
  await phone.tap("Allow once");
  await phone.shows("Your answer was refused");
  await phone.shows("passkey did not confirm the answer");

  await cdp.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified: false });
  await phone.tap("Allow once");
  await phone.shows("The passkey was not confirmed");
  expect(await waitingAt(desktop)).toEqual(["make second"]);
  await phone.deny();
  expect((await unverified.resume()).kind).toBe("deny");
});
