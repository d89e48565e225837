import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { startLine } from "./line.ts";
import { goTo, pairThrough, receipt, storedText, waitingAt } from "./paired.ts";

async function overBadLine() {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const [phone, line] = await Promise.all([openBrowser(sandbox), startLine(sandbox, desktop.url)]);
  await pairThrough(phone, desktop, line.address);
  return { desktop, phone, line };
}

async function withOwnRelay() {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  const phone = await openBrowser(sandbox);
  await phone.pair(desktop);
  return { sandbox, relay, desktop, phone };
}

const allowedAt = async (desktop) =>
  (await desktop.client.call("log", { limit: 10 })).filter(({ action }) => action === "allowed");

test("a dropped answer is Sent, then Released, and Resumed only once the agent has gone on", async () => {
  const { desktop, phone, line } = await overBadLine();
  const asking = desktop.ask("make all");
  await phone.shows("make all");
  line.holds = (direction) => direction === "up";
  await phone.tap("Allow once");
  await receipt(phone).toMatch(/^Sent/);
  await expect.poll(() => line.held.length).toBeGreaterThan(1);
  expect(await waitingAt(desktop)).toEqual(["make all"]);
  line.lose();
  await receipt(phone).toMatch(/^Allowed here · Released/);
  expect(await phone.page.innerText("body")).not.toContain("Resumed");
  await asking.resume();
  await receipt(phone).toMatch(/^Allowed here · Resumed/);
  expect(await allowedAt(desktop)).toHaveLength(1);
});

test("Allow after a Deny at the desk runs nothing, and the phone says who answered", async () => {
  const { desktop, phone, line } = await overBadLine();
  const asking = desktop.ask("make all");
  await phone.shows("make all");
  const address = phone.page.url();
  line.holds = (direction) => direction === "down";
  await asking.settle({ type: "desk", action: "denied" });
  await phone.tap("Allow once");
  await receipt(phone).toMatch(/^Sent/);
  line.release();
  await receipt(phone).toMatch(/^Answered at the desk · denied/);
  expect(await allowedAt(desktop)).toEqual([]);

  // As a notification that has outlived its card would open it.
  await phone.reopen(address);
  await receipt(phone).toMatch(/^Answered at the desk · denied/);
});

test("frames that come in reverse order leave exactly the open card, and a tap on it works", async () => {
  const { desktop, phone, line } = await overBadLine();
  line.holds = (direction) => direction === "down";
  await phone.page.reload();
  const settled = desktop.ask("make settled");
  await expect.poll(() => waitingAt(desktop)).toEqual(["make settled"]);
  await settled.settle({ type: "desk" });
  const open = desktop.ask("make open");
  await expect.poll(() => waitingAt(desktop)).toEqual(["make open"]);
  await expect.poll(() => line.held.length).toBeGreaterThan(3);
  line.release((held) => held.reverse());
  await phone.shows("make open");
  await phone.tap("Allow once");
  expect(await open.resume()).toEqual({ kind: "allow" });
  await phone.shows("Nothing waiting");
});

test("a sleeping desktop shows as offline, an Allow is queued, and the call runs once when it wakes", async () => {
  const { sandbox, relay, desktop, phone } = await withOwnRelay();
  const running = sandbox.start(["run", "--", "node", "-p", "'ran'"]);
  await phone.shows("Run a command");
  desktop.daemon.child.kill("SIGSTOP");
  // A restart closes the sleeper's socket at once. The relay's own tests cover the wait for its heartbeat.
  await relay.stop();
  await relay.start();
  await phone.shows("is offline. An answer will be queued.");
  await phone.tap("Allow once");
  await receipt(phone).toMatch(/^Queued.*is offline/s);
  desktop.daemon.child.kill("SIGCONT");
  expect(await running.exited).toMatchObject({ code: 0, stdout: "ran\n" });
  await receipt(phone).toMatch(/Resumed/);
  await phone.shows(/ online$/);
});

test("with no network a killed app reopens on its card and draft, and the queued answer outlives another kill", async () => {
  const { relay, desktop, phone } = await withOwnRelay();
  const asking = desktop.ask("make all");
  await phone.tap("Deny");
  const draft = '"reason":"Half a thought"}';
  await phone.page.getByLabel("Reason").fill("Half a thought");
  await expect.poll(() => storedText(phone.page)).toContain(draft);
  await phone.cached();
  await relay.stop();

  await phone.kill();
  await phone.reopen();
  await phone.shows("No connection to the relay");
  expect(await phone.page.getByLabel("Reason").inputValue()).toBe("Half a thought");
  await phone.tap("Deny");
  await receipt(phone).toMatch(/^Queued/);
  for (const screen of ["Runs", "Grants", "Settings"]) {
    await goTo(phone, screen);
    await phone.page.getByRole("heading", { name: screen, exact: true }).waitFor();
  }

  await phone.kill();
  await phone.reopen();
  await phone.shows("On their way");
  await relay.start();
  expect(await asking.resume()).toMatchObject({ kind: "deny", reason: "Half a thought" });
  await phone.shows("Agent told");
  await expect.poll(() => storedText(phone.page)).not.toContain(draft);
});

test("a desktop's problem shows on the phone until it is fixed", async () => {
  const { sandbox, desktop, phone } = await withOwnRelay();
  const config = join(sandbox.env.SAYSO_HOME, "config.json");
  writeFileSync(config, "{ broken");
  desktop.ask("make all");
  await phone.shows("has a problem");
  await phone.shows("config.json");
  writeFileSync(config, "{}");
  desktop.ask("make more");
  await phone.page.getByText("has a problem").waitFor({ state: "detached" });
});
