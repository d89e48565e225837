import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { attachClaude, startClaude } from "../../agents/claude/launch.ts";
import { startModel } from "../../agents/claude/model.ts";
import { startSayso } from "../../agents/sayso.ts";
import { startPushService } from "../../support/push-service.ts";
import { until } from "../../support/sandbox.ts";
import { installAllowingMod, installEmptyMod } from "../floors/mod.ts";
import { startWrappedClaude } from "../hapi/claude.ts";
import { startHub } from "../hapi/hub.ts";
import { commandOf, family, residentMib } from "../processes.ts";
import { goals } from "../report.ts";
import { byTurns, eachOf, median } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll } from "../sayso.ts";

/** Long enough for a collector to give back what the last turn took. */
const SETTLE_MS = 10_000;
/** Time for a turn with no call to end. HAPI takes the terminal over for a message, so the screen does not tell. */
const TURN_END_MS = 1000;

/** A push and a flagged card each load more into the daemon, which its memory should count. */
async function useAsPeopleDo(sandbox, desktop, phone) {
  const service = await startPushService(sandbox);
  await phone.note({ type: "subscribe", subscription: service.subscription() });
  // A scripted phone confirms no push, so the reply is not waited for.
  phone.query({ type: "testPush" }).catch(() => {});
  await service.next();
  writeFileSync(join(sandbox.project, "old.txt"), "");
  await desktop.ask("rm old.txt").resume();
}

/** Each starts Claude Code, and gives it with the process that serves all runs. */
const subjects = {
  async sayso(sandbox, model) {
    const { desktop, phone } = await startSayso(sandbox);
    allowAll(sandbox, phone);
    await useAsPeopleDo(sandbox, desktop, phone);
    await attachClaude(sandbox);
    const claude = await startClaude(sandbox, model);
    const run = await phone.run(({ agent }) => agent === "Claude Code");
    const send = (text) => phone.order(run.id, { type: "message", text });
    return { claude, server: desktop.daemon.child.pid, send };
  },
  async hapi(sandbox, model, installed) {
    const hub = await startHub(sandbox, installed);
    await hub.approveAll();
    const claude = await startWrappedClaude(sandbox, model, hub);
    const { id } = await until(async () => (await hub.call("/api/sessions")).sessions[0], "HAPI's session");
    return { claude, server: hub.pid, send: (text) => hub.call(`/api/sessions/${id}/messages`, { text }) };
  },
  async floor(sandbox, model) {
    installAllowingMod(sandbox);
    return { claude: await startClaude(sandbox, model) };
  },
  async empty(sandbox, model) {
    installEmptyMod(sandbox);
    return { claude: await startClaude(sandbox, model) };
  },
  bare: async (sandbox, model) => ({ claude: await startClaude(sandbox, model) }),
};

/** Starts the named subjects side by side, each in its own sandbox. */
function withSubjects([name, ...rest], hapi, work, started = {}) {
  if (!name) return work(started);
  if (name === "hapi" && !hapi) return withSubjects(rest, hapi, work, started);
  return inSandbox(async (sandbox) => {
    const model = await startModel(sandbox);
    const subject = { sandbox, model, made: 0, ...(await subjects[name](sandbox, model, hapi)) };
    return withSubjects(rest, hapi, work, { ...started, [name]: subject });
  });
}

/** A turn of several calls. Gives each one's time, from the model sending it to the model having its result. */
const turnOf = (length, makeCall) => async (subject) => {
  const { claude, model } = subject;
  const calls = Array.from({ length }, () => makeCall(subject, ++subject.made));
  await claude.begin(...calls);
  for (const call of calls) {
    const { isError, text } = await model.result(call);
    if (isError) throw new Error(`A call failed: ${text}`);
  }
  await claude.idle();
  return calls.map(({ result, sentAt }) => result.at - sentAt);
};

const asked = turnOf(5, ({ model }, number) => model.call("Bash", { command: `touch made-${number}` }));

const unasked = turnOf(15, ({ model, sandbox }, number) => {
  const path = join(sandbox.project, `read-${number}.txt`);
  writeFileSync(path, "One line.\n");
  return model.call("Read", { file_path: path });
});

/** From a scripted phone's Send, with the run idle, to the model having the message. */
async function message(subject) {
  const text = `Message number ${++subject.made}.`;
  let arrivedAt: number;
  subject.model.script(text, () => {
    arrivedAt = performance.now();
    return "Got it.";
  });
  const sentAt = performance.now();
  await subject.send(text);
  await until(() => arrivedAt, "the model to have the message");
  await sleep(TURN_END_MS);
  return arrivedAt - sentAt;
}

/** Warms every subject up with one turn, and then gives each one's median call. */
async function medianCall(turns, started, turn) {
  await byTurns(1, started, turn);
  return byTurns(turns, started, turn);
}

/** What runs in the terminal, but for Claude Code itself. */
const wrappersOf = ({ claude }) => family(claude.pid).filter((pid) => !/claude[^/]*$/.test(commandOf(pid)[0]));

export async function measure(report, { hapi, quick }) {
  await withSubjects(["sayso", "hapi", "floor"], hapi, async (started) => {
    const ms = await medianCall(quick ? 1 : 6, started, asked);
    report.beside(
      "Claude Code in its terminal: tool call to tool result, a scripted phone",
      "ms",
      ms,
      goals.shareOfHapi(20),
    );
    report.alone("Added to an approval: Claude Code", "ms", { sayso: ms.sayso - ms.floor }, goals.under(20));

    await sleep(quick ? 0 : SETTLE_MS);
    const { floor: _, ...served } = started;
    const serving = eachOf(served, ({ server }) => residentMib(...family(server)));
    report.beside("Desktop memory, the agent's excluded", "MiB", serving, goals.atMost(80));
    const wrapping = eachOf(served, (subject) => residentMib(...wrappersOf(subject)));
    report.beside("Memory of further processes for each run", "MiB", wrapping, goals.atMost(0));

    const sendMs = await medianCall(quick ? 3 : 9, served, message);
    report.beside("Claude Code: Send, to the model having the message", "ms", sendMs, goals.shareOfHapi(2));
  });

  await withSubjects(["sayso", "hapi", "empty", "bare"], hapi, async (started) => {
    const { hapi: wrapped, ...direct } = started;
    const { bare, empty, ...ms } = await medianCall(quick ? 1 : 10, direct, unasked);
    // Each call under HAPI takes so much longer that one turn is enough to tell.
    if (wrapped) ms.hapi = median(await unasked(wrapped));
    const added = eachOf({ ...ms, floor: empty }, (time) => time - bare);
    report.beside("Added to a call that needs no approval, its step included", "ms", added);
    report.alone(
      "The same, beyond what the same hooks add when empty",
      "ms",
      { sayso: ms.sayso - empty },
      goals.under(2),
    );
    report.alone("Claude Code: a call that needs no approval, in all", "ms", { sayso: ms.sayso, floor: bare });

    await sleep(quick ? 0 : SETTLE_MS);
    const [sayso, floor] = [started.sayso, started.bare].map(({ claude }) => residentMib(claude.pid));
    report.alone("Claude Code's own memory, with the mod inside it", "MiB", { sayso, floor });
  });
}
