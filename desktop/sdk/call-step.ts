import type { Steps } from "../client/steps.ts";

export interface Wait {
  /** Aborting withdraws the card, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** `reason` is for the model. `stop` means that the person wants the turn to end too. */
export interface Denial {
  allowed: false;
  reason: string;
  stop: boolean;
}

export type Verdict = { allowed: true } | Denial;

/** How a call came out. It failed if `failed` is set, or if `exit` is other than 0. */
export interface CallResult {
  exit?: number | null;
  /** Of any length: the end of it is kept. Never give a file's contents or a person's answer. */
  output?: string;
  failed?: boolean;
}

/** One call among a run's steps, from its start to its end. */
export class CallStep {
  readonly #steps: Steps;
  readonly #id: string;
  readonly #gate: (wait?: Wait) => Promise<Verdict>;

  constructor(steps: Steps, id: string, gate: (wait?: Wait) => Promise<Verdict>) {
    this.#steps = steps;
    this.#id = id;
    this.#gate = gate;
  }

  /** Puts the call to the gate, so that the step shows who allowed it. A denial ends the step. */
  async gate(wait?: Wait): Promise<Verdict> {
    try {
      const verdict = await this.#gate(wait);
      if (!verdict.allowed) this.#steps.ended(this.#id, { state: "denied" });
      return verdict;
    } catch (error) {
      this.#steps.ended(this.#id, { state: "stopped" });
      throw error;
    }
  }

  /** An `exit` of null, as Node gives for a command that a signal ended, is a failure. */
  end({ exit, output, failed = exit !== undefined && exit !== 0 }: CallResult = {}): void {
    this.#steps.ended(this.#id, { state: failed ? "failed" : "succeeded", exit: exit ?? undefined, output });
  }
}
