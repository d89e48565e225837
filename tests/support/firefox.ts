import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { WebSocketServer } from "ws";
import { findProgram } from "./browser.ts";
import { until } from "./sandbox.ts";

/** The socket by which Firefox reaches its push service. Firefox makes its own keys, and decrypts for itself. */
async function startFirefoxSocket(sandbox, service) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  const acknowledged = [];
  server.on("connection", (socket) => {
    const send = (message) => socket.send(JSON.stringify(message));
    socket.on("error", () => {});
    socket.on("message", (text) => {
      const { messageType, channelID, key, updates } = JSON.parse(text);
      const reply = (more) => send({ messageType, status: 200, channelID, ...more });
      const deliver = ({ body }) => {
        const data = body.toString("base64url");
        send({
          messageType: "notification",
          channelID,
          version: randomUUID(),
          data,
          headers: { encoding: "aes128gcm" },
        });
      };
      if (messageType === "hello") reply({ uaid: randomUUID().replaceAll("-", ""), use_webpush: true });
      if (messageType === "ack") acknowledged.push(...updates.map(({ code }) => code));
      if (messageType === "register") {
        reply({ pushEndpoint: service.subscribe(key.replaceAll("=", ""), deliver, { keyless: true }).endpoint });
      }
    });
  });
  await once(server, "listening");
  sandbox.defer(() => void server.close());
  return { url: `ws://127.0.0.1:${server.address().port}/`, acknowledged };
}

/** Opens Firefox, with real Web Push from a loopback push service. It closes with the sandbox. */
export async function openFirefox(sandbox, service, preferences = {}) {
  const socket = await startFirefoxSocket(sandbox, service);
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: findProgram("firefox-esr", "firefox"),
    userDataDir: join(sandbox.folder, "firefox"),
    env: sandbox.env,
    timeout: 90_000,
    acceptInsecureCerts: true,
    extraPrefsFirefox: {
      "dom.push.serverURL": socket.url,
      "dom.push.testing.allowInsecureServerURL": true,
      "dom.push.connection.enabled": true,
      "network.manage-offline-status": false,
      "permissions.default.desktop-notification": 1,
      "alerts.useSystemBackend": false,
      ...preferences,
    },
  });
  sandbox.defer(() => browser.close());
  const firefox = {
    page: undefined,
    /** The code with which Firefox acknowledged each push. */
    acknowledged: socket.acknowledged,
    async open(url) {
      firefox.page = await browser.newPage();
      await firefox.page.goto(url);
    },
    tap: (name) => firefox.page.locator(`::-p-xpath(//button[normalize-space()="${name}"])`).click(),
    shows: (pattern) =>
      until(async () => (await firefox.page.evaluate(() => document.body.textContent)).match(pattern), `${pattern}`),
    /** Taps Allow once until the desktop has the answer: the app ignores a tap on a card that has only just appeared. */
    allow: (desktop) =>
      until(async () => {
        await firefox.page.evaluate(() =>
          [...document.querySelectorAll("button")].find((button) => button.textContent === "Allow once")?.click(),
        );
        return (await desktop.client.call("inbox", {})).length === 0;
      }),
  };
  return firefox;
}
