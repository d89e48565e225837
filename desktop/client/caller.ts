import type { RunOrder as Order, OrderResult } from "../../shared/order.ts";
import type { RunReport } from "../../shared/run.ts";
import type { Ending, Method, Params, Released, Results } from "../../shared/socket.ts";
import { Deadlines } from "./deadlines.ts";
import { NoDaemonError } from "./error.ts";

/** Tries come quickly while the daemon may only be restarting, and slowly after that. */
const RETRY = { quickMs: 200, quickTries: 100, slowMs: 2000 };
const RECONNECT_MS = 1000;
/** The most endings that are kept for a daemon that stays down. The oldest go first. */
const KEPT_ENDINGS = 1000;

/** A handler for each type of order that a run can carry out. */
export type OrderHandlers = { [Type in Order["type"]]?: (order: Extract<Order, { type: Type }>) => unknown };

export interface AskOptions {
  /** For a waiter that may itself restart, and can work out the same unguessable id again. */
  id?: string;
  signal?: AbortSignal;
  /**
   * How long a new request waits for a daemon that is down or does not respond. With the default, 0, it is tried once.
   * Once the daemon has the request, it waits through any outage.
   */
  patienceMs?: number;
}

/** A request in flight. Call `settle` once it is known how the request ended, even if that is before any decision. */
export interface Asking {
  released: Promise<Released>;
  /** Resolves after one try. An ending that the daemon did not store is sent again while the program runs. */
  settle(ending: Ending, onSent?: () => void): Promise<void>;
}

/** Calls the daemon over any transport. It uses nothing of Node's, so it also runs inside an agent that has none. */
export abstract class Caller {
  readonly #deadlines = new Deadlines(
    () => this.send("ping", {}),
    (milliseconds) => this.pause(milliseconds, { ref: false }),
  );
  readonly #settling = new Set<Promise<unknown>>();
  readonly #unstoredEndings = new Map<string, Ending>();

  /** With `ref` off, the wait does not keep the program alive. */
  abstract pause(milliseconds: number, options: { signal?: AbortSignal; ref: boolean }): Promise<void>;

  /**
   * One exchange, with no deadline. If it can tell, it calls `onSent` once the request is written to the socket or, for
   * an `ask`, once the daemon has read it.
   */
  protected abstract send<M extends Method>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
    onSent?: () => void,
  ): Promise<Results[M]>;

  /**
   * Throws `NoDaemonError` if the daemon is down, goes down before it replies, or does not respond. A method that is
   * safe to repeat can be given `patienceMs`, and is then tried again for that long.
   */
  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal, patienceMs = 0): Promise<Results[M]> {
    const until = Date.now() + patienceMs;
    const send = (): Promise<Results[M]> => this.#deadlines.run((cancel) => this.send(method, params, cancel), signal);
    return this.#retry(send, () => Date.now() < until, signal);
  }

  ask(request: Omit<Params<"ask">, "id">, options: AskOptions = {}): Asking {
    const { id = crypto.randomUUID(), signal, patienceMs = 0 } = options;
    const params = { id, ...request };
    const settled = new AbortController();
    const waiting = signal ? AbortSignal.any([signal, settled.signal]) : settled.signal;
    let giveUpAt = Date.now() + patienceMs;
    let released: Released | undefined;
    let neverReceived = false;

    const waitForGood = (): void => {
      giveUpAt = Infinity;
    };
    const send = async (): Promise<Released> => {
      // A grant is stored with its card's ending, and may answer this request.
      if (this.#settling.size > 0) await Promise.all(this.#settling);
      if (giveUpAt === Infinity) return this.send("ask", params, waiting);
      return this.#deadlines.run((cancel) => this.send("ask", params, cancel, waitForGood), waiting, waitForGood);
    };

    return {
      released: this.#retry(send, () => Date.now() < giveUpAt, waiting).then(
        (result) => (released = result),
        (error) => {
          neverReceived = error instanceof NoDaemonError;
          throw error;
        },
      ),
      settle: async (ending, onSent) => {
        if (!released) settled.abort();
        if (released?.unasked || neverReceived) return;
        const settling = this.#deadlines
          .run((cancel) => this.send("settle", { id, ending }, cancel, onSent))
          .catch(() => this.#keepEnding(id, ending));
        this.#settling.add(settling);
        await settling;
        this.#settling.delete(settling);
      },
    };
  }

  /**
   * Carries out a run's orders until the signal aborts, which also keeps the run alive at the daemon. It calls `report`
   * after every outage, since the daemon may have missed reports or restarted.
   */
  watch(run: RunReport, signal: AbortSignal, { report, ...handlers }: OrderHandlers & { report(): void }): void {
    const listener = crypto.randomUUID();
    const had = new Set<string>();
    let received: string | undefined;
    const follow = async (): Promise<void> => {
      while (!signal.aborted) {
        try {
          const { id, order } = await this.send("run/orders", { run, listener, received }, signal);
          received = id;
          if (had.has(id)) continue;
          had.add(id);
          await handlers[order.type]?.(order as never);
          const result: OrderResult = { state: "delivered" };
          await this.call("order/settle", { id, result });
        } catch {
          await this.pause(RECONNECT_MS, { signal, ref: false });
          report();
        }
      }
    };
    this.#deadlines.onRecovery.add(report);
    follow()
      .catch(() => {})
      .finally(() => this.#deadlines.onRecovery.delete(report));
  }

  #keepEnding(id: string, ending: Ending): void {
    const kept = this.#unstoredEndings;
    const isResending = kept.size > 0;
    kept.set(id, ending);
    for (const oldest of [...kept.keys()].slice(0, -KEPT_ENDINGS)) kept.delete(oldest);
    if (!isResending) this.#resendEndings().catch(() => kept.clear());
  }

  async #resendEndings(): Promise<void> {
    for (let tries = 0; this.#unstoredEndings.size > 0; tries++) {
      await this.pause(retryDelay(tries), { ref: false });
      for (const [id, ending] of this.#unstoredEndings) {
        try {
          await this.call("settle", { id, ending });
          this.#unstoredEndings.delete(id);
        } catch (error) {
          if (error instanceof NoDaemonError) break;
        }
      }
    }
  }

  async #retry<T>(send: () => Promise<T>, again: () => boolean, signal?: AbortSignal): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await send();
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof NoDaemonError) || !again()) throw error;
      }
      await this.pause(retryDelay(tries), { ref: true });
    }
  }
}

function retryDelay(tries: number): number {
  return tries < RETRY.quickTries ? RETRY.quickMs : RETRY.slowMs;
}
