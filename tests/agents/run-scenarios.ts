import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { until } from "../support/sandbox.ts";
import { cameraPhoto, openApp } from "./app.ts";
import { type Driver, type Move, movesToSeePhoto } from "./driver.ts";

/** A move at which the model waits. `release(move)` lets it go on. */
function hold() {
  const held = { isReached: false };
  const released = new Promise<Move>((resolve) => (held.release = resolve));
  held.move = {
    kind: "hold",
    until() {
      held.isReached = true;
      return released;
    },
  };
  held.reached = () => until(() => held.isReached, "the model to be asked");
  return held;
}

/** The scenarios of steps and orders, on one page in Chromium. `stage` gives the `sandbox`, `sayso` and `session`. */
export function runScenarios(driver: Driver, stage) {
  const can = (order) => driver.runs.orders.includes(order);
  const inProject = (name) => join(stage().sandbox.project, name);
  const steering = () => stage().session.steering;
  const say = (message): Move => ({ kind: "turn", message });
  const timesSeen = (text) => steering().userTexts().join("\n").split(text).length - 1;
  const view = () => stage().sayso.run(runId);
  const git = (...words) =>
    execFileSync("git", words, { cwd: stage().sandbox.project, env: stage().sandbox.env }).toString();
  let runId: string;
  let app: Awaited<ReturnType<typeof openApp>>;

  /** The run's steps from the prompt that holds this text. */
  async function stepsFrom(text, id = runId) {
    const steps = await stage().sayso.steps(id);
    const start = steps.findLastIndex((step) => step.kind === "prompt" && step.text.includes(text));
    return start < 0 ? [] : steps.slice(start);
  }

  async function turnEnded(text, id = runId) {
    const find = async () => (await stepsFrom(text, id)).find(({ kind, child }) => kind === "turnEnd" && !child);
    return until(find, `the end of the turn of "${text}"`);
  }

  /** Holds a message to what the person meant: the model has it word for word and once, and it is one step. */
  async function arrives(delivered, text, id = runId) {
    await delivered();
    await turnEnded(text, id);
    await expect.poll(() => timesSeen(text)).toBe(1);
    const prompts = (await stage().sayso.steps(id)).filter((step) => step.kind === "prompt" && step.text === text);
    expect(prompts).toMatchObject([{ from: "device", device: "Chromium" }]);
  }

  const sendAndCheck = async (text, photo) => arrives(await app.send(text, photo), text);

  async function startTurn(prompt, ...moves) {
    steering().script(prompt, ...moves);
    await steering().submit(prompt);
  }

  describe("steps and orders", () => {
    beforeAll(async () => {
      writeFileSync(inProject("readme.txt"), "A small project.\n");
      git("init", "--quiet");
      git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Begin", "--allow-empty");
      app = await openApp(stage().sandbox, stage().sayso);
      await startTurn("Say that you are there.", say("I am here."));
      const isIt = ({ agent, detail }) => agent === driver.title && detail === "I am here.";
      runId = (await stage().sayso.run(isIt)).id;
      await stage().session.finished();
    });

    beforeEach(() => app.open(runId));

    afterEach(async ({ task }) => {
      if (task.result.state === "fail") {
        await stage().sayso.refuseAll();
        if ((await view()).orders.includes("stop")) await stage().sayso.order(runId, { type: "stop" });
      }
      await stage().session.finished();
      expect(app.browser.errors).toEqual([]);
    });

    test("a task's steps come in order, with true exit statuses and who allowed each call", async () => {
      const { sayso, session } = stage();
      const path = inProject("sum.js");
      writeFileSync(path, "// Adds.\nexports.sum = (a, b) => a - b;\n");
      writeFileSync(
        inProject("sum.test.js"),
        `require("assert").equal(require("./sum.js").sum(1, 2), 3, "Wrong sum");\n`,
      );
      const runTests = { kind: "command", command: "node --test sum.test.js" } as const;
      const edit = { kind: "edit", path, old: "exports.sum = (a, b) => a - b;", new: "exports.sum = (a, b) => a + b;" };
      const child = driver.runs.children
        ? [{ kind: "child", task: "Look over the change.", words: "It is fine." }]
        : [];
      const prompt = "Fix the sum.";
      await startTurn(prompt, { kind: "read", path }, runTests, edit, runTests, ...child, say("The sum is fixed."));

      await app.allow(await sayso.card("command"));
      const editCard = await sayso.card("edit");
      const { hidesResults } = driver.runs;
      if (!hidesResults) expect(JSON.stringify(editCard.before)).toContain("failed");
      expect((await view()).tests?.result).toBe(hidesResults ? undefined : "failed");
      await app.allow(editCard);
      await sayso.card("command");
      await session.prompted();
      await session.answerAtDesk(true);
      await turnEnded(prompt);

      const command = { kind: "call", type: "command", line: runTests.command };
      const exit = (status) => driver.runs.exitStatuses && { exit: status };
      const result = (told) => (hidesResults ? { state: "unknown" } : told);
      const allowedBy = (by) => ({ decided: { action: "allowed", by } });
      const ownSteps = async () => {
        const steps = (await stepsFrom(prompt)).filter(({ child }) => !child);
        return steps.slice(0, steps.findIndex(({ kind }) => kind === "turnEnd") + 1);
      };
      await expect.poll(ownSteps).toMatchObject([
        { kind: "prompt", text: prompt, from: "desk" },
        { kind: "call", type: "read", line: "sum.js", state: "succeeded" },
        { ...command, ...result({ state: "failed", excerpt: expect.any(String) }), ...exit(1), ...allowedBy("device") },
        {
          kind: "call",
          type: "edit",
          line: "sum.js",
          state: "succeeded",
          added: 1,
          removed: 1,
          ...allowedBy("device"),
        },
        { ...command, ...result({ state: "succeeded" }), ...exit(0), ...allowedBy("desk") },
        ...child.map(() => ({ kind: "child", state: "succeeded" })),
        { kind: "words", text: "The sum is fixed." },
        { kind: "turnEnd", result: "finished" },
      ]);
      expect((await ownSteps())[1].decided).toBeUndefined();
      await expect.poll(view).toMatchObject({ state: "finished" });
      expect((await view()).tests?.result).toBe(hidesResults ? undefined : "passed");
      expect(await sayso.desktop.client.call("inbox", {})).toEqual([]);

      const [failed, passed] = hidesResults ? ["", ""] : ["✗ ", "✓ "];
      await app.showsRows(prompt, failed + runTests.command, "sum.js", passed + runTests.command, "The sum is fixed.");
      if (!hidesResults) await app.browser.shows("Tests passed");
      await app.page.getByRole("tab", { name: "Changes" }).click();
      await app.browser.shows("sum.test.js");
      await app.page.getByRole("tab", { name: "Activity" }).click();
    });

    test.runIf(driver.runs.todos)("the agent's to-do list shows with each item's state", async () => {
      const items = Object.entries({ Sweep: "done", Dust: "active", Mop: "pending" });
      const move = { kind: "todo", items: items.map(([text, state]) => ({ text, state })) };
      await startTurn("List the chores.", move, say("They are listed."));
      await turnEnded("List the chores.");
      await app.browser.shows("1 of 3 done");
      await app.page.getByText("To do: Dust").click();
      for (const [hasText, name] of items)
        await app.page.getByRole("listitem").filter({ hasText }).getByRole("img", { name }).waitFor();
    });

    test("what a run does while Sayso is down is there after a restart, once and in order", async () => {
      const held = hold();
      const prompt = "Read on without Sayso.";
      await startTurn(prompt, held.move, say("I read it meanwhile."));
      await held.reached();
      await until(async () => (await stepsFrom(prompt)).length, "the prompt's step");
      await stage().sayso.whileDown(async () => {
        held.release({ kind: "read", path: inProject("readme.txt") });
        await stage().session.finished();
      });
      await turnEnded(prompt);
      expect(await stepsFrom(prompt)).toMatchObject([
        { kind: "prompt" },
        { kind: "call", line: "readme.txt", state: "succeeded" },
        { kind: "words", text: "I read it meanwhile." },
        { kind: "turnEnd", result: "finished" },
      ]);
      await expect.poll(view).toMatchObject({ state: "finished", detail: "I read it meanwhile." });
      // Until the app has reconnected, its Stop is for the turn that was cut off, and would be refused in the next one.
      await app.showsRows(prompt, "readme.txt", "I read it meanwhile.");
      await app.browser.button("Stop").waitFor({ state: "hidden" });
    });

    test.runIf(can("stop"))("Stop ends a turn that is at work", async () => {
      const held = hold();
      await startTurn("Think for ever.", held.move);
      await held.reached();
      await expect.poll(view).toMatchObject({ state: "working" });
      const delivered = await app.stop();
      await delivered();
      expect(await turnEnded("Think for ever.")).toMatchObject({ result: "stopped" });
      await expect.poll(view).toMatchObject({ state: "stopped" });
    });

    describe.runIf(can("message"))("a message reaches the model word for word, once", () => {
      test("while the run is idle", async () => {
        const text = 'Call it "naïve" 🙂, not <b>$HOME</b>\n\n  and keep `this` \\n as it is.';
        await sendAndCheck(text);
      });

      test("while the run works", async () => {
        const held = hold();
        await startTurn("Take your time.", held.move);
        await held.reached();
        const sent = await app.send("Use the other table.");
        held.release({ kind: "read", path: inProject("readme.txt") });
        await arrives(sent, "Use the other table.");
      });

      test("while a card waits, which it does not answer", async () => {
        const { sayso } = stage();
        await startTurn("Leave a mark.", { kind: "command", command: "echo ran >> mark.txt" });
        const card = await sayso.card("command");
        const sent = await app.send("Yes, and then rest.");
        expect(existsSync(inProject("mark.txt"))).toBe(false);
        await sayso.phone.answer(card, "allow");
        expect(await sayso.phone.outcome(card)).toMatchObject({ action: "allowed", by: "device" });
        await arrives(sent, "Yes, and then rest.");
        expect(readFileSync(inProject("mark.txt"), "utf8")).toBe("ran\n");
      });

      test.runIf(!driver.runs.inEditor)("over a half-typed draft at the desk, which survives", async () => {
        const checkDraft = await steering().typeDraft("half a thought");
        await sendAndCheck("Mind the draft.");
        await checkDraft();
        expect(timesSeen("half a thought")).toBe(0);
      });

      test.each([
        "!touch bang.txt",
        "/clear the table",
        "@private.txt is off limits",
        "# Always use tabs",
        "--help me",
      ])("and %s runs and attaches nothing", async (text) => {
        writeFileSync(inProject("private.txt"), "The private words.\n");
        const files = readdirSync(inProject("."));
        await sendAndCheck(text);
        expect(timesSeen("The private words.")).toBe(0);
        expect(timesSeen("Say that you are there.")).toBe(1);
        expect((await stepsFrom(text)).filter(({ kind }) => kind === "call")).toEqual([]);
        expect(readdirSync(inProject("."))).toEqual(files);
      });

      test.runIf(driver.runs.photos)(
        "with a 12-megapixel photo, less its location, and none in the project",
        async () => {
          const files = () => git("status", "--porcelain", "--ignored", "--untracked-files=all");
          const before = files();
          const text = "Match this colour.";
          steering().script(text, ...movesToSeePhoto(driver, steering()));
          await sendAndCheck(text, await cameraPhoto());
          expect(steering().images()).toHaveLength(1);
          const seen = await sharp(Buffer.from(steering().images()[0], "base64")).metadata();
          expect(seen.exif).toBeUndefined();
          expect(seen.width / seen.height).toBeCloseTo(4 / 3, 1);
          expect(files()).toBe(before);
        },
      );

      test.runIf(!driver.runs.inEditor)("straight after /clear, where a draft survives too", async () => {
        const known = (await stage().sayso.runs()).map(({ id }) => id);
        await steering().clear();
        runId = (await stage().sayso.run(({ id }) => !known.includes(id))).id;
        const checkDraft = await steering().typeDraft("a new thought");
        await app.open(runId);
        await sendAndCheck("Begin afresh.");
        await checkDraft();
        expect(timesSeen("Say that you are there.")).toBe(0);
      });
    });

    test.runIf(can("plan"))("Switch to plan takes effect before the task is over", async () => {
      const before = await stage().session.settings();
      const [first, second] = [hold(), hold()];
      await startTurn("Rewrite everything.", first.move, second.move);
      await first.reached();
      const delivered = await app.switchToPlan();
      await delivered();
      first.release({ kind: "read", path: inProject("readme.txt") });
      await second.reached();
      await expect.poll(view).toMatchObject({ state: "planning", nearestMode: "plan" });
      await expect.poll(() => stage().session.settings()).not.toEqual(before);
      second.release(say("Here is what I would do."));
      await expect.poll(view).toMatchObject({ state: "finished", nearestMode: "plan" });
    });

    test.runIf(driver.runs.taskAgent)(
      "a new task starts in a worktree in the offered mode, raises its card, survives a restart and takes a message",
      async () => {
        const { sandbox, sayso } = stage();
        await sandbox.sayso(["folders", "add", sandbox.project, "--agent", driver.runs.taskAgent]);
        const text = "--yolo is only a word. Write task.txt";
        steering().script(text, { kind: "command", command: "echo ran >> task.txt" }, say("It is written."));
        await app.startTask(text);

        const card = await sayso.card("command", ({ body }) => body.command.includes("task.txt"));
        const { id } = card.run;
        await expect
          .poll(() => sayso.run(id))
          .toMatchObject({ nearestMode: "default", title: text, pickUp: expect.any(String) });
        await app.page.getByRole("heading", { name: text }).waitFor();
        await app.browser.shows((await sayso.run(id)).pickUp);
        await sayso.whileDown(() => {});
        await app.allow(card);
        expect(await turnEnded(text, id)).toMatchObject({ result: "finished" });
        expect((await stepsFrom(text, id))[0]).toMatchObject({ from: "device", device: "Chromium" });
        const [, worktree] = git("worktree", "list", "--porcelain").match(/(?<=^worktree ).*/gm);
        expect(readFileSync(join(worktree, "task.txt"), "utf8")).toBe("ran\n");
        expect(existsSync(inProject("task.txt"))).toBe(false);
        steering().script("Now sign it.", ...movesToSeePhoto(driver, steering()));
        await arrives(await app.send("Now sign it.", await cameraPhoto()), "Now sign it.", id);
      },
    );
  });
}
