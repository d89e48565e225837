import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";

const RETRY_MS = { first: 1000, longest: 60_000 };

interface Tunnel {
  words(target: string): string[];
  address: RegExp;
  /** A line that the user must act on before the tunnel opens. */
  asks?: RegExp;
  lasts: boolean;
  source: string;
  fix: string;
}

const tunnels: Record<string, Tunnel> = {
  tailscale: {
    // Without --bg, what is served ends with the program, so the tailnet's configuration is left as it was.
    words: (target) => ["serve", target],
    address: /https:\/\/[\w.-]+\.ts\.net(:\d+)?(?=[/\s]|$)/,
    asks: /not enabled|To enable|https:\/\/login\./,
    lasts: true,
    source: "https://tailscale.com/download",
    fix: "Sign in with `tailscale up`. On Linux, also run once: sudo tailscale set --operator=$USER",
  },
  cloudflared: {
    words: (target) => ["tunnel", "--no-autoupdate", "--url", target],
    // Its errors name api.trycloudflare.com.
    address: /https:\/\/(?!api\.)[\w-]+\.trycloudflare\.com/,
    lasts: false,
    source: "https://github.com/cloudflare/cloudflared/releases",
    fix: "Check the network. A quick tunnel also needs there to be no config.yaml in ~/.cloudflared.",
  },
};

export const tunnelNames: string[] = Object.keys(tunnels);

/**
 * Starts a program that ends when its standard input does, and so even when Sayso is killed outright: a tunnel that was
 * left behind would hold the address, and publish whatever took the port next. Windows ends a child by itself.
 */
function spawnUntilExit(program: string, words: string[]): ChildProcessWithoutNullStreams {
  if (process.platform === "win32") return spawn(program, words);
  const tether = 'exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';
  return spawn("/bin/sh", ["-c", tether, "sh", program, ...words], { detached: true });
}

interface Opening {
  name: string;
  port: number;
  log(line: string): void;
  /** Closes the tunnel. */
  signal: AbortSignal;
}

async function launch(tunnel: Tunnel, opening: Opening): Promise<{ url: string; ended: Promise<unknown> }> {
  const { name, port, log, signal } = opening;
  const program = await which(name, { nothrow: true });
  if (!program) throw new SaysoError(`${name} is not on the PATH. Install it from ${tunnel.source}`);
  signal.throwIfAborted();
  const child = spawnUntilExit(program, tunnel.words(`http://127.0.0.1:${port}`));
  const stop = (): boolean => child.kill();
  signal.addEventListener("abort", stop);
  const ended = once(child, "close").finally(() => signal.removeEventListener("abort", stop));
  let said: string[] = [];
  const url = await new Promise<string>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (line.trim()) said = [...said.slice(-4), `  ${line.trim()}`];
        if (tunnel.asks?.test(line)) log(`${name}: ${line.trim()}`);
        const [address] = tunnel.address.exec(line) ?? [];
        if (address) resolve(address);
      });
    }
    const failure = (): string => [`${name} ended without giving an address.`, ...said, tunnel.fix].join("\n");
    ended.then(() => reject(signal.reason ?? new SaysoError(failure())), reject);
  });
  return { url, ended };
}

async function keepOpen(tunnel: Tunnel, opening: Opening, first: Promise<unknown>): Promise<void> {
  const { name, log, signal } = opening;
  await first;
  signal.throwIfAborted();
  log(`The ${name} tunnel has closed. ${tunnel.lasts ? "Opening it again." : "Start Sayso again, then pair again."}`);
  for (let pause = RETRY_MS.first; tunnel.lasts; pause = Math.min(pause * 2, RETRY_MS.longest)) {
    await sleep(pause, undefined, { signal });
    try {
      const { ended } = await launch(tunnel, opening);
      log(`The ${name} tunnel is open again.`);
      await ended;
      pause = RETRY_MS.first;
    } catch (error) {
      if (!signal.aborted) log(messageOf(error));
    }
  }
}

/** Resolves to the tunnel's HTTPS address. One whose address lasts is opened again whenever it closes. */
export async function openTunnel(opening: Opening): Promise<string> {
  const tunnel = tunnels[opening.name];
  if (!tunnel) throw new SaysoError(`There is no tunnel named ${opening.name}. Use one of: ${tunnelNames.join(", ")}.`);
  const { url, ended } = await launch(tunnel, opening);
  keepOpen(tunnel, opening, ended).catch(() => {});
  if (!tunnel.lasts) {
    opening.log(
      "This address will not last: it changes at each start, and devices must then pair again. " +
        "For one that lasts, run: sayso deploy",
    );
  }
  return url;
}
