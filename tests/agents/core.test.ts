import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { nodeRuleCheck } from "../../desktop/agents/core/node-rules.ts";
import { AttachedRun } from "../../desktop/agents/core/run.ts";
import { Client } from "../../desktop/client/client.ts";
import { findHome } from "../../desktop/client/home.ts";
import { Sandbox, until } from "../support/sandbox.ts";
import { startSayso } from "./sayso.ts";

const command = (text) => ({ kind: "command", tool: "Bash", command: text });

let sandbox: Sandbox;
let sayso: Awaited<ReturnType<typeof startSayso>>;
beforeAll(async () => {
  sandbox = new Sandbox();
  sayso = await startSayso(sandbox);
});
afterAll(() => sandbox.close());

function openRun(changes = {}, options = {}) {
  const description = sayso.desktop.run({ id: undefined, session: "test:one-conversation", ...changes });
  const run = new AttachedRun(new Client(sayso.desktop.home), description, options);
  sandbox.defer(() => run.end("The test ended."));
  return run;
}
const cardFor = (text) => sayso.card("command", ({ body }) => body.command === text);
const stateOf = async (run) =>
  (await sayso.desktop.client.call("status", {})).runs.find(({ id }) => id === run.report.id)?.state;

async function whileSuspended(meanwhile) {
  sayso.desktop.daemon.child.kill("SIGSTOP");
  try {
    await meanwhile();
  } finally {
    sayso.desktop.daemon.child.kill("SIGCONT");
  }
}

test("one conversation in two processes is two runs, and ending one leaves the other's card", async () => {
  const [first, second] = [openRun(), openRun()];
  first.raise(command("make first"));
  second.raise(command("make second"), { apply: () => ({ type: "resumed" }) });
  const [gone, kept] = [await cardFor("make first"), await cardFor("make second")];
  await first.end("The session ended.");
  expect(await sayso.phone.outcome(gone)).toMatchObject({ action: "withdrawn" });
  await sayso.phone.answer(kept, "allow");
  expect(await sayso.phone.outcome(kept)).toMatchObject({ action: "allowed", progress: "resumed" });
});

test.each([
  { took: true, outcome: { action: "allowed", by: "device" } },
  { took: false, outcome: { action: "denied", by: "desk" } },
])(
  "an agent's word that its prompt was answered waits for Sayso's own reply (taken: $took)",
  async ({ took, outcome }) => {
    const run = openRun();
    const apply = async (_decision, prompt) => {
      await new Promise((resolve) => setImmediate(() => resolve(void prompt.answeredAtDesk("denied"))));
      return took ? { type: "resumed" } : undefined;
    };
    run.raise(command(`make ${took}`), { key: 1, apply });
    const card = await cardFor(`make ${took}`);
    await sayso.phone.answer(card, "allow");
    expect(await sayso.phone.outcome(card)).toMatchObject(outcome);
    expect(run.waiting.size).toBe(0);
  },
);

test("a request that follows an ending at once is answered by the grant that the ending stores", async () => {
  const run = openRun();
  const first = run.raise(command("make twice"));
  await sayso.phone.answer(await cardFor("make twice"), "grant");
  await first.over;
  first.settle({ type: "resumed" });
  expect(await run.ask(command("make twice"))).toEqual({ kind: "allow" });
});

describe("orders", () => {
  async function openWith(orders) {
    const run = openRun({}, { orders });
    run.turn.begin();
    await sayso.run(({ id, state }) => id === run.report.id && state === "working");
    return { run, give: (order) => sayso.order(run.report.id, order) };
  }

  test("a message is delivered only once its own prompt is seen, even if the desk types the same words", async () => {
    let given;
    const message = (order) => {
      given = order;
    };
    const { run, give } = await openWith({ message });
    const sent = await give({ type: "message", text: "Go on" });
    await until(() => given);
    run.turn.prompted("Go on");
    expect(run.orders.unseen).toHaveLength(1);
    run.turn.prompted("Note: Go on", { order: given.id });
    const { id, state } = await sent.ended;
    expect(state).toBe("delivered");
    await expect
      .poll(() => sayso.steps(run.report.id))
      .toMatchObject([{ text: "Go on" }, { text: "Go on", order: id }]);
  });

  test("Stop is not held up by a message, and a handler that fails refuses its order", async () => {
    let fail;
    const { run, give } = await openWith({
      message: () => new Promise((_resolve, reject) => (fail = reject)),
      stop: () => run.turn.end({ result: "stopped" }),
    });
    const stuck = await give({ type: "message", text: "Stuck" });
    await until(() => fail);
    expect(await (await give({ type: "stop" })).ended).toMatchObject({ state: "delivered" });
    fail(new Error("The agent is deaf."));
    expect(await stuck.ended).toMatchObject({ state: "refused", reason: "The agent is deaf." });
  });
});

