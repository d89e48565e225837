import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { invite, openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { Sandbox } from "../support/sandbox.ts";

/** Types a code into the app at `appUrl`, and taps Pair. */
export async function enterCode(phone, appUrl, code) {
  await phone.page.goto(appUrl);
  await phone.page.getByLabel("Pairing code or link").fill(code);
  await phone.tap("Pair");
}

/** Pairs so that the phone reaches its relay at `address`. */
export async function pairThrough(phone, desktop, address) {
  const { code, confirm } = await invite(desktop.sandbox);
  await enterCode(phone, desktop.url, `${code}@${address}`);
  await confirm(await phone.digits());
  await phone.shows("Nothing waiting");
  phone.appUrl = `${desktop.url}/`;
}

/**
 * One desktop and one paired browser for all the tests of a file. Each test starts at an empty inbox, which `reloads`
 * makes a freshly loaded page. The other options are those of `openBrowser`.
 */
export function sharedPair({ reloads = false, ...options } = {}) {
  const shared = { sandbox: undefined, desktop: undefined, phone: undefined, ask: undefined };
  const asked = [];
  beforeAll(async () => {
    shared.sandbox = new Sandbox();
    shared.desktop = await startDesktop(shared.sandbox);
    shared.phone = await openBrowser(shared.sandbox, options);
    await shared.phone.pair(shared.desktop);
    shared.ask = (...request) => asked[asked.push(shared.desktop.ask(...request)) - 1];
  });
  afterEach(async () => {
    await Promise.all(asked.splice(0).map((asking) => asking.settle({ type: "withdrawn", reason: "The test ended." })));
    await shared.phone.page.goto(shared.phone.appUrl + (reloads ? "" : "#/"));
    await shared.phone.shows("Nothing waiting");
    // The last card may have closed on the screen, where its outcome would stay.
    await goTo(shared.phone, "Inbox");
    expect(shared.phone.errors.splice(0)).toEqual([]);
  });
  afterAll(() => shared.sandbox.close());
  return shared;
}

/**
 * One browser for all the tests of a file, with a new tab for each. A test's own desktop has an address of its own, so
 * the app that it serves starts unpaired and with nothing stored.
 */
export function sharedBrowser() {
  const shared = { phone: undefined };
  const sandbox = new Sandbox();
  beforeAll(async () => {
    shared.phone = await openBrowser(sandbox);
  });
  afterEach(async () => {
    const { context, page } = shared.phone;
    Object.assign(shared.phone, { page: await context.newPage(), appUrl: undefined, errors: [] });
    await page.close();
    await context.clearPermissions();
  });
  afterAll(() => sandbox.close());
  return shared;
}

export const goTo = (phone, name) => phone.page.getByRole("link", { name }).first().click();

/** What the app says became of the card that was last on the screen. */
export const receipt = (phone) => expect.poll(() => phone.page.locator(".status, .previous").innerText());

export const waitingAt = async (desktop) => (await desktop.client.call("inbox", {})).map(({ line }) => line);

/** Everything in the origin's IndexedDB and web storage, as text. */
export function storedText(page) {
  return page.evaluate(async () => {
    const done = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const found = [{ ...localStorage }, { ...sessionStorage }, history.state, document.cookie];
    for (const { name } of await indexedDB.databases()) {
      const database = await done(indexedDB.open(name));
      for (const store of database.objectStoreNames) {
        found.push(await done(database.transaction(store).objectStore(store).getAll()));
      }
      database.close();
    }
    return JSON.stringify(found, (_, value) => (value instanceof Uint8Array ? new TextDecoder().decode(value) : value));
  });
}
