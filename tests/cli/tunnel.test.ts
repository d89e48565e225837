import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startInternet } from "../reach/internet.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { freePort, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { doctor, pairingLink, startPlainly } from "./desk.ts";
import { isRunning, pretendPlatform } from "./stand-in.ts";
import { standInCloudflared, standInTailscale } from "./tunnels.ts";

async function online() {
  const sandbox = scratch();
  return { sandbox, internet: await startInternet(sandbox) };
}

const setTailscale = (sandbox, state) => writeFileSync(join(sandbox.bin, "tailscale.state"), state);
const startWith = async (sandbox, tunnel, env) =>
  sandbox.start(["start", "--port", `${await freePort()}`, "--tunnel", tunnel], { env });

test("tailscale serves the built-in relay, is remembered, and ends with Sayso even when that is killed", async () => {
  const { sandbox } = await online();
  const calls = standInTailscale(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--tunnel", "tailscale"] });
  expect(calls()[0].words).toEqual(["serve", `http://127.0.0.1:${desktop.port}`]);
  expect(isRunning(calls()[0].pid)).toBe(true);
  await desktop.kill("SIGKILL");
  await until(() => !isRunning(calls()[0].pid));

  const again = sandbox.start(["start"]);
  expect((await again.prints(pairingLink))[0]).toMatch(/^https:\/\/desk\.example\.ts\.net\/#pair=/);
  await again.kill("SIGTERM");
  expect((await again.exited).code).toBe(0);
  await until(() => !isRunning(calls()[1].pid));
});

test("a tailscale tunnel that closes is opened again", async () => {
  const { sandbox } = await online();
  const calls = standInTailscale(sandbox);
  const running = await startPlainly(sandbox, ["--tunnel", "tailscale", "--no-guide"]);
  process.kill(calls()[0].pid);
  await running.prints(/tunnel is open again/);
  expect(calls()).toHaveLength(2);
});

test("where Serve is not enabled, the link that enables it is shown, and the start goes on after that", async () => {
  const { sandbox } = await online();
  standInTailscale(sandbox);
  setTailscale(sandbox, "disabled");
  const running = await startWith(sandbox, "tailscale");
  await running.prints(/https:\/\/login\.tailscale\.com\/f\/serve\?node=n1/);
  expect(running.stdout).not.toContain("Sayso is running");
  setTailscale(sandbox, "");
  await running.prints(/Sayso is running. The app is at https:\/\/desk\.example\.ts\.net\n/);
});

test("a tunnel that is missing or fails says why and how to fix it, and is not remembered", async () => {
  const { sandbox } = await online();
  const onlyStandIns = { PATH: sandbox.bin };
  const missing = await (await startWith(sandbox, "tailscale", onlyStandIns)).exited;
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("tailscale is not installed") });

  standInTailscale(sandbox);
  setTailscale(sandbox, "signed-out");
  const signedOut = await (await startWith(sandbox, "tailscale")).exited;
  expect(signedOut).toMatchObject({ code: 1, stderr: expect.stringMatching(/Logged out\.\n.*tailscale up/) });

  standInCloudflared(sandbox);
  const offline = await (await startWith(sandbox, "cloudflared", { STAND_IN: "offline" })).exited;
  expect(offline).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("no such host") });

  expect((await startPlainly(sandbox)).stdout).toContain("The app is at http://localhost:");
});

test("Tailscale's Mac app is found off the PATH, and is told to act as a command", async () => {
  const { sandbox } = await online();
  standInTailscale(sandbox);
  const app = join(sandbox.home, "Applications", "Tailscale.app", "Contents", "MacOS");
  mkdirSync(app, { recursive: true });
  renameSync(join(sandbox.bin, "tailscale"), join(app, "cli"));
  writeFileSync(join(app, "Tailscale"), `#!/bin/sh\n[ "$TAILSCALE_BE_CLI" = 1 ] && exec '${app}/cli' "$@"\n`, {
    mode: 0o755,
  });
  pretendPlatform(sandbox, "darwin");
  await (await startWith(sandbox, "tailscale")).prints(/The app is at https:\/\/desk\.example\.ts\.net/);
});

test("a quick tunnel's address is first looked up once it answers, and one that Cloudflare drops is replaced", async () => {
  const { sandbox, internet } = await online();
  const calls = standInCloudflared(sandbox);
  const desktop = await startDesktop(sandbox);
  await pairPhone(desktop);
  await desktop.kill("SIGTERM");

  const running = await startWith(sandbox, "cloudflared");
  const [link] = await running.prints(pairingLink);
  const host = (call) => `example-words-${calls()[call].pid}.trycloudflare.com`;
  expect(link).toContain(`https://${host(0)}/#pair=`);
  expect(internet.asked).toEqual([host(0)]);
  expect(running.stdout).toContain("This address changes at each start");
  expect(running.stdout).toContain(`Phone was paired at another address, ${desktop.url}`);

  process.kill(calls()[0].pid, "SIGUSR2");
  await running.prints(/tunnel has closed/);
  expect((await doctor(sandbox)).stdout).toMatch(/✗ The cloudflared tunnel has closed.*port 7844/);
  await running.prints(/tunnel is open again/);
  expect(await sandbox.json("status")).toMatchObject({ appUrl: `https://${host(1)}`, problems: [] });

  await running.kill("SIGTERM");
  rmSync(join(sandbox.bin, "cloudflared"));
  expect((await doctor(sandbox)).stdout).toMatch(/✗ .*cloudflared, which is not installed.\n.*\n.*curl /);
});
