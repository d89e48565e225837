import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import * as v from "valibot";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { nodeRuleCheck } from "../../../desktop/agents/core/node-rules.ts";
import { modeOf } from "../../../desktop/agents/opencode/permissions.ts";
import { applyTrimmedDiff } from "../../../desktop/agents/opencode/plugin/changes.ts";
import { Guard } from "../../../desktop/agents/opencode/plugin/guard.ts";
import { Instance } from "../../../desktop/agents/opencode/plugin/instance.ts";
import { EventQueue } from "../../../desktop/agents/opencode/plugin/queue.ts";
import { Server } from "../../../desktop/agents/opencode/plugin/server.ts";
import { methods } from "../../../shared/socket.ts";
import { mangled } from "../../support/mangle.ts";
import { recordingCaller } from "../../support/recording-caller.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { startSayso } from "../sayso.ts";
import { brief, watchRun } from "./runs.ts";

const rule = (permission, action, pattern = "*") => ({ permission, pattern, action });
const stock = [rule("*", "allow"), rule("external_directory", "ask")];
const asking = [...stock, rule("bash", "ask"), rule("edit", "ask")];
const origin = { id: "request", sessionID: "s", tool: { callID: "call" } };
const permission = (name, metadata = {}) => ({
  type: "permission.asked",
  properties: { ...origin, permission: name, patterns: ["a"], metadata },
});
const question = (text) => ({
  type: "question.asked",
  properties: {
    ...origin,
    questions: [{ question: text, options: [{ label: "Yes" }, { label: "No" }], custom: false }],
  },
});
const planExit = question("Plan at plan.md is complete. Would you like to switch to the build agent and start?");

/** The plugin's core, for events that the installed opencode cannot be made to send. `posts` holds what it answers. */
function plugin(caller, directory, { rules = asking, status = 200 } = {}) {
  const posts = [];
  const request = async ({ method, url, body }) => {
    if (method === "POST") posts.push({ url, body });
    const data =
      url === "/agent"
        ? [{ name: "build", permission: rules }]
        : { id: "s", directory: "/where/it/began", title: "Work", agent: "build" };
    const code = method === "POST" ? status : 200;
    return { data, response: { ok: code === 200, status: code } };
  };
  const options = { directory, worktree: directory, promptsGoTo: "terminal" };
  return { instance: new Instance(caller, new Server({ request }), options), posts };
}

const sandbox = new Sandbox();
let sayso: Awaited<ReturnType<typeof startSayso>>;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
});
afterAll(() => sandbox.close());

function withSayso(options) {
  const { instance, posts } = plugin(sayso.desktop.client, sandbox.project, options);
  onTestFinished(async () => {
    await instance.sessions.closeAll();
    await expect.poll(sayso.runs).toEqual([]);
    await sayso.phone.until(() => sayso.phone.cards.length === 0);
  });
  return { ...sayso, instance, posts };
}

const replied = (reply) => ({
  type: "permission.replied",
  properties: { sessionID: "s", requestID: "request", reply },
});

test("a request of an unknown kind, or whose shape has changed, raises a notice and is left to the terminal", async () => {
  const { instance, posts, card, phone, desktop } = withSayso();
  await instance.handle({ type: "form.asked", properties: { id: "form", sessionID: "s" } });
  expect((await card("notice")).body.message).toContain("form.asked");
  await instance.handle({
    type: "permission.asked",
    properties: { ...origin, permission: ["hunter2"], patterns: [], metadata: {} },
  });
  const changed = await card("notice");
  await instance.handle(replied("once"));
  expect(await phone.outcome(changed)).toMatchObject({ by: "desk" });
  expect(posts).toEqual([]);
  const unreadable = async () => (await desktop.client.call("status", {})).unreadable;
  await expect
    .poll(unreadable)
    .toMatchObject([{ agent: "opencode", problem: "permission.asked: could not read properties.permission" }]);
});

