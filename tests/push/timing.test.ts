import fc from "fast-check";
import { expect, test } from "vitest";
import { cardItem } from "../../desktop/daemon/push/items.ts";
import { backOff, next, nextGap, toldBeforeRestart } from "../../desktop/daemon/push/timing.ts";
import { commandCard } from "./cards.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const START = 1000 * MINUTE;

const card = (number, after = 0, changes = {}) =>
  cardItem(commandCard(number, { raisedAt: START + after, ...changes }));
const turn = (failure) => ({ ...card(1), kind: failure ? "failed" : "finished" });

/** Plays a situation forward, each push being taken, and lists the pushes as `[seconds, reason, card numbers]`. */
function play(cards, { settledAt = {}, ...changes } = {}) {
  const situation = {
    now: START,
    deskUsedAt: () => 0,
    told: new Map(),
    inView: new Set(),
    gatherUntil: 0,
    retryAt: 0,
    ...changes,
  };
  const pushes = [];
  let [gap, pushedAt] = [0, 0];
  while (situation.now < Infinity) {
    const { now, told } = situation;
    const waiting = cards.filter(
      ({ number, raisedAt }) => raisedAt <= now && now < START + (settledAt[number] ?? Infinity),
    );
    const step = next({ ...situation, waiting });
    if (!step.send) {
      situation.now = Math.min(step.wakeAt, ...cards.map(({ raisedAt }) => raisedAt).filter((at) => at > now));
      continue;
    }
    pushes.push([(now - START) / SECOND, step.reason, step.send.map(({ number }) => number)]);
    for (const { number } of step.send) told.set(number, { at: now, pushed: true, reminded: step.reason !== "new" });
    [gap, pushedAt] = [nextGap(gap, now - pushedAt), now];
    situation.gatherUntil = now + gap;
  }
  return pushes;
}

test("away from the desk a card is pushed at once, and gets one reminder", () => {
  expect(play([card(1)])).toEqual([
    [0, "new", [1]],
    [300, "reminder", [1]],
  ]);
});

test("at the desk a push waits ten seconds, and is dropped if the card is settled by then", () => {
  const deskUsedAt = () => START - 59 * SECOND;
  expect(play([card(1)], { deskUsedAt })[0]).toEqual([10, "new", [1]]);
  expect(play([card(1)], { deskUsedAt, settledAt: { 1: 9 * SECOND } })).toEqual([]);
  expect(play([card(1)], { deskUsedAt: () => START - MINUTE })[0]).toEqual([0, "new", [1]]);
});

test("an app in view that never says it has the card only delays the push", () => {
  expect(play([card(1)], { inView: new Set([-1]) })[0]).toEqual([2, "new", [1]]);
});

test("a card that was seen gets only its reminder, and later while it stays in view", () => {
  const told = () => new Map([[1, { at: START, pushed: false, reminded: false }]]);
  expect(play([card(1)], { told: told() })).toEqual([[300, "reminder", [1]]]);
  expect(play([card(1)], { told: told(), inView: new Set([1]) })).toEqual([[1800, "reminder", [1]]]);
});

test("a card each second for a minute makes six pushes", () => {
  const pushes = play(Array.from({ length: 60 }, (_, at) => card(at, at * SECOND)));
  expect(pushes.filter(([, reason]) => reason === "new").map(([at]) => at)).toEqual([0, 3, 9, 21, 45, 75]);
  expect(pushes.filter(([, reason]) => reason === "reminder").length).toBeLessThanOrEqual(2);
});

test("the card after an answered one is not held back as part of a burst", () => {
  const pushes = play([card(1), card(2, SECOND)], { settledAt: { 1: SECOND / 2 } });
  expect(pushes[1]).toEqual([1, "new", [2]]);
});

test("a finished turn is pushed only when the user is away, and has no reminder", () => {
  expect(play([turn()])).toEqual([[0, "new", [1]]]);
  expect(play([turn()], { deskUsedAt: () => START - 20 * SECOND })).toEqual([[40, "new", [1]]]);
  expect(play([turn()], { deskUsedAt: () => START + SECOND })).toEqual([]);
});

test("typing to one run does not hold back the push for another's finished turn", () => {
  expect(play([turn()], { deskUsedAt: (run) => (run === "other" ? START + SECOND : 0) })).toEqual([[0, "new", [1]]]);
});

test("a turn that failed is pushed like a request", () => {
  expect(play([turn("Usage limit")], { deskUsedAt: () => START + SECOND })[0]).toEqual([10, "new", [1]]);
});

test("back-off doubles up to a minute, and honours Retry-After up to an hour", () => {
  expect([1, 2, 3, 7, 5000].map((failures) => backOff(failures) / SECOND)).toEqual([1, 2, 4, 60, 60]);
  expect(backOff(1, 5 * MINUTE)).toBe(5 * MINUTE);
  expect(backOff(1, 1e12)).toBe(60 * MINUTE);
  expect(play([card(1)], { retryAt: START + 7 * SECOND })[0]).toEqual([7, "new", [1]]);
});

test("a restart repeats no push and loses none", () => {
  const after = (sentAt) => {
    const told = toldBeforeRestart(card(1), sentAt);
    return play([card(1)], { told: new Map(told && [[1, told]]) }).map(([, reason]) => reason);
  };
  expect(after(START - 1)).toEqual(["new", "reminder"]);
  expect(after(START + 1)).toEqual(["reminder"]);
  expect(after(START + 6 * MINUTE)).toEqual([]);
});

test("every card that stays open is pushed once, soon, and recalled once", () => {
  const times = fc.array(fc.integer({ min: 0, max: 10 * MINUTE }), { maxLength: 40 });
  const holds = (raised, deskAgo, visible) => {
    const cards = raised.map((after, number) => card(number, after));
    const pushes = play(cards, { deskUsedAt: () => START - deskAgo, inView: new Set(visible ? [-1] : []) });
    for (const [number, after] of raised.entries()) {
      const own = pushes.filter(([, , numbers]) => numbers.includes(number));
      expect(own.map(([, reason]) => reason)).toEqual(["new", "reminder"]);
      expect(own[0][0] * SECOND - after).toBeLessThanOrEqual(40 * SECOND);
    }
  };
  fc.assert(fc.property(times, fc.integer({ min: 0, max: 2 * MINUTE }), fc.boolean(), holds), { seed: 1 });
});
