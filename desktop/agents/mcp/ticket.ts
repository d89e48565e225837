import type { Decision, Request } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Ending } from "../../../shared/socket.ts";
import type { Asking, Caller } from "../../client/caller.ts";
import { digestOf } from "../file.ts";

/** How long a card stays open between calls. A model that has not called again by then has moved on. */
const ABANDONED_MS = 5 * 60_000;

/** The same request has the same ticket, so a call that is repeated after a time-out finds its card. */
export function ticketFor(request: Request): string {
  return digestOf(request, 12);
}

/** A card that may outlast the tool call that raised it. */
export class Ticket {
  readonly request: Request;
  readonly #asking: Asking;
  readonly #onClose: () => void;
  #callers = 0;
  #abandonTimer: NodeJS.Timeout | undefined;
  #closed: Promise<void> | undefined;

  constructor(client: Caller, run: RunReport, request: Request, onClose: () => void) {
    this.request = request;
    this.#asking = client.ask({ run, request });
    this.#onClose = onClose;
  }

  get isAwaited(): boolean {
    return this.#callers > 0;
  }

  /** Resolves to the decision, or to nothing if the signal aborts first. */
  async wait(signal: AbortSignal): Promise<Decision | undefined> {
    clearTimeout(this.#abandonTimer);
    this.#callers++;
    const aborted = new Promise<undefined>((resolve) => {
      if (signal.aborted) resolve(undefined);
      signal.addEventListener("abort", () => resolve(undefined));
    });
    try {
      return (await Promise.race([aborted, this.#asking.released]))?.decision;
    } finally {
      if (--this.#callers === 0 && !this.#closed) {
        this.#abandonTimer = setTimeout(
          () => this.withdraw("The agent did not come back for the answer."),
          ABANDONED_MS,
        ).unref();
      }
    }
  }

  withdraw(reason: string): Promise<void> {
    return this.close({ type: "withdrawn", reason });
  }

  close(ending: Ending): Promise<void> {
    clearTimeout(this.#abandonTimer);
    if (!this.#closed) this.#onClose();
    this.#closed ??= this.#asking.settle(ending);
    return this.#closed;
  }
}
