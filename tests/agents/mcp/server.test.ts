import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import fc from "fast-check";
import * as v from "valibot";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { readCall } from "../../../desktop/agents/mcp/tools.ts";
import { SaysoError } from "../../../desktop/client/error.ts";
import { Request } from "../../../shared/request.ts";
import { mangled } from "../../support/mangle.ts";
import { cli, Sandbox } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { coverageOf } from "../opencode/runs.ts";
import { startSayso } from "../sayso.ts";

const shared = new Sandbox();
let sayso: Awaited<ReturnType<typeof startSayso>>;

beforeAll(async () => {
  sayso = await startSayso(shared);
});
afterAll(() => shared.close());

async function connect(words = [], sandbox = shared, root = undefined) {
  const client = new Client({ name: "any-agent", title: "Any Agent", version: "1.0.0" });
  if (root) {
    client.registerCapabilities({ roots: {} });
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
  }
  const server = { command: process.execPath, args: [cli, "mcp", ...words], env: sandbox.env, cwd: sandbox.project };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  const call = async (name, input, options) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, options);
    return isError ? { error: content[0].text } : content[0].text;
  };
  return { client, call };
}

const plan = { plan: "# Greeting\n\n1. Write hello.txt" };
const inbox = () => sayso.desktop.client.call("inbox", {});
const ticketIn = (text) => ({ ticket: text.match(/keep_waiting with the ticket (\w+)/)[1] });

test("the tools are listed with no daemon, and a call then says how to start it", async () => {
  const { client, call } = await connect([], scratch());
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["ask_questions", "propose_plan", "keep_waiting"]);
  expect(tools[1].inputSchema).toMatchObject({ type: "object", required: ["plan"] });
  expect(await call("propose_plan", plan)).toEqual({ error: "Sayso is not running. Start it with: sayso start" });
});

test("the model gets each answer under its own question, and the run owns up to its coverage", async () => {
  const { call } = await connect();
  const options = [{ label: "Postgres" }, { label: "SQLite" }];
  const questions = [
    { question: "Which databases?", options, multiple: true },
    { question: "The token?", secret: true },
  ];
  const result = call("ask_questions", { questions, context: "Setting up storage" });
  const card = await sayso.card("question");
  expect(card).toMatchObject({ says: "Setting up storage", run: { agent: "Any Agent", mode: "mode unknown" } });
  const [first, second] = card.body.questions;
  expect(second.secret).toBe(true);
  expect(await coverageOf(sayso.phone, card.run.id)).toMatch(/commands, edits and own prompts never do/);
  const replies = [
    { id: second.id, picked: [], text: "hunter2" },
    { id: first.id, picked: ["SQLite"], text: "Redis" },
  ];
  await sayso.phone.answer(card, "send", { replies });
  expect(JSON.parse((await result).replace(/^.*/, ""))).toEqual([
    { question: "Which databases?", picked: ["SQLite"], typed: "Redis" },
    { question: "The token?", picked: [], typed: "hunter2" },
  ]);
  expect(await sayso.phone.outcome(card)).toMatchObject({ action: "answered", progress: "resumed" });
});

test("the model is told what became of each plan, and of a declined question", async () => {
  const { call } = await connect();
  for (const [choice, text, told] of [
    ["approve", undefined, /approved the plan/],
    ["edit", "1. Write bonjour.txt", /edited the plan.*bonjour\.txt/s],
    ["reject", "Greet in French", /rejected the plan.*Greet in French/],
    ["cancel", undefined, /cancelled the plan/],
  ]) {
    const result = call("propose_plan", plan);
    await sayso.phone.answer(await sayso.card("plan"), choice, { text });
    expect(await result).toMatch(told);
  }
  const result = call("ask_questions", { questions: [{ question: "Why?" }] });
  await sayso.phone.answer(await sayso.card("question"), "decline");
  expect(await result).toBe("The user declined to answer.");
});

test("a client that asks for progress gets it while the card waits", async () => {
  const { call } = await connect();
  const received = [];
  const result = call("propose_plan", plan, {
    onprogress: (progress) => received.push(progress),
    resetTimeoutOnProgress: true,
  });
  const card = await sayso.card("plan");
  await expect.poll(() => received).toContainEqual({ progress: 1, message: "Waiting for the user" });
  await sayso.phone.answer(card, "approve");
  expect(await result).toMatch(/approved/);
});

