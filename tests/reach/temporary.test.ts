import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { readSettings, saveSettings } from "../../desktop/daemon/settings.ts";
import { agree, asks, doctor, pairingLink, reply } from "../cli/desk.ts";
import { standIn } from "../cli/stand-in.ts";
import { openBrowser } from "../support/browser.ts";
import { cli, Sandbox } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startCloudflareApi } from "./cloudflare-api.ts";
import { startInternet } from "./internet.ts";
import { onTerminalWithSandboxNode, useCurrentNode, useRealWrangler } from "./wrangler.ts";

const MINUTE = 60_000;
const TERMS = 'Type "yes" to continue';

async function prepare(sandbox) {
  const internet = await startInternet(sandbox);
  useRealWrangler(sandbox);
  useCurrentNode(sandbox);
  return { internet, api: await startCloudflareApi(sandbox, internet) };
}

// These tests share one deployment and one phone, and run in order.
const sandbox = new Sandbox();
const home = findHome(sandbox.env.SAYSO_HOME);
let internet, api, phone, account, deployment, daemon;
beforeAll(async () => {
  ({ internet, api } = await prepare(sandbox));
});
afterAll(() => sandbox.close());

/** Starts Sayso as if the deadline were this far off, and no claim had been noticed. */
async function startWithDeadline(inMs) {
  await daemon?.kill("SIGTERM");
  saveSettings(home, { temporary: [{ ...deployment, claimBy: Date.now() + inMs }] });
  daemon = sandbox.start(["start"]);
  await daemon.prints(/Sayso is running/);
}

const deviceNames = async () => (await sandbox.json("devices")).map(({ name }) => name);

