import type { Request } from "../../../shared/request.ts";
import type { TurnResult } from "../../../shared/step.ts";
import type { OrderReceiver } from "../../client/orders.ts";
import type { StepOptions, Steps } from "../../client/steps.ts";

/** How long an agent may go on retrying its model before the user is told. */
export const RETRYING_MS = 10_000;
/** More than a card shows of what the user asked for. */
const ASKED_LENGTH = 4000;

/** How a turn ended. The agent's last words are a step of their own. */
export interface TurnEnding extends StepOptions {
  result: TurnResult;
  /** Why it failed or stopped. */
  reason?: string;
  /** Sends no notification. A stopped turn never sends one. */
  quiet?: boolean;
}

export const STOPPED = {
  byDevice: { result: "stopped", reason: "Stopped from a device." },
  atDesk: { result: "stopped", reason: "Stopped at the desk." },
} as const;

/** The steps that tell the user of a compaction, and of a device's Switch to plan. */
export const NOTES = { compacted: "The context was compacted.", switchedToPlan: "Switched to plan mode." };

/** What the model is told, where the agent has no way of its own to say it. */
export const FOR_MODEL = {
  switchedToPlan: "The user has switched this session to plan mode. Make no more changes, and propose a plan.",
  planRejected: (feedback: string): string => `The plan was not approved. ${feedback}`,
};

interface PromptedOptions extends StepOptions {
  /** Whether someone has just typed the prompt at the desk. It is true by default. */
  atDesk?: boolean;
  /** `program` is for a prompt that no person wrote. */
  from?: "desk" | "program";
  /** The id of the order that sent it. The text cannot stand in for this, since the desk may type the same words. */
  order?: string;
}

/** What a turn needs of its run. */
interface Owner {
  steps: Steps;
  orders: OrderReceiver;
  update(changes: { asked?: string; atDesk?: boolean }): void;
  notice(key: string, notice: Request, delayMs: number): void;
  clearNotice(key: string): void;
}

/** A run's turns, from the user's prompt to the agent's last word. */
export class Turn {
  isWorking = false;
  /** Set from a Stop until the next turn begins, so that what it interrupts is not reported as stopped at the desk. */
  wasStopped = false;
  readonly #run: Owner;

  constructor(run: Owner) {
    this.#run = run;
  }

  /** The agent has a new message. If an order sent it, that order is now delivered. */
  prompted(text: string, { atDesk = true, from = "desk", order, ...step }: PromptedOptions = {}): void {
    const message = order ? this.#run.orders.seen(order) : undefined;
    const shown = message?.text ?? text;
    this.#run.steps.add({ ...step, kind: "prompt", text: shown, from, order });
    if (from === "program" && !message) return;
    this.#run.update({ asked: shown.slice(0, ASKED_LENGTH), atDesk: atDesk && !order });
  }

  /** It does nothing if a turn is already running. */
  begin(): void {
    if (this.isWorking) return;
    this.isWorking = true;
    this.wasStopped = false;
    this.#run.update({});
  }

  /** With no ending, it adds no step and sends no notification. */
  end(ending?: TurnEnding): void {
    if (ending) this.#run.steps.add({ ...ending, kind: "turnEnd" });
    this.isWorking = false;
    this.modelResponded();
    this.#run.update({});
  }

  /** The agent cannot reach its model. A notice goes out after `delayMs`, unless it responds or the turn ends. */
  retrying(notice: Request, delayMs = RETRYING_MS): void {
    this.#run.notice("retrying", notice, delayMs);
  }

  modelResponded(): void {
    this.#run.clearNotice("retrying");
  }
}
