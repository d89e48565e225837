import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../support/files.ts";
import { paired } from "../support/paired.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { pairedWithShared } = sharedDesktop();

const write = (path, content) => ({ kind: "edit", tool: "Write", changes: [{ type: "write", path, content }] });
const inMode = (desktop, mode, run) => desktop.run({ ...run, control: { type: "attached", mode } });
const secretQuestion = { kind: "question", questions: [{ id: "token", text: "Token?", options: [], secret: true }] };

test("a file that changes while its card is out is not written, and a fresh card says why", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  writeFileSync(join(sandbox.project, "a.txt"), "one\n");
  const asking = desktop.ask(write("a.txt", "two\n"));
  const card = await phone.card();
  writeFileSync(join(sandbox.project, "a.txt"), "an hour's work\n");
  await phone.answer(card, "grant");
  expect(await phone.outcome(card)).toMatchObject({
    action: "replaced",
    reason: expect.stringMatching(/file changed/),
  });
  const fresh = await phone.card();
  expect(fresh.renewed).toMatch(/file changed/);
  expect(fresh.body.files[0].hunks[0].lines).toEqual(["-an hour's work", "+two"]);
  expect(await desktop.client.call("grants", {})).toEqual([]);
  await phone.answer(fresh, "deny");
  expect((await asking.resume()).kind).toBe("deny");
});

test("a path that comes to lead elsewhere while its card is out is not written", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  mkdirSync(join(sandbox.project, "out"));
  desktop.ask(write("out/note", "text\n"));
  const card = await phone.card();
  rmSync(join(sandbox.project, "out"), { recursive: true });
  symlinkSync(sandbox.home, join(sandbox.project, "out"));
  await phone.answer(card, "allow");
  const fresh = await phone.card(({ renewed }) => renewed);
  expect(fresh.body.files[0].path).toBe(join(sandbox.home, "note"));
  expect(fresh.flags.map(({ kind }) => kind)).toContain("outside");
});

test("a delete whose files have changed gets a fresh card, but only once", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const add = (name) => writeFileSync(join(sandbox.project, "old", name), "");
  mkdirSync(join(sandbox.project, "old"));
  add("one");
  const asking = desktop.ask("rm -r old");
  const card = await phone.card();
  add("two");
  await phone.answer(card, "allow");
  const fresh = await phone.card(({ renewed }) => renewed);
  expect([card, fresh].map(({ flags }) => flags[0].label)).toEqual(["Deletes 1 file", "Deletes 2 files"]);
  add("three");
  await phone.answer(fresh, "allow");
  expect(await asking.resume()).toEqual({ kind: "allow" });
});

test("a plan whose file changes is not approved, and the fresh card shows what changed", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const path = join(sandbox.project, "plan.md");
  writeFileSync(path, "1. Test\n");
  const asking = desktop.ask({ kind: "plan", plan: "1. Test\n", path }, inMode(desktop, "plan"));
  const card = await phone.card();
  writeFileSync(path, "1. Test\n2. Drop the database\n");
  await phone.answer(card, "approve");
  const fresh = await phone.card(({ renewed }) => renewed);
  expect(fresh.body.changes[0].lines).toContain("+2. Drop the database");
  await phone.answer(fresh, "approve");
  expect(await asking.resume()).toEqual({ kind: "approve", plan: fresh.body.plan, edited: true, mode: "default" });
});

test("when a run enters plan mode, an Allow that was already tapped is not applied, and none is offered", async () => {
  const { desktop, phone } = await pairedWithShared();
  const { run } = desktop.ask(write("a.txt", "text\n"));
  const card = await phone.card();
  phone.close();
  await phone.answer(card, "allow");
  await desktop.client.call("run/report", { run: inMode(desktop, "plan", run) });
  phone.open();
  expect((await phone.outcome(card)).action).toBe("replaced");
  const fresh = await phone.card();
  expect(fresh.run.mode).toBe("plan");
  expect(fresh.choices.filter(({ kind }) => kind === "allow" || kind === "grant")).toEqual([]);
});

