import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startModel } from "../agents/claude/model.ts";
import { brief } from "../agents/opencode/runs.ts";
import { paired } from "../support/paired.ts";
import { root } from "../support/sandbox.ts";

const examples = [...readFileSync(join(root, "docs", "sdk.md"), "utf8").matchAll(/```js\n(.*?)```/gs)];

/** Runs one of the manual's examples, as a program that depends on Sayso. */
function runExample(sandbox, index, words = [], env = {}) {
  const modules = join(sandbox.home, "node_modules");
  if (!existsSync(modules)) {
    mkdirSync(modules);
    symlinkSync(root, join(modules, "sayso"));
    symlinkSync(join(root, "tests", "node_modules", "@anthropic-ai"), join(modules, "@anthropic-ai"));
  }
  writeFileSync(join(sandbox.home, "agent.mjs"), examples[index][1]);
  return sandbox.spawn(process.execPath, [join(sandbox.home, "agent.mjs"), ...words], { env });
}

test("the manual's whole agent runs", async () => {
  const { sandbox, phone } = await paired();
  const agent = runExample(sandbox, 0);
  await phone.answer(await phone.card("Plan"), "approve");
  await phone.answer(await phone.card("version?"), "send", { replies: [{ id: "version", picked: ["1.1.0"] }] });
  const card = await phone.card("VERSION");
  await phone.answer(card, "allow");
  expect(await agent.exited).toMatchObject({ code: 0, stderr: "" });
  expect(readFileSync(join(sandbox.project, "VERSION"), "utf8")).toBe("1.1.0\n");
  expect((await phone.outcome(card)).progress).toBe("resumed");
});

test("the real Claude Agent SDK puts its calls, edits, questions and plans before the gate", async () => {
  const { sandbox, phone, desktop } = await paired();
  await sandbox.sayso(["rules", "add", "deny", "--command", "git log"]);
  const model = await startModel(sandbox);
  const file = join(sandbox.project, "notes.txt");
  writeFileSync(file, "one\n");
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: label }));
  const calls = {
    allowed: model.call("Bash", { command: "touch made" }),
    denied: model.call("Bash", { command: "touch unmade" }),
    ruled: model.call("Bash", { command: "git log" }),
    read: model.call("Read", { file_path: file }),
    edit: model.call("Edit", { file_path: file, old_string: "one", new_string: "two" }),
    question: model.call("AskUserQuestion", {
      questions: [{ question: "Which?", header: "DB", options, multiSelect: false }],
    }),
    planning: model.call("EnterPlanMode", {}),
  };
  const [writePlan, plan] = model.plan("1. Go");
  model.script("Do the lot", ...Object.values(calls), writePlan, plan);
  const agent = runExample(sandbox, 1, ["Do the lot"], model.env);

  await phone.answer(await phone.card("touch made"), "allow");
  await phone.answer(await phone.card("touch unmade"), "deny", { text: "Use the other name" });
  const edit = await phone.card("notes.txt");
  expect(edit.body.files[0].hunks[0].lines).toEqual(["-one", "+two"]);
  await phone.answer(edit, "allow");
  await phone.answer(await phone.card("Which?"), "send", { replies: [{ id: "1", picked: ["SQLite"] }] });
  await phone.answer(await phone.card("Plan"), "edit", { text: "1. Go slowly" });
  expect(await agent.exited).toMatchObject({ code: 0, stdout: "Done.\n" });

  expect(["made", "unmade"].map((name) => existsSync(join(sandbox.project, name)))).toEqual([true, false]);
  expect(calls.denied.result.text).toContain("Use the other name");
  expect(calls.ruled.result).toMatchObject({ isError: true, text: expect.stringContaining("git log") });
  expect(readFileSync(file, "utf8")).toBe("two\n");
  expect(calls.question.result.text).toContain("SQLite");
  expect(plan.result.text).toContain("1. Go slowly");
  const { steps } = await desktop.client.call("run/steps", { run: edit.run.id, limit: 100 });
  expect(steps.map(brief).slice(0, 4)).toEqual([
    "prompt Do the lot",
    "call touch made succeeded by device",
    "call touch unmade denied by device",
    "call git log denied by rule",
  ]);
  expect(steps.map(brief).slice(-2)).toEqual(["words Done.", "turnEnd finished"]);
});
