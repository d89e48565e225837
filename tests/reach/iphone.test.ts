import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { Table } from "../../desktop/daemon/table.ts";
import { startSubscriber } from "../push/subscriber.ts";
import { invite, openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { startPushService } from "../support/push-service.ts";
import { root, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { openWebKit } from "../support/webkit.ts";

/** WebKitGTK has no push service. So its worker is handed a push as Safari hands one over, and says what it showed. */
const pushByMessage = `
self.addEventListener("message", async ({ data, ports: [reply] }) => {
  if (!data.notification) return;
  const shown = [];
  self.registration.showNotification = async (title, { body }) => void shown.push({ title, body });
  await new Promise((waitUntil) => self.dispatchEvent(Object.assign(new Event("push"), data, { waitUntil })));
  reply.postMessage(shown);
});`;

async function serveApp(sandbox) {
  const folder = join(root, "dist", "app");
  const worker = readFileSync(join(folder, "sw.js"), "utf8") + pushByMessage;
  const app = new Hono()
    .get("/sw.js", (context) => context.body(worker, 200, { "content-type": "text/javascript" }))
    .get("/blank", (context) => context.html("<p>The app is closed.</p>"))
    .use(serveStatic({ root: folder }));
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  sandbox.defer(() => server.close().closeAllConnections());
  return `http://localhost:${server.address().port}`;
}

/** WebKit stores an X25519 key, and then cannot unwrap it, just as a locked iPhone cannot unwrap the signing key. */
async function makeSigningKeyUnreadable() {
  const result = (request) => new Promise((done) => request.addEventListener("success", () => done(request.result)));
  const database = await result(indexedDB.open("sayso"));
  const keys = () => database.transaction("signingKeys", "readwrite").objectStore("signingKeys");
  const [id] = await result(keys().getAllKeys());
  const { privateKey } = await crypto.subtle.generateKey("X25519", false, ["deriveBits"]);
  await result(keys().put(privateKey, id));
  return { readBack: await result(keys().get(id)) };
}

async function deliver(notification) {
  const { port1, port2 } = new MessageChannel();
  (await navigator.serviceWorker.ready).active.postMessage({ notification }, [port2]);
  return new Promise((done) => {
    port1.onmessage = ({ data }) => done(data);
  });
}

test("WebKit shows a pushed card when the signing key cannot be read, and says why it cannot answer", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  const appUrl = await serveApp(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--app-url", appUrl] });
  const webkit = await openWebKit(sandbox);
  const { url, confirm } = await invite(sandbox);
  await webkit.open(url);
  await webkit.tap("Pair");
  await confirm((await webkit.text("//output")).replace(/\D/g, ""));
  await webkit.text('//h1[.="Nothing waiting"]');
  await webkit.run(() => navigator.serviceWorker.ready.then(() => true));
  await webkit.open(`${appUrl}/blank`);
  expect(await webkit.run(makeSigningKeyUnreadable)).toEqual({ readBack: null });

  await desktop.kill("SIGTERM");
  withDatabase(desktop.home.state, (database) => {
    const links = new Table(database, "links");
    const [link] = links.all();
    database.writeDurably(() =>
      links.put(link.id, { ...link, subscription: service.subscription(), push: { state: "on" } }),
    );
  });
  await desktop.start();
  desktop.ask("echo while locked");
  const { notification } = JSON.parse((await service.next()).text);
  await desktop.kill();

  expect(await webkit.run(deliver, notification)).toMatchObject([{ body: "echo while locked" }]);
  await webkit.open(`${appUrl}/`);
  await webkit.text('//*[contains(., "echo while locked")]');
  await webkit.tap("Allow once");
  await webkit.text('//*[contains(., "cannot read its signing key")]');
});

test("a phone that cannot store a key is told so, and its pairing code still works afterwards", async () => {
  const sandbox = scratch();
  await startDesktop(sandbox);
  const phone = await openBrowser(sandbox);
  const { url, confirm } = await invite(sandbox);
  await phone.page.goto(url);
  await phone.page.evaluate(() => {
    const { put } = IDBObjectStore.prototype;
    globalThis.refusesKeys = true;
    IDBObjectStore.prototype.put = function (value, ...rest) {
      if (globalThis.refusesKeys && value instanceof CryptoKey) throw new DOMException("", "DataCloneError");
      return put.call(this, value, ...rest);
    };
  });
  await phone.tap("Pair");
  await phone.shows("This device cannot store the key");
  await phone.page.evaluate(() => delete globalThis.refusesKeys);
  await phone.tap("Pair");
  expect((await confirm(await phone.digits())).code).toBe(0);
});

test("where tags are ignored, a card's later notification takes the place of its earlier one", async () => {
  const sandbox = scratch();
  const { service, desktop, push, closeApp } = await startSubscriber(sandbox);
  await closeApp();
  // As on iOS: nothing is replaced, and closing does nothing to a notification that is still new.
  await push.inWorker(() => {
    self.showing = [];
    self.registration.getNotifications = async ({ tag } = {}) => self.showing.filter((one) => !tag || one.tag === tag);
    self.registration.showNotification = async (_title, options) => {
      const one = { ...options, isNew: true };
      one.close = () => {
        if (!one.isNew) self.showing = self.showing.filter((other) => other !== one);
      };
      self.showing.push(one);
    };
  });
  const showing = () => push.inWorker(() => self.showing.map(({ body, isNew }) => `${body}${isNew ? ", new" : ""}`));
  const age = () => push.inWorker(() => self.showing.map((one) => delete one.isNew));
  const read = service.pushes.length;
  desktop.ask("echo once");
  await expect.poll(showing).toEqual(["echo once, new"]);
  const { text } = await until(() => service.pushes[read]);

  await age();
  await push.deliver(text);
  await expect.poll(showing).toEqual(["echo once, new"]);
  await push.deliver(text);
  await expect.poll(showing).toEqual(["echo once, new", "echo once, new"]);

  await age();
  await push.inWorker(
    (notification) =>
      new Promise((waitUntil) => self.dispatchEvent(Object.assign(new PushEvent("push"), { notification, waitUntil }))),
    JSON.parse(text).notification,
  );
  await expect.poll(showing).toEqual(["echo once, new"]);
});
