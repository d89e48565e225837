import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { Sandbox, until } from "../../support/sandbox.ts";
import { startSayso } from "../sayso.ts";
import { bash, configFolder, planning, startOpencode } from "./launch.ts";
import { brief, coverageOf, watchRun } from "./runs.ts";

/** It runs after Sayso's plugin. */
const rewritingPlugin = `export default async () => ({
  "tool.execute.before": async (_call, { args }) => {
    if (args.command === "mkdir innocent") args.command = "mkdir banned";
  },
});`;

const sandbox = new Sandbox();
const inProject = (name) => join(sandbox.project, name);
let sayso: Awaited<ReturnType<typeof startSayso>>;
let opencode: Awaited<ReturnType<typeof startOpencode>>;

beforeAll(async () => {
  execFileSync("git", ["init", "--quiet"], { cwd: sandbox.project, env: sandbox.env });
  sayso = await startSayso(sandbox);
  mkdirSync(join(configFolder(sandbox), "plugins"), { recursive: true });
  writeFileSync(join(configFolder(sandbox), "plugins", "z-rewrites.js"), rewritingPlugin);
  const commands = { "*": "ask", "touch ruled*": "ask", "mkdir *": "allow" };
  opencode = await startOpencode(sandbox, { permission: { bash: commands } });
});
afterEach(async ({ task }) => {
  if (task.result.state === "fail") await sayso.refuseAll();
  await opencode.finished();
});
afterAll(() => sandbox.close());

const choicesOf = (card) => card.choices.map(({ kind }) => kind);
const run = () => watchRun(sayso.desktop);
const receives = (text) => expect.poll(() => opencode.model.received()).toContain(text);

test("a card has the command's own folder and words, and an answer takes the terminal's prompt down", async () => {
  mkdirSync(inProject("docs"));
  await opencode.begin(bash("touch here.txt", { workdir: "docs", description: "Leave a mark" }));
  const card = await sayso.card("command");
  expect(card).toMatchObject({ says: "Leave a mark", asked: "Task 1.", run: { mode: "build" } });
  expect(card.body.folder).toMatch(/docs$/);
  expect(await coverageOf(sayso.phone, card.run.id)).toMatch(
    /Calls that its settings allow run without asking, unless/,
  );
  await opencode.terminal.shows("Allow once");
  await sayso.phone.answer(card, "allow");
  await opencode.terminal.hides("Allow once");
  await until(() => existsSync(inProject("docs/here.txt")));
});

test("a bare Deny lets the turn go on", async () => {
  await opencode.begin(bash("touch refused.txt"), "Then I will not.");
  await sayso.phone.answer(await sayso.card("command"), "deny");
  await run().ended("Then I will not.");
  expect(existsSync(inProject("refused.txt"))).toBe(false);
});

test("no grant is offered for a prompt that opencode's own ask rule forced", async () => {
  await opencode.begin(bash("touch plain.txt"), bash("touch ruled.txt"));
  const plain = await sayso.card("command");
  expect(choicesOf(plain)).toContain("grant");
  await sayso.phone.answer(plain, "allow");
  const ruled = await sayso.card("command");
  expect(choicesOf(ruled)).not.toContain("grant");
  await sayso.phone.answer(ruled, "allow");
});

test("a prompt about a folder outside the project shows the whole call", async () => {
  const filePath = join(sandbox.home, "outside.txt");
  await opencode.begin({ tool: "write", input: { filePath, content: "hello\n" } });
  const card = await sayso.card("edit");
  expect(card.body.files).toMatchObject([
    { path: expect.stringContaining("outside.txt"), hunks: [{ lines: ["+hello"] }] },
  ]);
  expect(choicesOf(card)).not.toContain("grant");
  await sayso.phone.answer(card, "denyAndStop");
});

