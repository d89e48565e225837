import type { Call } from "../../../shared/request.ts";
import { messageOf } from "../../../shared/text.ts";
import { parseConfig, type Rule } from "../../gate/config.ts";
import { checkRules } from "../../gate/rules/check.ts";

/** Why a call may not just run. `reason` is for the model or for the agent's prompt. */
export interface Objection {
  verdict: "deny" | "ask";
  reason: string;
}

/** `project` is the path of the main worktree, if the folder is in a repository. */
type Location = { cwd: string; project?: string };

/** How an agent's process reads the disk. */
export interface RuleSource {
  /** The text of config.json, or "" if there is none. It throws if the file is there and cannot be read. */
  readConfig(): string | Promise<string>;
  /** Where the run is now. It is called only if some rule is for one project. */
  locate(): Location | Promise<Location>;
  /** A rule's tool name as the agent would spell it, if the agent changes such names. */
  spellTool?(name: string): string;
}

/** Checks calls against the user's Deny and Ask rules in the agent's own process, so they hold with the daemon down. */
export class RuleCheck {
  readonly #source: RuleSource;
  #text: string | undefined;
  /** From the last config.json that could be read. */
  #rules: Rule[] = [];
  #problem: string | undefined;
  #location: Location = { cwd: "" };

  constructor(source: RuleSource) {
    this.#source = source;
  }

  get hasRules(): boolean {
    return this.#rules.length > 0;
  }

  /** Whether `judge` would pass every call, so that an adapter need not translate this one. */
  get isEmpty(): boolean {
    return !this.hasRules && !this.#problem;
  }

  /** Call it before each `judge`. It never throws. */
  async refresh(): Promise<void> {
    try {
      const text = await this.#source.readConfig();
      if (text !== this.#text) this.#parse(text);
      if (this.#rules.some((rule) => rule.project)) this.#location = await this.#source.locate();
    } catch (error) {
      this.#text = undefined;
      this.#problem = `${messageOf(error)}.`;
    }
  }

  /** `unreadable` says what the adapter could not read of the call. If a rule might be missed, the call asks. */
  judge(call: Call, unreadable?: string): Objection | undefined {
    if (this.isEmpty) return undefined;
    try {
      const match = checkRules(call, this.#rules, this.#location);
      if (match) return { verdict: match.verdict, reason: `Sayso: ${match.reason}` };
    } catch (error) {
      return cannotApply(`${messageOf(error)}.`);
    }
    const problem = this.#problem ?? (unreadable && `${unreadable}.`);
    return problem ? cannotApply(problem) : undefined;
  }

  #parse(text: string): void {
    const parsed = parseConfig(text);
    this.#text = text;
    this.#problem = "problem" in parsed ? parsed.problem : undefined;
    if ("problem" in parsed) return;
    const { spellTool } = this.#source;
    this.#rules = parsed.config.rules
      .filter((rule) => rule.action !== "allow")
      .map((rule) => (spellTool && rule.tool ? { ...rule, tool: spellTool(rule.tool) } : rule));
  }
}

function cannotApply(problem: string): Objection {
  return { verdict: "ask", reason: `Sayso cannot apply your rules, so it asks. ${problem}` };
}