test("an edit in the folder that a run names as its agent's own can be allowed only at the desk", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const agentHome = join(sandbox.home, "work-agent");
  desktop.ask(write(join(agentHome, "config.toml"), "approval = 'never'\n"), desktop.run({ agentHome }));
  const card = await phone.card();
  expect(card.flags.map(({ kind }) => kind)).toContain("gate");
  expect(card.choices.map(({ kind }) => kind)).not.toContain("allow");
});

test("a card shows arguments of any name", async () => {
  const { desktop, phone } = await pairedWithShared();
  desktop.ask({
    kind: "tool",
    tool: "deploy",
    input: JSON.parse('{"constructor":"a","prototype":"b","__proto__":"c"}'),
  });
  expect((await phone.card()).body.arguments.map(({ name }) => name)).toEqual([
    "constructor",
    "prototype",
    "__proto__",
  ]);
});

test("Deny rules still hold after a restart with a broken config.json", async () => {
  const { sandbox, desktop } = await paired();
  await sandbox.sayso(["rules", "add", "deny", "--command", "terraform"]);
  await sandbox.json("status");
  writeFileSync(desktop.home.config, "{ broken");
  await desktop.kill();
  await desktop.start();
  expect((await desktop.ask("terraform destroy").released).decision.kind).toBe("deny");
});

test("an answer that no waiter ever collects is not shown as allowed, and leaves no grant", async () => {
  const { desktop, phone } = await paired();
  const request = { kind: "command", tool: "Bash", command: "npm test" };
  desktop.client.call("ask", { id: "gone", run: desktop.run(), request }).catch(() => {});
  const card = await phone.card();
  await desktop.kill();
  await desktop.start();
  await phone.answer(card, ({ scope }) => scope === "always");
  await phone.outcome(card, () => true);
  await desktop.client.call("settle", { id: "gone", ending: { type: "unknown" } });
  expect((await phone.outcome(card)).by).toBe("unknown");
  expect(await desktop.client.call("grants", {})).toEqual([]);
});

test("a second, different answer to a card is refused aloud while the first is queued", async () => {
  const { desktop, phone } = await pairedWithShared();
  desktop.ask("npm test");
  const card = await phone.card();
  phone.close();
  await phone.answer(card, "allow");
  await expect(phone.answer(card, "deny")).rejects.toThrow("already answered “Allow once”");
});

test("Always deny writes a rule, and the next call is auto-denied on the phone with its reason", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("terraform apply");
  await phone.answer(await phone.card(), "denyAlways");
  expect((await asking.resume()).kind).toBe("deny");
  expect(await desktop.ask("terraform apply").released).toMatchObject({ unasked: true, decision: { kind: "deny" } });
  const row = await phone.until(() => phone.link.history.find(({ by }) => by === "rule"));
  expect(row).toMatchObject({ line: "terraform apply", action: "denied", reason: expect.stringMatching(/terraform/) });
});

test("a string of auto-denials raises one notice", async () => {
  const { desktop, phone } = await pairedWithShared();
  const run = inMode(desktop, "dontAsk");
  for (const command of ["one", "two", "three", "four", "five", "six"]) {
    await desktop.client.call("run/denied", {
      run,
      call: { kind: "command", tool: "Bash", command },
      by: "mode",
      reason: "No.",
    });
  }
  await phone.until(() => phone.link.history.length === 6);
  expect(phone.cards.map(({ body }) => body)).toMatchObject([
    { kind: "notice", message: expect.stringMatching(/one.*two.*three/s) },
  ]);
});

test("auto-denials with other calls between them raise no notice, and a notice goes when its run does", async () => {
  const { desktop, phone } = await pairedWithShared();
  const run = inMode(desktop, "dontAsk");
  const call = { kind: "command", tool: "Bash", command: "make" };
  const deny = (firstInARow) =>
    desktop.client.call("run/denied", { run, call, by: "mode", reason: "No.", firstInARow });
  for (const firstInARow of [true, true, true, false]) await deny(firstInARow);
  expect(await desktop.client.call("inbox", {})).toEqual([]);
  await deny(false);
  // The run now goes silent, as it does when it is killed.
  expect(await phone.outcome(await phone.card())).toMatchObject({ action: "withdrawn", reason: "The run has ended." });
});