test("a long wait goes on over several calls, and an answer between two of them is kept", async () => {
  const { call } = await connect(["--wait", "1"]);
  const ticket = ticketIn(await call("propose_plan", plan));
  const card = await sayso.card("plan");
  expect(ticketIn(await call("keep_waiting", ticket))).toEqual(ticket);
  await sayso.phone.answer(card, "approve");
  await sayso.phone.outcome(card, ({ progress }) => progress === "released");
  await expect.poll(() => call("keep_waiting", ticket)).toMatch(/approved/);
  expect(await sayso.phone.outcome(card)).toMatchObject({ progress: "resumed" });
  expect(await call("keep_waiting", ticket)).toEqual({ error: expect.stringContaining("Nothing is waiting") });
});

test("a card outlives its client's time-out, and later calls return before the next one", async () => {
  const { call } = await connect();
  await expect(call("propose_plan", plan, { timeout: 1000, onprogress() {} })).rejects.toThrow("timed out");
  const card = await sayso.card("plan");
  const ticket = ticketIn(await call("propose_plan", plan, { onprogress() {} }));
  expect(await inbox()).toMatchObject([{ id: card.id }]);
  await sayso.phone.answer(card, "approve");
  await expect.poll(() => call("keep_waiting", ticket)).toMatch(/approved/);
});

test("cancelling a call withdraws its card, and so does closing the client", async () => {
  const { client, call } = await connect();
  const cancelling = new AbortController();
  call("propose_plan", plan, { signal: cancelling.signal }).catch(() => {});
  const first = await sayso.card("plan");
  cancelling.abort("The user pressed Escape");
  expect(await sayso.phone.outcome(first)).toMatchObject({
    action: "withdrawn",
    reason: "The agent cancelled the call.",
  });
  call("propose_plan", plan).catch(() => {});
  const second = await sayso.card("plan");
  await client.close();
  expect(await sayso.phone.outcome(second)).toMatchObject({ action: "withdrawn", reason: "The agent has gone." });
});

test("a call survives Sayso being killed and restarted", async () => {
  const { call } = await connect();
  const result = call("propose_plan", plan);
  const card = await sayso.card("plan");
  await sayso.whileDown(() => {});
  await sayso.phone.answer(card, "approve");
  expect(await result).toMatch(/approved/);
});

test("with Sayso suspended a call fails and says why, and the server still exits", async () => {
  const { child } = sayso.desktop.daemon;
  const running = shared.start(["mcp"]);
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "propose_plan", arguments: plan } };
  child.kill("SIGSTOP");
  try {
    running.child.stdin.write(`${JSON.stringify(call)}\n`);
    await running.prints(/does not respond/);
    running.child.stdin.end();
    expect((await running.exited).code).toBe(0);
  } finally {
    child.kill("SIGCONT");
  }
  await expect.poll(inbox).toEqual([]);
});

test("a card names the client's root as its project, not the folder that the server was started in", async () => {
  const { call } = await connect([], shared, shared.bin);
  const result = call("propose_plan", { plan: "1. Tidy the root" });
  const card = await sayso.card("plan", ({ body }) => body.plan.includes("root"));
  await sayso.phone.answer(card, "cancel");
  await result;
  expect(card.run.project).toBe("bin");
});

test("bad input is a tool error that names the field, and raises no card", async () => {
  const { call } = await connect();
  expect((await call("ask_questions", { questions: [{ question: 7 }] })).error).toContain("questions.0.question");
  expect((await call("propose_plan", { plan: " \n" })).error).toContain("empty");
  expect((await call("approve_all", {})).error).toContain("no tool named approve_all");
  expect(await inbox()).toEqual([]);
});

test("malformed input is refused in words, or makes a sound request", () => {
  const question = { question: "Which?", options: [{ label: "A", description: "a" }], multiple: true, secret: false };
  const inputs = fc.oneof(
    mangled({ questions: [question], context: "Well" }).map((input) => ["ask_questions", input]),
    mangled(plan).map((input) => ["propose_plan", input]),
  );
  const property = fc.property(inputs, ([name, input]) => {
    try {
      return v.is(Request, readCall(name, input));
    } catch (error) {
      return error instanceof SaysoError;
    }
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});
