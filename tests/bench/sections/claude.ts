import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { attachClaude, startClaude } from "../../agents/claude/launch.ts";
import { startModel } from "../../agents/claude/model.ts";
import { startSayso } from "../../agents/sayso.ts";
import { until } from "../../support/sandbox.ts";
import { installEmptyMod, installFloorMod } from "../floors/mod.ts";
import { startWrappedClaude } from "../hapi/claude.ts";
import { startHub } from "../hapi/hub.ts";
import { commandOf, family, residentMib } from "../processes.ts";
import { byTurns, eachOf, median } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll } from "../sayso.ts";

/** Long enough for a collector to give back what the last turn took. */
const SETTLE_MS = 10_000;
/** Time for a turn with no call to end. HAPI takes the terminal over for a message, so the screen does not tell. */
const TURN_END_MS = 300;
const WORKING_RUNS = 5;

/** Each starts Claude Code. `send` gives it a message as a phone would. */
const subjects = {
  async sayso(sandbox, model) {
    const { phone } = await startSayso(sandbox);
    allowAll(sandbox, phone);
    await attachClaude(sandbox);
    const claude = await startClaude(sandbox, model);
    const run = await phone.run(({ agent }) => agent === "Claude Code");
    const send = (text) => phone.order(run.id, { type: "message", text });
    return { claude, send };
  },
  async hapi(sandbox, model, installed) {
    const hub = await startHub(sandbox, installed);
    await hub.approveAll();
    const claude = await startWrappedClaude(sandbox, model, hub);
    const { id } = await until(async () => (await hub.call("/api/sessions")).sessions[0], "HAPI's session");
    return { claude, hubPid: hub.pid, send: (text) => hub.call(`/api/sessions/${id}/messages`, { text }) };
  },
  async floor(sandbox, model) {
    const send = installFloorMod(sandbox);
    return { claude: await startClaude(sandbox, model), send };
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

const unasked = (length) =>
  turnOf(length, ({ model, sandbox }, number) => {
    const path = join(sandbox.project, `read-${number}.txt`);
    writeFileSync(path, "One line.\n");
    return model.call("Read", { file_path: path });
  });

/**
 * From just before a scripted phone sends, with the run idle, to the model having the message. HAPI's first message
 * replaces the terminal UI with a Claude Code that draws nothing. That one is the warm-up, and is not counted.
 */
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
    report.goal("approvedCall", await medianCall(quick ? 1 : 4, started, asked));

    // Sayso's own memory comes from the section `day`. HAPI's is its hub, and five times what it adds to this run.
    const { floor: _, ...served } = started;
    const wrappers = eachOf(served, wrappersOf);
    const mib = served.hapi && residentMib(served.hapi.hubPid) + WORKING_RUNS * residentMib(...wrappers.hapi);
    report.goal(
      "memory",
      { hapi: mib },
      eachOf(wrappers, ({ length }) => length),
    );

    report.goal("send", await medianCall(quick ? 3 : 15, started, message));
  });

  await withSubjects(["sayso", "hapi", "empty", "bare"], hapi, async (started) => {
    const { hapi: wrapped, ...direct } = started;
    const { bare, empty, ...ms } = await medianCall(quick ? 1 : 8, direct, unasked(15));
    // Each call under HAPI takes so much longer that a few are enough to tell.
    if (wrapped) ms.hapi = median(await unasked(7)(wrapped));
    report.goal(
      "unaskedCall",
      eachOf({ ...ms, floor: empty }, (time) => time - bare),
    );

    await sleep(quick ? 0 : SETTLE_MS);
    const [sayso, floor] = [started.sayso, started.bare].map(({ claude }) => residentMib(claude.pid));
    report.other("Claude Code's own memory, with Sayso's mod inside it", "MiB", { sayso, floor });
  });
}
