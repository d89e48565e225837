import { setTimeout as sleep } from "node:timers/promises";
import { driver as gemini } from "../../agents/acp/driver.ts";
import { driver as claude } from "../../agents/claude/driver.ts";
import { driver as codex } from "../../agents/codex/driver.ts";
import { movesToSeePhoto } from "../../agents/driver.ts";
import { driver as opencode } from "../../agents/opencode/driver.ts";
import { startSayso } from "../../agents/sayso.ts";
import { until } from "../../support/sandbox.ts";
import { inputsFor, photosOf } from "../inputs.ts";
import { sizes } from "../load.ts";
import { format } from "../report.ts";
import { median, repeat, timed } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll } from "../sayso.ts";
import { driver as sdk } from "../sdk-driver.ts";

const drivers = { "Claude Code": claude, Codex: codex, opencode, "Gemini CLI": gemini, SDK: sdk };
/** Longer than the daemon gathers steps for, so that the step which is timed comes alone. */
const THINKING_MS = 300;
const TEXT_BYTES = [2000, 20_000];

const say = (message) => ({ kind: "turn", message });

/** A move that notes when the model is asked. `reply` gives the move to make then. */
function noting(reply) {
  let askedAt: number;
  const noteAndReply = () => {
    askedAt = performance.now();
    return reply();
  };
  return { move: { kind: "hold", until: noteAndReply }, asked: () => until(() => askedAt, "the model to be asked") };
}

/** The times of one agent, with a phone that watches its run. */
async function startTiming(sandbox, driver) {
  const { phone } = await startSayso(sandbox);
  allowAll(sandbox, phone);
  const session = await driver.launch(sandbox);
  const { steering } = session;
  const inputs = inputsFor(1);
  steering.script("Get ready.", say("Ready."));
  await steering.submit("Get ready.");
  const { id } = await phone.run(({ detail, state }) => detail === "Ready." && state === "finished");
  await session.finished();
  phone.watch(id);
  const turnEnds = () => phone.steps(id).filter(({ kind }) => kind === "turnEnd").length;
  await phone.until(turnEnds);
  let turns = 0;

  /** Plays a turn from a message, and gives the moment of its Send. */
  async function turn({ text = "", photos }, moves, meanwhile) {
    const [prompt, ended] = [`Task ${++turns}:`, turnEnds()];
    steering.script(prompt, ...moves);
    const sentAt = performance.now();
    await phone.order(id, { type: "message", text: `${prompt} ${text}`, photos });
    await meanwhile?.();
    await phone.until(() => turnEnds() > ended);
    await session.finished();
    return sentAt;
  }

  return {
    async approval() {
      const call = noting(async () => ({ kind: "command", command: `touch made-${turns}` }));
      const result = noting(async () => say("Made."));
      await turn({}, [call.move, result.move]);
      return (await result.asked()) - (await call.asked());
    },

    /** One turn times the message on its way in, and as many words on their way out. */
    async exchange(bytes) {
      const words = `Reply ${turns}: ${inputs.prose(bytes)}`;
      let [saidAt, shownAt] = [0, 0];
      const model = noting(async () => {
        await sleep(THINKING_MS);
        saidAt = performance.now();
        return say(words);
      });
      const sentAt = await turn({ text: inputs.prose(bytes) }, [model.move], async () => {
        await phone.until(() => phone.steps(id).some(({ text }) => text?.startsWith(words.slice(0, 20))));
        shownAt = performance.now();
      });
      return { send: (await model.asked()) - sentAt, step: shownAt - saidAt };
    },

    async photo(bytes) {
      const model = noting(async () => say("Seen."));
      const sentAt = await turn({ photos: await photosOf(bytes) }, [...movesToSeePhoto(driver, steering), model.move]);
      return (await model.asked()) - sentAt;
    },

    async stop() {
      const model = noting(() => new Promise(() => {}));
      let ms: number;
      await turn({}, [model.move], async () => {
        await model.asked();
        await sleep(THINKING_MS);
        await phone.caughtUp();
        const shown = await phone.run((run) => run.id === id && run.orders.includes("stop"));
        const ended = turnEnds();
        ms = await timed(() =>
          Promise.all([phone.order(shown, { type: "stop" }), phone.until(() => turnEnds() > ended)]),
        );
      });
      return ms;
    },

    async newTask() {
      await sandbox.sayso(["folders", "add", sandbox.project, "--agent", driver.runs.taskAgent]);
      await phone.caughtUp();
      const folder = await phone.until(() => phone.link.desktop.folders?.[0]);
      const model = noting(async () => say("Begun."));
      steering.script("Begin anew.", model.move);
      const sentAt = performance.now();
      await phone.orderStatus(await phone.startTask(folder.id, { type: "message", text: "Begin anew." }));
      return (await model.asked()) - sentAt;
    },
  };
}

async function cellsOf(sandbox, driver, count) {
  const timing = await startTiming(sandbox, driver);
  const cell = (...samples) => samples.map((times) => format(Math.round(median(times)))).join(" / ");
  const atSizes = (amounts, time) => repeat(2, (size) => repeat(count, () => time(amounts[size])));
  const approvals = await repeat(count, timing.approval);
  const exchanges = await atSizes(TEXT_BYTES, timing.exchange);
  return [
    cell(approvals),
    ...["step", "send"].map((name) => cell(...exchanges.map((times) => times.map((time) => time[name])))),
    cell(...(await atSizes([sizes.usual.photoBytes, sizes.large.photoBytes], timing.photo))),
    cell(await repeat(count, timing.stop)),
    driver.runs.taskAgent ? cell([await timing.newTask()]) : format(),
  ];
}

export async function measure(report, { quick }) {
  for (const [name, driver] of Object.entries(drivers)) {
    report.row("agents", name, ...(await inSandbox((sandbox) => cellsOf(sandbox, driver, quick ? 1 : 3))));
  }
}
