import { setMaxListeners } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { createDaemon } from "../../desktop/daemon/daemon.ts";
import { Database } from "../../desktop/daemon/database.ts";
import { Table } from "../../desktop/daemon/table.ts";
import { makeSigningKey, randomId } from "../../shared/link/bytes.ts";
import { firstKeyring } from "../../shared/link/keyring.ts";
import { isLooser, modes } from "../../shared/mode.ts";
import { answerMessage, orderMessage, rawFrame } from "../support/raw.ts";
import { scratch } from "../support/scratch.ts";

// A device cannot weaken the mode. The real daemon gets whatever a tampered app could sign, with no relay between.

const word = fc.constantFrom(...modes, "--dangerously-skip-permissions", "/permissions", "/", "..");
const extras = fc.oneof(
  { arbitrary: fc.constant({}), weight: 6 },
  { arbitrary: fc.dictionary(fc.constantFrom("mode", "cwd", "path", "agent", "flags", "scope"), word), weight: 1 },
);
const order = fc.oneof(
  fc.record({ type: fc.constant("message"), text: word }),
  fc.constant({ type: "plan" }),
  fc.record({ type: fc.constantFrom("stop", "compact", "freshContext", "dismiss", "mode", ...modes) }),
);
const move = fc.oneof(
  fc.record({ order, shown: fc.constantFrom(...modes), inner: extras, outer: extras }),
  fc.record({ task: word, folder: fc.option(word, { freq: 2 }), inner: extras, outer: extras }),
  fc.record({ answer: fc.nat(), text: fc.option(word, { freq: 2, nil: undefined }), inner: extras }),
  fc.record({ agent: fc.constantFrom("plan", "plan", "call", "endTurn", "freshContext") }),
);

async function startDaemon(sandbox) {
  const home = findHome(sandbox.env.SAYSO_HOME);
  mkdirSync(home.folder, { recursive: true });
  writeFileSync(home.config, JSON.stringify({ folders: [{ path: sandbox.project, agent: "own", mode: "plan" }] }));
  const database = new Database(":memory:");
  const { publicKey, privateKey } = await makeSigningKey();
  const url = "http://127.0.0.1:1";
  const link = { id: "phone", name: "Phone", may: "always", keyring: await firstKeyring(randomId()) };
  const times = { pairedAt: 0, lastSeenAt: Date.now(), lastSeenEpoch: 0, epochsBegan: [Date.now()] };
  const rest = { status: "paired", notes: 0, outcomesThrough: 0, push: { state: "off" }, appUrl: url, relayUrl: url };
  new Table(database, "links").put(link.id, { ...link, ...times, ...rest, signingKey: publicKey });
  const tasks = [];
  const start = async (task) => ({ session: `own:${tasks.push(task)}`, pickUp: "" });
  let listener;
  let taken;
  const connect = (_link, given) => {
    listener = given;
    return { put() {}, drop() {}, close() {}, take: () => taken() };
  };
  const agents = [{ name: "own", title: "Own Agent", start }];
  const options = { home, relay: { url, publicUrl: url }, appUrl: url, agents, log() {} };
  const daemon = createDaemon(options, database, connect, { identity: () => ({}), isRemoved: () => false });
  sandbox.defer(() => daemon.close());
  listener.ready(new Map());
  async function send(message) {
    const frame = await rawFrame({ ...link, signingKey: privateKey }, message);
    await new Promise((resolve) => {
      taken = resolve;
      listener.frame("key", frame);
    });
  }
  return { daemon, tasks, send };
}

