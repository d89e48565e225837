import { expect, test } from "vitest";
import { MailboxSync } from "../../desktop/daemon/links/mailbox-sync.ts";
import { limits } from "../../shared/limits.ts";
import { makeSigningKey, randomId, toJson } from "../../shared/link/bytes.ts";
import { rotateKeys } from "../../shared/link/desktop.ts";
import { receive } from "../../shared/link/device/exchange.ts";
import { answersByCard, newDeviceLink } from "../../shared/link/device/link.ts";
import { dismissLateAnswer, versionProblem } from "../../shared/link/device/notices.ts";
import { firstKeyring, seal } from "../../shared/link/keyring.ts";
import { PROTOCOL_VERSION } from "../../shared/link/messages.ts";
import { refusals } from "../../shared/mailbox/wire.ts";
import { Phone } from "../support/phone.ts";

const cardOf = (number, body = { kind: "command", command: "npm test", folder: ".", arguments: [] }) => ({
  id: `${number}`,
  number,
  raisedAt: 0,
  line: `call ${number}`,
  run: { id: "run", agent: "Agent", project: "project", mode: "default" },
  body,
  flags: [],
  choices: ["allow", "grant", "deny"].map((kind) => ({ id: kind, kind })),
});
const here = { by: "device", device: { link: "link", name: "Phone" } };

/** A phone that holds cards 1 to 3, and a way to send it what a desktop would. */
async function phoneWithCards(connect) {
  const keyring = await firstKeyring(randomId());
  const link = { ...newDeviceLink({ id: "link", keyring }, "Desk"), status: "paired" };
  const phone = new Phone({ ...link, signingKey: (await makeSigningKey()).privateKey }, connect);
  const open = new Set();
  let change = 0;
  const send = (message) => receive(phone.store, "link", [seal(keyring, "toDevice", toJson(message))]);
  const update = (content, protocol = PROTOCOL_VERSION) => {
    const standing = { change: ++change, open: [...open].map((at) => [at, at]), notes: 0, oldest: 0, protocol };
    return send({ type: "update", standing, version: change, content });
  };
  const raise = (card) => open.add(card.number) && update({ type: "card", card });
  const settle = (number, facts) => {
    open.delete(number);
    const outcome = { number, at: 0, run: "run", project: "project", kind: "command", line: "", ...facts };
    return update({ type: "outcome", outcome });
  };
  for (const number of [1, 2, 3]) await raise(cardOf(number));
  return { phone, send, update, raise, settle, covered: () => [...answersByCard(phone.link).keys()].sort() };
}

test("a grant never names a card that the device has refused, and a named card takes no answer until the grant ends", async () => {
  const { phone, settle, covered } = await phoneWithCards();
  await phone.answer(cardOf(2), "deny");
  await phone.answer(cardOf(1), "grant", { also: [2, 3] });
  expect(phone.link.outbox[1].also).toEqual([3]);
  await expect(phone.answer(cardOf(3), "deny")).rejects.toThrow("already allowed this, with a grant on “call 1”");
  await settle(1, { action: "allowed", ...here, progress: "released" });
  expect(covered()).toEqual([1, 2, 3]);
  await settle(1, { action: "denied", by: "desk" });
  expect(covered()).toEqual([2]);
});

test("an order that was taken back too late is marked so, and the request is not sent again", async () => {
  const { phone, update } = await phoneWithCards();
  phone.link = {
    ...phone.link,
    orders: [{ id: "order", at: 0, change: 0, run: "run", type: "stop", state: "queued" }],
  };
  await phone.takeBack("order");
  await update({ type: "orders", orders: [{ id: "order", state: "handedOver", at: 0 }] });
  expect(phone.link.orders).toMatchObject([{ state: "handedOver", takingBack: true, frame: undefined }]);
});

