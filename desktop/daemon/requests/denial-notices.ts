import { randomId } from "../../../shared/link/bytes.ts";
import { isAutoDenial, type Outcome } from "../../../shared/outcome.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { Requests } from "./requests.ts";

const DENIALS_IN_A_ROW = 3;

/** Raises a notice for a run that keeps being denied with no prompt, which nobody would otherwise see. */
export class DenialNotices {
  readonly #denials = new WeakMap<Run, Outcome[]>();
  /** The request id of each run's notice. */
  readonly #notices = new WeakMap<Run, string>();
  readonly #requests: Requests;

  constructor(runs: Runs, requests: Requests) {
    this.#requests = requests;
    requests.on("outcome", (outcome) => {
      const run = runs.find(outcome.run);
      if (run && outcome.kind !== "notice") this.#count(run, outcome);
    });
    runs.on("turnStart", (run) => this.#withdraw(run, "The run has begun a new turn."));
    runs.on("end", (run) => this.#withdraw(run, "The run has ended."));
  }

  /** For when a call has run that the daemon was not asked about. */
  restartCount(run: Run): void {
    this.#denials.delete(run);
  }

  #count(run: Run, outcome: Outcome): void {
    // An outcome with progress had a card, which the person could see, so it does not count.
    const denials = isAutoDenial(outcome) && !outcome.progress ? [...(this.#denials.get(run) ?? []), outcome] : [];
    if (this.#notices.has(run)) return;
    this.#denials.set(run, denials);
    if (denials.length < DENIALS_IN_A_ROW) return;
    const id = randomId();
    const title = `${DENIALS_IN_A_ROW} calls in a row were denied with no prompt`;
    const message = denials.map(({ line, reason }) => `${line}\n${reason ?? ""}`).join("\n\n");
    this.#notices.set(run, id);
    this.#requests
      .ask(id, { run, request: { kind: "notice", title, message, passing: true } }, new AbortController().signal)
      .then(({ unasked }) => (unasked ? undefined : this.#requests.settle(id, { type: "resumed" })))
      .catch(() => {});
  }

  #withdraw(run: Run, reason: string): void {
    const id = this.#notices.get(run);
    this.#notices.delete(run);
    this.#denials.delete(run);
    if (id) this.#requests.settle(id, { type: "withdrawn", reason }).catch(() => {});
  }
}
