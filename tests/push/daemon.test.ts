import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { expect, test } from "vitest";
import { fromBase64 } from "../../shared/link/bytes.ts";
import { receive } from "../../shared/link/device/exchange.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { startPushService } from "../support/push-service.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { deviceOf, healthBecomes } from "./subscriber.ts";

async function subscribe(sandbox, service, options) {
  const desktop = await startDesktop(sandbox, options);
  const phone = await pairPhone(desktop);
  await phone.note({ type: "subscribe", subscription: service.subscription() });
  /** The card in the next push, opened with the phone's keys. */
  async function pushed() {
    const { link, frame } = JSON.parse((await service.next()).text).notification.data;
    return (await receive(phone.store, link, [fromBase64(frame)])).messages[0].content?.card;
  }
  return { desktop, phone, pushed };
}

async function listen(sandbox, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  sandbox.defer(() => void server.close());
  return server.address().port;
}

function splice(socket, port) {
  const onward = connect(port, "127.0.0.1");
  for (const end of [socket, onward]) end.on("error", () => {});
  socket.pipe(onward).pipe(socket);
}

test("an app in view that has the card gets no push, and a hidden one does", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  const { desktop, phone, pushed } = await subscribe(sandbox, service);
  // A desk in use gives the phone ten seconds to say what it has, however busy this machine is.
  const run = desktop.run();
  await desktop.client.call("run/report", { run, atDesk: true });
  desktop.ask("echo in-view", run);
  await phone.card("in-view");
  // Opening the app says at once what it holds, and the notes that follow are taken after that.
  phone.open();
  await phone.note({ type: "paired" });
  await phone.note({ type: "paired" });
  phone.visible = false;
  desktop.ask("echo out-of-view");
  expect((await pushed()).line).toBe("echo out-of-view");
  expect(service.pushes).toHaveLength(1);
});

test("a restart does not push a card again, and pushes one that the service had not taken", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  const { desktop, phone, pushed } = await subscribe(sandbox, service);
  phone.close();
  desktop.ask("echo before");
  expect((await pushed()).line).toBe("echo before");
  await until(async () => (await deviceOf(desktop)).push.sentAt);
  service.replies.push({ status: 503, headers: { "retry-after": "3600" } });
  desktop.ask("echo during");
  await healthBecomes(desktop, "failing");
  await desktop.kill();
  await desktop.start();
  expect((await pushed()).line).toBe("echo during");
});

test("nothing is posted to a host that config.json does not name, and the desk says how to name it", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  const config = join(sandbox.env.SAYSO_HOME, "config.json");
  const naming = readFileSync(config);
  writeFileSync(config, "{}");
  const { desktop, phone } = await subscribe(sandbox, service);
  expect((await sandbox.sayso(["devices", "test", "Phone"])).stderr).toMatch(/"pushHosts" in config.json/);
  await phone.until(() => phone.link.desktop.push.state === "failing");
  expect(service.posts).toEqual([]);

  writeFileSync(config, naming);
  phone.close();
  desktop.ask("echo now");
  await service.next();
});

test("behind HTTPS_PROXY, a push goes through the proxy", async () => {
  const sandbox = scratch();
  const service = await startPushService(sandbox);
  // The name exists only at the proxy, which leads it to a TLS front for the loopback service.
  const host = "push.sayso.test";
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(sandbox.folder, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${host} -addext subjectAltName=DNS:${host}`;
  await sandbox.spawn("openssl", [...request.split(" "), "-keyout", key, "-out", cert]).exited;
  const servicePort = Number(new URL(service.url).port);
  const front = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) =>
    splice(socket, servicePort),
  );
  const frontPort = await listen(sandbox, front);
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, frontPort);
  });
  service.url = `https://${host}`;
  writeFileSync(join(sandbox.env.SAYSO_HOME, "config.json"), JSON.stringify({ pushHosts: [host] }));

  const env = { HTTPS_PROXY: `http://127.0.0.1:${await listen(sandbox, proxy)}`, NODE_EXTRA_CA_CERTS: cert };
  const { desktop, phone, pushed } = await subscribe(sandbox, service, { env });
  phone.close();
  desktop.ask("echo proxied");
  expect((await pushed()).line).toBe("echo proxied");
  expect(tunnels).toEqual([`${host}:443`]);
});
