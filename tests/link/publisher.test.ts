import { expect, test } from "vitest";
import { MailboxSync } from "../../desktop/daemon/links/mailbox-sync.ts";
import { Publisher } from "../../desktop/daemon/links/publisher.ts";

/** Three devices, a small card in slot 0, and large ones in the other slots. A test ends each seal of a large one. */
function devices() {
  const [sent, sealing] = [[], []];
  const cards = new Map([0, 1, 2].map((slot) => [slot, {}]));
  const channels = ["away", "phone", "tablet"].map((name) => {
    const frame = (slot) =>
      cards.get(slot) && {
        version: 1,
        seal: () => `${name} ${slot}`,
        sealInWorker: slot > 0 && (() => new Promise((resolve) => sealing.push(() => resolve(`${name} ${slot}`)))),
      };
    const sync = new MailboxSync({ put: (_key, _version, sealed) => sent.push(sealed) }, { slots: () => [], frame });
    sync.connected(new Map());
    return Object.assign(sync, { online: name !== "away" });
  });
  async function endSeals(count) {
    for (let left = count; left > 0; left--) {
      await expect.poll(() => sealing.length).toBe(1);
      sealing.pop()();
    }
  }
  return { sent, sealing, cards, endSeals, publisher: new Publisher({ channels: () => channels }, { cards }) };
}

test("a small card is sent at once, and a large one to one device at a time, the connected first", async () => {
  const { sent, endSeals, publisher } = devices();
  publisher.changed(1);
  publisher.changed(0);
  expect(sent).toEqual(["phone 0", "tablet 0"]);
  await endSeals(3);
  await expect.poll(() => sent.filter((each) => each.endsWith("1"))).toEqual(["phone 1", "tablet 1", "away 1"]);
});

test("a large card that is settled before or while it is sealed is not sent", async () => {
  const { sent, sealing, cards, endSeals, publisher } = devices();
  publisher.changed(1);
  publisher.changed(2);
  await expect.poll(() => sealing.length).toBe(1);
  cards.delete(1);
  await endSeals(4);
  await expect.poll(() => sent).toEqual(["phone 2", "tablet 2", "away 2"]);
});
