import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { readSettings, saveSettings } from "../../desktop/daemon/settings.ts";
import { root, testBin } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { standInWrangler } from "./wrangler-stand-in.ts";

function prepare() {
  const sandbox = scratch();
  return { sandbox, calls: standInWrangler(sandbox), home: findHome(sandbox.env.SAYSO_HOME) };
}

test("a deploy uploads the Worker and the app with a new key, and points the daemon at them", async () => {
  const { sandbox, calls, home } = prepare();
  saveSettings(home, { tunnel: "cloudflared", relay: "https://team.example.com", relayKey: "the-key-of-the-team" });
  const { code, stdout } = await sandbox.sayso(["deploy"]);
  const [{ words, files, secrets, folder }] = calls();
  const key = secrets.SAYSO_RELAY_KEY;
  expect(code).toBe(0);
  expect(words.slice(0, 3)).toEqual(["--yes", "wrangler@4.86.0", "deploy"]);
  expect(files).toEqual(expect.arrayContaining(["wrangler.toml", "dist/worker/index.js", "dist/app/index.html"]));
  expect(key).toMatch(/^[0-9a-f]{48}$/);
  expect(words.join(" ")).not.toMatch(new RegExp(`${key}|OPEN`));
  expect(existsSync(folder)).toBe(false);
  expect(readSettings(home)).toEqual({
    relay: "https://sayso.example.workers.dev",
    relayKey: key,
    pastKeys: { "https://team.example.com": "the-key-of-the-team" },
  });
  expect(stdout).toContain(`SAYSO_RELAY_KEY=${key} sayso start --relay https://sayso.example.workers.dev`);
});

test("a second deploy keeps the name and the key, and another Worker gets its own", async () => {
  const { sandbox, calls } = prepare();
  for (const words of [["--name", "work"], [], ["--name", "play"], ["--name", "work"]])
    await sandbox.sayso(["deploy", ...words]);
  const [first, again, other, back] = calls();
  expect([again.words, again.secrets]).toEqual([first.words, first.secrets]);
  expect(back.secrets).toEqual(first.secrets);
  expect(other.secrets).not.toEqual(first.secrets);
});

test("a key in the environment is the one deployed", async () => {
  const { sandbox, calls } = prepare();
  await sandbox.sayso(["deploy"], { env: { SAYSO_RELAY_KEY: "a-key-that-others-have\n" } });
  expect(calls()[0].secrets).toEqual({ SAYSO_RELAY_KEY: "a-key-that-others-have" });
});

test.each([
  ["signed-out", /set CLOUDFLARE_API_TOKEN/],
  ["no-address", /no workers.dev address/],
])("a deploy that ends %s says what to do and changes no setting", async (ending, fix) => {
  const { sandbox, home } = prepare();
  const { code, stderr } = await sandbox.sayso(["deploy"], { env: { STAND_IN: ending } });
  expect([code, readSettings(home)]).toEqual([1, {}]);
  expect(stderr).toMatch(fix);
});

test("an interrupted deploy leaves no key on disk", async () => {
  const { sandbox, calls } = prepare();
  const running = sandbox.start(["deploy"], { env: { STAND_IN: "waiting" } });
  await running.prints(/Opening a link/);
  await running.kill("SIGINT");
  expect(existsSync(calls()[0].folder)).toBe(false);
});

test("without npx, or with a name that Cloudflare would refuse, a deploy says so", async () => {
  const sandbox = scratch();
  const env = { PATH: sandbox.bin };
  expect((await sandbox.sayso(["deploy"], { env })).stderr).toMatch(/needs npx/);
  expect((await sandbox.sayso(["deploy", "--name", "My relay"], { env })).stderr).toMatch(/lower-case letters/);
});

// wrangler looks for a newer version of itself when it shows its banner.
const offline = { env: { WRANGLER_HIDE_BANNER: "true" } };

test("the real wrangler accepts what a deploy hands it", async () => {
  const { sandbox, home } = prepare();
  writeFileSync(join(sandbox.bin, "npx"), `#!/bin/sh\nshift 2\nexec wrangler "$@"\n`);
  const { code, stdout, stderr } = await sandbox.sayso(["deploy", "--dry-run", "--open"], offline);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/env.MAILBOXES.*env.SAYSO_RELAY_OPEN/s);
  expect(readSettings(home)).toEqual({});
});

test("wrangler deploy --dry-run passes in a built checkout", async () => {
  const { exited } = scratch().spawn(join(testBin, "wrangler"), ["deploy", "--dry-run"], { ...offline, cwd: root });
  expect(await exited).toMatchObject({ code: 0, stdout: expect.stringContaining("--dry-run: exiting now") });
});
