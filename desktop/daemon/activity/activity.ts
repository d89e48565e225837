import { EventEmitter } from "node:events";
import type { Outcome } from "../../../shared/outcome.ts";
import type { Step, StepReport, StepsPage } from "../../../shared/step.ts";
import { type ConfigFile, recordsActivity } from "../config.ts";
import type { Database } from "../database.ts";
import type { Feed } from "../feed.ts";
import type { Orders } from "../orders/orders.ts";
import type { Judge, RunRequest } from "../requests/judge.ts";
import { applyStep } from "../runs/progress.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import { maskValue } from "../secrets.ts";
import { cleanStep } from "./clean.ts";
import { StepStore } from "./store.ts";

interface ActivityDependencies {
  database: Database;
  config: ConfigFile;
  feed: Feed;
  runs: Runs;
  judge: Judge;
  orders: Orders;
}

const isRunning = (step: Step | StepReport | undefined): boolean =>
  !!step && "state" in step && step.state === "running";

/** An adapter's times include the wait for the card's answer. These count from the answer, as `noteOutcome` set it. */
function timeSinceAnswer(known: Step | undefined, report: StepReport): { at?: number; ms?: number } {
  if (known?.kind !== "call" || report.kind !== "call" || !known.decided || known.at <= report.at) return {};
  return { at: known.at, ms: report.ms && Math.min(report.ms, known.ms ?? Math.max(Date.now() - known.at, 0)) };
}

const mayHaveWritten = (step: StepReport): boolean =>
  step.kind === "call" && step.state !== "running" && step.call.type !== "read" && step.call.type !== "search";

/** Each run's steps. It emits `change` when they change, and `mayHaveWritten` when a call may have changed a file. */
export class Activity extends EventEmitter<{ change: [Run]; mayHaveWritten: [Run] }> {
  readonly steps: StepStore;
  readonly #needs: ActivityDependencies;

  constructor(needs: ActivityDependencies) {
    super();
    this.#needs = needs;
    this.steps = new StepStore(needs.database);
  }

  /** Takes steps from a run's adapter. It is safe to receive a step twice. */
  async receive(run: Run, reports: StepReport[] = []): Promise<void> {
    if (reports.length === 0) return;
    const { database, runs } = this.#needs;
    const isOn = this.isOn(run);
    const hidden = await Promise.all(reports.map((report) => isOn && this.#readsCredentials(run, report)));
    database.write(() => {
      for (const [index, report] of reports.entries()) this.#add(run, report, isOn, hidden[index] ?? true);
    });
    runs.changed(run);
    this.emit("change", run);
    if (reports.some(mayHaveWritten)) this.emit("mayHaveWritten", run);
  }

  /** Shows who decided a request, on its call's step or else on a step of its own. */
  noteOutcome(
    { run, request, id: requestId }: RunRequest & { id?: string },
    { number, action, by, device, line, at, progress }: Outcome,
  ): void {
    if (!this.isOn(run) || run.report.single || action === "replaced" || request.kind === "notice") return;
    const id = request.step ?? `request:${requestId ?? number}`;
    const decided = { number, action, by, device };
    const known = this.steps.find(run.report.id, id);
    if (JSON.stringify(known?.decided) === JSON.stringify(decided)) return;
    const step = known ?? {
      kind: "request",
      number: this.steps.nextNumber(run.report.id),
      at,
      child: request.child,
      line,
    };
    // A call's time counts from the answer to its card, and leaves out the wait for that.
    const running = progress === "released" ? run.running.get(id) : undefined;
    if (running) running.at = at;
    this.steps.put(run.report.id, id, { ...step, at: running?.at ?? step.at, decided });
    this.emit("change", run);
    // A run may report no steps of its own. Its allowed calls are then the only sign that files may change.
    if (!known && action === "allowed") this.emit("mayHaveWritten", run);
  }

  /** Marks the unfinished calls of a run that has ended, since nothing more will be reported of them. */
  closeSteps(run: Run): void {
    for (const { id, step } of this.steps.running(run.report.id)) {
      if ("state" in step) this.steps.put(run.report.id, id, { ...step, state: "unknown" });
    }
    this.emit("change", run);
  }

  /** What has changed in a run's steps after a version. Version 0 gives the newest steps. */
  page(run: Run, from: number): StepsPage {
    const { id, coverage, todo, usage } = run.report;
    const about = { run: id, coverage: coverage.slice(0, 1000), usage: usage?.slice(0, 200) };
    if (!this.isOn(run)) return { ...about, from: 0, to: 0, oldest: 0, steps: [], off: true };
    const items = todo?.map(({ text, state }) => ({ text: text.slice(0, 200), state }));
    return { ...about, ...this.steps.changedAfter(id, from), todo: items && maskValue(items) };
  }

  isOn(run: Run): boolean {
    return recordsActivity(this.#needs.config.read().config, run.place);
  }

  #readsCredentials(run: Run, report: StepReport): Promise<boolean> | boolean {
    if (report.kind !== "call" || !report.output) return false;
    const { call } = report;
    if (call.type === "command") {
      return this.#needs.judge.readsCredentials({
        run,
        request: { kind: "command", tool: "Bash", command: call.command, cwd: call.cwd },
      });
    }
    // A failed edit may quote its file.
    if (report.state !== "failed" || !("paths" in call)) return false;
    return this.#needs.judge.readsCredentials({ run, request: { kind: "read", tool: "Read", paths: call.paths } });
  }

  #add(run: Run, report: StepReport, isOn: boolean, hideOutput: boolean): void {
    const { feed, runs, orders } = this.#needs;
    const { id } = run.report;
    const known = this.steps.find(id, report.id);
    // An adapter that restarts may report a turn's end again, which must not end a later turn.
    if (known?.kind === "turnEnd") return;
    // Reports travel on more than one connection, so a call's start can arrive after its end.
    if (isRunning(report) && known && "state" in known && !isRunning(known) && known.state !== "unknown") return;
    const cleaned = cleanStep(run, report, hideOutput);
    const sender = report.kind === "prompt" && report.order ? orders.senderOf(report.order) : undefined;
    const kept = { number: known?.number ?? this.steps.nextNumber(id), decided: known?.decided };
    const step = { ...cleaned.step, ...kept, ...sender, ...timeSinceAnswer(known, report) } as Step;
    if (JSON.stringify(step) === JSON.stringify(known)) return;
    if (isOn) {
      this.steps.put(id, report.id, step, cleaned.output);
      applyStep(run, report, step);
    }
    if (report.kind !== "turnEnd" || step.kind !== "turnEnd") return;
    if (report.child || run.progress.lastTurn?.id === report.id) return;
    const push = report.quiet || step.result === "stopped" ? undefined : feed.nextNumber();
    runs.endTurn(run, { id: report.id, result: step.result, reason: step.reason, push });
  }
}
