import { expect, test } from "vitest";
import { Publisher } from "../../desktop/daemon/links/publisher.ts";

test("a small card is sealed at once, and a large one for one device in each later turn, the connected first", async () => {
  const sealed = [];
  let turn = 0;
  let counting = setImmediate(function count() {
    turn += 1;
    counting = setImmediate(count);
  });
  const channel = (name, online) => ({ online, update: (slot) => sealed.push({ name, slot, turn }) });
  const channels = [channel("away", false), channel("phone", true), channel("tablet", true)];
  const cards = new Map([1, 100_000].map((length, slot) => [slot, { card: { line: "x".repeat(length) } }]));
  const publisher = new Publisher({ channels: () => channels }, { cards });
  publisher.changed(0);
  publisher.changed(1);
  expect(sealed.map(({ name, slot }) => `${name} ${slot}`)).toEqual(["phone 0", "tablet 0"]);

  await expect.poll(() => sealed.length).toBe(6);
  clearImmediate(counting);
  const large = sealed.filter(({ slot }) => slot === 1);
  expect(large.map(({ name }) => name)).toEqual(["phone", "tablet", "away"]);
  expect(new Set(large.map((one) => one.turn)).size).toBe(3);
});
