import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findCaller, startRelay } from "../../relay/node/index.ts";
import { limits } from "../../shared/limits.ts";
import { mailboxId } from "../../shared/mailbox/address.ts";
import { fetchFrames } from "../../shared/mailbox/http.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { bareSocket, bytes, newAddresses, readyEnd } from "./ends.ts";

async function prepare(options) {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox, options);
  return { sandbox, relay, ...(await newAddresses(relay.url)) };
}

test("sayso relay names what is wrong with its key, port or database", async () => {
  const { sandbox, relay } = await prepare();
  const complaint = async (words, env = { SAYSO_RELAY_KEY: operatorKey }) => {
    const { code, stderr } = await sandbox.sayso(["relay", "--port", "0", ...words], { env });
    expect([code > 0, stderr.includes("    at ")]).toEqual([true, false]);
    return stderr;
  };
  const notes = join(sandbox.folder, "notes.txt");
  writeFileSync(notes, "Not a database. ".repeat(100));

  expect(await complaint([], {})).toMatch(/SAYSO_RELAY_KEY.*--open/s);
  expect(await complaint([], { SAYSO_RELAY_KEY: "short" })).toMatch(/16 to 256 characters/);
  expect(await complaint(["--port", `${relay.port}`])).toMatch(/is in use/);
  expect(await complaint(["--database", notes])).toMatch(/notes.txt cannot be opened: file is not a database/);
  expect(await complaint(["--database", join(relay.folder, "relay.db")])).toMatch(/Another relay is using/);
});

test("on SIGTERM it stores what it has, says goodbye and exits 0, even past a stalled client", async () => {
  const { sandbox, relay, desktop, device } = await prepare();
  const desk = await readyEnd(sandbox, desktop);
  const [phone, stalled] = [await bareSocket(sandbox, device), await bareSocket(sandbox, device)];
  const halfSent = connect(relay.port, "127.0.0.1").on("error", () => {});
  sandbox.defer(() => halfSent.destroy());
  halfSent.write("GET /health HTTP/1.1\r\n");
  stalled.socket.pause();
  phone.hello();
  desk.put("card", 1, bytes("x"));
  await phone.hears("frame");
  await relay.stop("SIGTERM");
  expect([(await relay.exited()).code, await phone.closed]).toEqual([0, 1001]);
  expect(statSync(join(relay.folder, "relay.db")).mode & 0o777).toBe(0o600);
  await relay.start();
  expect([...(await fetchFrames(fetch, device)).keys()]).toEqual(["card"]);
});

test("a full database refuses puts and says so, and fixes once there is room", async () => {
  const { sandbox, relay, desktop } = await prepare({ words: ["--storage", "2"] });
  const desk = await readyEnd(sandbox, desktop);
  await desk.store("first", 1, new Uint8Array(limits.frameBytes));
  desk.put("second", 1, new Uint8Array(limits.frameBytes));
  expect(await until(() => desk.refused.get("second"))).toBe("The relay's storage is full or failing.");
  expect([(await fetch(`${relay.url}/health`)).status, desk.stored.has("second")]).toEqual([503, false]);
  await until(() => relay.log().includes("disk is full"));

  desk.drop("first");
  for (const key of ["third", "fourth"]) desk.put(key, 1, new Uint8Array(limits.frameBytes));
  await until(() => desk.refused.has("fourth"));
  desk.drop("third");
  await desk.store("second", 1, new Uint8Array(limits.frameBytes));
  expect((await fetch(`${relay.url}/health`)).status).toBe(200);
});

