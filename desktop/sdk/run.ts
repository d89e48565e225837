import { resolve } from "node:path";
import { type Mode, modes, skippedIn } from "../../shared/mode.ts";
import type { RunReport } from "../../shared/run.ts";
import { Client } from "../client/client.ts";
import { SaysoError } from "../client/error.ts";
import { findHome } from "../client/home.ts";
import { Asker, type Wait } from "./asker.ts";
import { Connection } from "./connection.ts";

export interface RunOptions {
  /** Your agent's name, as cards show it. */
  agent: string;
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
  #watching?: AbortController;

  constructor(connection: Connection, confirm: RunOptions["confirm"]) {
    super(connection, []);
    this.#connection = connection;
    this.#confirm = confirm;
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

  /** Begins a task. `asked` is what the user asked for, which its cards show. */
  async startTurn(asked?: string): Promise<void> {
    if (this.#watching) await this.#connection.sendReport(false);
    this.#connection.turn = new AbortController();
    this.#connection.report.asked = asked;
    await this.#connection.sendReport(true);
    this.#watching ??= this.#watch();
  }

  /** Ends the task, and raises no card. */
  async endTurn(): Promise<void> {
    this.#watching?.abort();
    this.#watching = undefined;
    await this.#connection.sendReport(false);
  }

  /** Ends the task, and shows its last message as a card. Gives the person's reply, or nothing if they dismiss it. */
  async reportTurn(
    message: string,
    { failure, replyable = true, ...wait }: Wait & { failure?: string; replyable?: boolean } = {},
  ): Promise<string | undefined> {
    await this.endTurn();
    const decision = await this.decide({ kind: "turn", message, failure, replyable }, wait);
    return decision.kind === "reply" ? decision.text : undefined;
  }

  /** Withdraws the run's cards. It never throws. */
  async close(): Promise<void> {
    this.#watching?.abort();
    await this.#connection.close();
  }

  #watch(): AbortController {
    const watching = new AbortController();
    const { signal } = watching;
    const { client, report } = this.#connection;
    client.watch(report, signal, {
      stop: () => this.#connection.stop(),
      report: () => client.call("run/report", { run: report, working: true }, signal).catch(() => {}),
    });
    return watching;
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
    cwd: resolve(cwd ?? "."),
    coverage:
      options.coverage ?? "Every call that this agent puts to the gate. What it does without asking is not seen.",
    orders: ["stop"],
    control: { type: "gated", mode, unattended, replan },
  };
  const connection = new Connection(new Client(findHome(options.home)), report, cwd === undefined);
  await connection.sendReport(false, 0);
  if (mode !== undefined && connection.mode !== mode) await connection.setMode(mode);
  return new Run(connection, confirm);
}