test("an Allow that opencode turns away as late is reported as the desk's answer", async () => {
  const { instance, posts, card, phone } = withSayso({ status: 404 });
  instance.calls.set("call", { tool: "bash", args: { command: "make" } });
  await instance.handle(permission("bash"));
  const asked = await card("command");
  await phone.answer(asked, "allow");
  await expect.poll(() => posts).toHaveLength(1);
  await instance.handle(replied("reject"));
  expect(await phone.outcome(asked)).toMatchObject({ action: "denied", by: "desk" });
});

test("one conversation in two terminals is two runs, and each card has the folder that its call runs in", async () => {
  const { instance, card, phone, desktop } = withSayso();
  const other = plugin(desktop.client, sandbox.home).instance;
  const cards = [];
  for (const each of [instance, other]) {
    each.calls.set("call", { tool: "bash", args: { command: "make" } });
    await each.handle(permission("bash"));
    cards.push(await card("command"));
  }
  expect(cards.map(({ body }) => body.folder)).toEqual(["~/project", "~"]);
  await other.sessions.closeAll();
  expect(await phone.outcome(cards[1])).toMatchObject({ action: "withdrawn" });
  await phone.answer(cards[0], "allow");
  expect(await phone.outcome(cards[0])).toMatchObject({ action: "allowed", progress: "resumed" });
});

test("a prompt that the terminal approves automatically does not count as the answer to an Ask rule", async () => {
  const { instance, card, phone, desktop } = withSayso();
  await sandbox.sayso(["rules", "add", "ask", "--command", "deploy"]);
  const guard = new Guard(
    instance,
    nodeRuleCheck(desktop.home, () => sandbox.project),
  );
  const call = {
    tool: "bash",
    args: { command: "deploy" },
    sessionID: "s",
    callID: "call",
    ended: new AbortController(),
  };
  await guard.beforeCall(call);
  const starting = expect(guard.beforeCommand({ ...call, prompt: { at: Date.now() } })).rejects.toThrow("denied");
  await phone.answer(await card("command"), "deny");
  await starting;
});

test("a long wait to try the model again raises a notice, until the model responds", async () => {
  const { instance, card, phone } = withSayso();
  await instance.sessions.open("s");
  const status = { type: "retry", message: "Usage limit reached", next: Date.now() + 3_600_000 };
  await instance.handle({ type: "session.status", properties: { sessionID: "s", status } });
  const notice = await card("notice");
  expect(notice.body.message).toBe("Usage limit reached");
  await instance.handle({ type: "message.part.updated", properties: { part: { sessionID: "s", type: "step-start" } } });
  expect(await phone.outcome(notice)).toMatchObject({ action: "withdrawn" });
});

test("short waits to try the model again raise a notice once they have gone on", async () => {
  const { instance, card } = withSayso();
  await instance.sessions.open("s");
  const status = { type: "retry", message: "Cannot connect", next: Date.now() + 2000 };
  await instance.handle({ type: "session.status", properties: { sessionID: "s", status } });
  expect((await card("notice")).body.message).toBe("Cannot connect");
});

/** The events of a turn whose one step is aborted, up to opencode's first word that the session is idle. */
async function abortedTurn() {
  const sayso = withSayso();
  const send = (type, properties) => sayso.instance.handle({ type, properties: { sessionID: "s", ...properties } });
  const status = (type) => send("session.status", { status: { type } });
  const step = (id, completed) =>
    send("message.updated", { info: { role: "assistant", id, sessionID: "s", time: { completed } } });
  async function say(text) {
    for (const time of [{}, { end: 1 }])
      await send("message.part.updated", { part: { id: text, sessionID: "s", type: "text", text, time } });
  }
  await sayso.instance.sessions.open("s");
  await status("busy");
  await step("first");
  sayso.instance.sessions.of("s").run.turn.wasStopped = true;
  await send("session.error", { error: { name: "MessageAbortedError" } });
  await status("idle");
  return { ...sayso, status, step, say, run: watchRun(sayso.desktop) };
}

