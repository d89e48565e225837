import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { cardItem } from "../../desktop/daemon/push/items.ts";
import { Pusher } from "../../desktop/daemon/push/pusher.ts";
import { fromBase64, randomBytes, toBase64, toJson } from "../../shared/link/bytes.ts";
import { openFrame, sealFrame } from "../../shared/link/frame.ts";
import { startPushService } from "../support/push-service.ts";
import { freePort, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { commandCard } from "./cards.ts";

// The real pusher and real HTTP, on a clock that the test turns: these waits last minutes and hours.

const MINUTE = 60_000;

beforeEach(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] }));
afterEach(() => vi.useRealTimers());

async function start() {
  const service = await startPushService(scratch());
  const key = toBase64(randomBytes(32));
  const waiting = [];
  const reports = [];
  const target = {
    id: "link",
    appUrl: "http://localhost:7297",
    subscription: service.subscription(),
    health: { state: "on" },
    connected: false,
    seal: (push, card) => sealFrame(key, 0, toJson({ push, card })),
    report(health) {
      target.health = health;
      reports.push(health);
    },
  };
  const port = {
    targets: () => [target],
    waiting: () => waiting.map(cardItem),
    deskUsedAt: () => 0,
    extraHosts: () => ["127.0.0.1"],
    log() {},
  };
  const pusher = new Pusher(port);
  onTestFinished(() => pusher.close());

  /** Turns the clock on, and waits until the service's answer has changed the health. */
  async function afterPost(milliseconds = 1) {
    const before = reports.length;
    await vi.advanceTimersByTimeAsync(milliseconds);
    await until(() => reports.length > before);
    return target.health;
  }
  function raise(card = commandCard(waiting.length + 1)) {
    waiting.push(card);
    pusher.wake();
  }
  function opened(index = -1) {
    const { frame } = JSON.parse(service.pushes.at(index).text).notification.data;
    return frame && JSON.parse(Buffer.from(openFrame(key, fromBase64(frame))));
  }
  return { service, target, pusher, waiting, raise, afterPost, opened };
}

test("a busy service is tried again when it says, and the card arrives once", async () => {
  const { service, raise, afterPost } = await start();
  service.replies.push({ status: 429, headers: { "retry-after": "30" } }, { status: 503, body: "Down\u001b[2J" });
  raise();
  expect(await afterPost()).toMatchObject({ state: "failing", problem: expect.stringContaining("429") });
  raise();
  await vi.advanceTimersByTimeAsync(29_000);
  expect((await afterPost(1000)).problem).toMatch(/503: Down‹U\+001B›/);
  expect(await afterPost(2000)).toEqual({ state: "on", sentAt: Date.now() });
  expect(service.posts.map(({ status }) => status)).toEqual([429, 503, 201]);
});

test("a card that is settled during the back-off is never pushed", async () => {
  const { service, pusher, waiting, raise, afterPost, opened } = await start();
  service.replies.push({ status: 500 });
  raise();
  await afterPost();
  waiting.pop();
  pusher.wake();
  raise(commandCard(2));
  await afterPost(1000);
  expect(opened().card.number).toBe(2);
  expect(service.pushes).toHaveLength(1);
});

test("a service that cannot be reached shows as failing, with the cause", async () => {
  const { target, raise, afterPost } = await start();
  target.subscription.endpoint = `http://127.0.0.1:${await freePort()}/push`;
  raise();
  expect((await afterPost()).problem).toMatch(/Could not reach 127.0.0.1.*ECONNREFUSED/);
});

test.each([404, 410])(
  "after %i nothing is posted until the device subscribes again, and only an arrival makes push healthy",
  async (status) => {
    const { service, target, pusher, raise, afterPost, opened } = await start();
    service.replies.push({ status });
    raise();
    expect((await afterPost()).state).toBe("gone");
    raise();
    await vi.advanceTimersByTimeAsync(60 * MINUTE);
    target.subscription = service.subscription();
    pusher.subscribed("link");
    expect((await afterPost()).state).toBe("silent");
    pusher.arrived("link", opened().push.id);
    expect(target.health.state).toBe("on");
    expect(service.posts).toHaveLength(2);
    expect(opened().push).toMatchObject({ reason: "new", count: 2 });
  },
);

