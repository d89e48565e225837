import { expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { cli } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { startCloudflareApi } from "./cloudflare-api.ts";
import { startInternet } from "./internet.ts";
import { onTerminalWithSandboxNode, useCurrentNode, useRealWrangler } from "./wrangler.ts";

async function newAccount({ onCurrentNode }) {
  const sandbox = scratch();
  const internet = await startInternet(sandbox);
  const api = await startCloudflareApi(sandbox, internet);
  const account = api.addAccount();
  Object.assign(sandbox.env, { CLOUDFLARE_API_TOKEN: account.token, CLOUDFLARE_ACCOUNT_ID: account.id });
  useRealWrangler(sandbox);
  if (onCurrentNode) useCurrentNode(sandbox);
  return { sandbox, internet, api, account };
}

async function deployOnTerminal(sandbox) {
  const terminal = await onTerminalWithSandboxNode(sandbox, ["deploy"]);
  await terminal.shows("register a workers.dev subdomain now?", 120_000);
  await terminal.type("y");
  await terminal.shows("What would you like your workers.dev subdomain to be?");
  await terminal.submit("taken");
  await terminal.shows(/Subdomain is unavailable[\s\S]*What would you like/);
  await terminal.submit("example");
  await terminal.shows("Ok to proceed?");
  await terminal.type("y");
  await terminal.shows("The relay and the app are at https://sayso.example.workers.dev", 120_000);
}

test("the current wrangler deploys to a new account, and a phone pairs and approves through what it uploaded", async () => {
  const { sandbox, internet, api, account } = await newAccount({ onCurrentNode: true });
  await deployOnTerminal(sandbox);
  expect(api.unknown).toEqual([]);
  expect(account.upload.metadata.bindings.filter(({ type }) => type === "ratelimit")).toHaveLength(2);

  await sandbox.start(["start", "--no-guide"]).prints(/Sayso is running/);
  const phone = await openBrowser(sandbox, { args: internet.chromiumArgs });
  await phone.pair();
  const running = sandbox.start(["run", "--", "node", "-p", "6 * 7"]);
  await phone.tap("Allow once");
  expect(await running.exited).toMatchObject({ code: 0, stdout: "42\n" });
  expect([phone.appUrl, phone.errors]).toEqual([`${account.url}/`, []]);
}, 240_000);

test("on the oldest Node that Sayso runs on, a new account is asked for its subdomain too", async () => {
  const { sandbox, account } = await newAccount({ onCurrentNode: false });
  const offTerminal = await sandbox.spawn("node", [cli, "deploy"]).exited;
  expect(offTerminal).toMatchObject({ code: 1, stderr: expect.stringContaining("workers.dev subdomain") });
  await deployOnTerminal(sandbox);
  expect(account.url).toBe("https://sayso.example.workers.dev");
}, 240_000);
