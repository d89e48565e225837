import { EventEmitter } from "node:events";
import type { Place } from "../../shared/place.ts";
import { messageOf } from "../../shared/text.ts";
import { type Config, defaultConfig, parseConfig, withRule } from "../gate/config.ts";
import type { Rule } from "../gate/index.ts";
import { configPath, editConfigText, readConfigText } from "../workspace/config-file.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

/** While the file is `broken`, `config` is the last good one, so that its Deny rules still hold. */
export interface LiveConfig {
  config: Config;
  broken?: string;
}

/** Whether steps are kept for a run in this place. A project's own setting comes before the general one. */
export function recordsActivity({ activity, projects }: Config, { project, workspace }: Place): boolean {
  const own = Object.entries(projects).find(([path]) => [project, workspace].includes(configPath(path)));
  return own?.[1].activity ?? activity;
}

/** config.json, read again whenever it has changed. */
export class ConfigFile extends EventEmitter<{ change: [] }> {
  readonly #path: string;
  readonly #settings: Table<Config>;
  #text?: string;
  #live: LiveConfig;

  constructor(path: string, database: Database) {
    super();
    this.#path = path;
    this.#settings = new Table(database, "settings");
    this.#live = { config: { ...defaultConfig, ...this.#settings.get("config") } };
  }

  read(): LiveConfig {
    const before = this.#live;
    try {
      const text = readConfigText(this.#path);
      if (text === this.#text) return before;
      this.#text = text;
      const parsed = parseConfig(text);
      this.#live = "config" in parsed ? parsed : { config: before.config, broken: parsed.problem };
    } catch (error) {
      this.#text = undefined;
      this.#live = { config: before.config, broken: `config.json cannot be read: ${messageOf(error)}` };
    }
    if (!this.#live.broken || this.#live.broken !== before.broken) queueMicrotask(() => this.emit("change"));
    return this.#live;
  }

  /** Keeps the last good config for the next start, which may find the file broken. */
  remember(): void {
    this.#settings.put("config", this.#live.config);
  }

  /** Throws, and writes nothing, if the file is broken. */
  addRules(rules: Rule[]): void {
    editConfigText(this.#path, (saved) => rules.reduce((text, rule) => withRule(text, rule), saved));
  }
}
