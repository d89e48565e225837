import type { StartedTask } from "../../../shared/order.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Database } from "../database.ts";
import { maskValue } from "../secrets.ts";
import { Table } from "../table.ts";
import type { GatedMode } from "./modes.ts";
import { Reads } from "./reads.ts";
import { type Progress, type Run, sessionOf } from "./run.ts";

const SAVE_DELAY_MS = 500;
/** How long a gated session can be resumed with its mode and its reads. */
const SESSION_MS = 30 * 24 * 60 * 60_000;

export interface RunRecord {
  report: RunReport;
  place: Pick<Run["place"], "project" | "name" | "branch">;
  progress: Progress;
}

/** What is stored of runs: each one's progress, and each gated session's mode and reads. */
export class RunStore {
  readonly reads: Reads;
  /** The tasks that devices have started, by session. */
  readonly tasks: Table<StartedTask & { at: number }>;
  readonly #records: Table<RunRecord>;
  readonly #sessions: Table<{ id: string; gated: GatedMode; at: number }>;
  readonly #unsaved = new Set<Run>();
  #timer?: NodeJS.Timeout;

  constructor(database: Database) {
    this.reads = new Reads(database);
    this.tasks = new Table(database, "tasks");
    this.#records = new Table(database, "run_records");
    this.#sessions = new Table(database, "runs");
  }

  records(): RunRecord[] {
    return this.#records.all();
  }

  save(run: Run): void {
    const { report, place, progress } = run;
    if (report.single) return;
    // The texts that came from the agent or the user are masked, and the ids and paths stay as they are.
    const { asked, title, todo } = maskValue({ asked: report.asked, title: report.title, todo: report.todo });
    const { project, name, branch } = place;
    this.#records.put(report.id, {
      report: { ...report, asked, title, todo },
      place: { project, name, branch },
      progress,
    });
    this.#unsaved.delete(run);
  }

  /** For changes that come often and matter little. If the disk is full, the database says so itself. */
  saveSoon(run: Run): void {
    this.#unsaved.add(run);
    this.#timer ??= setTimeout(() => this.flush(), SAVE_DELAY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      for (const run of this.#unsaved) this.save(run);
    } catch {
      // They stay unsaved, and are tried again with the next change.
    }
  }

  delete(run: Run): void {
    this.#unsaved.delete(run);
    this.#records.delete(run.report.id);
  }

  gatedMode(report: RunReport): GatedMode | undefined {
    return this.#sessions.get(sessionOf({ report }))?.gated;
  }

  saveGatedMode(report: RunReport, gated: GatedMode): void {
    const id = sessionOf({ report });
    this.#sessions.put(id, { id, gated, at: Date.now() });
  }

  pruneSessions(isInUse: (session: string) => boolean): void {
    for (const { id, at } of this.#sessions.all()) {
      if (isInUse(id) || Date.now() - at < SESSION_MS) continue;
      this.reads.forget(id);
      this.#sessions.delete(id);
    }
  }
}
