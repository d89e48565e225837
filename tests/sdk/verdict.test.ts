import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { modes } from "../../shared/mode.ts";
import { command, read, useRig, write } from "./rig.ts";

const rig = useRig();
const rule = (action, prefix, rest) => ({ action, command: prefix, ...rest });
const verdicts = async (run, ...calls) => {
  const found = [];
  for (const call of calls) found.push(await rig.verdict(run, typeof call === "string" ? command(call) : call));
  return found.join(" ");
};

const reading = [read("README.md"), { kind: "webSearch", query: "sqlite wal" }, "git status"];
const others = [
  write("fresh.txt"),
  "npm test",
  "curl example.com",
  "npm test $(id)",
  { kind: "tool", tool: "mcp__db__query", server: "db", input: {} },
  { kind: "fetch", url: "https://example.com/" },
];

// An edit; a literal command, a network client and a command that is not literal; an MCP tool; a fetch.
test.each([
  ["default", "ask ask ask ask ask ask"],
  ["dontAsk", "deny deny deny deny deny deny"],
  ["plan", "deny deny deny deny ask ask"],
  ["acceptEdits", "allow ask ask ask ask ask"],
  ["auto", "allow allow ask ask ask ask"],
  ["bypassPermissions", "allow allow allow allow allow allow"],
])("%s mode allows reading, and gives the rest: %s", async (mode, row) => {
  const run = await rig.open({ mode });
  expect(await verdicts(run, ...reading)).toBe("allow allow allow");
  expect(await verdicts(run, ...others)).toBe(row);
});

describe("the first step that fits decides", () => {
  test.each(modes)("a Deny rule beats Ask and Allow rules in %s mode", async (mode) => {
    rig.configure({
      rules: [rule("allow", "npm", { inPlan: true }), rule("ask", "npm test"), rule("deny", "npm test")],
    });
    expect(await verdicts(await rig.open({ mode }), "npm test", "env CI=1 npm test")).toBe("deny deny");
  });

  test("plan mode counts only the Allow rules that are marked for it", async () => {
    rig.configure({ rules: [rule("allow", "npm install"), rule("allow", "npm test", { inPlan: true })] });
    expect(await verdicts(await rig.open({ mode: "plan" }), "npm install", "npm test")).toBe("deny allow");
  });

  test("an Ask rule, or a program that might be a denied one, asks even in bypass", async () => {
    rig.configure({ rules: [rule("allow", "npm"), rule("ask", "npm install"), rule("deny", "git push")] });
    const run = await rig.open({ mode: "bypassPermissions" });
    expect(await verdicts(run, "npm install", "$GIT push", "npm test")).toBe("ask ask allow");
  });

  test("bypass allows flagged calls, and lifts the workspace boundary", async () => {
    const run = await rig.open({ mode: "bypassPermissions" });
    expect(await verdicts(run, "git reset --hard", write("../outside.txt"))).toBe("allow allow");
  });

  test("a flagged call is allowed only by a rule whose own prefix carries its flags", async () => {
    const run = await rig.open({ mode: "auto" });
    rig.configure({ rules: [rule("allow", "git")] });
    expect(await verdicts(run, "git push origin main")).toBe("ask");
    rig.configure({ rules: [rule("allow", "git push")] });
    expect(await verdicts(run, "git push origin main", "git push --force")).toBe("allow ask");
  });

  test("an Allow rule covers literal calls alone, and a grant of the exact command covers that text", async () => {
    rig.configure({ rules: [rule("allow", "npm test")] });
    const run = await rig.open();
    expect(await verdicts(run, "npm test -- --watch=false", "npm test > out.txt")).toBe("allow ask");
    await rig.answering(run.gate(command("npm test > out.txt")), "grant");
    expect(await verdicts(run, "npm test > out.txt", "npm test > other.txt")).toBe("allow ask");
  });

  test("a broken config.json allows nothing unasked", async () => {
    const run = await rig.open({ mode: "acceptEdits" });
    writeFileSync(rig.desktop.home.config, '{\n"rules": [}');
    expect(await verdicts(run, "git status", write("fresh.txt"))).toBe("ask ask");
    expect(await rig.phone.until(() => rig.phone.link.desktop.problem)).toMatch(/line 2/);
  });
});

