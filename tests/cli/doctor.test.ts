import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startInternet } from "../reach/internet.ts";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { startPushService } from "../support/push-service.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { freePort, root } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startCaddy } from "./caddy.ts";
import { doctor, writeConfig } from "./desk.ts";

/** Each failure, with its fix. */
async function failures(sandbox) {
  const { code, stdout } = await doctor(sandbox, "--json");
  const failed = JSON.parse(stdout).filter(({ ok }) => !ok);
  expect(code).toBe(failed.length > 0 ? 1 : 0);
  for (const { fix } of failed) expect(fix).toMatch(/\w/);
  return failed.map(({ text, fix }) => `${text} ${fix}`);
}

const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test("each thing that is missing is named in turn, until all is well; and a subscription that ends is seen", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  expect(await failures(sandbox)).toEqual(like(/not running.*sayso start/));
  const desktop = await startDesktop(sandbox);
  expect(await failures(sandbox)).toEqual(like(/No device is paired.*sayso pair/));
  const phone = await pairPhone(desktop);
  expect(await failures(sandbox)).toEqual(like(/Notifications: off.*turn notifications on/));
  const subscription = service.subscription();
  await phone.note({ type: "subscribe", subscription });
  await sandbox.sayso(["attach", "claude"]);
  const { code, stdout } = await sandbox.sayso(["doctor"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/byte for byte[\s\S]*All is well/) });
  expect(stdout).toMatch(/Claude Code \S+ is attached[\s\S]*Codex \S+ is not attached/);
  expect(await failures(sandbox)).toEqual(like(/Claude Code is attached, but is not on the PATH/));
  await sandbox.sayso(["detach", "claude"]);

  service.forget(subscription.endpoint);
  expect((await sandbox.sayso(["devices", "test", "Phone"])).code).toBe(1);
  expect(await failures(sandbox)).toEqual(like(/subscription has ended.*Open the app/));
});

test("a broken config.json and a message that could not be read are each named once", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  writeConfig(sandbox, '{\n"rules": [\n}');
  await desktop.client.call("unreadable", { agent: "Claude Code", problem: "tool_input is missing" });
  expect(await failures(sandbox)).toEqual(like(/line 3.*Edit /, /Claude Code.*tool_input is missing/, /No device/));
});

test("a daemon that is suspended is told from one that is not running", async () => {
  const sandbox = scratch();
  (await startDesktop(sandbox)).daemon.child.kill("SIGSTOP");
  expect(await failures(sandbox)).toEqual(like(/does not respond/));
});

test("a relay that refuses the key, and one that is down, are told apart", async () => {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: "wrong" } });
  expect(await failures(sandbox)).toEqual(like(/key.*SAYSO_RELAY_KEY/, /No device/));
  await desktop.kill();
  await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  expect(await failures(sandbox)).toEqual(like(/No device/));
  await relay.stop();
  expect(await failures(sandbox)).toEqual(like(/relay .* cannot be used/, /app .* cannot be fetched/, /No device/));
});

test("a device that paired through another relay is told to pair again, by start, devices and doctor", async () => {
  const sandbox = scratch();
  const [old, next] = [await startTestRelay(sandbox, { open: true }), await startTestRelay(sandbox, { open: true })];
  const desktop = await startDesktop(sandbox, { words: ["--relay", old.url] });
  await pairPhone(desktop);
  await desktop.kill();
  const moved = `Phone was paired at another address, ${old.url}, and Sayso is now at ${next.url}`;
  await sandbox.start(["start", "--relay", next.url]).prints(`${moved}[^#]*#pair=`);
  expect((await sandbox.sayso(["devices"])).stdout).toContain(moved);
  expect(await failures(sandbox)).toEqual(like(`${moved}.*sayso pair`));
});

test("a reverse proxy that passes on no WebSocket is found", async () => {
  const sandbox = scratch();
  const port = await freePort();
  const caddy = await startCaddy(sandbox, `reverse_proxy 127.0.0.1:${port} {\nheader_up -Upgrade\n}`);
  Object.assign(sandbox.env, caddy.trust);
  await startDesktop(sandbox, { words: ["--port", `${port}`, "--public-url", caddy.url] });
  expect(await failures(sandbox)).toEqual(like(/does not accept a WebSocket.*Upgrade/, /No device/));
});

test("one added byte in the served app is found, and so is a certificate that is not trusted", async () => {
  const sandbox = scratch();
  const folder = join(sandbox.folder, "served");
  cpSync(join(root, "dist", "app"), folder, { recursive: true });
  const caddy = await startCaddy(sandbox, `root * ${folder}\nfile_server`);
  await startDesktop(sandbox, { words: ["--app-url", caddy.url] });
  expect(await failures(sandbox)).toEqual(like(/cannot be fetched.*certificate/, /No device/));
  Object.assign(sandbox.env, caddy.trust);
  expect(await failures(sandbox)).toEqual(like(/No device/));
  appendFileSync(join(folder, "sw.js"), " ");
  expect(await failures(sandbox)).toEqual(like(/not the one .* 1 of \d+ files.*sw\.js/, /No device/));
});

test("a report says what is broken, and holds no key, address, name or card", async () => {
  const sandbox = scratch();
  const internet = await startInternet(sandbox);
  const relay = await startTestRelay(sandbox);
  const url = "https://private-name.example.workers.dev";
  internet.route(url, relay.port);
  sandbox.env.HTTPS_PROXY = sandbox.env.HTTPS_PROXY.replace("//", "//me:proxy-password@");
  sandbox.env.SAYSO_RELAY_KEY = operatorKey;
  const desktop = await startDesktop(sandbox, { words: ["--relay", url] });
  const phone = await openBrowser(sandbox, { args: internet.chromiumArgs });
  await phone.pair(desktop, { name: "Private (phone)" });
  desktop.ask("echo private-command");
  await phone.shows("private-command");
  internet.remove(url);

  const { code, stdout } = await sandbox.sayso(["doctor", "--report"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/Node \d+.*Reached through: a relay at \[workers.dev address\].*Cards waiting: 1/s);
  expect(stdout).toMatch(
    /FAIL The relay at \[workers.dev address\] cannot be used.*FAIL \[device 1\].*Notifications: off/s,
  );
  for (const secret of ["private", "proxy-password", operatorKey, sandbox.home, sandbox.env.SAYSO_HOME]) {
    expect(stdout.toLowerCase()).not.toContain(secret.toLowerCase());
  }
});
