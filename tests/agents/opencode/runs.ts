import { until } from "../../support/sandbox.ts";

/** A step in a few words, so that a test can compare a whole turn at once. */
export function brief({ kind, child, text, line, name, state, exit, result, decided }) {
  const facts = [
    child && `${child}:`,
    kind,
    name ?? line ?? text,
    state ?? result,
    exit,
    decided && `by ${decided.by}`,
  ];
  return facts.filter((fact) => fact !== undefined).join(" ");
}

/** What a phone that opens a run is told of its coverage. */
export async function coverageOf(phone, run) {
  const close = await phone.watch(run);
  return until(() => phone.copies.get(run).value?.coverage).finally(close);
}

/** Reads and orders a run through the desktop's socket. By default it is the one that was last active. */
export function watchRun({ client }, fits = () => true) {
  const view = () => until(async () => (await client.call("status", {})).runs.find(fits), "the run");
  const steps = async () => (await client.call("run/steps", { run: (await view()).id, limit: 2000 })).steps;
  let last = [];
  return {
    view,
    steps,
    order: async (order) => client.call("order/give", { run: (await view()).id, order }),
    /** Waits until the newest turn has ended, with a step that has this text. Gives that turn's steps. */
    ended: (words) =>
      until(
        async () => {
          const all = await steps();
          last = all.slice(all.slice(0, -1).findLastIndex(({ kind }) => kind === "turnEnd") + 1);
          const isOver = last.at(-1)?.kind === "turnEnd";
          return isOver && last.some(({ text, reason }) => (text ?? reason)?.includes(words)) && last;
        },
        () => `a turn that ends with “${words}” in:\n${last.map(brief).join("\n")}`,
      ),
  };
}
