import type { OrderResult, OrderType } from "../../../shared/order.ts";
import type { Call, Decision, Request } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Params } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Caller } from "../../client/caller.ts";
import type { OrderHandlers, OrderReceiver } from "../../client/orders.ts";
import { Reporter } from "../../client/reporter.ts";
import type { Steps } from "../../client/steps.ts";
import { type PromptKey, type PromptOptions, WaitingPrompt } from "./prompt.ts";
import { NOTES, Turn } from "./turn.ts";

/** The longest that an agent's exit waits for the daemon, which notices by itself that a run has gone. */
const EXIT_MS = 500;
const IN_BYPASS: OrderResult = { state: "refused", reason: "The run is in bypass mode, so it takes no message." };

/** With only `session`, the run gets a random id, since one conversation can be open in two terminals. */
type RunDescription = Omit<RunReport, "id" | "orders"> & ({ id: string } | { id?: undefined; session: string });

export interface RunOptions {
  orders?: OrderHandlers;
  /** For an adapter inside the daemon. Once it aborts nothing is sent, so the cards are there after a restart. */
  shutdown?: AbortSignal;
}

/** Tells `sayso doctor` of a message that could not be read. `problem` names fields, never their values. */
export function reportUnreadable(client: Caller, agent: string, problem: string): void {
  client.call("unreadable", { agent, problem }).catch(() => {});
}

/**
 * All that adapters have in common: an adapter translates its agent's messages into calls of this class. Nothing here
 * throws or makes the agent wait, so with the daemon down the agent goes on as if Sayso were not there. A daemon that
 * comes up later is told all that is still open. `Data` is what the adapter keeps with each prompt that has a key.
 */
export class AttachedRun<Data = undefined> {
  /** Changed in place by `update`, so that a request that is sent again carries the run as it is by then. */
  readonly report: Readonly<RunReport>;
  readonly turn: Turn = new Turn(this);
  readonly steps: Steps;
  readonly orders: OrderReceiver;
  readonly #reporter: Reporter;
  readonly #client: Caller;
  readonly #options: RunOptions;
  readonly #open = new Set<Pick<WaitingPrompt, "withdrawNow">>();
  readonly #byKey = new Map<PromptKey, WaitingPrompt<Data>>();
  readonly #notices = new Map<string, { timer: AbortController; prompt?: WaitingPrompt }>();
  readonly #ended = new AbortController();
  #lastSent = "";
  #deniedLastCall = false;