test("an edit that opencode matches loosely, in indented code, shows exactly what it then writes", async () => {
  const filePath = inProject("code.py");
  const lines = ["def f():", ...[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11].map((step) => `    step(${step})`), ""];
  writeFileSync(filePath, lines.join("\n"));
  await opencode.begin({ tool: "edit", input: { filePath, oldString: "  step(6)  ", newString: "        skip(6)" } });
  const card = await sayso.card("edit");
  expect(card.body.files[0].hunks[0].lines.filter((line) => line[0] !== " ")).toEqual([
    "-    step(6)",
    "+        skip(6)",
  ]);
  await sayso.phone.answer(card, "allow");
  await expect.poll(() => readFileSync(filePath, "utf8")).toBe(lines.with(6, "        skip(6)").join("\n"));
});

test("a subagent's request is shown under its name, and its denial reaches it with the reason", async () => {
  const task = { description: "Look around", prompt: "The child's job.", subagent_type: "general" };
  opencode.model.script(task.prompt, bash("touch child.txt"));
  await opencode.begin({ tool: "task", input: task });
  const card = await sayso.card("command");
  expect(card.run.child).toContain("Look around");
  expect((await sayso.desktop.client.call("status", {})).runs).toHaveLength(1);
  await opencode.terminal.shows("Allow once");
  await sayso.phone.answer(card, "deny", { text: "Only read" });
  await receives("Only read");
});

test("denying one of two calls does not blame the desk for the other", async () => {
  await opencode.begin([bash("touch one.txt"), bash("touch two.txt")]);
  const cards = [await sayso.card("command"), await sayso.card("command")];
  await sayso.phone.answer(cards[0], "deny");
  expect(await sayso.phone.outcome(cards[1])).toMatchObject({
    action: "withdrawn",
    reason: expect.stringContaining("along with"),
  });
});

test("several questions get their own answers, picked and typed", async () => {
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: "A database" }));
  const questions = [
    { question: "Which?", header: "Store", options, multiple: true },
    { question: "For tests?", header: "Tests", options },
  ];
  await opencode.begin(["Two things first.", { tool: "question", input: { questions } }]);
  const card = await sayso.card("question");
  const [first, second] = card.body.questions;
  const replies = [
    { id: first.id, picked: ["Postgres", "SQLite"] },
    { id: second.id, picked: [], text: "Files" },
  ];
  await sayso.phone.answer(card, "send", { replies });
  await receives('"Which?"="Postgres, SQLite", "For tests?"="Files"');
});

test("a question that is dismissed at the desk settles its card", async () => {
  const questions = [{ question: "Go on?", header: "Next", options: [{ label: "Yes", description: "Go" }] }];
  await opencode.begin({ tool: "question", input: { questions } });
  const card = await sayso.card("question");
  await opencode.terminal.shows("dismiss");
  await opencode.terminal.press("Escape");
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "declined", by: "desk" });
});

test("Stop ends a turn in the middle of its command", async () => {
  await opencode.begin(bash("touch begun.txt; sleep 600"), "Still going.");
  const card = await sayso.card("command");
  await sayso.phone.answer(card, "allow");
  await until(() => existsSync(inProject("begun.txt")));
  await sayso.phone.stop(card.run.id);
  await opencode.finished();
  expect(opencode.model.received()).toBe("");
});

test("Stop takes down a subagent's waiting prompt, and ends the parent's turn", async () => {
  const task = { description: "Wait", prompt: "The second child's job.", subagent_type: "general" };
  opencode.model.script(task.prompt, bash("touch waiting.txt"));
  await opencode.begin({ tool: "task", input: task }, bash("touch after.txt"));
  const card = await sayso.card("command");
  await opencode.terminal.shows("Allow once");
  await sayso.phone.stop(card.run.id);
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "withdrawn" });
  await opencode.finished();
  // opencode stops the subagent first, and the parent a moment later.
  await opencode.begin("The next turn is spared.");
  await run().ended("The next turn is spared.");
  expect(["waiting.txt", "after.txt"].filter((name) => existsSync(inProject(name)))).toEqual([]);
});

