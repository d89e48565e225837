import { actions, type Outcome } from "../../shared/outcome.ts";
import type { Call, Decision, Request } from "../../shared/request.ts";
import type { RunReport } from "../../shared/run.ts";
import type { Ending, Params } from "../../shared/socket.ts";
import { messageOf } from "../../shared/text.ts";
import type { Caller } from "../client/caller.ts";

/** A card that is out while the agent's own prompt is up. */
export interface Race {
  /** Sayso's decision, from the moment that it is handed to `apply`. */
  readonly decision: Decision | undefined;
  /** Resolves when Sayso has no more to say: it has decided, it has no decision, or the race was settled. */
  readonly over: Promise<unknown>;
  /** Says how the request ended. Only the first call counts, and no decision is applied after it. */
  settle(ending: Ending): void;
}

/** Tells `sayso doctor` of a message that could not be read. `problem` names fields, never their values. */
export function reportUnreadable(client: Caller, agent: string, problem: string): void {
  client.call("unreadable", { agent, problem }).catch(() => {});
}

/** The action that a decision stands for, for an ending that cannot say whose answer the agent took. */
export function actionOf({ kind }: Decision): Outcome["action"] | undefined {
  return kind === "none" ? undefined : actions[kind];
}

/** Settles a request that the run has stopped waiting for, with no sign of whether it took a decision on its way. */
export function abandon(race: Race, reason: string): void {
  race.settle(race.decision ? { type: "unknown", action: actionOf(race.decision) } : { type: "withdrawn", reason });
}

/**
 * An attached run, followed from its first message to its end. Nothing here throws or makes its caller wait, so with
 * the daemon down the agent goes on as if Sayso were not there; a daemon that comes up later is told all that is open.
 */
export class AttachedRun {
  readonly #client: Caller;
  /** Changed in place, so that a request that is sent again after a restart carries the run as it is by then. */
  readonly #run: RunReport;
  readonly #races = new Set<Race>();
  readonly #ended = new AbortController();
  readonly #dropped: AbortSignal | undefined;
  #working: boolean | undefined;
  #reported: Promise<unknown> = Promise.resolve();

  /**
   * `stop` ends the run's turn, where the agent has a way. `dropped` lets go of the run with no word to the daemon, so
   * that its cards are still there after a restart.
   */
  constructor(client: Caller, run: Omit<RunReport, "orders">, stop?: () => unknown, dropped?: AbortSignal) {
    this.#client = client;
    this.#dropped = dropped;
    this.#run = { ...run, orders: stop ? ["stop"] : [] };
    const signal = dropped ? AbortSignal.any([this.#ended.signal, dropped]) : this.#ended.signal;
    client.watch(this.#run, signal, { stop, report: () => this.report({}) });
  }

  /** Call it when a turn starts or ends, and when the mode changes. */
  report({ working, atDesk, ...changes }: Partial<RunReport> & Omit<Params<"run/report">, "run">): void {
    Object.assign(this.#run, changes);
    this.#working = working ?? this.#working;
    this.#inOrder(() => this.#client.call("run/report", { run: this.#run, working: this.#working, atDesk }));
  }

  /** Records a call that the agent denied with no prompt. */
  denied(call: Call, by: Params<"run/denied">["by"], reason: string): void {
    this.#inOrder(() => this.#client.call("run/denied", { run: this.#run, call, by, reason }));
  }

  /**
   * Raises a card. `apply` writes the agent's reply; it is called at most once, and never with `none`. An adapter that
   * restarts with the daemon gives an `id` that it can work out again.
   */
  race(request: Request, apply: (decision: Decision, race: Race) => unknown, id?: string): Race {
    const options = { patient: true, signal: this.#dropped, id };
    const asking = this.#client.ask({ run: this.#run, request }, options);
    const race = {
      decision: undefined as Decision | undefined,
      over: asking.released as Promise<unknown>,
      settle: (ending: Ending): void => {
        if (!this.#races.delete(race) || this.#dropped?.aborted) return;
        this.#reported = Promise.all([this.#reported, asking.settle(ending)]).then(() => {});
      },
    };
    this.#races.add(race);
    race.over = asking.released
      .then(({ decision }) => {
        if (!this.#races.has(race) || decision.kind === "none") return;
        race.decision = decision;
        return apply(decision, race);
      })
      .catch((error) => {
        if (!this.#races.has(race) || this.#dropped?.aborted) return;
        reportUnreadable(this.#client, this.#run.agent, messageOf(error));
        race.settle({ type: "withdrawn", reason: "Sayso could not carry this request. Answer it at the desk." });
      });
    return race;
  }

  /** Settles what is open. It resolves once the daemon has been told, or is found to be down. */
  async end(reason: string): Promise<void> {
    for (const race of this.#races) abandon(race, reason);
    this.#ended.abort();
    await this.#inOrder(() => this.#client.call("run/end", { id: this.#run.id }));
  }

  /** Each call may take its own connection, and an older report must not overtake a newer one. */
  #inOrder(send: () => Promise<unknown>): Promise<unknown> {
    this.#reported = this.#reported.then(() => this.#dropped?.aborted || send()).catch(() => {});
    return this.#reported;
  }
}
