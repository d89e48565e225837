import type { RunReport } from "../../shared/run.ts";
import type { StepReport } from "../../shared/step.ts";
import type { Caller } from "./caller.ts";
import { NoDaemonError } from "./error.ts";
import { StepQueue } from "./step-queue.ts";
import { Steps } from "./steps.ts";

/** Steps that come within this time go in one report. */
const BATCH_MS = 50;

interface ReporterOptions {
  /** Whether a turn is under way, asked as each report leaves. */
  isWorking?(): boolean | undefined;
  /** Nothing more is sent once it aborts. */
  shutdown?: AbortSignal;
}

/** Sends a run's reports and steps to the daemon, in order. Nothing here throws, and a run need never wait for it. */
export class Reporter {
  readonly steps = new Steps((step) => this.#add(step));
  readonly #client: Caller;
  readonly #run: Readonly<RunReport>;
  readonly #options: ReporterOptions;
  readonly #queue = new StepQueue();
  #sending: Promise<unknown> = Promise.resolve();
  /** The report that waits for its turn. It will carry whatever has happened by then. */
  #next: { atDesk?: boolean } | undefined;
  #isBatching = false;
  #isClosed = false;

  /** `run` may be changed in place. */
  constructor(client: Caller, run: Readonly<RunReport>, options: ReporterOptions = {}) {
    this.#client = client;
    this.#run = run;
    this.#options = options;
  }

  /** For the `steps` option of `ask`, since a card shows what came just before it. */
  readonly unacknowledged = (): StepReport[] | undefined =>
    this.#queue.length > 0 ? this.#queue.nextBatch() : undefined;

  /** Sends the run as it now is, with all its waiting steps. Call it after an outage too. Resolves after one try. */
  send({ atDesk }: { atDesk?: boolean } = {}): Promise<unknown> {
    if (!this.#next) this.inOrder(() => this.#sendReports());
    this.#next = { atDesk: atDesk || this.#next?.atDesk };
    return this.#sending;
  }

  /** Each call may take its own connection, and a message must not overtake an older one, or an ending. */
  inOrder(send: () => Promise<unknown>): void {
    if (this.#isClosed) return;
    this.#sending = this.#sending
      .then(() => this.#client.settled())
      .then(() => this.#options.shutdown?.aborted || send())
      .catch(() => {});
  }

  /** Sends the last steps and ends the run. Resolves after one try. */
  close(): Promise<unknown> {
    if (this.#queue.length > 0) void this.send();
    this.inOrder(() => this.#client.call("run/end", { id: this.#run.id }));
    this.#isClosed = true;
    return this.#sending;
  }

  #add(step: StepReport): void {
    this.#queue.add(step);
    if (this.#isBatching) return;
    this.#isBatching = true;
    const send = (): void => {
      this.#isBatching = false;
      if (this.#queue.length > 0) void this.send();
    };
    this.#client.pause(BATCH_MS, { ref: false }).then(send, send);
  }

  async #sendReports(): Promise<void> {
    const { atDesk } = this.#next ?? {};
    this.#next = undefined;
    for (let isLast = false; !isLast; ) {
      const steps = this.unacknowledged();
      isLast = (steps?.length ?? 0) === this.#queue.length;
      // An earlier turn's end may be among the steps that are still to come.
      const working = isLast ? this.#options.isWorking?.() : undefined;
      try {
        await this.#client.call("run/report", { run: this.#run, working, atDesk, steps });
        this.#queue.acknowledge(steps ?? []);
      } catch (error) {
        if (!(error instanceof NoDaemonError)) this.#queue.drop(steps ?? []);
        return;
      }
    }
  }
}