test.runIf(process.platform === "linux")("endless input is cut off under a cap on memory", async () => {
  const { sandbox, relay, desktop } = await prepare();
  await fetch(`${relay.url}/health`);
  const peakMib = () => readFileSync(`/proc/${relay.pid()}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] / 1024;
  const before = peakMib();
  const chunk = Buffer.alloc(2 ** 20);

  const upload = connect(relay.port, "127.0.0.1").on("error", () => {});
  upload.write(`POST /mailbox/${await mailboxId(desktop)} HTTP/1.1\r\nhost: x\r\ncontent-length: ${2 ** 40}\r\n\r\n`);
  while (!upload.resume().destroyed) await new Promise((resolve) => upload.write(chunk, resolve));

  // A message that is never finished, on each of many sockets that have shown no token.
  for (let count = 0; count < 150; count++) {
    const stranger = await bareSocket(sandbox, desktop);
    stranger.socket.send(chunk, { fin: false });
    expect(await stranger.closed).toBe(1006);
  }
  expect(peakMib() - before).toBeLessThan(64);
});

test("a reader that asks for more without reading is cut off", async () => {
  const { sandbox, desktop, device } = await prepare();
  const desk = await readyEnd(sandbox, desktop);
  const greedy = await bareSocket(sandbox, device);
  greedy.hello();
  await until(() => desk.online);
  greedy.socket.pause();
  for (let version = 1; desk.online && version < 100; version++) {
    greedy.send({ type: "more" });
    await desk.store("card", version, new Uint8Array(limits.frameBytes));
  }
  expect(desk.online).toBe(false);
});

test("a flood of heartbeats is cut off", async () => {
  const { sandbox, relay, desktop } = await prepare();
  const flooder = await bareSocket(sandbox, desktop, { "x-forwarded-for": "192.0.2.1" });
  flooder.hello();
  await flooder.hears("ready");
  for (let count = 0; count < 50_000; count++) flooder.socket.send("ping");
  await flooder.closed;
  await expect.poll(relay.log).toMatch(/refused why=busy mailbox=\S+ from=192.0.2.1/);
});

test("a program on the relay's own machine meets no rate limit", async () => {
  const { sandbox, desktop } = await prepare();
  const bare = await bareSocket(sandbox, desktop);
  bare.hello();
  await bare.hears("ready");
  for (let count = 0; count < 2000; count++) bare.send({ type: "more" });
  bare.send({ type: "check" });
  await bare.hears("pong");
});

test.each([
  ["127.0.0.1", undefined, 0, undefined],
  ["::1", "198.51.100.7", 0, "198.51.100.7"],
  ["::ffff:127.0.0.1", "made.up, 198.51.100.7:4711", 0, "198.51.100.7"],
  ["::ffff:192.0.2.1", "198.51.100.7", 0, "192.0.2.1"],
  ["10.0.0.2", "1.1.1.1, 198.51.100.7, 10.0.0.1", 2, "198.51.100.7"],
  ["10.0.0.2", undefined, 1, "10.0.0.2"],
  ["127.0.0.1", "[2001:DB8::1:2:3:4]:443", 0, "2001:db8:0:0"],
  ["2001:db8:0:0:ffff::1", undefined, 0, "2001:db8:0:0"],
  ["127.0.0.1", "\u001b[2Jforged", 0, "unknown"],
])("from %s, forwarded for %j, behind %i proxies, the caller is %s", (remoteAddress, forwarded, proxies, caller) => {
  expect(findCaller({ socket: { remoteAddress }, headers: { "x-forwarded-for": forwarded } }, proxies)).toBe(caller);
});

test("an empty, unused mailbox goes within the hour, and any other once its frames have expired", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"] });
  onTestFinished(() => vi.useRealTimers());
  const sandbox = scratch();
  const relay = await startRelay({ port: 0, database: join(sandbox.folder, "relay.db"), operatorKey });
  sandbox.defer(() => relay.close());
  const [empty, holding] = [await newAddresses(relay.url), await newAddresses(relay.url)];
  for (const { desktop } of [empty, holding]) {
    const bare = await bareSocket(sandbox, desktop);
    bare.hello();
    await bare.hears("ready");
    bare.send({ type: "put", key: "card", version: 1, lifeMs: desktop === empty.desktop ? 1 : 2 ** 50 }, bytes("x"));
    await bare.hears("stored");
    bare.socket.close();
    await once(bare.socket, "close");
  }
  const exists = ({ device }) => fetchFrames(fetch, device).then(Boolean, () => false);
  const after = (ms) => {
    vi.setSystemTime(Date.now() + ms);
    vi.advanceTimersToNextTimer();
    return Promise.all([empty, holding].map(exists));
  };
  expect(await after(60_000)).toEqual([true, true]);
  expect(await after(3_600_000)).toEqual([false, true]);
  expect(await after(limits.frameLifeMs)).toEqual([false, false]);
});

test("a relay that was closed can be started again in the same process", async () => {
  const sandbox = scratch();
  const options = { port: 0, database: join(sandbox.folder, "relay.db"), operatorKey };
  const first = await startRelay(options);
  const desk = await readyEnd(sandbox, (await newAddresses(first.url)).desktop);
  await desk.store("card", 1, bytes("x"));
  await first.close();
  const second = await startRelay({ ...options, port: first.port });
  sandbox.defer(() => second.close());
  await until(() => desk.readies === 2);
  expect(desk.held).toEqual(new Map([["card", 1]]));
});
