import { join } from "node:path";

/** A run's adapter, which reports steps and takes orders, with a record of what its agent really did and got. */
export class Adapter {
  /** The agent's steps as they now stand. Each names its run and its place. */
  steps = [];
  /** Every order that reached the agent: `{id, order}`, where `id` is the link and the order's own id. */
  applied = [];
  #world;
  #unreported = [];
  working = true;
  #starts = 0;
  /** What it holds only in memory. */
  #memory = { had: new Set(), unsettled: [] };
  #poll;
  #isReporting = false;

  constructor(world, id) {
    this.#world = world;
    this.id = id;
    const cwd = join(world.home.folder, "..", "project");
    const control = { type: "attached", mode: "default" };
    this.run = { id, title: id, agent: "Agent", cwd, coverage: "", orders: ["message", "stop"], control };
  }

  get isBusy() {
    return this.#poll?.reply !== undefined || this.#unreported.length + this.#memory.unsettled.length > 0;
  }

  startCall() {
    const id = `${this.id} step ${this.steps.length + 1}`;
    this.#change({ kind: "call", id, at: 0, call: { type: "command", command: id }, state: "running" });
  }

  /** Five of these do not fit in one page. */
  sayMuch() {
    const id = `${this.id} step ${this.steps.length + 1}`;
    this.#change({ kind: "words", id, at: 0, text: `${id}\n${"é ".repeat(10_000)}` });
  }

  endCall(call) {
    this.#change({ ...call, state: "failed", exit: 3 });
  }

  #change(step) {
    const index = this.steps.findIndex(({ id }) => id === step.id);
    this.steps[index < 0 ? this.steps.length : index] = step;
    this.#unreported.push(step);
  }

  /** Its connection drops, with any order that was on its way. */
  hangUp() {
    this.#poll?.abort();
    this.#poll = undefined;
  }

  /** It starts again, and has forgotten the orders that it had. */
  restart() {
    this.hangUp();
    this.#starts += 1;
    this.#memory = { had: new Set(), unsettled: [] };
  }

  /** Takes an order that has come, or else reports what is new and waits for the next. */
  step() {
    if (this.#poll?.reply) return this.#take(this.#poll.reply);
    const { life } = this.#world;
    const call = async (method, ...values) => {
      const reply = await life.methods[method](...values);
      if (!life.alive) throw new Error("Dead.");
      return reply;
    };
    const unlessDead = (error) => {
      if (life.alive) throw error;
    };
    const { received, unsettled } = this.#memory;
    for (const id of unsettled.splice(0)) {
      call("order/settle", { id, result: { state: "delivered" } }).catch(() => unsettled.push(id));
    }
    if (!this.#isReporting) {
      this.#isReporting = true;
      const steps = this.#unreported.slice(0, 50);
      call("run/report", { run: this.run, working: this.working, steps })
        .then(() => this.#unreported.splice(0, steps.length), unlessDead)
        .finally(() => (this.#isReporting = false));
    }
    if (this.#poll?.life === life) return;
    const poll = Object.assign(new AbortController(), { life });
    this.#poll = poll;
    call("run/orders", { run: this.run, listener: `${this.#starts}`, received }, poll.signal).then(
      (reply) => (poll.reply = reply),
      (error) => poll.signal.aborted || unlessDead(error),
    );
  }

  #take({ id, order }) {
    this.#poll = undefined;
    this.#memory.received = id;
    if (this.#memory.had.has(id)) return;
    this.#memory.had.add(id);
    this.#memory.unsettled.push(id);
    this.applied.push({ id, order });
    this.working = order.type === "message";
  }
}
