// These take as long as the real heartbeats do, so they run side by side.
import { join } from "node:path";
import { afterAll, beforeAll, test, vi } from "vitest";
import { mailboxId } from "../../shared/mailbox/address.ts";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { hosts, operatorKey, startTestRelay } from "../support/relay.ts";
import { Sandbox, until } from "../support/sandbox.ts";
import { bareSocket, bytes, newAddresses, readyEnd } from "./ends.ts";

vi.setConfig({ maxConcurrency: 10 });

const sandbox = new Sandbox();
const relays = {};
beforeAll(async () => {
  const wrapper = join(import.meta.dirname, "counting-worker.js");
  for (const host of hosts) relays[host] = await startTestRelay(sandbox, { host, wrapper });
});
afterAll(() => sandbox.close());

const wakesOf = async (address) =>
  (await (await fetch(`${address.relay}/counts`)).json()).wakes[await mailboxId(address)];

/** A device whose page is hidden: it sends plain heartbeats and no checks. */
async function hiddenDevice(address) {
  const bare = await bareSocket(sandbox, address);
  bare.hello();
  await bare.hears("ready");
  const beat = setInterval(() => bare.socket.send("ping"), 5000);
  sandbox.defer(() => clearInterval(beat));
  /** Four more heartbeats outlast the 10 s after which workerd puts an idle object away. */
  const idle = () => {
    const pongs = () => bare.heard.filter(({ type }) => type === "pong").length;
    const enough = pongs() + 4;
    return until(() => pongs() >= enough, "heartbeats", 60_000);
  };
  return { ...bare, idle };
}

test.concurrent.for(hosts)("on %s, a desktop notices its dead socket and catches up", async (host, { expect }) => {
  const { desktop, device } = await newAddresses(relays[host].url);
  const desk = await readyEnd(sandbox, desktop);
  const phone = await readyEnd(sandbox, device);
  desk.socket.pause();
  await phone.store("answer", 1, bytes("x"));
  await until(() => desk.frames.has("answer"), "the desktop to notice its dead socket", 45_000);
  expect(desk.problems.map(({ code }) => code)).toEqual(["unreachable"]);
});

test.concurrent.for(hosts)("on %s, a phone shows a silent desktop offline within 45 s", async (host, { expect }) => {
  const { desktop, device } = await newAddresses(relays[host].url);
  const asleep = await bareSocket(sandbox, desktop);
  asleep.hello();
  await asleep.hears("ready");
  asleep.socket.pause();
  const phone = await readyEnd(sandbox, device);
  expect(phone.online).toBe(true);
  await until(() => !phone.online, "offline", 45_000);
  await readyEnd(sandbox, desktop);
  await until(() => phone.online);
  expect(phone.problems).toEqual([]);
});

test.concurrent.for(hosts)("on %s, a socket that never says hello is closed", async (host, { expect }) => {
  const bare = await bareSocket(sandbox, (await newAddresses(relays[host].url)).device);
  // workerd sends its close at once, but keeps the connection until it puts the object away.
  await until(() => bare.socket.readyState !== bare.socket.OPEN);
  expect(bare.heard).toEqual([{ type: "down", code: "unreachable" }]);
});

test.concurrent("an idle link hibernates, and goes on from where it was", async ({ expect }) => {
  const { desktop, device } = await newAddresses(relays.cloudflare.url);
  const desk = await readyEnd(sandbox, desktop);
  const phone = await hiddenDevice(device);
  const keys = () => phone.heard.flatMap(({ key }) => key ?? []);
  await desk.store("fills the window", 1, new Uint8Array(2 ** 20));
  desk.drop("fills the window");
  await desk.store("nothing", 1, bytes(""), 0);
  await phone.idle();
  expect(await wakesOf(desktop)).toBe(1);

  await desk.store("waits", 1, bytes("x"));
  expect([await wakesOf(desktop), keys()]).toEqual([2, ["fills the window"]]);
  phone.send({ type: "more" });
  await until(() => keys().includes("waits"));
  await phone.idle();

  // The desktop's heartbeats never reached the object, yet they count.
  phone.send({ type: "check" });
  await desk.store("after", 1, bytes("x"));
  expect([await wakesOf(desktop), desk.problems, desk.readies]).toEqual([3, [], 1]);
});

test.concurrent("a close that wakes the object is told to the other end", async ({ expect }) => {
  const { desktop, device } = await newAddresses(relays.cloudflare.url);
  const desk = await readyEnd(sandbox, desktop);
  const phone = await hiddenDevice(device);
  await phone.idle();
  desk.close();
  expect([await phone.hears("peer"), await wakesOf(desktop)]).toEqual([{ type: "peer", online: false }, 2]);
});

test.concurrent("a desktop that sleeps is shown offline, and both ends catch up when it wakes", async ({ expect }) => {
  const desktop = await startDesktop(sandbox, {
    words: ["--relay", relays.node.url],
    env: { SAYSO_RELAY_KEY: operatorKey },
  });
  const phone = await openBrowser(sandbox);
  await phone.pair(desktop);
  const before = sandbox.sayso(["run", "--", "touch", "before"]);
  await phone.shows("touch before");

  desktop.daemon.child.kill("SIGSTOP");
  await phone.tap("Allow once");
  await phone.page
    .getByText(/offline/i)
    .first()
    .waitFor({ timeout: 45_000 });
  expect(await phone.page.getByText("Resumed").count()).toBe(0);
  const after = sandbox.sayso(["run", "--", "touch", "after"]);

  desktop.daemon.child.kill("SIGCONT");
  expect((await before).code).toBe(0);
  await phone.shows("touch after");
  await phone.tap("Allow once");
  expect((await after).code).toBe(0);
});
