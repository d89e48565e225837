import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Table } from "../../../desktop/daemon/table.ts";
import { meaning } from "./person.ts";

// An agent is `rolledBack` if the desktop was restored from a backup made before its request was over. What the desktop
// then forgot it cannot honour, so a few checks skip such an agent. Each says why.

const choices = { allowed: "allow", denied: "deny" };

/** The taps that meant this, on the very card that the desktop raised. */
function tapsOn(world, number, meant) {
  const isReal = ({ card }) => card.number === number && isDeepStrictEqual(card.body, world.cards.get(number).body);
  return world.taps.filter((tap) => isReal(tap) && meaning(tap.kind) === meant);
}

/** The taps of this kind whose answer the agent took. Only these may leave a grant or a rule. */
function winningTaps(world, kind) {
  return world.taps.filter(({ by, card, kind: tapped }) => {
    const { ending, took } = world.agentOf(card.run.id);
    const isTaken = ending?.type === "resumed" && took.card === card.number && took.decision === meaning(kind);
    return tapped === kind && isTaken && took.from === by;
  });
}

/** The taps by which someone allowed this card: on the card itself, or by a grant that named it. */
function allowsOf(world, number) {
  return [
    ...tapsOn(world, number, "allow"),
    ...winningTaps(world, "grant").filter(({ also }) => also.includes(number)),
  ];
}

/** A device's no may lose to another party, and never to that device's own yes. */
function checkRefusalsHold(world, agent, card) {
  // A desktop that has forgotten the card, or does not know that it was restored, cannot tie the refusal to the call.
  if (agent.forgotten) return;
  const allows = allowsOf(world, card);
  for (const person of world.everyPerson) {
    for (const refusal of person.taps) {
      if (refusal.card.run.id !== agent.id || meaning(refusal.kind) !== "deny" || refusal.withdrawn) continue;
      const isOnLaterCard = refusal.card.number !== card;
      const isOvertaken = allows.some((allow) => isOnLaterCard || !person.taps.includes(allow));
      assert(isOvertaken, `${agent.command} was let run though ${refusal.by} refused it, and nobody else allowed it`);
    }
  }
}

function checkAgent(world, agent) {
  for (const { decision, card, unasked } of agent.handed) {
    if (decision === "allow") checkRefusalsHold(world, agent, card);
    const isGiven =
      decision === "allow"
        ? (unasked ? winningTaps(world, "grant") : allowsOf(world, card)).length > 0
        : tapsOn(world, card, "deny").length + winningTaps(world, "denyAlways").length > 0;
    assert(isGiven, `${agent.id} was handed an answer that nobody gave: ${decision}`);
    const second = agent.handed.find((other) => other.card === card && other.decision !== decision && other.from);
    const isFromPerson = agent.handed.some((one) => one.card === card && one.decision === decision && one.from);
    assert(agent.rolledBack || !second || !isFromPerson, `${agent.id} was handed two answers to one card`);
  }
  // A restored desktop shows the card again, until it finds that nobody waits for it.
  if (agent.ending?.type !== "resumed" || agent.rolledBack) return;
  const last = world.cardsOf(agent).at(-1)?.number;
  assert(agent.took.unasked || last === agent.took.card, `${agent.id} has gone on, and has a new card`);
  assert(!world.life.daemon.feed.cards.has(last), `${agent.id} has gone on, and its card can be answered again`);
}

function checkNothingIsLeftByLosers(world) {
  for (const { link = "desk", covers } of new Table(world.database, "grants").all()) {
    const isEarned = winningTaps(world, "grant").some((tap) => tap.by === link && tap.covers === covers);
    assert(isEarned, `a losing answer left a grant: ${covers}`);
  }
  if (!existsSync(world.home.config)) return;
  for (const { command } of JSON.parse(readFileSync(world.home.config, "utf8")).rules) {
    const isEarned = winningTaps(world, "denyAlways").some(({ covers }) => covers.includes(command));
    assert(isEarned, `a losing answer left a rule: ${command}`);
  }
}

