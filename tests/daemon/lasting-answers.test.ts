import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { alsoAllowed } from "../../shared/choice-names.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { pairedWithShared } = sharedDesktop();

// Grants and Always deny rules: what they settle, and that an answer which loses leaves neither.

const isFamily = ({ scope, covers }) => scope === "always" && covers === "Every npm test";
const cardOf = (phone, text) => phone.card(({ line }) => line === text);
const waitingLines = async (desktop) => (await desktop.client.call("inbox", {})).map(({ line }) => line);

async function grantWithOthers(phone, card) {
  const also = alsoAllowed(card, card.choices.find(isFamily), phone.cards).map(({ number }) => number);
  await phone.answer(card, isFamily, { also });
  return also;
}

test("a grant names the earlier and later cards that it allows, and settles those and no others", async () => {
  const { desktop, phone } = await pairedWithShared();
  const askings = [];
  for (const command of ["npm test -- --watch=false", "npm test", "npm install", "npm test unit"]) {
    askings.push(desktop.ask(command));
    await cardOf(phone, command);
  }
  expect(await grantWithOthers(phone, await cardOf(phone, "npm test"))).toHaveLength(2);
  for (const index of [1, 0, 3]) expect(await askings[index].resume()).toEqual({ kind: "allow" });
  await phone.until(() => phone.link.grants[0]?.uses === 2);
  expect(await waitingLines(desktop)).toEqual(["npm install"]);
});

test("a grant does not allow a waiting card that it did not name, even when the rules are read again", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const [granted, refused] = [desktop.ask("npm test"), desktop.ask("npm test -- --update")];
  const card = await cardOf(phone, "npm test -- --update");
  phone.close();
  await phone.answer(card, "deny");
  const [denial] = phone.link.outbox.splice(0);
  await phone.answer(await cardOf(phone, "npm test"), isFamily);
  phone.open();
  await granted.resume();
  await sandbox.sayso(["rules", "add", "deny", "--command", "terraform"]);
  expect((await sandbox.json("status")).waiting).toHaveLength(1);
  phone.link.outbox.push(denial);
  phone.open();
  expect((await refused.resume()).kind).toBe("deny");
});

test("a grant cannot settle a card that it does not cover by naming it", async () => {
  const { desktop, phone } = await pairedWithShared();
  const granted = desktop.ask("npm test");
  desktop.ask("npm install");
  const other = await cardOf(phone, "npm install");
  await phone.answer(await cardOf(phone, "npm test"), isFamily, { also: [other.number] });
  await granted.resume();
  expect(await waitingLines(desktop)).toEqual(["npm install"]);
});

test("a grant that loses to the desk is not saved, and has released no other card", async () => {
  const { desktop, phone } = await pairedWithShared();
  const granted = desktop.ask("npm test");
  desktop.ask("npm test unit");
  await cardOf(phone, "npm test unit");
  const card = await cardOf(phone, "npm test");
  await grantWithOthers(phone, card);
  await granted.released;
  expect(await waitingLines(desktop)).toEqual(["npm test unit"]);
  await granted.settle({ type: "desk", action: "denied" });
  expect(await phone.outcome(card)).toMatchObject({ by: "desk", action: "denied" });
  expect([await desktop.client.call("grants", {}), await waitingLines(desktop)]).toEqual([[], ["npm test unit"]]);
});

test("an Always deny that loses to the desk writes no rule", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("terraform apply");
  await phone.answer(await phone.card(), "denyAlways");
  await asking.released;
  await asking.settle({ type: "desk", action: "allowed" });
  expect(existsSync(desktop.home.config)).toBe(false);
});

test("a run's next call gets the grant, even if it arrives before the report that the answer was taken", async () => {
  const { desktop, phone } = await pairedWithShared();
  const first = desktop.ask("npm test");
  await phone.answer(await phone.card(), isFamily);
  await first.released;
  const next = desktop.ask("npm test unit", first.run);
  await desktop.client.call("status", {});
  await first.resume();
  expect(await next.released).toMatchObject({ unasked: true, decision: { kind: "allow" } });
});

test("an agent that does not say why it asks is answered only by grants from its own cards", async () => {
  const { desktop, phone } = await pairedWithShared();
  const silent = () => desktop.run({ agent: "Silent Agent", givesNoReason: true });
  for (const run of [desktop.run(), silent()]) {
    const asking = desktop.ask("npm test", run);
    await phone.answer(await phone.card(), isFamily);
    await asking.resume();
  }
  expect((await desktop.ask("npm test", silent()).released).unasked).toBe(true);
});

test("a session grant follows its conversation into another process, and no other conversation", async () => {
  const { desktop, phone } = await pairedWithShared();
  const asking = desktop.ask("npm test", desktop.run({ session: "one" }));
  await phone.answer(await phone.card(), ({ scope }) => scope === "session");
  await asking.resume();
  expect((await desktop.ask("npm test", desktop.run({ session: "one" })).released).unasked).toBe(true);
  desktop.ask("npm test", desktop.run({ session: "two" }));
  await phone.card();
});
