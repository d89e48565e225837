import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as sdk from "../../dist/sdk.js";
import { coverageOf } from "../agents/opencode/runs.ts";
import { root } from "../support/sandbox.ts";
import { command, useRig } from "./rig.ts";

const rig = useRig();

/** Runs a program that has opened `run` with no `cwd`. */
function program(code) {
  const path = join(rig.sandbox.home, "program.mjs");
  const opening = `import { openRun } from ${JSON.stringify(join(root, "dist", "sdk.js"))};`;
  writeFileSync(path, `${opening}\nconst run = await openRun({ agent: "Program" });\n${code}\nawait run.close();`);
  return rig.sandbox.spawn(process.execPath, [path]);
}

test("every name, option and result of version 0.1.0 still works", async () => {
  expect(Object.keys(sdk)).toEqual(
    expect.arrayContaining(["openRun", "canUseTool", "gateEveryCall", "NoDaemonError", "SaysoError"]),
  );
  const run = await rig.open({ mode: "acceptEdits", unattended: false, replan: false, coverage: "Only some." });
  await run.startTurn("Try it all");
  expect(await coverageOf(rig.phone, run.id)).toBe("Only some.");

  for (const name of ["a", "b", "c"]) rig.save(name, "old\n");
  await run.noteRead("a", "b");
  const changes = [
    { type: "write", path: "new", content: "new\n" },
    { type: "replace", path: "a", replacements: [{ old: "old", new: "new", all: true }] },
    { type: "patch", path: "b", diff: "@@ -1 +1 @@\n-old\n+new\n" },
  ];
  const calls = [
    [{ kind: "read", paths: ["c"] }, "allow"],
    [{ kind: "edit", changes }, "allow"],
    [{ kind: "edit", changes: [{ type: "delete", path: "c" }], policy: "alwaysAsk" }, "ask"],
    [{ kind: "webSearch", query: "sayso" }, "allow"],
    [{ kind: "fetch", url: "https://example.com/", policy: "sessionOnly" }, "ask"],
    [{ kind: "tool", tool: "mcp__github__create_issue", server: "github", input: { title: "Hi" } }, "ask"],
    [command("pwd", { tool: "shell", cwd: ".", says: "To see", input: { timeout: 1 } }), "allow"],
    [command("pwd", { foreignShell: true }), "ask"],
    [command("pwd", { leavesSandbox: true }), "ask"],
  ];
  for (const [call, verdict] of calls) expect([call, await rig.verdict(run, call)]).toEqual([call, verdict]);

  const terms = { name: "Helper", task: "Look around", explore: true, mode: "default", writeScope: ["docs"] };
  const { allowed, child } = await rig.answering(run.startChild(terms), "allow");
  const methods = ["gate", "proposePlan", "ask", "form", "link", "startChild", "noteRead"];
  expect([allowed, methods.filter((name) => typeof child[name] !== "function")]).toEqual([true, []]);
  const question = { id: "key", text: "The key?", header: "Key", secret: true };
  const replies = [{ id: "key", picked: [], text: "1234" }];
  expect(await rig.answering(child.ask([question], { says: "One thing" }), "send", { replies })).toEqual({
    key: { picked: [], text: "1234" },
  });

  await run.setMode("plan");
  expect([run.mode, run.signal.aborted]).toEqual(["plan", false]);
  rig.save("plan.md", "1. Go");
  const approved = await rig.answering(run.proposePlan("1. Go", { path: "plan.md" }), "approve");
  expect(approved).toEqual({ status: "approved", plan: "1. Go", edited: false, mode: "default" });
  await run.endTurn();
  expect(await run.reportTurn("It broke.", { failure: "No disk", replyable: false })).toBe(undefined);
});

test("a run that two programs resume is two runs, which share its mode, and closing one spares the other", async () => {
  const first = await rig.open({ mode: "acceptEdits" });
  const second = await rig.open({ id: first.id });
  expect([second.id, second.mode]).toEqual([first.id, "acceptEdits"]);
  const waiting = second.gate(command("npm test"));
  await rig.phone.card();
  await first.close();
  expect(await rig.answering(waiting, "allow")).toEqual({ allowed: true });
});

test("a card names the folder that the program has changed to", async () => {
  mkdirSync(join(rig.sandbox.project, "docs"));
  const running = program(`process.chdir("docs");\nawait run.gate({ kind: "command", command: "make" });`);
  const card = await rig.phone.card();
  await rig.phone.answer(card, "deny");
  await running.exited;
  expect(card.body.folder).toBe("~/project/docs");
});

test("with the daemon suspended, a card that is out waits, and new requests end as if it were down and leave no card", async () => {
  const run = await rig.open();
  const { child } = rig.desktop.daemon;
  const running = program(`console.log("open");
    await new Promise((resolve) => process.stdin.on("end", resolve).resume());
    console.log(JSON.stringify(await run.gate({ kind: "command", command: "pwd" })));`);
  await running.prints(/open/);
  const waiting = run.gate(command("npm test"));
  const card = await rig.phone.card("npm test");
  child.kill("SIGSTOP");
  try {
    running.child.stdin.end();
    await Promise.all([
      expect(rig.open()).rejects.toThrow(sdk.NoDaemonError),
      expect(run.proposePlan("1. Go")).rejects.toThrow("does not respond"),
      expect(running.exited).resolves.toMatchObject({ code: 0, stdout: expect.stringContaining('"allowed":false') }),
    ]);
  } finally {
    child.kill("SIGCONT");
  }
  await rig.phone.answer(card, "allow");
  expect(await waiting).toEqual({ allowed: true });
  await rig.phone.outcome(card);
  expect(await run.gate(command("pwd"))).toEqual({ allowed: true });
  expect(await rig.desktop.client.call("inbox", {})).toEqual([]);
});
