import type { HookCall, Input } from "./api.ts";
import type { Host } from "./host.ts";

/** The folder is listed often just after something has happened, and seldom when nothing has. */
const POLL = { firstMs: 5, growth: 1.25, longestMs: 1000 };

/** Takes a hook's input, and gives the `hookSpecificOutput` of its reply, if it has one. */
export type ForwardedHandler = (event: Input, hook: HookCall) => Promise<Input | undefined>;

/**
 * Under an organization's settings, Claude Code gives a user's mod no `classic.*` event, and leaves the user's command
 * hooks working. So the plugin's own command hook, forward.sh, exchanges those events with the mod through files in a
 * folder named after the process:
 *
 * - `loaded` says that the mod is running, and `forward` that it wants the events.
 * - The hook writes its input to `<pid>.json`, and then makes `<pid>.event`, which the mod renames to `<pid>.open`.
 * - The mod writes `<pid>.reply` and removes `<pid>.open`. The hook prints that reply.
 * - A hook that Claude Code ends removes its own files.
 */
export class Forwarding {
  readonly #host: Host;
  readonly #folder: string;
  readonly #handle: ForwardedHandler;
  /** By the pid of each hook that waits. */
  readonly #open = new Map<string, AbortController>();
  #isOn = false;
  #pauseMs = POLL.firstMs;
  #pausing = new AbortController();
  #isPolling = false;

  /** A mod that was loaded before in this process may have left hooks waiting, which this releases. */
  static async start(host: Host, handle: ForwardedHandler): Promise<Forwarding> {
    const { CLAUDE_PLUGIN_DATA, CLAUDE_PID } = await host.engine.process.hookEnv();
    const forwarding = new Forwarding(host, `${CLAUDE_PLUGIN_DATA}/${CLAUDE_PID}`, handle);
    await forwarding.#removeFiles();
    await host.engine.fs.write(`${forwarding.#folder}/loaded`, "");
    return forwarding;
  }

  private constructor(host: Host, folder: string, handle: ForwardedHandler) {
    this.#host = host;
    this.#folder = folder;
    this.#handle = handle;
  }

  /** An organization's settings can arrive or go in the middle of a session. */
  async turn(on: boolean): Promise<void> {
    if (on === this.#isOn) return;
    this.#isOn = on;
    const { fs, inBackground } = this.#host.engine;
    const flag = `${this.#folder}/forward`;
    await inBackground(() => (on ? fs.write(flag, "") : fs.remove(flag))).catch(() => {});
    if (on && !this.#isPolling) inBackground(() => this.#poll()).catch(() => {});
  }

  /** Call it when an event is likely to come soon. */
  expectEvent(): void {
    this.#pauseMs = POLL.firstMs;
    this.#pausing.abort();
  }

  async stop(): Promise<void> {
    this.#isOn = false;
    await this.#removeFiles();
    await this.#host.engine.fs.remove(this.#folder).catch(() => {});
  }

  async #list(): Promise<string[]> {
    return (await this.#host.engine.fs.list(this.#folder).catch(() => [])).map(({ name }) => name);
  }

  async #removeFiles(): Promise<void> {
    await Promise.allSettled(
      (await this.#list()).map((name) => this.#host.engine.fs.remove(`${this.#folder}/${name}`)),
    );
  }

  async #poll(): Promise<void> {
    const { clock, fs } = this.#host.engine;
    this.#isPolling = true;
    while (this.#isOn || this.#open.size > 0) {
      this.#pausing = new AbortController();
      const names = await this.#list();
      for (const [pid, waiting] of this.#open) if (!names.includes(`${pid}.open`)) waiting.abort();
      for (const pid of names.flatMap((name) => /^(\d+)\.event$/.exec(name)?.[1] ?? [])) {
        const path = `${this.#folder}/${pid}`;
        // The rename fails if the hook has just been ended.
        await fs.rename(`${path}.event`, `${path}.open`).then(
          () => void this.#serve(pid, path).catch(() => {}),
          () => {},
        );
      }
      this.#pauseMs = Math.min(this.#pauseMs * POLL.growth, POLL.longestMs);
      const { signal } = this.#pausing;
      await clock
        .sleep(Math.round(this.#pauseMs), { signal })
        .catch((error) => signal.aborted || Promise.reject(error));
    }
    this.#isPolling = false;
  }

  async #serve(pid: string, path: string): Promise<void> {
    const { fs } = this.#host.engine;
    const waiting = new AbortController();
    this.#open.set(pid, waiting);
    try {
      const event: Input = JSON.parse(await fs.read(`${path}.json`));
      const output = await this.#handle(event, { signal: waiting.signal, budget: { remainingMs: Infinity } });
      if (!output || waiting.signal.aborted) return;
      const hookSpecificOutput = { hookEventName: event.hook_event_name, ...output };
      await fs.write(`${path}.reply`, JSON.stringify({ hookSpecificOutput }));
    } finally {
      this.#open.delete(pid);
      await Promise.allSettled([fs.remove(`${path}.open`), fs.remove(`${path}.json`)]);
      // The hook would notice within half a second. This signal wakes it at once, and other programs ignore it.
      await this.#host.shell('kill -WINCH "$1"', pid);
    }
  }
}
