import type { Home, Method, Params, Results, Status } from "../../shared/socket.ts";
import { Client } from "../client/client.ts";
import { findHome } from "../client/home.ts";
import { withSpinner } from "./terminal/output.ts";

/** One call to the user's daemon, with a spinner if it is slow. */
export function callDaemon<M extends Method>(
  method: M,
  params: Params<M>,
  wait = "Waiting for Sayso",
): Promise<Results[M]> {
  return withSpinner(wait, new Client(findHome()).call(method, params));
}

export function statusIfRunning(home: Home): Promise<Status | undefined> {
  return new Client(home).call("status", {}).catch(() => undefined);
}

const CHECK_MS = 500;

/** Runs `check` twice a second while `work` is pending. If it throws, `work`'s signal aborts with that error. */
export async function whileChecking<T>(
  check: () => Promise<unknown>,
  work: (signal: AbortSignal) => Promise<T>,
  stopped?: AbortSignal,
): Promise<T> {
  const failed = new AbortController();
  const timer = setInterval(() => check().catch((error) => failed.abort(error)), CHECK_MS);
  try {
    return await work(stopped ? AbortSignal.any([stopped, failed.signal]) : failed.signal);
  } finally {
    clearInterval(timer);
  }
}
