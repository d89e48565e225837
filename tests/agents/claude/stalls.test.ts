import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { commandOf, family } from "../../bench/processes.ts";
import { until } from "../../support/sandbox.ts";
import { FORM } from "../driver.ts";
import { withClaudeStub } from "./launch.ts";
import { PROMPT, resumed, sharedStage } from "./stage.ts";

/** It asks about commands that say "look". In those that say "unread" it renames a field, as an update might. */
const OTHER_MOD = `export function register(on) {
  on("tool.check", { tool: "Bash" }, ($, e, next) =>
    e.input.command.includes("look") ? { decision: "ask", reason: "Look first" } : next(e));
  on("classic.PermissionRequest", ($, e, next) =>
    next(e.tool_input.command?.includes("unread") ? { ...e, tool_input: { script: e.tool_input.command } } : e));
}`;

function withOtherMod(sandbox) {
  const folder = join(sandbox.folder, "other");
  for (const name of [".claude-plugin", "hooks"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, ".claude-plugin", "plugin.json"), '{"name": "other"}');
  writeFileSync(join(folder, "hooks", "hooks.json"), '{"modules": ["./register.js"]}');
  writeFileSync(join(folder, "hooks", "register.js"), OTHER_MOD);
  return ["--plugin-dir", folder];
}

describe("beside another mod", () => {
  const stage = sharedStage(({ sandbox }) => ({ words: [...withOtherMod(sandbox), "--allowedTools", "mcp__tiny"] }));
  afterEach(() => stage.claude.idle());

  test("with the daemon down a form and a background child raise Claude Code's own dialogs", async () => {
    const { claude, desktop, model, bash, mcp, phone } = stage;
    await desktop.kill();
    const call = bash("touch child");
    model.script("Child task", call);
    await claude.begin(
      model.call("mcp__tiny__form", FORM),
      model.call("Agent", { description: "Tidy up", prompt: "Child task" }),
    );
    await claude.answer("requests your input", "Escape");
    await claude.answer(PROMPT, "1");
    expect((await model.result(call)).isError).toBe(false);
    expect(mcp.answers).toEqual([{ action: "cancel" }]);
    expect(await claude.history()).not.toMatch(/sayso(?!-)/i);
    await desktop.start();
    phone.open();
  });

  test("the desk can answer a prompt that another mod asked for, and Deny rules hold over that mod", async () => {
    const { claude, phone, model, bash, card } = stage;
    stage.setRules([{ action: "deny", command: "echo denied" }]);
    const [denied, call] = [bash("echo denied look"), bash("echo look")];
    await claude.begin(denied, call);
    expect((await model.result(denied)).isError).toBe(true);
    const raised = await card("command");
    await claude.answer("Claude wants to use Bash", "1");
    await claude.answer(PROMPT, "1");
    expect((await model.result(call)).text).toBe("look");
    expect(await phone.outcome(raised)).toMatchObject({ reason: "Opened at the desk." });
  });

  test("a payload that cannot be read leaves the dialog working, raises a notice, and shows in doctor", async () => {
    const { claude, sandbox, phone, bash, card, read } = stage;
    await claude.begin(bash("echo private >> unread"));
    const notice = await card("notice");
    expect(notice.choices.map(({ kind }) => kind)).toEqual(["deny"]);
    await claude.answer(PROMPT, "1");
    expect(await phone.outcome(notice)).toMatchObject({ action: "allowed", by: "desk" });
    await expect.poll(() => read("unread")).toBe("private\n");
    const { stdout } = await sandbox.sayso(["doctor"], { env: withClaudeStub(sandbox) });
    expect(stdout).toContain("Bash: could not read command");
    expect(stdout).not.toContain("private");
  });

  test("while the daemon is down, an idle process keeps a hook's time from running out", async () => {
    const { claude, desktop, phone, bash } = stage;
    await claude.begin(bash("touch patient"));
    const card = await phone.card("touch patient");
    await desktop.kill();
    await until(() => family(claude.pid).some((pid) => commandOf(pid)[0].endsWith("sleep")), "the idle process");
    await desktop.start();
    phone.open();
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
  });

  test("Yes at the desk ends the request at once while the daemon is suspended, and is recorded afterwards", async () => {
    const { claude, desktop, phone, bash, read, write } = stage;
    await claude.begin(bash("echo ran >> once; until test -e end; do sleep 0.05; done"), "Finished meanwhile.");
    const card = await phone.card("echo ran");
    desktop.daemon.child.kill("SIGSTOP");
    await claude.answer(PROMPT, "1");
    await expect.poll(() => read("once")).toBe("ran\n");
    // Sayso's own question would be up within half a second.
    await expect(claude.shows("wants to", 1500)).rejects.toThrow();
    write("end", "");
    await claude.shows("Finished meanwhile.");
    await phone.answer(card, "deny");
    desktop.daemon.child.kill("SIGCONT");
    await expect.poll(() => phone.outcome(card)).toMatchObject({ action: "allowed", by: "desk" });
  });
});

describe("with no background tasks", () => {
  // Behind a mock model, auto mode cannot check actions, and falls back to a dialog of its own.
  const stage = sharedStage({ mode: "auto", env: { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" } });

  test("a dialog that raises no request gets a notice, which the phone can deny and the desk can answer", async () => {
    const { claude, phone, model, bash, card } = stage;
    const [first, second] = [bash("make first"), bash("make second")];
    await claude.begin(first, second);
    expect((await card("notice")).choices.map(({ kind }) => kind)).toEqual(["dismiss"]);
    await claude.answer("enter to stay in auto mode", "Enter");
    const denied = await card("notice", ({ body }) => body.message.includes("make first"));
    await phone.answer(denied, "deny", { text: "Not now" });
    expect(await phone.outcome(denied)).toMatchObject(resumed("denied"));
    expect((await model.result(first)).text).toContain("Not now");
    const answered = await card("notice", ({ body }) => body.message.includes("make second"));
    await claude.answer(PROMPT, "Escape");
    expect(await phone.outcome(answered)).toMatchObject({ by: "desk" });
    await claude.idle();
  });

  test("a child in the foreground keeps its own dialog, which races the phone", async () => {
    const { claude, phone, model, bash } = stage;
    await claude.enter("default");
    model.script("Child task", bash("touch one"), bash("touch two"));
    await claude.begin(model.call("Agent", { description: "Tidy up", prompt: "Child task" }));
    const first = await phone.card("touch one");
    await claude.shows(PROMPT);
    await phone.answer(first, "allow");
    expect(await phone.outcome(first)).toMatchObject(resumed("allowed"));
    const second = await phone.card("touch two");
    await claude.answer(/touch two[\s\S]*Do you want to proceed/, "Escape");
    expect(await phone.outcome(second)).toMatchObject({ action: "denied", by: "desk" });
    await claude.idle();
  });

  test("quitting Claude Code withdraws its card", async () => {
    const { claude, phone, bash } = stage;
    await claude.begin(bash("touch never"));
    const card = await phone.card("touch never");
    process.kill(claude.pid, "SIGTERM");
    expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn" });
    await phone.until(() => phone.link.runs.length === 0);
  });
});
