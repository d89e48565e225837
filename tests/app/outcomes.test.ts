import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { startLine } from "./line.ts";
import { goTo, pairThrough, receipt, sharedBrowser, storedText, waitingAt } from "./paired.ts";
import { bugForm } from "./requests.ts";

const shared = sharedBrowser();

async function overBadLine() {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const { phone } = shared;
  const line = await startLine(sandbox, desktop.url);
  await pairThrough(phone, desktop, line.address);
  return { desktop, phone, line };
}

async function withOwnRelay() {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  const { phone } = shared;
  await phone.pair(desktop);
  return { sandbox, relay, desktop, phone };
}

const allowedAt = async (desktop) =>
  (await desktop.client.call("log", { limit: 10 })).filter(({ action }) => action === "allowed");

test("a dropped answer is Queued, then passed to the agent, and Resumed only once the agent has gone on", async () => {
  const { desktop, phone, line } = await overBadLine();
  const asking = desktop.ask("make all");
  await phone.shows("make all");
  line.holds = (direction) => direction === "up";
  await phone.tap("Allow once");
  await expect.poll(() => line.held.length).toBeGreaterThan(1);
  await receipt(phone).toMatch(/^Queued · Allow once/);
  expect(await phone.page.innerText("body")).not.toMatch(/Sent|online/);
  expect(await waitingAt(desktop)).toEqual(["make all"]);
  line.lose();
  await receipt(phone).toMatch(/^Allowed here · Telling the agent/);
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
  await receipt(phone).toMatch(/^Sent · Allow once/);
  line.release();
  await receipt(phone).toMatch(/^Answered at the desk · denied/);
  expect(await allowedAt(desktop)).toEqual([]);

  // As a notification that has outlived its card would open it.
  await phone.reopen(address);
  await receipt(phone).toMatch(/^Answered at the desk · denied/);
});

test("a grant allows only the waiting cards that it showed, and a Deny that came too late is reported", async () => {
  const { desktop, phone, line } = await overBadLine();
  const run = desktop.run();
  const cards = [];
  for (const script of ["lint", "lint -- --fix", "lint -- --quiet", "build"]) {
    cards.push(desktop.ask(`npm run ${script}`, run));
    await phone.shows(cards.length === 1 ? "Run a command" : `1 of ${cards.length}`);
  }
  const [first, denied, named, late] = cards;
  line.holds = () => true;
  for (const row of [/--fix/, /npm run build/]) {
    await goTo(phone, "Inbox");
    await goTo(phone, row);
    await phone.deny();
    await receipt(phone).toContain("Queued · Deny");
  }
  await phone.shows("1 of 2");
  await phone.tap("Allow more…");
  const grant = phone.page.getByRole("button", { name: "Also allows 1 waiting card" }).first();
  expect(await grant.locator(".code").allInnerTexts()).toEqual(["npm run lint -- --quiet"]);
  const unseen = desktop.ask("npm run lint -- --cache", run);
  await grant.click();
  await phone.shows("Nothing waiting");
  await late.settle({ type: "desk", action: "allowed" });

  line.release((held) => held.reverse());
  const decisions = await Promise.all([first, denied, named].map((asking) => asking.resume()));
  expect(decisions.map(({ kind }) => kind)).toEqual(["allow", "deny", "allow"]);
  await expect.poll(() => waitingAt(desktop)).toEqual(["npm run lint -- --cache"]);

  await phone.shows("Your “Deny” came too late");
  await phone.reopen();
  await phone.shows("Run a command");
  await phone.shows("Your “Deny” came too late");
  await phone.tap("Got it");
  await phone.page.getByText("came too late").waitFor({ state: "detached" });
  await phone.deny();
  expect((await unseen.resume()).kind).toBe("deny");
});

test("two desktops with one name can be told apart, and one that may only be viewed offers no control", async () => {
  const { phone } = shared;
  const [one, other] = await Promise.all([startDesktop(scratch()), startDesktop(scratch())]);
  await phone.pair(one);
  await phone.pair(other, { words: ["--may", "view"] });
  other.ask(bugForm);
  await phone.shows("This device can only view");
  expect(await phone.page.locator("main :is(input, button):enabled").count()).toBe(0);
  one.ask(bugForm);
  await phone.shows("1 of 2");
  await goTo(phone, "Inbox");
  await expect.poll(async () => new Set(await phone.page.locator(".row").allInnerTexts()).size).toBe(2);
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
  // The history keeps the reason too, so a draft is told by the card's time before it.
  const draft = /"raisedAt":\d+\},"reason":"Half a thought"/;
  await phone.page.getByLabel("Reason").fill("Half a thought");
  await expect.poll(() => storedText(phone.page)).toMatch(draft);
  await phone.cached();
  await relay.stop();

  await phone.kill();
  await phone.reopen();
  await phone.shows("or its relay, is not answering");
  expect(await phone.page.getByLabel("Reason").inputValue()).toBe("Half a thought");
  await phone.tap("Deny");
  await receipt(phone).toMatch(/^Queued · Deny.*or its relay, is not answering/s);
  expect(await phone.page.innerText("body")).not.toContain("back online");
  await phone.context.setOffline(true);
  await receipt(phone).toMatch(/This device is offline/);
  for (const screen of ["Runs", "Grants", "Settings"]) {
    await goTo(phone, screen);
    await phone.page.getByRole("heading", { name: screen, exact: true }).waitFor();
  }

  await phone.kill();
  await phone.reopen();
  await phone.shows("Answers on their way");
  await relay.start();
  expect(await asking.resume()).toMatchObject({ kind: "deny", reason: "Half a thought" });
  await phone.shows("Agent told");
  await expect.poll(() => storedText(phone.page)).not.toMatch(draft);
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