test("a stopped turn ends only once opencode has wound it down", async () => {
  const { status, step, say, run } = await abortedTurn();
  await say("Half a sent");
  await step("first", 2);
  await status("idle");
  expect((await run.ended("Half a sent")).map(brief)).toEqual(["words Half a sent", "turnEnd stopped"]);
});

test("a stopped turn's late end takes down no card of the turn after it", async () => {
  const { instance, status, step, say, card, phone, run } = await abortedTurn();
  await status("busy");
  await step("second");
  instance.calls.set("call", { tool: "bash", args: { command: "make" } });
  await instance.handle(permission("bash"));
  const asked = await card("command");
  await step("first", 2);
  await status("idle");
  await phone.answer(asked, "allow");
  expect(await phone.outcome(asked)).toMatchObject({ action: "allowed", progress: "resumed" });
  await say("Made.");
  await step("second", 3);
  await status("idle");
  expect((await run.ended("Made.")).at(-1).result).toBe("finished");
});

test("a turn that began while a stopped one wound down ends, even if no late end comes", async () => {
  const { status, step, say, run } = await abortedTurn();
  await status("busy");
  await step("second");
  await step("first", 2);
  await say("Made.");
  await step("second", 3);
  await status("idle");
  expect((await run.ended("Made.")).at(-1).result).toBe("finished");
});

test("a prompt that overtakes the announcement of its call waits for it, and never behind its own answer", async () => {
  const handled = [];
  const queue = new EventQueue((problem) => handled.push(problem));
  const part = { type: "tool", id: "part", callID: "call", tool: "bash", state: { status: "running" } };
  const announced = { type: "message.part.updated", properties: { part } };
  const later = { type: "question.asked", properties: { tool: { callID: "other" } } };
  for (const event of [permission("bash"), announced, later, replied("once")])
    queue.addEvent(event, async () => void handled.push(event.type));
  await queue.drained();
  expect(handled).toEqual(["message.part.updated", "permission.asked", "question.asked", "permission.replied"]);
});

test("an argument is shown whatever its name", async () => {
  const { instance, card } = withSayso();
  instance.calls.set("call", { tool: "deploy", args: JSON.parse('{"constructor": "a", "__proto__": "b"}') });
  await instance.handle(permission("deploy"));
  expect((await card("tool")).body.arguments.map(({ name }) => name)).toEqual(["constructor", "__proto__"]);
});

test("a patch shows each file that it changes, moves or deletes", async () => {
  const { instance, card } = withSayso();
  const [kept, gone, movePath] = ["kept", "gone", "moved"].map((name) => join(sandbox.project, name));
  for (const path of [kept, gone]) writeFileSync(path, "  old\n");
  const files = [
    { filePath: kept, type: "move", movePath, patch: "@@ -1,1 +1,1 @@\n-old\n+new\n" },
    { filePath: gone, type: "delete", patch: "" },
  ];
  instance.calls.set("call", { tool: "apply_patch", args: {} });
  await instance.handle(permission("edit", { files }));
  expect((await card("edit")).body.files).toMatchObject([
    { path: "kept", movedTo: "moved", hunks: [{ lines: ["-  old", "+  new"] }] },
    { path: "gone", status: "deleted" },
  ]);
});

test.each([
  [
    "says what the build agent does unasked",
    stock,
    { kind: "plan", leadsTo: expect.stringContaining("commands and edits unasked") },
  ],
  ["cannot be approved into a build agent that asks about nothing", [rule("*", "allow")], { kind: "notice" }],
])("a plan %s", async (_name, rules, body) => {
  const { instance, card } = withSayso({ rules });
  writeFileSync(join(sandbox.project, "plan.md"), "1. Build it");
  instance.calls.set("call", { tool: "plan_exit", args: {} });
  await instance.handle(planExit);
  expect((await card(["plan", "notice"])).body).toMatchObject(body);
});

