import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";
import { agree, asks, choose, pointAt, reply, saysoOnTerminal } from "./desk.ts";

const sandbox = new Sandbox();
let desktop;
let phone;

beforeAll(async () => {
  desktop = await startDesktop(sandbox);
  phone = await pairPhone(desktop);
});
afterAll(() => sandbox.close());

/** Raises requests in order, and opens the inbox on them. */
async function openInbox(requests, env) {
  const run = desktop.run();
  onTestFinished(async () => {
    await desktop.client.call("run/end", { id: run.id });
    await phone.until(() => phone.cards.length === 0);
  });
  const askings = [];
  for (const request of requests) {
    askings.push(desktop.ask(request, run));
    await phone.until(() => phone.cards.length === askings.length);
  }
  const terminal = await saysoOnTerminal(sandbox, ["inbox"], { env, rows: 80 });
  return { terminal, askings, cards: phone.cards, decision: () => askings[0].resume() };
}

test("a command is shown whole with its flags, and Allow at the desk settles the phone's card", async () => {
  writeFileSync(join(sandbox.project, "notes.txt"), "mine");
  const command = `echo ${"long ".repeat(100)}&& rm notes.txt`;
  const { terminal, cards, decision } = await openInbox([{ kind: "command", tool: "Bash", command, says: "Tidy" }]);
  const screen = await asks(terminal, "Your answer");
  expect(screen).toContain(`│ ${command}`);
  expect(screen).toMatch(/The agent says\n│ Tidy[\s\S]*! Deletes/);
  await choose(terminal, "Allow once");
  expect(await decision()).toEqual({ kind: "allow" });
  expect(await phone.outcome(cards[0])).toMatchObject({ by: "desk", action: "allowed" });
  expect(await terminal.exited()).toBe(0);
});

test("a stray Enter leaves the card waiting", async () => {
  const { terminal } = await openInbox(["make"]);
  await reply(terminal, "Your answer", "");
  expect(await terminal.exited()).toBe(0);
  expect(await sandbox.json("inbox")).toMatchObject([{ body: { command: "make" } }]);
});

test("of several cards any can be picked, and a denial carries its reason", async () => {
  const { terminal, askings } = await openInbox(["make first", "make second"]);
  await choose(terminal, "project · make second");
  await choose(terminal, "Deny");
  await reply(terminal, "A reason", "not that one");
  expect(await askings[1].resume()).toMatchObject({ kind: "deny", reason: "not that one" });
  await terminal.shows("│ make first");
});

test("an edit shows its diff, and the desk alone may allow all edits for the session", async () => {
  writeFileSync(join(sandbox.project, "a.txt"), "old\n");
  const edit = (path) => ({ kind: "edit", tool: "Write", changes: [{ type: "write", path, content: "new\n" }] });
  const { terminal, askings, cards, decision } = await openInbox([edit("a.txt")]);
  expect(await asks(terminal, "Your answer")).toMatch(/a\.txt \(changed\)\n.*\n│ -old\n│ \+new/);
  const [{ choices }] = await sandbox.json("inbox");
  const widest = choices.find(({ id }) => !cards[0].choices.some((choice) => choice.id === id));
  await choose(terminal, `Allow for this session: ${widest.covers}`);
  await decision();
  expect(await desktop.ask(edit("b.txt"), askings[0].run).released).toMatchObject({ unasked: true });
});

test("a card that the phone answers first takes the desk's question down", async () => {
  const { terminal, cards, decision } = await openInbox(["make"]);
  await asks(terminal, "Your answer");
  await phone.answer(cards[0], "deny");
  await terminal.shows("This card is no longer waiting: Denied on Phone.");
  expect(await decision()).toMatchObject({ kind: "deny" });
  expect(await terminal.exited()).toBe(0);
});

test("a plan is edited in the user's editor", async () => {
  const { terminal, decision } = await openInbox([{ kind: "plan", plan: "1. Dig\n" }], {
    EDITOR: "sed -i s/Dig/Fill/",
  });
  await terminal.shows("│ 1. Dig");
  await choose(terminal, "Edit");
  await agree(terminal, "Approve the plan as you saved it?");
  expect(await decision()).toMatchObject({ kind: "approve", plan: "1. Fill\n", edited: true });
});

