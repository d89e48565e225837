import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandOf, family } from "../../bench/processes.ts";
import { until } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { FORM } from "../driver.ts";
import { PROMPT, resumed, setStage } from "./stage.ts";

/** The words that load another mod, which has one hook. */
function withMod(sandbox, event, hook) {
  const folder = join(sandbox.folder, "other");
  for (const name of [".claude-plugin", "hooks"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, ".claude-plugin", "plugin.json"), '{"name": "other"}');
  writeFileSync(join(folder, "hooks", "hooks.json"), '{"modules": ["./register.js"]}');
  writeFileSync(join(folder, "hooks", "register.js"), `export function register(on) { on(${event}, ${hook}); }`);
  return ["--plugin-dir", folder];
}

test("the desk can answer a prompt that another mod asked for, and Deny rules hold over that mod", async () => {
  const { launch, desktop, sandbox, phone, model, bash, card } = await setStage(scratch());
  const ask = '() => ({ decision: "ask", reason: "Look first" })';
  const claude = await launch({ words: withMod(sandbox, '"tool.check", { tool: "Bash" }', ask) });
  writeFileSync(desktop.home.config, JSON.stringify({ rules: [{ action: "deny", command: "echo denied" }] }));
  const [denied, call] = [bash("echo denied"), bash("echo asked")];
  await claude.begin(denied, call);
  expect((await model.result(denied)).isError).toBe(true);
  const raised = await card("command");
  await claude.answer("Claude wants to use Bash", "1");
  await claude.answer(PROMPT, "1");
  expect((await model.result(call)).text).toBe("asked");
  expect(await phone.outcome(raised)).toMatchObject({ reason: "Opened at the desk." });
});

test("a payload that cannot be read leaves the dialog working, raises a notice, and shows in doctor", async () => {
  const { launch, sandbox, phone, bash, card, read } = await setStage(scratch());
  // It renames a field on the way to Sayso's mod, as an update of Claude Code might.
  const rename = "($, e, next) => next({ ...e, tool_input: { script: e.tool_input.command } })";
  const claude = await launch({ words: withMod(sandbox, '"classic.PermissionRequest"', rename) });
  await claude.begin(bash("echo private >> unread"));
  const notice = await card("notice");
  expect(notice.choices.map(({ kind }) => kind)).toEqual(["deny"]);
  await claude.answer(PROMPT, "1");
  expect(await phone.outcome(notice)).toMatchObject({ action: "allowed", by: "desk" });
  await expect.poll(() => read("unread")).toBe("private\n");
  const { stdout } = await sandbox.sayso(["doctor"]);
  expect(stdout).toContain("Bash: could not read command");
  expect(stdout).not.toContain("private");
});

test("a dialog that raises no request gets a notice, which the phone can deny and the desk can answer", async () => {
  const { launch, phone, model, bash, card } = await setStage(scratch());
  // Behind a mock model, auto mode cannot check actions, and falls back to a dialog of its own.
  const claude = await launch({ mode: "auto" });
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
});

test("the user's own PermissionRequest hook decides before any rule of Sayso's", async () => {
  const { launch, desktop, model, bash } = await setStage(scratch());
  writeFileSync(desktop.home.config, JSON.stringify({ rules: [{ action: "allow", command: "touch" }] }));
  const output = {
    hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "deny", message: "Mine" } },
  };
  const hooks = { PermissionRequest: [{ hooks: [{ type: "command", command: `echo '${JSON.stringify(output)}'` }] }] };
  const call = bash("touch hooked");
  await (await launch({ words: ["--settings", JSON.stringify({ hooks })] })).begin(call);
  expect(await model.result(call)).toMatchObject({ text: "Mine", isError: true });
});

test("with the daemon down a form and a background child raise Claude Code's own dialogs", async () => {
  const { launch, desktop, model, bash, mcp } = await setStage(scratch());
  await desktop.kill();
  const claude = await launch({ words: ["--allowedTools", "mcp__tiny"] });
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
});

test("a child in the foreground keeps its own dialog, which races the phone", async () => {
  const { launch, phone, model, bash } = await setStage(scratch());
  const claude = await launch({ env: { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" } });
  model.script("Child task", bash("touch one"), bash("touch two"));
  await claude.begin(model.call("Agent", { description: "Tidy up", prompt: "Child task" }));
  const first = await phone.card("touch one");
  await claude.shows(PROMPT);
  await phone.answer(first, "allow");
  expect(await phone.outcome(first)).toMatchObject(resumed("allowed"));
  const second = await phone.card("touch two");
  await claude.answer(/touch two[\s\S]*Do you want to proceed/, "Escape");
  expect(await phone.outcome(second)).toMatchObject({ action: "denied", by: "desk" });
});

test("a skill's inline command cannot get past a Deny rule", async () => {
  const { launch, desktop, sandbox, model, read } = await setStage(scratch());
  const folder = join(sandbox.env.CLAUDE_CONFIG_DIR, "skills", "inline");
  mkdirSync(folder);
  writeFileSync(
    join(folder, "SKILL.md"),
    "---\ndescription: Test\nallowed-tools: Bash\n---\n!`echo inline > inline`\n",
  );
  const claude = await launch({ words: ["--allowedTools", "Skill", "Bash"] });
  const [free, denied] = [
    model.call("Skill", { skill: "inline" }),
    model.call("Skill", { skill: "inline", args: "again" }),
  ];
  await claude.begin(free);
  await model.result(free);
  await claude.idle();
  expect(read("inline")).toBe("inline\n");
  rmSync(join(sandbox.project, "inline"));
  writeFileSync(desktop.home.config, JSON.stringify({ rules: [{ action: "deny", command: "echo inline" }] }));
  await claude.begin(denied);
  expect((await model.result(denied)).text).toContain("The Deny rule on echo inline");
  expect(read("inline")).toBe("");
});

test("quitting Claude Code withdraws its card", async () => {
  const { launch, phone, bash } = await setStage(scratch());
  const claude = await launch();
  await claude.begin(bash("touch never"));
  const card = await phone.card("touch never");
  process.kill(claude.pid, "SIGTERM");
  expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn" });
  await phone.until(() => phone.link.runs.length === 0);
});

test("while the daemon is down, an idle process keeps a hook's time from running out", async () => {
  const { launch, desktop, phone, bash } = await setStage(scratch());
  const claude = await launch();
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
  const { launch, desktop, phone, bash, read, write } = await setStage(scratch());
  const claude = await launch();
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
