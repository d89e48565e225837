import { isCall } from "../../../../shared/request.ts";
import { messageOf } from "../../../../shared/text.ts";
import { parseConfig, type Rule } from "../../../gate/config.ts";
import { checkRules } from "../../../gate/rules/check.ts";
import type { Engine } from "./engine.ts";
import { home } from "./installed.js";
import { callIn, readTool } from "./requests.ts";

export type Objection = { verdict: "deny" | "ask"; reason: string };

const isMissing = (error: unknown): boolean => messageOf(error).endsWith("ENOENT");

/** The user's Deny and Ask rules. They are read and judged here, so they hold while the daemon is down. */
export class Rules {
  readonly #engine: Engine;
  #text: string | undefined;
  /** From the last config.json that could be read. */
  #rules: Rule[] = [];
  #problem: string | undefined;
  #where: { cwd: string; project?: string } = { cwd: "" };

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async refresh(): Promise<void> {
    try {
      const text = await this.#read();
      if (text !== this.#text) this.#parse(text);
      if (this.#rules.some((rule) => rule.project)) await this.#locate();
    } catch (error) {
      this.#text = undefined;
      this.#problem = `${messageOf(error)}.`;
    }
  }

  /** While a rule may be missing or cannot be applied, every call asks, and the prompt says why. */
  judge(tool: string, input: unknown): Objection | undefined {
    if (this.#rules.length === 0 && !this.#problem) return undefined;
    const reading = readTool(tool, input);
    if ("request" in reading && !isCall(reading.request)) return undefined;
    let problem = this.#problem ?? ("problem" in reading ? `${reading.problem}.` : undefined);
    try {
      const objection = checkRules(callIn(reading, tool), this.#rules, this.#where);
      if (objection) return { verdict: objection.verdict, reason: `Sayso: ${objection.reason}` };
    } catch (error) {
      problem = `${messageOf(error)}.`;
    }
    return problem ? { verdict: "ask", reason: `Sayso cannot apply your rules, so it asks. ${problem}` } : undefined;
  }

  /** A missing file is empty, but a link to a missing file is unreadable. Either way it takes one look, as a rule. */
  async #read(): Promise<string> {
    if (this.#text === "" && !(await this.#isListed())) return "";
    try {
      return await this.#engine.fs.read(home.config);
    } catch (error) {
      if (isMissing(error) && !(await this.#isListed())) return "";
      throw error;
    }
  }

  async #isListed(): Promise<boolean> {
    const entries = await this.#engine.fs
      .list(home.folder)
      .catch((error) => (isMissing(error) ? [] : Promise.reject(error)));
    return entries.some(({ name }) => name === "config.json");
  }

  #parse(text: string): void {
    const parsed = parseConfig(text);
    this.#text = text;
    this.#problem = "problem" in parsed ? parsed.problem : undefined;
    if ("config" in parsed) this.#rules = parsed.config.rules.filter((rule) => rule.action !== "allow");
  }

  async #locate(): Promise<void> {
    const cwd = await this.#engine.session.root();
    if (cwd === this.#where.cwd) return;
    this.#where = { cwd, project: (await this.#engine.vcs.detect({ path: cwd }))?.mainRoot };
  }
}