test("of a grant and a refusal that are given at the same moment, only one is queued", async () => {
  const { phone } = await phoneWithCards();
  const given = await Promise.allSettled([
    phone.answer(cardOf(2), "deny"),
    phone.answer(cardOf(1), "grant", { also: [2] }),
  ]);
  expect(given.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(phone.link.outbox).toHaveLength(1);
});

test("an answer that lost is listed until it is dismissed: beaten, corrected, or given as the card was settled", async () => {
  const { phone, settle } = await phoneWithCards();
  const late = () => phone.link.lateAnswers.map(({ card, choice, outcome }) => `${card} ${choice} ${outcome.action}`);
  for (const number of [1, 2]) await phone.answer(cardOf(number), "deny");
  await settle(1, { action: "allowed", by: "desk" });
  await settle(2, { action: "denied", ...here, progress: "unconfirmed" });
  expect(late()).toEqual(["1 deny allowed"]);
  await dismissLateAnswer(phone.store, "link", 1);
  await settle(2, { action: "allowed", by: "desk" });
  await settle(3, { action: "allowed", by: "desk" });
  await phone.answer(cardOf(3), "deny");
  expect(late()).toEqual(["3 deny allowed", "2 deny allowed"]);
});

test("an answer counts as sent only once the relay has stored it, and a full mailbox is named", async () => {
  let relay;
  const { phone } = await phoneWithCards((_, listener) => {
    relay = listener;
    return { put() {}, close() {} };
  });
  phone.open();
  relay.ready(new Map());
  await phone.answer(cardOf(1), "deny");
  const [{ id, sent }] = phone.link.outbox;
  expect(sent).toBeFalsy();
  relay.refused(id, refusals.mailboxBytes);
  await phone.until(() => phone.link.outbox[0].problem?.includes("64 MiB"));
  relay.stored(id);
  await phone.until(() => phone.link.outbox[0].sent && !phone.link.outbox[0].problem);
  phone.close();
});

test("a card or message that the app does not know is named, the rest goes on, and the older end is told to update", async () => {
  const { phone, send, update, raise, settle } = await phoneWithCards();
  expect(versionProblem(phone.link)).toBeUndefined();
  await raise(cardOf(4, { kind: "hologram" }));
  await raise(cardOf(5));
  expect([phone.link.cards, versionProblem(phone.link)]).toEqual([
    [1, 2, 3, 5],
    expect.stringMatching(/“hologram”.*update/),
  ]);
  await settle(4, { action: "allowed", by: "desk" });
  expect(versionProblem(phone.link)).toBeUndefined();
  await update({ type: "grants", grants: [] }, PROTOCOL_VERSION + 1);
  expect(versionProblem(phone.link)).toContain("This app is older");
  await update({ type: "grants", grants: [] }, PROTOCOL_VERSION - 1);
  expect(versionProblem(phone.link)).toContain("Update Sayso on Desk");
  await send({ type: "weather" });
  expect(versionProblem(phone.link)).toContain("“weather”");
});

test("keys go on rotating after the clock was set years ahead and then back", async () => {
  const now = Date.now();
  let link = { keyring: await firstKeyring(randomId()), epochsBegan: [now] };
  for (const time of [now + 2000 * limits.epochMs, now, now + limits.epochMs]) {
    link = await rotateKeys({ ...link, lastSeenEpoch: link.keyring.current }, time);
  }
  expect(link.keyring.current).toBe(2);
});

test("a desktop names a full mailbox, and makes room from the cards that the device already has", () => {
  const stored = new Set();
  const receipts = [];
  const mailbox = {
    put(key) {
      const fits = stored.size < 2;
      if (fits) stored.add(key);
      receipts.push(() => (fits ? sync.stored(key) : sync.refused(key, refusals.mailboxFrames)));
    },
    drop: (key) => stored.delete(key),
  };
  const problems = [];
  const frame = () => ({ version: 1, seal: () => new Uint8Array() });
  const sync = new MailboxSync(mailbox, { slots: () => [1, 2, 3], frame, onRefusal: (why) => problems.push(why) });
  sync.connected(new Map());
  for (const receipt of receipts.splice(0)) receipt();
  expect(problems).toEqual([refusals.mailboxFrames]);
  sync.resendMissing(new Map([1, 2].map((slot) => [slot, 1])));
  for (const receipt of receipts.splice(0)) receipt();
  expect([stored.size, problems]).toEqual([1, [refusals.mailboxFrames, undefined]]);
});
