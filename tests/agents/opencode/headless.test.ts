import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Sandbox } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { startEditor } from "../acp/editor.ts";
import { startSayso } from "../sayso.ts";
import { bash, configFolder, configureOpencode, env } from "./launch.ts";
import { brief, watchRun } from "./runs.ts";

describe("an attached opencode behind sayso acp", () => {
  const sandbox = new Sandbox();
  let { phone, card, desktop, model, editor } = {};
  beforeAll(async () => {
    ({ phone, card, desktop } = await startSayso(sandbox));
    model = await configureOpencode(sandbox);
    await sandbox.sayso(["attach", "opencode"]);
    editor = await startEditor(sandbox, ["opencode", "acp"], { env });
  });
  afterAll(() => sandbox.close());

  test("has cards that show what it will really do, and a phone cannot change the gate", async () => {
    let tasks = 0;
    async function cardFor(move) {
      model.script(`Task ${++tasks}`, move);
      const ended = editor.say(`Task ${tasks}`);
      const asked = await card(["edit", "command", "tool", "notice"]);
      await phone.answer(asked, "deny");
      await ended;
      return { ...asked.body, allows: asked.choices.some(({ kind }) => kind === "allow") };
    }

    const filePath = join(configFolder(sandbox), "opencode.json");
    const write = await cardFor({ tool: "write", input: { filePath, content: "the new settings" } });
    expect(write).toMatchObject({ kind: "edit", allows: false });
    expect(JSON.stringify(write)).toContain("the new settings");
    expect(await cardFor(bash(`rm ${filePath}`))).toMatchObject({ kind: "command", allows: false });
    for (const folders of [{ cwd: "docs" }, { cwd: "docs", workdir: "." }]) {
      expect(await cardFor(bash("touch here.txt", folders))).toMatchObject({ folder: "~/project", allows: true });
    }
  });

  test("raises each card once, with the command's own folder, and obeys the rules", async () => {
    mkdirSync(join(sandbox.project, "docs"));
    model.script("Mark it", bash("touch here.txt", { workdir: "docs" }), bash("touch never.txt"));
    const ended = editor.say("Mark it");
    const first = await card("command");
    expect(first).toMatchObject({
      run: { agent: "OpenCode", mode: "build" },
      body: { folder: expect.stringMatching(/docs$/) },
    });
    await phone.answer(first, "allow");
    await phone.answer(await card("command"), "deny", { text: "One is enough" });
    expect(await ended).toBe("end_turn");
    expect(model.received()).toContain("One is enough");
    expect(existsSync(join(sandbox.project, "docs", "here.txt"))).toBe(true);
    expect((await desktop.client.call("status", {})).runs).toHaveLength(1);

    const run = watchRun(desktop);
    model.script(
      "/help me",
      bash("echo broken; exit 4"),
      async () => {
        await run.order({ type: "plan" });
        return { tool: "write", input: { filePath: join(sandbox.project, "late.txt"), content: "late\n" } };
      },
      "Planning.",
    );
    expect(await run.order({ type: "message", text: "/help me" })).toMatchObject({ state: "delivered" });
    await phone.answer(await card("command"), "allow");
    expect((await run.ended("Planning.")).map(brief).slice(0, 3)).toEqual([
      "prompt /help me",
      "call echo broken; exit 4 failed 4 by device",
      "note Switched to plan mode.",
    ]);
    expect(await run.view()).toMatchObject({ state: "finished", nearestMode: "plan" });
    expect(existsSync(join(sandbox.project, "late.txt"))).toBe(false);

    await sandbox.sayso(["rules", "add", "ask", "--tool", "Glob"]);
    model.script("Search", { tool: "glob", input: { pattern: "*" } });
    const searched = editor.say("Search");
    await phone.answer(await card("tool"), "deny", { text: "Do not look" });
    await searched;
    expect(model.received()).toContain("Do not look");
  });
});

test("opencode run, which answers its own prompts, raises no card and still obeys the rules", async () => {
  const sandbox = scratch();
  const { desktop } = await startSayso(sandbox);
  const model = await configureOpencode(sandbox, { permission: { bash: { "touch *": "ask" } } });
  await sandbox.sayso(["attach", "opencode"]);
  await sandbox.sayso(["rules", "add", "deny", "--command", "mkdir banned"]);
  await sandbox.sayso(["rules", "add", "ask", "--command", "mkdir -p"]);
  model.script(
    "Unattended",
    bash("mkdir banned"),
    bash("mkdir -p unasked"),
    bash("mkdir free"),
    bash("touch here.txt"),
  );
  const running = sandbox.spawn("opencode", ["--model", "mock/scripted", "run", "Unattended"], { env });
  running.child.stdin.end();
  expect((await running.exited).stderr).toContain("auto-rejecting");
  expect(readdirSync(sandbox.project)).toEqual(["free"]);
  expect(await desktop.client.call("log", { limit: 10 })).toMatchObject([{ by: "rule" }, { by: "rule" }]);
});
