import { EventEmitter } from "node:events";
import type { DeviceView } from "../../../shared/device.ts";
import { type DesktopLink, turnEpoch } from "../../../shared/link/desktop.ts";
import type { Database } from "../database.ts";
import type { Grants } from "../grants.ts";
import { Table } from "../table.ts";
import { Channel, type ChannelParts } from "./channel.ts";
import { Farewells } from "./farewells.ts";

const fold = (name: string): string => name.trim().toLowerCase().replace(/[‘’]/g, "'");

/** The paired devices, each with its stored link and its live channel. It emits `change` when any of them changes. */
export class Devices extends EventEmitter<{ change: [] }> {
  readonly #database: Database;
  readonly #table: Table<DesktopLink>;
  readonly #grants: Grants;
  readonly #parts: ChannelParts;
  readonly #farewells: Farewells;
  readonly #channels = new Map<string, Channel>();

  constructor(database: Database, grants: Grants, parts: ChannelParts) {
    super();
    this.#database = database;
    this.#table = new Table(database, "links");
    this.#grants = grants;
    this.#parts = parts;
    this.#farewells = new Farewells(database, parts.connect);
    for (const link of this.#table.all()) {
      const channel = this.#open(link);
      // A pairing that a restart cut short has been reported at the desk as failed.
      if (link.status === "welcomed" || (link.passkey && !link.passkey.credential)) this.remove(channel);
    }
  }

  /** Those that have been heard over their lasting mailbox. */
  channels(): Channel[] {
    return [...this.#channels.values()].filter(({ link }) => link.status !== "welcomed");
  }

  named(name: string): Channel {
    const channels = this.channels();
    const channel = channels.find(({ link }) => fold(link.name) === fold(name));
    if (channel) return channel;
    const names = channels.map(({ link }) => `“${link.name}”`).join(", ");
    throw new Error(`No device is named “${name}”. ${names ? `These are paired: ${names}.` : "None is paired."}`);
  }

  view({ link, online }: Channel): DeviceView {
    const { name, may, pairedAt, heardAt, push, appUrl, relayUrl } = link;
    const grants = this.#grants.madeBy(link.id).length;
    return {
      name,
      may,
      passkey: link.passkey !== undefined,
      pairedAt,
      heardAt,
      online,
      push,
      appUrl,
      relayUrl,
      grants,
    };
  }

  /** The device gets a name that no other has, so that `sayso devices remove` can tell them apart. */
  add(link: DesktopLink): Channel {
    const taken = new Set([...this.#channels.values()].map((channel) => fold(channel.link.name)));
    let name = link.name;
    for (let count = 2; taken.has(fold(name)); count++) name = `${link.name} ${count}`;
    this.#database.writeDurably(() => this.#table.put(link.id, { ...link, name }));
    return this.#open({ ...link, name });
  }

  save(channel: Channel, changes: Partial<DesktopLink>, durably = false): void {
    if (channel.closed) return;
    const link = { ...channel.link, ...changes };
    const put = (): void => this.#table.put(link.id, link);
    if (durably) this.#database.writeDurably(put);
    else put();
    channel.link = link;
    this.emit("change");
  }

  /** Needs no help from the relay. The device is cut off first, so that holds for now even if the disk is full. */
  remove(channel: Channel): void {
    channel.close();
    this.#channels.delete(channel.link.id);
    this.emit("change");
    this.#database.writeDurably(() => this.#table.delete(channel.link.id));
    this.#database.purge();
    this.#farewells.add(channel);
  }

  async turnEpochs(): Promise<void> {
    for (const channel of this.channels()) {
      const { keyring } = channel.link;
      const turned = await turnEpoch(channel.link, Date.now());
      if (turned.keyring.current === keyring.current && turned.keyring.keys.length === keyring.keys.length) continue;
      this.save(channel, turned, true);
      this.#database.purge();
    }
  }

  close(): void {
    for (const channel of this.#channels.values()) channel.close();
    this.#farewells.close();
  }

  #open(link: DesktopLink): Channel {
    const channel = new Channel(link, this.#parts);
    this.#channels.set(link.id, channel);
    return channel;
  }
}