describe("modes", () => {
  test("a run's own mode overrides the default, and an unattended run is in dontAsk", async () => {
    rig.configure({ mode: "acceptEdits" });
    const runs = [await rig.open(), await rig.open({ mode: "plan" }), await rig.open({ unattended: true })];
    expect(runs.map(({ mode }) => mode)).toEqual(["acceptEdits", "plan", "dontAsk"]);
    expect(await runs[2].ask([{ id: "a", text: "Anyone there?" }])).toBe(undefined);
  });

  test.each(["auto", "bypassPermissions"])(
    "entering %s takes a confirmation that says what is skipped",
    async (mode) => {
      await expect(rig.open({ mode, confirm: undefined })).rejects.toThrow("without asking");
      const told = [];
      const run = await rig.open({ confirm: (skipped) => void told.push(skipped) });
      await expect(run.setMode(mode)).rejects.toThrow("not confirmed");
      expect([told, await verdicts(run, "npm test")]).toEqual([[expect.stringContaining("without asking")], "ask"]);
    },
  );

  test("tightening applies at once, to a waiting card too, and loosening from the next task", async () => {
    const run = await rig.open();
    await run.startTurn();
    await run.setMode("acceptEdits");
    const waiting = run.gate(write("fresh.txt"));
    await rig.phone.card();
    await run.setMode("plan");
    expect(await waiting).toMatchObject({ allowed: false, reason: expect.stringMatching(/plan/i) });
    await run.setMode("acceptEdits");
    expect(await verdicts(run, write("fresh.txt"))).toBe("deny");
    await run.startTurn();
    expect(await verdicts(run, write("fresh.txt"))).toBe("allow");
  });

  test("the desk changes a run's mode, and the change outlives the daemon", async () => {
    const run = await rig.open({ mode: "acceptEdits" });
    expect((await rig.sandbox.sayso(["mode", "plan", "--run", run.id])).code).toBe(0);
    await rig.desktop.kill();
    await rig.desktop.start();
    expect(await verdicts(run, write("fresh.txt"))).toBe("deny");
  });

  test.each(modes.filter((mode) => mode !== "plan"))("a plan entered from %s leads to default mode", async (mode) => {
    const run = await rig.open({ mode });
    await run.setMode("plan");
    expect(await rig.answering(run.proposePlan("1. Edit"), "approve")).toMatchObject({ mode: "default" });
    expect(await verdicts(run, write("fresh.txt"))).toBe("ask");
  });

  test.each([
    ["acceptEdits", "acceptEdits"],
    ["bypassPermissions", "default"],
  ])("when the desk has chosen to return, a plan entered from %s leads to %s", async (before, mode) => {
    rig.configure({ planReturns: true });
    const run = await rig.open({ mode: before });
    await run.setMode("plan");
    expect(await rig.answering(run.proposePlan("1. Edit"), "approve")).toMatchObject({ mode });
  });

  test.each(["auto", "plan"])("approving a plan does not free a run from a default of %s", async (mode) => {
    rig.configure({ mode });
    const run = await rig.open();
    await run.startTurn();
    await rig.answering(run.proposePlan("1. Edit"), "approve");
    expect(run.mode).toBe(mode === "plan" ? "default" : mode);
    rig.configure({ mode: "plan" });
    await run.startTurn();
    expect(await verdicts(run, "npm test")).toBe("deny");
  });

  test("a run can return to plan mode after each approved task", async () => {
    const run = await rig.open({ mode: "plan", replan: true });
    await run.startTurn();
    await rig.answering(run.proposePlan("1. Edit"), "approve");
    expect(run.mode).toBe("default");
    await run.endTurn();
    expect(run.mode).toBe("plan");
  });
});

describe("guardrails, in bypass mode too", () => {
  const bypass = () => rig.open({ mode: "bypassPermissions" });
  const childOf = async (parent, terms) => (await parent.startChild({ name: "helper", task: "Help", ...terms })).child;

  test("a write is refused unless the run has read the file as it now is", async () => {
    const run = await bypass();
    rig.save("notes.txt", "one\n");
    expect(await verdicts(run, write("notes.txt"), read("notes.txt"), write("notes.txt", "two\n"))).toBe(
      "deny allow allow",
    );
    rig.save("notes.txt", "two\n");
    expect(await verdicts(run, write("notes.txt", "three\n"))).toBe("allow");
    rig.save("notes.txt", "someone else's\n");
    expect(await verdicts(run, write("notes.txt"))).toBe("deny");
    await run.noteRead(...Array.from({ length: 10_000 }, (_, index) => `other-${index}`), "notes.txt");
    expect(await verdicts(run, write("notes.txt"))).toBe("allow");
  });

  test("starting a child is judged as a command, and depth stops at 2", async () => {
    const start = { kind: "child", task: "Help" };
    expect(await verdicts(await rig.open(), start)).toBe("ask");
    expect(await verdicts(await rig.open({ mode: "plan" }), start)).toBe("deny");
    const grandchild = await childOf(await childOf(await bypass()));
    expect(await grandchild.startChild({ name: "third", task: "Help" })).toMatchObject({ allowed: false });
  });

  test("an explore child can only read", async () => {
    const child = await childOf(await bypass(), { explore: true });
    expect(await verdicts(child, read("README.md"), "git log", write("fresh.txt"), "npm test")).toBe(
      "allow allow deny deny",
    );
  });

  test("a child's verdict is the strictest of its own and its ancestors'", async () => {
    const careful = await childOf(await bypass(), { mode: "default" });
    expect(await verdicts(careful, "npm test")).toBe("ask");
    const { child } = await rig.answering(
      careful.startChild({ name: "bold", task: "Help", mode: "bypassPermissions" }),
      "allow",
    );
    expect(await verdicts(child, "npm test")).toBe("ask");
  });

  test("a child keeps to its write scope, and to the workspace", async () => {
    const run = await bypass();
    const scoped = await childOf(run, { writeScope: ["docs"] });
    expect(await verdicts(scoped, write("docs/a.md"), write("src/a.ts"), write("docs/../a.ts"))).toBe(
      "allow deny deny",
    );
    expect(await verdicts(await childOf(run), write("../outside.txt"))).not.toBe("allow");
  });

  test("a child's request goes to the person, under the owning run", async () => {
    const run = await bypass();
    const waiting = (await childOf(run, { name: "reviewer", mode: "default" })).gate(command("npm test"));
    expect((await rig.phone.card()).run).toMatchObject({ id: run.id, child: "reviewer" });
    expect(await rig.answering(waiting, "allow")).toEqual({ allowed: true });
  });
});
