import { EventEmitter } from "node:events";
import { limits } from "../../../shared/limits.ts";
import type { Mode } from "../../../shared/mode.ts";
import type { RunReport, RunView } from "../../../shared/run.ts";
import type { Home } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import { attempt, disk, locate } from "../../workspace/index.ts";
import type { ConfigFile } from "../config.ts";
import type { ProjectNames } from "../project-names.ts";
import { afterApproval, afterTask, type GatedMode, inTask, withMode } from "./modes.ts";
import { titleFrom } from "./progress.ts";
import { isBusy, modeLabel, modeOf, type Progress, type Run, sessionOf } from "./run.ts";
import type { RunStore } from "./store.ts";
import { viewOf } from "./view.ts";

/** How long a waiter may stay away before it counts as gone. Agents' plugins drop and remake their connections. */
export const AWAY_MS = 5000;
/** How long one has to come back after a restart, or to say how a released answer ended. */
export const RETURN_MS = 30_000;
/** How long the machine stays awake for a reply to a run that has finished. */
const AWAKE_AFTER_TURN_MS = 60 * 60_000;

interface RunsDependencies {
  store: RunStore;
  home: Home;
  config: ConfigFile;
  names: ProjectNames;
}

interface RunEvents {
  change: [Run];
  modeChange: [Run];
  turnStart: [Run];
  turnEnd: [Run];
  /** Its process has gone. */
  end: [Run];
  /** It can no longer be read. */
  forget: [Run];
}

/** A report's texts are masked at every save. This keeps more of each than a device is shown. */
function shortened({ asked, title, todo, ...report }: RunReport): RunReport {
  const items = todo?.slice(0, 50).map(({ text, state }) => ({ text: text.slice(0, 1000), state }));
  return { ...report, asked: asked?.slice(0, 4000), title: title?.slice(0, 1000), todo: items };
}

/** Every run that lives or can still be read. */
export class Runs extends EventEmitter<RunEvents> {
  readonly #needs: RunsDependencies;
  /** In the order in which they began. */
  readonly #runs = new Map<string, Run>();
  /** How many open connections show that each run is alive. A run that has none ends when its timer fires. */
  readonly #connections = new Map<Run, number>();
  readonly #timers = new Map<Run, NodeJS.Timeout>();

  constructor(needs: RunsDependencies) {
    super();
    this.#needs = needs;
    for (const { report, place, progress } of needs.store.records()) {
      const run = this.#add(report, { ...locate(report.cwd, needs.home), ...place }, progress);
      this.#endUnlessConnected(run, 2 * AWAY_MS);
    }
  }

