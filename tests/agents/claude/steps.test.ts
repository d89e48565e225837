import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { until } from "../../support/sandbox.ts";
import { question, sharedStage } from "./stage.ts";

const stage = sharedStage(({ git }) => {
  git("init", "-q", "-b", "main");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  return {
    words: [
      "--allowedTools",
      "EnterWorktree",
      "Bash(git switch:*)",
      "Bash(sh:*)",
      "Bash(seq:*)",
      "--disallowedTools",
      "Bash(mkdir:*)",
    ],
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
  };
});
afterEach(() => stage.claude.idle());

const callsSince = async (prompt) => (await stage.steps(prompt)).filter(({ kind }) => kind === "call");

test("each call shows how it really ended", async () => {
  const { claude, model, bash, write } = stage;
  const path = write("notes.txt", "one\n");
  write("fails.sh", "echo out; echo err >&2; exit 3");
  const prompt = await claude.begin(
    ["Looking first.", model.call("Read", { file_path: path })],
    bash("sh fails.sh"),
    bash("grep absent notes.txt"),
    bash("seq 100000"),
    bash("mkdir never"),
    model.call("Edit", { file_path: path, old_string: "absent", new_string: "two" }),
    "All tried.",
  );
  await stage.finished("All tried.");
  expect(await stage.steps(prompt)).toMatchObject([
    { kind: "prompt", text: prompt, from: "desk" },
    { kind: "words", text: "Looking first." },
    { type: "read", state: "succeeded" },
    { line: "sh fails.sh", state: "failed", exit: 3, excerpt: "out\nerr" },
    { line: "grep absent notes.txt", exit: 1 },
    { line: "seq 100000", state: "succeeded", exit: 0 },
    { line: "mkdir never", state: "denied", decided: { by: "rule" } },
    { type: "edit", state: "failed", excerpt: expect.stringContaining("not found") },
    { kind: "words", text: "All tried." },
    { kind: "turnEnd", result: "finished" },
  ]);
});

test("a background command keeps the run working, and ends with its own status and last lines", async () => {
  const { claude, bash, write } = stage;
  write("job.sh", "while test -e job.sh -a ! -e job.end; do sleep 0.05; done; seq 100000; exit 4");
  const prompt = await claude.begin(bash("sh job.sh", { run_in_background: true }), "Started.", "It failed.");
  await stage.runIs({ state: "working", detail: "1 background job running · Started." });
  expect(await callsSince(prompt)).toMatchObject([{ state: "running" }]);
  write("job.end", "");
  await stage.finished("It failed.");
  await expect
    .poll(() => callsSince(prompt))
    .toMatchObject([{ state: "failed", exit: 4, excerpt: expect.stringContaining("100000") }]);
});

test("a child's calls and words carry its name", async () => {
  const { claude, model, bash } = stage;
  model.script("Count to two", bash("seq 2"), "Counted.");
  const prompt = await claude.begin(model.call("Agent", { description: "Counter", prompt: "Count to two" }));
  await expect
    .poll(async () => (await stage.steps(prompt)).filter(({ kind, child }) => child || /child|call/.test(kind)))
    .toMatchObject([
      { kind: "child", name: "Counter", text: "Count to two", state: "succeeded" },
      { child: "Counter", line: "seq 2", exit: 0 },
      { child: "Counter", text: "Counted." },
    ]);
});

test("the answer to a question is no step's output", async () => {
  const { claude, model, phone } = stage;
  const prompt = await claude.begin(
    model.call("AskUserQuestion", { questions: [question("Which?", ["A", "B"])] }),
    "Noted.",
  );
  await phone.answer(await stage.card("question"), "decline");
  await stage.finished("Noted.");
  expect((await stage.steps(prompt)).map(({ kind }) => kind)).toEqual(["prompt", "request", "words", "turnEnd"]);
});

test("the run has the session's name, its to-do list and its use of context", async () => {
  const { claude, model } = stage;
  const tasks = ["Write it", "Drop it", "Test it", "Ship it"].map((subject) =>
    model.call("TaskCreate", { subject, description: "" }),
  );
  const updates = [
    { taskId: "1", status: "completed" },
    { taskId: "2", status: "deleted" },
    { taskId: "3", status: "in_progress", subject: "Test it well" },
  ].map((input) => model.call("TaskUpdate", input));
  const prompt = await claude.begin(...tasks, ...updates, "Listed.");
  const { id } = await stage.runIs({ detail: "Listed.", title: expect.stringContaining("Do task"), context: 2 });
  const stopWatching = stage.phone.watch(id);
  await expect
    .poll(() => stage.phone.copies.get(id).value?.todo)
    .toEqual([
      { text: "Write it", state: "done" },
      { text: "Test it well", state: "active" },
      { text: "Ship it", state: "pending" },
    ]);
  stopWatching();
  expect(await callsSince(prompt)).toEqual([]);
  await claude.idle();
  await claude.submit("/rename Tidy the parser");
  await stage.runIs({ title: "Tidy the parser" });
});

test.each([
  [429, "rate_limit_error", /^Usage limit reached.*The mock says 429/],
  [500, "api_error", /^API Error.*The mock says 500/],
])("a turn that ends in a %i has failed", async (status, type, reason) => {
  await stage.claude.begin({ status, error: { type, message: `The mock says ${status}` } });
  await stage.runIs({ state: "failed", detail: expect.stringMatching(reason) });
});

test("a turn that ends with no words has finished", async () => {
  const prompt = await stage.claude.begin(stage.bash("echo quiet"), ...Array(5).fill(" "));
  await expect.poll(async () => (await stage.steps(prompt)).at(-1)).toMatchObject({ result: "finished" });
});

test("Escape stops the command and the turn", async () => {
  const { claude, bash, write, read } = stage;
  write("long.sh", "echo began > began; while test -e long.sh; do sleep 0.05; done");
  const prompt = await claude.begin(bash("sh long.sh"));
  await until(() => read("began"));
  await claude.press("Escape");
  await stage.runIs({ state: "stopped", detail: "Stopped at the desk." });
  await expect.poll(() => callsSince(prompt)).toMatchObject([{ state: "stopped" }]);
});

test("a card names the branch and worktree that the run has moved to in mid-turn", async () => {
  const { claude, phone, model, bash, finished } = stage;
  const steps = [bash("git switch -c other"), bash("touch one"), model.call("EnterWorktree", { name: "side" })];
  await claude.begin(...steps, bash("touch two"), "Moved.");
  const one = await phone.card("touch one");
  expect(one.run.branch).toBe("other");
  await phone.answer(one, "deny");
  const two = await phone.card("touch two");
  expect(two.run.branch).toContain("side");
  expect(JSON.stringify(two.body)).toContain(join("worktrees", "side"));
  await phone.answer(two, "deny");
  expect((await finished("Moved.")).branch).toBe(two.run.branch);
});
