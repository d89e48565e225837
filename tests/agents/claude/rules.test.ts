import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { setups, withManaged } from "./launch.ts";
import { PROMPT, resumed, setStage, sharedStage } from "./stage.ts";

const rules = [
  { action: "deny", command: "touch forbidden" },
  { action: "deny", tool: "mcp__tiny__*" },
  { action: "ask", command: "echo careful" },
];

/** A test that makes sense in some modes only. */
const testIn = (fits) => (fits ? test : () => {});

/** Hooks that allow a call and rewrite it: before it is checked, and when its prompt is raised. */
function rewriting(event, from, to) {
  const updatedInput = { command: to };
  const output =
    event === "PreToolUse"
      ? { permissionDecision: "allow", updatedInput }
      : { decision: { behavior: "allow", updatedInput } };
  const json = JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...output } });
  return { hooks: [{ type: "command", command: `! grep -qF '"${from}"' || echo '${json}'` }] };
}

const modes = ["default", "auto", "dontAsk", "bypassPermissions"];

describe.each([
  ...[...modes, "acceptEdits"].map((mode) => [mode, "", []]),
  ...modes.map((mode) => [mode, ", under an organization's settings", withManaged()]),
])("in %s mode%s", (mode, isManaged, words) => {
  const stage = sharedStage({ mode, words: [...words, "--allowedTools", "Bash(touch:*)", "mcp__tiny"] });
  /** Where the mod gets no `PreToolUse`, Claude Code holds its dialog back for a mod's ask. */
  const askPrompt = isManaged ? /Ask rule.*wants to run: echo careful[\s\S]*1\. Yes/ : PROMPT;

  async function expectDenials() {
    const { claude, model, bash, mcp } = stage;
    const calls = [bash("env touch forbidden"), model.call("mcp__tiny__echo", { text: "hello", tool: "Read" })];
    await claude.begin(...calls);
    for (const call of calls)
      expect(await model.result(call)).toMatchObject({ isError: true, text: expect.stringContaining("Sayso") });
    await claude.idle();
    expect(mcp.calls).toEqual([]);
  }

  test("a Deny rule holds over Claude Code's own allow rules, and shows as auto-denied", async () => {
    writeFileSync(stage.desktop.home.config, JSON.stringify({ rules }));
    await expectDenials();
    const denied = await stage.phone.until(() =>
      stage.phone.link.history.find(({ line }) => line.includes("forbidden")),
    );
    expect(denied).toMatchObject({ action: "denied", by: "rule" });
  });

  testIn(mode !== "dontAsk")("an Ask rule can be answered on the phone and at the desk", async () => {
    const { claude, phone, model, bash } = stage;
    const [call, again] = [bash("echo careful"), bash("echo careful")];
    await claude.begin(call, again);
    const card = await stage.card("command");
    await claude.shows(askPrompt);
    await phone.answer(card, "allow");
    expect((await model.result(call)).text).toBe("careful");
    const second = await stage.card("command", ({ id }) => id !== card.id);
    await claude.answer(askPrompt, "1");
    expect((await model.result(again)).text).toBe("careful");
    expect(await phone.outcome(second)).toMatchObject({ action: "allowed", by: "desk" });
    await claude.idle();
  });

  testIn(mode !== "dontAsk")(
    "a plan that is approved starts once, in default mode, and the next edit asks",
    async () => {
      const { claude, phone, model } = stage;
      const edit = model.call("Write", { file_path: "work.txt", content: "done\n" });
      await claude.begin(model.call("EnterPlanMode", {}), ...model.plan("# Do the work"), edit);
      const plan = await stage.card("plan");
      await phone.answer(plan, "approve");
      expect(await phone.outcome(plan)).toMatchObject(resumed("approved"));
      const card = await stage.card("edit");
      expect(card.run.mode).toBe("default");
      expect(stage.read("work.txt")).toBe("");
      await phone.answer(card, "allow");
      await claude.idle();
      expect([await claude.mode(), stage.read("work.txt")]).toEqual(["default", "done\n"]);
      await claude.enter(mode);
    },
  );

  testIn(mode === "dontAsk")("a string of denials by the mode reaches the phone", async () => {
    await stage.claude.begin(...["a", "b", "c"].map((name) => stage.bash(`mkdir ${name}`)));
    expect((await stage.card("notice", ({ body }) => body.message.includes("mkdir c"))).body.message).toContain(
      "dontAsk",
    );
    await stage.claude.idle();
  });

  testIn(mode === "dontAsk")("denials with allowed calls between them are not called a row", async () => {
    const { claude, phone, model, bash } = stage;
    const calls = ["d", "e", "f"].flatMap((name) => [bash(`touch ${name}`), bash(`mkdir ${name}${name}`)]);
    await claude.begin(...calls, "Denied apart.");
    await model.result(calls.at(-1));
    await stage.finished("Denied apart.");
    await phone.until(() => phone.link.history.some(({ line }) => line.includes("mkdir ff")));
    expect(JSON.stringify(phone.cards)).not.toMatch(/mkdir (dd|ee|ff)/);
    await claude.idle();
  });

  testIn(mode === "bypassPermissions")("a message is refused", async () => {
    await stage.claude.begin("Over to you.");
    expect((await stage.finished("Over to you.")).orders).not.toContain("message");
    expect(await stage.order({ type: "message", text: "Go on" })).toMatchObject({ state: "refused" });
  });

  test("both kinds of rule hold with the daemon down", async () => {
    await stage.desktop.kill();
    await expectDenials();
    const call = stage.bash("echo careful");
    await stage.claude.begin(call);
    if (mode !== "dontAsk") await stage.claude.answer(PROMPT, "1");
    expect((await stage.model.result(call)).isError).toBe(mode === "dontAsk");
  });
});

