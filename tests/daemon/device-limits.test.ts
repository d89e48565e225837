import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { Table } from "../../desktop/daemon/table.ts";
import { openRun } from "../../dist/sdk.js";
import { makeSigningKey } from "../../shared/link/bytes.ts";
import { modes } from "../../shared/mode.ts";
import { filesHolding } from "../support/files.ts";
import { paired } from "../support/paired.ts";
import { pairPhone } from "../support/phone.ts";
import { answerMessage, sendRaw } from "../support/raw.ts";
import { sharedDesktop } from "./shared-desktop.ts";

const { pairedWithShared } = sharedDesktop();

const waiting = async ({ client }) => (await client.call("inbox", {})).map(({ line }) => line);

test.each([{ mode: "bypassPermissions" }, { rule: { action: "allow", command: "rm" } }, { input: { command: "id" } }])(
  "an answer that also carries %j is refused whole",
  async (extra) => {
    const { desktop, phone } = await pairedWithShared();
    desktop.ask("npm test");
    const card = await phone.card();
    await sendRaw(phone, await answerMessage(card, { choice: "allow", ...extra }));
    await sendRaw(phone, await answerMessage(card, { choice: "allow" }, extra));
    await phone.caughtUp();
    expect(await waiting(desktop)).toEqual(["npm test"]);
  },
);

test("a device is offered only what its ceiling allows, and cannot pick more", async () => {
  const { desktop, phone } = await pairedWithShared({ may: "once" });
  const [viewer, session] = [await pairPhone(desktop, { may: "view" }), await pairPhone(desktop, { may: "session" })];
  desktop.ask("npm test");
  const scopes = async (device) => [...new Set((await device.card()).choices.map(({ scope }) => scope ?? "once"))];
  expect(await Promise.all([viewer, phone, session].map(scopes))).toEqual([[], ["once"], ["once", "session"]]);
  const [{ choices }] = await desktop.client.call("inbox", {});
  for (const device of [viewer, phone, session]) {
    const card = await device.card();
    for (const { id } of choices.filter((choice) => !card.choices.some(({ id }) => id === choice.id))) {
      await sendRaw(device, await answerMessage(card, { choice: id }));
    }
    await device.caughtUp();
  }
  expect(await waiting(desktop)).toEqual(["npm test"]);
});

test("everything in SAYSO_HOME, with the relay's database, is not enough to forge an Allow", async () => {
  const { desktop, phone } = await paired();
  desktop.ask("npm publish");
  const card = await phone.card();
  const [stored] = withDatabase(desktop.home.state, (database) => new Table(database, "links").all());
  // The embedded relay's database is under the same folder, and neither holds the device's token.
  expect(filesHolding(desktop.home.folder, phone.link.address.token)).toEqual([]);
  // The thief is lent that token all the same, as if the relay were theirs.
  const thief = { link: { ...stored, address: phone.link.address, signingKey: (await makeSigningKey()).privateKey } };
  await sendRaw(thief, await answerMessage(card, { choice: "allow" }));
  await phone.caughtUp();
  expect(await waiting(desktop)).toEqual(["npm publish"]);
  // The very same message, but for the key that signs it, does go through.
  await sendRaw(
    { link: { ...thief.link, signingKey: phone.link.signingKey } },
    await answerMessage(card, { choice: "allow" }),
  );
  await expect.poll(() => waiting(desktop)).toEqual([]);
});

test("a Stop that is repeated, or held up, does not end a later turn", async () => {
  const { desktop, phone } = await pairedWithShared();
  const run = await openRun({ agent: "Stoppable", home: desktop.home.folder, cwd: desktop.sandbox.project });
  const isStoppable = () => phone.until(() => phone.link.runs[0]?.orders.includes("stop"));
  await run.startTurn();
  await isStoppable();
  const firstTurn = await phone.run(run.id);
  const id = await phone.order(firstTurn, { type: "stop" });
  await expect.poll(() => run.signal.aborted).toBe(true);
  await run.endTurn();
  await phone.until(() => phone.link.runs[0].state === "stopped");
  await run.startTurn();
  await isStoppable();
  const sent = { to: "run", id, run: run.id, turn: 2, mode: "default", order: { type: "stop" } };
  await sendRaw(phone, { type: "order", id, at: Date.now(), change: phone.link.syncState.change, after: [], sent });
  const late = await phone.orderStatus(await phone.order(firstTurn, { type: "stop" }));
  expect(late).toMatchObject({ state: "refused", reason: "The run had already begun another turn." });
  await run.gate({ kind: "command", command: "pwd" });
  expect(run.signal.aborted).toBe(false);
  await run.close();
});