/** An agent that obeys: it enters plan mode when told to, and takes whichever mode an approval names. */
function startAgent({ handlers, runs }, cwd, type, mode, count) {
  const orders = ["message", "stop", "plan", "compact", "freshContext", "dismiss"];
  const agent = {
    run: { id: randomId(), title: "A task", agent: "Agent", cwd, coverage: "", orders, control: { type, mode } },
  };
  const setMode = (next) => {
    if (type === "attached") agent.run = { ...agent.run, control: { type, mode: next } };
  };
  agent.mode = () => runs.mode(runs.receive(agent.run));
  agent.ended = new AbortController();
  setMaxListeners(0, agent.ended.signal);
  const ask = async (request) => {
    const id = randomId();
    const { decision } = await handlers.ask({ id, run: agent.run, request }, agent.ended.signal);
    if (decision.kind === "approve") count("approved");
    if (decision.mode) setMode(decision.mode);
    await handlers.settle({ id, ending: { type: "resumed" } });
  };
  const unlessEnded = (error) => {
    if (!agent.ended.signal.aborted) throw error;
  };
  agent.do = {
    plan: () => void ask({ kind: "plan", plan: `1. ${randomId()}` }).catch(unlessEnded),
    call: () => void ask({ kind: "command", tool: "Bash", command: "npm test" }).catch(unlessEnded),
    endTurn: () => handlers["run/report"]({ run: agent.run, working: false }),
    freshContext: () => {
      if (type === "attached") agent.run = { ...agent.run, id: randomId(), continues: agent.run.id };
    },
  };
  agent.takeOrders = async () => {
    const idle = new AbortController();
    setImmediate().then(() => idle.abort());
    const next = await handlers["run/orders"]({ run: agent.run, listener: "one" }, idle.signal).catch(() => {});
    if (!next) return;
    count(next.order.type);
    if (next.order.type === "plan") setMode("plan");
    if (next.order.type === "message") await handlers["run/report"]({ run: agent.run, working: true });
    if (next.order.type === "stop") await agent.do.endTurn();
    if (next.order.type === "freshContext") agent.do.freshContext();
    handlers["order/settle"]({ id: next.id, result: { state: "delivered" } });
  };
  return agent;
}

test("no orders, answers or new tasks leave a run looser than the desk left it, but for approving its own plan", async () => {
  const sandbox = scratch();
  const { daemon, tasks, send } = await startDaemon(sandbox);
  const device = { link: { syncState: daemon.feed } };
  const [{ id: offered }] = daemon.tasks.offers();
  const counts = {};
  const count = (name) => (counts[name] = (counts[name] ?? 0) + 1);

  async function play(agent, { order, shown, task, folder, answer, text, inner, outer, agent: act }) {
    if (order) {
      const { turn } = daemon.runs.view(daemon.runs.receive(agent.run));
      const sent = { to: "run", run: agent.run.id, turn, mode: shown, order: { ...order, ...inner }, ...outer };
      await send(orderMessage(device, sent));
    } else if (task) {
      const message = { type: "message", text: task, ...inner };
      await send(
        orderMessage(device, { to: "folder", folder: folder ?? offered, worktree: false, order: message, ...outer }),
      );
    } else if (act) await agent.do[act]();
    else {
      const { card } = [...daemon.feed.cards.values()].at(-1) ?? {};
      const choice = card?.choices[answer % 2 === 0 ? 0 : answer % card.choices.length].id;
      if (card) await send(await answerMessage(card, { choice, text, ...inner }));
    }
    await agent.takeOrders();
  }

  // Without it, chance seldom gets as far as approving a plan that a device asked for.
  const planAndApprove = [{ order: { type: "plan" }, shown: "plan" }, { agent: "plan" }, { answer: 0 }];
  const moves = fc.array(
    fc.oneof({ arbitrary: move.map((one) => [one]), weight: 6 }, { arbitrary: fc.constant(planAndApprove), weight: 1 }),
    { minLength: 6, maxLength: 14 },
  );
  const property = fc.asyncProperty(
    fc.constantFrom("gated", "attached"),
    fc.constantFrom(...modes),
    moves,
    async (type, desk, groups) => {
      let isApproved = false;
      const agent = startAgent(daemon, sandbox.project, type, desk, (name) => {
        isApproved ||= name === "approved";
        count(name);
        if (name === "message") expect(agent.mode()).not.toBe("bypassPermissions");
      });
      for (const one of [...groups.flat(), { agent: "endTurn" }]) {
        await play(agent, one);
        const limit = desk === "plan" && isApproved ? "default" : desk;
        expect(isLooser(agent.mode(), limit), `${agent.mode()} is looser than ${limit}`).toBe(false);
      }
      agent.ended.abort();
      for (const { report } of daemon.runs.all()) daemon.handlers["run/end"]({ id: report.id });
      daemon.runs.clearTexts();
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 120 });

  for (const task of tasks) expect(task).toMatchObject({ cwd: sandbox.project, mode: "plan" });
  expect(tasks.length).toBeGreaterThan(3);
  for (const name of ["approved", "plan", "message"]) expect(counts[name], name).toBeGreaterThan(10);
});
