import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { until } from "../../support/sandbox.ts";
import { escalate, exec, patch } from "./model.ts";
import { tappedCodex } from "./tapped.ts";

const skillIn = (sandbox) => join(sandbox.env.CODEX_HOME, "skills", "tidy", "SKILL.md");

const stage = tappedCodex((sandbox) => {
  mkdirSync(dirname(skillIn(sandbox)), { recursive: true });
  writeFileSync(skillIn(sandbox), "---\nname: tidy\ndescription: Tidies up.\n---\nThe skill's own words.\n");
});
const { runOf, shows, order, message, openDesk } = stage;
const receives = (text) => expect.poll(stage.model.received).toContain(text);
const forever = () => new Promise(() => {});
const steps = (desk = stage.desk) => stage.sayso.steps(runOf(desk));
const lastSteps = (count, desk) => expect.poll(async () => (await steps(desk)).slice(-count));
const runningCommands = async () =>
  (await stage.ask("thread/backgroundTerminals/list", { threadId: stage.desk.threadId })).data.map(
    (job) => job.command,
  );

describe("steps", () => {
  test("a turn that ends just as Sayso joins is not shown as stopped", async () => {
    await stage.sayso.whileDown(async () => {
      await stage.desk.begin("Just in time.");
      await stage.desk.finished();
      // This is what Codex replies until the turn's end is on the disk.
      stage.tap.alter = (message) => {
        const turn = message.result?.initialTurnsPage?.data[0];
        if (!turn) return message;
        Object.assign(turn, { status: "interrupted", completedAt: null });
        stage.tap.alter = (later) => later;
        return message;
      };
    });
    await shows({ state: "finished", detail: "Just in time." });
  });

  test("a first turn that begins and ends between a failed join and the session's listing is not missed", async () => {
    await stage.sayso.whileDown(async () => {
      await stage.desk.begin("Quickly done.");
      await stage.desk.finished();
      // This is what Codex replies for a session that has had no turn.
      stage.tap.alter = (message) => {
        if (message.result?.thread?.id !== stage.desk.threadId) return message;
        stage.tap.alter = (later) => later;
        return { id: message.id, error: { message: "no rollout found" } };
      };
    });
    await shows({ state: "finished", detail: "Quickly done.", mode: "read-only, on-request" });
  });

  test("a single search or read is shown as one, and a command that does more stays a command", async () => {
    await stage.desk.begin(
      exec("grep -r nothing ."),
      exec("cat missing.txt | wc -l"),
      exec("echo out; exit 3"),
      "Seen.",
    );
    await lastSteps(5).toMatchObject([
      { type: "search", line: "grep -r nothing .", state: "succeeded" },
      { type: "command", line: "cat missing.txt | wc -l", exit: 0 },
      { type: "command", state: "failed", exit: 3, excerpt: "out" },
      { text: "Seen." },
      { kind: "turnEnd" },
    ]);
  });

  test("a denied call says who denied it, and its reason is not taken for a prompt from the desk", async () => {
    await stage.desk.begin(patch("*** Add File: new.txt", "+one", "+@@ two"), "Very well.");
    await stage.phone.answer(await stage.sayso.card("edit"), "deny", { text: "Not that file" });
    await lastSteps(4).toMatchObject([
      { type: "edit", line: "new.txt", added: 2, removed: 0, state: "denied", decided: { by: "device" } },
      { kind: "prompt", from: "program" },
      { text: "Very well." },
      { kind: "turnEnd" },
    ]);
  });

  test("the run has Codex's title, context and usage limit", async () => {
    const { threadId } = stage.desk;
    const tokenUsage = { last: { totalTokens: 50_000 }, modelContextWindow: 200_000 };
    const rateLimits = { primary: { usedPercent: 72, windowDurationMins: 300 }, secondary: { usedPercent: 9 } };
    stage.tap.notify({ method: "thread/tokenUsage/updated", params: { threadId, tokenUsage } });
    stage.tap.notify({ method: "account/rateLimits/updated", params: { rateLimits } });
    await stage.ask("thread/name/set", { threadId, name: "Tidy the shop" });
    await shows({ title: "Tidy the shop", context: 25 });
  });

  test("a child's steps come under its name, and the run works for as long as the child does", async () => {
    let answer;
    stage.model.script("Count the files.", exec("echo seven"), () => new Promise((resolve) => (answer = resolve)));
    await stage.desk.begin({
      namespace: "multi_agent_v1",
      tool: "spawn_agent",
      input: { message: "Count the files." },
    });
    await until(() => answer);
    await shows({ state: "working", lastTurn: "finished" });
    answer("Seven.");
    await shows({ state: "finished" });
    const { name, ...child } = (await steps()).findLast(({ kind }) => kind === "child");
    expect(child).toMatchObject({ text: "Count the files.", state: "succeeded" });
    expect((await steps()).filter((step) => step.child === name)).toMatchObject([
      { line: "echo seven" },
      { text: "Seven." },
    ]);
  });

  test("a restart repeats no step, and turns that Codex's last page of history does not reach are a gap", async () => {
    await stage.desk.begin(exec("echo before"), "Before.");
    await shows({ detail: "Before.", state: "finished" });
    const before = await steps();
    await stage.sayso.whileDown(async () => {
      for (const count of [1, 2, 3, 4]) {
        await stage.desk.finished();
        // Codex gives a turn's start in whole seconds.
        await until(() => Date.now() > before.at(-1).at + 1000);
        await stage.desk.begin(`Missed ${count}.`);
      }
    });
    await shows({ detail: "Missed 4.", state: "finished" });
    const turn = (count) => [{ kind: "prompt" }, { text: `Missed ${count}.` }, { kind: "turnEnd" }];
    const after = (await steps()).map(({ at: _, ...step }) => step);
    expect(after).toMatchObject([
      ...before.map(({ at: _, ...step }) => step),
      { kind: "gap" },
      ...[2, 3, 4].flatMap(turn),
    ]);
    await stage.sayso.whileDown(() => {});
    expect(await message("After.")).toMatchObject({ state: "delivered" });
    await expect.poll(steps).toMatchObject([...after, { text: "After." }, { kind: "words" }, { kind: "turnEnd" }]);
  });
});

