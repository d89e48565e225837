import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { expect, test } from "vitest";
import { standInWrangler } from "../relay/wrangler-stand-in.ts";
import { startDesktop } from "../support/desktop.ts";
import { connectDevice, pairPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { startCaddy } from "./caddy.ts";
import { choose, pairingLink, saysoOnTerminal } from "./desk.ts";
import { resolveAllToLoopback } from "./stand-in.ts";

/** A relay behind real TLS under `host`, and an HTTP proxy that leads every CONNECT to it. */
async function behindProxy(host, relayOptions) {
  const sandbox = scratch();
  resolveAllToLoopback(sandbox);
  const relay = await startTestRelay(sandbox, relayOptions);
  const caddy = await startCaddy(sandbox, `reverse_proxy 127.0.0.1:${relay.port}`, host);
  const asked = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    asked.push({ url, login: atob(headers["proxy-authorization"]?.replace("Basic ", "") ?? "") });
    socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
    pipeline(socket, connect(caddy.port, "127.0.0.1"), socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  sandbox.defer(() => proxy.close());
  Object.assign(sandbox.env, caddy.trust, { HTTPS_PROXY: `http://me:secret@127.0.0.1:${proxy.address().port}` });
  return { sandbox, relay, caddy, asked };
}

async function approveThrough({ sandbox, relay, caddy }) {
  const desktop = await startDesktop(sandbox, { words: ["--relay", caddy.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  const straight = (address, listener) => connectDevice({ ...address, relay: relay.url }, listener);
  const phone = await pairPhone(desktop, { connect: straight });
  const exited = sandbox.sayso(["run", "--", "touch", "ran"]);
  await phone.answer(await phone.card(), "allow");
  expect((await exited).code).toBe(0);
  expect((await sandbox.sayso(["doctor"], { env: { PATH: sandbox.bin } })).stdout).toMatch(
    /✓.*is up\.\n✓.*byte for byte/,
  );
}

test("the relay's socket and the doctor go through HTTPS_PROXY, with its login", async () => {
  const network = await behindProxy("relay.sayso.test");
  await approveThrough(network);
  expect(network.asked[0]).toEqual({ url: `relay.sayso.test:${network.caddy.port}`, login: "me:secret" });
});

test("a relay that NO_PROXY names is reached directly", async () => {
  const network = await behindProxy("relay.sayso.test");
  network.sandbox.env.NO_PROXY = "example.com, .sayso.test";
  await approveThrough(network);
  expect(network.asked).toEqual([]);
});

test("the first start deploys, waits for the new address, and shows a link to it", async () => {
  const { sandbox, asked } = await behindProxy("sayso.example.workers.dev");
  standInWrangler(sandbox);
  const terminal = await saysoOnTerminal(sandbox, ["start"], { env: { SAYSO_RELAY_KEY: operatorKey }, rows: 100 });
  await choose(terminal, "My Cloudflare account");
  expect(await terminal.shows(pairingLink)).toContain("https://sayso.example.workers.dev/#pair=");
  expect(asked[0].url).toBe("sayso.example.workers.dev:443");
});
