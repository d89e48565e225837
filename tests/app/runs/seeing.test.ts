import { expect, test } from "vitest";
import { hasHidden } from "../../../shared/text.ts";
import { command, scriptedRun } from "../../support/scripted-run.ts";
import { goTo, sharedPair, storedText } from "../paired.ts";
import { edit, prompt, read, search, startSampleRuns, turnEnd, words } from "./samples.ts";
import { linesOf, openNewRun, openRun } from "./screen.ts";

const shared = sharedPair();

const rows = () => expect.poll(() => linesOf(shared.phone.page, "[data-row]"));
const inView = (text) =>
  shared.phone.page.getByText(text, { exact: true }).evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    const box = element.closest(".scroll").getBoundingClientRect();
    return top >= box.top && bottom <= box.bottom;
  });

async function reportMany(scripted, from, to) {
  const all = Array.from({ length: to - from + 1 }, (_, index) => command(`make ${from + index}`));
  while (all.length > 0) await scripted.steps(...all.splice(0, 50));
}

test("one screen tells five runs apart, and none looks live while its desktop is away", async () => {
  const { desktop, phone } = shared;
  const { page } = phone;
  await goTo(phone, "Runs");
  const { asking } = await startSampleRuns(desktop);
  const listed = () => expect.poll(() => linesOf(page, ".run-row"));
  const online = [
    /^Move sessions to Postgres Needs you .*pnpm db:migrate --env staging storefront · sessions-db · Codex ✗ Tests failed$/,
    /^Fix the flaky invoice test Working .*npm run test:e2e for \d+ (s|min) billing-api .* ✓ Tests passed 1 file \+2 −2$/,
    /^Upgrade React Failed .*Usage limit\. It resets at 16:00\./,
    /^Add a footer Finished .*Shall I open a pull request\? site · main · opencode ✓ Tests passed 1 file \+3 −0$/,
    /^Explain the cache site · /,
  ].map((pattern) => expect.stringMatching(pattern));
  await listed().toEqual(online);

  const unread = page.getByRole("link", { name: "Add a footer" }).getByRole("img", { name: "Unread" });
  await unread.waitFor();
  await openRun(phone, "Add a footer");
  await goTo(phone, "Runs");
  await unread.waitFor({ state: "detached" });

  await openRun(phone, "Fix the flaky invoice test");
  await page.getByRole("img", { name: "Running", exact: true }).waitFor();
  await expect.poll(() => storedText(page)).toContain("I'll round last");
  await phone.cached();
  await desktop.kill("SIGTERM");
  await page.reload();
  await phone.shows("This may be out of date.");
  await rows().toContain("○ npm run test:e2e Was running");
  await goTo(phone, "Runs");
  await expect
    .poll(() => linesOf(page, ".run-row .pill"))
    .toEqual(expect.arrayContaining(["Needed you", "Was working"]));
  expect(await page.innerText(".run-list")).not.toMatch(/Working|Needs you|for \d+ s/);
  await desktop.start();
  await page.reload();
  await phone.shows("Needs you");
  await asking.settle({ type: "withdrawn", reason: "The test ended." });
});

test("a call that was never allowed is not said to have been running while its desktop is away", async () => {
  const { ask, desktop, phone } = shared;
  await phone.cached();
  await phone.page.reload();
  const { run, steps } = await openNewRun(shared);
  await steps(command("make deploy", { id: "deploy", state: "running" }));
  const asking = ask({ kind: "command", tool: "Bash", command: "make deploy", step: "deploy" }, run);
  await rows().toContain("● make deploy Waiting");
  await desktop.kill("SIGTERM");
  await phone.shows("This may be out of date.");
  await rows().toContain("● make deploy Waiting");
  await phone.page.locator(".needs-you").click();
  await phone.deny();
  await rows().toContain("● make deploy Waiting");
  await desktop.start();
  await asking.resume();
  await rows().toContain("⊘ make deploy Denied by you");
});

test("a task shows in order, with true results and who allowed each call", async () => {
  const { phone, ask } = shared;
  const scripted = await openNewRun(shared, { context: 38.2, usage: "72% of the 5-hour limit used" });
  const output = Array.from({ length: 20 }, (_, index) => `line ${index + 1}`).join("\n");
  await scripted.steps(
    prompt("Fix the test"),
    ...[read("a.ts"), read("b.ts"), read("a.ts"), search("round"), read("gone.ts", { state: "failed" })],
    command("npm test", { id: "test", state: "running" }),
  );
  const asking = ask({ kind: "command", tool: "Bash", command: "npm test", step: "test" }, scripted.run);
  await rows().toContain("● npm test Waiting");
  await phone.page.getByRole("link", { name: "npm test Answer" }).click();
  await phone.tap("Allow once");
  await asking.resume();
  await phone.shows("Resumed");

  scripted.run.todo = [
    { text: "Round last", state: "done" },
    { text: "Tell them", state: "active" },
  ];
  await scripted.steps(
    command("npm test", { id: "test", state: "failed", exit: 1, ms: 6200, output }),
    edit("a.ts", 4, 2),
    { kind: "child", name: "Review", text: "Check the fix", state: "succeeded", ms: 3000 },
    command("npm test", { child: "Review", exit: 0, ms: 5000, output: "all pass" }),
    command("make lint", { exit: 2 }),
    command("make docs", { state: "unknown" }),
    { kind: "gap" },
    words("It is **fixed**."),
    turnEnd("finished"),
  );
  await rows().toEqual([
    "Fix the test At the desk",
    "▸ Read 2 files, searched once",
    "✗ Read gone.ts Failed",
    "✗ npm test Exit 1 · 6 s line 15 line 16 line 17 line 18 line 19 line 20 Allowed here 14 more lines",
    "✎ a.ts +4 −2",
    "✓ Child agent Review: Check the fix 3 s",
    "Review ✓ npm test 5 s",
    "✗ make lint Exit 2 Allowed without asking",
    "? make docs Result unknown",
    "Some steps are missing here",
    "It is fixed.",
    expect.stringMatching(/^Finished · \d/),
  ]);
  for (const text of ["context 38%", "72% of the 5-hour limit used", "To do: Tell them", "1 of 2 done"]) {
    await phone.shows(text);
  }
  await phone.tap("14 more lines");
  await phone.shows("line 1 line 2 line 3");
  await phone.tap("Succeeded npm test 5 s");
  await phone.shows("all pass");
});