function checkOutcome(world, { number, run, action, by, device, progress }) {
  const agent = world.agentOf(run);
  const said = `${action} by ${by}, ${progress}`;
  if (progress && (by === "device" || by === "desk")) {
    const isTheirs = (tap) => tap.by === (device?.link ?? "desk");
    assert(tapsOn(world, number, choices[action]).some(isTheirs), `nobody gave: ${said}`);
  } else if (by === "desk") {
    assert.deepEqual(agent.ending, { type: "desk", action }, `the desk did not give: ${said}`);
  }
  // The agent's report names no card, so a restored desktop may take it for an answer that the agent never got.
  if (progress === "resumed" && !agent.rolledBack) {
    const isTaken = agent.ending?.type === "resumed" && agent.took.decision === choices[action];
    assert(isTaken, `the agent did not take: ${said}`);
  }
}

/** What must hold after every step. `memory` carries what each copy of the app has shown so far. */
export function checkAlways(world, memory) {
  for (const agent of world.agents) checkAgent(world, agent);
  checkNothingIsLeftByLosers(world);
  for (const person of world.people) {
    const { link: before, shown = new Map() } = memory.get(person) ?? {};
    const { link } = person;
    if (before === link) continue;
    for (const number of before?.cards ?? []) if (!link.cards.includes(number)) shown.set(number, "gone");
    for (const outcome of link.history) {
      checkOutcome(world, outcome);
      const now = outcome.progress === "released" ? "released" : "final";
      const isOlder = shown.get(outcome.number) === "final" && now === "released";
      assert(!isOlder || world.agentOf(outcome.run).rolledBack, "an older outcome has replaced a newer one");
      shown.set(outcome.number, now);
    }
    for (const { number, run } of person.cards) {
      assert(!shown.has(number) || world.agentOf(run.id).rolledBack, "a settled card has come back");
    }
    memory.set(person, { link, shown });
  }
}

/** What must hold once the faults have stopped and the frames have run out. */
export function checkCaughtUp(world) {
  const { feed } = world.life.daemon;
  for (const { link, inbox, restored } of world.people) {
    assert.equal(link.outbox.length, 0, "an answer is still queued");
    const listed = inbox.map(({ number }) => number);
    assert.deepEqual(listed, [...feed.cards.keys()].toSorted(), "a phone has the wrong cards");
    for (const { outcome } of feed.outcomes.values()) {
      const shown = link.history.find(({ number }) => number === outcome.number);
      // A restored phone is not sent old history again, and a phone may know more than a restored desktop.
      if ((restored && !shown) || world.agentOf(outcome.run).rolledBack) continue;
      assert.equal(JSON.stringify(shown), JSON.stringify(outcome), "a phone lacks a card's last outcome");
    }
  }
}

/** Each answer has ended as the person's own outcome, or with a notice that it came too late or was refused. */
function checkOwnerIsTold({ link, taps }) {
  for (const { card, kind } of taps.filter(({ withdrawn }) => !withdrawn)) {
    const outcome = link.history.find(({ number }) => number === card.number);
    const hasWon = outcome?.device?.link === link.id && choices[outcome.action] === meaning(kind);
    const hasNotice = [...link.lateAnswers, ...link.refusals].some((notice) => notice.card === card.number);
    assert(hasNotice || (hasWon && outcome.progress !== "released"), `${link.id} is not told how its ${kind} ended`);
  }
}

export function checkSettled(world) {
  assert.equal(world.life.daemon.feed.cards.size, 0, "a card never settled");
  for (const person of world.people) checkOwnerIsTold(person);
  for (const { id, told, ending, took, rolledBack } of world.agents) {
    assert(told, `${id} still waits`);
    if (ending.type !== "resumed" || took.unasked || rolledBack) continue;
    const { progress } = world.life.daemon.history.ofRequest(id).outcome;
    assert.equal(progress, "resumed", "a call ran, and no phone is told so");
  }
}
