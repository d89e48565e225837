import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { WebSocket } from "ws";
import { connectMailbox } from "../../../shared/mailbox/connection.ts";
import { startDesktop } from "../../support/desktop.ts";
import { pairPhone } from "../../support/phone.ts";
import { startPushService } from "../../support/push-service.ts";
import { operatorKey, startTestRelay } from "../../support/relay.ts";
import { root } from "../../support/sandbox.ts";
import { sum } from "../processes.ts";
import { installClock } from "./clock.cjs";

/** The built daemon and Worker, and a scripted phone that takes pushes. The daemon and the phone share a movable clock. */
export async function startStage(sandbox) {
  const wrapper = join(root, "tests", "relay", "counting-worker.js");
  const relay = await startTestRelay(sandbox, { host: "cloudflare", wrapper });
  const pushService = await startPushService(sandbox);
  const env = {
    SAYSO_RELAY_KEY: operatorKey,
    NODE_OPTIONS: `--require "${join(import.meta.dirname, "daemon-clock.cjs")}"`,
    CLOCK_SOCKET: join(sandbox.folder, "clock"),
  };
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env });
  const daemonClock = connect(env.CLOCK_SOCKET);
  const clock = installClock();
  sandbox.defer(() => {
    clock.uninstall();
    daemonClock.destroy();
  });

  const sockets = [];
  const openSocket = (url) => new WebSocket(url).on("upgrade", ({ socket }) => sockets.push(socket));
  const phone = await pairPhone(desktop, {
    connect: (address, listener) => connectMailbox(address, { openSocket }, listener),
  });
  await phone.note({ type: "subscribe", subscription: pushService.subscription() });

  // Unlike `fetch`, this has no timers for the clock to fire.
  const askWorker = async (path) => json((await once(get(`${relay.url}/${path}`), "response"))[0]);
  return {
    desktop,
    phone,
    pushes: pushService.pushes,
    counts: () => askWorker("counts"),
    /** Empties the mailbox's object, as Cloudflare does after ten idle seconds. */
    hibernate: () => askWorker("hibernate"),
    phoneBytes: () =>
      sum(sockets.map(({ bytesRead, bytesWritten }) => bytesRead + bytesWritten)) +
      sum(pushService.pushes.map(({ body }) => body.length)),
    async moveTo(time) {
      clock.moveTo(time);
      daemonClock.write(`${time}\n`);
      await once(daemonClock, "data");
    },
  };
}
