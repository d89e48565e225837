import { constants } from "node:os";
import { NoDaemonError, SaysoError } from "../client/error.ts";

/** The first three are those of sysexits.h; the others are a shell's. */
export const exit = { noDaemon: 69, timedOut: 75, refused: 77, cannotRun: 126, notFound: 127 } as const;

export function statusFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** A failure that scripts can tell from others by the exit status. */
export class ExitError extends SaysoError {
  readonly status: number;
  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

export class Cancelled extends ExitError {
  constructor(signal: NodeJS.Signals = "SIGINT") {
    super("Cancelled.", statusFor(signal));
  }
}

export function statusOf(error: unknown): number {
  return error instanceof ExitError ? error.status : error instanceof NoDaemonError ? exit.noDaemon : 1;
}

/** Under `npm run`, one Ctrl+C comes twice: from the terminal and from npm. Only a later one ends the program outright. */
const DUPLICATE_SIGNAL_MS = 1000;

/** Until `work` ends, Ctrl+C, a closed terminal and `kill` abort its signal, so that it can clean up. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  const interrupted = new AbortController();
  const stopListening = (): void => {
    for (const signal of signals) process.off(signal, interrupt);
  };
  const interrupt = (signal: NodeJS.Signals): void => {
    interrupted.abort(new Cancelled(signal));
    setTimeout(stopListening, DUPLICATE_SIGNAL_MS).unref();
  };
  for (const signal of signals) process.on(signal, interrupt);
  try {
    return await work(interrupted.signal);
  } finally {
    if (!interrupted.signal.aborted) stopListening();
  }
}
