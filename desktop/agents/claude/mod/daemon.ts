import { type Method, type Params, type Results, socketPrefix } from "../../../../shared/socket.ts";
import { Caller } from "../../../client/caller.ts";
import { NoDaemonError, SaysoError } from "../../../client/error.ts";
import type { Engine } from "./engine.ts";
import { home } from "./installed.js";

/** The longest that Claude Code lets a request last. After that it is sent again, like any that was cut off. */
const REQUEST_MS = 600_000;

/** The most that Claude Code lets a request carry, less room for the run's report. */
const REQUEST_BYTES = 4 * 1024 * 1024 - 64 * 1024;

export function isTooLarge(request: unknown): boolean {
  return new TextEncoder().encode(JSON.stringify(request)).length > REQUEST_BYTES;
}

/** The daemon's socket, through Claude Code's HTTP client. That client cannot tell when a request was sent. */
export class Daemon extends Caller {
  readonly #engine: Engine;
  readonly #isInteractive: boolean;

  constructor(engine: Engine, isInteractive: boolean) {
    super();
    this.#engine = engine;
    this.#isInteractive = isInteractive;
  }

  pause(milliseconds: number, { signal }: { signal?: AbortSignal }): Promise<void> {
    return this.#engine.inBackground(() => this.#engine.clock.sleep(milliseconds, { signal }));
  }

  /** An `ask` is sent from its own hook, since a request in flight keeps the hook's time from running out. */
  protected send<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]> {
    const exchange = (): Promise<Results[M]> => this.#exchange(method, params, signal);
    return method === "ask" ? exchange() : this.#engine.inBackground(exchange);
  }

  /**
   * A fetch costs less than a stream, but it cannot be cancelled, and `claude -p` waits for it before it exits. An `ask`
   * needs no cancelling, since its `settle` ends it.
   */
  async #post(method: Method, body: string, signal?: AbortSignal): Promise<{ ok: boolean; text: string }> {
    const url = `http://sayso${socketPrefix}${method}`;
    const init = { method: "POST", body, socketPath: home.socket, timeoutMs: REQUEST_MS };
    if (this.#isInteractive && method !== "run/orders") return this.#engine.http.fetch(url, init);
    const response = this.#engine.http.stream(url, init, { signal });
    let text = "";
    for await (const piece of response) text += piece.text;
    return { ok: (await response.result).ok, text };
  }

  async #exchange<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]> {
    let ok: boolean;
    let reply: unknown;
    try {
      signal?.throwIfAborted();
      const response = await this.#post(method, JSON.stringify(params), signal);
      signal?.throwIfAborted();
      ok = response.ok;
      reply = JSON.parse(response.text);
    } catch {
      signal?.throwIfAborted();
      throw new NoDaemonError();
    }
    if (!ok) throw new SaysoError((reply as { error: string }).error);
    return reply as Results[M];
  }
}
