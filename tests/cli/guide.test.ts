import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startInternet } from "../reach/internet.ts";
import { standInWrangler } from "../relay/wrangler-stand-in.ts";
import { joinPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { freePort } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { agree, asks, choose, pairingLink, pairOnTerminal, reply, saysoOnTerminal } from "./desk.ts";
import { standInCloudflared, standInTailscale } from "./tunnels.ts";

const WAY = "How will your phone reach this computer?";

async function firstStart(sandbox, options) {
  return saysoOnTerminal(sandbox, ["start", "--port", `${await freePort()}`], { rows: 100, ...options });
}

async function attachedAgents(sandbox) {
  const { stdout } = await sandbox.sayso(["doctor"]);
  return [...stdout.matchAll(/✓ (\D+) \S+ is attached\./g)].map(([, title]) => title);
}

test("the first start pairs, sends a card, and after a no does only what was picked; the next asks nothing", async () => {
  const sandbox = scratch();
  const terminal = await firstStart(sandbox);
  await choose(terminal, "Not yet");
  const phone = await pairOnTerminal(sandbox, terminal);
  await phone.answer(await phone.card("Hello from Sayso"), "allow");
  await terminal.shows("That was a complete approval");
  await agree(terminal, "Do all of that?", false);
  await asks(terminal, "Pick any that you want");
  await terminal.press("Space", "Enter");
  await terminal.shows("Sayso keeps running");

  expect(await attachedAgents(sandbox)).toEqual(["Claude Code"]);
  for (const path of [".bashrc", ".local/bin", ".config/systemd"])
    expect(existsSync(join(sandbox.home, path))).toBe(false);
  await terminal.press("C-c");
  expect(await terminal.exited()).toBe(0);

  const next = await saysoOnTerminal(sandbox, ["start"]);
  expect(await next.shows("Sayso keeps running")).not.toMatch(/\?|#pair=/);
});

test("Ctrl+C at the first question changes nothing, and the next start asks again", async () => {
  const sandbox = scratch();
  const terminal = await firstStart(sandbox);
  await asks(terminal, WAY);
  await terminal.press("C-c");
  expect(await terminal.exited()).toBe(130);
  expect(existsSync(join(sandbox.env.SAYSO_HOME, "config.json"))).toBe(false);
  expect(readdirSync(sandbox.env.CLAUDE_CONFIG_DIR)).toEqual([]);
  await asks(await firstStart(sandbox), WAY);
});

test("a tunnel that is installed is offered, and leads to a QR code", async () => {
  const sandbox = scratch();
  await startInternet(sandbox);
  standInTailscale(sandbox);
  const terminal = await firstStart(sandbox);
  await choose(terminal, "Tailscale");
  expect(await terminal.shows(pairingLink)).toMatch(/█[\s\S]*https:\/\/desk\.example\.ts\.net\/#pair=/);
  await terminal.shows("Waiting for you to tap Pair");
  await terminal.press("C-c");
  expect(await terminal.exited()).toBe(0);
});

test("a quick tunnel that is not installed is offered with the line that installs it, and goes on once it is", async () => {
  const sandbox = scratch();
  await startInternet(sandbox);
  const terminal = await firstStart(sandbox);
  await choose(terminal, "A quick tunnel");
  await terminal.shows(/cloudflared is not installed[\s\S]*curl .*cloudflared-linux-/);
  standInCloudflared(sandbox);
  expect(await terminal.shows(pairingLink)).toMatch(/█[\s\S]*trycloudflare\.com\/#pair=/);
});

test("a relay's address is checked as it is typed, its key is masked, and wrong digits may be tried again", async () => {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const terminal = await firstStart(sandbox);
  await choose(terminal, "A relay that is already running");
  await reply(terminal, "The relay's address", "http://relay.example.com");
  await asks(terminal, "must begin with https://");
  await terminal.press("C-u");
  await reply(terminal, "The relay's address", `127.0.0.1:${relay.port}`);
  await reply(terminal, "Its operator key", operatorKey);
  await reply(terminal, "The app's address", "");
  const [first] = pairingLink.exec(await terminal.shows(pairingLink));
  const mistype = (digits) => void reply(terminal, "six digits", digits === "000000" ? "111111" : "000000");
  await expect(joinPhone(sandbox, first, mistype)).rejects.toThrow();
  await agree(terminal, "Try again?");
  const screen = await terminal.shows(/#pair=[\s\S]*#pair=/);
  expect(screen).not.toContain(operatorKey);
  expect(screen).toContain("nothing was paired");
});

test("a way that fails says why, and the ways are offered again", async () => {
  const sandbox = scratch();
  standInWrangler(sandbox);
  const terminal = await firstStart(sandbox, { env: { STAND_IN: "signed-out" } });
  await choose(terminal, "My Cloudflare account");
  await terminal.shows(/wrangler did not finish[\s\S]*◆/);
  await choose(terminal, "Not yet");
  await terminal.shows("Sayso is running. The app is at http://localhost:");
});
