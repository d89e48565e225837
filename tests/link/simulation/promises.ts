import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

const choices = { allowed: "allow", denied: "deny" };

/** Whether a person picked this on the very card that the desktop raised. */
function wasTapped(world, fits, choice, by) {
  return world.taps.some(
    (tap) =>
      fits(tap.card) &&
      tap.choice === choice &&
      (by === undefined || tap.by === by) &&
      isDeepStrictEqual(tap.card.body, world.cards.get(tap.card.number).body),
  );
}

function checkAgent(world, agent) {
  const handed = agent.handed.filter(({ decision }) => decision !== "none");
  for (const { decision, cards } of handed) {
    const isItsOwn = (card) => card.run.id === agent.id;
    assert(wasTapped(world, isItsOwn, decision), `${agent.id} was handed a ${decision} that nobody gave`);
    const second = handed.find((other) => other.cards === cards && other.decision !== decision);
    assert(!second, `${agent.id} was handed two answers to one card`);
  }
  if (agent.ending?.type !== "resumed") return;
  const card = world.cardsOf(agent).at(-1);
  assert.equal(world.cardsOf(agent).length, handed.at(-1).cards, `${agent.id} has gone on, and has a new card`);
  assert(!world.life.daemon.feed.cards.has(card.number), `${agent.id} has gone on, and its card can be answered again`);
}

function checkOutcome(world, { number, run, action, by, device, progress }) {
  const agent = world.agents.find(({ id }) => id === run);
  const said = `${action} by ${by}, ${progress}`;
  if (progress) {
    const isThisCard = (card) => card.number === number;
    assert(wasTapped(world, isThisCard, choices[action], device?.link ?? "desk"), `nobody gave: ${said}`);
  } else if (by === "desk") {
    assert.deepEqual(agent.ending, { type: "desk", action }, `the desk did not give: ${said}`);
  }
  if (progress === "resumed") {
    assert(agent.ending?.type === "resumed" && agent.took === choices[action], `the agent did not take: ${said}`);
  }
}

/** What must hold after every step. `memory` carries what each phone has shown so far. */
export function checkAlways(world, memory) {
  for (const agent of world.agents) checkAgent(world, agent);
  for (const phone of world.phones) {
    const { id, history, cards } = phone.link;
    if (memory.get(id) === phone.link) continue;
    for (const number of memory.get(id)?.cards ?? [])
      if (!cards.includes(number)) memory.set(`${id} ${number}`, "gone");
    for (const outcome of history) {
      checkOutcome(world, outcome);
      const name = `${id} ${outcome.number}`;
      const now = outcome.progress === "released" ? "released" : "final";
      assert(!(memory.get(name) === "final" && now === "released"), "an older outcome has replaced a newer one");
      memory.set(name, now);
    }
    for (const { number } of phone.cards) assert(!memory.has(`${id} ${number}`), "a settled card has come back");
    memory.set(id, phone.link);
  }
}

/** What must hold once the faults have stopped and the frames have run out. */
export function checkCaughtUp(world) {
  const { feed } = world.life.daemon;
  for (const { link } of world.phones) {
    assert.equal(link.outbox.length, 0, "an answer is still queued");
    assert.deepEqual(link.cards.toSorted(), [...feed.cards.keys()].toSorted(), "a phone has the wrong cards");
    for (const { outcome } of feed.outcomes.values()) {
      const shown = link.history.find(({ number }) => number === outcome.number);
      assert.equal(JSON.stringify(shown), JSON.stringify(outcome), "a phone lacks a card's last outcome");
    }
  }
}

export function checkSettled(world) {
  assert.equal(world.life.daemon.feed.cards.size, 0, "a card never settled");
  for (const agent of world.agents) {
    assert(agent.told, `${agent.id} still waits`);
    const last = world.life.daemon.history.ofRequest(agent.id)?.outcome;
    if (agent.ending.type === "resumed") assert.equal(last.progress, "resumed", "a call ran, and no phone is told so");
  }
}
