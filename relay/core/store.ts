import type { End } from "../../shared/mailbox/address.ts";

export type Value = string | number | Uint8Array;

/** SQLite, as each host has it. */
export interface Sql {
  /** `replaces` names a row that the statement overwrites or deletes, so a queued write to that row can be skipped. */
  write(statement: string, values: Value[], replaces?: string): void;
  row<Row>(query: string, values: Value[]): Row | undefined;
  rows<Row>(query: string, values: Value[]): Row[];
  /** Calls back when what was written so far is on disk, or is known to be lost. */
  afterCommit(callback: (stored: boolean) => void): void;
}

export interface FrameVersion {
  key: string;
  version: number;
}

export interface StoredFrame extends FrameVersion {
  /** Rises with every put in a direction, so a reader's position is one number. */
  serial: number;
  frame: Uint8Array;
}

export interface Usage {
  frames: number;
  bytes: number;
  serial: number;
}

const SCHEMA_VERSION = 1;

// Cloudflare bills each index row that is written, so there is no index but the keys. The frame comes last, so that
// reading the other columns does not walk its pages.
const schema = [
  "CREATE TABLE mailboxes (id TEXT PRIMARY KEY, sweepAt INTEGER NOT NULL) WITHOUT ROWID",
  `CREATE TABLE frames (
    mailbox TEXT NOT NULL, sender TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL, serial INTEGER NOT NULL,
    expiresAt INTEGER NOT NULL, size INTEGER NOT NULL, frame BLOB NOT NULL, PRIMARY KEY (mailbox, sender, key))`,
  // A Durable Object has no user_version.
  `CREATE TABLE sayso AS SELECT ${SCHEMA_VERSION} AS version`,
];

const rowOf = (id: string, sender: End, key: string): string => `${id} ${sender} ${key}`;

/** The mailboxes of one database. The first one creates the tables, so an unauthorized request writes nothing. */
export class Store {
  readonly sql: Sql;
  #hasTables = false;

  constructor(sql: Sql) {
    this.sql = sql;
    this.#findTables();
  }

  #findTables(): void {
    this.#hasTables = this.sql.row("SELECT 1 FROM sqlite_master WHERE name = 'sayso'", []) !== undefined;
    if (!this.#hasTables) return;
    const version = this.sql.row<{ version: number }>("SELECT version FROM sayso", [])?.version;
    if (version !== SCHEMA_VERSION) {
      throw new Error(`a newer Sayso wrote it, at version ${version}, and this one reads version ${SCHEMA_VERSION}`);
    }
  }

  has(id: string): boolean {
    return this.#hasTables && this.sql.row("SELECT 1 FROM mailboxes WHERE id = ?", [id]) !== undefined;
  }

  /** Makes a mailbox, or moves its next sweep. */
  keep(id: string, sweepAt: number): void {
    if (!this.#hasTables) {
      this.sql.afterCommit((stored) => stored || this.#findTables());
      for (const statement of schema) this.sql.write(statement, []);
      this.#hasTables = true;
    }
    this.sql.write("INSERT OR REPLACE INTO mailboxes VALUES (?, ?)", [id, sweepAt]);
  }

  remove(id: string): void {
    this.sql.write("DELETE FROM mailboxes WHERE id = ?", [id]);
  }

  dueForSweep(now: number, most: number): string[] {
    if (!this.#hasTables) return [];
    const due = this.sql.rows<{ id: string }>("SELECT id FROM mailboxes WHERE sweepAt <= ? LIMIT ?", [now, most]);
    return due.map(({ id }) => id);
  }

  isEmpty(id: string): boolean {
    return this.sql.row("SELECT 1 FROM frames WHERE mailbox = ? LIMIT 1", [id]) === undefined;
  }

  expire(id: string, now: number): void {
    this.sql.write("DELETE FROM frames WHERE mailbox = ? AND expiresAt <= ?", [id, now]);
  }

  /** What a direction holds, not counting the frame under `key`. */
  usage(id: string, sender: End, key: string): Usage {
    return this.sql.row<Usage>(
      `SELECT count(*) AS frames, total(size) AS bytes, ifnull(max(serial), 0) AS serial
       FROM frames WHERE mailbox = ? AND sender = ? AND key <> ?`,
      [id, sender, key],
    ) as Usage;
  }

  put(id: string, sender: End, { key, version, serial, frame }: StoredFrame, expiresAt: number): void {
    this.sql.write(
      `INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET version = excluded.version,
       serial = excluded.serial, expiresAt = excluded.expiresAt, size = excluded.size, frame = excluded.frame`,
      [id, sender, key, version, serial, expiresAt, frame.length, frame],
      rowOf(id, sender, key),
    );
  }

  delete(id: string, sender: End, key: string, version?: number): void {
    const statement = "DELETE FROM frames WHERE mailbox = ? AND sender = ? AND key = ?";
    if (version === undefined) this.sql.write(statement, [id, sender, key], rowOf(id, sender, key));
    else this.sql.write(`${statement} AND version = ?`, [id, sender, key, version]);
  }

  /** A direction's live entries after `serial`, oldest first. */
  entries(id: string, sender: End, serial = 0): FrameVersion[] {
    return this.sql.rows<FrameVersion>(
      "SELECT key, version FROM frames WHERE mailbox = ? AND sender = ? AND serial > ? AND expiresAt > ? ORDER BY serial",
      [id, sender, serial, Date.now()],
    );
  }

  frame(id: string, sender: End, key: string): StoredFrame | undefined {
    const row = this.sql.row<Omit<StoredFrame, "frame"> & { frame: ArrayBuffer }>(
      "SELECT key, version, serial, frame FROM frames WHERE mailbox = ? AND sender = ? AND key = ? AND expiresAt > ?",
      [id, sender, key, Date.now()],
    );
    return row && { ...row, frame: new Uint8Array(row.frame) };
  }
}
