import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { until } from "../support/sandbox.ts";

/** Sayso with a paired phone, as the tests of real agents need it. */
export async function startSayso(sandbox) {
  const desktop = await startDesktop(sandbox);
  const phone = await pairPhone(desktop);
  const taken = new Set();
  const runs = async () => (await desktop.client.call("status", {})).runs;
  return {
    desktop,
    phone,
    runs,
    /** Waits for a live run. `match` is its id, or a test. */
    run(match) {
      const fits = typeof match === "string" ? ({ id }) => id === match : match;
      return until(async () => (await runs()).find(fits), `the run ${match}`);
    },
    steps: async (run) => (await desktop.client.call("run/steps", { run, limit: 200 })).steps,
    /** Gives a run an order from the phone, and resolves once it has left the queue. `ended` is its last status. */
    async order(run, order) {
      const { turn, nearestMode } = await this.run(run);
      const id = await phone.order({ id: run, turn, nearestMode }, order);
      await phone.orderStatus(id, ({ state }) => state !== "sending" && state !== "queued");
      return { ended: phone.orderStatus(id) };
    },
    /** Waits for a card of this kind, or of one of these kinds, that it has not given before. */
    async card(kind, fits = () => true) {
      const card = await phone.card(
        (each) => [kind].flat().includes(each.body.kind) && !taken.has(each.id) && fits(each),
      );
      taken.add(card.id);
      return card;
    },
    /** Refuses whatever a failed test left waiting, so that the tests after it have a free agent. */
    async refuseAll() {
      for (const { id, choices } of await desktop.client.call("inbox", {})) {
        const refusal = choices.find(({ kind }) => kind === "deny" || kind === "decline");
        if (refusal) await desktop.client.call("inbox/answer", { card: id, answer: { choice: refusal.id } });
      }
    },
    async whileDown(meanwhile, signal = "SIGKILL") {
      await desktop.kill(signal);
      try {
        await meanwhile();
      } finally {
        await desktop.start();
      }
    },
  };
}
