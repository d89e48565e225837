/** A failure whose message is written for the user: what happened, and what to do next. */
export class SaysoError extends Error {
  override name = "SaysoError";
}

export class NoDaemonError extends SaysoError {
  override name = "NoDaemonError";
  constructor(message = "Sayso is not running. Start it with: sayso start") {
    super(message);
  }
}

/** The daemon's socket is open, but nothing comes back. Callers treat that like a daemon that is down. */
export class NotRespondingError extends NoDaemonError {
  constructor() {
    super(
      "Sayso is running but does not respond. If you suspended it with Ctrl+Z, run fg in its terminal. " +
        "Otherwise stop it, and start it again with: sayso start",
    );
  }
}
