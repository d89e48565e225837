import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const root = join(import.meta.dirname, "..", "..");
export const cli = join(root, "dist", "sayso.js");
/** The agents and wrangler, as the tests installed them. */
export const testBin = join(root, "tests", "node_modules", ".bin");

/** False in the benchmark, whose browser and agents must run as they do for a user. */
export const isTest = Boolean(process.env.VITEST);

/** Waits until `look` gives something truthy, and returns it. In a test, a slow `look` is repeated less often. */
export async function until(look, what = String(look), timeout = 30_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const began = Date.now();
    const found = await look();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${typeof what === "function" ? what() : what}`);
    await sleep(15 + (isTest ? Math.min(2 * (Date.now() - began), 250) : 0));
  }
}

const isListening = (socket) => once(socket, "listening").then(Boolean, () => false);

/**
 * A port that stays free until a test's server takes it, and between that server's restarts. It is below those that the
 * system hands out, and this process holds the UDP port of the same number, which tells other test processes to pass.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    const claim = createSocket("udp4").unref();
    if (await isListening(claim.bind(port, "127.0.0.1"))) {
      const server = createServer().listen(port, "127.0.0.1");
      const isFree = await isListening(server);
      await new Promise((resolve) => server.close(resolve));
      if (isFree) return port;
    }
    claim.close();
  }
}

/**
 * A scratch machine: its own home folders, a project folder, and an environment that inherits nothing. It is free of
 * the test runner, so the benchmark uses it too.
 */
export class Sandbox {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "sayso-")));
  home = join(this.folder, "home");
  project = join(this.home, "project");
  /** First on the PATH, for stand-in programs. It holds a link to Node, whose own folder may hold a real agent. */
  bin = join(this.folder, "bin");
  env = {
    PATH: [this.bin, testBin, "/usr/bin", "/bin"].join(delimiter),
    HOME: this.home,
    SAYSO_HOME: join(this.folder, "sayso"),
    CLAUDE_CONFIG_DIR: join(this.folder, "claude"),
    CODEX_HOME: join(this.folder, "codex"),
    TMPDIR: join(this.folder, "tmp"),
    // Leads nowhere, so that no test holds off the sleep of the machine that it runs on.
    DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${join(this.folder, "no-bus")}`,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    // Claude Code and opencode run on Bun, whose slowest compiler costs more than it saves in a short session.
    ...(isTest && { BUN_JSC_useFTLJIT: "0" }),
  };
  #endings = [];

  constructor() {
    for (const folder of [this.project, this.bin, this.env.CLAUDE_CONFIG_DIR, this.env.CODEX_HOME, this.env.TMPDIR]) {
      mkdirSync(folder, { recursive: true });
    }
    symlinkSync(process.execPath, join(this.bin, "node"));
  }

  /** Runs `ending` when the sandbox closes, the latest first. */
  defer(ending) {
    this.#endings.push(ending);
  }

  /** Starts a program. `exited` resolves to `{code, stdout, stderr}`. */
  spawn(program, words, { env = {}, cwd = this.project } = {}) {
    const child = spawn(program, words, { cwd, env: { ...this.env, ...env } });
    const running = {
      child,
      stdout: "",
      stderr: "",
      exited: once(child, "close").then(([code]) => ({ code, stdout: running.stdout, stderr: running.stderr })),
      /** Waits for a pattern in the output, and returns its match. */
      prints: (pattern) => {
        const what = () => `${pattern} in:\n${running.stdout}${running.stderr}`;
        return until(() => {
          const match = (running.stdout + running.stderr).match(pattern);
          if (!match && child.stdout.closed && child.stderr.closed) throw new Error(`It ended without ${what()}`);
          return match;
        }, what);
      },
      kill: async (signal = "SIGKILL") => {
        const gone = child.exitCode !== null || child.signalCode !== null || once(child, "exit");
        child.kill(signal);
        await gone;
      },
    };
    child.stdin.on("error", () => {});
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        running[stream] += text;
      });
    }
    this.defer(() => running.kill());
    return running;
  }

  /** Starts the built CLI. */
  start(words, options) {
    return this.spawn(process.execPath, [cli, ...words], options);
  }

  /** Runs the built CLI to its end. */
  sayso(words, { input, ...options } = {}) {
    const running = this.start(words, options);
    running.child.stdin.end(input);
    return running.exited;
  }

  /** Runs a command with `--json`, and parses what it prints. */
  async json(...words) {
    const { code, stdout, stderr } = await this.sayso([...words, "--json"]);
    if (code !== 0) throw new Error(`sayso ${words.join(" ")} exited with ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }

  async close() {
    for (const ending of this.#endings.splice(0).reverse()) await ending();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
