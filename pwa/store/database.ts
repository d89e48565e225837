import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB, type StoreNames } from "idb";
import type { Card } from "../../shared/card.ts";
import type { DeviceLink, NewLink } from "../../shared/link/device/link.ts";
import type { RunView } from "../../shared/run.ts";

const VERSION = 2;

interface Schema extends DBSchema {
  links: { key: string; value: DeviceLink };
  cards: { key: [link: string, number: number]; value: Card };
  /** By link. WebKit reads a whole record as null when it cannot unwrap a key in it, so each key is alone. */
  signingKeys: { key: string; value: CryptoKey | null };
  values: { key: string; value: unknown };
}
type Database = IDBPDatabase<Schema>;

let opened: Promise<Database> | undefined;

function forget(): void {
  opened?.then((database) => database.close()).catch(() => {});
  opened = undefined;
}

type LinkVersion1 = Omit<NewLink, "syncState" | "answered" | "lateAnswers" | "skipped" | "removals" | "runs"> & {
  standing: DeviceLink["syncState"];
  runs: (Pick<RunView, "id" | "agent" | "project" | "gated" | "mode" | "at"> & { state: keyof typeof runStates })[];
};

const runStates = { working: "working", planning: "planning", waiting: "needsYou", done: "idle" } as const;

/** The fields that version 1 lacked get neutral values, until the desktop sends its list again. */
function upgradeRun(run: LinkVersion1["runs"][number]): RunView {
  const added = { session: run.id, title: run.project, since: run.at, turn: 0, orders: [] };
  return { ...run, ...added, nearestMode: "default", state: runStates[run.state] };
}

async function upgradeFromVersion1(
  upgrade: IDBPTransaction<Schema, StoreNames<Schema>[], "versionchange">,
): Promise<void> {
  const links = upgrade.objectStore("links");
  for (const record of await links.getAll()) {
    // WebKit cannot unwrap the record's key just now. Nothing is changed, and the next opening tries again.
    if (!record) return upgrade.abort();
    const { signingKey, standing, runs, ...rest } = record as unknown as LinkVersion1;
    links.put({
      ...rest,
      syncState: standing,
      runs: runs.map(upgradeRun),
      answered: [],
      lateAnswers: [],
      skipped: [],
      removals: [],
    });
    upgrade.objectStore("signingKeys").put(signingKey, rest.id);
  }
}

function open(): Promise<Database> {
  opened ??= openDB<Schema>("sayso", VERSION, {
    upgrade(database, from, _to, transaction) {
      if (from < 1) {
        database.createObjectStore("links", { keyPath: "id" });
        database.createObjectStore("cards");
        database.createObjectStore("values");
      }
      database.createObjectStore("signingKeys");
      // A failure aborts the upgrade, and so shows as a failure to open.
      Promise.all([upgradeFromVersion1(transaction), transaction.done]).catch(console.warn);
    },
    blocking: forget,
    terminated: forget,
  });
  return opened;
}

/**
 * iOS silently cuts a suspended app off from IndexedDB, so a failure is tried once more on a fresh connection.
 * `use` must be one transaction: then a failed try has left nothing behind.
 */
export async function withDatabase<T>(use: (database: Database) => Promise<T>): Promise<T> {
  try {
    return await use(await open());
  } catch {
    forget();
    return use(await open());
  }
}