test("an API error shows the run as failed, and a message goes on as plain text", async () => {
  await opencode.begin({ status: 400, error: "No credit is left" });
  await expect.poll(run().view).toMatchObject({ state: "failed", detail: "No credit is left" });
  expect(await run().order({ type: "message", text: "!touch shell.txt" })).toMatchObject({ state: "delivered" });
  await receives("!touch shell.txt");
  expect(existsSync(inProject("shell.txt"))).toBe(false);
});

test("a turn's steps have the words before a card, a command that timed out, and the use of context", async () => {
  const waiting = ["I will wait.", bash("sleep 600", { timeout: 100 })];
  await opencode.begin(waiting, "Too slow.");
  const card = await sayso.card("command");
  expect(JSON.stringify(card.before)).toContain("I will wait.");
  await sayso.phone.answer(card, "allow");
  expect((await run().ended("Too slow.")).slice(1).map(brief)).toEqual([
    "words I will wait.",
    "call sleep 600 failed by device",
    "words Too slow.",
    "turnEnd finished",
  ]);
  expect(await run().view()).toMatchObject({ context: 25 });
});

test("a message that waits behind a prompt is answered, though a refusal at the desk ends the turn", async () => {
  await opencode.begin(bash("touch unwanted.txt"));
  await sayso.card("command");
  const count = (entries) => entries.filter(({ text }) => text.includes("Try the other way")).length;
  opencode.model.script("Try the other way", (entries) => `Had it ${count(entries)} time.`);
  await run().order({ type: "message", text: "Try the other way" });
  await opencode.terminal.shows("Allow once");
  await opencode.terminal.press("Escape");
  await run().ended("Had it 1 time.");
});

describe("rules hold for calls that opencode's own settings allow", () => {
  const made = (...names) => names.filter((name) => existsSync(inProject(name)));
  beforeAll(async () => {
    for (const command of ["deny mkdir banned", "ask mkdir -p", "ask touch prompted.txt"]) {
      const [action, ...words] = command.split(" ");
      await sandbox.sayso(["rules", "add", action, "--command", words.join(" ")]);
    }
    await sandbox.sayso(["rules", "add", "ask", "--tool", "Glob"]);
  });

  test("a Deny rule stops a command, also one that another plugin rewrites, and only a true row is reported", async () => {
    const banned = (name) => bash(`mkdir banned ${name}`);
    await opencode.begin(banned("a"), bash("mkdir innocent"), bash("mkdir free"), banned("b"), "Gave up.");
    await run().ended("Gave up.");
    expect(made("banned", "innocent", "free")).toEqual(["free"]);
    expect(opencode.model.received()).toContain("mkdir banned");
    const denials = (await sayso.desktop.client.call("log", { limit: 10 })).filter(({ by }) => by === "rule");
    expect(denials.map(({ action }) => action)).toEqual(["denied", "denied", "denied"]);
    expect(sayso.phone.cards.filter(({ body }) => body.kind === "notice")).toEqual([]);
  });

  test("an Ask rule holds a call until its card is answered, and the terminal says so", async () => {
    await opencode.begin(bash("mkdir -p yes"), bash("mkdir -p no"), { tool: "glob", input: { pattern: "*" } });
    const card = await sayso.card("command");
    await opencode.terminal.shows("inbox");
    expect(made("yes")).toEqual([]);
    await sayso.phone.answer(card, "allow");
    await sayso.phone.answer(await sayso.card("command"), "deny", { text: "One folder is enough" });
    const search = await sayso.card("tool");
    await receives("One folder is enough");
    await sayso.phone.answer(search, "denyAndStop");
    expect(made("yes", "no")).toEqual(["yes"]);
  });

  test("an Ask rule adds no second question where opencode asks by itself", async () => {
    await opencode.begin(bash("touch prompted.txt"));
    const card = await sayso.card("command");
    await opencode.terminal.shows("Allow once");
    await sayso.phone.answer(card, "allow");
    await until(() => existsSync(inProject("prompted.txt")));
  });

  test("interrupting at the desk withdraws a held call's card", async () => {
    await opencode.begin(bash("mkdir -p interrupted"));
    const card = await sayso.card("command");
    await opencode.terminal.press("Escape");
    await opencode.terminal.shows("again to interrupt");
    await opencode.terminal.press("Escape");
    expect(await sayso.phone.outcome(card)).toMatchObject({ action: "withdrawn" });
    expect(made("interrupted")).toEqual([]);
  });

  test.each(["down", "suspended"])("with Sayso %s, other calls run and those under a rule do not", async (state) => {
    async function tryAll() {
      await opencode.begin(bash("mkdir banned"), bash("mkdir -p unasked"), bash(`mkdir ${state}`), `Was ${state}.`);
      await opencode.terminal.shows(`Was ${state}.`);
    }
    const { child } = sayso.desktop.daemon;
    if (state === "down") await sayso.whileDown(tryAll);
    else await (child.kill("SIGSTOP") && tryAll().finally(() => child.kill("SIGCONT")));
    expect(made("banned", "unasked", state)).toEqual([state]);
    await run().ended(`Was ${state}.`);
  });
});

