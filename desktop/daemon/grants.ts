import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync } from "node:fs";
import type { Home } from "../../shared/home.ts";
import type { Outcome } from "../../shared/outcome.ts";
import type { GrantView } from "../../shared/run.ts";
import type { Grant, GrantOffer } from "../gate/index.ts";
import { type Database, withDatabase } from "./database.ts";
import type { ProjectNames } from "./project-names.ts";
import { type Run, sessionOf } from "./runs/run.ts";
import { maskSecrets } from "./secrets.ts";
import { Table } from "./table.ts";

/** A session can be resumed, so its grants outlive its process. They go when they have not been used for this long. */
const IDLE_SESSION_GRANT_MS = 7 * 24 * 60 * 60_000;

export interface StoredGrant extends Grant, GrantView {
  /** The project's key; `project` is its name. */
  projectKey: string;
  /** The session and the agent whose card it was made from. */
  session: string;
  agent?: string;
  /** The link of the device that made it. */
  link?: string;
  usedAt: number;
}

/** With no device, it is the desk's. */
export function draftGrant({ scope, covers, covering }: GrantOffer, run: Run, device: Outcome["device"]): StoredGrant {
  const at = Date.now();
  const origin = {
    project: run.place.name,
    projectKey: run.place.project,
    session: sessionOf(run),
    agent: run.report.agent,
  };
  const maker = { device: device?.name ?? "the desk", link: device?.link };
  return { id: randomBytes(4).toString("hex"), scope, covers, covering, ...origin, ...maker, at, usedAt: at, uses: 0 };
}

export function appliesTo(grant: StoredGrant, run: Run): boolean {
  if (grant.projectKey !== run.place.project) return false;
  if (grant.scope === "session") return grant.session === sessionOf(run);
  // Such an agent's own rule or sandbox may be why it asks, and another agent's card never showed that.
  return !run.report.givesNoReason || grant.agent === run.report.agent;
}

export class Grants extends EventEmitter<{ change: [] }> {
  readonly #database: Database;
  readonly #table: Table<StoredGrant>;
  readonly #names: ProjectNames;
  readonly #grants: Map<string, StoredGrant>;

  constructor(database: Database, names: ProjectNames) {
    super();
    this.#database = database;
    this.#table = new Table(database, "grants");
    this.#names = names;
    this.#grants = new Map(this.#table.all().map((grant) => [grant.id, grant]));
  }

  views(): GrantView[] {
    return [...this.#grants.values()].map((grant) => this.#view(grant));
  }

  /** It goes by the device's name, which lasts across pairings. */
  madeBy(device: string): string[] {
    return [...this.#grants.values()].filter((grant) => grant.link && grant.device === device).map(({ id }) => id);
  }

  of(run: Run): Grant[] {
    return [...this.#grants.values()].filter((grant) => appliesTo(grant, run));
  }

  add(grant: StoredGrant): void {
    this.#table.put(grant.id, grant);
    this.#grants.set(grant.id, grant);
    this.emit("change");
  }

  use(ids: string[]): void {
    for (const grant of ids.flatMap((id) => this.#grants.get(id) ?? [])) {
      this.add({ ...grant, uses: grant.uses + 1, usedAt: Date.now() });
    }
  }

  remove(id: string): GrantView | undefined {
    const grant = this.#grants.get(id);
    if (!grant) return undefined;
    this.#database.writeDurably(() => this.#table.delete(id));
    this.#grants.delete(id);
    this.emit("change");
    return this.#view(grant);
  }

  prune(): void {
    for (const { id, scope, usedAt } of this.#grants.values()) {
      if (scope === "session" && Date.now() - usedAt > IDLE_SESSION_GRANT_MS) this.remove(id);
    }
  }

  #view({ id, scope, covers, projectKey, device, at, uses }: StoredGrant): GrantView {
    return { id, scope, covers: maskSecrets(covers), project: this.#names.of(projectKey), device, at, uses };
  }
}

/** For commands that work with no daemon. */
export function lastingGrants(home: Home): StoredGrant[] {
  if (!existsSync(home.state)) return [];
  const all = withDatabase(home.state, (database) => new Table<StoredGrant>(database, "grants").all());
  return all.filter(({ scope }) => scope === "always");
}
