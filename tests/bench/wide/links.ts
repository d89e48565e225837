import { withdraw } from "../../push/subscriber.ts";
import { invite } from "../../support/browser.ts";
import { joinPhone } from "../../support/phone.ts";
import { inParallel, raiseCards } from "../load.ts";
import { timed } from "../samples.ts";

// Each takes a loaded desktop and gives one time.

export async function pair({ sandbox, desktop, size }) {
  let phone;
  const ms = await timed(async () => {
    const { url, confirm } = await invite(sandbox);
    phone = await joinPhone(sandbox, url, confirm, { name: "Newcomer" });
    await phone.until(() => phone.cards.length === size.cards);
  });
  phone.close();
  await desktop.client.call("devices/remove", { name: "Newcomer", grants: false });
  return ms;
}

/** Every card was replaced while the phone was closed. */
export async function catchUpOnCards(stage) {
  const { desktop, phone, runs, size, askings } = stage;
  const newest = phone.cards.at(-1).number;
  phone.close();
  await inParallel(askings.length, 8, (index) => withdraw(askings[index]));
  stage.askings = await raiseCards(desktop, runs, size.cards);
  return timed(() => {
    phone.open();
    return phone.until(() => phone.cards.length === size.cards && phone.cards[0].number > newest);
  });
}

export async function restart({ desktop }) {
  await desktop.kill();
  return timed(desktop.start);
}
