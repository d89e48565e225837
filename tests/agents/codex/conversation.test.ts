import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { COMMAND_PROMPT, PLAN_PROMPT } from "./launch.ts";
import { escalate, proposal } from "./model.ts";
import { tappedCodex } from "./tapped.ts";

const stage = tappedCodex();
const receives = (text) => expect.poll(stage.model.received).toContain(text);
const { openDesk, shows } = stage;

describe("sessions", () => {
  test("a card names the branch and the folder as they are when it is raised, in the middle of a turn too", async () => {
    const desk = await openDesk();
    const other = join(stage.sandbox.folder, "other");
    const git = (...words) => execFileSync("git", ["-C", other, ...words], { env: stage.sandbox.env });
    mkdirSync(other);
    git("init", "--quiet", "--initial-branch", "before");
    await stage.ask("thread/settings/update", { threadId: desk.threadId, cwd: other });
    await desk.begin(escalate("touch first.txt"), escalate("touch second.txt"));
    const first = await stage.sayso.card("command");
    expect(first.run).toMatchObject({ project: "other", branch: "before" });
    git("switch", "--quiet", "--create", "after");
    await stage.phone.answer(first, "deny");
    const second = await stage.sayso.card("command");
    expect(second.run).toMatchObject({ project: "other", branch: "after" });
    await stage.phone.answer(second, "deny");
  });

  test("a conversation in two terminals has one card, which stays when one of them quits", async () => {
    const first = await openDesk();
    await first.begin("Opened.");
    await first.finished();
    const second = await openDesk("resume", first.threadId);
    await second.begin(escalate("touch shared.txt"));
    const card = await stage.sayso.card("command");
    await first.terminal.shows(COMMAND_PROMPT);
    await first.terminal.close();
    expect((await stage.sandbox.json("status")).waiting.filter(({ line }) => line.includes("shared"))).toHaveLength(1);
    await stage.phone.answer(card, "allow");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "allowed", progress: "resumed" });
    await second.terminal.hides(COMMAND_PROMPT);
    await expect.poll(() => stage.exists("shared.txt")).toBe(true);
  });
});

describe("plans", () => {
  async function propose(plan, ...steps) {
    await stage.desk.enterPlanMode();
    await stage.desk.begin(proposal(plan), ...steps);
    await stage.desk.terminal.shows(PLAN_PROMPT);
    return stage.sayso.card("plan");
  }

  test("Edit starts the edited plan once, with the settings and the effort from before the plan", async () => {
    const before = await stage.desk.settings();
    const card = await propose("1. Paint it red");
    expect(card.body.leadsTo).toContain("read-only, on-request");
    expect(await stage.desk.settings()).toMatchObject({ mode: "plan", reasoningEffort: "medium" });
    await stage.phone.answer(card, "edit", { text: "1. Paint it blue" });
    await receives("1. Paint it blue");
    await stage.desk.finished();
    expect(await stage.desk.settings()).toEqual({ ...before, reasoningEffort: "high" });
    expect(stage.tap.sent.filter(({ params }) => params?.collaborationMode)).toHaveLength(1);
  });

  test("the card warns of the terminal's popup, which Approve does leave open", async () => {
    const card = await propose("1. Paint it pink");
    expect(card.body.leadsTo).toMatch(/Implement this plan\?.*Esc/);
    await stage.phone.answer(card, "approve");
    await receives("Implement the plan.");
    await stage.desk.terminal.shows(/› Implement the plan\.[^›]*Done[^›]*Implement this plan\?/);
  });

  test("Cancel keeps Plan mode and starts nothing", async () => {
    const card = await propose("1. Paint it green");
    const before = stage.tap.sent.length;
    await stage.phone.answer(card, "cancel");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "cancelled" });
    expect(await stage.desk.settings()).toMatchObject({ mode: "plan" });
    expect(stage.tap.sent.slice(before).map(({ method }) => method)).not.toContain("turn/start");
  });

  test("a plan that is approved at the desk settles the phone's card", async () => {
    const card = await propose("1. Paint it black");
    await stage.desk.terminal.press("Enter");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "approved", by: "desk" });
  });

  test("a plan that the desk takes into a fresh session settles its card, and no other plan's", async () => {
    const other = await propose("1. Paint it grey");
    const desk = await openDesk();
    await desk.enterPlanMode();
    await desk.begin(proposal("1. Paint it white"));
    const card = await stage.sayso.card("plan");
    await desk.terminal.shows(PLAN_PROMPT);
    await desk.terminal.press("Down");
    await desk.terminal.shows(/› 2\. Yes, clear context/);
    await desk.terminal.press("Enter");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "approved", by: "desk" });
    await stage.phone.answer(other, "cancel");
    expect(await stage.phone.outcome(other)).toMatchObject({ action: "cancelled", by: "device" });
    await stage.newThread();
  });
});

test("with no sandbox, only the desk can start a plan", async () => {
  const desk = await openDesk("--sandbox", "danger-full-access");
  await desk.enterPlanMode();
  await desk.begin(proposal("1. Do anything"));
  const notice = await stage.sayso.card("notice", ({ body }) => body.message.includes("1. Do anything"));
  expect(notice.choices).toMatchObject([{ kind: "dismiss" }]);
});

