import { messageOf } from "../../../shared/text.ts";
import type { ConfigFile } from "../config.ts";
import type { Grants } from "../grants.ts";
import type { Run } from "../runs/run.ts";
import type { Reason } from "./reasons.ts";
import type { Lasting } from "./state.ts";

/** How long a run's next call waits to learn whether the grant or rule from its last answer is saved. */
const WAIT_MS = 2000;

/** Saves the grant or the Deny rules of an answer, once the agent has taken that answer. */
export class LastingAnswers {
  readonly #grants: Grants;
  readonly #config: ConfigFile;
  readonly #isPaired: (link: string) => boolean;
  /** The answers that have been released and not yet confirmed, by their request's id. */
  readonly #unconfirmed = new Map<string, { run: Run; waiting: (() => void)[] }>();

  constructor(grants: Grants, config: ConfigFile, isPaired: (link: string) => boolean) {
    this.#grants = grants;
    this.#config = config;
    this.#isPaired = isPaired;
  }

  /** Gives the reason that the answer's outcome should carry. */
  save(lasting: Lasting): Reason {
    if (lasting.type === "grant") {
      const { link } = lasting.grant;
      if (link && !this.#isPaired(link)) return { code: "makerRemoved", text: lasting.covers };
      this.#grants.add(lasting.grant);
      const until = lasting.grant.scope === "always" ? "always" : "for this session";
      return { code: "grantSaved", text: `${lasting.covers} (${until})` };
    }
    try {
      this.#config.addRules(lasting.rules);
      return { code: "rulesSaved", text: lasting.covers };
    } catch (error) {
      // The denial stands even if its rule cannot be saved.
      return { code: "rulesFailed", text: messageOf(error) };
    }
  }

  markUnconfirmed(id: string, run: Run): void {
    if (!this.#unconfirmed.has(id)) this.#unconfirmed.set(id, { run, waiting: [] });
  }

  forget(id: string): void {
    for (const resolve of this.#unconfirmed.get(id)?.waiting ?? []) resolve();
    this.#unconfirmed.delete(id);
  }

  /** An agent's next call can overtake its report that it took an answer, and must not miss that answer's grant. */
  async waitFor(run: Run): Promise<void> {
    for (const answer of this.#unconfirmed.values()) {
      if (answer.run !== run) continue;
      await new Promise<void>((resolve) => {
        answer.waiting.push(resolve);
        setTimeout(resolve, WAIT_MS).unref();
      });
    }
  }
}
