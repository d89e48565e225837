import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { freePort, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { pairingLink, startPlainly } from "./desk.ts";
import { isRunning } from "./stand-in.ts";
import { standInCloudflared, standInTailscale } from "./tunnels.ts";

const setTailscale = (sandbox, state) => writeFileSync(join(sandbox.bin, "tailscale.state"), state);
const startWith = async (sandbox, tunnel, env) =>
  sandbox.start(["start", "--port", `${await freePort()}`, "--tunnel", tunnel], { env });

test("tailscale serves the built-in relay, is remembered, and ends with Sayso even when that is killed", async () => {
  const sandbox = scratch();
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
  const sandbox = scratch();
  const calls = standInTailscale(sandbox);
  const running = await startPlainly(sandbox, ["--tunnel", "tailscale", "--no-guide"]);
  process.kill(calls()[0].pid);
  await running.prints(/tunnel is open again/);
  expect(calls()).toHaveLength(2);
});

test("where Serve is not enabled, the link that enables it is shown, and the start goes on after that", async () => {
  const sandbox = scratch();
  standInTailscale(sandbox);
  setTailscale(sandbox, "disabled");
  const running = await startWith(sandbox, "tailscale");
  await running.prints(/https:\/\/login\.tailscale\.com\/f\/serve\?node=n1/);
  expect(running.stdout).not.toContain("Sayso is running");
  setTailscale(sandbox, "");
  await running.prints(/Sayso is running. The app is at https:\/\/desk\.example\.ts\.net\n/);
});

test("a tunnel that is missing or fails says why and how to fix it, and is not remembered", async () => {
  const sandbox = scratch();
  const onlyStandIns = { PATH: sandbox.bin };
  const missing = await (await startWith(sandbox, "tailscale", onlyStandIns)).exited;
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("tailscale is not on the PATH") });

  standInTailscale(sandbox);
  setTailscale(sandbox, "signed-out");
  const signedOut = await (await startWith(sandbox, "tailscale")).exited;
  expect(signedOut).toMatchObject({ code: 1, stderr: expect.stringMatching(/Logged out\.\n.*tailscale up/) });

  standInCloudflared(sandbox);
  const offline = await (await startWith(sandbox, "cloudflared", { STAND_IN: "offline" })).exited;
  expect(offline).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("no such host") });

  expect((await startPlainly(sandbox)).stdout).toContain("The app is at http://localhost:");
});

test("cloudflared says that its address will not last, and a device of the old address is offered a new link", async () => {
  const sandbox = scratch();
  const calls = standInCloudflared(sandbox);
  const desktop = await startDesktop(sandbox);
  await pairPhone(desktop);
  await desktop.kill("SIGTERM");

  const running = await startWith(sandbox, "cloudflared");
  const [link] = await running.prints(pairingLink);
  expect(link).toContain(`https://example-words-${calls()[0].pid}.trycloudflare.com/#pair=`);
  expect(running.stdout).toContain("This address will not last");
  expect(running.stdout).toContain(`Phone was paired at another address, ${desktop.url}`);

  process.kill(calls()[0].pid);
  await running.prints(/tunnel has closed. Start Sayso again/);
  expect((await sandbox.sayso(["status"])).code).toBe(0);
});
