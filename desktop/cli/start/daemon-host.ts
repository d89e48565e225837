import { version } from "../../../package.json";
import type { NewTask } from "../../../shared/order.ts";
import type { Home } from "../../../shared/socket.ts";
import { type RunningDaemon, startDaemon } from "../../daemon/index.ts";
import { loadAgents } from "../agents.ts";
import { keepAwake } from "./awake.ts";
import { exitIfStateIsDeleted } from "./watch-files.ts";

export interface StartContext {
  home: Home;
  log(line: string): void;
  /** Aborts when Sayso is to stop. */
  signal: AbortSignal;
  /** Registers something to close when Sayso stops. The last one registered is closed first. */
  defer(close: () => unknown): void;
}

export type Relay = Parameters<typeof startDaemon>[0]["relay"];

/** Runs the daemon, and keeps its problems across the restart that a new address needs. */
export class DaemonHost {
  running?: RunningDaemon;
  readonly #context: StartContext;
  readonly #onBusy: (busy: boolean) => void;
  readonly #problems = new Map<string, string | undefined>();
  #stopWatching?: () => void;

  constructor(context: StartContext) {
    this.#context = context;
    this.#onBusy = keepAwake(context.home, context.log, context.signal);
  }

  async start(relay: Relay, appUrl = relay.publicUrl): Promise<void> {
    const { home, log } = this.#context;
    const agents = (await loadAgents()).flatMap(({ name, agent: { title, startTask } }) =>
      startTask ? { name, title, start: (task: NewTask) => startTask(task, home) } : [],
    );
    await this.close();
    this.running = await startDaemon({ agents, home, version, relay, appUrl, log, onBusy: this.#onBusy });
    // Each start makes a new socket, so the watch starts again with it.
    this.#stopWatching = exitIfStateIsDeleted(home);
    for (const [cause, problem] of this.#problems) this.running.problems.set(cause, problem);
  }

  /** The desk and every device show it. With no text, the problem is over. */
  setProblem(cause: string, problem: string | undefined): void {
    if (problem && problem !== this.#problems.get(cause)) this.#context.log(problem);
    this.#problems.set(cause, problem);
    this.running?.problems.set(cause, problem);
  }

  /** Their grants stay, since the daemon has not used the address since it stopped being ours. */
  removeDevicesAt(appUrl: string): string[] {
    const devices = this.running?.links.devices;
    if (!devices) throw new Error("Sayso is restarting.");
    const links = devices.channels().filter(({ link }) => link.appUrl === appUrl);
    return [...new Set(links.map(({ link }) => link.name))].map((name) => devices.remove(name, false).name);
  }

  async close(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    this.#stopWatching?.();
    await running?.close();
  }
}
