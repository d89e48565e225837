import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { browserPush } from "../support/push-browser.ts";
import { startPushService } from "../support/push-service.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { freePort, root, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startCaddy } from "./caddy.ts";
import { doctor } from "./desk.ts";

const joining = (relay, ...words) => ({ words: ["--relay", relay, ...words], env: { SAYSO_RELAY_KEY: operatorKey } });

/** Pairs, turns notifications on, closes the app, and answers a command from its notification; then denies another. */
async function journey(sandbox, start, { args, whileClosed } = {}) {
  const push = browserPush(await startPushService(sandbox));
  const desktop = await startDesktop(sandbox, start);
  const phone = await openBrowser(sandbox, { prepare: push.prepare, args });
  await phone.pair(desktop, { name: "Phone" });
  await phone.cached();
  await phone.tap("Turn on notifications");
  await until(async () => (await desktop.client.call("devices", {}))[0].push.state === "on");
  await phone.page.goto("about:blank");
  expect((await sandbox.sayso(["devices", "test", "Phone"])).stdout).toContain("arrived on Phone");
  expect((await doctor(sandbox)).stdout).toMatch(/byte for byte[\s\S]*last arrived just now[\s\S]*All is well/);
  await whileClosed?.();

  const allowed = sandbox.sayso(["run", "--", "touch", "allowed"]);
  await phone.page.goto(push.urlOf(await push.notification(/touch allowed/)));
  await phone.tap("Allow once");
  await phone.shows("Resumed");
  expect((await allowed).code).toBe(0);

  const denied = sandbox.sayso(["run", "--", "touch", "denied"]);
  await phone.shows("touch denied");
  await phone.deny("Not today");
  expect(await denied).toMatchObject({ code: 77, stderr: "Denied: Not today\n" });
  expect(["allowed", "denied"].filter((name) => existsSync(join(sandbox.project, name)))).toEqual(["allowed"]);
  expect(phone.errors).toEqual([]);
  return new URL(phone.page.url()).origin;
}

test("the phone's journey works against the Worker, through a hibernation", async () => {
  const sandbox = scratch();
  const wrapper = join(root, "tests", "relay", "counting-worker.js");
  const relay = await startTestRelay(sandbox, { host: "cloudflare", wrapper });
  const wakes = async () => (await (await fetch(`${relay.url}/counts`)).json()).wakes;
  let before;
  // tests/relay/silence.test.ts waits for workerd's own hibernation.
  const whileClosed = async () => {
    before = (await (await fetch(`${relay.url}/hibernate`)).json()).wakes;
  };
  await journey(sandbox, joining(relay.url), { whileClosed });
  expect(Object.entries(await wakes()).filter(([id, count]) => count > before[id])).not.toEqual([]);
});

test("the phone's journey works against the built-in relay behind real TLS", async () => {
  const sandbox = scratch();
  const port = await freePort();
  const caddy = await startCaddy(sandbox, `reverse_proxy 127.0.0.1:${port}`);
  Object.assign(sandbox.env, caddy.trust);
  const start = { words: ["--port", `${port}`, "--public-url", caddy.url] };
  expect(await journey(sandbox, start, { args: caddy.browserArgs })).toBe(caddy.url);
});

test("the phone's journey works with the app in a folder of a static host, and a relay that serves none", async () => {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox, { words: ["--no-app"] });
  const files = `handle_path /sayso/* {\nroot * "${join(root, "dist", "app")}"\nfile_server\n}`;
  const host = await startCaddy(sandbox, files);
  Object.assign(sandbox.env, host.trust);
  const start = joining(relay.url, "--app-url", `${host.url}/sayso/`);
  expect(await journey(sandbox, start, { args: host.browserArgs })).toBe(host.url);
});
