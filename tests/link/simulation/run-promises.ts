import assert from "node:assert/strict";
import { isOpenOrder } from "../../../shared/link/device/link.ts";

const nameOf = (step) => (step.kind === "call" ? step.line : step.text?.split("\n")[0]);

/** Each place at which an order was applied: its run, or none for a new task, and its position there. */
function applications({ adapters, world }, { person, id, order }) {
  const isIt = (applied) => (order.text ? applied.order.text === order.text : applied.id === `${person.link.id} ${id}`);
  const inRuns = adapters.flatMap(({ id: run, applied }) =>
    applied.flatMap((one, at) => (isIt(one) ? [{ run, at }] : [])),
  );
  return [...inRuns, ...world.tasks.flatMap((text, at) => (text === order.text ? [{ at }] : []))];
}

function checkOrders(steering) {
  for (const given of steering.given) {
    const name = given.order.text ?? given.order.type;
    const [applied, again] = applications(steering, given);
    assert(!again, `${name} was applied twice`);
    assert(!applied || applied.run === given.run, `${name} went to another run`);
    for (const earlier of applied ? given.after : []) {
      assert(!(applications(steering, earlier)[0]?.at > applied.at), `${name} overtook an earlier order`);
    }
    for (const { link } of steering.world.everyPerson) {
      const { state } = link.orders.find(({ id }) => id === given.id) ?? {};
      assert(applied || state !== "delivered", `${name} was not applied, and a phone says delivered`);
      assert(
        !applied || (state !== "refused" && state !== "takenBack"),
        `${name} was applied, and a phone says ${state}`,
      );
    }
  }
}

function checkCopy(steering, person, run, before) {
  const steps = person.steps(run);
  const names = steps.map(nameOf);
  const hasShrunk = (steps.at(-1)?.number ?? 0) < (before.at(-1)?.number ?? 0);
  assert(steering.wasRestored || !hasShrunk, "steps have gone");
  assert.equal(new Set(names).size, names.length, "steps are doubled");
  for (const [index, step] of steps.entries()) {
    assert.equal(step.number, steps[0].number + index, "a step is missing");
    // A restored desktop has lost steps, and numbers on from where its backup stood.
    if (steering.wasRestored) continue;
    assert.equal(names[index], `${run} step ${step.number}`, "a step is out of order");
    // Older steps come as they are now, which a page that was already on its way can undo for a moment.
    const wasFinished = !steering.scrolled.has(person) && before.some((old) => old.number === step.number && old.exit);
    assert(!wasFinished || step.exit, "a finished step is running again");
  }
}

/** What must hold after every step. `memory` carries the steps that each copy has shown so far. */
export function checkRunsAlways(steering, memory) {
  checkOrders(steering);
  for (const person of steering.world.people) {
    for (const [run, copy] of person.copies) {
      if (memory.get(copy) !== person.steps(run)) checkCopy(steering, person, run, memory.get(copy) ?? []);
      memory.set(copy, person.steps(run));
    }
  }
}

/** What must hold once the faults have stopped, and each person has scrolled to the top of the run on their screen. */
export function checkRunsSettled({ world, adapters, screens, wasRestored }) {
  const { activity, orders, runs } = world.life.daemon;
  for (const person of world.people) {
    for (const { id, type, state } of person.link.orders.filter(isOpenOrder)) {
      const atDesktop = orders.status({ link: person.link.id }, id)?.state;
      assert.fail(`an order never ended: a ${type} is ${state} on the phone, and ${atDesktop} at the desktop`);
    }
    const statesOf = (views) => views.map(({ id, state, turn }) => `${id} ${state} ${turn}`).sort();
    assert.deepEqual(statesOf([...person.link.runs, ...person.link.endedRuns]), statesOf(runs.views("live")));
    const { run } = screens.get(person);
    const stored = activity.steps.before(run, Number.MAX_SAFE_INTEGER, { steps: 2000, bytes: Infinity });
    assert(JSON.stringify(person.steps(run)) === JSON.stringify(stored), "a phone has the wrong steps");
    if (wasRestored) continue;
    const real = adapters.find(({ id }) => id === run).steps.map(({ id, exit }) => [id, exit]);
    assert.deepEqual(
      stored.map((step) => [nameOf(step), step.exit]),
      real,
      "the desktop lost a step",
    );
  }
}
