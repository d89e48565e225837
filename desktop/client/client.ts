import { Agent, type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../../shared/limits.ts";
import { type Home, type Method, type Params, type Results, socketPrefix } from "../../shared/socket.ts";
import { Caller } from "./caller.ts";
import { NoDaemonError, SaysoError } from "./error.ts";

/** Calls the daemon with Node's HTTP client. */
export class Client extends Caller {
  readonly #socketPath: string;
  readonly #agent = new Agent({ keepAlive: true });

  constructor(home: Pick<Home, "socket">) {
    super();
    this.#socketPath = home.socket;
  }

  pause(milliseconds: number, options: { signal?: AbortSignal; ref: boolean }): Promise<void> {
    return sleep(milliseconds, undefined, options);
  }

  protected async send<M extends Method>(
    method: M,
    params: Params<M>,
    signal?: AbortSignal,
    onSent?: () => void,
  ): Promise<Results[M]> {
    const body = Buffer.from(JSON.stringify(params));
    if (body.length > limits.socketBytes) throw new SaysoError("The request is over the limit of 16 MiB.");
    let response: IncomingMessage;
    let reply: unknown;
    try {
      response = await new Promise((resolve, reject) => {
        const options = { socketPath: this.#socketPath, agent: this.#agent, method: "POST", signal };
        const awaitsReceipt = method === "ask" && onSent !== undefined;
        const headers = awaitsReceipt ? { prefer: "processing" } : {};
        request({ ...options, headers, path: socketPrefix + method }, resolve)
          .on("information", () => onSent?.())
          .on("error", reject)
          // These two can wait for as long as the program runs, and must not keep it alive.
          .on("socket", (socket) => (method === "run/orders" || method === "ping") && socket.unref())
          .end(body, awaitsReceipt ? undefined : onSent);
      });
      reply = await json(response);
    } catch {
      signal?.throwIfAborted();
      throw new NoDaemonError();
    }
    if (response.statusCode !== 200) throw new SaysoError((reply as { error: string }).error);
    return reply as Results[M];
  }
}
