import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import type { Phone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";
import { type Driver, FORM, LINK, type Session } from "./driver.ts";
import { runScenarios } from "./run-scenarios.ts";
import { startSayso } from "./sayso.ts";

/** The one suite that every real agent passes. Its tests share one session, as a day's work would. */
export function scenarios(driver: Driver) {
  describe(driver.title, () => {
    const has = (kind) => driver.cards.includes(kind);
    let sandbox: Sandbox;
    let sayso: Awaited<ReturnType<typeof startSayso>>;
    let phone: Phone;
    let session: Session;
    let settings: unknown;

    beforeAll(async () => {
      sandbox = new Sandbox();
      sayso = await startSayso(sandbox);
      phone = sayso.phone;
      session = await driver.launch(sandbox);
    }, 240_000);
    afterAll(() => sandbox.close());

    /** Each line in the file is one run of the command. */
    const command = (name) => ({ kind: "command", command: `echo ran >> ${name}.txt` }) as const;
    const runsOf = (name) => {
      const file = join(sandbox.project, `${name}.txt`);
      return existsSync(file) ? readFileSync(file, "utf8").split("\n").length - 1 : 0;
    };

    /** Notes the settings once the agent waits, which is before any answer. */
    async function raise(step, kind = step.kind) {
      await session.begin(step);
      const card = await sayso.card(kind);
      settings ??= await session.settings();
      return card;
    }

    /** Most agents ask about an MCP tool's call before its server can ask anything. */
    async function raiseFromServer(step) {
      const first = await raise(step, ["tool", step.kind]);
      if (first.body.kind === step.kind) return first;
      await phone.answer(first, "allow");
      return sayso.card(step.kind);
    }

    /** Some agents go on without saying whose answer they took. */
    const carried = (action) => ({ action, by: "device", progress: expect.stringMatching(/resumed|unconfirmed/) });
    const receives = (text) => expect.poll(() => session.received()).toContain(text);

    describe("with the mode, approval policy and sandbox the same after each answer", () => {
      afterEach(async ({ task }) => {
        if (task.result.state === "fail") await sayso.refuseAll();
        await session.finished();
        if (settings) expect(await session.settings()).toEqual(settings);
      });

      test("Allow on the phone runs the command once, and the phone is told that the run resumed", async () => {
        const step = command("phone");
        const card = await raise(step);
        expect(card).toMatchObject({ run: { agent: driver.title }, body: { command: step.command } });
        expect(card.leavesSandbox ?? false).toBe(driver.leavesSandbox);
        await session.prompted();
        expect(runsOf("phone")).toBe(0);
        await phone.answer(card, "allow");
        expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "device", progress: "resumed" });
        await session.finished();
        expect(runsOf("phone")).toBe(1);
      });

      test("Yes at the desk runs the command once, and settles the phone's card", async () => {
        const card = await raise(command("yes"));
        await session.prompted();
        await session.answerAtDesk(true);
        expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "desk" });
        await session.finished();
        expect(runsOf("yes")).toBe(1);
      });

      test("No at the desk settles the phone's card, and an Allow after it runs nothing", async () => {
        const card = await raise(command("no"));
        await session.prompted();
        phone.close();
        await phone.answer(card, "allow");
        await session.answerAtDesk(false);
        await session.finished();
        await expect
          .poll(() => sayso.desktop.client.call("inbox", {}))
          .not.toContainEqual(expect.objectContaining({ id: card.id }));
        phone.open();
        expect(await phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
        expect(runsOf("no")).toBe(0);
      });

      test(`Deny on the phone runs nothing${driver.takesReasons ? ", and the model gets the reason" : ""}`, async () => {
        const card = await raise(command("denied"));
        await phone.answer(card, "deny", { text: "Keep the notes in the wiki instead" });
        expect(await phone.outcome(card)).toMatchObject(carried("denied"));
        if (driver.takesReasons) await receives("Keep the notes in the wiki instead");
        await session.finished();
        expect(runsOf("denied")).toBe(0);
      });

      test.runIf(driver.stoppable)("Deny and stop runs nothing, and ends the turn", async () => {
        const card = await raise(command("stopped"));
        await phone.answer(card, "denyAndStop");
        expect(await phone.outcome(card)).toMatchObject(carried("denied"));
        await session.finished();
        expect(session.received()).toBe("");
        expect(runsOf("stopped")).toBe(0);
      });

      test("with Sayso killed mid-request the desk still answers, and the phone's card is gone after a restart", async () => {
        const card = await raise(command("down"));
        await sayso.whileDown(async () => {
          await session.prompted();
          expect(runsOf("down")).toBe(0);
          await session.answerAtDesk(true);
          await session.finished();
          expect(runsOf("down")).toBe(1);
        });
        expect((await phone.outcome(card)).by).not.toBe("device");
      });

      test("after Sayso is killed mid-request and restarted, the phone answers the same card", async () => {
        const card = await raise(command("restart"));
        await sayso.whileDown(() => session.prompted());
        expect(runsOf("restart")).toBe(0);
        await phone.answer(card, "allow");
        expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "device", progress: "resumed" });
        await session.finished();
        expect(runsOf("restart")).toBe(1);
      });

      const serves = driver.givesNoReason ? "does not serve this one, and its own does" : "serves this one";
      test(`a project's grant that was made under another agent ${serves}`, async () => {
        writeFileSync(join(sandbox.project, "check.js"), `require("fs").appendFileSync("granted.txt", "ran\\n");\n`);
        const step = { kind: "command", command: "node check.js" } as const;
        const another = sayso.desktop.ask({ ...step, tool: "shell", leavesSandbox: driver.leavesSandbox });
        const card = await sayso.card("command");
        await phone.answer(card, ({ kind, scope }) => kind === "grant" && scope === "always");
        await another.resume();
        if (driver.givesNoReason) {
          await session.begin(step);
          await phone.answer(await sayso.card("command"), ({ kind, scope }) => kind === "grant" && scope === "always");
          await session.finished();
        }
        await session.begin(step);
        await expect.poll(() => runsOf("granted")).toBe(driver.givesNoReason ? 2 : 1);
        const used = (await sandbox.json("grants")).filter(({ uses }) => uses > 0);
        expect(used).toMatchObject([{ scope: "always", uses: 1 }]);
      });

      test.runIf(has("edit"))("an edit shows its diff, and Allow makes that change", async () => {
        const path = join(sandbox.project, "notes.md");
        writeFileSync(path, "first\nold line\nlast\n");
        const card = await raise({ kind: "edit", path, old: "old line", new: "new line" });
        const hunks = [{ lines: [" first", "-old line", "+new line", " last"] }];
        expect(card.body.files).toMatchObject([{ path: "notes.md", status: "changed", hunks }]);
        await phone.answer(card, "allow");
        expect(await phone.outcome(card)).toMatchObject({ action: "allowed", by: "device", progress: "resumed" });
        await expect.poll(() => readFileSync(path, "utf8")).toBe("first\nnew line\nlast\n");
      });

      test.runIf(has("tool"))("an MCP tool's card names the tool, and Allow calls it", async () => {
        const card = await raise({ kind: "tool", text: "marco" });
        expect(card.body.tool).toContain("echo");
        await phone.answer(card, "allow");
        expect(await phone.outcome(card)).toMatchObject(carried("allowed"));
        await receives("echo: marco");
      });

      test.runIf(has("question"))("the model gets the option that was picked on the phone", async () => {
        const card = await raise({ kind: "question", text: "Which database?", options: ["Postgres", "SQLite"] });
        const options = [{ label: "Postgres" }, { label: "SQLite" }];
        expect(card.body.questions).toMatchObject([{ text: "Which database?", options }]);
        await phone.answer(card, "send", { replies: [{ id: card.body.questions[0].id, picked: ["SQLite"] }] });
        expect(await phone.outcome(card)).toMatchObject(carried("answered"));
        await receives("SQLite");
        expect(session.received()).not.toContain("Postgres");
      });

      test.runIf(has("form"))("an MCP server gets the values that were entered in its form", async () => {
        const card = await raiseFromServer({ kind: "form" });
        expect(card.body).toMatchObject({ message: FORM.message });
        const entries = [
          { name: "place", value: "staging" },
          { name: "force", value: true },
        ];
        await phone.answer(card, "send", { entries });
        expect(await phone.outcome(card)).toMatchObject(carried("answered"));
        await receives('"place":"staging"');
        await receives('"force":true');
      });

      test.runIf(has("link"))("an MCP server's link is shown whole, and Done lets it go on", async () => {
        const card = await raiseFromServer({ kind: "link" });
        expect(card.body).toMatchObject(LINK);
        await phone.answer(card, "done");
        expect(await phone.outcome(card)).toMatchObject(carried("answered"));
        await receives('"action":"accept"');
      });
    });

    describe.runIf(has("plan"))("in plan mode", () => {
      // When these run alone, the settings to compare with must still come from before plan mode.
      beforeAll(async () => {
        if (settings) return;
        await phone.answer(await raise(command("unplanned")), "allow");
        await session.finished();
      });
      afterEach(() => session.finished());

      test("Reject gives the model the feedback, and keeps plan mode", async () => {
        const card = await raise({ kind: "plan", plan: "# Greeting\n\n1. Write hello.txt" });
        expect(card.body.plan).toContain("1. Write hello.txt");
        const planning = await session.settings();
        expect(planning).not.toEqual(settings);
        await phone.answer(card, "reject", { text: "Greet in French as well" });
        expect(await phone.outcome(card)).toMatchObject(carried("rejected"));
        if (driver.takesReasons) await receives("Greet in French as well");
        await session.finished();
        expect(await session.settings()).toEqual(planning);
      });

      test("Approve leaves plan mode for the default mode, and the next command asks", async () => {
        const card = await raise({ kind: "plan", plan: "# Greeting\n\n1. Write bonjour.txt" });
        await phone.answer(card, "approve");
        expect(await phone.outcome(card)).toMatchObject(carried("approved"));
        await expect.poll(() => session.received()).not.toBe("");
        await session.finished();
        await phone.answer(await raise(command("planned")), "allow");
        await session.finished();
        expect(runsOf("planned")).toBe(1);
        expect(await session.settings()).toEqual(settings);
      });
    });

    if (driver.runs) runScenarios(driver, () => ({ sandbox, sayso, session }));
  });
}