test("under the untrusted policy an allowed command gets past the sandbox with no second prompt, as its card says", async () => {
  const desk = await openDesk();
  const touch = { tool: "exec_command", input: { cmd: "touch escaped.txt" } };
  await desk.begin(touch, "The sandbox held.");
  await shows({ detail: "The sandbox held." }, desk);
  expect(stage.exists("escaped.txt")).toBe(false);
  await desk.finished();
  await stage.ask("thread/settings/update", { threadId: desk.threadId, approvalPolicy: "untrusted" });
  // Codex replies before it has made the change and told its clients.
  await shows({ mode: "read-only, untrusted" }, desk);
  await desk.begin(touch);
  const card = await stage.sayso.card("command");
  expect(card).toMatchObject({ leavesSandbox: true, run: { mode: "read-only, untrusted" } });
  await stage.phone.answer(card, "allow");
  await expect.poll(() => stage.exists("escaped.txt")).toBe(true);
});

test("a call that Codex's automatic reviewer refuses is logged as auto-denied", async () => {
  const desk = await openDesk("--approve-for-me");
  await desk.begin("Ready to review.");
  await shows({ detail: "Ready to review." }, desk);
  await desk.finished();
  await desk.begin(escalate("touch reviewed.txt"));
  const denial = { line: "touch reviewed.txt", action: "denied", by: "mode" };
  await expect.poll(() => stage.sandbox.json("log")).toContainEqual(expect.objectContaining(denial));
});

describe("with a newer model", () => {
  const questions = [{ title: "Which database?", options: ["Postgres", "SQLite"] }, { title: "Its name?" }];
  const replies = [
    { id: "0", picked: ["SQLite"] },
    { id: "1", picked: [], text: "orders" },
  ];

  test("questions asked in passing are answered while the turn goes on, and after it", async () => {
    const desk = await openDesk("--model", "gpt-6-sol");
    for (const during of [true, false]) {
      let finish: ((words: string) => void) | undefined;
      const work = () => (during ? new Promise((resolve) => (finish = resolve)) : "Over.");
      await desk.begin({ tool: "request_user_input_async", input: { questions } }, work);
      const card = await stage.sayso.card("question");
      expect(card.body.questions).toMatchObject([{ text: "Which database?" }, { text: "Its name?", options: [] }]);
      await (during ? desk.terminal.shows("2 questions") : desk.finished());
      // Codex shows the questions before it calls its model again.
      if (during) await expect.poll(() => finish).toBeDefined();
      await stage.phone.answer(card, "send", { replies });
      expect(await stage.phone.outcome(card)).toMatchObject({ action: "answered", by: "device" });
      finish?.("Over.");
      await receives('"answer":"SQLite","question":"Which database?"');
      await receives('"answer":"orders","question":"Its name?"');
      await desk.finished();
      expect(await desk.terminal.screen()).not.toContain("send_user_message_question_reply");
    }
  });

  test("a child's request comes under its name and its parent's run, and the parent gets a denial's reason", async () => {
    const desk = await openDesk("--model", "gpt-6-sol");
    stage.model.script("Write the child's file.", escalate("touch child.txt"));
    const input = { message: "Write the child's file.", task_name: "writer", fork_turns: "none" };
    await desk.begin({ namespace: "collaboration", tool: "spawn_agent", input });
    const card = await stage.sayso.card("command");
    expect(card.run).toMatchObject({ id: `codex:${desk.threadId}`, child: expect.stringMatching(/\w/) });
    await desk.terminal.shows(COMMAND_PROMPT);
    await stage.phone.answer(card, "deny", { text: "Leave that to me" });
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "denied", progress: "resumed" });
    // The message comes after the child's end is in its parent's history, as a person's would.
    const page = { threadId: desk.threadId, excludeTurns: true, initialTurnsPage: { limit: 1, itemsView: "full" } };
    const history = async () => JSON.stringify((await stage.ask("thread/resume", page)).initialTurnsPage);
    await expect.poll(history).toContain("subagent-completed");
    await stage.message("And?", desk);
    await receives(`${card.run.child} was denied: Leave that to me`);
    expect(stage.exists("child.txt")).toBe(false);
  });

  test("Deny and stop on a child's request ends its turn and its parent's", async () => {
    const desk = await openDesk("--model", "gpt-6-sol");
    stage.model.script("Ask twice.", escalate("touch once.txt"), escalate("touch twice.txt"));
    const input = { message: "Ask twice.", task_name: "asker", fork_turns: "none" };
    await desk.begin({ namespace: "collaboration", tool: "spawn_agent", input }, () => new Promise(() => {}));
    const card = await stage.sayso.card("command");
    await stage.phone.answer(card, "denyAndStop");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "denied", progress: "resumed" });
    await shows({ state: "stopped" }, desk);
    expect(stage.model.received()).not.toContain("rejected");
  });
});

test("the desk can answer a child's request too", async () => {
  const desk = await openDesk();
  stage.model.script("Write the other file.", escalate("touch other.txt"));
  await desk.begin({ namespace: "multi_agent_v1", tool: "spawn_agent", input: { message: "Write the other file." } });
  const card = await stage.sayso.card("command");
  await desk.terminal.shows(`Thread: ${card.run.child}`);
  await desk.terminal.press("y");
  expect(await stage.phone.outcome(card)).toMatchObject({ action: "allowed", by: "desk" });
  await expect.poll(() => stage.exists("other.txt")).toBe(true);
});
