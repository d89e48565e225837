import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { setups } from "./launch.ts";
import { PROMPT, sharedStage, testIf } from "./stage.ts";

/** One grey pixel. */
const JPEG =
  "_9j_4AAQSkZJRgABAQEASABIAAD_2wBDAP______________________________________________________________________________________wgALCAABAAEBAREA_8QAFBABAAAAAAAAAAAAAAAAAAAAAP_aAAgBAQABPxA";

describe.each(setups)("$name", ({ words, isManaged }) => {
  const testAlone = testIf(!isManaged);
  const stage = sharedStage({ words });
  afterEach(() => stage.claude.idle());

  const DELIVERED = { state: "delivered" };
  const send = (text, photos) => stage.order({ type: "message", text, photos });
  const photoIn = (body) =>
    JSON.stringify(body.messages)
      .match(/\/[^"\s\\]+photo-1\.jpg/g)
      .at(-1);

  testAlone("text that would be a command at the desk is only text, and a draft there survives", async () => {
    const { claude, model, write, sandbox } = stage;
    write("private.txt", "what the file holds");
    const checkDraft = await claude.typeDraft("half a thought");
    for (const text of ["!touch ran", "/clear", " /model x", "@private.txt", "see @private.txt", "# keep", "--help"]) {
      model.script(text, `Had ${text.trim()}`);
      expect(await send(text)).toMatchObject(DELIVERED);
      await stage.finished(`Had ${text.trim()}`);
      expect(model.userTexts().at(-1).replace("\u200b", "")).toBe(text);
      expect((await stage.steps())[0].text.trim()).toBe(text.trim());
    }
    expect(JSON.stringify(model.requests)).not.toContain("what the file holds");
    expect(existsSync(join(sandbox.project, "ran"))).toBe(false);
    await checkDraft();
  });

  test("a photo is read with no prompt, but not a file beside it, nor a link in its place", async () => {
    const { model, phone, sandbox } = stage;
    const read = (path) => model.call("Read", { file_path: path });
    const beside = (body) => {
      const path = join(dirname(photoIn(body)), "other.txt");
      writeFileSync(path, "");
      return read(path);
    };
    const linked = (body) => {
      rmSync(photoIn(body));
      writeFileSync(join(sandbox.home, "private.jpg"), "");
      symlinkSync(join(sandbox.home, "private.jpg"), photoIn(body));
      return read(photoIn(body));
    };
    model.script("What is this?", (body) => read(photoIn(body)), beside, linked, "A pixel.");
    expect(await send("What is this?", [JPEG])).toMatchObject(DELIVERED);
    const card = await phone.card();
    expect(card.line).toContain("other.txt");
    expect(model.images()).toHaveLength(1);
    await phone.answer(card, "deny");
    await phone.answer(await phone.card(".jpg"), "deny");
    await stage.finished("A pixel.");
  });

  test("Switch to plan holds in mid-turn, and approving that plan leads to default mode", async () => {
    const { claude, model, phone } = stage;
    await claude.enter("acceptEdits");
    const edit = model.call("Write", { file_path: "early.txt", content: "x" });
    const toPlan = async () => {
      await stage.order({ type: "plan" });
      return edit;
    };
    await claude.begin(toPlan, ...model.plan("# The plan"), "Approved.");
    await phone.answer(await phone.card("early.txt"), "deny");
    await phone.answer(await stage.card("plan"), "approve");
    await stage.runIs({ detail: "Approved.", mode: "default" });
    expect([edit.result.isError, stage.read("early.txt"), await claude.mode()]).toEqual([true, "", "default"]);
  });

  test("Compact and Fresh context are Claude Code's own, and the new run takes a message at once", async () => {
    const { claude, model } = stage;
    const prompt = await claude.begin("Remember this.", "A summary.");
    const before = await stage.finished("Remember this.");
    expect(await stage.order({ type: "compact" })).toMatchObject(DELIVERED);
    await expect.poll(async () => (await stage.steps(prompt)).filter(({ kind }) => kind === "note")).toHaveLength(1);
    await send("After compacting");
    await stage.finished("Done.");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("continued from a previous conversation");

    await claude.idle();
    await claude.submit("/compact");
    await claude.shows("Compacted (");
    const notes = async () => (await stage.steps(prompt)).filter(({ kind }) => kind === "note");
    await expect.poll(notes).toHaveLength(isManaged ? 1 : 2);
    await claude.idle();

    expect(await stage.order({ type: "freshContext" })).toMatchObject(DELIVERED);
    await stage.runIs({ state: "idle" });
    expect(await send("From the start")).toMatchObject(DELIVERED);
    expect((await stage.finished("Done.")).id).not.toBe(before.id);
    await expect.poll(() => model.userTexts().at(-1)).toBe("From the start");
    expect(model.userTexts().join()).not.toContain("After compacting");
  });

  async function interruptTurn(interrupt) {
    await stage.claude.begin(() => new Promise(() => {}));
    await stage.runIs({ state: "working" });
    await interrupt();
    await stage.runIs({ state: "stopped" });
  }

  async function expectDelivered(text) {
    await stage.runIs({ orders: expect.arrayContaining(["message"]) });
    stage.model.script(text, `Had ${text}`);
    expect(await send(text)).toMatchObject(DELIVERED);
    expect((await stage.finished(`Had ${text}`)).whyNoMessage).toBeUndefined();
  }

  test.each([
    ["a prompt", () => stage.claude.begin("Typed.")],
    ["a command", () => stage.claude.submit("/rename Renamed")],
  ])(
    "after Escape at the desk, the phone shows why it can send no message until %s is entered",
    async (name, enter) => {
      const { claude } = stage;
      await interruptTurn(() => claude.press("Escape"));
      const run = await stage.runIs({ whyNoMessage: expect.stringContaining("After Escape at the desk") });
      expect(run.orders).not.toContain("message");
      expect(await send("Too soon")).toMatchObject({ state: "refused", reason: run.whyNoMessage });
      // This order reaches Claude Code, so it shows that Claude Code itself still refuses.
      expect(await stage.order({ type: "freshContext" })).toMatchObject({ state: "refused", reason: run.whyNoMessage });
      await claude.press("C-u");
      await enter();
      await claude.idle();
      await expectDelivered(`After ${name}`);
    },
  );

  test("a message is delivered after Escape in a dialog, and after a Stop from the phone", async () => {
    const { claude, phone, bash } = stage;
    await claude.begin(bash("touch escaped"));
    await claude.answer(PROMPT, "Escape");
    const { id } = await stage.runIs({ state: "stopped" });
    await claude.idle();
    await expectDelivered("After the dialog");
    await interruptTurn(() => phone.stop(id));
    await expectDelivered("After the Stop");
  });
});