test("three decisions lead from the first start to an approval on a phone, with no account", async () => {
  const systemctl = standIn(sandbox, "systemctl");
  standIn(sandbox, "loginctl");
  // A person's own login is no obstacle, and is left alone.
  const login = join(sandbox.home, ".config", ".wrangler", "config");
  mkdirSync(login, { recursive: true });
  writeFileSync(join(login, "default.toml"), 'oauth_token = "dummy"\nexpiration_time = "2099-01-01T00:00:00Z"\n');
  const terminal = await onTerminalWithSandboxNode(sandbox, ["start"], {
    env: { CI: "true", CLOUDFLARE_API_TOKEN: "dummy" },
  });

  await reply(terminal, "How will your phone reach this computer?", "");
  await terminal.shows(TERMS, 90_000);
  expect(api.accounts).toEqual([]);
  await terminal.submit("yes");
  const screen = await terminal.shows(pairingLink, 90_000);
  [account] = api.accounts;
  expect(screen).toMatch(/claim it within (59|60) min[^#]*█/);
  expect(screen).toContain(account.claimUrl);
  expect(api.unknown).toEqual([]);

  phone = await openBrowser(sandbox, { args: internet.chromiumArgs });
  await phone.page.goto(pairingLink.exec(screen)[0]);
  expect(phone.page.url()).toContain("https://sayso.temporary.workers.dev/");
  await phone.tap("Pair");
  await reply(terminal, "six digits", await phone.digits());
  await phone.tap("Allow once");
  await terminal.shows("That was a complete approval");

  await agree(terminal, "Do all of that?");
  await terminal.shows("Sayso keeps running", 90_000);
  const findings = (await sandbox.sayso(["doctor"])).stdout;
  expect(findings.match(/ is attached\./g)).toHaveLength(3);
  expect(findings).toContain("byte for byte");
  expect(findings).toMatch(/✗ This address is temporary.*\n.*sayso deploy --claim/);
  expect(systemctl().map(({ words }) => words[1])).toContain("enable");
  const command = sandbox.spawn("bash", ["-ic", "sayso status"]);
  expect((await command.exited).stdout).toMatch(/claim it within \d+ min/);
  expect(readdirSync(login)).toEqual(["default.toml"]);

  await phone.page.goto(account.url);
  await phone.shows(/Claim this address within (5\d|60) min/);
  expect((await sandbox.sayso(["deploy", "--claim"])).stdout).toContain(account.claimUrl);
  const shared = [command.stdout, findings, JSON.stringify(await sandbox.json("status"))];
  expect(shared.join()).not.toContain("claimToken");
  [deployment] = readSettings(home).temporary;
  await terminal.press("C-c");
  await terminal.exited();
}, 300_000);

test("the app of an unclaimed address does not pair with another address", async () => {
  await phone.page.goto(`${account.url}/#/pair`);
  await phone.page.getByLabel("Pairing code or link").fill(`${"0".repeat(28)}@other.example.workers.dev`);
  await phone.tap("Pair");
  await phone.shows("came from a temporary address");
  await phone.page.goto(`${account.url}/#/`);
  await phone.shows("Claim this address");
});

test("a token that stops working early, while the Worker runs on, is taken as the claim", async () => {
  const { token } = account;
  account.token = "revoked";
  await startWithDeadline(30 * MINUTE);
  account.token = token;
  expect(daemon.stdout).toContain("has been claimed");
  await phone.page.getByText("Claim this address").waitFor({ state: "detached" });
  expect(JSON.stringify(readSettings(home))).not.toMatch(new RegExp(`claimToken|${token}`));
});

test("a Worker that outlives its deadline is taken as claimed, and after a day is no longer checked", async () => {
  await startWithDeadline(-MINUTE);
  expect(daemon.stdout).not.toContain("has been claimed");
  await startWithDeadline(-6 * MINUTE);
  expect(daemon.stdout).toContain("has been claimed");
  const running = sandbox.start(["run", "--", "echo", "after the deadline"]);
  await phone.tap("Allow once");
  expect((await running.exited).code).toBe(0);
  await startWithDeadline(-25 * 60 * MINUTE);
  expect(readSettings(home).temporary).toBeUndefined();
});

/** Puts another server at the deployment's address, and lists the paths that it is asked for. */
async function takeAddress(status) {
  const paths = [];
  const server = createServer(({ url }, response) => paths.push(url) && response.writeHead(status).end("Hello"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  sandbox.defer(() => server.close().closeAllConnections());
  await daemon.kill("SIGTERM");
  await phone.close();
  internet.route(account.url, server.address().port);
  return paths;
}

test("past the deadline, an address that proves nothing is not used, and an outage removes no device", async () => {
  const paths = await takeAddress(503);
  await startWithDeadline(-MINUTE);
  expect(await deviceNames()).toHaveLength(1);
  expect(paths.filter((path) => !path.startsWith("/proof/"))).toEqual([]);
});

test("when the address lapses and someone else answers there, its devices are removed", async () => {
  const paths = await takeAddress(200);
  await startWithDeadline(-MINUTE);
  expect(daemon.stdout).toMatch(/was not claimed.*removed 1 device.*sayso start --guide/);
  expect(await deviceNames()).toEqual([]);
  expect(paths.filter((path) => !path.startsWith("/proof/"))).toEqual([]);
  await daemon.kill("SIGTERM");
  expect((await doctor(sandbox)).stdout).toMatch(/✗ The temporary address .* was not claimed/);
  await asks(await onTerminalWithSandboxNode(sandbox, ["start"]), "How will your phone reach this computer?");
});

test("nobody but the person accepts Cloudflare's terms, and a refusal by Cloudflare changes nothing", async () => {
  const sandbox = scratch();
  const { api } = await prepare(sandbox);
  const offTerminal = await sandbox.spawn("node", [cli, "deploy", "--temporary"]).exited;
  expect(offTerminal).toMatchObject({ code: 1, stderr: expect.stringContaining("Run this on a terminal") });

  api.isThrottled = true;
  for (const [answer, reason] of [
    ["no", /must accept.*to use --temporary/],
    ["yes", /429/],
  ]) {
    const terminal = await onTerminalWithSandboxNode(sandbox, ["deploy", "--temporary"]);
    await terminal.shows(TERMS, 90_000);
    await terminal.submit(answer);
    expect(await terminal.shows("settings are unchanged")).toMatch(reason);
  }
  expect([api.accounts, readSettings(findHome(sandbox.env.SAYSO_HOME))]).toEqual([[], {}]);
}, 240_000);
