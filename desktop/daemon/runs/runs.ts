import { EventEmitter } from "node:events";
import type { Home } from "../../../shared/home.ts";
import type { Mode } from "../../../shared/mode.ts";
import type { RunReport, RunView } from "../../../shared/run.ts";
import { oneLine } from "../../../shared/text.ts";
import { disk, locate } from "../../workspace/index.ts";
import type { ConfigFile } from "../config.ts";
import type { Database } from "../database.ts";
import type { Feed } from "../feed.ts";
import type { ProjectNames } from "../project-names.ts";
import { Table } from "../table.ts";
import { afterApproval, afterTask, type GatedMode, inTask, withMode } from "./modes.ts";
import { Reads } from "./reads.ts";
import { modeLabel, modeOf, type Run, sessionOf, viewOf } from "./run.ts";

/** How long a waiter may stay away before it counts as gone. Agents' plugins drop and remake their connections. */
export const AWAY_MS = 5000;
/** How long one has to come back after a restart, or to say how a released answer ended. */
export const RETURN_MS = 30_000;
const KEPT_GONE_RUNS = 20;
const LISTED_RUNS = 200;
const STORED_RUN_MS = 30 * 24 * 60 * 60_000;

interface StoredRun {
  id: string;
  gated: GatedMode;
  at: number;
}

/** How long the machine stays awake for a reply to a run that has finished. */
const AWAKE_AFTER_TURN_MS = 60 * 60_000;

interface RunsDependencies {
  database: Database;
  home: Home;
  config: ConfigFile;
  feed: Feed;
  names: ProjectNames;
}

interface RunEvents {
  change: [];
  modeChange: [Run];
  turnStart: [Run];
  end: [Run];
  /** Whether the machine should stay awake. */
  busy: [boolean];
}

export class Runs extends EventEmitter<RunEvents> {
  readonly reads: Reads;
  readonly #runs = new Map<string, Run>();
  /** Those that are no longer alive, the oldest first. */
  readonly #gone = new Set<Run>();
  readonly #stops = new Map<string, number>();
  readonly #table: Table<StoredRun>;
  readonly #home: Home;
  readonly #config: ConfigFile;
  readonly #feed: Feed;

  readonly #names: ProjectNames;
  #busy = false;

  constructor({ database, home, config, feed, names }: RunsDependencies) {
    super();
    this.#names = names;
    this.reads = new Reads(database);
    this.#table = new Table(database, "runs");
    this.#home = home;
    this.#config = config;
    this.#feed = feed;
  }

