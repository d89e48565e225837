import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Sandbox } from "../../support/sandbox.ts";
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

const sandbox = new Sandbox();
let sayso: Awaited<ReturnType<typeof startSayso>>;
let opencode: ReturnType<typeof startOpencode>;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
});
afterAll(() => sandbox.close());

/** opencode gives its patch tool only to models with such a name, so a subagent has one. */
async function idleOpencode() {
  const build = { permission: { edit: "ask" } };
  const patcher = { ...build, mode: "subagent", model: "mock/gpt-5-scripted" };
  opencode ??= startOpencode(sandbox, { agent: { build, patcher } });
  await (await opencode).finished();
  return opencode;
}

async function patchInOpencode(patches, lastWords) {
  const { begin, model } = await idleOpencode();
  const prompt = `Patch, and say: ${lastWords}`;
  model.script(prompt, ...patches.map((patchText) => ({ tool: "apply_patch", input: { patchText } })));
  await begin({ tool: "task", input: { description: "Patch", prompt, subagent_type: "patcher" } }, lastWords);
}

/** Each has its agent make all the edits in one turn, which ends with `lastWords`. */
const agents = {
  async "Claude Code"(edits, lastWords) {
    const model = await startModel(sandbox);
    await attachClaude(sandbox);
    const claude = await startClaude(sandbox, model);
    const reads = edits.filter(({ before }) => before).map(({ path }) => model.call("Read", { file_path: path }));
    const calls = edits.map((edit) =>
      isWhole(edit)
        ? model.call("Write", { file_path: edit.path, content: edit.content })
        : model.call("Edit", { ...replacement(edit), replace_all: edit.kind === "replaceAll" }),
    );
    await claude.begin(reads, ...calls, lastWords);
  },

  async Codex(edits, lastWords) {
    const { open } = await installCodex(sandbox);
    await sandbox.sayso(["attach", "codex"]);
    const { begin } = await open();
    await begin(...edits.map((edit) => ({ tool: "apply_patch", input: patchOf(edit) })), lastWords);
  },

  async opencode(edits, lastWords) {
    const { begin } = await idleOpencode();
    const callOf = (edit) => {
      const { path: filePath, old: oldString, fresh: newString, content, kind } = edit;
      if (isWhole(edit)) return { tool: "write", input: { filePath, content } };
      return { tool: "edit", input: { filePath, oldString, newString, replaceAll: kind === "replaceAll" } };
    };
    await begin(...edits.map(callOf), lastWords);
  },

  "opencode's patch tool": (edits, lastWords) => patchInOpencode(edits.map(patchOf), lastWords),

  async "Gemini CLI"(edits, lastWords) {
    const { turn } = await startGemini(sandbox);
    const callOf = (edit) => {
      if (isWhole(edit)) return { tool: "write_file", input: { file_path: edit.path, content: edit.content } };
      const input = { ...replacement(edit), instruction: "Change it", allow_multiple: edit.kind === "replaceAll" };
      return { tool: "replace", input };
    };
    turn(...edits.map(callOf), lastWords).catch(() => {});
  },
};

test.each(Object.keys(agents))("%s writes exactly what each edit's card shows", { timeout: 220_000 }, async (name) => {
  const { phone } = sayso;
  const place = Object.keys(agents).indexOf(name);
  const lastWords = `Edited as agent ${place}.`;
  const edits = editSamples().map((edit, index) => {
    const file = `file-${place}-${index}.${index % 5 === 4 ? "md" : "txt"}`;
    return { ...edit, file, path: join(sandbox.project, file) };
  });
  for (const { path, before } of edits) if (before) writeFileSync(path, before);

  const shown = new Map();
  async function allowEach() {
    for (;;) {
      const hasFinished = () =>
        phone.link.runs.some(({ state, detail }) => state === "finished" && detail === lastWords);
      const card = await phone.until(() => phone.cards.find(({ id }) => !shown.has(id)) ?? hasFinished(), 200_000);
      if (card === true) return;
      expect(card.body.kind).toBe("edit");
      shown.set(card.id, card.body.files[0]);
      await phone.answer(card, "allow");
    }
  }
  await Promise.all([agents[name](edits, lastWords), allowEach()]);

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
  expect(
    results.filter(({ diff, before, written }) => !diff && written !== before),
    "changed with no card",
  ).toEqual([]);
  expect(results.filter(isWrong)).toEqual([]);
  expect(results.filter(({ before, written }) => written !== before).length).toBeGreaterThan(edits.length / 2);
});

test("a phone cannot allow an opencode patch that reaches Sayso's settings", async () => {
  const path = join(sandbox.env.SAYSO_HOME, "config.json");
  await patchInOpencode([patchOf({ kind: "create", path, content: "{}" })], "Refused.");
  const card = await sayso.card(["edit", "tool"]);
  expect(card.choices.map(({ kind }) => kind)).not.toContain("allow");
  expect(card.body.arguments).toMatchObject([{ name: "patchText" }]);
});
