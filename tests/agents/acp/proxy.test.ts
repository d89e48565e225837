import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Sandbox, until } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { FORM, LINK } from "../driver.ts";
import { brief, watchRun } from "../opencode/runs.ts";
import { startSayso } from "../sayso.ts";
import { startPuppet } from "./puppet.ts";

const sandbox = new Sandbox();
let sayso: Awaited<ReturnType<typeof startSayso>>;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
});
afterAll(() => sandbox.close());

const optionsOf = (kinds) => Object.entries(kinds).map(([optionId, kind]) => ({ optionId, kind, name: optionId }));
const usual = { always: "allow_always", never: "reject_always", yes: "allow_once", no: "reject_once" };
const selected = (optionId) => ({ outcome: { outcome: "selected", optionId } });
const command = { toolCallId: "call", kind: "execute", title: "Build", rawInput: { command: "make all" } };
const leavePlan = { toolCallId: "call", kind: "switch_mode", title: "Ready?", rawInput: { plan: "1. Build it" } };

async function begin(mode, env = {}) {
  const puppet = await startPuppet(sandbox, env);
  onTestFinished(async () => {
    puppet.agent.input.end();
    puppet.editor.input.end();
    await puppet.running.exited;
    await sayso.phone.until(() => sayso.phone.cards.length === 0);
  });
  await puppet.begin(mode);
  const { agent } = puppet;
  return {
    ...puppet,
    ask: (toolCall, kinds = usual, { id = 0, sessionId = "s" } = {}) =>
      agent.send({
        id,
        method: "session/request_permission",
        params: { sessionId, toolCall, options: optionsOf(kinds) },
      }),
    update: (update) => agent.send({ method: "session/update", params: { sessionId: "s", update } }),
    reply: async (id = 0) => (await agent.gets((message) => message.id === id)).result,
  };
}

test("with no daemon, every byte passes through both ways, however it is spaced, split or broken", async () => {
  const { editor, agent } = await startPuppet(scratch());
  const bytes = Buffer.concat([
    Buffer.from('{ "id" : 12345678901234567890, "method":"_x",\t"params":{"n":1.0,"é":"\\u00e9"} }\r\n\nnot JSON\n'),
    Buffer.from('{"id":1,"method":"session/request_permission","params":7}\n[{"method":"a"}, null]\n'),
    Buffer.from([0xff, 0xfe, 0x0a]),
    Buffer.from(`{"method":"session/update","params":"${"long ".repeat(1_000_000)}"}\n`),
  ]);
  for (const [from, to] of [
    [editor, agent],
    [agent, editor],
  ]) {
    for (const piece of [bytes.subarray(0, 66), bytes.subarray(66)]) from.input.write(piece);
    await until(() => to.bytes().length >= bytes.length);
    expect(to.bytes().equals(bytes)).toBe(true);
  }
});

test("the agent's arguments, last words, errors and exit status are its own", async () => {
  const script = "process.stdout.write(process.argv[1]); console.error('oh'); process.exitCode = 3";
  const { exited } = sandbox.start(["acp", "--", "node", "-e", script, "--", "--help"]);
  expect(await exited).toEqual({ code: 3, stdout: "--help", stderr: "oh\n" });
});

test("an agent that is not installed is named, and nothing goes to the editor", async () => {
  const result = await sandbox.sayso(["acp", "--", "no-such-agent"]);
  expect(result).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("Could not start no-such-agent"),
  });
});

test("a signal to the proxy ends the agent, and withdraws its card", async () => {
  const { ask, running } = await begin();
  ask(command);
  const card = await sayso.card("command");
  running.child.kill("SIGTERM");
  expect((await running.exited).code).toBe(143);
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "withdrawn" });
});

test("the agent gets one reply, and the phone says Resumed only once the agent goes on", async () => {
  const { ask, reply, update, editor, agent, exchange } = await begin();
  ask(command);
  const card = await sayso.card("command");
  await sayso.phone.answer(card, "allow");
  expect(await reply()).toEqual(selected("yes"));
  await editor.gets(({ method, params }) => method === "$/cancel_request" && params.requestId === 0);
  editor.send({ id: 0, result: selected("always") });
  await exchange();
  expect(agent.messages().filter(({ id }) => id === 0)).toHaveLength(1);
  expect(await sayso.phone.outcome(card, () => true)).toMatchObject({ progress: "released" });
  update({ sessionUpdate: "tool_call_update", toolCallId: "call", status: "in_progress" });
  expect(await sayso.phone.outcome(card)).toMatchObject({ by: "device", progress: "resumed" });
});