  get #fallback(): Mode {
    return this.#needs.config.read().config.mode;
  }

  /** Whether the machine should stay awake. */
  get busy(): boolean {
    const awaitsReply = ({ progress }: Run): boolean =>
      !progress.endedAt && progress.lastTurn !== undefined && Date.now() - progress.since < AWAKE_AFTER_TURN_MS;
    return this.all().some((run) => isBusy(run) || awaitsReply(run));
  }

  all(): Run[] {
    return [...this.#runs.values()];
  }

  find(id: string): Run | undefined {
    return this.#runs.get(id);
  }

  ofSession(session: string): Run | undefined {
    return this.all().findLast((run) => sessionOf(run) === session);
  }

  mode(run: Run): Mode {
    return modeOf(run, run.gated ? this.#fallback : "default");
  }

  label(run: Run): string {
    return modeLabel(run, run.gated ? this.#fallback : "default");
  }

  /** A run that has the title of an earlier live one in its project gets a number after it. */
  title(run: Run): string {
    const plain = ({ progress, report }: Run): string =>
      progress.title ?? (report.single ? report.agent : "New session");
    const hasSameTitle = (other: Run): boolean =>
      other === run ||
      (!other.progress.endedAt && other.place.project === run.place.project && plain(other) === plain(run));
    const earlier = run.report.single || run.progress.endedAt ? 0 : this.all().filter(hasSameTitle).indexOf(run);
    return earlier > 0 ? `${plain(run)} (${earlier + 1})` : plain(run);
  }

  view(run: Run): RunView {
    return {
      ...viewOf(run, this.title(run), this.#fallback),
      pickUp: this.#needs.store.tasks.get(sessionOf(run))?.pickUp,
    };
  }

  /** The most recently active first. A script's single request is not listed as a run. */
  views(which: "live" | "ended"): RunView[] {
    return this.all()
      .filter(({ report, progress }) => !report.single && (which === "ended") === (progress.endedAt !== undefined))
      .sort((a, b) => b.progress.at - a.progress.at)
      .slice(0, limits.listedRuns)
      .map((run) => this.view(run));
  }

  /** Takes an adapter's report on a run. */
  receive(whole: RunReport): Run {
    const report = shortened(whole);
    const { home, names } = this.#needs;
    const located = locate(report.cwd, home);
    const ownHome = [report.agentHome || []].flat().map((path) => disk.realPath(path, located.cwd));
    names.add(located.project);
    const shown = { name: names.of(located.project), branch: located.branch && oneLine(located.branch) };
    const place = { ...located, ...shown, agentHomes: [...located.agentHomes, ...ownHome] };
    const run = this.#runs.get(report.id) ?? this.#begin(report, place);
    if (run.report.control.type !== report.control.type) throw new Error(`The run ${report.id} is of another kind.`);
    const { progress } = run;
    const before = this.mode(run);
    if (report.title !== run.report.title) progress.title = titleFrom(report.title) ?? progress.title;
    progress.title ??= titleFrom(report.title) ?? titleFrom(report.asked);
    progress.endedAt = undefined;
    Object.assign(run, { report, place });
    this.#endUnlessConnected(run);
    this.#afterModeChange(run, before);
    this.changed(run);
    return run;
  }

  /** Counts the run as alive until `wait` ends. */
  async whileConnected<T>(run: Run, wait: Promise<T>): Promise<T> {
    const count = (change: number): void => {
      const connections = (this.#connections.get(run) ?? 0) + change;
      if (connections > 0) this.#connections.set(run, connections);
      else this.#connections.delete(run);
      this.#endUnlessConnected(run);
    };
    count(1);
    return wait.finally(() => count(-1));
  }

  /** Call it after changing a run's progress, or the cards that block it. */
  changed(run: Run): void {
    if (!this.#runs.has(run.report.id)) return;
    this.#needs.store.saveSoon(run);
    this.emit("change", run);
  }

  beginTurn(run: Run): void {
    if (run.gated) this.#setGated(run, inTask(run.gated, this.#fallback));
    if (run.progress.working) return;
    this.#setProgress(run, { working: true, turn: run.progress.turn + 1, lastTurn: undefined, lastWords: undefined });
    this.emit("turnStart", run);
  }

  /** With no `lastTurn`, it only ends a turn that is under way, and no device is pushed to. */
  endTurn(run: Run, lastTurn?: Progress["lastTurn"]): void {
    if (run.gated) this.#setGated(run, afterTask(run.gated, this.#fallback));
    if (!lastTurn && !run.progress.working) return;
    const wasStopped = run.stoppingTurn === run.progress.turn;
    run.stoppingTurn = undefined;
    run.running.clear();
    this.#setProgress(run, { working: false, lastTurn: lastTurn ?? { result: wasStopped ? "stopped" : "finished" } });
    this.emit("turnEnd", run);
  }

  setMode(run: Run, mode: Mode): void {
    if (!run.gated) throw new Error(`${run.report.agent} has its own mode, which Sayso leaves alone. Change it there.`);
    this.#setGated(run, withMode(run.gated, mode, this.#fallback));
  }

  /** For a device's order to a gated run. */
  switchToPlan(run: Run): void {
    if (run.gated) this.#setGated(run, { ...run.gated, switchedToPlan: true });
  }

  /** Records that a device switches the run to plan mode, so that approving the plan can loosen nothing. */
  notePlanOrder(run: Run): void {
    run.progress.planOrder = { from: this.mode(run), hasEntered: false };
    this.#needs.store.save(run);
  }

  approvePlan(run: Run, mode: Mode): void {
    if (run.gated) this.#setGated(run, afterApproval(run.gated, mode, this.#fallback));
  }

  /** For a run that says that it has ended. */
  end(run: Run): void {
    if (run.gated) this.#setGated(run, afterTask(run.gated, this.#fallback));
    this.#markEnded(run);
  }

  /** Forgets ended runs that are too old or too many, and gated sessions that nobody resumes. */
  prune(): void {
    const ended = this.all().filter(({ progress, blockedBy }) => progress.endedAt && blockedBy.size === 0);
    for (const [index, run] of ended.sort((a, b) => b.progress.at - a.progress.at).entries()) {
      if (index >= limits.listedRuns || Date.now() - (run.progress.endedAt ?? 0) > limits.endedRunMs) this.#forget(run);
    }
    this.#needs.store.pruneSessions((session) => this.ofSession(session) !== undefined);
  }

  /** Forgets the runs that have ended, and what the live ones last said and ran. */
  clearTexts(): void {
    for (const run of this.all()) {
      Object.assign(run.progress, { lastWords: undefined, lastCommand: undefined, tests: undefined });
      if (run.progress.endedAt) this.#forget(run);
      else this.changed(run);
    }
    this.#needs.store.flush();
  }

  close(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#needs.store.flush();
    this.#runs.clear();
  }

  #add(report: RunReport, place: Run["place"], progress: Progress): Run {
    const { control } = report;
    const run: Run = { report, place, progress, blockedBy: new Map(), running: new Map() };
    if (control.type === "gated") {
      const own = control.mode ?? (control.unattended ? "dontAsk" : undefined);
      run.gated = this.#needs.store.gatedMode(report) ?? { own, replan: control.replan };
    }
    this.#runs.set(report.id, run);
    return run;
  }

  #begin(report: RunReport, place: Run["place"]): Run {
    const now = Date.now();
    const resumed = this.ofSession(sessionOf({ report }));
    const replaced = report.continues ? this.#runs.get(report.continues) : undefined;
    const planOrder = (replaced ?? resumed)?.progress.planOrder;
    const title = resumed?.progress.title;
    const run = this.#add(report, place, { title, working: false, turn: 0, since: now, at: now, planOrder });
    this.#needs.store.save(run);
    if (run.gated) this.#needs.store.saveGatedMode(report, run.gated);
    if (replaced) {
      replaced.progress.continuedAs = report.id;
      this.changed(replaced);
    }
    return run;
  }

  #setProgress(run: Run, changes: Partial<Progress>): void {
    Object.assign(run.progress, changes, { since: Date.now(), at: Date.now() });
    this.#needs.store.save(run);
    this.emit("change", run);
  }

  #setGated(run: Run, gated: GatedMode): void {
    if (JSON.stringify(gated) === JSON.stringify(run.gated)) return;
    const before = this.mode(run);
    this.#needs.store.saveGatedMode(run.report, gated);
    run.gated = gated;
    this.#afterModeChange(run, before);
    this.changed(run);
  }

  #afterModeChange(run: Run, before: Mode): void {
    const mode = this.mode(run);
    const { planOrder } = run.progress;
    if (planOrder && mode === "plan") run.progress.planOrder = { ...planOrder, hasEntered: true };
    else if (planOrder?.hasEntered) run.progress.planOrder = undefined;
    if (mode !== before) queueMicrotask(() => this.emit("modeChange", run));
  }

  #endUnlessConnected(run: Run, afterMs = AWAY_MS): void {
    clearTimeout(this.#timers.get(run));
    this.#timers.delete(run);
    if (this.#connections.has(run) || run.progress.endedAt || !this.#runs.has(run.report.id)) return;
    // A waiting card has a timer of its own, and the run lasts as long as the card.
    const expire = (): void => (run.blockedBy.size > 0 ? this.#endUnlessConnected(run) : this.#markEnded(run));
    this.#timers.set(run, setTimeout(expire, afterMs).unref());
  }

  /** A gated run's task stays open in the store, so a run that only lost its connection keeps its stricter mode. */
  #markEnded(run: Run): void {
    const { progress, report } = run;
    if (progress.working) progress.lastTurn = { result: "stopped", reason: "It ended in the middle of a turn." };
    Object.assign(progress, { working: false, endedAt: Date.now() });
    run.running.clear();
    this.#endUnlessConnected(run);
    this.changed(run);
    this.emit("end", run);
    const isEmpty = !progress.title && !progress.lastTurn && !progress.planOrder && !progress.continuedAs;
    if (!report.single && !isEmpty) return;
    // If the disk is full, the run is forgotten when it is next pruned.
    setTimeout(() => progress.endedAt && attempt(() => this.#forget(run)), RETURN_MS).unref();
  }

  #forget(run: Run): void {
    if (this.#runs.get(run.report.id) !== run) return;
    this.#needs.store.delete(run);
    this.#runs.delete(run.report.id);
    this.emit("forget", run);
    this.emit("change", run);
  }
}
