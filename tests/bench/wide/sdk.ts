import { until } from "../../support/sandbox.ts";
import { inputsFor } from "../inputs.ts";
import { timed } from "../samples.ts";
import { gateCommand, openBuiltRun } from "../sayso.ts";

const inRun = (work) => async (stage) => {
  const run = await openBuiltRun(stage.sandbox);
  const ms = await timed(() => work(run, stage));
  await run.close();
  return ms;
};

/** Each takes a loaded desktop and gives one time. */
export const sdk = {
  "`openRun` and `close`": ({ sandbox }) => timed(async () => (await openBuiltRun(sandbox)).close()),
  "`gate`, unasked": inRun((run) => gateCommand(run, "ls")),
  "`gate`, answered": inRun((run, { card, phone }) => {
    const answered = card("command", (each) => each.run.id === run.id).then((asked) => phone.answer(asked, "allow"));
    return Promise.all([gateCommand(run, "make all"), answered]);
  }),
};

/** In bursts that the SDK's queue holds, each until the daemon has it. */
export const reportSteps = inRun(async (run, { desktop, size }) => {
  const inputs = inputsFor(size.steps);
  for (let count = 0; count < size.steps; ) {
    run.startCall({ kind: "command", command: `make part-${count}` }).end({ exit: 0, output: inputs.prose() });
    if (++count % 200 > 0) continue;
    const newest = async () => (await desktop.client.call("run/steps", { run: run.id, limit: 1 })).steps[0];
    await until(async () => (await newest())?.number === count, `step ${count}`);
  }
});
