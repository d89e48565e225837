import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";
import { faultLine } from "../core/relay.ts";
import type { Sql, Value } from "../core/store.ts";

/** Writes are gathered for this long and share one commit. Only receipts wait for it; frames do not. */
const COMMIT_MS = 10;
/** A write that has not run holds its frame in memory. */
const MAX_QUEUED = 32;
const PAGE_BYTES = 4096;

type Write = () => void;

/**
 * SQLite in a file. A write runs only when a read or the commit needs it, so a card that is replaced by its outcome
 * within one commit is written once.
 */
export class FileSql implements Sql {
  /** False from a failed write until the next commit that works. */
  isHealthy = true;
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #log: (line: string) => void;
  /** In the order in which they must run, each keyed by the row that it replaces, if it names one. */
  readonly #queued = new Map<string | Write, Write>();
  #waiting: ((stored: boolean) => void)[] = [];
  #deletes: Write[] = [];
  #timer: NodeJS.Timeout | undefined;

  /** It changes nothing in the file until `claim`, so one that turns out to be of another version is left as it was. */
  constructor(path: string, log: (line: string) => void) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // SQLite gives its journal the mode of the database.
    closeSync(openSync(path, "a", 0o600));
    this.#log = log;
    this.#database = new Database(path);
    this.#database.exec("PRAGMA locking_mode = EXCLUSIVE");
  }

  /** Locks the file, since two relays on one file would not forward each other's frames. */
  claim(maxBytes: number, synchronous: "FULL" | "NORMAL"): void {
    this.#database.exec(`
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = ${synchronous};
      PRAGMA cache_size = -512;
      PRAGMA journal_size_limit = ${16 * 2 ** 20};
      PRAGMA max_page_count = ${Math.ceil(maxBytes / PAGE_BYTES)};`);
  }

  /** libsql aborts the process if it is used after closing, as a request that was under way might. */
  #checkOpen(): void {
    if (!this.#database.open) throw new Error("The relay has stopped.");
  }

  #prepared(text: string): Database.Statement {
    this.#checkOpen();
    const statement = this.#statements.get(text) ?? this.#database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  row<Row>(query: string, values: Value[]): Row | undefined {
    this.#runQueued();
    return this.#prepared(query).get(values) as Row | undefined;
  }

  rows<Row>(query: string, values: Value[]): Row[] {
    this.#runQueued();
    return this.#prepared(query).all(values) as Row[];
  }

  write(statement: string, values: Value[], replaces?: string): void {
    this.#checkOpen();
    if (this.#queued.size >= MAX_QUEUED) this.#runQueued();
    const write = (): void => void this.#prepared(statement).run(values);
    if (replaces) this.#queued.delete(replaces);
    this.#queued.set(replaces ?? write, write);
    if (statement.startsWith("DELETE")) this.#deletes.push(write);
    this.#timer ??= setTimeout(() => this.flush(), COMMIT_MS);
  }

  afterCommit(callback: (stored: boolean) => void): void {
    this.#waiting.push(callback);
  }

  #runQueued(): void {
    if (this.#queued.size === 0) return;
    try {
      if (!this.#database.inTransaction) this.#database.exec("BEGIN");
      for (const write of this.#queued.values()) write();
      this.#queued.clear();
    } catch (error) {
      this.#rollBack(error);
    }
  }

  /** Commits now. */
  flush(): void {
    this.#runQueued();
    if (!this.#timer) return;
    try {
      this.#database.exec("COMMIT");
    } catch (error) {
      this.#rollBack(error);
      return;
    }
    this.isHealthy = true;
    this.#finishCommit(true);
  }

  #rollBack(error: unknown): void {
    if (this.isHealthy) this.#log(faultLine("storage", error));
    this.isHealthy = false;
    if (this.#database.inTransaction) this.#database.exec("ROLLBACK");
    try {
      // A full database rolls back the whole commit. Its deletes are run again, since only they can free space.
      for (const deleteAgain of this.#deletes) deleteAgain();
    } catch {
      // Those frames stay until they expire.
    }
    this.#finishCommit(false);
  }

  #finishCommit(stored: boolean): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#queued.clear();
    this.#deletes = [];
    for (const callback of this.#waiting.splice(0)) callback(stored);
  }

  close(): void {
    this.flush();
    try {
      // libsql keeps the file open until its statements are collected, so the lock is given up by hand.
      this.#database.exec("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_master");
    } catch (error) {
      this.#rollBack(error);
    }
    this.#statements.clear();
    this.#database.close();
  }
}
