import type { StartedTask } from "../../../shared/order.ts";
import type { RunReport } from "../../../shared/run.ts";
import { attempt } from "../../workspace/index.ts";
import type { FileRead } from "../cards/assess.ts";
import type { Database } from "../database.ts";
import { maskValue } from "../secrets.ts";
import { Table } from "../table.ts";
import type { GatedMode } from "./modes.ts";
import { type Progress, type Run, sessionOf } from "./run.ts";

const SAVE_DELAY_MS = 500;
/** How long a gated session can be resumed with its mode and its reads. */
const SESSION_MS = 30 * 24 * 60 * 60_000;

interface RunRecord {
  report: RunReport;
  place: Pick<Run["place"], "project" | "name" | "branch">;
  progress: Progress;
}

/** What each gated run knows of each file, so that it cannot write over what it has not seen. */
export class Reads {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(run: string, paths: string[]): FileRead[] {
    // No path is read back, since libsql aborts the process on text that is not UTF-8, such as a lone surrogate.
    const sql = "SELECT key, seen, written FROM json_each(?) CROSS JOIN reads ON run = ? AND reads.path = value";
    return this.#database
      .all<{ key: number; seen: string | null; written: string | null }>(sql, JSON.stringify(paths), run)
      .map(({ key, seen, written }) => ({
        path: paths[key] as string,
        seen: seen ?? undefined,
        written: written ?? undefined,
      }));
  }

  add(run: string, reads: FileRead[]): void {
    const sql = `INSERT OR REPLACE INTO reads
      SELECT ?, value ->> 'path', value ->> 'seen', value ->> 'written' FROM json_each(?)`;
    if (reads.length > 0) this.#database.run(sql, run, JSON.stringify(reads));
  }

  forget(run: string): void {
    this.#database.run("DELETE FROM reads WHERE run = ?", run);
  }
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

  /** For changes that come often and matter little. The database itself reports a full disk. */
  saveSoon(run: Run): void {
    this.#unsaved.add(run);
    this.#timer ??= setTimeout(() => this.flush(), SAVE_DELAY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // One that fails stays unsaved, and is tried again with the next change.
    for (const run of this.#unsaved) attempt(() => this.save(run));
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
