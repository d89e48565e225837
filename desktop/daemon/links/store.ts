import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import type { DeviceView, Removal } from "../../../shared/device.ts";
import { toBase64, toJson } from "../../../shared/link/bytes.ts";
import type { DesktopLink } from "../../../shared/link/desktop.ts";
import { seal } from "../../../shared/link/keyring.ts";
import { pendingMoveCode } from "../../../shared/link/move.ts";
import type { Home, Params, Results } from "../../../shared/socket.ts";
import { messageOf, oneLine } from "../../../shared/text.ts";
import { attempt } from "../../workspace/index.ts";
import { ConfigFile } from "../config.ts";
import { claimHome, type Database, withDatabase } from "../database.ts";
import { Grants } from "../grants.ts";
import { ProjectNames } from "../project-names.ts";
import { Table } from "../table.ts";

/** All that is left of a removed link. It has no keys. */
export interface RemovedLink {
  id: string;
  /** When it was removed at the desk. A device that left by itself has none. */
  at?: number;
  token: string;
  peer: string;
  /** The sealed message that tells the device, until the relay has stored it. */
  frame?: string;
}

type Identity = ReturnType<RemovalMarkers["identity"]> & { isCopy?: boolean };

/** How many removals the devices are told of. */
const LISTED_REMOVALS = 20;