  constructor(client: Caller, description: RunDescription, options: RunOptions = {}) {
    const { orders = {}, shutdown } = options;
    const id = description.id ?? `${description.session}:${crypto.randomUUID().slice(0, 8)}`;
    this.#client = client;
    this.#options = options;
    this.report = { ...description, id, orders: Object.keys(orders) as OrderType[] };
    this.#reporter = new Reporter(client, this.report, { isWorking: () => this.turn.isWorking, shutdown });
    this.steps = this.#reporter.steps;
    const signal = shutdown ? AbortSignal.any([this.#ended.signal, shutdown]) : this.#ended.signal;
    this.orders = client.watch(this.report, signal, {
      ...orders,
      // The desk may have changed the mode since the daemon checked it.
      message: (order) => (this.report.control.mode === "bypassPermissions" ? IN_BYPASS : orders.message?.(order)),
      stop: () => this.stop(),
      report: () => this.#sendReport(),
    });
  }

  /** The prompts that were raised with a key and are not yet settled. */
  get waiting(): ReadonlyMap<PromptKey, WaitingPrompt<Data>> {
    return this.#byKey;
  }

  /** Reports a new mode or folder, or that a person has just used the terminal. It sends nothing if nothing changed. */
  update({ atDesk, ...changes }: Partial<Omit<RunReport, "id" | "orders">> & { atDesk?: boolean }): void {
    Object.assign(this.report, changes);
    if (atDesk || this.#snapshot() !== this.#lastSent) this.#sendReport(atDesk);
  }

  /** Raises a card for something that the agent waits for. An earlier prompt with the same key is withdrawn. */
  raise(request: Request, options: PromptOptions<Data> = {}): WaitingPrompt<Data> {
    const { key } = options;
    if (key === undefined) return this.#raise(request, options);
    this.#byKey.get(key)?.withdrawNow("The agent asked again.");
    const prompt = this.#raise(request, options, () => this.#byKey.delete(key));
    this.#byKey.set(key, prompt);
    return prompt;
  }

  /** Withdraws the prompts in `waiting`, or those that `which` picks. */
  async withdraw(reason: string, which = (_prompt: WaitingPrompt<Data>): boolean => true): Promise<void> {
    await Promise.all([...this.#byKey.values()].filter(which).map((prompt) => prompt.withdraw(reason)));
  }

  /**
   * Asks about a call that the adapter itself blocks, where the agent has no prompt to fall back on. The decision
   * is `none` if the daemon is down or does not respond, or if the signal aborts.
   */
  async ask(request: Request, signal?: AbortSignal): Promise<Decision> {
    const cancel = signal ? AbortSignal.any([signal, this.#ended.signal]) : this.#ended.signal;
    const asking = this.#client.ask(
      { run: this.report, request },
      { signal: cancel, steps: this.#reporter.unacknowledged },
    );
    try {
      const { decision } = await asking.released;
      void asking.settle({ type: "resumed" });
      return decision;
    } catch (error) {
      const reason = cancel.aborted ? "The run stopped waiting." : messageOf(error);
      void asking.settle({ type: "withdrawn", reason });
      return { kind: "none", reason };
    }
  }

  /** Raises a notice of something that blocks the run, unless `clearNotice` comes within `delayMs`. */
  notice(key: string, notice: Request, delayMs: number): void {
    if (this.#notices.has(key)) return;
    const timer = new AbortController();
    this.#notices.set(key, { timer });
    const raise = (): void => {
      if (!timer.signal.aborted) this.#notices.set(key, { timer, prompt: this.#raise(notice, {}) });
    };
    this.#client.pause(delayMs, { signal: timer.signal, ref: false }).then(raise, () => {});
  }

  clearNotice(key: string): void {
    this.#notices.get(key)?.timer.abort();
    this.#notices.get(key)?.prompt?.settle({ type: "withdrawn", reason: "The run is no longer held up." });
    this.#notices.delete(key);
  }

  /** Stops the turn as the Stop order does. Call it for a decision that `stopsTurn`. */
  async stop(): Promise<OrderResult | undefined> {
    this.turn.wasStopped = true;
    return (await this.#options.orders?.stop?.({ type: "stop" })) ?? undefined;
  }

  /** Records a call that was denied with no prompt. */
  denied(call: Call, by: Params<"run/denied">["by"], reason: string): void {
    const firstInARow = !this.#deniedLastCall;
    this.#deniedLastCall = true;
    // Steps are numbered as they arrive, so the denial must not overtake those before it.
    if (call.step) this.#sendReport();
    this.#reporter.inOrder(() => this.#client.call("run/denied", { run: this.report, call, by, reason, firstInARow }));
  }

  /** A call has run, so the next denial is the first in a row. It sends nothing. */
  callRan(): void {
    this.#deniedLastCall = false;
  }

  /** How full the context is will be unknown until the model next responds. */
  compacted(): void {
    this.steps.note(NOTES.compacted);
    this.update({ context: undefined });
  }

  unreadable(problem: string): void {
    reportUnreadable(this.#client, this.report.agent, problem);
  }

  /** Check this before a wait that would delay the agent's own prompt. */
  isDaemonUp(): Promise<boolean> {
    return this.#client.call("ping", {}).then(
      () => true,
      () => false,
    );
  }

  /** Withdraws what is open. It resolves once the daemon has been told, or after half a second. */
  async end(reason: string): Promise<void> {
    for (const key of this.#notices.keys()) this.clearNotice(key);
    for (const prompt of this.#open) prompt.withdrawNow(reason);
    const closed = this.#reporter.close();
    this.#ended.abort();
    const timer = new AbortController();
    const late = this.#client.pause(EXIT_MS, { signal: timer.signal, ref: false }).catch(() => {});
    await Promise.race([closed, late]);
    timer.abort();
  }

  #raise<T>(request: Request, options: PromptOptions<T>, onSettled?: () => void): WaitingPrompt<T> {
    const { shutdown } = this.#options;
    const asking = this.#client.ask(
      { run: this.report, request },
      { id: options.cardId, signal: shutdown, patienceMs: Infinity, steps: this.#reporter.unacknowledged },
    );
    const prompt = new WaitingPrompt(request, options, asking.released, {
      onSettled: (ending) => {
        this.#open.delete(prompt);
        onSettled?.();
        if (!shutdown?.aborted) void asking.settle(ending);
      },
      onDeskUsed: () => this.update({ atDesk: true }),
      onError: (problem) => shutdown?.aborted || this.unreadable(problem),
    });
    this.#open.add(prompt);
    return prompt;
  }

  #snapshot(): string {
    return JSON.stringify([this.report, this.turn.isWorking]);
  }

  #sendReport(atDesk?: boolean): void {
    this.#lastSent = this.#snapshot();
    void this.#reporter.send({ atDesk });
  }
}
