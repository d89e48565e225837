import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync } from "node:fs";
import type { Outcome } from "../../shared/outcome.ts";
import type { GrantView } from "../../shared/run.ts";
import type { Home } from "../../shared/socket.ts";
import { alsoCovering, describeRule, type Grant, type GrantOffer, type Rule, replaces } from "../gate/index.ts";
import type { ConfigFile } from "./config.ts";
import { type Database, withDatabase } from "./database.ts";
import type { ProjectNames } from "./project-names.ts";
import { type Run, sessionOf } from "./runs/run.ts";
import { maskSecrets } from "./secrets.ts";
import { Table } from "./table.ts";

/** A session can be resumed, so its grants outlive its process. They go when they have not been used for this long. */
const IDLE_SESSION_GRANT_MS = 7 * 24 * 60 * 60_000;
const MOST_NAMED_OVERLAPS = 10;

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
  // An agent that gives no reason may ask because of its own rule or sandbox, which no other agent's card showed.
  return !run.report.givesNoReason || grant.agent === run.report.agent;
}

/** Whether some run could have both grants. */
function canShareRun(one: StoredGrant, other: StoredGrant): boolean {
  const isLasting = one.scope === "always" || other.scope === "always";
  return one.projectKey === other.projectKey && (isLasting || one.session === other.session);
}

export class Grants extends EventEmitter<{ change: [] }> {
  readonly #database: Database;
  readonly #table: Table<StoredGrant>;
  readonly #names: ProjectNames;
  readonly #config: ConfigFile;
  readonly #grants: Map<string, StoredGrant>;
  /** What else covers each grant's calls, by its id. It is kept until the grants or the rules change. */
  #overlaps?: { rules: Rule[]; byId: Map<string, string[]> };

  constructor(database: Database, names: ProjectNames, config: ConfigFile) {
    super();
    this.#config = config;
    config.on("change", () => this.emit("change"));
    this.#database = database;
    this.#table = new Table(database, "grants");
    this.#names = names;
    this.#grants = new Map(this.#table.all().map((grant) => [grant.id, grant]));
  }

  views(): GrantView[] {
    const { rules } = this.#config.read().config;
    return [...this.#grants.values()].map((grant) => this.#view(grant, rules));
  }

  /** It goes by the device's name, which lasts across pairings. */
  madeBy(device: string): string[] {
    return [...this.#grants.values()].filter((grant) => grant.link && grant.device === device).map(({ id }) => id);
  }

  of(run: Run): Grant[] {
    return [...this.#grants.values()].filter((grant) => appliesTo(grant, run));
  }

  /** The new grant takes the place of those that it covers. */
  add(grant: StoredGrant): void {
    // Some agents use only their own grants, so one agent's grant never replaces another's.
    const isReplaced = (older: StoredGrant): boolean =>
      canShareRun(grant, older) &&
      (older.agent ?? grant.agent) === grant.agent &&
      replaces(grant, older, grant.projectKey);
    const replaced = [...this.#grants.values()].filter(isReplaced);
    this.#database.write(() => {
      for (const { id } of replaced) this.#table.delete(id);
      this.#table.put(grant.id, grant);
    });
    for (const { id } of replaced) this.#grants.delete(id);
    this.#grants.set(grant.id, grant);
    this.#overlaps = undefined;
    this.emit("change");
  }

  use(ids: string[]): void {
    for (const grant of ids.flatMap((id) => this.#grants.get(id) ?? [])) {
      const used = { ...grant, uses: grant.uses + 1, usedAt: Date.now() };
      this.#table.put(grant.id, used);
      this.#grants.set(grant.id, used);
      this.emit("change");
    }
  }

  remove(id: string): GrantView | undefined {
    const grant = this.#grants.get(id);
    if (!grant) return undefined;
    this.#database.writeDurably(() => this.#table.delete(id));
    const view = this.#view(grant, this.#config.read().config.rules);
    this.#grants.delete(id);
    this.#overlaps = undefined;
    this.emit("change");
    return view;
  }

  prune(): void {
    for (const { id, scope, usedAt } of this.#grants.values()) {
      if (scope === "session" && Date.now() - usedAt > IDLE_SESSION_GRANT_MS) this.remove(id);
    }
  }

  #stillCoveredBy(grant: StoredGrant, rules: Rule[]): string[] {
    if (this.#overlaps?.rules !== rules) this.#overlaps = { rules, byId: new Map() };
    const kept = this.#overlaps.byId.get(grant.id);
    if (kept) return kept;
    const others = [...this.#grants.values()].filter((other) => canShareRun(grant, other));
    const found = alsoCovering(grant, others, rules, grant.projectKey);
    const texts = [
      ...found.grants.map(({ scope, covers }) => `${covers} (${scope === "always" ? "always" : "for a session"})`),
      ...found.rules.map((rule) => `The ${describeRule(rule)}`),
    ];
    const named = [...new Set(texts)].slice(0, MOST_NAMED_OVERLAPS).map((text) => maskSecrets(text));
    this.#overlaps.byId.set(grant.id, named);
    return named;
  }

  #view(grant: StoredGrant, rules: Rule[]): GrantView {
    const { id, scope, covers, projectKey, session, device, at, uses } = grant;
    const others = this.#stillCoveredBy(grant, rules);
    const project = this.#names.of(projectKey);
    const view = { id, scope, covers: maskSecrets(covers), project, session, device, at, uses };
    return others.length > 0 ? { ...view, stillCoveredBy: others } : view;
  }
}

/** For commands that work with no daemon. */
export function permanentGrants(home: Home): StoredGrant[] {
  if (!existsSync(home.state)) return [];
  const all = withDatabase(home.state, (database) => new Table<StoredGrant>(database, "grants").all());
  return all.filter(({ scope }) => scope === "always");
}
