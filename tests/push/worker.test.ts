import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { open } from "../../shared/link/keyring.ts";
import { fetchFrames } from "../../shared/mailbox/http.ts";
import { liveRun } from "../app/work.ts";
import { Sandbox, until } from "../support/sandbox.ts";
import { deviceOf, startSubscriber, withdraw } from "./subscriber.ts";

// One browser serves every test, with the app closed between them.

const sandbox = new Sandbox();
let { service, relay, desktop, push, phone, openApp, closeApp, stored, flip } = {};
const asked = [];

beforeAll(async () => {
  await sandbox.spawn("git", ["init", "--initial-branch=checkout-page"]).exited;
  ({ service, relay, desktop, push, phone, openApp, closeApp, stored, flip } = await startSubscriber(sandbox));
  await closeApp();
});

afterEach(async () => {
  service.delivers = true;
  await closeApp();
  for (const asking of asked.splice(0)) await withdraw(asking);
  await push.inWorker(async () => {
    for (const notification of await self.listNotifications()) notification.close();
  });
  expect(phone.errors).toEqual([]);
});

afterAll(() => sandbox.close());

function ask(request) {
  asked.push(desktop.ask(request, desktop.run({ title: "Fix the cart" })));
  return asked.at(-1);
}

/** The worker follows an answer until the agent has gone on, so the two are awaited together. */
const decisionAfter = async (pressing, asking) => (await Promise.all([pressing, asking.resume()]))[1];

const titles = async () => (await push.notifications()).map(({ title }) => title);

/** Answers as `sayso inbox` would. */
async function denyAtDesk(line) {
  const find = async () => (await desktop.client.call("inbox", {})).find((card) => card.line === line);
  const card = await until(find);
  await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "deny" } });
}

/** Raises a request whose push the service keeps to itself, and gives that push. */
async function holdPush(request) {
  service.delivers = false;
  const before = service.pushes.length;
  const asking = ask(request);
  const held = await until(() => service.pushes[before]);
  service.delivers = true;
  return { asking, held };
}

/** Raises a request, and waits until the worker has quite finished with its push. */
async function pushWholly(request) {
  const { asking, held } = await holdPush(request);
  const handle = (data) =>
    new Promise((waitUntil) => self.dispatchEvent(Object.assign(new PushEvent("push", { data }), { waitUntil })));
  await push.inWorker(handle, held.text);
  return asking;
}

test("an answer given in the app closes its card's notification, even while it is only queued", async () => {
  await relay.stop();
  const asking = ask("echo answered-in-the-app");
  await phone.page.goto(push.urlOf(await push.notification(/answered-in-the-app/)));
  await phone.tap("Allow once");
  await phone.shows("Queued");
  await expect.poll(titles).toEqual([]);
  await relay.start();
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await phone.shows("Resumed");
});

test("with the app closed and the relay down, a push raises a notification and the app shows the whole card", async () => {
  await relay.stop();
  const asking = ask("npm run build && echo purple-walrus");
  const notification = await push.notification(/purple-walrus/);
  expect(notification).toMatchObject({
    title: expect.stringMatching(/^Fix the cart.* · project · checkout-page$/),
    body: "npm run build && echo purple-walrus",
    buttons: ["Deny"],
  });

  await phone.context.setOffline(true);
  await phone.page.goto(push.urlOf(notification));
  await phone.shows("echo purple-walrus");
  await phone.tap("Allow once");
  await phone.context.setOffline(false);
  await relay.start();
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await phone.shows("Resumed");
  await expect.poll(titles).toEqual([]);
});

// Chromium gives up on a notification's images after 90 s, so the test must give up sooner.
test("a relay that hangs does not hold a notification back", { timeout: 60_000 }, async () => {
  process.kill(relay.pid(), "SIGSTOP");
  try {
    ask("echo frozen-relay");
    await push.notification(/frozen-relay/);
  } finally {
    process.kill(relay.pid(), "SIGCONT");
  }
});

test("neither the push service nor the relay can read a card, even with the push's own encryption off", async () => {
  ask("echo marmalade-otter");
  await push.notification(/marmalade-otter/);
  const { text, headers, claims } = service.pushes.at(-1);
  const { notification } = JSON.parse(text);
  const stored = readdirSync(relay.folder).map((name) => readFileSync(join(relay.folder, name), "latin1"));
  const frame = Buffer.from(notification.data.frame, "base64url").toString("latin1");
  const readable = [text, frame, JSON.stringify(headers), relay.log(), ...stored].join("\n");
  expect(readable).not.toMatch(/marmalade|checkout-page/);
  expect([relay.log(), ...stored].join("\n")).not.toContain(push.subscription.endpoint);

  expect(JSON.parse(text)).toMatchObject({
    web_push: 8030,
    mutable: true,
    notification: { title: "Sayso", mutable: true },
  });
  expect(new URL(notification.navigate).origin).toBe(relay.url);
  expect(claims.sub).toBe("mailto:sayso@example.com");
  expect([headers.urgency, headers.topic]).toEqual(["high", undefined]);
});