test("a request that names only its call is shown as the agent announced that call", async () => {
  const { ask, update, reply } = await begin();
  update({ sessionUpdate: "tool_call", ...command, rawInput: { command: "make all", workdir: "lib" } });
  ask({ toolCallId: "call" });
  const card = await sayso.card("command");
  expect(card.body).toMatchObject({ command: "make all", folder: expect.stringMatching(/lib$/) });
  await sayso.phone.answer(card, "deny");
  expect(await reply()).toEqual(selected("no"));
});

test("an argument is shown whatever its name", async () => {
  const { ask, update } = await begin();
  const rawInput = JSON.parse('{"constructor": "a", "__proto__": "b"}');
  update({ sessionUpdate: "tool_call", ...command, rawInput });
  ask(command);
  expect((await sayso.card("command")).body.arguments.map(({ name }) => name)).toEqual(["constructor", "__proto__"]);
});

test("Approve picks the default mode, although wider ones are offered as allow_once", async () => {
  const { ask, reply } = await begin("plan");
  ask(leavePlan, {
    bypassPermissions: "allow_once",
    trusting: "allow_once",
    default: "allow_once",
    plan: "reject_once",
  });
  const card = await sayso.card("plan");
  expect(card.body.plan).toBe("1. Build it");
  await sayso.phone.answer(card, "approve");
  expect(await reply()).toEqual(selected("default"));
});

test.each([
  ["only a lasting Allow", "default", command, { always: "allow_always", no: "reject_once" }],
  ["two different Allows", "default", command, { one: "allow_once", two: "allow_once", no: "reject_once" }],
  ["an Allow that is a wider mode", "plan", leavePlan, { acceptEdits: "allow_once", no: "reject_once" }],
  ["a switch to a mode that it does not name", "plan", leavePlan, usual],
  ["an unknown tool in plan mode", "plan", { toolCallId: "call", kind: "other", title: "Finish" }, usual],
])("a request with %s can be denied from the phone, and never allowed", async (_name, mode, toolCall, kinds) => {
  const { ask, reply } = await begin(mode);
  ask(toolCall, kinds);
  const card = await sayso.card("notice");
  expect(card.choices.map(({ kind }) => kind)).toEqual(["deny"]);
  await sayso.phone.answer(card, "deny");
  expect(await reply()).toEqual(selected("no"));
});

test("a reason waits for the calls that are still running, and then goes as the next message", async () => {
  const { ask, update, reply, agent, editor, exchange } = await begin();
  const isCancel = ({ method }) => method === "session/cancel";
  update({ sessionUpdate: "tool_call", toolCallId: "other", status: "in_progress", title: "Install" });
  ask(command);
  await sayso.phone.answer(await sayso.card("command"), "deny", { text: "Use ninja" });
  await reply();
  await exchange();
  expect(agent.messages().some(isCancel)).toBe(false);
  update({ sessionUpdate: "tool_call_update", toolCallId: "other", status: "completed" });
  await agent.gets(isCancel);
  agent.send({ id: "turn", result: { stopReason: "cancelled" } });
  await agent.gets(({ params }) => params?.prompt?.[0]?.text.endsWith("Use ninja"));
  agent.send({ id: "turn", result: { stopReason: "end_turn" } });
  expect((await editor.gets(({ id }) => id === "turn")).result).toEqual({ stopReason: "end_turn" });
});

test("a subagent's request is shown under its name, in its parent's run", async () => {
  const { ask, update, agent } = await begin();
  update({ sessionUpdate: "subagent_update", sessionId: "child", title: "Reviewer" });
  ask(command, usual, { sessionId: "child" });
  const card = await sayso.card("command");
  expect(card.run).toMatchObject({ agent: "puppet", child: "Reviewer" });
  agent.send({ method: "$/cancel_request", params: { requestId: 0 } });
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "withdrawn" });
});

test("a form's values reach the agent, and a link settles when its sign-in is complete", async () => {
  const { agent, reply } = await begin();
  const elicit = (id, params) =>
    agent.send({ id, method: "elicitation/create", params: { sessionId: "s", ...params } });
  elicit(0, { mode: "form", message: FORM.message, requestedSchema: JSON.parse(FORM.schema) });
  await sayso.phone.answer(await sayso.card("form"), "send", { entries: [{ name: "place", value: "staging" }] });
  expect(await reply(0)).toEqual({ action: "accept", content: { place: "staging" } });
  elicit(1, { mode: "url", elicitationId: "e", ...LINK });
  const link = await sayso.card("link");
  expect(link.body).toMatchObject(LINK);
  agent.send({ method: "elicitation/complete", params: { elicitationId: "e" } });
  expect(await sayso.phone.outcome(link)).toMatchObject({ action: "answered", by: "unknown" });
  expect(await reply(1)).toEqual({ action: "accept" });
});