describe("turns", () => {
  test("a failed turn shows its error, and a message goes on from there and shows in the terminal", async () => {
    await stage.desk.begin({ status: 400, error: "The quota is spent" });
    await shows({ state: "failed", detail: expect.stringContaining("The quota is spent") });
    await message("Try again");
    await receives("Try again");
    await stage.desk.terminal.shows("› Try again");
  });

  test("a model that Codex keeps failing to reach raises a notice, until it answers", async () => {
    let recover = () => {};
    const recovered = new Promise((resolve) => (recover = resolve));
    await stage.desk.begin(...Array(5).fill({ status: 500, error: "Down" }), () => recovered);
    const card = await stage.sayso.card("notice");
    expect(card.body.title).toContain("cannot reach its model");
    recover("Back.");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "withdrawn" });
  });

  test("a turn that Esc ends is stopped at the desk", async () => {
    await stage.desk.begin(forever);
    await stage.desk.terminal.shows("esc to interrupt");
    await stage.desk.terminal.press("Escape");
    await shows({ state: "stopped", detail: "Stopped at the desk." });
  });
});

describe("orders", () => {
  test("Stop ends the turn's own command, and a second Stop ends one that an earlier turn left running", async () => {
    await stage.desk.begin(exec("sleep 601", { yield_time_ms: 100 }));
    await shows({ state: "working", lastTurn: "finished" });
    await stage.desk.finished();
    await stage.desk.begin(exec("sleep 602", { yield_time_ms: 30_000 }));
    await expect.poll(runningCommands).toHaveLength(2);
    expect(await order({ type: "stop" })).toMatchObject({ state: "delivered" });
    await expect.poll(runningCommands).toEqual([expect.stringContaining("sleep 601")]);
    await order({ type: "stop" });
    await shows({ state: "stopped", detail: "Stopped from a device." });
    const sleeps = async () => (await steps()).filter(({ line }) => line?.startsWith("sleep"));
    await expect.poll(sleeps).toMatchObject([{ state: "stopped" }, { state: "stopped" }]);
  });

  test("a message that a Stop overtakes is refused, and the model never gets it", async () => {
    await stage.desk.begin(escalate("touch waiting.txt"));
    await stage.sayso.card("command");
    const sent = await stage.sayso.order(runOf(), { type: "message", text: "Lost words" });
    await until(() => JSON.stringify(stage.tap.sent).includes("Lost words"));
    await order({ type: "stop" });
    expect(await sent.ended).toMatchObject({ state: "refused", reason: expect.stringContaining("Send it again") });
    await lastSteps(2).toMatchObject([
      { line: "touch waiting.txt", state: expect.stringMatching(/stopped|denied/) },
      {},
    ]);
    await message("Found words");
    await receives("Found words");
    expect(stage.model.userTexts()).not.toContain("Lost words");
  });

  test("a message that names a skill attaches nothing, though the same words at the desk do", async () => {
    const text = `Use $tidy in $HOME, or [$other](${skillIn(stage.sandbox)}).`;
    const count = (words) => stage.model.userTexts().filter((each) => each.includes(words)).length;
    expect(await message(text)).toMatchObject({ state: "delivered" });
    await lastSteps(3).toMatchObject([{ text }, { kind: "words" }, { kind: "turnEnd" }]);
    expect([count(text), count("The skill's own words.")]).toEqual([1, 0]);
    await stage.desk.finished();
    await stage.desk.submit("Use $tidy now.");
    await expect.poll(() => count("The skill's own words.")).toBe(1);
  });

  test("Compact compacts the context", async () => {
    await shows({ state: "finished" });
    expect(await order({ type: "compact" })).toMatchObject({ state: "delivered" });
    await lastSteps(1).toMatchObject([{ kind: "note", text: "The context was compacted." }]);
    await shows({ state: "finished" });
    await stage.desk.begin();
  });

  test("Switch to plan tells the model in mid-turn, shows at the desk, and changes no other setting", async () => {
    const desk = await openDesk();
    let entries;
    await desk.begin(forever, (given) => {
      entries = given;
      return "Planning.";
    });
    const before = await desk.settings();
    await shows({ state: "working" }, desk);
    await order({ type: "plan" }, desk);
    await shows({ state: "finished", detail: "Planning." }, desk);
    expect(JSON.stringify(entries)).toContain("# Plan Mode");
    expect(await desk.settings()).toEqual({ ...before, mode: "plan" });
    await desk.terminal.shows("Plan mode");
  });

  test("with no sandbox a run takes no message: before its first turn, after it, or once switched to plan", async () => {
    const desk = await openDesk("--sandbox", "danger-full-access");
    await shows({ state: "idle", mode: "permissions not known yet" }, desk);
    expect(await message("First try", desk)).toMatchObject({ state: "refused" });
    await shows({ mode: "full access, on-request" }, desk);
    expect(await message("Second try", desk)).toMatchObject({ state: "refused" });
    expect(await order({ type: "plan" }, desk)).toMatchObject({ state: "delivered" });
    await shows({ nearestMode: "plan" }, desk);
    expect(await message("Third try", desk)).toMatchObject({ state: "refused" });
    expect(JSON.stringify(stage.tap.sent)).not.toMatch(/(First|Second|Third) try/);
  });

  test("a message is refused if the desk has widened the sandbox unseen, until the device has shown that", async () => {
    const desk = await openDesk();
    await desk.begin("Still narrow.");
    await shows({ detail: "Still narrow.", state: "finished" }, desk);
    stage.tap.alter = (message) => (message.method === "thread/settings/updated" ? undefined : message);
    await stage.ask("thread/settings/update", { threadId: desk.threadId, sandboxPolicy: { type: "workspaceWrite" } });
    await expect.poll(desk.settings).toMatchObject({ sandbox: { type: "workspaceWrite" } });
    expect(await message("Go on", desk)).toMatchObject({ reason: expect.stringContaining("workspace-write") });
    expect(stage.model.received()).toBe("");
    await shows({ nearestMode: "acceptEdits" }, desk);
    expect(await message("Go on", desk)).toMatchObject({ state: "delivered" });
  });
});