test.each([
  ["can be approved back into the agent that the desk left", asking, "plan"],
  [
    "cannot be approved into a looser agent than the desk left",
    [...asking, rule("bash", "deny", "git push *")],
    "notice",
  ],
])("after a device's Switch to plan, the plan %s", async (_name, rules, kind) => {
  const { instance, card } = withSayso();
  writeFileSync(join(sandbox.project, "plan.md"), "1. Build it");
  (await instance.sessions.open("s")).planOrder = { at: Date.now(), rules };
  instance.calls.set("call", { tool: "plan_exit", args: {} });
  await instance.handle(planExit);
  expect((await card(["plan", "notice"])).body.kind).toBe(kind);
});

test("an agent's mode is as loose as its rules are", () => {
  const modes = [asking, [...stock, rule("bash", "ask")], stock, [rule("*", "allow")]].map(
    (rules) => modeOf("build", rules).mode,
  );
  expect(modes).toEqual(["default", "acceptEdits", "auto", "bypassPermissions"]);
});

test("a diff that has lost its shared indentation fits the file again", () => {
  const line = fc
    .tuple(fc.constantFrom("", "  ", "\t"), fc.constantFrom("a", "b", "-- c", "++ d"))
    .map((parts) => parts.join(""));
  const lines = fc.array(fc.oneof(line, fc.constant("")), { maxLength: 14 });
  const property = fc.property(fc.constantFrom(" ", "    ", "\t"), lines, lines, (margin, ...versions) => {
    const [before, after] = versions.map((each) =>
      ["first", ...each].map((text) => `${text && margin}${text}\n`).join(""),
    );
    const trimmed = createTwoFilesPatch("a", "a", before, after).replace(new RegExp(`^([ +-])${margin}`, "gm"), "$1");
    const written = createTwoFilesPatch("a", "a", before, after).match(/(?<=^\+(?!\+\+ a)).*/gm) ?? [];
    expect(applyTrimmedDiff(trimmed, before, written)).toBe(after);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

/** Plays requests with one field mangled, where each gets this decision, and gives all that opencode was sent. */
async function postsGiven(decision) {
  const samples = [
    { call: { tool: "bash", args: { command: "ls", workdir: "lib", description: "Look" } }, event: permission("bash") },
    {
      call: { tool: "edit", args: { filePath: "/app/a" } },
      event: permission("edit", { filepath: "/app/a", diff: "@@ -1 +1 @@\n-a\n+b" }),
    },
    {
      call: { tool: "apply_patch", args: {} },
      event: permission("edit", { files: [{ filePath: "/app/a", type: "add", patch: "" }] }),
    },
    { call: { tool: "question", args: {} }, event: question("Well?") },
    { call: { tool: "plan_exit", args: {} }, event: planExit },
    { event: { type: "session.status", properties: { sessionID: "s", status: { type: "idle" } } } },
    { event: replied("once") },
  ];
  const damaged = fc
    .oneof(...samples.map(mangled))
    .filter((sample) => sample && typeof (sample.call?.tool ?? "") === "string");
  const all = [];
  const property = fc.asyncProperty(damaged, async ({ call, event }) => {
    const caller = recordingCaller(decision);
    const { instance, posts } = plugin(caller, "/app");
    if (call?.tool) instance.calls.set("call", call);
    await instance.handle(event);
    await tick();
    await instance.sessions.closeAll();
    for (const { method, params } of caller.sent) v.parse(methods[method], params);
    all.push(...posts);
  });
  await fc.assert(property, { seed: 5, numRuns: 1000 });
  return new Set(all.map(({ body }) => body?.reply ?? body?.answers ?? "dismiss"));
}

test("however an event is malformed, only an Allow allows, and only once", async () => {
  expect(await postsGiven({ kind: "none", reason: "No answer." })).toEqual(new Set());
  expect(await postsGiven({ kind: "deny" })).toEqual(new Set(["reject", "dismiss"]));
  expect(await postsGiven({ kind: "allow" })).toEqual(new Set(["once", "dismiss"]));
});