test("a card too large for a push is fetched before the person taps", async () => {
  ask(`echo long ${"padding ".repeat(2000)}the-very-end`);
  const notification = await push.notification(/echo long/);
  await until(() => stored("cards", [notification.data.link, notification.data.number]));
  await relay.stop();
  await phone.page.goto(push.urlOf(notification));
  await phone.shows("the-very-end");
  await relay.start();
  await until(async () => (await deviceOf(desktop)).online);
});

test("a tap turns an open app to the card, without reloading it", async () => {
  const { held } = await holdPush("echo tapped-card");
  await openApp("#/settings");
  await phone.page.evaluate(() => Object.assign(window, { sameDocument: true }));
  await push.deliver(held.text);
  await push.tap(await push.notification(/tapped-card/));
  await phone.button("Allow once").waitFor();
  expect(await phone.page.evaluate(() => window.sameDocument)).toBe(true);
});

test("Deny works from the notification, and leaves nothing showing", async () => {
  const asking = ask("echo deny-me");
  const pressing = push.tap(await push.notification(/deny-me/), "deny");
  expect(await decisionAfter(pressing, asking)).toEqual({ kind: "deny" });
  expect(await titles()).toEqual([]);
});

test("an answer that cannot be sent says so, stays in the outbox, and goes when the browser wakes the worker", async () => {
  const asking = ask("echo queue-me");
  const notification = await push.notification(/queue-me/);
  await relay.stop();
  await push.tap(notification, "deny");
  await push.notification(/Your Deny is queued on this device/);
  await relay.start();
  await push.sync(notification.data.link);
  expect(await asking.resume()).toEqual({ kind: "deny" });
});

test("with the daemon down, a press says that the relay has the answer and the desktop has not taken it", async () => {
  const asking = await pushWholly("echo daemon-down");
  const notification = await push.notification(/daemon-down/);
  await desktop.kill();
  await push.tap(notification, "deny");
  await push.notification(/^Sent\nYour Deny is at the relay, and .+ has not taken it yet\.\necho daemon-down/);
  await desktop.start();
  expect(await asking.resume()).toEqual({ kind: "deny" });
});

test("Allow is on a notification only once it is turned on, and a press from before it was turned off sends nothing", async () => {
  await flip("Allow from a notification");
  const allowed = ask("make check");
  const whole = await push.notification(/make check/);
  expect(whole).toMatchObject({ body: "make check\nin ~/project", buttons: ["Deny", "Allow once"] });
  expect(await decisionAfter(push.tap(whole, "allow"), allowed)).toEqual({ kind: "allow" });

  const flagged = ask("git push --force");
  const warning = await push.notification(/git push/);
  expect(warning).toMatchObject({ body: expect.stringMatching(/^⚠ .+\ngit push --force$/), buttons: ["Deny"] });
  await push.tap(warning, "allow");
  await push.notification(/Nothing was sent/);
  await withdraw(flagged);

  ask("make later");
  const earlier = await push.notification(/make later/);
  await flip("Allow from a notification");
  await push.tap(earlier, "allow");
  await push.notification(/Nothing was sent/);
  expect((await desktop.client.call("inbox", {})).map(({ line }) => line)).toEqual(["make later"]);
});

test("with details hidden, a notification names nothing", async () => {
  await flip("Hide details");
  ask("echo private-matter");
  expect(await push.notification()).toMatchObject({ title: "Sayso", body: "An agent is waiting for you." });
  await flip("Hide details");
});

test("a burst is gathered into few notifications, and the badge counts every card", async () => {
  await push.inWorker(() => {
    navigator.setAppBadge = async (count) => Object.assign(self, { badge: count });
  });
  for (let step = 0; step < 12; step++) ask(`make part${step}`);
  await expect.poll(() => push.inWorker(() => self.badge)).toBe(12);
  // The last card may miss the push that gathers the others, and then has a notification of its own.
  await push.notification(/1[12] requests waiting/);
  expect((await titles()).length).toBeLessThanOrEqual(3);

  for (const asking of asked.splice(0)) await withdraw(asking);
  ask("make last");
  await push.notification(/make last/);
  expect(await push.inWorker(() => self.badge)).toBe(1);
  await expect.poll(async () => (await titles()).length).toBe(1);
});

test("no notification is lost while the others are being listed", async () => {
  const { held } = await holdPush("echo listed");
  const listing = push.inWorker(async () => {
    while (!self.isDone) await self.listNotifications();
  });
  try {
    for (let round = 0; round < 20; round++) {
      await push.deliver(held.text);
      await push.tap(await push.notification(/listed/));
      await expect.poll(titles).toEqual([]);
    }
  } finally {
    await push.inWorker(() => void Object.assign(self, { isDone: true }));
    await listing;
  }
});

