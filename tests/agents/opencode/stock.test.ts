import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Sandbox } from "../../support/sandbox.ts";
import { startTerminal } from "../../support/terminal.ts";
import { startSayso } from "../sayso.ts";
import { bash, planning, startOpencode } from "./launch.ts";
import { watchRun } from "./runs.ts";

// opencode as it comes, which asks about no command or edit. Each test goes on from the one before.

const sandbox = new Sandbox();
const inProject = (name) => join(sandbox.project, name);
const run = () => watchRun(sayso.desktop);
let sayso: Awaited<ReturnType<typeof startSayso>>;
let opencode: Awaited<ReturnType<typeof startOpencode>>;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
  opencode = await startOpencode(sandbox, { permission: undefined, agent: undefined });
});
afterAll(() => sandbox.close());

test("a terminal that has just started is listed, and can be switched to plan", async () => {
  const before = await run().view();
  expect(before).toMatchObject({ state: "idle", nearestMode: "auto" });
  expect(await run().order({ type: "plan" })).toMatchObject({ state: "delivered" });
  await expect.poll(sayso.runs).toMatchObject([{ id: before.id, nearestMode: "plan" }]);
});

test("approving its plan then leads to default mode, for a subagent too, until someone types at the desk", async () => {
  const write = (name) => ({ tool: "write", input: { filePath: inProject(name), content: "text\n" } });
  const task = (prompt) => ({ tool: "task", input: { description: "Edit", prompt, subagent_type: "general" } });
  opencode.model.script("The child's job.", write("asked.txt"));
  opencode.model.script("Plan it", ...planning("1. Write\n"), bash("ls"), task("The child's job."), "Built.");
  await run().order({ type: "message", text: "Plan it" });
  const plan = await sayso.card("plan");
  expect(plan.body.leadsTo).toContain("Edits and commands ask");
  await sayso.phone.answer(plan, "approve");
  await sayso.phone.answer(await sayso.card("command"), "allow");
  const edit = await sayso.card("edit");
  expect(edit.run).toMatchObject({ mode: "build (Sayso asks first)", child: "Edit" });
  expect(existsSync(inProject("asked.txt"))).toBe(false);
  await sayso.phone.answer(edit, "allow");
  await run().ended("Built.");
  expect(existsSync(inProject("asked.txt"))).toBe(true);
  expect((await run().view()).nearestMode).toBe("default");

  await opencode.finished();
  await opencode.pickAgent("Build");
  await opencode.begin(write("unasked.txt"), "Written.");
  await run().ended("Written.");
  expect([existsSync(inProject("unasked.txt")), (await run().view()).nearestMode]).toEqual([true, "auto"]);
});

test("straight after --continue, a message joins the conversation", async () => {
  const earlier = await run().view();
  await opencode.terminal.close();
  const terminal = await startTerminal(sandbox, "opencode", ["--continue"]);
  await terminal.shows("Written.", 110_000);
  const continued = watchRun(sayso.desktop, ({ id, session }) => id !== earlier.id && session === earlier.session);
  opencode.model.script("Go on", "Going on.");
  expect(await continued.order({ type: "message", text: "Go on" })).toMatchObject({ state: "delivered" });
  await terminal.shows("Going on.");
  expect(opencode.model.userTexts()).toContain("Task 1.");
});