/** Normalizes a device's name for comparison, ignoring letter case and apostrophes. */
export const foldName = (name: string): string =>
  oneLine(name, 48).normalize("NFKC").toLowerCase().replace(/['‘’]/g, "");

/** Marker files for removed devices, kept outside SAYSO_HOME, so that restoring a backup cannot bring one back. */
export interface RemovalMarkers {
  /** Identifies the state file and the folder of markers on this disk. A copy of either has another identity. */
  identity(): { state: string; marks?: string };
  isRemoved(link: string): boolean;
  markRemoved(link: string): void;
}

function fileIdentity(path: string): string {
  const { ino, birthtimeNs } = statSync(path, { bigint: true });
  return `${ino} ${birthtimeNs}`;
}

/** Each marker is an empty file. Sayso also runs where it cannot write them, and then asks after every restore. */
export function markersOnDisk(home: Home): RemovalMarkers {
  const folder = join(envPaths("sayso", { suffix: "" }).config, "removed-devices");
  function create(name: string): boolean {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      if (!existsSync(join(folder, name))) writeFileSync(join(folder, name), "");
      return true;
    } catch {
      return false;
    }
  }
  return {
    identity: () => ({
      state: fileIdentity(home.state),
      marks: create("created") ? fileIdentity(join(folder, "created")) : undefined,
    }),
    isRemoved: (link) => existsSync(join(folder, link)),
    markRemoved: (link) => void create(link),
  };
}

/** The stored links. The daemon uses it, and so does `sayso devices` while the daemon is stopped. */
export class LinkStore {
  readonly #settings: Table<Identity>;
  readonly #database: Database;
  readonly #grants: Grants;
  readonly #markers: RemovalMarkers;
  readonly #links: Table<DesktopLink>;
  readonly #removed: Table<RemovedLink>;

  /** If the state may be older than a removal, every device in it is left unconfirmed. */
  constructor(database: Database, grants: Grants, markers: RemovalMarkers) {
    this.#database = database;
    this.#grants = grants;
    this.#markers = markers;
    this.#links = new Table(database, "links");
    this.#removed = new Table(database, "removals");
    this.#settings = new Table(database, "settings");
    const now = markers.identity();
    const stored = this.#settings.get("identity");
    const last = stored ?? now;
    const isCopy = last.state !== now.state;
    const marked = this.all().filter(({ id }) => markers.isRemoved(id));
    // The markers list every removal only if they were not copied along with the state, or left on another machine.
    const mayLackRemovals = isCopy && (!now.marks || last.marks !== now.marks);
    if (marked.length > 0 || mayLackRemovals) {
      database.writeDurably(() => {
        for (const link of this.all()) this.#links.put(link.id, { ...link, unconfirmed: true });
      });
    }
    for (const link of marked) this.remove(link, Date.now());
    for (const { id, at } of this.#removed.all()) if (at) markers.markRemoved(id);
    if (!stored || isCopy || last.marks !== now.marks) {
      this.#settings.put("identity", { ...now, isCopy: isCopy || stored?.isCopy });
    }
  }

  /** Runs `work` once after the state file has been replaced by a copy. */
  afterCopy(work: () => void): void {
    const identity = this.#settings.get("identity");
    if (!identity?.isCopy) return;
    work();
    this.#settings.put("identity", { ...identity, isCopy: undefined });
  }

  /** In the order in which they were paired. */
  all(): DesktopLink[] {
    return this.#links.all();
  }

  /** A device that has just paired again has two links for a moment. The newest is last. */
  named(name: string): DesktopLink[] {
    const all = this.all().filter(({ status }) => status !== "welcomed");
    const exact = all.filter((link) => link.name === name);
    const links = exact.length > 0 ? exact : all.filter((link) => foldName(link.name) === foldName(name));
    if (new Set(links.map((link) => link.name)).size === 1) return links;
    const names = all.map((link) => `“${link.name}”`).join(", ");
    throw new Error(`No device is named “${name}”. ${names ? `The devices are: ${names}.` : "None is paired."}`);
  }

  view(link: DesktopLink, online = false): DeviceView {
    const { name, may, pairedAt, lastSeenAt, push, appUrl, relayUrl, unconfirmed, reportedRemovedAt } = link;
    const counts = { passkey: link.passkey !== undefined, grants: this.#grants.madeBy(name).length };
    const addresses = { appUrl, relayUrl, moveCode: pendingMoveCode(link) };
    return { name, may, pairedAt, lastSeenAt, online, push, ...addresses, ...counts, unconfirmed, reportedRemovedAt };
  }

  put(link: DesktopLink, durably: boolean): void {
    const put = (): void => this.#links.put(link.id, link);
    if (durably) this.#database.writeDurably(put);
    else put();
  }

  /** `at` is given for a removal at the desk. */
  remove({ id, token, peer, keyring }: DesktopLink, at?: number): void {
    const frame = toBase64(seal(keyring, "toDevice", toJson({ type: "removed" })));
    this.#database.writeDurably(() => {
      this.#links.delete(id);
      this.#removed.put(id, { id, at, token, peer, frame });
    });
    if (at) this.#markers.markRemoved(id);
    this.purgeKeys();
  }

  /** Its grants go first, so that after a failure the device is still listed and the same command can be run again. */
  removeDevice(name: string, withGrants: boolean): DeviceView {
    const links = this.named(name);
    const view = this.view(links.at(-1) as DesktopLink);
    try {
      if (withGrants) for (const id of this.#grants.madeBy(view.name)) this.#grants.remove(id);
      for (const link of links) this.remove(link, Date.now());
    } catch (error) {
      throw new Error(`${view.name} is NOT removed yet. ${messageOf(error)} Then run this command again.`);
    }
    return view;
  }

  /** Erased keys linger in the database's journal until it is emptied. */
  purgeKeys(): void {
    attempt(() => this.#database.purge());
  }

  removals(): Removal[] {
    const atDesk = this.#removed.all().flatMap(({ id, at }) => (at ? [{ link: id, at }] : []));
    return atDesk.slice(-LISTED_REMOVALS);
  }

  /** The removed links whose device has not been sent its message. */
  withUnsentMessage(): RemovedLink[] {
    return this.#removed.all().filter(({ frame }) => frame);
  }

  messageSent(removed: RemovedLink): void {
    if (removed.at) this.#removed.put(removed.id, { ...removed, token: "", frame: undefined });
    else this.#removed.delete(removed.id);
  }
}

export function isPaired(database: Database, link: string): boolean {
  return database.get("SELECT 1 FROM links WHERE id = ?", link) !== undefined;
}

export type StoppedMethod = "devices" | "devices/find" | "devices/remove" | "devices/keep";

const handlers: { [M in StoppedMethod]: (store: LinkStore, params: Params<M>) => Results[M] } = {
  devices: (store) => store.all().flatMap((link) => (link.status === "welcomed" ? [] : store.view(link))),
  "devices/find": (store, { name }) => store.view(store.named(name).at(-1) as DesktopLink),
  "devices/remove": (store, { name, grants }) => store.removeDevice(name, grants),
  "devices/keep": (store, params) => {
    for (const link of store.named(params.name)) store.put({ ...link, unconfirmed: undefined }, true);
    return handlers["devices/find"](store, params);
  },
};

/** Does what the daemon would, on its stored state. It holds the daemon's lock, so that none starts meanwhile. */
export function callWhileStopped<M extends StoppedMethod>(home: Home, method: M, params: Params<M>): Results[M] {
  const release = claimHome(home);
  try {
    return withDatabase(home.state, (database) => {
      const grants = new Grants(database, new ProjectNames(database), new ConfigFile(home.config, database));
      return handlers[method](new LinkStore(database, grants, markersOnDisk(home)), params);
    });
  } finally {
    release();
  }
}