test("413 shrinks a push to a summary, and then to a bare call", async () => {
  const { service, raise, afterPost, opened } = await start();
  service.replies.push({ status: 413 });
  raise(commandCard(1, { says: "why ".repeat(300) }));
  await afterPost();
  expect(opened()).toEqual({
    push: expect.objectContaining({ headlines: [expect.objectContaining({ line: "make step1" })] }),
  });
  service.replies.push({ status: 413 });
  raise();
  await afterPost(3000);
  expect(opened()).toBeUndefined();
});

test("the longest names and lines still fit in a push", async () => {
  const { service, raise, afterPost, opened } = await start();
  const long = "🧪\u202e".repeat(500);
  const changes = { line: long, run: { project: long, branch: long }, flags: [{ label: long }] };
  for (let number = 1; number <= 1000; number++) raise(commandCard(number, changes));
  await afterPost();
  expect(service.posts.map(({ status }) => status)).toEqual([201]);
  expect(opened().push.count).toBe(1000);
  expect(opened().push.headlines[0].line).toMatch(/^🧪‹U\+202E›.*…$/);
});

test("403 shows the service's reason", async () => {
  const { service, target, raise, afterPost } = await start();
  const { vapidPublicKey, vapidPrivateKey } = service.subscription();
  Object.assign(target.subscription, { vapidPublicKey, vapidPrivateKey });
  raise();
  expect(await afterPost()).toMatchObject({
    state: "failing",
    problem: expect.stringMatching(/403.*VapidPkHashMismatch/),
  });
});

test("a redirect is not followed", async () => {
  const { service, raise, afterPost } = await start();
  service.replies.push({ status: 307, headers: { location: service.subscription().endpoint } });
  raise();
  expect((await afterPost()).problem).toMatch(/redirect/);
  expect(service.posts).toHaveLength(1);
});

test.each(["p256dh", "auth", "vapidPrivateKey"])(
  "a subscription with a broken %s fails with a reason",
  async (name) => {
    const { target, raise, afterPost } = await start();
    target.subscription[name] = "AAAA";
    raise();
    expect(await afterPost()).toMatchObject({ state: "failing", problem: expect.stringMatching(/bytes/) });
  },
);

test("a service that takes pushes and delivers none shows as silent, until one arrives", async () => {
  const { target, pusher, raise, afterPost, opened } = await start();
  raise();
  await afterPost();
  expect((await afterPost(2 * MINUTE)).state).toBe("silent");
  expect((await afterPost(3 * MINUTE)).state).toBe("silent");
  expect(opened().push.reason).toBe("reminder");
  pusher.arrived("link", opened().push.id);
  await vi.advanceTimersByTimeAsync(60 * MINUTE);
  expect(target.health).toEqual({ state: "on", sentAt: expect.any(Number), arrivedAt: expect.any(Number) });
});

test("a test passes only on the device's word for that very push", async () => {
  const { target, pusher, afterPost, opened } = await start();
  const lost = pusher.test("link");
  await afterPost();
  await afterPost(20_000);
  expect([await lost, target.health.state]).toEqual([false, "silent"]);

  const crossed = pusher.test("link");
  await afterPost();
  pusher.arrived("link", opened(0).push.id);
  await vi.advanceTimersByTimeAsync(20_000);
  expect(await crossed).toBe(false);

  const confirmed = pusher.test("link");
  await afterPost();
  pusher.arrived("link", opened().push.id);
  expect([await confirmed, target.health.state]).toEqual([true, "on"]);
});

test("a test that arrives ends the back-off", async () => {
  const { service, pusher, raise, afterPost, opened } = await start();
  service.replies.push({ status: 429, headers: { "retry-after": new Date(Date.now() + 30 * MINUTE).toUTCString() } });
  raise();
  await afterPost();
  await vi.advanceTimersByTimeAsync(10 * MINUTE);
  const confirmed = pusher.test("link");
  await afterPost();
  pusher.arrived("link", opened().push.id);
  await confirmed;
  await afterPost();
  expect(service.pushes.map((_, index) => opened(index).push.reason)).toEqual(["test", "new"]);
});

test("one VAPID token serves for hours, and is renewed before it expires", async () => {
  const { service, pusher, waiting, raise, afterPost } = await start();
  for (let hour = 0; hour < 14; hour++) {
    raise(commandCard(hour));
    await afterPost();
    waiting.pop();
    pusher.wake();
    await vi.advanceTimersByTimeAsync(60 * MINUTE);
  }
  expect(service.pushes).toHaveLength(14);
  expect(new Set(service.pushes.map(({ headers }) => headers.authorization)).size).toBe(3);
});
