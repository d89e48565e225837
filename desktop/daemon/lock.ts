import { chmodSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../shared/home.ts";
import { openPrivately } from "./database.ts";
import { explainStorageError } from "./storage-errors.ts";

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
