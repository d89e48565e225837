import type { RunReport } from "../../shared/run.ts";
import type { Ending, Method, Params, Released, Results } from "../../shared/socket.ts";
import { NoDaemonError } from "./error.ts";

const RETRY_MS = 200;
const REWATCH_MS = 1000;
const SETTLE_PATIENCE_MS = 60_000;

export interface AskOptions {
  /** For a waiter that may itself restart, and can find the same unguessable id again. */
  id?: string;
  signal?: AbortSignal;
  /** Wait for a daemon that is down at first too. One that goes down later is always waited for. */
  patient?: boolean;
}

/** A request in flight. Call `settle` once it is known how the request ended, even if that is before any decision. */
export interface Asking {
  released: Promise<Released>;
  settle(ending: Ending, onSent?: () => void): Promise<void>;
}

/** How to call the daemon, over any transport. It is free of Node, so it also runs inside an agent that has none. */
export abstract class Caller {
  /** Waits between tries. With `ref` off, the wait does not keep the program alive. */
  abstract pause(milliseconds: number, options: { signal?: AbortSignal; ref: boolean }): Promise<void>;

  /** One exchange. It calls `onSent`, where it can tell, once the daemon has the request. */
  protected abstract send<M extends Method>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
    onSent?: () => void,
  ): Promise<Results[M]>;

  /** One try. Throws `NoDaemonError` if the daemon is down, or goes down before it replies. */
  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]> {
    return this.send(method, params, signal);
  }

  /** Tries until a daemon replies or the signal aborts. Only for methods that may be repeated. */
  async insist<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]> {
    return this.#retry(() => this.send(method, params, signal), signal);
  }

  ask(params: Omit<Params<"ask">, "id">, { id = crypto.randomUUID(), signal, patient }: AskOptions = {}): Asking {
    const settled = new AbortController();
    const waiting = signal ? AbortSignal.any([signal, settled.signal]) : settled.signal;
    let reached = patient ?? false;
    let unasked = false;
    const send = (): Promise<Released> => this.send("ask", { id, ...params }, waiting, () => (reached = true));
    let isWaiting = true;
    const released = this.#retry(send, waiting, () => reached).then((result) => {
      isWaiting = false;
      unasked = result.unasked;
      return result;
    });
    const settle = async (ending: Ending, onSent?: () => void): Promise<void> => {
      if (isWaiting) settled.abort();
      if (unasked || !reached) return;
      // The wait does not keep the program alive. A daemon that never hears this says that it does not know.
      // There is no `AbortSignal.timeout` inside Claude Code.
      const deadline = Date.now() + SETTLE_PATIENCE_MS;
      const again = (): boolean => Date.now() < deadline;
      await this.send("settle", { id, ending }, undefined, onSent).catch(() => {
        this.#retry(() => this.call("settle", { id, ending }), undefined, again, false).catch(() => {});
      });
    };
    return { released, settle };
  }

  /**
   * Keeps a run alive at the daemon until the signal aborts, and calls `stop` whenever a device stops the turn. After a
   * break it calls `report`, since a daemon that has restarted knows nothing of the turn.
   */
  watch(run: RunReport, signal: AbortSignal, on: { stop?(): unknown; report(): void }): void {
    const watch = async (): Promise<void> => {
      while (!signal.aborted) {
        try {
          await this.call("run/orders", { run }, signal);
          await on.stop?.();
        } catch {
          await this.pause(REWATCH_MS, { signal, ref: false });
          on.report();
        }
      }
    };
    watch().catch(() => {});
  }

  async #retry<T>(send: () => Promise<T>, signal?: AbortSignal, again = (): boolean => true, ref = true): Promise<T> {
    for (;;) {
      try {
        return await send();
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof NoDaemonError) || !again()) throw error;
      }
      await this.pause(RETRY_MS, { ref });
    }
  }
}