test("a push that gives up waiting for the lock still keeps others from listing while it is shown", async () => {
  const { held } = await holdPush("echo slow-lister");
  const order = await push.inWorker(async (data) => {
    const events = [];
    const { promise: beginning, resolve } = Promise.withResolvers();
    self.registration.showNotification = async (...given) => {
      delete self.registration.showNotification;
      resolve();
      await self.registration.showNotification(...given);
      events.push("shown");
    };
    navigator.locks.request("notifications", () => beginning).catch(() => {});
    await Promise.all([
      navigator.locks.request("notifications", () => events.push("listed")),
      new Promise((waitUntil) => self.dispatchEvent(Object.assign(new PushEvent("push", { data }), { waitUntil }))),
    ]);
    return events;
  }, held.text);
  expect(order).toEqual(["shown", "listed"]);
  expect(await push.notifications()).toMatchObject([{ body: "echo slow-lister" }]);
});

test("while the store is slow a push shows a plain notification, and then its card takes that one's place", async () => {
  const { held } = await holdPush("echo slow-store");
  const meanwhile = await push.inWorker(async (data) => {
    const opening = indexedDB.open("sayso");
    await new Promise((resolve) => opening.addEventListener("success", resolve));
    const links = opening.result.transaction("links", "readwrite").objectStore("links");
    let showing = [];
    const holdStore = () => showing.length === 0 && links.count().addEventListener("success", holdStore);
    holdStore();
    const wait = self.setTimeout;
    self.setTimeout = (work, delay) => wait(work, delay / 100);
    const handled = new Promise((waitUntil) =>
      self.dispatchEvent(Object.assign(new PushEvent("push", { data }), { waitUntil })),
    );
    self.setTimeout = wait;
    while (showing.length === 0) showing = await self.listNotifications();
    await handled;
    opening.result.close();
    return showing.map(({ body }) => body);
  }, held.text);
  expect(meanwhile).toEqual(["Open Sayso to see whether an agent is waiting."]);
  expect(await push.notifications()).toMatchObject([{ body: "echo slow-store" }]);
});

test("a push that does not open still shows a notification, with none of its words", async () => {
  const { held } = await holdPush("echo tampered");
  const { link, frame } = JSON.parse(held.text).notification.data;
  const body = (data) => JSON.stringify({ notification: { title: "Forged", body: "Forged", data } });
  const altered = frame.slice(0, 100) + (frame[100] === "A" ? "B" : "A") + frame.slice(101);
  for (const text of [
    "",
    "not JSON",
    "null",
    body({ link: "stranger", frame }),
    body({ link, frame: "?" }),
    body({ link, frame: altered }),
  ]) {
    await push.deliver(text);
    const notification = await push.notification();
    expect(notification).toMatchObject({ title: "Sayso", body: expect.stringMatching(/^Open Sayso/) });
    await push.tap(notification);
    await expect.poll(titles).toEqual([]);
  }
});

test("a push in the shape that Safari gives the worker shows its card and says where a tap leads", async () => {
  const { held } = await holdPush("echo declarative");
  const shown = await push.inWorker(async ({ data }) => {
    // Safari passes no body, and its promises here may never settle.
    const calls = [];
    self.registration.showNotification = (_title, options) => new Promise(() => calls.push(options));
    navigator.setAppBadge = () => new Promise(() => {});
    await new Promise((waitUntil) => {
      self.dispatchEvent(Object.assign(new PushEvent("push"), { notification: { data }, waitUntil }));
    });
    delete self.registration.showNotification;
    delete navigator.setAppBadge;
    return calls;
  }, JSON.parse(held.text).notification);
  expect(shown).toMatchObject([{ body: "echo declarative", navigate: push.urlOf(shown[0]) }]);
});

test("a push that comes after its card was settled shows as no longer waiting", async () => {
  const { asking, held } = await holdPush("echo too-late");
  await withdraw(asking);
  const { address, keyring } = await stored("links", JSON.parse(held.text).notification.data.link);
  const isOutcome = (frame) => /"type":"outcome".*too-late/.test(Buffer.from(open(keyring, "toDevice", frame)));
  await until(async () => [...(await fetchFrames(fetch, address)).values()].some(isOutcome), "the relay to have it");
  await push.deliver(held.text);
  expect(await push.notification(/Withdrawn\necho too-late/)).toMatchObject({ buttons: [], silent: true });
  expect(await titles()).toHaveLength(1);
});

