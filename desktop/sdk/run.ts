import { resolve } from "node:path";
import * as v from "valibot";
import { type Mode, modes, skippedIn } from "../../shared/mode.ts";
import { RunReport } from "../../shared/run.ts";
import { Client } from "../client/client.ts";
import { SaysoError } from "../client/error.ts";
import { findHome } from "../client/home.ts";
import { Asker } from "./asker.ts";
import type { Wait } from "./call-step.ts";
import { Connection } from "./connection.ts";
import { type Message, Messages } from "./messages.ts";

export interface RunOptions {
  /** Your agent's name, as cards show it. */
  agent: string;
  /** The run's name on devices. The default is the first line of what the user first asked for. */
  title?: string;
  /** Receives each message from a device, working or idle, unless `nextMessage` or `reportTurn` is waiting for it. */
  onMessage?(message: Message): unknown;
  /** The run's folder. The default is the current one, and calls then follow `process.chdir`. */
  cwd?: string;
  /** Give an earlier run's id to resume it, with its mode, its session grants and what it has read. */
  id?: string;
  /** With none, the run follows the default that `sayso mode` sets. */
  mode?: Mode;
  /** Nobody is there to answer, so the mode defaults to `dontAsk`. */
  unattended?: boolean;
  /** Return to plan mode after each approved task. */
  replan?: boolean;
  /** Needed to enter `auto` or `bypassPermissions`. It is given what will be skipped, to put to your user. */
  confirm?(skipped: string): boolean | Promise<boolean>;
  /** Which of your agent's calls reach the gate and which never do. */
  coverage?: string;
  /** The folder of the daemon's state, in place of SAYSO_HOME. */
  home?: string;
}

/** Every request carries these, and the daemon would refuse one in which they did not fit. */
const Progress = v.pick(RunReport, ["title", "todo", "context", "usage"]);

async function confirmMode(mode: Mode, confirm: RunOptions["confirm"]): Promise<void> {
  if (!modes.includes(mode)) throw new SaysoError(`“${mode}” is not a mode. The modes are ${modes.join(", ")}.`);
  const skipped = skippedIn[mode];
  if (!skipped || (await confirm?.(skipped)) === true) return;
  const why = confirm ? "It was not confirmed" : "Entering it takes a `confirm` function";
  throw new SaysoError(`${skipped}\n${why}, so the mode was not changed.`);
}

/** A run that has Sayso for its gate. */
export class Run extends Asker {
  readonly #connection: Connection;
  readonly #confirm: RunOptions["confirm"];
  readonly #messages: Messages;

  constructor(connection: Connection, messages: Messages, confirm: RunOptions["confirm"]) {
    super(connection, []);
    this.#connection = connection;
    this.#messages = messages;
    this.#confirm = confirm;
    connection.client.watch(connection.report, connection.closed, {
      stop: () => connection.stop(),
      message: (order) => messages.receive(order),
      dismiss: () => messages.dismiss(),
      report: () => connection.reporter.send(),
    });
  }

  get id(): string {
    const { id, session } = this.#connection.report;
    return session ?? id;
  }

  /** The mode as of the run's last request. The desk may have changed it since. */
  get mode(): Mode {
    return this.#connection.mode;
  }

  /** Aborts when a person stops the turn, or picks "Deny and stop". Each turn has its own. */
  get signal(): AbortSignal {
    return this.#connection.turn.signal;
  }

  /** A stricter mode applies at once, and a looser one from the next turn. */
  async setMode(mode: Mode): Promise<void> {
    await confirmMode(mode, this.#confirm);
    await this.#connection.sendReport();
    await this.#connection.setMode(mode);
  }

  /** Sets the run's title, its to-do list, how full its context is in percent, or its usage limit in a few words. */
  update(changes: Pick<RunReport, "title" | "todo" | "context" | "usage">): void {
    Object.assign(this.#connection.report, v.parse(Progress, changes));
    void this.#connection.reporter.send();
  }

  /** Begins a task. `asked` is what the user asked for, which its cards show. */
  async startTurn(asked?: string): Promise<void> {
    const connection = this.#connection;
    if (connection.isWorking) await this.endTurn();
    const isNew = asked && !this.#messages.takeText(asked);
    if (isNew) connection.reporter.steps.add({ kind: "prompt", text: asked, from: "desk" });
    connection.turn = new AbortController();
    connection.report.asked = asked;
    connection.isWorking = true;
    await connection.sendReport(true);
  }

  /** Ends the task, and notifies no device. */
  async endTurn({ failure }: { failure?: string } = {}): Promise<void> {
    if (this.#connection.isWorking || failure) this.#addTurnEnd(failure, true);
    await this.#connection.sendReport(false);
  }

  /**
   * Ends the task with its last words, and notifies devices. Gives the next message, with the path of each photo on a
   * line after it, or nothing if the person dismisses the run. If it is not `replyable`, it gives nothing at once.
   */
  async reportTurn(
    message: string,
    { failure, replyable = true, signal }: Wait & { failure?: string; replyable?: boolean } = {},
  ): Promise<string | undefined> {
    signal?.throwIfAborted();
    const failed = new AbortController();
    // The run takes messages before any device is told that it has finished.
    const next = replyable
      ? this.nextMessage({ signal: AbortSignal.any([failed.signal, ...(signal ? [signal] : [])]) })
      : undefined;
    this.say(message);
    this.#addTurnEnd(failure, false);
    const sent = this.#connection.sendReport(false);
    sent.catch((error) => failed.abort(error));
    const [reply] = await Promise.all([next, sent]);
    return reply && [reply.text, ...reply.photos.map((path) => `Photo: ${path}`)].join("\n");
  }

  /** Waits for a message from a device. Gives nothing if the person dismisses the run, or if the run is closed. */
  async nextMessage({ signal }: Wait = {}): Promise<Message | undefined> {
    return this.#connection.closed.aborted ? undefined : this.#messages.next(signal);
  }

  /** Withdraws the run's cards, and ends it. It never throws. */
  async close(): Promise<void> {
    this.#messages.dismiss();
    await this.#connection.close();
  }

  #addTurnEnd(failure: string | undefined, quiet: boolean): void {
    const { steps } = this.#connection.reporter;
    const result = this.signal.aborted ? "stopped" : failure ? "failed" : "finished";
    this.#connection.isWorking = false;
    steps.endRunning(result === "finished" ? "unknown" : "stopped");
    steps.add({ kind: "turnEnd", result, reason: result === "stopped" ? "Stopped from a device." : failure, quiet });
  }
}

/** Throws `NoDaemonError` if Sayso is not running. */
export async function openRun(options: RunOptions): Promise<Run> {
  const { agent, cwd, id: resumed, mode, unattended, replan, confirm } = options;
  if (mode !== undefined) await confirmMode(mode, confirm);
  const report: RunReport = {
    // Two programs may resume the same run at once, and closing one must not withdraw the other's cards.
    id: resumed ? `${resumed}:${crypto.randomUUID().slice(0, 8)}` : `sdk:${crypto.randomUUID()}`,
    session: resumed,
    agent,
    title: options.title,
    cwd: resolve(cwd ?? "."),
    coverage:
      options.coverage ?? "Every call that this agent puts to the gate. What it does without asking is not seen.",
    control: { type: "gated", mode, unattended, replan },
  };
  const connection = new Connection(new Client(findHome(options.home)), report, cwd === undefined);
  const messages = new Messages(connection, options.onMessage);
  await connection.sendReport(false, 0);
  if (mode !== undefined && connection.mode !== mode) await connection.setMode(mode);
  return new Run(connection, messages, confirm);
}