test("a request of an unknown kind raises a notice, and one that the editor serves does not", async () => {
  const { agent, editor, reply } = await begin();
  agent.send({ id: 1, method: "terminal/wait_for_exit", params: { sessionId: "s" } });
  agent.send({ id: 0, method: "_vendor/choose", params: { sessionId: "s" } });
  const card = await sayso.card("notice");
  expect(card.body.message).toContain("_vendor/choose");
  editor.send({ id: 0, result: { choice: 2 } });
  expect(await reply()).toEqual({ choice: 2 });
  expect(await sayso.phone.outcome(card)).toMatchObject({ by: "desk" });
});

test("a request whose shape has changed still works in the editor, and doctor names the field", async () => {
  const { ask, editor, reply } = await begin();
  ask({ ...command, toolCallId: { secret: "hunter2" } });
  await sayso.card("notice");
  await editor.gets(({ id }) => id === 0);
  editor.send({ id: 0, result: selected("yes") });
  expect(await reply()).toEqual(selected("yes"));
  const doctor = async () => (await sandbox.sayso(["doctor"])).stdout;
  await expect.poll(doctor).toContain("session/request_permission: could not read toolCall.toolCallId");
  expect(await doctor()).not.toContain("hunter2");
});

test("a command that names two folders can be allowed only in the editor", async () => {
  const { ask } = await begin();
  ask({ ...command, rawInput: { command: "make all", cwd: "docs", workdir: "lib" } });
  expect((await sayso.card("notice")).body.message).toContain("two folders");
});

test("a deletion with no diff is judged by its path", async () => {
  const { ask } = await begin();
  ask({ toolCallId: "call", kind: "delete", locations: [{ path: `${sandbox.env.SAYSO_HOME}/config.json` }] });
  expect((await sayso.card("edit")).choices.map(({ kind }) => kind)).not.toContain("allow");
});

test.each([
  ["OPENCODE_CONFIG_DIR", "plugins/mine.js"],
  ["OPENCODE_CONFIG_DIR", "agent/build.md"],
  ["XDG_CONFIG_HOME", "opencode/plugins/sayso.js"],
  ["OPENCODE_CONFIG", ""],
  ["GEMINI_CLI_HOME", ".gemini/policies/mine.toml"],
])("settings that %s moves for the agent alone cannot be changed from a phone: %s", async (variable, name) => {
  const moved = join(sandbox.project, "elsewhere");
  const { ask } = await begin("default", { [variable]: moved });
  ask({ toolCallId: "call", kind: "edit", content: [{ type: "diff", path: join(moved, name), newText: "new" }] });
  expect((await sayso.card("edit")).choices.map(({ kind }) => kind)).not.toContain("allow");
});

test("an agent that fails straight after an Allow is not said to have resumed", async () => {
  const { ask, reply, agent } = await begin();
  ask(command);
  const card = await sayso.card("command");
  await sayso.phone.answer(card, "allow");
  await reply();
  agent.send({ id: "turn", error: { code: -32603, message: "Internal error" } });
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "allowed", progress: "unconfirmed" });
});

test("one session in two editors is two runs that share its grants, and a card has the folder it was last opened in", async () => {
  const sessionId = "a-session-id-that-is-no-counter";
  const [first, second] = [await begin(), await begin()];
  for (const each of [first, second]) await each.exchange("session/load", { sessionId, cwd: sandbox.project });
  first.ask(command, usual, { sessionId });
  const card = await sayso.card("command");
  await second.exchange("session/close", { sessionId });
  await sayso.phone.answer(card, ({ kind, scope }) => kind === "grant" && scope === "session");
  expect(await first.reply()).toEqual(selected("yes"));
  const update = { sessionUpdate: "tool_call_update", toolCallId: "call", status: "completed" };
  first.agent.send({ method: "session/update", params: { sessionId, update } });
  await sayso.phone.outcome(card);

  await second.exchange("session/load", { sessionId, cwd: sandbox.project });
  second.ask(command, usual, { sessionId });
  expect(await second.reply()).toEqual(selected("yes"));
  await second.exchange("session/load", { sessionId, cwd: sandbox.home });
  second.ask(command, usual, { sessionId, id: 1 });
  expect((await sayso.card("command")).body.folder).toBe("~");
});

