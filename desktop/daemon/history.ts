import type { HistorySearch, PastRequest } from "../../shared/history.ts";
import { limits } from "../../shared/limits.ts";
import type { Outcome } from "../../shared/outcome.ts";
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
const KEPT_REQUESTS = 2000;
/** `isAutoDenial` as SQL. */
const AUTO_DENIAL = "(outcome ->> '$.action' = 'denied' AND outcome ->> '$.by' IN ('rule', 'mode', 'guardrail'))";
const read = ({ outcome, version }: Row): VersionedOutcome => ({ outcome: JSON.parse(outcome), version });

export function maskOutcome(outcome: Outcome): Outcome {
  return { ...outcome, line: maskSecrets(outcome.line), reason: outcome.reason && maskSecrets(outcome.reason) };
}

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
    // Each kind has its own limit, so that calls which never asked cannot push out what a person answered.
    for (const kind of ["request IS NULL", "request IS NOT NULL"]) {
      this.#prune("history_requests", `number IN (SELECT number FROM history WHERE ${kind})`, KEPT_REQUESTS);
      this.#prune("history", kind, limits.desktopHistory);
    }
    this.#database.run("DELETE FROM history_requests WHERE number NOT IN (SELECT number FROM history)");
  }

  /** Keeps the whole request that a line is about. */
  putRequest(number: number, request: PastRequest): void {
    this.#database.run("INSERT OR REPLACE INTO history_requests VALUES (?, ?)", number, JSON.stringify(request));
  }

  request(number: number): PastRequest | undefined {
    const row = this.#database.get<{ request: string }>(
      "SELECT request FROM history_requests WHERE number = ?",
      number,
    );
    return row && JSON.parse(row.request);
  }

  /** One page of lines, the newest first. Each word of `text` must be in a line, its reason, run or project. */
  search({ before = Number.MAX_SAFE_INTEGER, text = "", automatic = false }: HistorySearch): Outcome[] {
    const words = text.split(/\s+/).filter(Boolean).slice(0, 10);
    const searched =
      "((outcome ->> '$.line') || ' ' || (outcome ->> '$.project') || ' ' || ifnull(outcome ->> '$.title', '') || ' ' || ifnull(outcome ->> '$.reason', ''))";
    const conditions = [
      "number < ?",
      automatic ? "true" : "request IS NOT NULL",
      ...words.map(() => `instr(lower${searched}, lower(?))`),
    ];
    const sql = `SELECT * FROM history WHERE ${conditions.join(" AND ")} ORDER BY number DESC LIMIT ${limits.historyPage}`;
    return this.#database.all<Row>(sql, before, ...words).map((row) => read(row).outcome);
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
  list(limit: number, run?: string): Outcome[] {
    const sql =
      "SELECT * FROM history WHERE ?1 IS NULL OR run = ?1 OR instr(run, ?1 || ':') = 1 ORDER BY number DESC LIMIT ?2";
    const rows = this.#database.all<Row>(sql, run ?? null, limit);
    return rows.map((row) => read(row).outcome).sort((a, b) => a.at - b.at || a.number - b.number);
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

  #prune(table: string, kind: string, kept: number): void {
    const cut = `SELECT number FROM ${table} WHERE ${kind} ORDER BY number DESC LIMIT 1 OFFSET ?`;
    this.#database.run(`DELETE FROM ${table} WHERE ${kind} AND number <= (${cut})`, kept);
  }

  /** Version 1 of the state masked nothing. */
  #maskOldLines(): void {
    this.#database.write(() => {
      for (const row of this.#database.all<Row>("SELECT * FROM history")) {
        const outcome = maskOutcome(read(row).outcome);
        const masked = JSON.stringify(outcome);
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
