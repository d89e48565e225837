import { once } from "node:events";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";
import type { NewTask, StartedTask } from "../../shared/order.ts";
import type { Home } from "../../shared/socket.ts";

/** One line of `sayso doctor`. A failure always says how to fix it. */
export type Finding = { ok: true; text: string } | { ok: false; text: string; fix: string };

/**
 * An agent that `sayso attach` knows. Each folder here exports one as `agent` from its own agent.ts, and the folder's
 * name is what people type. Methods throw `SaysoError` for what the user can fix.
 */
export interface Agent {
  title: string;
  /** The installed version, or nothing when the agent is not on the PATH. */
  version(): Promise<string | undefined>;
  isAttached(home: Home): Promise<boolean>;
  /** Both may be run twice, and both resolve to what the user should be told. */
  attach(home: Home): Promise<string>;
  detach(home: Home): Promise<string>;
  /** For an agent that by default asks about nothing. `turnOn` edits its settings, and gives what the user is told. */
  asking?: { isOn(): boolean; turnOn(): string };
  /** Called after `sayso rules add` has added a Deny or Ask rule, attached or not. It gives what the user is told. */
  ruleAdded?(home: Home): Promise<string[]>;
  /** Starts a task in the background, and resolves once the agent has its message. An error's message says what to do. */
  startTask?(task: NewTask, home: Home): Promise<StartedTask>;
  /** Checks an attached agent. */
  diagnose(home: Home): Promise<Finding[]>;
  /**
   * Runs in the daemon's process from its start until the signal aborts, attached or not: to follow an agent that has
   * no plugin, or to renew a plugin that an older Sayso installed.
   */
  runInDaemon?(home: Home, signal: AbortSignal): Promise<void>;
}

/** The number that `program --version` prints, or nothing when the program is not on the PATH. */
export async function installedVersion(program: string): Promise<string | undefined> {
  const child = spawn(program, ["--version"], {
    stdio: ["ignore", "pipe", "ignore"],
    signal: AbortSignal.timeout(30_000),
  });
  try {
    const [printed] = await Promise.all([child.stdout && text(child.stdout), once(child, "close")]);
    return printed?.match(/\d+\.\d+\.\d+/)?.[0];
  } catch {
    return undefined;
  }
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
