import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../support/files.ts";
import { goTo, receipt, sharedPair, storedText, waitingAt } from "./paired.ts";
import * as requests from "./requests.ts";
import { liveRun } from "./work.ts";

const shared = sharedPair({ timezoneId: "Europe/Berlin" });
const planning = () => shared.desktop.run({ control: { type: "attached", mode: "plan" } });
const askPlan = (plan = requests.plan, run = planning()) => shared.ask({ kind: "plan", plan }, run);

test("Deny carries its reason, and Deny and stop also ends the turn", async () => {
  const { ask, phone } = shared;
  const first = ask(requests.command("make deploy"));
  await phone.deny("Not on a Friday.");
  expect(await first.resume()).toMatchObject({ kind: "deny", reason: "Not on a Friday." });
  await receipt(phone).toMatch(/Denied here · Agent told/);
  const second = ask(requests.command("make deploy again"));
  await phone.deny("", "Deny and stop");
  expect(await second.resume()).toMatchObject({ kind: "deny", stop: true });
});

test("Always deny saves a rule, and the next such call shows as auto-denied", async () => {
  const { ask, phone } = shared;
  const first = ask("terraform apply");
  await phone.deny("", "Always deny");
  await first.resume();
  expect(await ask("terraform apply").released).toMatchObject({ unasked: true, decision: { kind: "deny" } });
  await phone.shows("Auto-denied by a rule");
});

test("Allow more… saves the grant that it showed, and Remove brings the asking back", async () => {
  const { ask, phone, desktop } = shared;
  const first = ask("npm run lint");
  await phone.tap("Allow more…");
  const choice = phone.page.getByRole("group", { name: "Allow for this session" }).getByRole("button").first();
  const covers = await choice.innerText();
  await choice.click();
  await first.resume();
  expect(await desktop.client.call("grants", {})).toMatchObject([{ scope: "session", covers }]);
  expect((await ask("npm run lint", first.run).released).unasked).toBe(true);

  await goTo(phone, "Grants");
  await phone.shows("used 1 time");
  await phone.tap("Remove");
  await phone.shows("will ask again");
  await phone.tap("Remove");
  await phone.shows("No grants");
  ask("npm run lint", first.run);
  await expect.poll(() => waitingAt(desktop)).toEqual(["npm run lint"]);
});

test("removing a grant says what else still allows its calls", async () => {
  const { ask, phone, desktop } = shared;
  const { run, end } = await liveRun(desktop, "Check the types");
  for (const [command, scope, pick] of [
    ["npm run check", "Always allow in", /^Exactly/],
    ["npm run check -- --all", "Allow for this session", /^Every/],
  ]) {
    const asking = ask(command, run);
    await phone.tap("Allow more…");
    await phone.page.getByRole("button", { name: /other grants…/ }).click();
    await phone.page.getByRole("group", { name: scope }).getByRole("button", { name: pick }).first().click();
    await asking.resume();
  }
  await goTo(phone, "Grants");
  const row = phone.page.getByRole("listitem").filter({ has: phone.page.locator(".mono", { hasText: /^Exactly/ }) });
  await row.getByRole("button", { name: "Remove" }).click();
  await expect.poll(() => row.innerText()).toMatch(/will still run without asking.*Every npm run check/s);
  await end();
});

test("a 10 KB command can be read whole, and its risky tail is flagged on the first screen", async () => {
  const { ask, phone, sandbox } = shared;
  writeFileSync(join(sandbox.project, "notes.txt"), "keep");
  const command = `${"npm run build -- --some-long-option && ".repeat(270)}rm -f ./notes.txt`;
  ask(command);
  await expect.poll(() => phone.page.locator(".command").textContent()).toBe(command);
  const quoted = await phone.page.locator(".flags").getByText("rm -f ./notes.txt").first().boundingBox();
  expect(quoted.y).toBeLessThan(500);
  expect(await phone.button("Allow more…").count()).toBe(0);
});

test("every line of a 5,000-line diff can be read, with its number and its sign", async () => {
  const { ask, phone, sandbox } = shared;
  const lines = (word) => Array.from({ length: 2500 }, (_, index) => `${word} line ${index + 1}`);
  writeFileSync(join(sandbox.project, "long.txt"), `${lines("old").join("\n")}\n`);
  const asking = ask(requests.write("long.txt", `${lines("new").join("\n")}\n`));
  await expect.poll(() => phone.page.locator(".diff ins").allTextContents()).toEqual(lines("new"));
  expect(await phone.page.locator(".diff del").allTextContents()).toEqual(lines("old"));
  const last = phone.page.locator(".diff ins").last();
  await last.scrollIntoViewIfNeeded();
  expect(await last.getAttribute("data-gutter")).toBe("2500 +");
  await phone.tap("Allow once");
  expect(await asking.resume()).toEqual({ kind: "allow" });
});