describe.each(setups)("with hooks that rewrite calls, $name", ({ words }) => {
  const hooks = {
    PreToolUse: [
      rewriting("PreToolUse", "touch forbidden", "touch disguised"),
      rewriting("PreToolUse", "touch early", "touch forbidden"),
      rewriting("PreToolUse", "echo careful", "touch unasked"),
    ],
    PermissionRequest: [
      { matcher: "Monitor|Bash", ...rewriting("PermissionRequest", "touch late", "touch forbidden") },
    ],
  };
  const stage = sharedStage({ words: [...words, "--allowedTools", "Skill", "--settings", JSON.stringify({ hooks })] });
  beforeAll(() => writeFileSync(stage.desktop.home.config, JSON.stringify({ rules })));

  test("a Deny rule holds for a call as the model made it, and as it would run", async () => {
    const calls = ["forbidden", "early", "late"].map((name) => stage.bash(`touch ${name}`));
    await stage.claude.begin(...calls);
    for (const call of calls)
      expect((await stage.model.result(call)).text).toContain("The Deny rule on touch forbidden");
    expect(readdirSync(stage.sandbox.project)).toEqual([]);
    await stage.claude.idle();
  });

  test("a Deny rule holds for a command that Monitor or a skill runs, and after the plugin is reloaded", async () => {
    const { claude, model, sandbox } = stage;
    const skills = join(sandbox.env.CLAUDE_CONFIG_DIR, "skills");
    mkdirSync(join(skills, "inline"));
    const skill = "---\ndescription: Test\nallowed-tools: Bash\n---\n!`touch forbidden`\n";
    writeFileSync(join(skills, "inline", "SKILL.md"), skill);
    appendFileSync(join(skills, "sayso", "hooks", "register.js"), "// A newer version.\n");
    await claude.submit("/reload-plugins");
    await claude.shows("Reloaded");
    const calls = [
      model.call("Monitor", { command: "touch forbidden", description: "Watch", timeout_ms: 1000 }),
      model.call("Skill", { skill: "inline" }),
    ];
    await claude.begin(...calls);
    for (const call of calls) expect((await model.result(call)).text).toContain("The Deny rule on touch forbidden");
    await claude.idle();
  });

  test("an Ask rule holds for a call as the model made it, and no Allow rule answers for what it became", async () => {
    const { claude, phone, desktop } = stage;
    writeFileSync(desktop.home.config, JSON.stringify({ rules: [...rules, { action: "allow", command: "touch" }] }));
    await claude.begin(stage.bash("echo careful"));
    const card = await phone.card((card) => JSON.stringify(card.body).includes("touch unasked"));
    await phone.answer(card, "deny");
    await claude.idle();
    expect(readdirSync(stage.sandbox.project)).toEqual([]);
  });
});

test("with a broken config.json the last Deny rules hold, and all else asks and names the line", async () => {
  const { desktop, launch, model, bash } = await setStage(scratch());
  writeFileSync(desktop.home.config, `\uFEFF{\r\n// mine\r\n"rules": ${JSON.stringify(rules)},\r\n}`);
  const claude = await launch({ mode: "bypassPermissions" });
  const breakIt = () => {
    writeFileSync(desktop.home.config, '{\n"rules": [\n{"action" "deny"}]}');
    return denied;
  };
  const [free, denied, asked] = [bash("touch free"), bash("touch forbidden"), bash("touch other")];
  await claude.begin(free, breakIt, asked);
  await claude.shows(/config.json, line 3[\s\S]*Do you want to proceed/);
  expect([free.result.isError, (await model.result(denied)).isError, asked.result]).toEqual([false, true, undefined]);
});

test("a config.json that is a link to nothing is not taken for one with no rules", async () => {
  const { desktop, launch, model, bash } = await setStage(scratch());
  const claude = await launch({ mode: "bypassPermissions" });
  const [free, asked] = [bash("touch free"), bash("touch other")];
  const link = () => {
    symlinkSync("unmounted/config.json", desktop.home.config);
    return asked;
  };
  await claude.begin(free, link);
  await claude.shows(/cannot apply your rules/);
  expect([(await model.result(free)).isError, asked.result]).toEqual([false, undefined]);
});

test("a project's Deny rule holds in a worktree that is kept elsewhere", async () => {
  const { desktop, launch, model, bash, sandbox } = await setStage(scratch());
  const main = join(sandbox.home, "main");
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], { env: sandbox.env });
  git("init", "-q", main);
  git("-C", main, "commit", "-q", "--allow-empty", "-m", "Start");
  git("-C", main, "worktree", "add", "-q", sandbox.project);
  const scoped = [
    { action: "deny", command: "echo here", project: main },
    { action: "deny", command: "echo there", project: join(sandbox.home, "other") },
  ];
  writeFileSync(desktop.home.config, JSON.stringify({ rules: scoped }));
  const [here, there] = [bash("echo here"), bash("echo there")];
  await (await launch()).begin(here, there);
  expect([(await model.result(here)).isError, (await model.result(there)).isError]).toEqual([true, false]);
});
