import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { applyHunks } from "../../workspace/hunks.ts";
import { startGemini } from "../acp/gemini.ts";
import { attachClaude, startClaude } from "../claude/launch.ts";
import { startModel } from "../claude/model.ts";
import { installCodex } from "../codex/launch.ts";
import { startOpencode } from "../opencode/launch.ts";
import { startSayso } from "../sayso.ts";
import { editSamples } from "./samples.ts";

const isWhole = ({ kind }) => kind === "write" || kind === "create";

function patchOf(edit) {
  const added = (text) => (text ? text.split("\n").map((line) => `+${line}`) : []);
  const lines = isWhole(edit)
    ? [`*** Add File: ${edit.path}`, ...added(edit.content)]
    : [`*** Update File: ${edit.path}`, "@@", ...edit.oldLines.map((line) => `-${line}`), ...added(edit.fresh)];
  return ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
}

const replacement = ({ path, old, fresh }) => ({ file_path: path, old_string: old, new_string: fresh });

/** Each starts its agent, and has the model make all the edits in one turn. */
const agents = {
  async "Claude Code"(sandbox, edits) {
    const model = await startModel(sandbox);
    await attachClaude(sandbox);
    const claude = await startClaude(sandbox, model);
    const reads = edits.filter(({ before }) => before).map(({ path }) => model.call("Read", { file_path: path }));
    const calls = edits.map((edit) =>
      isWhole(edit)
        ? model.call("Write", { file_path: edit.path, content: edit.content })
        : model.call("Edit", { ...replacement(edit), replace_all: edit.kind === "replaceAll" }),
    );
    await claude.begin(reads, ...calls);
  },

  async Codex(sandbox, edits) {
    const { open } = await installCodex(sandbox);
    await sandbox.sayso(["attach", "codex"]);
    const { begin } = await open();
    await begin(...edits.map((edit) => ({ tool: "apply_patch", input: patchOf(edit) })));
  },

  async opencode(sandbox, edits) {
    const { begin } = await startOpencode(sandbox);
    const callOf = (edit) => {
      const { path: filePath, old: oldString, fresh: newString, content, kind } = edit;
      if (isWhole(edit)) return { tool: "write", input: { filePath, content } };
      return { tool: "edit", input: { filePath, oldString, newString, replaceAll: kind === "replaceAll" } };
    };
    await begin(...edits.map(callOf));
  },

  async "opencode's patch tool"(sandbox, edits) {
    // opencode gives that tool only to models with such a name.
    const { begin } = await startOpencode(sandbox, { model: "mock/gpt-5-scripted" });
    await begin(...edits.map((edit) => ({ tool: "apply_patch", input: { patchText: patchOf(edit) } })));
  },

  async "Gemini CLI"(sandbox, edits) {
    const { turn } = await startGemini(sandbox);
    const callOf = (edit) => {
      if (isWhole(edit)) return { tool: "write_file", input: { file_path: edit.path, content: edit.content } };
      const input = { ...replacement(edit), instruction: "Change it", allow_multiple: edit.kind === "replaceAll" };
      return { tool: "replace", input };
    };
    turn(...edits.map(callOf)).catch(() => {});
  },
};

test.each(Object.keys(agents))("%s writes exactly what each edit's card shows", { timeout: 220_000 }, async (name) => {
  const sandbox = scratch();
  const { phone } = await startSayso(sandbox);
  const edits = editSamples().map((edit, index) => {
    const file = `file-${index}.${index % 5 === 4 ? "md" : "txt"}`;
    return { ...edit, file, path: join(sandbox.project, file) };
  });
  for (const { path, before } of edits) if (before) writeFileSync(path, before);

  const shown = new Map();
  async function allowEach() {
    for (;;) {
      const hasFinished = () => phone.link.runs.some(({ state }) => state === "finished");
      const card = await phone.until(() => phone.cards.find(({ id }) => !shown.has(id)) ?? hasFinished(), 200_000);
      if (card === true) return;
      expect(card.body.kind).toBe("edit");
      shown.set(card.id, card.body.files[0]);
      await phone.answer(card, "allow");
    }
  }
  await Promise.all([agents[name](sandbox, edits), allowEach()]);

  const results = edits.map(({ file, path, before = "", ...edit }) => {
    // An edit that the agent refuses raises no card, and changes nothing.
    const diff = [...shown.values()].find((each) => each.path === file);
    const written = existsSync(path) ? readFileSync(path, "utf8") : "";
    return { ...edit, before, diff, written, onCard: applyHunks(before, diff?.hunks ?? []) };
  });
  const isWrong = ({ before, diff, written, onCard }) => {
    // A card may say that it cannot know line endings, but only of a file that has carriage returns.
    const mayDiffer = before.includes("\r") && diff?.detail?.includes("line endings may differ");
    return mayDiffer ? written.replaceAll("\r", "") !== onCard.replaceAll("\r", "") : written !== onCard;
  };
  expect(results.filter(isWrong)).toEqual([]);
  expect(results.filter(({ before, written }) => written !== before).length).toBeGreaterThan(edits.length / 2);
});