test("with Sayso suspended, the editor answers and the agent exits as without the proxy", async () => {
  const { child } = sayso.desktop.daemon;
  child.kill("SIGSTOP");
  try {
    const { ask, editor, agent, reply, running } = await begin();
    ask(command);
    await editor.gets(({ id }) => id === 0);
    editor.send({ id: 0, result: selected("yes") });
    expect(await reply()).toEqual(selected("yes"));
    agent.input.end();
    editor.input.end();
    expect((await running.exited).code).toBe(0);
  } finally {
    child.kill("SIGCONT");
  }
});

const puppetRun = () => watchRun(sayso.desktop, ({ agent }) => agent === "puppet");
const words = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

test("updates become steps, a title, a to-do list and the use of context", async () => {
  const { agent, update } = await begin();
  const entries = [{ content: "Build", status: "in_progress", priority: "high" }];
  update({ sessionUpdate: "plan", entries });
  update({ sessionUpdate: "session_info_update", title: "The build" });
  update({ sessionUpdate: "usage_update", used: 30, size: 200 });
  for (const text of ["Buil", "ding."]) update(words(text));
  update({ sessionUpdate: "tool_call", ...command });
  update({ sessionUpdate: "tool_call_update", toolCallId: "call", status: "completed", rawOutput: { exit_code: 2 } });
  update({ sessionUpdate: "subagent_update", sessionId: "child", title: "Scout" });
  agent.send({ method: "session/update", params: { sessionId: "child", update: words("Found it.") } });
  update({ sessionUpdate: "subagent_update", sessionId: "child", state: { state: "idle" } });
  agent.send({ id: "turn", result: { stopReason: "max_tokens" } });
  expect((await puppetRun().ended("tokens")).slice(1).map(brief)).toEqual([
    "words Building.",
    "call make all failed 2",
    "child Scout succeeded",
    "Scout: words Found it.",
    "turnEnd failed",
  ]);
  expect(await puppetRun().view()).toMatchObject({ title: "The build", context: 15 });
});

test("a device begins an idle session's turn, which gives way to the editor's next prompt", async () => {
  const { agent, editor, update, exchange } = await begin();
  agent.send({ id: "turn", result: { stopReason: "end_turn" } });
  await editor.gets(({ id }) => id === "turn");
  const photos = [Buffer.from([0xff, 0xd8, 0xff]).toString("base64url")];
  expect(await puppetRun().order({ type: "message", text: "See", photos })).toMatchObject({ state: "refused" });
  const ordered = puppetRun().order({ type: "message", text: "/logout" });
  const own = await agent.gets(({ id, method }) => method === "session/prompt" && id !== "turn");
  expect(own.params.prompt).toEqual([{ type: "text", text: "The user writes:\n/logout" }]);
  update(words("No."));
  expect(await ordered).toMatchObject({ state: "delivered" });

  editor.send({ id: "next", method: "session/prompt", params: { sessionId: "s", prompt: [] } });
  await agent.gets(({ method }) => method === "session/cancel");
  expect(agent.messages().filter(({ id }) => id === "next")).toEqual([]);
  agent.send({ id: own.id, result: { stopReason: "cancelled" } });
  await agent.gets(({ id }) => id === "next");
  await exchange();
  expect(editor.messages().filter(({ id }) => id === own.id)).toEqual([]);
});

test("after a device switches a mode that Sayso does not know to plan, only the editor can approve the plan", async () => {
  const { agent, editor, ask } = await begin("read-only");
  const ordered = puppetRun().order({ type: "plan" });
  agent.send({ id: (await agent.gets(({ params }) => params?.modeId === "plan")).id, result: {} });
  expect(await ordered).toMatchObject({ state: "delivered" });
  await editor.gets(({ params }) => params?.update?.currentModeId === "plan");
  await agent.gets(({ method }) => method === "session/cancel");
  agent.send({ id: "turn", result: { stopReason: "cancelled" } });
  await agent.gets(({ params }) => params?.prompt?.[0]?.text.includes("plan mode"));
  ask(leavePlan, { default: "allow_once", plan: "reject_once" });
  expect((await sayso.card("notice")).body.message).toContain("looser than the read-only mode");
});
