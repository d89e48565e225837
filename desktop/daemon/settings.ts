import { existsSync } from "node:fs";
import type { Home } from "../../shared/socket.ts";
import { withDatabase } from "./database.ts";
import { Table } from "./table.ts";

/** A Worker on a temporary Cloudflare account, until it has lapsed or is surely claimed. */
export interface TemporaryDeployment {
  url: string;
  /** With this, the Worker proves that the address is still ours. */
  proofKey: string;
  claimBy: number;
  /** Until the claim is noticed: the link that makes it, and the account's id and API token. */
  unclaimed?: { link: string; account: string; token: string };
}

/** What `sayso start` remembers. It is not in config.json, so that a typo there cannot cut the phone off. */
export interface Settings {
  port?: number;
  relay?: string;
  relayKey?: string;
  /** The operator keys of relays that were used before, so that a mistyped --relay loses none. */
  pastKeys?: Record<string, string>;
  publicUrl?: string;
  appUrl?: string;
  tunnel?: string;
  /** The operator key of the built-in relay. */
  embeddedKey?: string;
  temporary?: TemporaryDeployment[];
  /** Says that the last address lapsed, until there is another. */
  lapsed?: string;
  /** Whether the guided set-up has been completed. */
  guided?: boolean;
}

/** `sayso start` calls this before it opens anything else, so it also checks the file for damage. */
export function readSettings(home: Home): Settings {
  if (!existsSync(home.state)) return {};
  return withDatabase(home.state, (database) => {
    database.checkIntegrity();
    return new Table<Settings>(database, "settings").get("start") ?? {};
  });
}

/** A value that is given as undefined is forgotten. */
export function saveSettings(home: Home, changes: Settings): void {
  withDatabase(home.state, (database) => {
    const table = new Table<Settings>(database, "settings");
    database.writeDurably(() => table.put("start", { ...table.get("start"), ...changes }));
  });
}
