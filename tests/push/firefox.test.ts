import { expect, test } from "vitest";
import { invite } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { openFirefox } from "../support/firefox.ts";
import { startPushService } from "../support/push-service.ts";
import { startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { deviceOf, healthBecomes } from "./subscriber.ts";

test("real Web Push wakes Firefox with the page closed, and the app then shows the card with the relay down", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  const relay = await startTestRelay(sandbox, { open: true });
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url] });
  const firefox = await openFirefox(sandbox, service);
  const { tap, shows } = firefox;

  const { url, confirm } = await invite(sandbox);
  await firefox.open(url);
  await tap("Pair");
  await confirm((await shows(/\d{3}\s?\d{3}/))[0].replace(/\D/g, ""));
  await tap("Turn on notifications");
  await healthBecomes(desktop, "on");
  await firefox.page.close();
  await until(async () => !(await deviceOf(desktop)).online);

  const asking = desktop.ask("echo sent-by-real-push");
  await until(async () => (await deviceOf(desktop)).push.arrivedAt, "the worker to confirm the push");
  // 100 is Firefox's word that it decrypted the push and handed it on.
  await expect.poll(() => firefox.acknowledged).toEqual([100]);
  expect(service.pushes[0].body.toString("latin1")).not.toContain("sent-by-real-push");

  await relay.stop();
  await firefox.open(url.split("#")[0]);
  await shows(/echo sent-by-real-push/);
  const showing = await firefox.page.evaluate(async () => {
    const notifications = await (await navigator.serviceWorker.ready).getNotifications();
    return notifications.map(({ title, body, data }) => ({ title, body, data }));
  });
  expect(showing).toMatchObject([{ title: "New session · project", body: "echo sent-by-real-push" }]);

  await relay.start();
  await firefox.allow(desktop);
  expect(await asking.resume()).toEqual({ kind: "allow" });
  await shows(/Resumed/);
});
