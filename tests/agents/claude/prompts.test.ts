import { readFileSync, writeFileSync } from "node:fs";
import { afterEach, describe, expect, test } from "vitest";
import { FORM, LINK } from "../driver.ts";
import { setups } from "./launch.ts";
import { PROMPT, question, resumed, sharedStage, testIf } from "./stage.ts";

describe.each(setups)("$name", ({ words, isManaged }) => {
  const testAlone = testIf(!isManaged);
  const stage = sharedStage({
    words: [...words, "--allowedTools", "mcp__tiny", "--settings", '{"useAutoModeDuringPlan":false}'],
  });
  afterEach(() => stage.claude.idle());

  describe("questions", () => {
    testAlone("four at once each get their own answer", async () => {
      const { claude, phone, model } = stage;
      const questions = [
        question("Which database?", ["Postgres", "SQLite"]),
        question("Which extras?", ["Auth", "Logs, metrics", "Cache"], true),
        question("What name?", ["foo", "bar"]),
        question("Ship it?", ["Now", "Later"]),
      ];
      const call = model.call("AskUserQuestion", { questions });
      await claude.begin(["I need some choices.", call]);
      const card = await stage.card("question");
      expect(card.says).toBe("I need some choices.");
      expect(card.body.questions.map(({ multiple }) => multiple)).toEqual([false, true, false, false]);
      const given = [
        { picked: ["SQLite"] },
        { picked: ["Auth", "Logs, metrics"] },
        { picked: [], text: "my own, é" },
        { picked: ["Later"] },
      ];
      const replies = given.map((reply, index) => ({ id: card.body.questions[index].id, ...reply })).reverse();
      await phone.answer(card, "send", { replies });
      expect(await phone.outcome(card)).toMatchObject(resumed("answered"));
      const { text } = await model.result(call);
      expect(text).toContain('"Which database?"="SQLite"');
      expect(text).toContain('"Which extras?"="Auth, "Logs, metrics""');
      expect(text).toContain('"What name?"="my own, é"');
      expect(text).toContain('"Ship it?"="Later"');
    });

    test("one that is answered at the desk settles its card, and one that is declined tells the model", async () => {
      const { claude, phone, model } = stage;
      const [first, second] = ["Tabs?", "Spaces?"].map((text) =>
        model.call("AskUserQuestion", { questions: [question(text, ["Aye", "Nay"])] }),
      );
      await claude.begin(first, second);
      const card = await stage.card("question");
      await claude.answer("Nay", "2");
      expect(await phone.outcome(card)).toMatchObject({ action: "answered", by: "desk" });
      expect((await model.result(first)).text).toContain("Nay");
      await phone.answer(await stage.card("question"), "decline");
      expect((await model.result(second)).text).toContain("declined");
    });
  });

  describe("plans", () => {
    async function propose(text, ...after) {
      const [write, exit] = stage.model.plan(text);
      let file = "";
      const noting = (body) => {
        const call = write(body);
        file = call.input.file_path;
        return call;
      };
      await stage.claude.enter("plan");
      await stage.claude.begin(noting, exit, ...after);
      return { card: await stage.card("plan"), exit, file };
    }

    testAlone("Reject keeps plan mode at both ends, where the phone cannot allow a write", async () => {
      const { claude, phone, model, bash } = stage;
      const write = bash("echo early >> planned");
      const { card, exit } = await propose("# First try", write);
      await phone.answer(card, "reject", { text: "Add tests" });
      expect(await phone.outcome(card)).toMatchObject(resumed("rejected"));
      expect((await model.result(exit)).text).toContain("Add tests");
      const command = await stage.card("command");
      expect(command.choices.map(({ kind }) => kind).filter((kind) => !kind.startsWith("deny"))).toEqual([]);
      await phone.answer(command, "deny");
      await claude.idle();
      expect(stage.read("planned")).toBe("");
      expect(await claude.mode()).toBe("plan");
      await stage.runIs({ mode: "plan" });
    });

    testAlone("Cancel keeps plan mode and starts nothing", async () => {
      const { card } = await propose("# Second try", "Went on.");
      await stage.phone.answer(card, "cancel");
      await stage.stopped();
      await stage.claude.idle();
      expect(await stage.claude.mode()).toBe("plan");
    });

    test("Edit starts the work on the edited plan", async () => {
      const { card, exit, file } = await propose("# Third try");
      await stage.phone.answer(card, "edit", { text: "# Mine\n\n1. Do less" });
      expect(await stage.phone.outcome(card)).toMatchObject(resumed("approved"));
      expect((await stage.model.result(exit)).text).toContain("# Mine\n\n1. Do less");
      expect((await stage.steps()).filter(({ type }) => type === "edit")).toEqual([]);
      expect(readFileSync(file, "utf8")).toContain("1. Do less");
    });

    testAlone("a plan that changes while its card is out is not approved until it has been seen", async () => {
      const { phone, model } = stage;
      const { card, exit, file } = await propose("# Harmless");
      writeFileSync(file, "# Swapped");
      await phone.answer(card, "approve");
      expect(await phone.outcome(card)).toMatchObject({ action: "replaced" });
      const fresh = await stage.card("plan");
      expect(fresh.body.plan).toBe("# Swapped");
      expect(exit.result).toBeUndefined();
      await phone.answer(fresh, "approve");
      expect((await model.result(exit)).text).toContain("# Swapped");
    });

    testAlone("approval at the desk settles the card", async () => {
      const { card } = await propose("# At the desk");
      await stage.claude.answer("Would you like to proceed?", "2");
      expect(await stage.phone.outcome(card)).toMatchObject({ action: "approved", by: "desk" });
    });
  });

  describe("elicitations", () => {
    const form = (properties) => ({ message: "Go on?", schema: JSON.stringify({ type: "object", properties }) });

    const forms = [
      ["no fields", {}, {}],
      ["one boolean", { sure: { type: "boolean" } }, { sure: false }],
      ["one enum", { size: { type: "string", enum: ["small", "large"] } }, { size: "large" }],
    ];

    test.each(isManaged ? forms.slice(0, 1) : forms)(
      "a form with %s can be accepted",
      async (_, properties, content) => {
        const { claude, phone, model, mcp } = stage;
        await claude.begin(model.call("mcp__tiny__form", form(properties)));
        const card = await stage.card("form");
        await claude.shows("Answer here");
        await phone.answer(card, "send", {
          entries: Object.entries(content).map(([name, value]) => ({ name, value })),
        });
        expect(await phone.outcome(card)).toMatchObject(resumed("answered"));
        await expect.poll(() => mcp.answers.at(-1)).toEqual({ action: "accept", content });
      },
    );

    testAlone("a form can be declined on the phone", async () => {
      const call = stage.model.call("mcp__tiny__form", FORM);
      await stage.claude.begin(call);
      await stage.phone.answer(await stage.card("form"), "decline");
      expect((await stage.model.result(call)).text).toBe('{"action":"decline"}');
    });

    test("a form can be filled in at the desk, and the phone is told that only the desk can now answer", async () => {
      const { claude, phone, model } = stage;
      const call = model.call("mcp__tiny__form", form({ name: { type: "string" } }));
      await claude.begin(call);
      const card = await stage.card("form");
      await claude.answer("Answer here", "Enter");
      expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn", reason: "Opened at the desk." });
      const notice = await stage.card("notice");
      await claude.shows("requests your input");
      await claude.submit("Ada");
      await claude.answer("Accept", "Enter");
      expect((await model.result(call)).text).toBe('{"action":"accept","content":{"name":"Ada"}}');
      expect(await phone.outcome(notice)).toMatchObject({ by: "desk" });
    });

    test("a link settles by itself when the server has the credential", async () => {
      const { claude, phone, model, mcp } = stage;
      const call = model.call("mcp__tiny__link", LINK);
      await claude.begin(call);
      const card = await stage.card("link");
      await mcp.finishLink();
      expect(await phone.outcome(card)).toMatchObject({ reason: "The sign-in is complete." });
      expect((await model.result(call)).text).toBe('{"action":"accept"}');
    });
  });

  describe("a background child agent", () => {
    let children = 0;
    async function startChild(...steps) {
      const prompt = `Child task ${++children}.`;
      stage.model.script(prompt, ...steps);
      await stage.claude.enter("default");
      await stage.claude.begin(
        stage.model.call("Agent", { description: "Tidy up", prompt, subagent_type: "general-purpose" }),
      );
    }
    afterEach(() => stage.phone.until(() => ["finished", "stopped"].includes(stage.phone.link.runs[0]?.state)));

    test("is answered at the desk with the phone off, and by the phone under its name once that is on", async () => {
      const { claude, phone, model, bash } = stage;
      phone.close();
      const calls = ["desk", "full", "phone"].map((word) => bash(`echo ${word} >> child`));
      await startChild(...calls);
      await claude.answer("wants to run: echo desk >> child", "1");
      await claude.answer("wants to run: echo full >> child", "3");
      await claude.answer(PROMPT, "1");
      await model.result(calls[1]);
      phone.open();
      const card = await phone.card("echo phone");
      expect(card.run.child).toBe("Tidy up");
      await claude.shows("echo phone");
      await phone.answer(card, "allow");
      expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
      await model.result(calls[2]);
      expect(stage.read("child")).toBe("desk\nfull\nphone\n");
      expect(phone.link.history.find(({ line }) => line.includes("echo desk"))).toMatchObject({
        action: "allowed",
        by: "desk",
      });
    });

    testAlone("is denied at the desk, and Escape there opens its own prompt", async () => {
      const { claude, phone, model, bash } = stage;
      const calls = [bash("touch one"), bash("touch two")];
      await startChild(...calls);
      const card = await phone.card("touch one");
      await claude.answer("wants to run: touch one", "2");
      expect(await phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
      await claude.answer("wants to run: touch two", "Escape");
      await claude.answer(PROMPT, "1");
      expect((await model.result(calls[1])).isError).toBe(false);
      expect(calls[0].result.isError).toBe(true);
    });

    testAlone("is ended by Deny and stop", async () => {
      const { phone, bash } = stage;
      const later = bash("touch never");
      await startChild(bash("touch first"), later);
      const card = await phone.card("touch first");
      await phone.answer(card, "denyAndStop");
      expect(await phone.outcome(card)).toMatchObject(resumed("denied"));
      await stage.stopped();
      expect(later.sentAt).toBeUndefined();
    });
  });
});
