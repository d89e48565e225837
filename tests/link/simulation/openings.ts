import { checkCaughtUp } from "./promises.ts";

/** An honest relay and a steady desktop, until nothing more moves. */
export async function calm(world, check, waits = [0, 30, 500, 2100]) {
  const { relay, time } = world;
  for (const wait of waits) {
    time.clock.tick(wait);
    for (let isMoving = true; isMoving; ) {
      await time.compute();
      for (const agent of world.agents) world.stepAgent(agent);
      await time.compute();
      isMoving = relay.flying.length > 0 || world.agents.some(({ reply, ending, told }) => reply || (ending && !told));
      for (const letter of relay.flying.splice(0)) relay.hand(letter);
      check();
    }
  }
}

export async function raiseCards(world, check) {
  for (let count = 1 + world.dice.below(3); count > 0; count--) world.moves.newRequest();
  if (world.dice.below(2) === 0) await calm(world, check, [0]);
}

async function raise(world, check, ...commands) {
  for (const command of commands) world.moves.newRequest(command);
  await calm(world, check, [0, 30]);
  return world.people[0].inbox;
}

async function tap(world, card, fits) {
  world.tap(world.people[0], card, world.dice.pick(card.choices.filter(fits)));
  await world.time.compute();
}

async function comeOnline({ moves, relay, time }) {
  moves.comeOnline();
  for (const end of relay.ends) if (!end.ready) relay.admit(end);
  await time.compute();
}

/** Delivers what is on its way, while the agents stand still. */
async function deliverAll({ relay, time }) {
  for (const letter of relay.flying.splice(0)) relay.hand(letter);
  await time.compute();
}

const isAllow = ({ kind }) => kind === "allow";

/** Sequences that chance seldom finds. Each is the start of a schedule, which then goes on at random. */
export const openings = [
  async function aGrantGetsThroughBeforeARefusalThatItCovers(world, check) {
    const [first, second] = await raise(world, check, "npm test", "npm test -- --update");
    world.goOffline(world.people[0]);
    // The refusal is given first, since the grant would take its card out of the inbox.
    await tap(world, second, ({ kind }) => kind.startsWith("deny"));
    await tap(world, first, ({ covers }) => covers === "Every npm test");
    const [refusal] = world.people[0].link.outbox;
    await comeOnline(world);
    world.relay.flying = world.relay.flying.filter(({ key }) => key !== refusal.id);
    await calm(world, check, [0, 0]);
  },

  async function aForgedCardIsAllowed(world, check) {
    await calm(world, check, [0, 500]);
    world.moves.newRequest();
    world.moves.agent();
    await world.time.compute();
    world.moves.forgeCard();
    await deliverAll(world);
    await tap(world, world.people[0].inbox[0], isAllow);
    await calm(world, check, [0]);
  },

  async function anAnswerWaitsUntilItsKeysAreErased(world, check) {
    const [card] = await raise(world, check, "npm test");
    await calm(world, check);
    world.goOffline(world.people[0]);
    await tap(world, card, isAllow);
    for (const days of [1, 8]) {
      world.moves.nextDay(days);
      await world.time.compute();
    }
    await comeOnline(world);
    await calm(world, check);
    checkCaughtUp(world);
  },

  async function aCorrectedOutcomeIsReplayed(world, check) {
    const [card] = await raise(world, check, "npm test");
    await tap(world, card, isAllow);
    await deliverAll(world);
    world.time.clock.tick(30);
    await deliverAll(world);
    check();
    world.moves.terminal();
    await calm(world, check, [0, 30]);
    for (const letter of world.relay.archive.toReversed()) {
      world.relay.hand(letter);
      await world.time.compute();
      check();
    }
  },

  async function theRelayCorruptsWhatItStores(world, check) {
    world.goOffline(world.people[0]);
    await raise(world, check, "npm test");
    for (let count = 0; count < 40; count++) world.relay.faults.rot();
    await comeOnline(world);
    await calm(world, check);
    checkCaughtUp(world);
  },
];
