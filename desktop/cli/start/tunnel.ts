import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { waitForRelay } from "../web.ts";
import { findTunnel, notInstalled, type Tunnel, tunnelNamed } from "./tunnel-programs.ts";

const RETRY_MS = { first: 1000, longest: 60_000 };
const ANSWER_MS = 45_000;

/**
 * Starts a program that ends when its standard input does, and so even when Sayso is killed outright: a tunnel that was
 * left behind would hold the address, and publish whatever took the port next. Windows ends a child by itself.
 */
function spawnUntilExit(program: string, words: string[], env: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams {
  if (process.platform === "win32") return spawn(program, words, { env });
  const endWithInput = 'exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';
  return spawn("/bin/sh", ["-c", endWithInput, "sh", program, ...words], { detached: true, env });
}

interface TunnelOptions {
  name: string;
  port: number;
  log(line: string): void;
  /** Closes the tunnel. */
  signal: AbortSignal;
  /** Called with a message when the tunnel goes down, and with undefined when it is up again. */
  onProblem(problem: string | undefined): void;
  /** Called with the address each time that the tunnel is reopened. */
  onReopened(url: string): Promise<void>;
}

interface OpenTunnel {
  url: string;
  ended: Promise<unknown>;
}

/** Resolves once the program has named its address and is connected. `lines` are the last few that it printed. */
function readAddress(
  tunnel: Tunnel,
  child: ChildProcessWithoutNullStreams,
  { name, log }: TunnelOptions,
  lines: string[],
): Promise<string> {
  let address: string | undefined;
  let isConnected = !tunnel.connected;
  return new Promise((resolve) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (line.trim() && lines.push(`  ${line.trim()}`) > 5) lines.shift();
        if (tunnel.needsAction?.test(line)) log(`${name}: ${line.trim()}`);
        if (tunnel.lost?.test(line)) child.kill();
        address ??= tunnel.address.exec(line)?.[0];
        isConnected ||= tunnel.connected?.test(line) === true;
        if (address && isConnected) resolve(address);
      });
    }
  });
}

async function launch(tunnel: Tunnel, options: TunnelOptions): Promise<OpenTunnel> {
  const { name, port, log, signal } = options;
  const program = await findTunnel(name);
  if (!program) throw new SaysoError(notInstalled(name));
  signal.throwIfAborted();
  const child = spawnUntilExit(program, tunnel.words(`http://127.0.0.1:${port}`), { ...process.env, ...tunnel.env });
  const stop = (): boolean => child.kill();
  signal.addEventListener("abort", stop);
  const ended = once(child, "close").finally(() => signal.removeEventListener("abort", stop));
  const lines: string[] = [];
  const running = new AbortController();
  const fail = (what: string): void =>
    running.abort(new SaysoError([`${name} ${what}.`, ...lines, tunnel.fix].join("\n")));
  ended.finally(() => fail("ended before its address could be used")).catch(() => {});
  const failed = once(running.signal, "abort").then(() => Promise.reject(signal.reason ?? running.signal.reason));
  const timeout = tunnel.connected && setTimeout(() => fail("did not connect"), ANSWER_MS);

  const open = async (): Promise<string> => {
    const url = await readAddress(tunnel, child, options, lines);
    clearTimeout(timeout);
    await sleep(tunnel.dnsDelayMs, undefined, { signal: running.signal });
    const problem = await waitForRelay(url, ANSWER_MS, running.signal);
    if (problem && !tunnel.hasStableAddress)
      throw new SaysoError(`The tunnel's address does not answer: ${problem}.\n${tunnel.fix}`);
    // A tailnet's phones can reach a machine that does not resolve the tailnet's names itself.
    if (problem)
      log(`${url} does not answer from this machine: ${problem}. If your phone cannot open it, run: sayso doctor`);
    return url;
  };
  try {
    return { url: await Promise.race([failed, open()]), ended };
  } catch (error) {
    stop();
    throw signal.reason ?? running.signal.reason ?? error;
  } finally {
    clearTimeout(timeout);
  }
}

async function keepOpen(tunnel: Tunnel, options: TunnelOptions, first: Promise<unknown>): Promise<void> {
  const { name, log, signal, onProblem } = options;
  let ended = first;
  for (let pause = RETRY_MS.first; ; pause = Math.min(pause * 2, RETRY_MS.longest)) {
    await ended;
    signal.throwIfAborted();
    onProblem(`The ${name} tunnel has closed, and Sayso is opening it again. ${tunnel.fix}`);
    await sleep(pause, undefined, { signal });
    try {
      const opened = await launch(tunnel, options);
      ended = opened.ended;
      onProblem(undefined);
      await options.onReopened(opened.url);
      log(`The ${name} tunnel is open again, at ${opened.url}`);
      pause = RETRY_MS.first / 2;
    } catch (error) {
      if (!signal.aborted) log(messageOf(error));
    }
  }
}

/** Resolves to the tunnel's HTTPS address once that answers. The tunnel is opened again whenever it closes. */
export async function openTunnel(options: TunnelOptions): Promise<string> {
  const tunnel = tunnelNamed(options.name);
  const { url, ended } = await launch(tunnel, options);
  keepOpen(tunnel, options, ended).catch(() => {});
  if (!tunnel.hasStableAddress) {
    options.log(
      "This address changes at each start. A device with notifications on switches automatically, but its app then gets " +
        "no updates. For a permanent address, run: sayso deploy",
    );
  }
  return url;
}
