import type { HookCall, Input } from "./api.ts";
import type { Host } from "./host.ts";

/** The folder is listed often just after something has happened, and seldom when nothing has. */
const POLL = { firstMs: 5, growth: 1.25, longestMs: 1000 };
/** The hook gives up on a request that is not taken within eight seconds. */
const TAKEN_MS = 1000;

/** Takes a hook's input, and gives the `hookSpecificOutput` of its reply, if it has one. */
type ForwardedHandler = (event: Input, hook: HookCall) => Promise<Input | undefined>;

/**
 * Under an organization's settings, Claude Code gives a user's mod no `classic.*` event, and leaves the user's command
 * hooks working. So the plugin's own command hook, forward.sh, exchanges those events with the mod through files in a
 * folder named after the process:
 *
 * - `loaded` says that the mod is running, and `forward` that it wants the events.
 * - The hook writes its input to `<pid>.json`, and then makes `<pid>.request` or `<pid>.announcement`.
 * - The mod removes an announcement. For a request it writes `<pid>.reply`, and `<pid>.taken` first if that takes long.
 * - The hook prints the reply, and removes its files however it ends.
 *
 * Claude Code checks each write, rename or removal by a mod against the organization's policy, which is slow. So a
 * reply takes only one write.
 */
export class Forwarding {
  readonly #host: Host;
  readonly #folder: string;
  readonly #handle: ForwardedHandler;
  /** The requests and announcements that have been seen, by file name, until that file is gone. */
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
  async setEnabled(on: boolean): Promise<void> {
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
    const { clock } = this.#host.engine;
    this.#isPolling = true;
    while (this.#isOn || this.#open.size > 0) {
      this.#pausing = new AbortController();
      const names = await this.#list();
      for (const [name, hook] of this.#open) if (!names.includes(name) && this.#open.delete(name)) hook.abort();
      for (const name of names.filter((name) => /^\d+\.(request|announcement)$/.test(name) && !this.#open.has(name))) {
        const hook = new AbortController();
        this.#open.set(name, hook);
        this.#serve(name, hook.signal).catch(() => {});
      }
      this.#pauseMs = Math.min(this.#pauseMs * POLL.growth, POLL.longestMs);
      const { signal } = this.#pausing;
      await clock
        .sleep(Math.round(this.#pauseMs), { signal })
        .catch((error) => signal.aborted || Promise.reject(error));
    }
    this.#isPolling = false;
  }

  async #serve(name: string, signal: AbortSignal): Promise<void> {
    const { fs } = this.#host.engine;
    const [pid = "", kind] = name.split(".");
    const path = `${this.#folder}/${pid}`;
    let isHandled = false;
    this.#host.later(TAKEN_MS, () => isHandled || signal.aborted || fs.write(`${path}.taken`, ""));
    const reply = await this.#replyTo(path, signal).catch(() => "");
    isHandled = true;
    if (kind === "announcement")
      return void (await Promise.all([fs.remove(`${path}.json`), fs.remove(`${path}.${kind}`)]));
    // The list of files may be a second old, and a reply that no hook removes could hold a secret.
    if (!(await this.#list()).includes(name)) return;
    await fs.write(`${path}.reply`, `${reply}\n`).catch(() => fs.remove(`${path}.${kind}`));
    // The hook would notice within half a second. This signal wakes it at once, and other programs ignore it.
    await this.#host.shell('kill -WINCH "$1"', pid);
  }

  async #replyTo(path: string, signal: AbortSignal): Promise<string> {
    const event: Input = JSON.parse(await this.#host.engine.fs.read(`${path}.json`));
    const output = await this.#handle(event, { signal, budget: { remainingMs: Infinity } });
    return output ? JSON.stringify({ hookSpecificOutput: { hookEventName: event.hook_event_name, ...output } }) : "";
  }
}