test("after an answer at the desk, a press says so, a tap shows the outcome, and opening the app clears the rest", async () => {
  const first = await pushWholly("echo desk-one");
  const one = await push.notification(/desk-one/);
  const second = await pushWholly("echo desk-two");
  const two = await push.notification(/desk-two/);
  await denyAtDesk("echo desk-one");
  await denyAtDesk("echo desk-two");
  await Promise.all([first.resume(), second.resume()]);

  await push.tap(one, "deny");
  await push.notification(/Your Deny came too late\nAnswered at the desk.*\necho desk-one/);
  await phone.page.goto(push.urlOf(two));
  await phone.shows("Answered at the desk");
  await expect.poll(titles).toEqual([]);
});

test("a Deny that was queued while the desk allowed is announced with a sound, and later pushes leave it showing", async () => {
  const asking = await pushWholly("echo overtaken");
  const notification = await push.notification(/overtaken/);
  await relay.stop();
  await push.tap(notification, "deny");
  await push.notification(/Your Deny is queued/);
  await asking.settle({ type: "desk", action: "allowed" });
  await relay.start();
  await pushWholly("echo the-next-one");
  await until(async () => {
    await push.sync(notification.data.link);
    return (await titles()).includes("Your Deny came too late");
  });
  await pushWholly("echo one-more");
  expect((await push.notification(/came too late\n.*allowed\necho overtaken/)).silent).toBeFalsy();
});

test("while the person is at a run's terminal, a card that is answered there makes no push", async () => {
  const before = service.pushes.length;
  const run = desktop.run();
  await desktop.client.call("run/report", { run, atDesk: true });
  const answered = desktop.ask("echo at-the-desk", run);
  await denyAtDesk("echo at-the-desk");
  await answered.resume();
  ask("echo walked-away");
  await push.notification(/walked-away/);
  expect(service.pushes).toHaveLength(before + 1);
});

async function finish(title) {
  const live = await liveRun(desktop, title);
  await live.finish("It is in. Shall I open a pull request?");
  return { live, notification: await push.notification(new RegExp(title)) };
}

test("a finished run's notification names it and opens it, and takes no reply by default", async () => {
  const { live, notification } = await finish("Add a footer");
  expect(notification).toMatchObject({
    title: "Add a footer · project · checkout-page",
    body: expect.stringMatching(/^Finished: It is in/),
    buttons: [],
  });
  await push.tap(notification, "reply", "Yes please");
  await push.notification(/Not delivered.*only in the app.*Yes please/s);

  await openApp("#/settings");
  await expect.poll(titles).toEqual([]);
  await live.report({ working: true });
  await live.finish("The header is in.");
  await push.tap(await push.notification(/The header is in/));
  await phone.page.getByRole("heading", { name: "Add a footer" }).waitFor();
});

test("a reply typed into a notification reaches its run once, after an outage too, and a refusal is announced", async () => {
  await flip("Allow from a notification");
  const { live, notification } = await finish("Upgrade React");
  expect(notification.buttons).toEqual(["Reply"]);
  await relay.stop();
  await push.tap(notification, "reply", "Yes, open it");
  await push.notification(/Not sent yet.*Yes, open it/s);
  await relay.start();
  await push.sync(notification.data.link);
  await expect.poll(() => live.got).toEqual([{ type: "message", text: "Yes, open it", photos: [] }]);
  await expect.poll(titles).not.toContain("Not sent yet");

  await until(async () => (await live.shown()).some(({ order }) => order));
  await live.report({ working: true });
  await live.finish("It is open.");
  const next = await push.notification(/It is open/);
  live.run.control = { type: "attached", mode: "bypassPermissions" };
  await live.report();
  await push.tap(next, "reply", "Now merge it");
  expect((await push.notification(/Not delivered.*Now merge it/s)).silent).toBeFalsy();
  expect(live.got).toHaveLength(1);
  await flip("Allow from a notification");
});

test("a snooze holds pushes back until it is ended, and then only what blocks is pushed, if that is ticked", async () => {
  await openApp("#/settings");
  await phone.page.getByLabel("Only what blocks an agent").click();
  await phone.tap("Until morning");
  await phone.shows(/Snoozed until 0?8:00/);
  const [link] = await stored("links");
  await until(async () => (await stored("links", link.id)).desktop.quiet?.until, "the desktop to take the snooze");
  await closeApp();
  const before = service.pushes.length;
  await (await liveRun(desktop, "Explain the cache")).finish("It keeps pages.");
  ask("echo while-snoozed");
  await openApp("#/settings");
  await phone.page.locator(".tabs .count").waitFor();
  expect(service.pushes).toHaveLength(before);

  await phone.tap("End snooze");
  await until(async () => !(await stored("links", link.id)).desktop.quiet?.until, "the desktop to end the snooze");
  await closeApp();
  ask("echo after-the-snooze");
  expect((await push.notification(/after-the-snooze/)).body).not.toContain("cache");
  expect(await titles()).not.toContainEqual(expect.stringContaining("Explain the cache"));
});
