import { expect, test } from "vitest";
import { command } from "../support/scripted-run.ts";
import { goTo, sharedPair, storedText } from "./paired.ts";
import * as requests from "./requests.ts";
import { words } from "./runs/samples.ts";
import { liveRun, repository } from "./work.ts";

// What the app shows of the work around a request: its run, its consequences, the run's changes and the history.

const shared = sharedPair();
const textsOf = (selector) => expect.poll(() => shared.phone.page.locator(selector).allInnerTexts());
const fileRow = (name) => shared.phone.page.locator(".file-name", { hasText: name });

async function openChanges(title, cwd) {
  const { desktop, phone } = shared;
  await liveRun(desktop, title, { cwd });
  await goTo(phone, "Runs");
  await goTo(phone, title);
  await phone.page.getByRole("tab", { name: "Changes" }).click();
}

test("a commit's card names its run, what came just before, and the files that it takes, each with its diff", async () => {
  const { ask, desktop, phone, sandbox } = shared;
  const project = repository(sandbox, "commits");
  project.commit("Start", { "invoice.ts": "round(net)\n" });
  project.write({ "invoice.ts": "round(due)\n", ".env.local": "PASSWORD=purple-walrus\n" });
  const { run, steps } = await liveRun(desktop, "Fix the flaky invoice test", { cwd: project.folder });
  await steps(command("npm test", { state: "failed", exit: 1 }), words("I skipped the flaky test."));
  ask('git add -A && git commit -m "Round last"', run);

  await textsOf(".before").toEqual([
    expect.stringMatching(/^Just before, the agent said\s+I skipped the flaky test\.\s+npm test · Exit 1/),
  ]);
  await phone.shows("Would commit 2 files");
  await textsOf(".flags.danger").toEqual([expect.stringContaining(".env.local")]);
  expect(await fileRow(".env.local").innerText()).toContain("New · credentials");
  await fileRow(".env.local").click();
  await fileRow("invoice.ts").click();
  await textsOf(".diff :is(del, ins)").toEqual(["round(net)", "round(due)"]);
  expect((await phone.page.content()) + (await storedText(phone.page))).not.toContain("purple-walrus");

  await goTo(phone, "Fix the flaky invoice test");
  await phone.page.getByRole("tab", { name: "Activity" }).waitFor();
});

test("reach is amber and harm is red, and a script's own flags show on the card that runs it", async () => {
  const { ask, desktop, phone, sandbox } = shared;
  const scripts = { refresh: "sudo true" };
  const project = repository(sandbox, "colours", "main", { "package.json": JSON.stringify({ scripts }) });
  ask("cat ../elsewhere/notes.txt && npm run refresh", desktop.run({ cwd: project.folder }));
  await textsOf(".flags.warning h2").toEqual([expect.stringMatching(/outside/i)]);
  await textsOf(".flags.danger h2").toEqual([expect.stringMatching(/^In its script: .*root/)]);
  await textsOf(".command mark.warning").toHaveLength(1);
  await phone.shows(scripts.refresh);
  await goTo(phone, "Inbox");
  await textsOf(".row .pill.warning").toHaveLength(1);
  await textsOf(".row .pill.danger").toHaveLength(1);
});

test("Allow more… leads with the desktop's first grant, and a session's grants are listed under its run, also once it has ended", async () => {
  const { ask, desktop, phone } = shared;
  const { run, end } = await liveRun(desktop, "Tidy the imports");
  const asking = ask(requests.write("src/cart/total.ts", "export {};\n"), run);
  await phone.tap("Allow more…");
  const [card] = await desktop.client.call("inbox", {});
  const offered = card.choices.filter(({ kind }) => kind === "grant");
  await textsOf(".grants .choice").toEqual([offered[0].covers, expect.any(String)]);
  await phone.page.getByRole("button", { name: /other grants…/ }).click();
  await expect.poll(() => phone.page.locator(".grants .choice").count()).toBeGreaterThan(3);
  await phone.page.getByRole("group", { name: "Allow for this session" }).getByRole("button").first().click();
  await asking.resume();

  await goTo(phone, "Grants");
  await textsOf(".grant-group").toEqual([expect.stringMatching(/^Tidy the imports\s+This session\s+.*src/)]);
  await end();
  await textsOf(".grant-group").toEqual([expect.stringMatching(/^Tidy the imports\s+If it is resumed\s+.*src/)]);
  await phone.tap("Remove");
  await phone.shows("will ask again");
  await phone.tap("Remove");
  await phone.shows("No grants");
});

