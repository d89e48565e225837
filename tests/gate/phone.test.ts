import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, fetching, git, mcp, plantProject, read, write, writeFiles } from "./project.ts";

const sandbox = new Sandbox();
let desktop;
let phone;

beforeAll(async () => {
  plantProject(sandbox);
  desktop = await startDesktop(sandbox);
  phone = await pairPhone(desktop);
});
afterAll(() => sandbox.close());

/** Raises a call. If a card comes, the phone answers with what `choose` picks, and this gives that card. */
async function raise(call, run, choose) {
  const asking = desktop.ask(call, run);
  const unasked = asking.released.then(() => undefined);
  const card = await Promise.race([unasked, phone.card((each) => each.run.id === run.id).catch(() => {})]);
  if (card) await phone.answer(card, choose(card.choices).id);
  const decision = await asking.resume();
  if (card) await phone.outcome(card);
  return { card, decision };
}

const once = (choices) => choices.find(({ kind }) => kind === "allow");
const widest = (choices) => {
  const offered = choices.filter(({ kind }) => kind === "grant");
  return offered.find(({ scope }) => scope === "always") ?? offered[0] ?? once(choices);
};
const grants = () => desktop.client.call("grants", {});

async function removeGrants() {
  for (const { id } of await grants()) await desktop.client.call("grants/remove", { id });
}

const commit = (message) => `git commit -m "$(cat <<'EOF'\n${message}\n\nIt reads \`$total\` (once).\nEOF\n)"`;

/** An hour of work on a web app with a Python service beside it. It is model-written. */
const hour = [
  "git status",
  "git log --oneline -10",
  "ls -la src",
  'rg -n "invoiceTotal" src --type ts',
  read("src/api/c.ts"),
  "cat package.json | head -40",
  "npm test 2>&1 | tail -30",
  write("src/api/invoice.ts"),
  write("src/api/tax.ts"),
  "npx tsc --noEmit",
  write("src/api/invoice.ts"),
  "npx tsc --noEmit 2>&1 | head -20",
  write("tests/invoice.test.ts"),
  "npm test -- tests/invoice.test.ts",
  write("tests/invoice.test.ts"),
  write("tests/fixtures/invoice.json"),
  "CI=1 npm test 2>&1 | grep -E 'FAIL|Tests'",
  "git diff --stat",
  `git add -A && ${commit("Round tax per line")}`,
  "grep -rn 'def total' pkg --include='*.py'",
  "sed -n '1,80p' pkg/d.ts",
  write("pkg/billing.py"),
  write("pkg/test_billing.py"),
  "cd pkg && uv run pytest -x -q",
  write("pkg/billing.py"),
  "cd pkg && uv run pytest test_billing.py -k rounding 2>&1 | tail -15",
  "npm run lint -- --fix",
  "git diff pkg | head -100",
  `git add pkg && ${commit("Round the same way in the service")}`,
  "find docs -name '*.md' | sort",
  write("docs/billing.md"),
  write("docs/rounding.md"),
  "wc -l docs/*.md",
  "npm run lint && npx tsc --noEmit && npm test",
  "cd pkg && uv run pytest",
  "git status --short",
  "git add docs",
  commit("Describe rounding"),
  "git log --oneline -3",
  "git push -u origin HEAD",
];

test("an hour's coding takes at most 12 cards, and the next only one, for its push", async () => {
  const work = async () => {
    const run = desktop.run({ control: { type: "gated", mode: "default" } });
    const cards = [];
    for (const call of hour) {
      const { card, decision } = await raise(call, run, widest);
      expect(decision.kind).toBe("allow");
      if (card) cards.push(card);
    }
    return cards;
  };
  expect((await work()).length).toBeLessThanOrEqual(12);
  const again = (await work()).map(({ body, flags }) => flags[0]?.kind ?? body.kind);
  expect(again).toEqual(["publishes"]);
  await removeGrants();
});

