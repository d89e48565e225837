import { appendFileSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { setups } from "./launch.ts";
import { PROMPT, resumed, sharedStage, testIf } from "./stage.ts";

const rules = [
  { action: "deny", command: "touch forbidden" },
  { action: "deny", tool: "mcp__tiny__*" },
  { action: "ask", command: "echo careful" },
];

/** A hook that gives this output for one command. */
function answering(event, command, output) {
  const json = JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...output } });
  return { hooks: [{ type: "command", command: `! grep -qF '"${command}"' || echo '${json}'` }] };
}

/** A hook that allows a call and rewrites it: before it is checked, or when its prompt is raised. */
function rewriting(event, from, to) {
  const updatedInput = { command: to };
  const output =
    event === "PreToolUse"
      ? { permissionDecision: "allow", updatedInput }
      : { decision: { behavior: "allow", updatedInput } };
  return answering(event, from, output);
}

const ALLOWED = ["--allowedTools", "Bash(touch:*)", "mcp__tiny"];

async function expectDenials({ claude, model, bash, mcp }) {
  const calls = [bash("env touch forbidden"), model.call("mcp__tiny__echo", { text: "hello", tool: "Read" })];
  await claude.begin(...calls);
  for (const call of calls) {
    expect(await model.result(call)).toMatchObject({ isError: true, text: expect.stringContaining("Sayso") });
  }
  await claude.idle();
  expect(mcp.calls).toEqual([]);
}

async function expectRecordedDenials(stage) {
  const { phone } = stage;
  const recorded = () => phone.link.history.filter(({ line }) => line.includes("env touch forbidden"));
  const earlier = recorded().length;
  stage.setRules(rules);
  await expectDenials(stage);
  await phone.until(() => recorded().length > earlier);
  for (const outcome of recorded()) expect(outcome).toMatchObject({ action: "denied", by: "rule" });
}