test("a finished run is not counted in the inbox, is marked until it is read, and opens the run", async () => {
  const { ask, desktop, phone } = shared;
  await (await liveRun(desktop, "Add a footer")).finish("The footer is in.");
  const row = phone.page.getByRole("link", { name: "Add a footer" });
  await row.getByRole("img", { name: "Unread" }).waitFor();
  await phone.shows("Nothing waiting");
  await row.click();
  await phone.page.locator(".steps").getByText("The footer is in.").waitFor();
  await goTo(phone, "Runs");
  await goTo(phone, "Inbox");
  await row.waitFor();
  await expect.poll(() => row.getByRole("img", { name: "Unread" }).count()).toBe(0);
  ask("make footer");
  await phone.button("Allow once").waitFor();
  expect(await phone.page.locator(".back").innerText()).toBe("Inbox");
});

test("Changes lists what git says, opens a diff on a tap, and quotes a tapped line", async () => {
  const { phone, sandbox } = shared;
  const project = repository(sandbox, "changes");
  project.commit("Start", { "sum.ts": "one\ntwo\n", "old.ts": "the same text\n" });
  project.git("checkout", "--quiet", "-b", "work");
  project.git("mv", "old.ts", "new.ts");
  project.commit("Rename a file");
  project.write({
    "sum.ts": "one\nthree\u202e\n",
    "<b>odd\nname": "x\n",
    "logo.png": "\0\0",
    ".env": "KEY=marmalade\n",
  });
  await openChanges("Look at changes", project.folder);

  await textsOf(".file-name").toEqual(
    [
      /^sum\.ts\s+\+1 −1$/,
      /^\.env\s+New · credentials$/,
      /^<b>odd\nname\s+New\s+\+1 −0$/,
      /^logo\.png\s+New · binary$/,
    ].map((row) => expect.stringMatching(row)),
  );
  expect(await phone.page.locator("summary.file-name, .diff").count()).toBe(2);
  await fileRow("sum.ts").click();
  await phone.page.locator(".diff ins").click();
  await expect.poll(() => phone.page.getByLabel("Message").inputValue()).toMatch(/sum\.ts:2\n.*three‹U\+202E›/);

  await phone.tap("This branch");
  await phone.shows("1 commit since it left main");
  await phone.shows("Rename a file");
  await textsOf(".file-name").toEqual([expect.stringMatching(/^new\.ts\s+From old\.ts\s+Renamed/)]);
});

test("Changes says when a folder is no repository, and loads by itself when an offline desktop is back", async () => {
  const { desktop, phone, sandbox } = shared;
  await openChanges("Work with no repository", sandbox.project);
  await phone.shows("This folder is not a git repository");
  await desktop.kill();
  await phone.shows("The list may be out of date");
  await phone.tap("This branch");
  await phone.shows("The list loads when it is back");
  await desktop.start();
  await phone.shows("This folder is not a git repository");
});

test("History keeps an answer and its reason above a flood of auto-denials, opens the whole request, and is searched", async () => {
  const { ask, desktop, phone } = shared;
  const { run, end } = await liveRun(desktop, "Drop the old tables");
  const denied = ask(`echo first-words ${"padding ".repeat(40)}the-very-end`, run);
  await phone.deny("Not before the backup");
  await denied.resume();
  await goTo(phone, "History");
  // More than a device keeps.
  for (let count = 0; count < 210; count++) {
    await desktop.client.call("run/denied", {
      run,
      call: requests.command(`drop ${count}`),
      by: "rule",
      reason: "No.",
    });
  }
  await phone.page.reload();
  await phone.shows(/^\d+ auto-denied/);
  const line = phone.page.locator("summary", { hasText: "first-words" });
  expect(await line.innerText()).toMatch(
    /Denied here.*Not before the backup.*\d:\d\d.* · Drop the old tables · project · \S/s,
  );
  await line.click();
  await phone.page.locator(".command", { hasText: "the-very-end" }).waitFor();

  await phone.page.getByLabel("Search").fill("BACKUP tables");
  await textsOf(".history > li").toEqual([expect.stringContaining("first-words")]);
  await phone.page.getByLabel("Search").fill("no such words");
  await phone.shows("Nothing matches");

  await phone.page.getByLabel("Search").fill("drop");
  await phone.page.getByLabel("Include calls that did not ask").check();
  for (const count of [50, 100, 150, 200]) {
    await phone.shows(`${count} auto-denied`);
    await phone.tap("Show older");
  }
  await textsOf(".history > li").toEqual([/210 auto-denied/, /first-words/].map((row) => expect.stringMatching(row)));
  await end();
});
