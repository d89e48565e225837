import assert from "node:assert/strict";
import { fromJson } from "../../../shared/link/bytes.ts";
import { isOpenOrder } from "../../../shared/link/device/link.ts";
import { hasOlder } from "../../../shared/link/device/steps.ts";
import { open } from "../../../shared/link/keyring.ts";
import { DesktopMessage, WATCH_MS } from "../../../shared/link/messages.ts";
import { playRandomMoves } from "./random-moves.ts";
import { checkRunsAlways, checkRunsSettled } from "./run-promises.ts";
import { Steering } from "./steering.ts";

const STEPS = 70;
const weights = {
  deliver: 26,
  fault: 16,
  admit: 10,
  wait: 8,
  adapter: 14,
  work: 8,
  sayMuch: 1,
  order: 8,
  newTask: 1,
  takeBack: 3,
  look: 2,
  scrollBack: 2,
  hangUp: 1,
  restartAdapter: 1,
  goOffline: 1,
  comeOnline: 3,
  killDaemon: 1,
  killDaemonAtWrite: 2,
  killApp: 1,
  backUp: 2,
  restore: 1,
  nextDay: 1,
};

/** An honest relay and a steady desktop, until nothing more moves. It drops only the frames that `isLost` picks. */
export async function calm({ world: { relay, time }, adapters }, check, waits, isLost = () => false) {
  for (const wait of waits) {
    time.clock.tick(wait);
    for (let isMoving = true; isMoving; ) {
      isMoving = adapters.some(({ isBusy }) => isBusy);
      for (const adapter of adapters) adapter.step();
      await time.compute();
      isMoving ||= relay.flying.length > 0 || adapters.some(({ isBusy }) => isBusy);
      for (const letter of relay.flying.splice(0)) if (!isLost(letter)) relay.hand(letter);
      await time.compute();
      check();
    }
  }
}

async function give(steering, type) {
  const [person] = steering.world.people;
  const given = steering.give(
    person,
    person.link.runs.find(({ id }) => id === "run-a"),
    type,
  );
  await steering.world.time.compute();
  return given;
}

async function replayAll({ world: { relay, time } }, check) {
  for (const letter of relay.archive.toReversed()) {
    relay.hand(letter);
    await time.compute();
    check();
  }
}

/** Sequences that chance seldom finds. Each is the start of a schedule, which then goes on at random. */
const openings = [
  async function aStopPassesAMessageThatIsHeldUp(steering, check) {
    const message = await give(steering, "message");
    await give(steering, "stop");
    await calm(steering, check, [0, 0], ({ key }) => key === message.id);
    assert.deepEqual(
      steering.adapters[0].applied.map(({ order }) => order.type),
      ["stop"],
      "a Stop was stuck",
    );
    await replayAll(steering, check);
  },

  async function anOrderIsReplayedToARestoredDesktop(steering, check) {
    const restore = steering.backUpDesktop();
    await give(steering, "message");
    await calm(steering, check, [0, 250]);
    restore();
    steering.adapters[0].restart();
    for (const end of steering.world.relay.ends) if (!end.ready) steering.world.relay.admit(end);
    await replayAll(steering, check);
    await calm(steering, check, [0]);
  },

  async function anOrderFollowsOneThatARestoreHasLost(steering, check) {
    const { relay } = steering.world;
    const restore = steering.backUpDesktop();
    await give(steering, "message");
    const second = await give(steering, "message");
    await calm(steering, check, [0, 250], ({ key }) => key === second.id);
    restore();
    for (const end of relay.ends) if (!end.ready) relay.admit(end);
    await calm(steering, check, [0, 250, 250]);
    assert(!steering.world.people[0].link.orders.some(isOpenOrder), "an order never ended");
  },

  async function theDaemonDiesAfterHandingAnOrderOver(steering, check) {
    const { world, adapters } = steering;
    await give(steering, "message");
    for (const letter of world.relay.flying.splice(0)) world.relay.hand(letter);
    await world.time.compute();
    adapters[0].step();
    adapters[0].restart();
    world.restart();
    await calm(steering, check, [0]);
  },

  async function aPageIsLostAndThenAllAreReplayed(steering, check) {
    const [adapter] = steering.adapters;
    const [person] = steering.world.people;
    adapter.startCall();
    await calm(steering, check, [0]);
    steering.look(person, adapter.id);
    await calm(steering, check, [0]);
    adapter.startCall();
    await calm(steering, check, [0, 250]);
    adapter.endCall(adapter.steps[1]);
    await calm(steering, check, [0, 250], () => true);
    adapter.startCall();
    await calm(steering, check, [0, 250, 0]);
    const exits = (steps) => steps.map(({ exit }) => exit);
    assert.deepEqual(exits(person.steps(adapter.id)), exits(adapter.steps), "a phone has the wrong steps");
    await replayAll(steering, check);
  },

  async function aPhoneIsOfflineForAWholeTask(steering, check) {
    const { world, adapters } = steering;
    const [adapter] = adapters;
    adapter.startCall();
    steering.look(world.people[0], adapter.id);
    await calm(steering, check, [0, 250]);
    world.goOffline(world.people[0]);
    adapter.startCall();
    for (let count = 0; count < 9; count++) adapter.sayMuch();
    // The second step is then in a later page than the steps after it.
    for (const call of adapter.steps.slice(0, 2)) adapter.endCall(call);
    await calm(steering, check, [0]);
  },
];

