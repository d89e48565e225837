import { randomUUID } from "node:crypto";
import { until } from "./sandbox.ts";

/** The step of a command. It has succeeded, unless `more` says otherwise. */
export const command = (text, more) => ({
  kind: "call",
  call: { type: "command", command: text },
  state: "succeeded",
  ...more,
});

/** A run that a test drives over the socket, as an adapter would. Change `run` in place, and `report` it. */
export function scriptedRun(desktop, changes) {
  const { client } = desktop;
  const run = desktop.run(changes);
  const read = () => client.call("run/steps", { run: run.id, limit: 5000 });
  const card = () => until(async () => (await client.call("inbox", {})).find((open) => open.run.id === run.id));
  const report = (more) => client.call("run/report", { run, ...more });
  return {
    run,
    report,
    card,
    steps: (...steps) => report({ steps: steps.map((step) => ({ id: randomUUID(), at: Date.now(), ...step })) }),
    view: async () => (await read()).run,
    shown: async () => (await read()).steps,
    answer: async (choice, rest) =>
      client.call("inbox/answer", { card: (await card()).id, answer: { choice, ...rest } }),
    give: (order) => client.call("order/give", { run: run.id, order }),
    /** The run stays alive while this waits. */
    nextOrder: (listener = "test", received = undefined) => client.call("run/orders", { run, listener, received }),
    end: () => client.call("run/end", { id: run.id }),
  };
}