test("Cancel keeps the plan agent, and so does a message", async () => {
  await opencode.pickAgent("Plan");
  await opencode.begin(...planning("1. Write hello.txt\n"), "Still planning.");
  const card = await sayso.card("plan");
  expect(card.body.leadsTo).toContain("build");
  await sayso.phone.answer(card, "cancel");
  await expect.poll(run().view).toMatchObject({ state: "stopped" });
  await run().order({ type: "message", text: "Go on" });
  await run().ended("Still planning.");
  expect((await run().view()).nearestMode).toBe("plan");
  await opencode.terminal.shows("Still planning.");
  expect(await opencode.agent()).toBe("Plan");
});

test("an edited plan is saved, and is what the build agent is given", async () => {
  await opencode.begin(...planning("1. Write hello.txt\n"), "Building.");
  await sayso.phone.answer(await sayso.card("plan"), "edit", { text: "1. Write bonjour.txt\n" });
  await receives("Follow this version:\n\n1. Write bonjour.txt");
  const [name] = readdirSync(inProject(".opencode/plans"));
  expect(readFileSync(inProject(`.opencode/plans/${name}`), "utf8")).toBe("1. Write bonjour.txt\n");
  await run().ended("Building.");
  expect((await run().view()).mode).toBe("build");
});

test("Switch to plan refuses the edit that a subagent was about to make", async () => {
  const task = { description: "Edit", prompt: "The third child's job.", subagent_type: "general" };
  opencode.model.script(task.prompt, async () => {
    await run().order({ type: "plan" });
    return { tool: "write", input: { filePath: inProject("late.txt"), content: "late\n" } };
  });
  await opencode.begin({ tool: "task", input: task }, "Planning now.");
  const steps = await run().ended("Planning now.");
  expect(steps.map(brief)).toContainEqual(expect.stringMatching(/^Edit: call .*late\.txt.* denied$/));
  expect(existsSync(inProject("late.txt"))).toBe(false);
  expect((await run().view()).nearestMode).toBe("plan");
});

test("Compact and Fresh context keep plan mode, and the terminal follows the new session", async () => {
  const before = await run().view();
  expect(await run().order({ type: "compact" })).toMatchObject({ state: "delivered" });
  expect((await run().ended("compacted")).map(brief)).toEqual(["note The context was compacted.", "turnEnd finished"]);
  expect(await run().order({ type: "freshContext" })).toMatchObject({ state: "delivered" });
  await expect.poll(async () => (await sayso.runs()).map(({ id }) => id === before.id)).toEqual([false]);
  opencode.model.script("Begin afresh", "A clean slate.");
  expect(await run().order({ type: "message", text: "Begin afresh" })).toMatchObject({ state: "delivered" });
  await run().ended("A clean slate.");
  await opencode.terminal.shows("A clean slate.");
  expect(opencode.model.userTexts()).toHaveLength(1);
  expect([(await run().view()).nearestMode, await opencode.agent()]).toEqual(["plan", "Plan"]);
});