async function checkNothingFlowsUnwatched(steering, check) {
  const { world, adapters } = steering;
  // A watch whose end was lost lasts this long.
  await calm(steering, check, [WATCH_MS, 250]);
  for (const person of world.people) steering.look(person);
  await calm(steering, check, [0]);
  const earlier = world.relay.archive.length;
  for (const adapter of adapters) adapter.startCall();
  await calm(steering, check, [0, 300]);
  for (const { link, frame } of world.relay.archive.slice(earlier)) {
    const { keyring } = world.people.find((person) => person.link.id === link).link;
    const type = fromJson(DesktopMessage, open(keyring, "toDevice", frame))?.type;
    assert.notEqual(type, "steps", "steps went to a phone that was not looking");
  }
}

/** One schedule of steps and orders. */
export async function playRuns(world, seed, tally) {
  const { dice, relay } = world;
  const steering = new Steering(world);
  const memory = new Map();
  const check = () => checkRunsAlways(steering, memory);
  for (const end of relay.ends) relay.admit(end);
  await calm(steering, check, [0, 250]);
  for (const person of world.people) steering.look(person, dice.pick(steering.adapters).id);
  await openings[seed % (3 * openings.length)]?.(steering, check);
  await playRandomMoves(world, { steps: STEPS, weights, moves: steering.moves, check });
  for (const person of world.people) {
    if (!steering.screens.has(person)) steering.look(person, dice.pick(steering.adapters).id);
  }
  // A relay that has replayed the end of a watch has stopped the steps until the watch is renewed.
  await calm(steering, check, [0, 250, 2100, 250, 2100, 250, 21_000, 250, 250]);
  for (const person of world.people) {
    const { run } = steering.screens.get(person);
    steering.scrolled.add(person);
    for (let left = 20; left > 0 && hasOlder(person.copies.get(run).value); left--) {
      person.loadOlder(run).catch(() => {});
      await calm(steering, check, [0, 0]);
      tally.olderLoaded = (tally.olderLoaded ?? 0) + 1;
    }
  }
  checkRunsSettled(steering);
  await checkNothingFlowsUnwatched(steering, check);

  for (const { link, copies } of world.people) {
    for (const { state } of link.orders) tally[state] = (tally[state] ?? 0) + 1;
    for (const { value } of copies.values()) tally.stepsSeen = (tally.stepsSeen ?? 0) + (value?.steps.length ?? 0);
  }
  tally.tasks = (tally.tasks ?? 0) + world.tasks.length;
}