test("only a plan that follows a rejected one is shown as a revision", async () => {
  const { desktop, phone } = await pairedWithShared();
  const run = inMode(desktop, "plan");
  const revisions = [];
  for (const [plan, choice] of [
    ["1. One", "reject"],
    ["1. Two", "approve"],
    ["1. A new task", "cancel"],
    ["1. Another", "cancel"],
  ]) {
    const asking = desktop.ask({ kind: "plan", plan }, run);
    const card = await phone.card();
    revisions.push(card.body.changes !== undefined);
    await phone.answer(card, choice);
    await asking.resume();
  }
  expect(revisions).toEqual([false, true, false, false]);
});

test("two projects with one folder name can be told apart, on their cards and their grants", async () => {
  const { sandbox, desktop, phone } = await paired();
  for (const owner of ["work", "hobby"]) {
    const cwd = join(sandbox.home, owner, "api");
    mkdirSync(cwd, { recursive: true });
    const asking = desktop.ask("npm test", desktop.run({ cwd }));
    const card = await phone.card();
    expect(card.run.project).toBe(owner === "work" ? "api" : "hobby/api");
    await phone.answer(card, "grant");
    await asking.resume();
  }
  expect((await sandbox.json("grants")).map(({ project }) => project)).toEqual(["work/api", "hobby/api"]);
});

test("a request too large for a card gets one that says so and offers only Deny, and the desk can allow it", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask({ kind: "tool", tool: "upload", input: { text: "a line of text\n".repeat(100_000) } });
  const card = await phone.card();
  expect(card.body).toMatchObject({ kind: "notice", message: expect.stringMatching(/1 MiB/) });
  expect(card.choices.map(({ kind }) => kind)).toEqual(["deny"]);
  await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "allow" } });
  expect(await asking.resume()).toEqual({ kind: "allow" });
});

test("a secret reaches the agent and is in no file, log or history, before or after", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const asking = desktop.ask(secretQuestion);
  const card = await phone.card();
  const replies = [{ id: "token", picked: [], text: "sloe-gin-1234" }];
  await phone.answer(card, "send", { replies });
  expect((await asking.released).decision).toEqual({ kind: "answers", replies });
  expect(filesHolding(sandbox.folder, "sloe-gin")).toEqual([]);
  await asking.resume();
  await phone.outcome(card);
  expect(filesHolding(sandbox.folder, "sloe-gin")).toEqual([]);
  expect(JSON.stringify([phone.link, desktop.daemon.stdout, desktop.daemon.stderr])).not.toContain("sloe-gin");
});

test("a secret that a restart catches before it is handed over is asked for again", async () => {
  const { desktop, phone } = await paired();
  const params = { id: "secret", run: desktop.run(), request: secretQuestion };
  const lost = desktop.client.call("ask", params);
  await phone.answer(await phone.card(), "send", { replies: [{ id: "token", picked: [], text: "sloe-gin" }] });
  await lost;
  await desktop.kill();
  await desktop.start();
  desktop.client.call("ask", params).catch(() => {});
  expect((await phone.card(({ renewed }) => renewed)).renewed).toMatch(/Send it again/);
});

test("a waiter's id cannot be used to collect another request's answer", async () => {
  const { desktop, phone } = await pairedWithShared();
  const params = { id: "same", run: desktop.run(), request: { kind: "command", tool: "Bash", command: "npm test" } };
  const first = desktop.client.call("ask", params);
  await phone.answer(await phone.card(), "allow");
  await first;
  const swapped = { ...params, request: { ...params.request, command: "npm publish" } };
  await expect(desktop.client.call("ask", swapped)).rejects.toThrow("another request");
  await desktop.client.call("settle", { id: "same", ending: { type: "resumed" } });
  expect((await desktop.client.call("ask", params)).decision.kind).toBe("none");
});