test("questions take one option, several with Other, and a secret that is never drawn", async () => {
  const options = [{ label: "Red" }, { label: "Blue", description: "Like the sky" }];
  const questions = [
    { id: "one", text: "Which one?", options },
    { id: "several", text: "Which ones?", options, multiple: true, other: true },
    { id: "secret", text: "The token?", options: [], secret: true },
  ];
  const { terminal, decision } = await openInbox([{ kind: "question", questions }]);
  await choose(terminal, "Answer");
  await choose(terminal, "Blue");
  await asks(terminal, "Which ones?");
  await terminal.press("Space", "Down", "Down", "Space", "Enter");
  await reply(terminal, "Your answer:", "Green");
  await reply(terminal, "The token?", "hunter2");
  expect((await decision()).replies).toEqual([
    { id: "one", picked: ["Blue"] },
    { id: "several", picked: ["Red"], text: "Green" },
    { id: "secret", picked: [], text: "hunter2" },
  ]);
  await terminal.exited();
  expect(await terminal.history()).not.toContain("hunter2");
});

test("a form is checked field by field, and keeps its defaults", async () => {
  const properties = {
    name: { type: "string", title: "Name", default: "Ada" },
    count: { type: "integer", title: "Count", maximum: 5 },
    size: { type: "string", title: "Size", enum: ["small", "large"] },
    sure: { type: "boolean", title: "Sure" },
    extras: { type: "array", title: "Extras", items: { type: "string", enum: ["jam", "tea"] }, default: ["tea"] },
    note: { type: "string", title: "Note" },
  };
  const schema = { type: "object", properties, required: ["count", "size", "sure"] };
  const { terminal, decision } = await openInbox([{ kind: "form", server: "shop", message: "Order", schema }]);
  await choose(terminal, "Answer");
  await reply(terminal, "Name", "");
  await reply(terminal, "Count", "9");
  await asks(terminal, "Count must be at most 5");
  await terminal.press("BSpace");
  await reply(terminal, "Count", "3");
  await choose(terminal, "large");
  await choose(terminal, "Yes");
  await reply(terminal, "Extras", "");
  await reply(terminal, "Note", "");
  expect((await decision()).values).toEqual({ name: "Ada", count: 3, size: "large", sure: true, extras: ["tea"] });
});

test.each([
  [{ kind: "tool", tool: "mcp__db__drop", server: "db", input: { table: "users" } }, "│ users", "Allow once", "allow"],
  [
    { kind: "link", server: "db", message: "Sign in", url: "https://a.example@b.example/" },
    "to b.example",
    "Done",
    "accept",
  ],
  [{ kind: "notice", title: "Stalled", message: "See the terminal" }, "│ See the terminal", "Dismiss", "dismiss"],
  [{ kind: "plan", plan: "Dig" }, "After you approve", "Approve", "approve"],
])("a $kind card can be read and answered", async (request, shown, label, kind) => {
  const { terminal, decision } = await openInbox([request]);
  await pointAt(terminal, label);
  await terminal.shows(shown);
  await terminal.press("Enter");
  expect((await decision()).kind).toBe(kind);
});

test("escapes and bidi characters in every field of an agent's stay visible text, in every listing", async () => {
  const bad = "x\x1b]0;t\x07\u009b2J\u202e\r";
  const run = desktop.run({ agent: bad, asked: bad, control: { type: "attached", mode: "default", label: bad } });
  const requests = [
    { kind: "command", tool: "Bash", command: `echo ${bad}`, input: { [bad]: bad } },
    { kind: "edit", tool: "Write", changes: [{ type: "write", path: bad, content: bad }] },
    { kind: "tool", tool: bad, server: bad },
    { kind: "plan", plan: bad, leadsTo: bad },
    { kind: "question", questions: [{ id: bad, text: bad, header: bad, options: [{ label: bad, preview: bad }] }] },
    { kind: "link", server: bad, message: bad, url: bad },
    { kind: "notice", title: bad, message: bad },
  ];
  for (const request of requests) desktop.ask({ ...request, says: bad, child: bad }, run);
  await phone.until(() => phone.cards.length === requests.length);
  await desktop.client.call("unreadable", { agent: bad, problem: bad });
  const print = async (...words) => (await sandbox.sayso(words)).stdout;
  const printed = [await print("inbox"), await print("status"), await print("doctor")];
  const json = await print("inbox", "--json");
  await desktop.client.call("run/end", { id: run.id });
  printed.push(await print("log"));
  for (const text of printed) expect(text).toContain("x‹U+001B›]0;t‹U+0007›‹U+009B›2J‹U+202E›");
  expect([...printed, json].join("").replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(JSON.parse(json)[0].says).toBe(bad);
});
