import { setImmediate } from "node:timers/promises";
import { limits } from "../../shared/limits.ts";
import type { Outcome } from "../../shared/outcome.ts";
import type { HistorySearch, PastRequest } from "../../shared/query.ts";
import type { Database } from "./database.ts";
import type { RequestState } from "./requests/state.ts";
import { maskSecrets } from "./secrets.ts";
import { Table } from "./table.ts";

/** An outcome, and the change at which it was last stored. Version 0 is for one that no device is told of. */
export interface VersionedOutcome {
  outcome: Outcome;
  version: number;
}

interface Row {
  outcome: string;
  version: number;
  abandoned: string | null;
}

const PRUNE_EVERY = 1000;
const SLICE_LINES = 1000;
const KEPT_REQUESTS = 2000;
/** `isAutoDenial` as SQL. */
const AUTO_DENIAL = "(outcome ->> '$.action' = 'denied' AND outcome ->> '$.by' IN ('rule', 'mode', 'guardrail'))";
const read = ({ outcome, version }: Row): VersionedOutcome => ({ outcome: JSON.parse(outcome), version });

/** What was decided, by whom and why. Known shapes of token are masked in it, and it never holds an answer's values. */
export class History {
  readonly #database: Database;
  #sincePruning = PRUNE_EVERY;

  constructor(database: Database) {
    this.#database = database;
    if (new Table(database, "settings").get("unmaskedHistory")) this.#maskOldLines();
  }

  /** `request` is the waiter's id. `abandoned` is the request's state, while its waiter may still correct the outcome. */
  put({ outcome, version }: VersionedOutcome, request?: string, abandoned?: RequestState): void {
    const sql =
      "INSERT OR REPLACE INTO history (number, request, run, version, outcome, abandoned) VALUES (?, ?, ?, ?, ?, ?)";
    const state = abandoned ? JSON.stringify(abandoned) : null;
    this.#database.run(sql, outcome.number, request ?? null, outcome.run, version, JSON.stringify(outcome), state);
    if (++this.#sincePruning < PRUNE_EVERY) return;
    this.#sincePruning = 0;
    // Each kind has its own limit, so that calls which never asked cannot push out what a person answered. The
    // conditions are spelled so that SQLite uses the index history_automatic.
    for (const kind of ["(history.request IS NULL) = 1", "(history.request IS NULL) = 0"]) {
      const isOfKind = `EXISTS (SELECT 1 FROM history WHERE number = history_requests.number AND ${kind})`;
      this.#prune("history_requests", isOfKind, KEPT_REQUESTS);
      this.#prune("history", kind, limits.desktopHistory);
    }
    this.#database.run("DELETE FROM history_requests WHERE number NOT IN (SELECT number FROM history)");
  }

  /** Keeps the whole request that a line is about. */
  putRequest(number: number, request: PastRequest): void {
    this.#database.run("INSERT OR REPLACE INTO history_requests VALUES (?, ?)", number, JSON.stringify(request));
  }

  request(number: number): PastRequest | undefined {
    const sql = "SELECT request FROM history_requests WHERE number = ?";
    const row = this.#database.get<{ request: string }>(sql, number);
    return row && JSON.parse(row.request);
  }

  /** One page of lines, the newest first. Each word of `text` must be in a line, its reason, run or project. */
  search({ before = Number.MAX_SAFE_INTEGER, text = "", automatic = false }: HistorySearch): Promise<Outcome[]> {
    const words = text.split(/\s+/).filter(Boolean).slice(0, 10);
    const searched = ["line", "project", "title", "reason"].map((name) => `ifnull(outcome ->> '$.${name}', '')`);
    const hasWord = `instr(lower(${searched.join(" || ' ' || ")}), lower(?))`;
    const conditions = [automatic ? "true" : "request IS NOT NULL", ...words.map(() => hasWord)];
    return this.#newest(conditions.join(" AND "), words, limits.historyPage, before);
  }

  ofCard(number: number): VersionedOutcome | undefined {
    const row = this.#database.get<Row>("SELECT * FROM history WHERE number = ? AND version > 0", number);
    return row && read(row);
  }

  /** The outcome of the request's latest card. */
  ofRequest(request: string): { outcome: Outcome; abandoned?: RequestState } | undefined {
    const row = this.#database.get<Row>("SELECT * FROM history WHERE request = ? ORDER BY number DESC", request);
    return row && { outcome: read(row).outcome, abandoned: row.abandoned ? JSON.parse(row.abandoned) : undefined };
  }

  /** The latest that devices are told of, the newest last. */
  published(): VersionedOutcome[] {
    const latest = (kind: string, count: number): Row[] =>
      this.#database.all<Row>(
        `SELECT * FROM history WHERE version > 0 AND ${kind} ORDER BY version DESC LIMIT ?`,
        count,
      );
    const rows = [
      ...latest(AUTO_DENIAL, limits.deviceAutoDenials),
      ...latest(`NOT ${AUTO_DENIAL}`, limits.deviceHistory),
    ];
    return rows.sort((a, b) => a.version - b.version).map(read);
  }

