import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB, type StoreNames } from "idb";
import type { Card } from "../../shared/card.ts";
import { type DeviceLink, type NewLink, newDeviceLink } from "../../shared/link/device/link.ts";
import type { RunSteps } from "../../shared/link/device/steps.ts";
import { viewSlots } from "../../shared/link/slots.ts";

const VERSION = 2;

interface Schema extends DBSchema {
  links: { key: string; value: DeviceLink };
  cards: { key: [link: string, number: number]; value: Card };
  steps: { key: [link: string, run: string, part: string]; value: RunSteps };
  /** By link. WebKit reads a whole record as null when it cannot unwrap a key in it, so keys are stored apart. */
  signingKeys: { key: string; value: CryptoKey | null };
  values: { key: string; value: unknown };
}
type Database = IDBPDatabase<Schema>;

/** The keys of all of a link's cards or steps. An array sorts after any number or string. */
export const keysOf = (link: string): IDBKeyRange => IDBKeyRange.bound([link], [link, []]);

let opened: Promise<Database> | undefined;

function forget(): void {
  opened?.then((database) => database.close()).catch(() => {});
  opened = undefined;
}

type Upgrade = IDBPTransaction<Schema, StoreNames<Schema>[], "versionchange">;

type LinkVersion1 = Pick<
  NewLink,
  | "id"
  | "address"
  | "keyring"
  | "signingKey"
  | "status"
  | "desktop"
  | "grants"
  | "cards"
  | "history"
  | "versions"
  | "outbox"
  | "refusals"
  | "notes"
> & { standing: DeviceLink["syncState"] };

/**
 * Version 1's runs, its cards for finished turns and its Stops have no meaning now. The desktop sends its runs again,
 * and a finished turn is shown on its run.
 */
function upgradeLink({ standing, ...old }: Omit<LinkVersion1, "signingKey">, turnCards: number[]): DeviceLink {
  const notes = old.notes.filter(({ type }: { type: string }) => type !== "stop");
  // A note's number is its position in the list, so the base is raised by the number of notes that were dropped.
  const syncState = { ...standing, notes: standing.notes + old.notes.length - notes.length };
  const dropped = [viewSlots.runs, ...turnCards];
  return {
    ...newDeviceLink(old, old.desktop.name),
    ...old,
    syncState,
    notes,
    runs: [],
    cards: old.cards.filter((number) => !dropped.includes(number)),
    versions: new Map([...old.versions].filter(([slot]) => !dropped.includes(slot))),
  };
}

async function upgradeFromVersion1(upgrade: Upgrade): Promise<void> {
  const [links, cards] = [upgrade.objectStore("links"), upgrade.objectStore("cards")];
  for (const record of await links.getAll()) {
    // WebKit cannot unwrap the record's key just now. Nothing is changed, and the next opening tries again.
    if (!record) return upgrade.abort();
    const { signingKey, ...old } = record as unknown as LinkVersion1;
    const stored = await cards.getAll(keysOf(old.id));
    const turnCards = stored.filter(({ body }) => (body.kind as string) === "turn").map(({ number }) => number);
    for (const number of turnCards) cards.delete([old.id, number]);
    links.put(upgradeLink(old, turnCards));
    upgrade.objectStore("signingKeys").put(signingKey, old.id);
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
      database.createObjectStore("steps");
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

/** Something in the store has changed: a link with its cards, or a value. */
export type Change = { link: string } | { value: string };

const listeners = new Set<(change: Change) => void>();
const channel = new BroadcastChannel("sayso");

function emit(change: Change): void {
  for (const listener of listeners) listener(change);
}

channel.onmessage = ({ data }: MessageEvent<Change>) => emit(data);

/** Listens for changes made here, in other tabs and in the service worker. */
export function onChange(listener: (change: Change) => void): void {
  listeners.add(listener);
}

export function announce(change: Change): void {
  channel.postMessage(change);
  emit(change);
}