test("the list follows its end only while the reader is there, and draws few of 2,000 steps", async () => {
  const { phone } = shared;
  const { page } = phone;
  const scripted = scriptedRun(shared.desktop, { asked: "A long run" });
  await reportMany(scripted, 1, 2000);
  await openRun(phone, "A long run");
  await expect.poll(() => inView("make 2000")).toBe(true);
  await reportMany(scripted, 2001, 2200);
  await expect.poll(() => inView("make 2200")).toBe(true);
  await expect.poll(() => page.locator("[data-row]").count()).toBeLessThanOrEqual(150);

  await page.locator(".activity").evaluate((list) => list.scrollBy(0, -300));
  await phone.button("↓ Latest").waitFor();
  const place = (text) => page.getByText(text, { exact: true }).evaluate((row) => row.getBoundingClientRect().top);
  const before = await place("make 2188");
  await reportMany(scripted, 2201, 2260);
  await page.getByText("make 2260").waitFor();
  expect(await place("make 2188")).toBeCloseTo(before, -1);

  // Past what the device has, each step still comes once and in order, and the top row stays where it was.
  const numbers = async () => (await linesOf(page, "[data-row]")).map((line) => Number(/\d+/.exec(line)));
  for (let [first] = await numbers(); first > 1900; [first] = await numbers()) {
    const top = await page.locator(".activity").evaluate((list) => {
      list.scrollTop = 0;
      return list.querySelector("[data-row] code").getBoundingClientRect().top;
    });
    await expect.poll(async () => (await numbers())[0]).toBeLessThan(first);
    await expect.poll(() => place(`make ${first}`)).toBeCloseTo(top, -1);
  }
  const all = await numbers();
  expect(all).toEqual(all.map((_, index) => 2261 - all.length + index));
  await phone.tap("↓ Latest");
  await expect.poll(() => inView("make 2260")).toBe(true);
});

test("the list still follows its end after it shrinks and grows within one frame", async () => {
  const { phone } = shared;
  const scripted = scriptedRun(shared.desktop, { asked: "A busy run" });
  await reportMany(scripted, 1, 50);
  await openRun(phone, "A busy run");
  await expect.poll(() => inView("make 50")).toBe(true);
  // Real steps do this only by chance, when a page of them comes just after the oldest rows are dropped.
  await phone.page.locator(".steps").evaluate(async (list) => {
    const filler = Object.assign(document.createElement("div"), { style: "min-height: 5000px" });
    const frame = () => new Promise(requestAnimationFrame);
    list.prepend(filler);
    await frame().then(frame).then(frame);
    filler.remove();
    list.getBoundingClientRect();
    await Promise.resolve();
    filler.style.minHeight = "2000px";
    list.prepend(filler);
  });
  await reportMany(scripted, 51, 60);
  await expect.poll(() => inView("make 60")).toBe(true);
});

test("whatever an agent reports stays visible text, and a token in output is on no screen and in no store", async () => {
  const { phone } = shared;
  const { page } = phone;
  const hostile = (field) => `${field}<img src=x>\u202e`;
  const token = `ghp_${"a1B2c3".repeat(6)}`;
  const scripted = await openNewRun(shared, {
    agent: hostile("agent"),
    coverage: hostile("coverage"),
    usage: hostile("usage"),
    todo: [{ text: hostile("todo"), state: "active" }],
    control: { type: "attached", mode: "default", label: hostile("mode") },
  });
  scripted.run.title = hostile("title");
  await scripted.steps(
    prompt(hostile("prompt")),
    words(`${hostile("words")} ![x](https://example.com/x.png) [y](javascript:alert(1))`),
    command(hostile("command"), { state: "failed", exit: 1, output: `${hostile("output")} ${token}` }),
    { kind: "child", name: hostile("name"), text: hostile("task"), state: "running" },
    { kind: "note", text: hostile("note"), child: hostile("child") },
    turnEnd("failed", hostile("reason")),
  );
  await phone.tap("More");
  const fields = "agent coverage usage todo mode title prompt words command output name task note child reason";
  for (const field of fields.split(" ")) {
    await expect
      .poll(async () => (await page.textContent("body")).replace(/[‹›]/g, ""))
      .toContain(`${field}<img src=x>U+202E`);
  }
  const text = await page.textContent("body");
  expect(hasHidden(text)).toBe(false);
  expect(await page.locator("img, .steps a").count()).toBe(0);
  expect(text + (await storedText(page))).not.toContain(token);
});