// For each kind of call, every grant on offer, and which of some other calls it lets through.
test.each([
  {
    call: command("npm test"),
    others: [command("npm test -- a"), command("npm install")],
    offers: {
      "session Every npm test": [0],
      "always Every npm test": [0],
      "session Exactly npm test, in project": [],
      "always Exactly npm test, in project": [],
    },
  },
  {
    call: write("src/a.ts"),
    others: [write("src/api/c.ts"), write("docs/e.md")],
    offers: {
      "session Edits to files under src/": [0],
      "always Edits to files under src/": [0],
      "session Edits to src/a.ts": [],
      "always Edits to src/a.ts": [],
    },
  },
  {
    call: read("src/a.ts"),
    others: [read("src/b.ts"), read("docs/e.md"), write("src/a.ts"), read(".env")],
    offers: {
      "session Reading files under src/": [0],
      "always Reading files under src/": [0],
      "session Reading src/a.ts": [],
      "session Every use of Read": [0, 1],
      "always Every use of Read": [0, 1],
    },
  },
  {
    call: fetching("https://a.invalid/1"),
    others: [fetching("https://a.invalid/2"), fetching("https://b.invalid")],
    offers: {
      "session Every fetch from a.invalid": [0],
      "always Every fetch from a.invalid": [0],
      "session Every use of WebFetch": [0, 1],
      "always Every use of WebFetch": [0, 1],
    },
  },
  {
    call: mcp("db", "read"),
    others: [mcp("db", "write"), mcp("mail", "read")],
    offers: {
      "session Every use of mcp__db__read": [],
      "always Every use of mcp__db__read": [],
      "always Every tool of the db server": [0],
    },
  },
  {
    call: { kind: "webSearch", tool: "WebSearch", query: "a" },
    others: [fetching("https://a.invalid")],
    offers: { "session Every use of WebSearch": [], "always Every use of WebSearch": [] },
  },
  {
    call: { kind: "child", tool: "Task", task: "a" },
    others: [command("make")],
    offers: { "session Every use of Task": [], "always Every use of Task": [] },
  },
])("every scope on a $call.kind call saves exactly the grant that was shown", async ({ call, others, offers }) => {
  const label = ({ scope, covers }) => `${scope} ${covers}`;
  const passes = async (each, run) => !(await raise(each, run, once)).card;
  for (const [shown, covered] of Object.entries(offers)) {
    const run = desktop.run();
    const { card } = await raise(call, run, (choices) => choices.find((choice) => label(choice) === shown));
    expect(card.choices.filter(({ kind }) => kind === "grant").map(label)).toEqual(Object.keys(offers));
    expect((await grants()).map(label)).toEqual([shown]);

    expect(await passes(call, run)).toBe(true);
    for (const [index, other] of others.entries())
      expect(await passes(other, run), shown).toBe(covered.includes(index));
    expect(await passes(call, desktop.run()), "in a fresh session").toBe(shown.startsWith("always"));
    await removeGrants();
    expect(await passes(call, run), "once removed").toBe(false);
  }
});

test("a lasting grant stays in its project, is listed with the rules, and counts in sayso check", async () => {
  await raise("npm ci", desktop.run(), widest);
  expect((await raise("npm ci", desktop.run({ cwd: sandbox.bin }), once)).card).toBeDefined();
  expect((await sandbox.json("rules")).grants).toMatchObject([{ covers: "Every npm ci", project: "project" }]);
  expect(await sandbox.json("check", "--command", "npm ci")).toMatchObject({ verdict: "allow", by: "grant" });
  await removeGrants();
});

test("a grant says what else covers its calls, and a wider one takes its place", async () => {
  const run = desktop.run();
  const pick = (scope, start) => (choices) =>
    choices.find((each) => each.scope === scope && each.covers.startsWith(start));
  await raise("npm run check", run, pick("always", "Exactly"));
  await raise("npm run check -- a", run, pick("session", "Every"));
  expect((await grants()).map(({ stillCoveredBy }) => stillCoveredBy)).toEqual([
    ["Every npm run check (for a session)"],
    ["Exactly npm run check, in project (always)"],
  ]);
  await raise("npm run check -- b", desktop.run(), pick("always", "Every"));
  expect(await grants()).toEqual([expect.not.objectContaining({ stillCoveredBy: expect.anything() })]);

  await sandbox.sayso(["rules", "add", "allow", "--command", "npm run"]);
  expect(await grants()).toMatchObject([{ stillCoveredBy: ["The Allow rule on npm run"] }]);
  await sandbox.sayso(["rules", "remove", "1"]);
  await removeGrants();
});

test("a lasting grant of an exact command, or of a folder, holds in every worktree of the project", async () => {
  const worktree = join(sandbox.home, "worktree");
  git(sandbox, "worktree", "add", "-q", worktree);
  const exact = (choices) => choices.find(({ scope, covers }) => scope === "always" && covers.startsWith("Exactly"));
  await raise("npm run lint", desktop.run(), exact);
  await raise(write("src/a.ts"), desktop.run(), widest);
  for (const call of ["npm run lint", write("src/b.ts")]) {
    expect((await raise(call, desktop.run({ cwd: worktree }), once)).card).toBeUndefined();
  }
  expect((await raise("npm run lint", desktop.run({ cwd: join(worktree, "pkg") }), once)).card).toBeDefined();
  await removeGrants();
});

test("what a run made in a temporary folder it deletes with no red flag, and another run does not", async () => {
  const folder = join(sandbox.folder, "scratch");
  const [maker, other] = [desktop.run(), desktop.run()];
  const colours = async (run) => (await raise(`rm -r ${folder}`, run, once)).card.flags.map(({ colour }) => colour);
  await raise(`mkdir -p ${folder}/a`, maker, once);
  writeFiles(folder, { "a/b.txt": "" });
  expect([await colours(maker), await colours(other)]).toEqual([["amber"], ["red", "amber"]]);
});

test("Always deny writes the rule that was shown, and the next such call is denied with no card", async () => {
  await raise("make deploy", desktop.run(), (choices) =>
    choices.find(({ covers }) => covers === "Every make deploy, in project"),
  );
  expect((await sandbox.json("rules")).rules).toEqual([
    { number: 1, action: "deny", command: "make deploy", project: sandbox.project },
  ]);
  expect(await raise("env make -s deploy", desktop.run(), once)).toMatchObject({
    card: undefined,
    decision: { kind: "deny" },
  });
});
