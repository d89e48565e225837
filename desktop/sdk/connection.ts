import { resolve } from "node:path";
import type { Mode } from "../../shared/mode.ts";
import { type Decision, isCall, type Request } from "../../shared/request.ts";
import type { RunReport } from "../../shared/run.ts";
import type { Child, Ending, Method, Params, Results } from "../../shared/socket.ts";
import { messageOf } from "../../shared/text.ts";
import type { Client } from "../client/client.ts";
import { SaysoError } from "../client/error.ts";
import { Reporter } from "../client/reporter.ts";

/** How long a new request waits for a daemon that is restarting. One whose card is already open has no limit. */
const RESTART_MS = 10_000;

/** One run's connection to the daemon. The run and all its children share it. */
export class Connection {
  readonly client: Client;
  readonly report: RunReport;
  readonly reporter: Reporter;
  /** Set from `startTurn` until the turn ends. */
  isWorking = false;
  /** The run's mode as of the daemon's last reply. */
  mode: Mode = "default";
  /** Aborts when a person stops the turn. */
  turn = new AbortController();
  readonly #followsChdir: boolean;
  readonly #closing = new AbortController();
  /** Aborts when the run is closed. */
  readonly closed: AbortSignal = this.#closing.signal;
  /** Each open request, and a promise that resolves once the daemon has been told how it ended. */
  readonly #open = new Map<AbortController, Promise<unknown>>();

  constructor(client: Client, report: RunReport, followsChdir: boolean) {
    this.client = client;
    this.report = report;
    // A call outside any turn begins one at the daemon, which a report of steps must not end.
    this.reporter = new Reporter(client, report, { isWorking: () => this.isWorking || undefined });
    this.#followsChdir = followsChdir;
  }

  /** Where relative paths start. The workspace stays where the run was opened. */
  get folder(): string {
    return this.#followsChdir ? process.cwd() : this.report.cwd;
  }

  call<M extends Method>(method: M, params: Params<M>, patienceMs = RESTART_MS): Promise<Results[M]> {
    return this.client.call(method, params, undefined, patienceMs);
  }

  async sendReport(working?: boolean, patienceMs?: number): Promise<void> {
    if (this.reporter.unacknowledged()) await this.reporter.send();
    const steps = this.reporter.unacknowledged();
    this.mode = (await this.call("run/report", { run: this.report, working, steps }, patienceMs)).mode as Mode;
  }

  async setMode(mode: Mode): Promise<void> {
    this.mode = (await this.call("run/mode", { id: this.report.id, mode })).mode as Mode;
  }

  stop(): void {
    this.turn.abort(new SaysoError("The user stopped this turn."));
    for (const waiting of this.#open.keys()) waiting.abort(this.turn.signal.reason);
  }

  /** Rejects only when `signal` aborts. Whatever else goes wrong is the decision `none`, which allows nothing. */
  async decide(request: Request, lineage: Child[], signal?: AbortSignal): Promise<Decision> {
    signal?.throwIfAborted();
    try {
      this.closed.throwIfAborted();
      this.turn.signal.throwIfAborted();
      const hasMoved = isCall(request) && this.folder !== this.report.cwd;
      const withFolder = hasMoved ? { ...request, cwd: resolve(request.cwd ?? ".") } : request;
      const decision = await this.#ask(withFolder, lineage, signal);
      signal?.throwIfAborted();
      if (decision.kind === "deny" && request.step) this.reporter.steps.ended(request.step, { state: "denied" });
      if (decision.kind === "deny" && decision.stop) this.stop();
      return decision;
    } catch (error) {
      signal?.throwIfAborted();
      return { kind: "none", reason: messageOf(error) };
    }
  }

  /** Withdraws what still waits, and ends the run. It never throws. */
  async close(): Promise<void> {
    this.#closing.abort(new SaysoError("The run has been closed."));
    for (const waiting of this.#open.keys()) waiting.abort(this.closed.reason);
    await Promise.all(this.#open.values());
    await this.reporter.close();
  }

  async #ask(request: Request, lineage: Child[], signal?: AbortSignal): Promise<Decision> {
    const waiting = new AbortController();
    const { released, settle } = this.client.ask(
      { run: this.report, request, lineage: lineage.length > 0 ? lineage : undefined },
      {
        signal: signal ? AbortSignal.any([signal, waiting.signal]) : waiting.signal,
        patienceMs: RESTART_MS,
        steps: this.reporter.unacknowledged,
      },
    );
    const ending = released.then<Ending, Ending>(
      () => ({ type: "resumed" }),
      () => ({ type: "withdrawn", reason: "The run took the request back." }),
    );
    // The program may block as soon as it has its answer, so the ending must be on the socket before this returns.
    await new Promise<void>((onSent) => {
      const settled = ending.then((how) => settle(how, onSent));
      this.#open.set(waiting, settled);
      void settled.then(() => this.#open.delete(waiting)).then(() => onSent());
    });
    const { decision, mode } = await released;
    this.mode = mode;
    return decision;
  }
}