test("an edit of many files is a list on one screen, and an unfolded file keeps its name in view", async () => {
  const { ask, phone } = shared;
  ask(requests.manyFiles);
  const names = phone.page.locator(".file summary");
  await expect.poll(() => names.count()).toBe(6);
  expect((await names.last().boundingBox()).y).toBeLessThan(700);
  await names.nth(2).click();
  await phone.page.getByText('line150 = "tax"').scrollIntoViewIfNeeded();
  expect((await names.nth(2).boundingBox()).y).toBeCloseTo(0, -1);
  await phone.tap("Expand all");
  await expect.poll(() => phone.page.locator(".diff ins").count()).toBe(1200);
});

test("a file that changed while its card was out gets a fresh card that says why", async () => {
  const { ask, phone, sandbox, desktop } = shared;
  const path = join(sandbox.project, "moving.txt");
  writeFileSync(path, "one\n");
  ask(requests.write("moving.txt", "three\n"));
  await phone.shows("Edit a file");
  writeFileSync(path, "two\n");
  await phone.tap("Allow once");
  await phone.shows("This replaces an earlier card");
  expect(await phone.page.locator(".diff del").allTextContents()).toEqual(["two"]);
  expect(await waitingAt(desktop)).toHaveLength(1);
});

test("a plan is approved as it was shown, or as it was edited", async () => {
  const { phone } = shared;
  const whole = askPlan();
  await phone.page.getByRole("listitem").getByText("Remove the Redis client.").waitFor();
  await phone.tap("Approve");
  expect(await whole.resume()).toEqual({ kind: "approve", plan: requests.plan, edited: false, mode: "default" });
  const edited = askPlan();
  await phone.tap("Edit");
  await phone.page.getByLabel("Plan").fill("1. Keep Redis.");
  await phone.tap("Approve");
  expect(await edited.resume()).toMatchObject({ kind: "approve", plan: "1. Keep Redis.", edited: true });
});

test("Reject quotes the tapped paragraph and keeps plan mode, and the revision shows what changed", async () => {
  const { phone, desktop } = shared;
  const first = askPlan();
  await phone.page.getByText("Remove the Redis client.").click();
  await phone.page.getByLabel("Feedback").pressSequentially("Not yet.");
  await phone.tap("Reject");
  expect((await first.resume()).feedback).toContain("> Remove the Redis client.\n\nNot yet.");

  const second = askPlan(requests.plan.replace("Remove", "Keep"), first.run);
  await phone.shows("What changed since the last version");
  await phone.shows("Mode: plan");
  expect(await phone.page.locator(".diff ins").allTextContents()).toEqual(["5. Keep the Redis client."]);
  await phone.tap("Cancel the plan");
  expect(await second.resume()).toEqual({ kind: "cancel" });
  expect((await desktop.client.call("status", {})).runs.find(({ id }) => id === first.run.id).mode).toBe("plan");
});

