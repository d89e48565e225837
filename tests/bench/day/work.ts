import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedRun } from "../../support/scripted-run.ts";
import { inputsFor, plantRepository } from "../inputs.ts";

const SECOND = 1000;
/** How long the app stays open for a push, a card or a message. */
const GLANCE_MS = 15 * SECOND;

/** The person, who has the app open while they watch a run, and for a moment whenever it needs them. */
export class Person {
  isOpen = true;
  #phone;
  #closesAt = 0;

  constructor(phone) {
    this.#phone = phone;
  }

  async openApp(forMs = GLANCE_MS) {
    this.#closesAt = Math.max(this.#closesAt, Date.now() + forMs);
    if (this.isOpen) return;
    this.isOpen = true;
    this.#phone.reach = "connecting";
    this.#phone.open();
    await this.#phone.until(() => this.#phone.reach === "online");
  }

  closeAppIfDone() {
    if (!this.isOpen || Date.now() < this.#closesAt) return;
    this.isOpen = false;
    this.#phone.close();
  }
}

/**
 * One run in a repository of its own. `script` plays it for ever, and yields each wait in milliseconds. What happens is
 * added up in `tally`.
 */
export async function startWorking(sandbox, { desktop, phone }, person, tally, seed) {
  const inputs = inputsFor(seed);
  const cwd = join(sandbox.home, `project-${seed}`);
  const files = plantRepository(sandbox, cwd, { files: 100, changed: 0 });
  const { run, report, steps } = scriptedRun(desktop, { cwd, asked: inputs.sentence(), orders: ["message", "stop"] });
  const closed = new AbortController();
  sandbox.defer(() => closed.abort());
  let onMessage;
  const orders = desktop.client.watch(run, closed.signal, { message: (order) => onMessage(order), report() {} });
  await report();

  async function prompt() {
    const text = inputs.prose();
    if (inputs.below(3) > 0) return { text };
    tally.messages++;
    await person.openApp();
    const arrived = new Promise((resolve) => (onMessage = resolve));
    await phone.order(run.id, { type: "message", text });
    return { text, order: orders.seen((await arrived).id).id };
  }

  async function* card(id, command) {
    tally.cards++;
    const asking = desktop.ask({ kind: "command", tool: "Bash", command, step: id }, run);
    while (!(await desktop.client.call("inbox", {})).some((open) => open.run.id === run.id));
    yield inputs.between(5, 60) * SECOND;
    await person.openApp();
    await phone.answer(await phone.card((open) => open.run.id === run.id), "allow");
    await asking.resume();
  }

  async function* takeStep() {
    const [id, step] = [randomUUID(), inputs.step()];
    tally.steps++;
    if (step.call?.type === "edit") writeFileSync(join(cwd, files[inputs.below(20)]), inputs.source(60));
    if (step.call?.type === "command") {
      await steps({ kind: "call", id, call: step.call, state: "running" });
      if (inputs.below(9) === 0) yield* card(id, step.call.command);
      yield step.ms;
    }
    await steps({ ...step, id });
  }

  async function* script() {
    for (;;) {
      await steps({ kind: "prompt", from: "desk", ...(await prompt()) });
      await report({ working: true });
      for (let left = inputs.between(10, 90); left > 0; left--) {
        yield inputs.between(1, 29) * SECOND;
        yield* takeStep();
      }
      await steps({ kind: "words", text: inputs.prose() }, { kind: "turnEnd", result: "finished" });
      tally.turns++;
      yield inputs.between(20, 120) * SECOND;
    }
  }
  return { id: run.id, script: script(), dueAt: Date.now() };
}
