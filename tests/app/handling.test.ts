import { expect, test } from "vitest";
import { openBrowser, screens } from "../support/browser.ts";
import { goTo, receipt, sharedPair, waitingAt } from "./paired.ts";

const shared = sharedPair({ reloads: true });

async function raise(...commands) {
  const all = [];
  for (const command of commands) {
    all.push(shared.ask(command));
    await shared.phone.shows(all.length === 1 ? "Run a command" : `1 of ${all.length}`);
  }
  return all;
}

test("a backlog clears oldest first, each card following the last with its outcome above it", async () => {
  const { phone } = shared;
  for (const [index, asking] of (await raise("make a", "make b", "make c")).entries()) {
    await expect.poll(() => phone.page.locator(".command").innerText()).toBe(`make ${"abc"[index]}`);
    await phone.tap("Allow once");
    expect(await asking.resume()).toEqual({ kind: "allow" });
    await receipt(phone).toMatch(/Resumed/);
    await receipt(phone).toContain(`make ${"abc"[index]}`);
  }
});

test("a tap at the instant that a new card appears approves nothing", async () => {
  const { ask, phone, desktop } = shared;
  await phone.page.evaluate(() => {
    new MutationObserver((_, observer) => {
      const allow = [...document.querySelectorAll("button")].find((button) => button.textContent === "Allow once");
      if (!allow) return;
      observer.disconnect();
      allow.click();
    }).observe(document.body, { childList: true, subtree: true });
  });
  const asking = ask("make surprise");
  await phone.button("Allow once").click({ trial: true });
  expect(await waitingAt(desktop)).toEqual(["make surprise"]);
  await phone.deny();
  expect((await asking.resume()).kind).toBe("deny");
});

test("a finger that came down on one card approves nothing when it lifts on the next", async () => {
  const { phone } = shared;
  const [first, second] = await raise("make meant", "make other");
  await phone.button("Allow once").click({ trial: true });
  const { x, y } = await phone.button("Allow once").boundingBox();
  await phone.page.mouse.move(x + 20, y + 20);
  await phone.page.mouse.down();
  await phone.page.keyboard.press("Control+Enter");
  await first.resume();
  await phone.shows("make other");
  await phone.page.locator("button[aria-disabled=false]", { hasText: "Allow once" }).waitFor();
  // A touch screen sends its click to whatever is under the finger as it lifts.
  await phone.button("Allow once").dispatchEvent("click", { detail: 1 });
  await phone.page.mouse.up();
  await phone.deny();
  expect((await second.resume()).kind).toBe("deny");
});

test("a card opened from a notification takes Allow at once, and nothing is asked of the network for it", async () => {
  const { ask, phone } = shared;
  ask("make now");
  await phone.shows("make now");
  await phone.cached();
  const page = await phone.context.newPage();
  const fetched = [];
  page.on("response", (response) => response.fromServiceWorker() || fetched.push(response.url()));
  await page.addInitScript(() => {
    window.firstAllow = new Promise((resolve) => {
      new MutationObserver(() => {
        const allow = document.querySelector(".footer .primary");
        if (allow) resolve(allow.getAttribute("aria-disabled"));
      }).observe(document, { childList: true, subtree: true });
    });
  });
  await page.goto(phone.page.url());
  expect(await page.evaluate(() => window.firstAllow)).toBe("false");
  expect(fetched.filter((url) => /\/$|\.(js|css)$/.test(url))).toEqual([]);
  await page.close();
});

test("Back leads from a card to the inbox, and the lone card does not spring open again", async () => {
  const { ask, phone } = shared;
  ask("make lone");
  await phone.shows("Run a command");
  await phone.page.goBack();
  await phone.shows("1 waiting");
  expect(await phone.button("Allow once").count()).toBe(0);
  await goTo(phone, "Runs");
  await phone.shows("New task");
  await phone.page.goBack();
  await phone.shows("1 waiting");
});

