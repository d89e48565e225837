import type { Decision, Request } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Ending } from "../../../shared/socket.ts";
import type { TurnResult } from "../../../shared/step.ts";
import type { OrderReceiver } from "../../client/orders.ts";
import type { StepOptions, Steps } from "../../client/steps.ts";
import type { MaybeEnding, PromptOptions, WaitingPrompt } from "./prompt.ts";

/** How long an agent may go on retrying its model before the user is told. */
export const RETRYING_MS = 10_000;
/** More than a card shows of what the user asked for. */
const ASKED_LENGTH = 4000;
const WENT_ON: Ending = { type: "withdrawn", reason: "The run went on." };

/** How a turn ended. The agent's last words are a step of their own. */
export interface TurnEnding extends StepOptions {
  result: TurnResult;
  /** Why it failed or stopped. */
  reason?: string;
  /** Pushes to no device. A stopped turn never does. */
  quiet?: boolean;
}

export interface PromptedOptions extends StepOptions {
  /** Turn it off if nobody has just typed the prompt at the desk. */
  atDesk?: boolean;
  /** `program` is for a prompt that no person wrote. */
  from?: "desk" | "program";
  /** The id of the message that carried it, if the agent gives that back. Otherwise the message is found by its text. */
  order?: string;
}

/** How a turn ended, for a person who is not at the desk. */
export interface TurnSummary {
  message: string;
  failure?: string;
  /**
   * Sends the user's next message, if the agent has a way. It may return the ending. If it does not, the reply counts
   * as taken once `prompted` is called with the same text.
   */
  reply?(text: string): MaybeEnding | Promise<MaybeEnding>;
  cardId?: string;
}

/** What a turn needs of its run. */
interface Owner {
  steps: Steps;
  orders: OrderReceiver;
  report: Readonly<RunReport>;
  update(changes: { asked?: string; atDesk?: boolean }): void;
  raise(request: Request, options: PromptOptions<undefined>): WaitingPrompt;
  notice(key: string, notice: Request, delayMs: number): void;
  clearNotice(key: string): void;
}

/** A run's turns, from the user's prompt to the agent's last word. */
export class Turn {
  isWorking = false;
  /** Set from a Stop until the next turn begins, so that what the Stop cuts short is not put down to the desk. */
  wasStopped = false;
  readonly #run: Owner;
  #finished: { card: WaitingPrompt; cardId: string | undefined } | undefined;
  #sentReply: string | undefined;

  constructor(run: Owner) {
    this.#run = run;
  }

  /** The agent has a new message. If an order carried it, that order is now delivered. */
  prompted(text: string, { atDesk = true, from = "desk", order, ...step }: PromptedOptions = {}): void {
    const message = this.#run.orders.seen(text, order);
    const shown = message?.text ?? text;
    this.#run.steps.add({ ...step, kind: "prompt", text: shown, from, order: message?.id ?? order });
    if (from === "program" && !message) return;
    const isReply = text === this.#sentReply;
    this.#sentReply = undefined;
    this.#finished?.card.settle(isReply ? { type: "resumed" } : { type: "desk", action: "replied" });
    this.#run.update({ asked: shown.slice(0, ASKED_LENGTH), atDesk: atDesk && !isReply && !message && !order });
  }

  /** The agent is at work. It may be called again during a turn. Set `promptFollows` if `prompted` may yet come. */
  begin({ promptFollows = false } = {}): void {
    if (!promptFollows && !this.#finished?.card.decision) this.#finished?.card.settle(WENT_ON);
    if (this.isWorking) return;
    this.isWorking = true;
    this.wasStopped = false;
    this.#run.update({});
  }

  /** The agent is at rest. Give no summary if nobody needs telling, as when the turn was stopped at the desk. */
  end(summary?: TurnEnding | TurnSummary): void {
    if (summary && "result" in summary) this.#run.steps.add({ ...summary, kind: "turnEnd" });
    this.isWorking = false;
    this.modelResponded();
    this.#run.update({});
    if (!summary || "result" in summary || (summary.cardId && summary.cardId === this.#finished?.cardId)) return;
    const { message, failure, reply, cardId } = summary;
    this.#finished?.card.settle(WENT_ON);
    const request: Request = { kind: "turn", message, failure, replyable: !!reply && !this.#isBypassing() };
    const card = this.#run.raise(request, { cardId, apply: (decision) => this.#reply(decision, summary) });
    this.#finished = { card, cardId };
  }

  /** The agent cannot reach its model. A notice goes out after `delayMs`, unless it responds or the turn ends. */
  retrying(notice: Request, delayMs = RETRYING_MS): void {
    this.#run.notice("retrying", notice, delayMs);
  }

  modelResponded(): void {
    this.#run.clearNotice("retrying");
  }

  #isBypassing(): boolean {
    return this.#run.report.control.mode === "bypassPermissions";
  }

  #reply(decision: Decision, { reply }: TurnSummary): MaybeEnding | Promise<MaybeEnding> {
    if (decision.kind !== "reply" || !reply) return { type: "resumed" };
    if (this.#isBypassing()) return { type: "withdrawn", reason: "The run is in bypass mode, so it takes no reply." };
    this.#sentReply = decision.text;
    return reply(decision.text);
  }
}
