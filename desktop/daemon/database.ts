import { EventEmitter } from "node:events";
import { accessSync, chmodSync, closeSync, constants, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "libsql";
import type { Home } from "../../shared/socket.ts";
import { attempt } from "../workspace/files.ts";
import { migrations } from "./schema.ts";
import { explainStorageError } from "./storage-errors.ts";

const PURGE_DELAY_MS = 1000;

type Value = string | number | null;

/** Makes the folder and the file private before SQLite, which copies the file's mode to its journals, opens it. */
export function openPrivately(path: string): Sqlite.Database {
  if (path !== ":memory:") {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      closeSync(openSync(path, "wx", 0o600));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    // SQLite would open a read-only file without an error, and fail at the first write.
    accessSync(path, constants.R_OK | constants.W_OK);
  }
  return new Sqlite(path);
}

/** The desktop's one SQLite file. */
export class Database extends EventEmitter<{ problem: [] }> {
  /** Why the last write failed, until the disk takes one again. */
  problem?: string;
  readonly #path: string;
  #purging?: NodeJS.Timeout;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement<[Value[]]>>();

  constructor(path: string) {
    super();
    this.#path = path;
    try {
      this.#sqlite = openPrivately(path);
      this.#sqlite.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      // What is deleted is overwritten, since it may be a key or a command with a token in it.
      this.#sqlite.exec("PRAGMA secure_delete = ON; PRAGMA cache_size = -512");
    } catch (error) {
      throw new Error(explainStorageError(error, path), { cause: error });
    }
    if (this.#version() > migrations.length) {
      throw new Error(`${path} was written by a newer Sayso. Update Sayso, or set SAYSO_HOME to another folder.`);
    }
    if (this.#version() < migrations.length) {
      this.write(() => {
        for (const migration of migrations.slice(this.#version())) this.#sqlite.exec(migration);
        this.#sqlite.exec(`PRAGMA user_version = ${migrations.length}`);
      });
    }
  }

  get<T>(sql: string, ...values: Value[]): T | undefined {
    return this.#read(() => this.#prepare(sql).get(values) as T | undefined);
  }

  all<T>(sql: string, ...values: Value[]): T[] {
    return this.#read(() => this.#prepare(sql).all(values) as T[]);
  }

  run(sql: string, ...values: Value[]): void {
    this.#trackProblem(() => this.#prepare(sql).run(values));
  }

  /**
   * One transaction, which survives the daemon being killed. A power cut may undo the last few, but it also ends the
   * runs that they belong to.
   */
  write(change: () => void): void {
    if (this.#sqlite.inTransaction) {
      change();
      return;
    }
    this.#trackProblem(() => {
      this.#prepare("BEGIN IMMEDIATE").run([]);
      try {
        change();
        this.#prepare("COMMIT").run([]);
      } finally {
        if (this.#sqlite.inTransaction) this.#sqlite.exec("ROLLBACK");
      }
    });
  }

  /** A transaction that survives a power cut too, so that a removed device or grant never comes back. */
  writeDurably(change: () => void): void {
    this.#sqlite.exec("PRAGMA synchronous = FULL");
    try {
      this.write(change);
    } finally {
      this.#sqlite.exec("PRAGMA synchronous = NORMAL");
    }
  }

  /** Empties the journal, where old copies of erased keys would linger. */
  purge(): void {
    this.#trackProblem(() => this.#sqlite.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
  }

  /** Purges within a second, for text that is erased often. A failure is reported as the database's problem. */
  purgeSoon(): void {
    this.#purging ??= setTimeout(() => {
      this.#purging = undefined;
      attempt(() => this.purge());
    }, PURGE_DELAY_MS).unref();
  }

  /** Reads every page, so that damage is reported at the start, and not in the middle of an approval. */
  checkIntegrity(): void {
    const found = this.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check;
    if (found === "ok") return;
    const error = Object.assign(new Error("its integrity check failed"), { code: "SQLITE_CORRUPT" });
    throw new Error(explainStorageError(error, this.#path));
  }

  close(): void {
    clearTimeout(this.#purging);
    this.#sqlite.close();
  }

  #version(): number {
    return this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
  }

  #prepare(sql: string): Sqlite.Statement<[Value[]]> {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare<[Value[]]>(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #read<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw new Error(explainStorageError(error, this.#path), { cause: error });
    }
  }

  /** A statement that changes nothing succeeds on a full disk too. Setting the version always writes a page. */
  #canWrite(): boolean {
    const written = attempt(() => {
      this.#sqlite.exec(`PRAGMA user_version = ${this.#version()}`);
      return true;
    });
    return written ?? false;
  }

  #trackProblem(write: () => void): void {
    const before = this.problem;
    try {
      write();
      if (before && !this.#sqlite.inTransaction && this.#canWrite()) this.problem = undefined;
    } catch (error) {
      if (!(error instanceof Sqlite.SqliteError)) throw error;
      this.problem = `${explainStorageError(error, this.#path)} Until then, Sayso allows nothing.`;
      throw new Error(this.problem);
    } finally {
      if (this.problem !== before) this.emit("problem");
    }
  }
}

/** Opens the state briefly, for a command that needs no daemon. */
export function withDatabase<T>(path: string, use: (database: Database) => T): T {
  const database = new Database(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

/** Open locks. The garbage collector would close one that nothing refers to, and so release it. */
const held = new Set<unknown>();

/** Makes this the only daemon on the home. The system releases the lock when the process ends, however it ends. */
export function claimHome(home: Home): () => void {
  const path = join(home.folder, "daemon.lock");
  try {
    const lock = openPrivately(path);
    held.add(lock);
    chmodSync(home.folder, 0o700);
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => {
      if (held.delete(lock)) lock.close();
    };
  } catch (error) {
    const messages: Record<string, string> = {
      SQLITE_BUSY: `Sayso is already running on ${home.folder}. See what it is doing with: sayso status`,
      SQLITE_NOTADB: `${path} is damaged. It holds no data, so delete it and run: sayso start`,
    };
    throw new Error(messages[(error as { code: string }).code] ?? explainStorageError(error, path), { cause: error });
  }
}