test("words that are reported along with their turn's start are still its last words", async () => {
  const run = openRun();
  run.steps.words("Quick words.");
  run.turn.begin();
  await sayso.run(({ id, state }) => id === run.report.id && state === "working");
  run.turn.end({ result: "finished" });
  const finished = await sayso.run(({ id, state }) => id === run.report.id && state === "finished");
  expect(finished.detail).toBe("Quick words.");
});

test("a card has what came just before it, though no report has carried that yet", async () => {
  const run = openRun();
  run.steps.words("I skipped the flaky test.");
  run.raise(command("make commit"));
  expect(JSON.stringify((await cardFor("make commit")).before)).toContain("I skipped the flaky test.");
});

test("steps that are taken while Sayso is down come after it, in order, the oldest as a gap", async () => {
  const run = openRun();
  await sayso.whileDown(() => {
    for (let count = 1; count <= 80; count++) run.steps.words(`${count} `.padEnd(60_000, "word "));
    run.turn.end({ result: "finished" });
  });
  await sayso.run(({ id, state }) => id === run.report.id && state === "finished");
  const [gap, ...rest] = await sayso.steps(run.report.id);
  const counts = rest.slice(0, -1).map(({ text }) => Number.parseInt(text, 10));
  expect(gap.kind).toBe("gap");
  expect(counts.length).toBeGreaterThan(50);
  expect(counts).toEqual(counts.map((_, index) => 81 - counts.length + index));
});

test("rules are read from the disk, and a broken file asks", async () => {
  const own = new Sandbox();
  sandbox.defer(() => own.close());
  const home = findHome(own.env.SAYSO_HOME);
  const rules = nodeRuleCheck(home, () => own.project);
  await rules.refresh();
  expect(rules.judge(command("git push"))).toBe(undefined);
  await own.sayso(["rules", "add", "deny", "--command", "git push"]);
  await own.sayso(["rules", "add", "ask", "--command", "make"]);
  await rules.refresh();
  expect(rules.judge(command("make && git push"))).toMatchObject({ verdict: "deny" });
  expect(rules.judge(command("ls"))).toBe(undefined);
  writeFileSync(home.config, "{ broken");
  await rules.refresh();
  expect(rules.judge(command("ls"))).toMatchObject({ verdict: "ask" });
  expect(rules.judge(command("git push"))).toMatchObject({ verdict: "deny" });
});

describe("with the daemon suspended", () => {
  test("commands end with the cause or at their time-out, and what they asked for is not done later", async () => {
    const log = await sandbox.json("log");
    await whileSuspended(async () => {
      const [status, timed, untimed, pairing] = await Promise.all([
        sandbox.sayso(["status"]),
        sandbox.sayso(["run", "--timeout", "1s", "--", "touch", "timed"]),
        sandbox.sayso(["run", "--", "touch", "untimed"]),
        new Client(sayso.desktop.home).call("pair/start", { may: "always", passkey: false }).catch((error) => error),
      ]);
      expect(status).toMatchObject({ code: 69, stderr: expect.stringContaining("does not respond") });
      expect(timed.code).toBe(75);
      expect(untimed).toMatchObject({ code: 69, stderr: expect.stringContaining("Ctrl+Z") });
      expect(pairing.name).toBe("NoDaemonError");
    });
    const { waiting } = await sandbox.json("status");
    expect(waiting.filter(({ line }) => line.includes("timed"))).toEqual([]);
    expect((await sandbox.json("log")).slice(log.length).filter(({ line }) => line.includes("timed"))).toEqual([]);
  });

  test("a request whose card has just gone out waits for its answer", async () => {
    const client = new Client(sayso.desktop.home);
    const asking = client.ask({ run: sayso.desktop.run(), request: command("make just-out") });
    const card = await cardFor("make just-out");
    await whileSuspended(() => expect(client.call("status", {})).rejects.toThrow("does not respond"));
    await sayso.phone.answer(card, "allow");
    expect((await asking.released).decision).toEqual({ kind: "allow" });
    await asking.settle({ type: "resumed" });
  });

  test("a run waits for nothing, and the daemon catches up when it is continued", async () => {
    const [run, exiting] = [openRun(), openRun()];
    const prompt = run.raise(command("make suspended"));
    const card = await cardFor("make suspended");
    run.turn.end();
    await whileSuspended(async () => {
      await exiting.end("The session ended.");
      expect(await run.ask(command("make held"))).toMatchObject({ kind: "none" });
      expect(await run.isDaemonUp()).toBe(false);
      await prompt.answeredAtDesk("allowed");
      await prompt.over;
      run.turn.begin();
      run.raise(command("make later"), { key: "later" });
    });
    expect(await sayso.phone.outcome(card)).toMatchObject({ action: "allowed", by: "desk" });
    await cardFor("make later");
    await run.withdraw("The call was stopped.");
    await expect.poll(() => stateOf(run)).toBe("working");
  });
});