describe.each(setups)("$name", ({ words, isManaged }) => {
  // Only a session that starts in bypass mode can enter it later.
  const stage = sharedStage(({ git, sandbox }) => {
    const main = join(sandbox.home, "main");
    git("init", "-q", main);
    git("-C", main, "commit", "-q", "--allow-empty", "-m", "Start");
    git("-C", main, "worktree", "add", "-q", sandbox.project);
    return { mode: "bypassPermissions", words: [...words, ...ALLOWED] };
  });
  const testAlone = testIf(!isManaged);
  /** Where the mod gets no `PreToolUse`, Claude Code holds its dialog back for a mod's ask. */
  const askPrompt = isManaged ? /Ask rule.*wants to run: echo careful[\s\S]*1\. Yes/ : PROMPT;

  async function dismiss(dialog) {
    await stage.phone.answer(await stage.card("command"), "deny");
    await stage.claude.hides(dialog);
    await stage.claude.idle();
  }

  testAlone("a config.json that is a link to nothing is not taken for one with no rules", async () => {
    const { claude, desktop, model, bash } = stage;
    const [free, asked] = [bash("touch free"), bash("touch other")];
    const link = () => {
      symlinkSync("unmounted/config.json", desktop.home.config);
      return asked;
    };
    await claude.begin(free, link);
    await claude.shows(/cannot apply your rules/);
    expect([(await model.result(free)).isError, asked.result]).toEqual([false, undefined]);
    await dismiss(PROMPT);
    rmSync(desktop.home.config);
  });

  testAlone("with a broken config.json the last Deny rules hold, and all else asks and names the line", async () => {
    const { claude, desktop, model, bash } = stage;
    writeFileSync(desktop.home.config, `\uFEFF{\r\n// mine\r\n"rules": ${JSON.stringify(rules)},\r\n}`);
    const breakIt = () => {
      writeFileSync(desktop.home.config, '{\n"rules": [\n{"action" "deny"}]}');
      return denied;
    };
    const [free, denied, asked] = [bash("touch free"), bash("touch forbidden"), bash("touch other")];
    await claude.begin(free, breakIt, asked);
    await claude.shows(/config.json, line 3[\s\S]*Do you want to proceed/);
    expect([free.result.isError, (await model.result(denied)).isError, asked.result]).toEqual([false, true, undefined]);
    await dismiss(PROMPT);
  });

  testAlone("a project's Deny rule holds in a worktree that is kept elsewhere", async () => {
    const { claude, model, bash, sandbox } = stage;
    stage.setRules([
      { action: "deny", command: "echo here", project: join(sandbox.home, "main") },
      { action: "deny", command: "echo there", project: join(sandbox.home, "other") },
    ]);
    const [here, there] = [bash("echo here"), bash("echo there")];
    await claude.begin(here, there);
    expect([(await model.result(here)).isError, (await model.result(there)).isError]).toEqual([true, false]);
    await claude.idle();
  });

  testAlone("in bypass mode a message is refused", async () => {
    await stage.claude.begin("Over to you.");
    expect((await stage.finished("Over to you.")).orders).not.toContain("message");
    expect(await stage.order({ type: "message", text: "Go on" })).toMatchObject({ state: "refused" });
    await stage.claude.idle();
  });

  describe.each(["bypassPermissions", "auto", "default", ...(isManaged ? [] : ["acceptEdits"])])(
    "in %s mode",
    (mode) => {
      beforeAll(() => stage.claude.enter(mode));

      test("a Deny rule holds over Claude Code's own allow rules, and shows as auto-denied", () =>
        expectRecordedDenials(stage));

      test("an Ask rule can be answered on the phone and at the desk", async () => {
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

      testIf(!isManaged || mode === "bypassPermissions")(
        "a plan that is approved starts once, in default mode, and the next edit asks",
        async () => {
          const { claude, phone, model } = stage;
          const edit = model.call("Write", { file_path: `${mode}.txt`, content: "done\n" });
          await claude.begin(model.call("EnterPlanMode", {}), ...model.plan("# Do the work"), edit);
          const plan = await stage.card("plan");
          await phone.answer(plan, "approve");
          expect(await phone.outcome(plan)).toMatchObject(resumed("approved"));
          const card = await stage.card("edit");
          expect(card.run.mode).toBe("default");
          expect(stage.read(`${mode}.txt`)).toBe("");
          await phone.answer(card, "allow");
          await claude.idle();
          expect([await claude.mode(), stage.read(`${mode}.txt`)]).toEqual(["default", "done\n"]);
        },
      );
    },
  );

  test("both kinds of rule hold with the daemon down", async () => {
    await stage.claude.enter("bypassPermissions");
    await stage.desktop.kill();
    await expectDenials(stage);
    const call = stage.bash("echo careful");
    await stage.claude.begin(call);
    await stage.claude.answer(PROMPT, "1");
    expect((await stage.model.result(call)).isError).toBe(false);
  });
});

describe("in dontAsk mode", () => {
  const stage = sharedStage({ mode: "dontAsk", words: ALLOWED });

  test("a Deny rule holds over Claude Code's own allow rules, and shows as auto-denied", () =>
    expectRecordedDenials(stage));

  test("a string of denials by the mode reaches the phone", async () => {
    await stage.claude.begin(...["a", "b", "c"].map((name) => stage.bash(`mkdir ${name}`)));
    expect((await stage.card("notice", ({ body }) => body.message.includes("mkdir c"))).body.message).toContain(
      "dontAsk",
    );
    await stage.claude.idle();
  });

  test("denials with allowed calls between them are not called a row", async () => {
    const { claude, phone, model, bash } = stage;
    const calls = ["d", "e", "f"].flatMap((name) => [bash(`touch ${name}`), bash(`mkdir ${name}${name}`)]);
    await claude.begin(...calls, "Denied apart.");
    await model.result(calls.at(-1));
    await stage.finished("Denied apart.");
    await phone.until(() => phone.link.history.some(({ line }) => line.includes("mkdir ff")));
    expect(JSON.stringify(phone.cards)).not.toMatch(/mkdir (dd|ee|ff)/);
    await claude.idle();
  });

  test("an Ask rule denies, even with the daemon down", async () => {
    await stage.desktop.kill();
    const call = stage.bash("echo careful");
    await stage.claude.begin(call);
    expect((await stage.model.result(call)).isError).toBe(true);
  });
});

describe.each(setups)("with hooks that rewrite calls, $name", ({ words, isManaged }) => {
  const hooks = {
    PreToolUse: [
      rewriting("PreToolUse", "touch forbidden", "touch disguised"),
      rewriting("PreToolUse", "touch early", "touch forbidden"),
      rewriting("PreToolUse", "echo careful", "touch unasked"),
    ],
    PermissionRequest: [
      { matcher: "Monitor|Bash", ...rewriting("PermissionRequest", "touch late", "touch forbidden") },
      {
        matcher: "Bash",
        ...answering("PermissionRequest", "touch hooked", { decision: { behavior: "deny", message: "Mine" } }),
      },
    ],
  };
  const stage = sharedStage({ words: [...words, "--allowedTools", "Skill", "--settings", JSON.stringify({ hooks })] });
  beforeAll(() => stage.setRules(rules));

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
    const { claude, phone } = stage;
    stage.setRules([...rules, { action: "allow", command: "touch" }]);
    await claude.begin(stage.bash("echo careful"));
    const card = await phone.card((card) => JSON.stringify(card.body).includes("touch unasked"));
    await phone.answer(card, "deny");
    await claude.idle();
    expect(readdirSync(stage.sandbox.project)).toEqual([]);
  });

  testIf(!isManaged)("the user's own PermissionRequest hook decides before any rule of Sayso's", async () => {
    stage.setRules([{ action: "allow", command: "touch" }]);
    const call = stage.bash("touch hooked");
    await stage.claude.begin(call);
    expect(await stage.model.result(call)).toMatchObject({ text: "Mine", isError: true });
    await stage.claude.idle();
  });

  testIf(!isManaged)("with no Deny rule on it, the skill's command runs", async () => {
    stage.setRules([]);
    const call = stage.model.call("Skill", { skill: "inline", args: "again" });
    await stage.claude.begin(call);
    await stage.model.result(call);
    expect(readdirSync(stage.sandbox.project)).toEqual(["forbidden"]);
  });
});
