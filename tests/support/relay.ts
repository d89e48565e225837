import { join } from "node:path";
import { freePort, root } from "./sandbox.ts";

export const operatorKey = "the-operator-key-of-the-tests";

/** The built `sayso relay`, as its own process. `stop` kills it, and `start` brings it back on the same port and disk. */
async function startNode(sandbox, { open, words = [] }) {
  const port = await freePort();
  const folder = join(sandbox.folder, `relay-${port}`);
  const runs = [];
  const relay = {
    url: `http://127.0.0.1:${port}`,
    port,
    folder,
    log: () => runs.map(({ stdout, stderr }) => stdout + stderr).join(""),
    pid: () => runs.at(-1).child.pid,
    exited: () => runs.at(-1).exited,
    stop: (signal = "SIGKILL") => runs.at(-1).kill(signal),
    async start() {
      const options = ["--port", String(port), "--database", join(folder, "relay.db"), ...(open ? ["--open"] : [])];
      runs.push(sandbox.start(["relay", ...options, ...words], { env: open ? {} : { SAYSO_RELAY_KEY: operatorKey } }));
      await runs.at(-1).prints(/listening/);
    },
  };
  await relay.start();
  return relay;
}

/** The built Worker in local workerd, configured by the wrangler.toml that is deployed. `wrapper` may import it. */
async function startCloudflare(sandbox, { open, wrapper, build = root }) {
  const [{ Miniflare }, wrangler] = await Promise.all([import("miniflare"), import("wrangler")]);
  const port = await freePort();
  const folder = join(sandbox.folder, `relay-${port}`);
  let log = "";
  let miniflare = null;
  const relay = {
    url: `http://127.0.0.1:${port}`,
    port,
    folder,
    log: () => log,
    async stop() {
      await miniflare?.dispose();
      miniflare = null;
    },
    /** `from` is the folder of another build, as for an upgrade. */
    async start(from = build) {
      const { workerOptions, main } = wrangler.unstable_getMiniflareWorkerOptions(join(from, "wrangler.toml"));
      miniflare = new Miniflare({
        ...workerOptions,
        modules: [wrapper, main].filter(Boolean).map((path) => ({ type: "ESModule", path })),
        modulesRoot: from,
        bindings: open ? { SAYSO_RELAY_OPEN: "true" } : { SAYSO_RELAY_KEY: operatorKey },
        host: "127.0.0.1",
        port,
        // Otherwise it asks cloudflare.com for sample request data.
        cf: false,
        defaultPersistRoot: folder,
        handleRuntimeStdio(...streams) {
          for (const stream of streams) stream.on("data", (text) => (log += text));
        },
      });
      await miniflare.ready;
    },
  };
  sandbox.defer(() => relay.stop());
  await relay.start();
  return relay;
}

export const hosts = ["node", "cloudflare"];

/**
 * Starts a relay that serves the built app and ends with the sandbox. It takes `operatorKey`, unless `open` is set.
 * Gives `{url, port, folder, log(), stop(), start()}`; all that it stores is in `folder`.
 */
export function startTestRelay(sandbox, { host = "node", ...options } = {}) {
  return host === "node" ? startNode(sandbox, options) : startCloudflare(sandbox, options);
}