test("after the last card is answered, one Back leaves the app", async () => {
  const { ask, phone } = shared;
  await phone.page.goto("about:blank");
  await phone.page.goto(phone.appUrl);
  await phone.shows("Nothing waiting");
  const asking = ask("make last");
  await phone.tap("Allow once");
  await asking.resume();
  await phone.page.waitForFunction(() => history.state === "beneath");
  await phone.page.goBack();
  expect(phone.page.url()).toBe("about:blank");
});

test("the outcome of a card that was settled elsewhere stays until the person moves on", async () => {
  const { phone } = shared;
  const [first, second] = await raise("make first", "make second");
  await phone.tap("Deny");
  await first.settle({ type: "desk" });
  await receipt(phone).toMatch(/^Answered at the desk.*make first/s);
  expect(await phone.page.getByRole("button").count()).toBe(0);
  await goTo(phone, "Next card");
  await phone.tap("Allow once");
  expect(await second.resume()).toEqual({ kind: "allow" });
});

test("an answer from another tab leaves its outcome in this one", async () => {
  const { phone } = shared;
  const [first] = await raise("make first", "make second");
  const tab = await phone.context.newPage();
  await tab.goto(phone.page.url());
  await tab.getByRole("button", { name: "Allow once" }).click();
  await first.resume();
  await tab.close();
  await phone.shows("No longer waiting");
});

test("a screen that nobody touches goes on to the next card by itself, and one Back then leaves its tab", async () => {
  const { ask, phone } = shared;
  const page = await phone.context.newPage();
  await page.clock.install();
  await page.goto(phone.appUrl);
  await page.getByText("Nothing waiting").waitFor();
  for (const command of ["make first", "make second"]) {
    const asking = ask(command);
    await page.locator(".command", { hasText: command }).waitFor();
    await asking.settle({ type: "desk" });
    await page.getByText("No longer waiting").waitFor();
    await page.clock.fastForward(10_000);
  }
  await page.getByRole("heading", { name: "Nothing waiting" }).waitFor();
  await page.evaluate(() => history.back());
  await expect.poll(() => page.url()).toBe("about:blank");
  await page.close();
});

const setHidden = (page, hidden) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);

test("an installed app that is left on an outcome comes back at the start of its history", async () => {
  const page = await shared.phone.context.newPage();
  await page.addInitScript(() => Object.defineProperty(navigator, "standalone", { value: true }));
  await page.goto(shared.phone.appUrl);
  const asking = shared.ask("make elsewhere");
  // A card that closes while the app is still catching up leads to the inbox, and not to its outcome.
  await page.getByRole("button", { name: "Allow once", disabled: false }).waitFor();
  await asking.settle({ type: "desk" });
  await page.getByText("No longer waiting").waitFor();
  await setHidden(page, true);
  // The system's Back closes an app only from there, and no script can do it instead.
  await expect.poll(() => page.evaluate(() => navigation.canGoBack)).toBe(false);
  await page.close();
});

