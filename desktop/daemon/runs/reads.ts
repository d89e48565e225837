import type { FileRead } from "../cards/assess.ts";
import type { Database } from "../database.ts";

/** What each gated run knows of each file, so that it cannot write over what it has not seen. */
export class Reads {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(run: string, paths: string[]): FileRead[] {
    const sql = "SELECT seen, written FROM reads WHERE run = ? AND path = ?";
    return paths.flatMap((path) => {
      const row = this.#database.get<{ seen: string | null; written: string | null }>(sql, run, path);
      return row ? { path, seen: row.seen ?? undefined, written: row.written ?? undefined } : [];
    });
  }

  add(run: string, reads: FileRead[]): void {
    for (const { path, seen, written } of reads) {
      this.#database.run("INSERT OR REPLACE INTO reads VALUES (?, ?, ?, ?)", run, path, seen ?? null, written ?? null);
    }
  }

  forget(run: string): void {
    this.#database.run("DELETE FROM reads WHERE run = ?", run);
  }
}
