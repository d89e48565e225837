import { expect, test } from "vitest";
import { Database } from "../../desktop/daemon/database.ts";
import { History } from "../../desktop/daemon/history.ts";
import { filesHolding } from "../support/files.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { pairedWithShared } = sharedDesktop();

const token = "Zq81kTn4Vb72Lm90Xc35";

test("a command's token is on its card, and in nothing that is kept", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const asking = desktop.ask(`curl -H "Authorization: Bearer ${token}" https://example.com ${"-v ".repeat(4000)}`);
  const card = await phone.card();
  expect(card.body.command).toContain(token);
  expect(JSON.stringify(card.choices)).not.toContain(token);
  await phone.answer(card, "allow");
  await asking.resume();
  expect((await phone.outcome(card)).line).toContain("Bearer [masked]");
  await expect.poll(() => filesHolding(sandbox.folder, token)).toEqual([]);
});

const key = `-----BEGIN PRIVATE KEY-----\n${token}\n-----END PRIVATE KEY-----\n`;

test.each([
  ["an argument named as a secret", { kind: "tool", tool: "mcp__db__connect", input: { password: token } }],
  ["a key in an edit", { kind: "edit", tool: "Write", changes: [{ type: "write", path: "notes.txt", content: key }] }],
])("%s is on its card, and not in the history", async (_, request) => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask(request);
  const card = await phone.card();
  expect(JSON.stringify(card.body)).toContain(token);
  await phone.answer(card, "allow");
  await asking.resume();
  await phone.outcome(card);
  const past = await phone.query({ type: "pastRequest", number: card.number });
  expect(past.request.body.kind).toBe(request.kind);
  expect(JSON.stringify(past)).not.toContain(token);
});

test("sayso log names the agent and the run, and --clear erases it all", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("make private-target");
  await phone.answer(await phone.card(), "deny");
  await asking.resume();
  expect((await sandbox.sayso(["log"])).stdout).toContain(`project · Test Agent · run ${asking.run.id}`);
  expect((await sandbox.sayso(["log", "--clear"])).stdout).toContain("Erased 1 line");
  expect([await sandbox.json("log"), filesHolding(sandbox.folder, "private-target")]).toEqual([[], []]);
});

test("a search and the log find every line of a long history once, and let other work in between", async () => {
  const database = new Database(":memory:");
  const history = new History(database);
  const numbers = Array.from({ length: 3500 }, (_, index) => index + 1);
  for (const number of numbers) {
    const line = number % 1000 <= 1 ? "rare" : "usual";
    history.put({ outcome: { number, at: number, run: `run${number % 2}:1`, line }, version: 0 }, `request ${number}`);
  }
  let wasServed = false;
  setImmediate(() => (wasServed = true));
  const numbersOf = async (outcomes) => (await outcomes).map(({ number }) => number);
  expect(await numbersOf(history.search({ text: "RARE", before: 3001 }))).toEqual([3000, 2001, 2000, 1001, 1000, 1]);
  expect(wasServed).toBe(true);
  expect(await numbersOf(history.list(5000))).toEqual(numbers);
  expect(await numbersOf(history.list(1200, "run0"))).toEqual(numbers.filter((each) => each % 2 === 0).slice(-1200));
  database.close();
});