test("coming to the front with no event never leaves an older card's Allow under the thumb", async () => {
  const { ask, phone, desktop } = shared;
  await raise("make older");
  await phone.button("Allow once").click({ trial: true });
  await setHidden(phone.page, true);
  const newer = ask("make newer");
  await phone.shows("1 of 2");
  await phone.page.evaluate(async () => {
    Object.defineProperty(document, "hidden", { value: false, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    await new Promise(requestAnimationFrame);
    document.querySelector(".footer .primary")?.click();
  });
  await phone.shows("Did you come for another card?");
  expect(await phone.button("Allow once").count()).toBe(0);
  await phone.tap("Open that card");
  await phone.tap("Allow once");
  expect(await newer.resume()).toEqual({ kind: "allow" });
  expect(await waitingAt(desktop)).toEqual(["make older"]);
});

test("every row of an inbox of 500 is there, and the last one opens", async () => {
  const { ask, phone, desktop } = shared;
  await goTo(phone, "Settings");
  const run = desktop.run();
  for (let index = 0; index < 500; index++) ask(`make target-${index}`, run);
  await phone.page.locator(".count", { hasText: "500" }).waitFor({ timeout: 90_000 });
  await goTo(phone, "Inbox");
  await expect.poll(() => phone.page.locator(".row").count()).toBe(500);
  await phone.page.locator(".row").last().click();
  await phone.shows("500 of 500");
});

test("the app recovers when the browser drops its database connection", async () => {
  const { ask, phone } = shared;
  await phone.page.evaluate(() => {
    const { transaction } = IDBDatabase.prototype;
    IDBDatabase.prototype.transaction = function (...words) {
      IDBDatabase.prototype.transaction = transaction;
      this.close();
      return transaction.apply(this, words);
    };
  });
  const asking = ask("make after");
  await phone.tap("Allow once");
  expect(await asking.resume()).toEqual({ kind: "allow" });
});

test("with only the space above a keyboard left, the field and its buttons are all in view", async () => {
  const { ask, phone } = shared;
  ask({ kind: "command", tool: "Bash", command: "make all", stoppable: true });
  await phone.tap("Deny");
  await phone.page.setViewportSize({ width: 390, height: 380 });
  for (const control of [phone.page.getByLabel("Reason"), phone.button("Deny"), phone.button("Back")]) {
    await expect.poll(() => control.boundingBox()).toSatisfy(({ y, height }) => y >= 0 && y + height <= 380);
  }
  await phone.page.setViewportSize(screens.phone.viewport);
});

test("a screen whose code is still loading says so", async () => {
  const browser = await openBrowser(shared.sandbox, { serviceWorkers: "block" });
  await browser.page.route(/\/assets\/pair-/, () => {});
  await browser.page.goto(shared.phone.appUrl, { waitUntil: "commit" });
  await browser.shows("Loading…");
  await browser.close();
});

test("the inbox says when the desktop skipped something that it does not know", async () => {
  const { phone } = shared;
  await phone.page.evaluate(async () => {
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const links = (await done(indexedDB.open("sayso"))).transaction("links", "readwrite").objectStore("links");
    const [link] = await done(links.getAll());
    await done(links.put({ ...link, skipped: [{ by: "desktop", name: "compact" }] }));
    new BroadcastChannel("sayso").postMessage({ link: link.id });
  });
  await phone.shows("does not know “compact”");
  await phone.tap("Dismiss");
  await phone.page.getByText("An update is needed").waitFor({ state: "detached" });
});

test("a phone in landscape gives a plan its whole height", async () => {
  const { ask, phone } = shared;
  await phone.page.setViewportSize({ width: 844, height: 390 });
  ask({ kind: "plan", plan: "Do it." });
  await phone.button("Approve").click({ trial: true });
  expect((await phone.page.locator(".scroll").boundingBox()).height).toBe(390);
  await phone.page.setViewportSize(screens.phone.viewport);
});

test("on a wide screen the list stands beside the card, and the keyboard alone clears it", async () => {
  const { phone } = shared;
  const { keyboard } = phone.page;
  await phone.page.setViewportSize(screens.tablet.viewport);
  const [first, second] = await raise("make first", "make second");
  await expect.poll(() => phone.page.locator("aside .row").count()).toBe(2);
  await keyboard.press("j");
  await phone.shows("2 of 2");
  await phone.button("Allow once").click({ trial: true });
  await keyboard.press("Control+Enter");
  expect(await second.resume()).toEqual({ kind: "allow" });

  await expect.poll(() => phone.page.locator(".command").innerText()).toBe("make first");
  await keyboard.press("d");
  await phone.page.getByLabel("Reason").pressSequentially("jk, do more");
  await phone.button("Deny").click({ trial: true });
  await keyboard.press("Control+Enter");
  expect(await first.resume()).toMatchObject({ kind: "deny", reason: "jk, do more" });
  await phone.page.setViewportSize(screens.phone.viewport);
});
