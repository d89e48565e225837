import { expect, test } from "vitest";
import { doctor } from "../cli/desk.ts";
import { standInCloudflared } from "../cli/tunnels.ts";
import { invite, openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { openFirefox } from "../support/firefox.ts";
import { browserPush } from "../support/push-browser.ts";
import { startPushService } from "../support/push-service.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startInternet } from "./internet.ts";

/** A desktop whose address a test can take away for good. The first is a real start of the tunnel's stand-in. */
async function movingDesktop({ throughTunnel = false, first = "https://first-words.trycloudflare.com" } = {}) {
  const sandbox = scratch();
  const internet = await startInternet(sandbox);
  const service = await startPushService(sandbox);
  standInCloudflared(sandbox);
  const words = throughTunnel ? ["--tunnel", "cloudflared"] : ["--public-url", first];
  const desktop = await startDesktop(sandbox, { words });
  internet.route(first, desktop.port);
  const status = () => desktop.client.call("status", {});
  const moveTo = async (url) => {
    internet.remove((await status()).appUrl);
    await desktop.kill("SIGTERM");
    if (url) words.splice(0, 2, "--public-url", url);
    if (url) internet.route(url, desktop.port);
    await desktop.start();
  };
  const device = async () => (await status()).devices[0];
  const hasFollowed = () =>
    until(async () => (await device()).relayUrl === (await status()).relay.url, "the device to follow");
  return { sandbox, internet, service, desktop, moveTo, device, hasFollowed };
}

async function pairChromium({ sandbox, internet, service, device }, { withPush }) {
  const push = browserPush(service);
  const phone = await openBrowser(sandbox, {
    args: internet.chromiumArgs,
    prepare: withPush ? push.prepare : undefined,
  });
  await phone.pair();
  await phone.cached();
  if (withPush) {
    await phone.tap("Turn on notifications");
    await until(async () => (await device()).push.state === "on");
  }
  return { phone, push };
}

async function approves(phone, desktop, command) {
  const asking = desktop.ask(command);
  await phone.page.goto("about:blank");
  await phone.page.goto(phone.appUrl);
  await phone.shows(command);
  await phone.tap("Allow once");
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await phone.shows("Resumed");
}

test("Chromium follows a quick tunnel by push with the app closed, and also when that push is lost", async () => {
  const world = await movingDesktop({ throughTunnel: true });
  const { sandbox, service, desktop, moveTo, hasFollowed } = world;
  const { phone, push } = await pairChromium(world, { withPush: true });
  await phone.page.goto("about:blank");

  await moveTo();
  await hasFollowed();
  await push.notification(/has a new address/);
  const [moved] = service.pushes;
  expect(JSON.stringify(JSON.parse(moved.text).notification.data)).not.toContain("trycloudflare");
  await approves(phone, desktop, "echo second address");
  await phone.page.goto(`${phone.appUrl}#/`);
  await phone.shows("This app can no longer be updated");
  expect((await doctor(sandbox)).stdout).toMatch(/✓ .* got its app from an earlier quick tunnel/);

  await phone.page.goto("about:blank");
  service.delivers = false;
  const sent = service.pushes.length;
  await moveTo("https://third.example.ts.net");
  await until(() => service.pushes.length > sent);
  service.delivers = true;
  const asking = desktop.ask("echo carries the address");
  await hasFollowed();
  // An old push, delivered again, does not send the phone back.
  await push.deliver(moved.text);
  await push.notification(/has a new address/);
  await phone.page.goto(phone.appUrl);
  await phone.tap("Allow once");
  expect(await asking.resume()).toEqual({ kind: "allow" });
  expect(phone.errors).toEqual([]);
}, 180_000);

test("with push off, the desk shows a code, and the app takes only the newest one that was sealed for it", async () => {
  const world = await movingDesktop();
  const { sandbox, desktop, moveTo, hasFollowed } = world;
  const { phone } = await pairChromium(world, { withPush: false });
  const code = async () => {
    const { stdout } = await sandbox.sayso(["devices", "address"]);
    expect(stdout).toContain("█");
    return /sayso-move:\S+/.exec(stdout)[0];
  };
  const enter = async (text) => {
    await phone.page.getByLabel("Or paste the code").fill(text);
    await phone.tap("Use this address");
  };

  await moveTo("https://second-words.trycloudflare.com");
  expect((await doctor(sandbox)).stdout).toMatch(/✗ .* has not yet switched.*\n.*sayso devices address/);
  const second = await code();
  await phone.tap("Scan new address");
  await phone.shows("The camera did not open");
  await phone.tap("Cancel");
  await phone.page.getByText("The camera did not open").waitFor({ state: "detached" });
  await phone.tap("Scan new address");
  await enter(second.replace(/(?<=^.{60})./, (letter) => (letter === "A" ? "B" : "A")));
  await phone.shows("That code is for another device");
  await enter(second.replace(/.{80}/g, "$& "));
  await hasFollowed();

  await moveTo("https://third-words.trycloudflare.com");
  await phone.tap("Scan new address");
  await enter(await code());
  await hasFollowed();
  await approves(phone, desktop, "echo third address");

  await desktop.kill("SIGTERM");
  await phone.page.goto(`${phone.appUrl}#/`);
  await phone.tap("Scan new address");
  await enter(second);
  await phone.shows("That code is out of date");
});

test("a device is not told the new address when someone else could get its app's old one", async () => {
  const world = await movingDesktop({ first: "https://sayso.example.workers.dev" });
  const { sandbox, service, desktop, moveTo, device } = world;
  const { phone } = await pairChromium(world, { withPush: true });
  await phone.page.goto("about:blank");
  await moveTo("https://second-words.trycloudflare.com");
  desktop.ask("echo no address");
  expect(JSON.parse((await service.next()).text).notification.data.move).toBeUndefined();
  expect((await device()).moveCode).toBeUndefined();
  expect((await doctor(sandbox)).stdout).toMatch(/✗ .* was paired at another address.*\n.*sayso pair/);
});

test("Firefox follows by real Web Push, and approves from the app of an address that is gone", async () => {
  const { sandbox, internet, service, desktop, moveTo, device, hasFollowed } = await movingDesktop();
  const firefox = await openFirefox(sandbox, service, internet.firefoxPreferences);
  const { url, confirm } = await invite(sandbox);
  await firefox.open(url);
  await firefox.tap("Pair");
  await confirm((await firefox.shows(/\d{3}\s?\d{3}/))[0].replace(/\D/g, ""));
  await firefox.tap("Turn on notifications");
  await until(async () => (await device()).push.state === "on");
  await firefox.page.close();

  await moveTo("https://second-words.trycloudflare.com");
  await hasFollowed();
  const asking = desktop.ask("echo followed");
  await firefox.open(url.split("#")[0]);
  await firefox.shows(/echo followed/);
  await firefox.allow(desktop);
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await firefox.shows(/Resumed/);
}, 180_000);