  /** The latest lines, the newest last. `run` is a run's id, or its session, which begins the id. */
  async list(limit: number, run?: string): Promise<Outcome[]> {
    const [condition, values] = run === undefined ? ["true", []] : ["(run = ? OR instr(run, ?) = 1)", [run, `${run}:`]];
    const outcomes = await this.#newest(condition, values, limit, Number.MAX_SAFE_INTEGER);
    return outcomes.sort((a, b) => a.at - b.at || a.number - b.number);
  }

  /** Erases every line, and gives how many lines there were. */
  clear(): number {
    const count = this.#database.get<{ count: number }>("SELECT count(*) AS count FROM history")?.count ?? 0;
    this.#database.writeDurably(() => {
      for (const table of ["history", "history_requests"]) this.#database.run(`DELETE FROM ${table}`);
    });
    this.#database.purge();
    return count;
  }

  /** The newest lines that meet a condition. It reads a slice at a time, and other runs are served in between. */
  async #newest(condition: string, values: string[], limit: number, before: number): Promise<Outcome[]> {
    const lastOfSlice = `SELECT number FROM history WHERE number < ? ORDER BY number DESC LIMIT 1 OFFSET ${SLICE_LINES}`;
    const sql = `SELECT * FROM history WHERE number < ? AND number >= ? AND ${condition} ORDER BY number DESC LIMIT ?`;
    const found: Outcome[] = [];
    for (let end = before; end > 0 && found.length < limit; ) {
      if (end < before) await setImmediate();
      const start = this.#database.get<{ number: number }>(lastOfSlice, end)?.number ?? 0;
      const rows = this.#database.all<Row>(sql, end, start, ...values, limit - found.length);
      found.push(...rows.map((row) => read(row).outcome));
      end = start;
    }
    return found;
  }

  #prune(table: string, kind: string, kept: number): void {
    const cut = `SELECT number FROM ${table} WHERE ${kind} ORDER BY number DESC LIMIT 1 OFFSET ?`;
    this.#database.run(`DELETE FROM ${table} WHERE ${kind} AND number <= (${cut})`, kept);
  }

  /** Version 1 of the state masked nothing. */
  #maskOldLines(): void {
    this.#database.write(() => {
      for (const row of this.#database.all<Row>("SELECT * FROM history")) {
        const { outcome } = read(row);
        const { line, reason } = outcome;
        const masked = JSON.stringify({ ...outcome, line: maskSecrets(line), reason: reason && maskSecrets(reason) });
        if (masked !== row.outcome)
          this.#database.run("UPDATE history SET outcome = ? WHERE number = ?", masked, outcome.number);
      }
      new Table(this.#database, "settings").delete("unmaskedHistory");
    });
    // Version 1 also left deleted requests behind in free pages.
    this.#database.run("VACUUM");
    this.#database.purge();
  }
}
