import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { browserPush } from "../support/push-browser.ts";
import { startPushService } from "../support/push-service.ts";
import { startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";

/** A desktop's view of its only device. */
export const deviceOf = async ({ client }) => (await client.call("devices", {}))[0];

export const healthBecomes = (desktop, state) =>
  until(async () => (await deviceOf(desktop))?.push.state === state, `the push health to be ${state}`);

async function readRecord({ table, key }) {
  const done = (request) =>
    new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
  const database = await done(indexedDB.open("sayso"));
  const records = database.transaction(table).objectStore(table);
  const record = await done(key === undefined ? records.getAll() : records.get(key));
  database.close();
  return record;
}

export const withdraw = (asking) => asking.settle({ type: "withdrawn", reason: "The run moved on." });

/** A relay, a desktop, and a paired Chromium that has turned notifications on. The app is left open at Settings. */
export async function startSubscriber(sandbox) {
  const service = await startPushService(sandbox);
  const relay = await startTestRelay(sandbox, { open: true });
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url] });
  const push = browserPush(service);
  const phone = await openBrowser(sandbox, { prepare: push.prepare });
  await phone.pair(desktop);
  await phone.tap("Turn on notifications");
  await healthBecomes(desktop, "on");

  const flipped = new Set();
  const openApp = (fragment = "") => phone.page.goto(phone.appUrl + fragment);
  async function closeApp() {
    await phone.page.goto("about:blank");
    await until(async () => !(await deviceOf(desktop)).online, "the app to disconnect");
  }
  /** Reads one record of the device's database, or with no key a whole table, without opening the app. */
  const stored = (table, key) => push.inWorker(readRecord, { table, key });
  /** Turns a setting over, and closes the app. */
  async function flip(label) {
    const read = async () => JSON.stringify(await stored("values", "pushSettings"));
    const before = await read();
    await openApp("#/settings");
    await phone.page.getByRole("checkbox", { name: label, checked: flipped.has(label) }).click();
    if (!flipped.delete(label)) flipped.add(label);
    await until(async () => (await read()) !== before, "the setting to be stored");
    await closeApp();
  }
  await openApp("#/settings");
  return { service, relay, desktop, push, phone, openApp, closeApp, stored, flip };
}