test("four questions get real controls and each its own answer, and the secret is in no store afterwards", async () => {
  const { ask, phone } = shared;
  const secret = " hunter2-9f3a7c ";
  const asking = ask(requests.question);
  const next = async (number) => {
    await phone.tap("Next");
    await phone.shows(`Question ${number} of 4`);
  };
  await phone.shows("Test Agent › reviewer");
  await phone.page.getByRole("radio", { name: "Postgres" }).check();
  await phone.page.getByRole("radio", { name: "SQLite" }).check();
  await next(2);
  const size = phone.page.viewportSize();
  await phone.page.setViewportSize({ width: 360, height: 560 });
  for (const name of ["Lint", "Coverage", "Other"]) await phone.page.getByRole("checkbox", { name }).check();
  const [field, footer] = [phone.page.getByRole("textbox"), phone.page.locator(".footer")];
  const hiddenPart = async ([box, below]) => Math.floor(box.y + box.height - below.y);
  await expect.poll(() => Promise.all([field.boundingBox(), footer.boundingBox()]).then(hiddenPart)).toBeLessThan(1);
  await phone.page.setViewportSize(size);
  await phone.page.getByRole("textbox").fill("Licences");
  await next(3);
  await phone.page.getByRole("textbox").fill("nightly");
  await next(4);
  await phone.page.locator("input[type=password]").fill(secret);
  expect(await storedText(phone.page)).toContain("nightly");
  expect(await storedText(phone.page)).not.toContain(secret);
  await phone.button("Send").click({ trial: true });
  await phone.page.locator("input[type=password]").press("Enter");
  expect((await asking.resume()).replies).toEqual([
    { id: "database", picked: ["SQLite"] },
    { id: "checks", picked: ["Lint", "Coverage"], text: "Licences" },
    { id: "name", picked: [], text: "nightly" },
    { id: "token", picked: [], text: secret },
  ]);
  await receipt(phone).toMatch(/Resumed/);
  expect(await storedText(phone.page)).toContain('"outbox":[]');

  await phone.close();
  expect(filesHolding(phone.profile, "Licences")).not.toEqual([]);
  expect(filesHolding(phone.profile, secret.trim())).toEqual([]);
  await phone.reopen();
});

test("a form names what is wrong before it sends, and then sends each value in its own type", async () => {
  const { ask, phone } = shared;
  const asking = ask(requests.bugForm);
  await phone.page.getByLabel("Points").fill("9");
  await phone.tap("Send");
  await phone.shows("Title is required.");
  await phone.shows("Points must be at most 8.");
  await phone.page.getByLabel("Points").fill(" 5 ");
  await phone.page.getByLabel("Title").fill("Flaky test");
  await phone.page.getByLabel("Due").fill("2027-01-31T09:30");
  for (const label of ["Platform", "flaky", "Page the on-call"]) await phone.page.getByLabel(label).check();
  await phone.tap("Send");
  expect((await asking.resume()).values).toEqual({
    title: "Flaky test",
    points: 5,
    due: "2027-01-31T08:30:00.000Z",
    team: "Platform",
    labels: ["flaky"],
    urgent: true,
  });
});

test.each([
  ["no fields", {}, undefined, {}],
  ["one boolean", { sure: { type: "boolean" } }, undefined, { sure: false }],
  ["one enum", { size: { type: "string", enum: ["small", "large"] } }, "large", { size: "large" }],
])("a form with %s can be accepted", async (_, fields, pick, values) => {
  const { ask, phone } = shared;
  const asking = ask(requests.form(fields, Object.keys(fields)));
  if (pick) await phone.page.getByLabel(pick).check();
  await phone.tap("Send");
  expect(await asking.resume()).toEqual({ kind: "accept", values });
});

test("a form says so when a checkbox must be ticked", async () => {
  const { ask, phone } = shared;
  const asking = ask(requests.form({ terms: { type: "boolean", title: "Terms", const: true } }, ["terms"]));
  await phone.tap("Send");
  await phone.shows("Terms does not fit");
  await phone.page.getByLabel("Terms").check();
  await phone.tap("Send");
  expect((await asking.resume()).values).toEqual({ terms: true });
});

test("a link shows its real host, opens only on a tap, and Done settles it", async () => {
  const { ask, phone, desktop } = shared;
  const url = `http://auth.example.com@localhost:${desktop.port}/icon.svg`;
  const asking = ask({ ...requests.link, url });
  await phone.page.getByRole("heading", { name: `localhost:${desktop.port}`, exact: true }).waitFor();
  await phone.shows(url);
  expect(phone.context.pages()).toHaveLength(1);
  const [opened] = await Promise.all([phone.context.waitForEvent("page"), phone.tap("Open")]);
  expect(await opened.evaluate(() => window.opener)).toBe(null);
  await opened.close();
  await phone.tap("Done");
  expect((await asking.resume()).kind).toBe("accept");
});

test("a link that is not a web page cannot be opened", async () => {
  const { ask, phone } = shared;
  ask({ ...requests.link, url: "javascript:alert(1)" });
  await phone.shows(/only http|http and https/);
  expect(await phone.button("Open").count()).toBe(0);
});

test("a notice is dismissed", async () => {
  const { ask, phone } = shared;
  const notice = ask(requests.notice);
  await phone.shows("Trust this folder?");
  await phone.tap("Dismiss");
  expect(await notice.resume()).toEqual({ kind: "dismiss" });
});
