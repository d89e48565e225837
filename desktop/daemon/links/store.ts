import type { DeviceView, Removal } from "../../../shared/device.ts";
import { toBase64, toJson } from "../../../shared/link/bytes.ts";
import type { DesktopLink } from "../../../shared/link/desktop.ts";
import { seal } from "../../../shared/link/keyring.ts";
import { pendingMoveCode } from "../../../shared/link/move.ts";
import { messageOf, oneLine } from "../../../shared/text.ts";
import type { Database } from "../database.ts";
import type { Grants } from "../grants.ts";
import { Table } from "../table.ts";
import type { Marks } from "./marks.ts";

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

type Identity = ReturnType<Marks["identity"]> & { isCopy?: boolean };

/** How many removals the devices are told of. */
const LISTED_REMOVALS = 20;

/** A name as it is listed, in any letter case and with either apostrophe. */
export const foldName = (name: string): string =>
  oneLine(name, 48).normalize("NFKC").toLowerCase().replace(/['‘’]/g, "");

/** The stored links. The daemon uses it, and so does `sayso devices` while the daemon is stopped. */
export class LinkStore {
  readonly #settings: Table<Identity>;
  readonly #database: Database;
  readonly #grants: Grants;
  readonly #marks: Marks;
  readonly #links: Table<DesktopLink>;
  readonly #removed: Table<RemovedLink>;

  /** If the state may be older than a removal, every device in it is left unconfirmed. */
  constructor(database: Database, grants: Grants, marks: Marks) {
    this.#database = database;
    this.#grants = grants;
    this.#marks = marks;
    this.#links = new Table(database, "links");
    this.#removed = new Table(database, "removals");
    this.#settings = new Table(database, "settings");
    const now = marks.identity();
    const stored = this.#settings.get("identity");
    const last = stored ?? now;
    const isCopy = last.state !== now.state;
    const marked = this.all().filter(({ id }) => marks.isRemoved(id));
    // The marks list every removal only if they were not copied along with the state, or left on another machine.
    const mayLackRemovals = isCopy && (!now.marks || last.marks !== now.marks);
    if (marked.length > 0 || mayLackRemovals) {
      database.writeDurably(() => {
        for (const link of this.all()) this.#links.put(link.id, { ...link, unconfirmed: true });
      });
    }
    for (const link of marked) this.remove(link, Date.now());
    for (const { id, at } of this.#removed.all()) if (at) marks.markRemoved(id);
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
    if (at) this.#marks.markRemoved(id);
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
    try {
      this.#database.purge();
    } catch {
      // The database reports the problem, and the change that erased the keys is stored all the same.
    }
  }

  removals(): Removal[] {
    const atDesk = this.#removed.all().flatMap(({ id, at }) => (at ? [{ link: id, at }] : []));
    return atDesk.slice(-LISTED_REMOVALS);
  }

  /** The removed links whose device has not been sent its message. */
  untold(): RemovedLink[] {
    return this.#removed.all().filter(({ frame }) => frame);
  }

  told(removed: RemovedLink): void {
    if (removed.at) this.#removed.put(removed.id, { ...removed, token: "", frame: undefined });
    else this.#removed.delete(removed.id);
  }
}

export function isPaired(database: Database, link: string): boolean {
  return new Table(database, "links").get(link) !== undefined;
}
