import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { mailboxUrl } from "../../shared/mailbox/address.ts";
import { connectMailbox } from "../../shared/mailbox/connection.ts";
import { decode, encode } from "../../shared/mailbox/wire.ts";
import { newAddresses } from "../relay/ends.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { freePort, until } from "../support/sandbox.ts";

const frame = new Uint8Array(randomBytes(1024));

/** The built `sayso relay`, and a bare forwarder. */
export const relays = {
  async sayso(sandbox) {
    const { url, pid } = await startTestRelay(sandbox);
    const options = { openSocket: (to) => new WebSocket(to), operatorKey };
    const connect = (address, onFrame, onProblem) =>
      new Promise((resolve) => {
        const listener = {
          frame: onFrame,
          ready: () => resolve(mailbox),
          peer() {},
          down: onProblem,
          refused: onProblem,
        };
        const mailbox = connectMailbox(address, options, listener);
      });
    return { url, pid: pid(), connect };
  },

  async floor(sandbox) {
    const port = await freePort();
    const running = sandbox.spawn(process.execPath, [join(import.meta.dirname, "floors", "forwarder.js"), `${port}`]);
    await running.prints(/listening/);
    async function connect(address, onFrame, onProblem) {
      const socket = new WebSocket((await mailboxUrl(address)).replace("http", "ws")).on("error", onProblem);
      socket.on("message", (data, isBinary) => isBinary && onFrame(decode(data).head.key));
      await once(socket, "open");
      const beat = setInterval(() => socket.send("ping"), 10_000);
      const close = () => {
        clearInterval(beat);
        socket.terminate();
      };
      return {
        put: (key, version, bytes) => socket.send(encode({ key, version }, bytes)),
        take() {},
        drop() {},
        close,
      };
    }
    return { url: `http://127.0.0.1:${port}`, pid: running.child.pid, connect };
  },
};

/** Two ends that play an approval as the real ones do: card, answer, outcome, the device's sync, and the tidying up. */
export async function openLink(sandbox, { url, connect }, onProblem) {
  const addresses = await newAddresses(url);
  const waiting = new Map();
  const atDesktop = (key) => {
    const card = key.slice(1);
    desktop.take(key);
    if (key.startsWith("s")) desktop.drop(card);
    else desktop.put(card, 2, frame);
  };
  const atDevice = (key) => {
    const approval = waiting.get(key);
    if (!approval) return;
    device.put(`${approval.isAnswered ? "s" : "a"}${key}`, 0, frame);
    if (approval.isAnswered && waiting.delete(key)) approval.done();
    approval.isAnswered = true;
  };
  const desktop = await connect(addresses.desktop, atDesktop, onProblem);
  const device = await connect(addresses.device, atDevice, onProblem);
  for (const end of [desktop, device]) sandbox.defer(() => end.close());
  return (number, done) => {
    waiting.set(`${number}`, { done });
    desktop.put(`${number}`, 1, frame);
  };
}

/** Starts approvals on a fixed schedule. Each is timed from when it was due, so a stall is not hidden. Gives the p99. */
export async function load(links, perSecond, seconds) {
  const total = perSecond * seconds;
  const times = [];
  const start = performance.now();
  for (let number = 0; number < total; number++) {
    const due = start + (number * 1000) / perSecond;
    while (performance.now() < due) await sleep(1);
    links[number % links.length](number, () => times.push(performance.now() - due));
  }
  await until(
    () => times.length === total,
    () => `${total - times.length} approvals`,
    60_000,
  );
  return times.sort((a, b) => a - b)[Math.floor(total * 0.99)];
}
