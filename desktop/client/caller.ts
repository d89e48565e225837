import type { RunReport } from "../../shared/run.ts";
import type { Ending, Method, Params, Released, Results } from "../../shared/socket.ts";
import { Deadlines } from "./deadlines.ts";
import { NoDaemonError } from "./error.ts";
import { type OrderHandlers, OrderReceiver } from "./orders.ts";

/** Tries come quickly while the daemon may only be restarting, and slowly after that. */
const RETRY = { quickMs: 200, quickTries: 100, slowMs: 2000 };
const RECONNECT_MS = 1000;
/** The most endings and order results that are kept for a daemon that stays down. The oldest go first. */
const KEPT_SETTLES = 1000;

interface AskOptions {
  /** For a waiter that may itself restart, and can work out the same unguessable id again. */
  id?: string;
  signal?: AbortSignal;
  /**
   * How long a new request waits for a daemon that is down or does not respond. With the default, 0, it is tried once.
   * Once the daemon has the request, it waits through any outage.
   */
  patienceMs?: number;
  /** The steps that the daemon may not have yet. It is called for each try. */
  steps?(): Params<"ask">["steps"];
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
  readonly #unstored = new Set<() => Promise<unknown>>();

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

  ask(request: Omit<Params<"ask">, "id" | "steps">, options: AskOptions = {}): Asking {
    const { id = crypto.randomUUID(), signal, patienceMs = 0 } = options;
    const settled = new AbortController();
    const waiting = signal ? AbortSignal.any([signal, settled.signal]) : settled.signal;
    let giveUpAt = Date.now() + patienceMs;
    let released: Released | undefined;
    let neverReceived = false;

    const dropDeadline = (): void => {
      giveUpAt = Infinity;
    };
    const send = async (): Promise<Released> => {
      // A grant is stored with its card's ending, and may answer this request.
      if (this.#settling.size > 0) await this.settled();
      const params = { id, ...request, steps: options.steps?.() };
      if (giveUpAt === Infinity) return this.send("ask", params, waiting);
      return this.#deadlines.run((cancel) => this.send("ask", params, cancel, dropDeadline), waiting, dropDeadline);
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
        if (!released?.unasked && !neverReceived) await this.#settle("settle", { id, ending }, onSent);
      },
    };
  }

  /**
   * Carries out a run's orders until the signal aborts, which also keeps the run alive at the daemon. It calls `report`
   * after every outage, since the daemon may have missed reports or restarted.
   */
  watch(
    run: RunReport,
    signal: AbortSignal,
    { report, ...handlers }: OrderHandlers & { report(): unknown },
  ): OrderReceiver {
    const listener = crypto.randomUUID();
    const orders = new OrderReceiver(handlers, (id, result) => void this.#settle("order/settle", { id, result }));
    let received: string | undefined;
    const follow = async (): Promise<void> => {
      while (!signal.aborted) {
        try {
          const { id, order } = await this.send("run/orders", { run, listener, received }, signal);
          received = id;
          orders.receive(id, order);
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
    return orders;
  }

  /** Resolves once each ending and order result that is on its way has had one try. */
  settled(): Promise<unknown> {
    return Promise.all(this.#settling);
  }

  /** Resolves after one try. If that fails, it is sent again in the background. */
  async #settle<M extends Method>(method: M, params: Params<M>, onSent?: () => void): Promise<void> {
    const settling = this.#deadlines
      .run((cancel) => this.send(method, params, cancel, onSent))
      .catch(() => this.#sendUntilStored(() => this.call(method, params)));
    this.#settling.add(settling);
    await settling;
    this.#settling.delete(settling);
  }

  #sendUntilStored(send: () => Promise<unknown>): void {
    const kept = this.#unstored;
    const isResending = kept.size > 0;
    kept.add(send);
    for (const oldest of [...kept].slice(0, -KEPT_SETTLES)) kept.delete(oldest);
    if (!isResending) this.#resend().catch(() => kept.clear());
  }

  async #resend(): Promise<void> {
    for (let tries = 0; this.#unstored.size > 0; tries++) {
      await this.pause(retryDelay(tries), { ref: false });
      for (const send of this.#unstored) {
        try {
          await send();
          this.#unstored.delete(send);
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
