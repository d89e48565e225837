import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { screens } from "../support/browser.ts";
import { sharedPair } from "./paired.ts";
import { command } from "./requests.ts";

const shared = sharedPair();

/** Taps where a button was when the person last looked. Deny's second tap is where Allow once had been. */
const tapOn = (name) => (page, seen) => page.touchscreen.tap(...seen.buttons[name]);
const press = (keys) => (page) => page.keyboard.press(keys);
const type = (page, seen) => page.keyboard.type(`just ask, ${seen.command}`, { delay: 40 });

/** Each is what the person means, and the moves that they make for it without looking at the screen again. */
const gestures = [
  { means: "allow", moves: [tapOn("Allow once")] },
  { means: "deny", moves: [tapOn("Deny"), tapOn("Allow once")] },
  { means: "deny", moves: [press("d"), type, press("Control+Enter")] },
  { means: "deny", moves: [tapOn("Deny"), type, tapOn("Allow once")] },
  { means: "allow", moves: [press("d"), press("Escape"), press("Control+Enter")] },
];

/** Waits until a card can be answered, and reads it. A person who finds anything else goes on to one first. */
async function readCard(page) {
  const seen = await page.waitForFunction(() => {
    const controls = [...document.querySelectorAll("main :is(a, button)")];
    const named = (name) => controls.find((control) => control.textContent === name);
    (named("Next card") ?? named("Back") ?? named("Stay here") ?? document.querySelector("main .row"))?.click();
    if (named("Allow once")?.ariaDisabled !== "false") return undefined;
    const centre = ({ x, y, width, height }) => [x + width / 2, y + height / 2];
    return {
      command: document.querySelector(".command").textContent,
      buttons: Object.fromEntries(controls.map((one) => [one.textContent, centre(one.getBoundingClientRect())])),
    };
  });
  return seen.jsonValue();
}

test.each([
  ["phone", 11],
  ["tablet", 12],
])("on a %s, no answer lands on a card other than the one that the person was reading", async (screen, seed) => {
  const { ask, phone } = shared;
  await phone.page.setViewportSize(screens[screen].viewport);
  const cards = new Map();
  const raise = () => {
    const text = `make ${screen}-${cards.size}`;
    const card = { text, asking: ask(command(text)), meant: [] };
    cards.set(text, card);
    card.asking.resume().then(
      (decision) => (card.decision = decision),
      () => {},
    );
  };
  const open = () => [...cards.values()].filter((card) => !card.decision && !card.isSettled);
  const settle = (card) => {
    card.isSettled = true;
    return card.asking.settle({ type: "desk" });
  };
  const round = fc.record({
    pauses: fc.array(fc.integer({ min: 450, max: 700 }), { minLength: 3, maxLength: 3 }),
    backlog: fc.integer({ min: 1, max: 3 }),
    at: fc.nat(2),
  });

  // Each gesture is made once while the desk answers that very card, and once while it answers another.
  for (const [index, { pauses, backlog, at }] of fc.sample(round, { seed, numRuns: gestures.length * 2 }).entries()) {
    const { means, moves } = gestures[index % gestures.length];
    do raise();
    while (open().length < backlog);
    const seen = await readCard(phone.page);
    const reading = cards.get(seen.command);
    reading.meant.push(means);
    for (const [step, move] of moves.entries()) {
      if (step === at % moves.length) {
        const victim = index % 2 ? open().find((card) => card !== reading) : reading;
        if (victim) await settle(victim);
        raise();
      }
      await sleep(pauses[step]);
      await move(phone.page, seen);
    }
  }

  // Answers travel in order, so once this one has landed, every earlier one has.
  raise();
  const last = cards.get((await readCard(phone.page)).command);
  last.meant.push("allow");
  await phone.tap("Allow once");
  await expect.poll(() => last.decision).toBeDefined();

  const answered = [...cards.values()].filter(({ decision }) => decision && decision.kind !== "none");
  for (const { text, meant, decision } of answered) {
    expect(meant, text).toContain(decision.kind);
    if (decision.reason?.includes("just ask")) expect(decision.reason).toContain(text);
  }
  expect(answered.length).toBeGreaterThan(3);
});
