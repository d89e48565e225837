import { actions, type Outcome } from "../../../shared/outcome.ts";
import type { Decision, Request } from "../../../shared/request.ts";
import type { Ending } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Asking } from "../../client/caller.ts";

/** What an adapter names a prompt by, such as the id of the agent's own request. */
export type PromptKey = string | number;

/**
 * Gives Sayso's decision to the agent. It is called at most once, and never with `none`. If it returns an ending, the
 * prompt is settled with that. Otherwise the adapter settles it when it sees what the agent did.
 */
type Apply<Data> = (decision: Decision, prompt: WaitingPrompt<Data>) => MaybeEnding | Promise<MaybeEnding>;
// biome-ignore lint/suspicious/noConfusingVoidType: `void` lets a function with no return statement be passed.
export type MaybeEnding = Ending | undefined | void;

export interface PromptOptions<Data> {
  /** With a key, the prompt can be found in the run's `waiting` until it is settled. */
  key?: PromptKey;
  /** Whatever the adapter needs to keep with the prompt. */
  data?: Data;
  apply?: Apply<Data>;
  /** An adapter that restarts with the daemon gives a deterministic id, so that the card survives the restart. */
  cardId?: string;
}

/** The callbacks of the run that owns a prompt. */
interface Owner {
  onSettled(ending: Ending): void;
  onDeskUsed(): void;
  onError(problem: string): void;
}

/** The action that a decision stands for, for an ending that cannot say whose answer the agent took. */
export function actionOf({ kind }: Decision): Outcome["action"] | undefined {
  return kind === "none" ? undefined : actions[kind];
}

/** Whether the person wants the turn to end along with this decision. */
export function stopsTurn(decision: Decision | undefined): boolean {
  return decision?.kind === "cancel" || (decision?.kind === "deny" && decision.stop === true);
}

/** A prompt that is open both at the desk and, as a card, on the devices. The first answer wins. */
export class WaitingPrompt<Data = undefined> {
  readonly request: Request;
  readonly data: Data;
  /** Sayso's decision, from the moment that it is handed to `apply`. */
  decision: Decision | undefined;
  isSettled = false;
  /** Resolves when a decision has been applied, Sayso has none to give, or the prompt is settled. It never rejects. */
  readonly over: Promise<void>;
  readonly #owner: Owner;
  #finish = (): void => {};
  #applying: Promise<unknown> | undefined;

  constructor(request: Request, { data, apply }: PromptOptions<Data>, released: Asking["released"], owner: Owner) {
    this.request = request;
    this.data = data as Data;
    this.#owner = owner;
    this.over = new Promise((resolve) => {
      this.#finish = resolve;
    });
    released
      .then(({ decision }) => this.#apply(decision, apply))
      .catch((error) => this.#fail(error))
      .finally(this.#finish);
  }

  /** Says how the agent's wait ended. Only the first call counts, and no decision is applied after it. */
  settle(ending: Ending): void {
    if (this.isSettled) return;
    this.isSettled = true;
    this.#owner.onSettled(ending);
    this.#finish();
  }

  /** The agent's own prompt was answered. It waits for `apply`, which may find that the answer was Sayso's. */
  async answeredAtDesk(action?: Outcome["action"]): Promise<void> {
    if (this.#applying && !this.isSettled) await this.#applying;
    if (this.isSettled) return;
    this.settle({ type: "desk", action });
    this.#owner.onDeskUsed();
  }

  /** The agent stopped waiting. Like `answeredAtDesk` it waits for `apply`, so do not await it from inside `apply`. */
  async withdraw(reason: string): Promise<void> {
    if (this.#applying && !this.isSettled) await this.#applying;
    this.withdrawNow(reason);
  }

  /** If a decision was on its way, it cannot be known whether the agent took it. */
  withdrawNow(reason: string): void {
    this.settle(this.decision ? { type: "unknown", action: actionOf(this.decision) } : { type: "withdrawn", reason });
  }

  async #apply(decision: Decision, apply: Apply<Data> | undefined): Promise<void> {
    if (this.isSettled || decision.kind === "none") return;
    this.decision = decision;
    const result = apply?.(decision, this);
    const settle = (ending: MaybeEnding): void => (ending ? this.settle(ending) : undefined);
    if (!(result instanceof Promise)) return settle(result);
    this.#applying = result.then(settle, (error) => this.#fail(error));
    await this.#applying;
    this.#applying = undefined;
  }

  #fail(error: unknown): void {
    if (this.isSettled) return;
    this.#owner.onError(messageOf(error));
    this.settle({ type: "withdrawn", reason: "Sayso could not handle this request. Answer it at the desk." });
  }
}
