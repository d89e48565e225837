import { afterAll, beforeAll, expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { startPushService } from "../support/push-service.ts";
import { Sandbox, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { deviceOf, healthBecomes, startSubscriber } from "./subscriber.ts";

const sandbox = new Sandbox();
let { service, relay, desktop, push, phone, openApp, closeApp, stored } = {};

beforeAll(async () => {
  ({ service, relay, desktop, push, phone, openApp, closeApp, stored } = await startSubscriber(sandbox));
});
afterAll(() => sandbox.close());

const testFrom = async (from) => from.sandbox.sayso(["devices", "test", (await deviceOf(from)).name]);

/** Does something that should make the app subscribe afresh, and checks that the desktop's test then gets through. */
async function expectRenewal(cause) {
  const before = (await stored("values", "subscription")).subscription.endpoint;
  await cause();
  await until(async () => {
    const { subscription, holders } = await stored("values", "subscription");
    const [link] = Object.keys(holders);
    return link && subscription.endpoint !== before && (await stored("links", link)).notes.length === 0;
  }, "the desktop to take a fresh subscription");
  expect(await testFrom(desktop)).toMatchObject({ code: 0 });
  expect(service.endpoints()).toEqual([push.subscription.endpoint]);
  expect((await deviceOf(desktop)).push.state).toBe("on");
}

test("Send a test is confirmed by the device, and the desk shows when it arrived", async () => {
  await phone.tap("Send a test");
  await push.notification(/Sayso test/);
  await phone.shows("The test arrived.");
  expect((await sandbox.sayso(["devices"])).stdout).toMatch(/on, last arrived/);
});

test("after one test has arrived, one that the service refuses is not reported as arrived", async () => {
  await expectRenewal(async () => {
    service.forget(push.subscription.endpoint);
    await phone.tap("Send a test");
    await phone.shows("The test did not arrive.");
    expect(await phone.page.getByText("The test arrived.").count()).toBe(0);
  });
});

test("when the service answers 410, the desk says so and the app subscribes again", async () => {
  await closeApp();
  service.forget(push.subscription.endpoint);
  const { code, stderr } = await testFrom(desktop);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/subscription has ended/)]);
  await expectRenewal(() => openApp("#/settings"));
});

test("when the service takes a push and delivers nothing, both ends say so and the app subscribes again", async () => {
  await closeApp();
  service.delivers = false;
  expect((await testFrom(desktop)).stderr).toMatch(/not arriving/);
  service.delivers = true;
  await expectRenewal(async () => {
    const release = push.holdSubscribing();
    await openApp("#/settings");
    await phone.shows("are not arriving");
    release();
  });
});

test("a subscription that the browser has dropped is made again when the app opens", async () => {
  await closeApp();
  service.forget(push.subscription.endpoint);
  push.subscription = null;
  await expectRenewal(() => openApp("#/settings"));
});

test("a second desktop is handed the subscription, and once it is unpaired its keys push no more", async () => {
  const other = scratch();
  await startPushService(other);
  const second = await startDesktop(other, { words: ["--relay", relay.url] });
  await phone.pair(second);
  await healthBecomes(second, "on");
  expect((await testFrom(second)).code).toBe(0);
  const keyOf = ({ headers }) => headers.authorization.split("k=")[1];
  const shared = keyOf(service.pushes.at(-1));

  await expectRenewal(async () => other.sayso(["devices", "remove", (await deviceOf(second)).name]));
  expect(keyOf(service.pushes.at(-1))).not.toBe(shared);
});

test("turning notifications off ends the subscription, at the service and at the desk", async () => {
  await openApp("#/settings");
  await phone.tap("Turn off notifications");
  await healthBecomes(desktop, "off");
  expect(service.endpoints()).toEqual([]);
  expect(phone.errors).toEqual([]);
});