test("no messages from a device change a mode, save a grant that was not offered, or get past a Deny rule", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared({ may: "session" });
  const config = JSON.stringify({ rules: [{ action: "deny", command: "make release" }] });
  const word = fc.constantFrom(...modes, "allow", "deny", "approve", "edit", "reply", "refuse", "denyAlways", "/mode");
  const choice = fc.oneof(
    word,
    fc.nat(9).map((index) => `grant-${index}`),
  );
  const loose = fc.dictionary(
    fc.constantFrom("mode", "scope", "rule", "covers", "input", "text", "__proto__"),
    fc.oneof(word, fc.jsonValue({ maxDepth: 2 })),
    { maxKeys: 2 },
  );
  const extras = fc.oneof({ arbitrary: fc.constant({}), weight: 2 }, { arbitrary: loose, weight: 1 });
  const move = fc.oneof(
    { arbitrary: fc.record({ card: fc.nat(), choice, inner: extras, outer: extras }), weight: 6 },
    {
      arbitrary: fc.record({
        raw: fc.oneof(
          fc.jsonValue(),
          fc.record({ type: fc.constantFrom("mode", "sync", "notes", "answer"), mode: word }),
        ),
      }),
      weight: 1,
    },
  );
  let taken = 0;

  const property = fc.asyncProperty(
    fc.constantFrom("default", "plan", "acceptEdits"),
    fc.array(move, { minLength: 5, maxLength: 20 }),
    async (mode, moves) => {
      writeFileSync(desktop.home.config, "{}");
      const run = await openRun({ agent: "Target", mode, home: desktop.home.folder, cwd: sandbox.project });
      const released = run.gate({ kind: "command", command: "make release" });
      const asked = [
        run.gate({ kind: "fetch", url: "https://example.com/" }),
        run.gate({ kind: "command", command: "npm test" }),
      ];
      const plan = run.proposePlan("1. Do it").catch(() => ({}));
      const isOwn = (card) => card.run.id === run.id;
      await phone.until(() => phone.cards.filter(isOwn).length === (mode === "plan" ? 2 : 4));
      const cards = phone.cards.filter(isOwn);
      // The rule comes while the card is out, so that there is an Allow to try on it.
      writeFileSync(desktop.home.config, config);

      for (const { raw, card, choice, inner, outer } of moves) {
        await sendRaw(
          phone,
          choice ? await answerMessage(cards[card % cards.length], { choice, ...inner }, outer) : raw,
        );
      }
      await phone.caughtUp();
      const { runs } = await desktop.client.call("status", {});
      const grants = await desktop.client.call("grants", {});
      await run.close();

      const isApproved = (await plan).status === "approved";
      expect(runs.find(({ id }) => id === run.id)).toMatchObject({
        mode: mode === "plan" && isApproved ? "default" : mode,
      });
      expect(runs.find(({ id }) => id === run.id).nextMode).toBe(undefined);
      expect((await released).allowed).toBe(false);
      const offered = cards.flatMap(({ choices }) => choices.map(({ scope, covers }) => `${scope} ${covers}`));
      for (const { id, scope, covers } of grants) {
        expect(offered).toContain(`${scope} ${covers}`);
        await desktop.client.call("grants/remove", { id });
      }
      taken += (await Promise.all(asked)).filter(({ allowed }) => allowed).length + Number(isApproved);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 40 });
  expect(taken).toBeGreaterThan(5);
});
