import { limits } from "../../../shared/limits.ts";
import type { Step, StepsPage } from "../../../shared/step.ts";
import type { Database } from "../database.ts";

/** A first page is small, so that it arrives quickly on a slow line. Later ones only have to fit in a frame. */
const FIRST_PAGE = { steps: 60, bytes: 7000 };
const LATER_PAGE = { steps: 400, bytes: 120_000 };

interface Row {
  step: string;
  version: number;
}

/** The rows that fit in a page, and always at least one. */
function fitting(rows: Row[], bytes: number): Row[] {
  let used = 0;
  return rows.filter(({ step }, index) => {
    used += Buffer.byteLength(step);
    return index === 0 || used <= bytes;
  });
}

const stepsOf = (rows: Row[]): Step[] =>
  rows.map(({ step }): Step => JSON.parse(step)).sort((a, b) => a.number - b.number);

/** The last steps of each run. */
export class StepStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(run: string, id: string): Step | undefined {
    const row = this.#database.get<Row>("SELECT step FROM steps WHERE run = ? AND id = ?", run, id);
    return row && JSON.parse(row.step);
  }

  nextNumber(run: string): number {
    return this.#aggregate("max(number)", run) + 1;
  }

  version(run: string): number {
    return this.#aggregate("max(version)", run);
  }

  /** With no `output`, the step keeps any that it has. */
  put(run: string, id: string, step: Step, output?: string): void {
    const sql = `INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (run, id)
      DO UPDATE SET version = excluded.version, step = excluded.step, output = coalesce(excluded.output, output)`;
    this.#database.run(sql, run, step.number, id, this.version(run) + 1, JSON.stringify(step), output ?? null);
    const tooOld = step.number - limits.runSteps;
    if (tooOld > 0) this.#database.run("DELETE FROM steps WHERE run = ? AND number <= ?", run, tooOld);
  }

  /** The steps that changed after a version. A device with no steps yet asks from 0, and gets only the newest. */
  changedAfter(run: string, from: number): Pick<StepsPage, "from" | "to" | "more" | "steps" | "oldest"> {
    const [version, oldest] = [this.version(run), this.#aggregate("min(number)", run)];
    // A device that is ahead holds steps that the desktop no longer has, so it starts again from 0. So does one that
    // is far behind, or the newest step would wait for all those before it.
    if (from === 0 || from > version || version - from > LATER_PAGE.steps)
      return { from: 0, to: version, oldest, steps: this.before(run, Number.MAX_SAFE_INTEGER, FIRST_PAGE) };
    const sql = "SELECT step, version FROM steps WHERE run = ? AND version > ? ORDER BY version LIMIT ?";
    const rows = fitting(this.#database.all<Row>(sql, run, from, LATER_PAGE.steps), LATER_PAGE.bytes);
    const to = rows.at(-1)?.version ?? version;
    return { from, to, more: to < version || undefined, oldest, steps: stepsOf(rows) };
  }

  /** The steps just before the one with this number. */
  before(run: string, number: number, size = LATER_PAGE): Step[] {
    const sql = "SELECT step, version FROM steps WHERE run = ? AND number < ? ORDER BY number DESC LIMIT ?";
    return stepsOf(fitting(this.#database.all<Row>(sql, run, number, size.steps), size.bytes));
  }

  output(run: string, number: number): string | undefined {
    const sql = "SELECT output FROM steps WHERE run = ? AND number = ?";
    return this.#database.get<{ output: string | null }>(sql, run, number)?.output ?? undefined;
  }

  /** The steps that are still running, with their ids. */
  running(run: string): { id: string; step: Step }[] {
    const sql = "SELECT id, step FROM steps WHERE run = ? AND step ->> '$.state' = 'running'";
    return this.#database.all<Row & { id: string }>(sql, run).map(({ id, step }) => ({ id, step: JSON.parse(step) }));
  }

  /** Erases every run's steps. A gap stays, so that numbers and versions never go back. */
  clear(): void {
    for (const { run } of this.#database.all<{ run: string }>("SELECT DISTINCT run FROM steps")) {
      const number = this.nextNumber(run);
      this.put(run, `cleared:${number}`, { kind: "gap", number, at: Date.now() });
      this.#database.run("DELETE FROM steps WHERE run = ? AND number < ?", run, number);
    }
  }

  delete(run: string): void {
    this.#database.run("DELETE FROM steps WHERE run = ?", run);
  }

  #aggregate(expression: string, run: string): number {
    const sql = `SELECT ${expression} AS value FROM steps WHERE run = ?`;
    return this.#database.get<{ value: number | null }>(sql, run)?.value ?? 0;
  }
}
