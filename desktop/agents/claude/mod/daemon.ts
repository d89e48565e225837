import { type Method, type Params, type Results, socketPrefix } from "../../../../shared/socket.ts";
import { Caller } from "../../../client/caller.ts";
import { NoDaemonError, SaysoError } from "../../../client/error.ts";
import type { Aside } from "./aside.ts";
import type { Engine } from "./engine.ts";
import { home } from "./installed.js";

/** The longest that Claude Code lets a request last. Its end is a broken connection like any other. */
const REQUEST_MS = 600_000;

/** The most that Claude Code lets a request carry, less room for the run's report. */
const REQUEST_BYTES = 4 * 1024 * 1024 - 64 * 1024;

export function isTooLarge(request: unknown): boolean {
  return new TextEncoder().encode(JSON.stringify(request)).length > REQUEST_BYTES;
}

/** A daemon that has missed this many calls is not just restarting, and every idle session would go on polling it. */
const MISSES = 100;
const SLOW_PAUSE_MS = 2000;

/** The daemon's socket, through Claude Code's HTTP client. That cannot tell when a request was sent. */
export class Daemon extends Caller {
  readonly #engine: Engine;
  readonly #aside: Aside;
  #misses = 0;

  constructor(engine: Engine, aside: Aside) {
    super();
    this.#aside = aside;
    this.#engine = engine;
  }

  pause(milliseconds: number, { signal }: { signal?: AbortSignal }): Promise<void> {
    const wait = this.#misses > MISSES ? SLOW_PAUSE_MS : milliseconds;
    return this.#aside(() => this.#engine.clock.sleep(wait, { signal }));
  }

  /** An `ask` stays with its hook, since a request in flight is what stops the hook's time from running out. */
  protected send<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]> {
    const exchange = (): Promise<Results[M]> => this.#exchange(method, params, signal);
    return method === "ask" ? exchange() : this.#aside(exchange);
  }

  /** Only a stream can be cancelled, and it costs more. An `ask` needs no cancelling: its `settle` ends it. */
  async #post(method: Method, body: string, signal?: AbortSignal): Promise<{ ok: boolean; text: string }> {
    const url = `http://sayso${socketPrefix}${method}`;
    const init = { method: "POST", body, socketPath: home.socket, timeoutMs: REQUEST_MS };
    if (method !== "run/orders") return this.#engine.http.fetch(url, init);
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
      this.#misses += 1;
      throw new NoDaemonError();
    }
    this.#misses = 0;
    if (!ok) throw new SaysoError((reply as { error: string }).error);
    return reply as Results[M];
  }
}