  get #fallback(): Mode {
    return this.#config.read().config.mode;
  }

  ofSession(session: string): Run | undefined {
    return [...this.#runs.values()].findLast((run) => sessionOf(run) === session);
  }

  find(id: string): Run | undefined {
    return this.#runs.get(id);
  }

  mode(run: Run): Mode {
    return modeOf(run, run.gated ? this.#fallback : "default");
  }

  label(run: Run): string {
    return modeLabel(run, run.gated ? this.#fallback : "default");
  }

  view(run: Run): RunView {
    return viewOf(run, this.#fallback);
  }

  /** The most recently active first. */
  views(): RunView[] {
    const fallback = this.#fallback;
    const runs = [...this.#runs.values()].sort((a, b) => b.at - a.at);
    return runs.slice(0, LISTED_RUNS).map((run) => viewOf(run, fallback));
  }

  /** Takes an adapter's word on a run. */
  receive(report: RunReport): Run {
    const located = locate(report.cwd, this.#home);
    const ownHome = [report.agentHome || []].flat().map((path) => disk.realPath(path, located.cwd));
    this.#names.add(located.project);
    const names = { name: this.#names.of(located.project), branch: located.branch && oneLine(located.branch) };
    const place = { ...located, ...names, agentHomes: [...located.agentHomes, ...ownHome] };
    const run = this.#runs.get(report.id) ?? this.#open(report, place);
    if (run.report.control.type !== report.control.type) throw new Error(`The run ${report.id} is of another kind.`);
    const before = this.mode(run);
    Object.assign(run, { report, place });
    this.#gone.delete(run);
    this.#lapseUnlessHeld(run);
    this.#changed(run, before);
    return run;
  }

  /** Counts the run as alive until `wait` ends. */
  async hold<T>(run: Run, wait: Promise<T>): Promise<T> {
    run.holds += 1;
    clearTimeout(run.lapse);
    try {
      return await wait;
    } finally {
      run.holds -= 1;
      this.#lapseUnlessHeld(run);
    }
  }

  /** Resolves when a device asks to stop the turn. */
  watch(run: Run, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      run.stops.add(resolve);
      signal.addEventListener("abort", () => {
        run.stops.delete(resolve);
        reject(signal.reason);
      });
      this.#passStop(run);
      this.#notify();
    });
  }

  /**
   * `seen` is the latest change that the device knew of, so a Stop that was held up spares a later turn. One for a run
   * that is not listening is kept for a while, since runs take a moment to come back after a restart.
   */
  stop(id: string, seen: number): void {
    this.#stops.set(id, seen);
    setTimeout(() => this.#stops.delete(id), RETURN_MS).unref();
    const run = this.#runs.get(id);
    if (run) this.#passStop(run);
  }

  setWorking(run: Run, working: boolean): void {
    if (run.gated) this.#setGated(run, (working ? inTask : afterTask)(run.gated, this.#fallback));
    // A turn that was under way when the daemon first heard of its run began at no change that it knows.
    if (run.turnBegan === undefined) run.turnBegan = 0;
    else if (working && !run.working) run.turnBegan = this.#feed.nextChange();
    if (run.working === working) return;
    Object.assign(run, { working, at: Date.now(), finishedAt: working ? undefined : Date.now() });
    if (working) this.emit("turnStart", run);
    this.#passStop(run);
    this.#notify();
  }

  addWaiting(run: Run, count: number): void {
    run.waiting += count;
    run.at = Date.now();
    this.#lapseUnlessHeld(run);
    this.#notify();
  }

  setMode(run: Run, mode: Mode): void {
    if (!run.gated) throw new Error(`${run.report.agent} has its own mode, which Sayso leaves alone. Change it there.`);
    this.#setGated(run, withMode(run.gated, mode, this.#fallback));
  }

  approvePlan(run: Run, mode: Mode): void {
    if (run.gated) this.#setGated(run, afterApproval(run.gated, mode, this.#fallback));
  }

  end(run: Run): void {
    this.setWorking(run, false);
    this.#retire(run);
  }

  /** Forgets gated runs that nobody has resumed for a month. */
  prune(): void {
    this.#notify();
    for (const { id, at } of this.#table.all()) {
      if (this.ofSession(id) || Date.now() - at < STORED_RUN_MS) continue;
      this.reads.forget(id);
      this.#table.delete(id);
    }
  }

  close(): void {
    for (const run of this.#runs.values()) clearTimeout(run.lapse);
  }

  #notify(): void {
    const awaitsReply = ({ finishedAt = 0 }: Run): boolean => Date.now() - finishedAt < AWAKE_AFTER_TURN_MS;
    const busy = [...this.#runs.values()].some((run) => run.working || run.waiting > 0 || awaitsReply(run));
    if (busy !== this.#busy) this.emit("busy", busy);
    this.#busy = busy;
    this.emit("change");
  }

  #passStop(run: Run): void {
    const seen = this.#stops.get(run.report.id);
    if (seen === undefined || seen < (run.turnBegan ?? 0) || !this.view(run).stoppable) return;
    this.#stops.delete(run.report.id);
    for (const stop of run.stops) stop();
    run.stops.clear();
  }

  #open(report: RunReport, place: Run["place"]): Run {
    const { control } = report;
    const id = sessionOf({ report });
    const run: Run = { report, place, working: false, waiting: 0, holds: 0, stops: new Set(), at: 0 };
    if (control.type === "gated") {
      const own = control.mode ?? (control.unattended ? "dontAsk" : undefined);
      run.gated = this.#table.get(id)?.gated ?? { own, replan: control.replan };
      this.#table.put(id, { id, gated: run.gated, at: Date.now() });
    }
    run.at = Date.now();
    this.#runs.set(report.id, run);
    return run;
  }

  #setGated(run: Run, gated: GatedMode): void {
    if (JSON.stringify(gated) === JSON.stringify(run.gated)) return;
    const before = this.mode(run);
    this.#table.put(sessionOf(run), { id: sessionOf(run), gated, at: Date.now() });
    run.gated = gated;
    this.#changed(run, before);
  }

  #changed(run: Run, modeBefore: Mode): void {
    this.#notify();
    if (this.mode(run) !== modeBefore) queueMicrotask(() => this.emit("modeChange", run));
  }

  #lapseUnlessHeld(run: Run): void {
    clearTimeout(run.lapse);
    if (run.holds + run.waiting === 0) run.lapse = setTimeout(() => this.#retire(run), AWAY_MS).unref();
  }

  /** A gated run's task stays open in the store, so that a run which was only cut off comes back no looser. */
  #retire(run: Run): void {
    Object.assign(run, { working: false, finishedAt: undefined });
    this.emit("end", run);
    if (run.holds + run.waiting === 0) this.#gone.add(run);
    const [oldest] = this.#gone;
    if (oldest && this.#gone.size > KEPT_GONE_RUNS) {
      clearTimeout(oldest.lapse);
      this.#gone.delete(oldest);
      this.#runs.delete(oldest.report.id);
    }
    this.#notify();
  }
}
