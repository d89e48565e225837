import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import type { Home } from "../../shared/home.ts";
import type { GrantView } from "../../shared/run.ts";
import type { Grant, Offer } from "../gate/index.ts";
import { type Database, withDatabase } from "./database.ts";
import { Table } from "./table.ts";

/** A session can be resumed, so its grants outlive its process. They go when they have lain unused this long. */
const IDLE_SESSION_GRANT_MS = 7 * 24 * 60 * 60_000;

export interface StoredGrant extends Grant, GrantView {
  /** The project's key; `project` is its name. */
  projectKey: string;
  run: string;
  /** The link of the device that made it. */
  link?: string;
  /** The number of the card whose answer left it. */
  card: number;
  usedAt: number;
}

export type GrantOrigin = Pick<StoredGrant, "project" | "projectKey" | "run" | "device" | "link" | "card">;

function viewOf({ id, scope, covers, project, device, at, uses }: StoredGrant): GrantView {
  return { id, scope, covers, project, device, at, uses };
}

export class Grants {
  onChange: () => void = () => {};
  readonly #database: Database;
  readonly #table: Table<StoredGrant>;
  readonly #grants: Map<string, StoredGrant>;

  constructor(database: Database) {
    this.#database = database;
    this.#table = new Table(database, "grants");
    this.#grants = new Map(this.#table.all().map((grant) => [grant.id, grant]));
  }

  views(): GrantView[] {
    return [...this.#grants.values()].map(viewOf);
  }

  madeBy(link: string): string[] {
    return [...this.#grants.values()].filter((grant) => grant.link === link).map(({ id }) => id);
  }

  /** The grants that count for this run. */
  of(run: string, projectKey: string): Grant[] {
    return [...this.#grants.values()].filter(
      (grant) => grant.projectKey === projectKey && (grant.scope === "always" || grant.run === run),
    );
  }

  static draft({ scope, covers, covering }: Offer, origin: GrantOrigin): StoredGrant {
    const at = Date.now();
    return { id: randomBytes(4).toString("hex"), scope, covers, covering, ...origin, at, usedAt: at, uses: 0 };
  }

  /** Stores the grant together with the answer that made it: both or neither. */
  add(grant: StoredGrant, storeAnswer: () => void): void {
    this.#database.write(() => {
      this.#table.put(grant.id, grant);
      storeAnswer();
    });
    this.#grants.set(grant.id, grant);
    this.onChange();
  }

  use(ids: string[]): void {
    for (const grant of ids.flatMap((id) => this.#grants.get(id) ?? [])) {
      grant.uses += 1;
      grant.usedAt = Date.now();
      this.#table.put(grant.id, grant);
      this.onChange();
    }
  }

  remove(id: string): GrantView | undefined {
    const grant = this.#grants.get(id);
    if (!grant) return undefined;
    this.#database.writeDurably(() => this.#table.delete(id));
    this.#grants.delete(id);
    this.onChange();
    return viewOf(grant);
  }

  removeLeftBy(card: number): void {
    for (const grant of this.#grants.values()) if (grant.card === card) this.remove(grant.id);
  }

  prune(): void {
    for (const { id, scope, usedAt } of this.#grants.values()) {
      if (scope === "session" && Date.now() - usedAt > IDLE_SESSION_GRANT_MS) this.remove(id);
    }
  }
}

/** For commands that work with no daemon. */
export function lastingGrants(home: Home): StoredGrant[] {
  if (!existsSync(home.state)) return [];
  const all = withDatabase(home.state, (database) => new Table<StoredGrant>(database, "grants").all());
  return all.filter(({ scope }) => scope === "always");
}
