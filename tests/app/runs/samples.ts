import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { command, scriptedRun } from "../../support/scripted-run.ts";

export const allOrders = ["message", "stop", "plan", "compact", "freshContext"];

export const words = (text, more) => ({ kind: "words", text, ...more });
export const prompt = (text, more) => ({ kind: "prompt", text, from: "desk", ...more });
export const turnEnd = (result, reason) => ({ kind: "turnEnd", result, reason, quiet: true });
const call = (summary, more) => ({ kind: "call", call: summary, state: "succeeded", ...more });
export const read = (path, more) => call({ type: "read", paths: [path] }, more);
export const search = (query, more) => call({ type: "search", query }, more);
export const edit = (path, added, removed) => call({ type: "edit", paths: [path], added, removed });

/** Has a scripted run take its orders as an agent would. Gives the list of those that it has had. */
export function obey(desktop, scripted) {
  const got = [];
  const takeOrders = async () => {
    for (let received; ; ) {
      const { id, order } = await scripted.nextOrder("obey", received);
      received = id;
      got.push(order);
      if (order.type === "plan") scripted.run.control = { type: "attached", mode: "plan" };
      const steps = {
        message: [prompt(order.text, { order: id }), words("This is a sample run, so that is all it says.")],
        stop: [turnEnd("stopped", "Stopped from a device.")],
        compact: [{ kind: "note", text: "The context was compacted" }],
      };
      await scripted.steps(...(steps[order.type] ?? []));
      await desktop.client.call("order/settle", { id, result: { state: "delivered" } });
    }
  };
  // It ends with the daemon.
  takeOrders().catch(() => {});
  return got;
}

function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** A repository with one commit, and `changed` not committed. */
function repository({ home, env }, name, branch, committed = {}, changed = {}) {
  const cwd = join(home, "samples", name);
  const git = (...words) => execFileSync("git", words, { cwd, env });
  writeFiles(cwd, { "README.md": `# ${name}\n`, ...committed });
  git("init", "--quiet", "--initial-branch", branch);
  git("add", ".");
  git(
    "-c",
    "user.name=Sample",
    "-c",
    "user.email=sample@example.com",
    "commit",
    "--quiet",
    "--allow-empty",
    "-m",
    "Begin",
  );
  writeFiles(cwd, changed);
  return cwd;
}

const invoice = (body) => `export function total(lines, rate) {\n  const net = sum(lines);\n${body}}\n`;

const failingOutput = [
  ...Array.from({ length: 42 }, (_, index) => `✓ invoice case ${index + 1}`),
  "✗ totals a discounted invoice",
  "  expected 9, got 10",
  "    at tests/invoice.test.ts:31",
  "",
  "Tests: 1 failed, 42 passed",
  "Time: 6.1 s",
].join("\n");

/** Five runs, each in another state, as they might stand in an afternoon. Those that are live take orders. */
export async function startSampleRuns(desktop) {
  const { sandbox } = desktop;
  const begin = async (asked, agent, cwd, more) => {
    const scripted = scriptedRun(desktop, { asked, agent, cwd, orders: allOrders, ...more });
    await scripted.report({ working: true });
    await scripted.steps(prompt(asked));
    obey(desktop, scripted);
    return scripted;
  };
  const billing = repository(
    sandbox,
    "billing-api",
    "fix-invoice",
    { "src/invoice.ts": invoice("  const due = round(net);\n  return due * rate;\n") },
    { "src/invoice.ts": invoice("  const due = net * rate;\n  return round(due);\n") },
  );
  const storefront = repository(sandbox, "storefront", "sessions-db");
  const site = repository(
    sandbox,
    "site",
    "main",
    {},
    { "footer.html": "<footer>\n  <a href=/>Home</a>\n</footer>\n" },
  );

  const ended = await begin("Explain the cache", "Claude Code", site);
  await ended.steps(words("Pages are cached for **five minutes**, by `cache.ts`."), turnEnd("finished"));
  await ended.end();

  const finished = await begin("Add a footer", "opencode", site);
  await finished.steps(
    edit("footer.html", 3, 0),
    command("npm test", { exit: 0, ms: 2100 }),
    words("The footer is in. Shall I open a pull request?"),
    turnEnd("finished"),
  );

  const failed = await begin("Upgrade React", "Claude Code", storefront);
  await failed.steps(turnEnd("failed", "Usage limit. It resets at 16:00."));

  const blocked = await begin("Move sessions to Postgres", "Codex", storefront);
  const migrate = "pnpm db:migrate --env staging";
  await blocked.steps(
    { kind: "child", name: "Explore", text: "Find every use of the session store", state: "succeeded", ms: 31_000 },
    command("rg -l SessionStore", { child: "Explore", exit: 0, output: "src/session.ts\nsrc/login.ts" }),
    words("Two files use it.", { child: "Explore" }),
    { kind: "gap" },
    command("pnpm test --filter api", { state: "failed", exit: 1, ms: 9000, output: "No such table: sessions" }),
    command(migrate, { id: "migrate", state: "running" }),
  );

  const working = await begin("Fix the flaky invoice test", "Claude Code", billing, {
    control: { type: "attached", mode: "acceptEdits" },
    context: 38,
    usage: "72% of the 5-hour limit used",
    coverage: "Every prompt that Claude Code raises reaches Sayso. What its own mode allows does not.",
    todo: [
      { text: "Round after the discount", state: "done" },
      { text: "Run the browser tests", state: "active" },
      { text: "Check the credit notes", state: "pending" },
    ],
  });
  await working.steps(
    ...["invoice", "tax", "discount", "round"].map((name) => read(`src/${name}.ts`)),
    search("round("),
    search("discounted"),
    command("npm test", { state: "failed", exit: 1, ms: 6200, output: failingOutput }),
    words("The total is rounded before the discount. I'll round last."),
    edit("src/invoice.ts", 2, 2),
    command("npm test", { exit: 0, ms: 5100, output: "Tests: 43 passed" }),
    command("npm run test:e2e", { state: "running", at: Date.now() - 48_000 }),
  );

  const asking = desktop.ask({ kind: "command", tool: "Bash", command: migrate, step: "migrate" }, blocked.run);
  return { ended, finished, failed, blocked, working, asking };
}
