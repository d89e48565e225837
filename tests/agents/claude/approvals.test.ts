import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { readText } from "../../../desktop/agents/file.ts";
import { filesHolding } from "../../support/files.ts";
import { until } from "../../support/sandbox.ts";
import { setups } from "./launch.ts";
import { PROMPT, resumed, sharedStage, testIf } from "./stage.ts";

describe.each(setups)("$name", ({ words, isManaged }) => {
  const testAlone = testIf(!isManaged);
  const stage = sharedStage({
    words: [...words, "--settings", JSON.stringify({ permissions: { ask: ["Bash(touch asked*)"] } })],
  });
  afterEach(() => stage.claude.idle());

  /** A command that runs until the test lets it end, or its folder is removed. */
  const lasting = (name) =>
    stage.bash(`echo ran >> ${name}; while test -e ${name} -a ! -e ${name}.end; do sleep 0.05; done; echo over`);

  test("a command's card has every argument, the agent's words and what the user asked for", async () => {
    const { claude, phone, bash } = stage;
    const prompt = await claude.begin(
      bash("touch a", { description: "Make a file", timeout: 9000, dangerouslyDisableSandbox: true }),
    );
    const card = await stage.card("command");
    expect(card).toMatchObject({ says: "Make a file", asked: prompt, leavesSandbox: true, run: { mode: "default" } });
    expect(card.body).toMatchObject({ command: "touch a", arguments: [{ name: "timeout", value: "9000" }] });
    await phone.answer(card, "deny");
    expect(await phone.outcome(card)).toMatchObject(resumed("denied"));
  });

  testAlone(
    "MCP calls, writes, notebook edits, reads, fetches and searches each get a card that hides no argument",
    async () => {
      const { claude, phone, model, sandbox } = stage;
      const cell = { id: "c1", cell_type: "code", source: "1", metadata: {}, outputs: [], execution_count: null };
      const notebook = stage.write(
        "n.ipynb",
        JSON.stringify({ cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 5 }),
      );
      const outside = join(sandbox.home, "outside.txt");
      writeFileSync(outside, "text");
      const asked = [
        [model.call("mcp__tiny__echo", { text: "hi", constructor: "built", prototype: "first" }), ["built", "first"]],
        [model.call("Write", { file_path: "new.txt", content: "one\n" }), ["new.txt", "+one"]],
        [
          model.call("NotebookEdit", { notebook_path: notebook, cell_id: "c1", new_source: "6 * 7" }),
          ["n.ipynb", "6 * 7", "c1"],
        ],
        [model.call("Read", { file_path: outside, limit: 17 }), ["outside.txt", "17"]],
        [model.call("WebFetch", { url: `${stage.mcp.url}?q=1`, prompt: "Sum it up" }), ["/mcp?q=1", "Sum it up"]],
        [
          model.call("WebSearch", { query: "tide tables", allowed_domains: ["example.com"] }),
          ["tide tables", "example.com"],
        ],
      ];
      await claude.begin(model.call("Read", { file_path: notebook }), ...asked.map(([call]) => call));
      for (const [call, parts] of asked) {
        const card = await phone.card();
        for (const part of parts) expect(JSON.stringify(card.body)).toContain(part);
        await phone.answer(card, "deny", { text: `No ${call.tool}` });
        expect(await phone.outcome(card)).toMatchObject(resumed("denied"));
        expect((await model.result(call)).text).toContain(`No ${call.tool}`);
      }
    },
  );

  test("two requests at once are answered in any order, each by its own answer", async () => {
    const { claude, phone, model, sandbox } = stage;
    const [first, second] = ["first", "second"].map((name) => {
      writeFileSync(join(sandbox.home, name), `the ${name} text`);
      return model.call("Read", { file_path: join(sandbox.home, name) });
    });
    await claude.begin([first, second]);
    const cards = [await phone.card("first"), await phone.card("second")];
    await phone.answer(cards[1], "allow");
    expect(await phone.outcome(cards[1])).toMatchObject(resumed("allowed"));
    await phone.answer(cards[0], "deny");
    expect(await phone.outcome(cards[0])).toMatchObject(resumed("denied"));
    expect((await model.result(first)).isError).toBe(true);
    expect((await model.result(second)).text).toContain("the second text");
  });

  testAlone("the phone is told that the run resumed while the command is still running", async () => {
    const { claude, phone } = stage;
    const call = lasting("slow");
    await claude.begin(call);
    const card = await stage.card("command");
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
    await claude.hides(PROMPT);
    expect(call.result).toBeUndefined();
    stage.write("slow.end", "");
  });

  test("a late Deny and stop leaves alone a command that the desk approved, and the phone is told so at once", async () => {
    const { claude, phone, model } = stage;
    const call = lasting("late");
    await claude.begin(call);
    const card = await stage.card("command");
    phone.close();
    await claude.answer(PROMPT, "1");
    await expect.poll(() => stage.read("late")).toBe("ran\n");
    await phone.answer(card, "denyAndStop");
    phone.open();
    expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "desk" });
    await phone.until(() => phone.link.outbox.length === 0);
    stage.write("late.end", "");
    expect(await model.result(call)).toMatchObject({ text: "over", isError: false });
  });

  test("No with feedback at the desk settles the card, and the model gets the feedback", async () => {
    const { claude, phone, model, bash } = stage;
    const call = bash("touch feedback");
    await claude.begin(call);
    const card = await stage.card("command");
    await claude.answer(PROMPT, "Up");
    await claude.shows(/❯ \d\. No/);
    await claude.press("Tab");
    await claude.shows("tell Claude what to do differently");
    await claude.submit("use the wiki");
    expect(await phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
    expect((await model.result(call)).text).toContain("use the wiki");
  });

  test("Escape at a prompt is a denial at the desk, and stops the turn", async () => {
    const { claude, phone, bash } = stage;
    const prompt = await claude.begin(bash("touch dropped"));
    const card = await stage.card("command");
    await claude.answer(PROMPT, "Escape");
    await stage.runIs({ state: "stopped", detail: "Stopped at the desk." });
    expect((await stage.steps(prompt))[1]).toMatchObject({ line: "touch dropped", state: "denied" });
    expect(await phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
  });

  test("Deny and stop ends a turn that would ask forty times, and a message then starts the next", async () => {
    const { claude, phone, model, bash } = stage;
    const calls = Array.from({ length: 40 }, (_, index) => bash(`touch many-${index}`));
    await claude.begin(calls.slice(0, 3), ...calls.slice(3));
    const requests = model.requests.length;
    const card = await stage.card("command");
    await phone.answer(card, "denyAndStop", { text: "Enough of this" });
    expect(await phone.outcome(card)).toMatchObject(resumed("denied"));
    await stage.stopped();
    await expect.poll(() => phone.cards).toEqual([]);
    expect(model.requests).toHaveLength(requests);

    model.script("Write the notes", "Written.");
    await stage.order({ type: "message", text: "Write the notes" });
    await claude.shows("Written.");
    expect(model.userTexts().at(-1)).toBe("Write the notes");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("Enough of this");
    await stage.finished("Written.");
  });

  describe("Stop", () => {
    const endless = () => stage.bash(`echo $$ > pid; while test -e ${stage.write("pid", "")}; do sleep 0.05; done`);

    async function stopWhileItRuns(ready = () => {}) {
      const card = await stage.card("command");
      await stage.phone.answer(card, "allow");
      const pid = Number(await until(() => stage.read("pid")));
      await ready();
      await stage.phone.stop(card.run.id);
      await stage.stopped();
      await expect.poll(() => readText(`/proc/${pid}/cmdline`)).toBeFalsy();
      expect(await stage.claude.screen()).not.toContain("Went on.");
      await expect.poll(async () => (await stage.steps()).find(({ kind }) => kind === "call").state).toBe("stopped");
    }

    test("ends the turn and the command that it was running, and the model is told", async () => {
      await stage.claude.begin(endless(), "Went on.");
      await stopWhileItRuns();
      const transcripts = join(stage.sandbox.env.CLAUDE_CONFIG_DIR, "projects");
      await expect.poll(() => filesHolding(transcripts, "It is no longer running.")).not.toEqual([]);
      await stage.claude.begin("Understood.");
      expect(stage.model.userTexts().join()).toContain("It is no longer running.");
    });

    testAlone("ends a command that the finished turn left in the background", async () => {
      const call = endless();
      call.input.run_in_background = true;
      await stage.claude.begin(call, "Left it running.", "Went on.");
      await stopWhileItRuns(() => stage.runIs({ detail: "1 background job running · Left it running." }));
    });

    testAlone("ends a child and its command", async () => {
      const { claude, model } = stage;
      model.script("Child task", endless(), "Went on.");
      await claude.begin(model.call("Agent", { description: "Wait", prompt: "Child task" }), "Handed over.");
      await claude.shows("Handed over.");
      await stopWhileItRuns();
    });
  });

  testAlone("a session grant stops the asking, and Remove brings it back on the next call", async () => {
    const { claude, phone, model, bash, sandbox } = stage;
    stage.write("Makefile", "check:\n\t@echo ran >> checks\n");
    const again = bash("make check");
    await claude.begin(bash("make check"), again);
    await phone.answer(await stage.card("command"), ({ kind, scope }) => kind === "grant" && scope === "session");
    await model.result(again);
    expect(stage.read("checks")).toBe("ran\nran\n");

    const [{ id }] = await sandbox.json("grants");
    await phone.note({ type: "removeGrant", grant: id });
    await claude.idle();
    await claude.begin(bash("make check"));
    await phone.answer(await stage.card("command"), "deny");
    await claude.idle();
    expect(stage.read("checks")).toBe("ran\nran\n");
  });

  test("no rule or grant answers a prompt that Claude Code's own ask rule or safety check forced", async () => {
    const { claude, phone, model, bash, desktop } = stage;
    const rules = [{ command: "touch" }, { tool: "Write" }].map((rule) => ({ action: "allow", ...rule }));
    writeFileSync(desktop.home.config, JSON.stringify({ rules }));
    const [plain, asked] = [bash("touch plain"), bash("touch asked")];
    await claude.begin(plain, asked, model.call("Write", { file_path: ".npmrc", content: "" }));
    for (const [line, choice] of [
      ["touch asked", "allow"],
      [".npmrc", "deny"],
    ]) {
      const card = await phone.card(line);
      expect(card.choices.map(({ kind }) => kind)).not.toContain("grant");
      await phone.answer(card, choice);
      expect(await phone.outcome(card)).toMatchObject({ by: "device", progress: "resumed" });
    }
    expect([plain.result.isError, asked.result.isError]).toEqual([false, false]);
    writeFileSync(desktop.home.config, "");
  });

  testAlone("a file that changes while its card is out is not written, and a fresh card says why", async () => {
    const { claude, phone, model } = stage;
    await claude.begin(model.call("Write", { file_path: "raced.txt", content: "the agent's\n" }));
    const card = await stage.card("edit");
    stage.write("raced.txt", "the user's\n");
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject({ action: "replaced" });
    await phone.answer(await stage.card("edit", ({ renewed }) => renewed), "deny");
    await claude.idle();
    expect(stage.read("raced.txt")).toBe("the user's\n");
  });

  testAlone("the phone follows the mode that is set at the desk", async () => {
    for (const mode of ["acceptEdits", "plan", "default"]) {
      await stage.claude.enter(mode);
      await stage.runIs({ mode });
    }
  });

  test("/clear ends the run and begins another, whose prompts reach the phone", async () => {
    const { claude, phone, bash } = stage;
    await claude.begin("Before.");
    const before = await stage.finished("Before.");
    await claude.submit("/clear");
    await phone.until(() => phone.link.runs.some(({ id }) => id !== before.id));
    await claude.idle();
    await claude.begin(bash("touch cleared"));
    const card = await stage.card("command");
    const { run } = await stage.desktop.client.call("run/steps", { run: before.id, limit: 1 });
    expect(run).toMatchObject({ state: "ended", continuedAs: card.run.id });
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
  });

  testAlone("a request that is too large to send gets a notice that offers only Deny", async () => {
    const { claude, phone, model } = stage;
    const call = model.call("Write", { file_path: "big.txt", content: "0123456789abcde\n".repeat(280_000) });
    await claude.begin(call);
    const card = await stage.card("notice", ({ body }) => body.title.endsWith("wants to use Write"));
    expect(card.choices).toHaveLength(1);
    await phone.answer(card, "deny");
    expect(await phone.outcome(card)).toMatchObject(resumed("denied"));
  });
});
