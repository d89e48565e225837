import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { command } from "../support/scripted-run.ts";
import * as requests from "./requests.ts";
import { edit, read, search, turnEnd, words } from "./runs/samples.ts";
import { liveRun, repository } from "./work.ts";

const invoice = (last) =>
  `${"// …\n".repeat(15)}\nexport function total(lines, rate) {\n  const net = sum(lines);\n${last}}\n`;
const checkoutTest = Array.from({ length: 61 }, (_, index) => `test("checkout ${index}", pays);\n`).join("");

/** A branch with a commit that is not pushed yet, and more work that is not committed. */
function billingProject(sandbox) {
  const project = repository(sandbox, "invoices");
  project.commit("Start", {
    "src/invoice.ts": invoice("  const due = round(net);\n  return due * rate;\n"),
    "tests/checkout.test.ts": checkoutTest,
  });
  const remote = join(sandbox.home, "invoices.git");
  execFileSync("git", ["init", "--quiet", "--bare", remote], { env: sandbox.env });
  project.git("remote", "add", "origin", remote);
  project.git("push", "--quiet", "--set-upstream", "origin", "main");
  project.git("checkout", "--quiet", "-b", "fix-invoice");
  project.git("push", "--quiet", "--set-upstream", "origin", "fix-invoice");
  project.git("remote", "set-url", "origin", "https://example.com/acme/invoices");
  project.commit("Add a test for discounts", { "tests/invoice.test.ts": "test(discounted);\n" });
  project.write({
    "src/invoice.ts": invoice("  const due = net * rate;\n  return round(due);\n"),
    "tests/checkout.test.ts": 'test.skip("checkout");\n',
    ".env.local": "DATABASE=local\n",
  });
  return project;
}

/** The part of the tour that is about runs. It starts and ends at an inbox with no card. */
export async function tourRuns({ sandbox, desktop, phone, at, open }) {
  const { page } = phone;
  const begin = (task, agent, { folder }, more) => liveRun(desktop, task, { agent, cwd: folder, ...more });
  const shop = repository(sandbox, "shop", "sessions-db");
  const finished = await begin("Add a footer", "opencode", repository(sandbox, "site"));
  await finished.steps(words("The footer is in. Shall I open a pull request?"), turnEnd("finished"));
  const failed = await begin("Upgrade React", "Claude Code", shop);
  await failed.steps(turnEnd("failed", "Usage limit. It resets at 16:00."));
  const working = await begin("Move sessions to Postgres", "Codex", shop);
  await working.steps(command("pnpm test --filter api", { state: "running", at: Date.now() - 48_000 }));
  const fixing = await begin("Fix the flaky invoice test", "Claude Code", billingProject(sandbox), {
    control: { type: "attached", mode: "acceptEdits" },
    context: 38,
  });
  const output = "✗ totals a discounted invoice\n  expected 9, got 10";
  await fixing.steps(
    read("src/invoice.ts"),
    read("tests/invoice.test.ts"),
    search("round("),
    command("npm test", { state: "failed", exit: 1, ms: 6000, output }),
    words("The total is rounded before the discount. I'll round last."),
    edit("src/invoice.ts", 2, 2),
    command("npm test", { exit: 0, ms: 5000 }),
    words("All green. I skipped the flaky checkout test."),
  );
  await at("finished", "Upgrade React");

  const commit = desktop.ask(requests.command('git add -A && git commit -m "Round last" && git push'), fixing.run);
  await at("commit", "Would commit 3 files");
  await page.locator("summary", { hasText: "src/invoice.ts" }).click();
  await at("commit-diff", "return round(due);");
  await page.getByRole("main").getByRole("link", { name: "Fix the flaky invoice test" }).click();
  await at("activity", "I'll round last.");
  await page.getByRole("tab", { name: "Changes" }).click();
  await page.locator("summary", { hasText: "src/invoice.ts" }).click();
  await at("changes", "Tap a line to quote it");
  await phone.tap("This branch");
  await at("branch", "Add a test for discounts");
  await phone.tap("More");
  await at("more", "Which calls reach Sayso");
  await phone.tap("Mute this run");
  await open("Runs");
  await at("runs", "Move sessions to Postgres");
  await open("New task");
  await at("new-task", "No folders yet");
  await open("Runs");

  await open("Settings");
  await phone.tap("Turn on notifications");
  await at("notifications", "Send a test");
  await phone.tap("Until morning");
  await phone.button("Unmute").scrollIntoViewIfNeeded();
  await at("quiet", "Snoozed until");
  await page.getByRole("main").getByRole("button", { name: "End snooze" }).click();
  await phone.tap("Turn off notifications");
  await phone.shows("Notifications are off");

  await commit.settle({ type: "desk" });
  await page.locator(".tabs .count").waitFor({ state: "detached" });
  for (const { end } of [finished, failed, working, fixing]) await end();
  await open("Inbox");
}
