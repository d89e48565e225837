import { randomUUID } from "node:crypto";
import { InvalidArgumentError, Option } from "commander";
import type { Decision, Request } from "../../shared/request.ts";
import type { RunReport } from "../../shared/run.ts";
import { messageOf } from "../../shared/text.ts";
import { Client } from "../client/client.ts";
import { findHome } from "../client/home.ts";
import { ExitError, exit, interruptible } from "./exit.ts";
import { withSpinner } from "./terminal/output.ts";

const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
/** A longer timer overflows, and fires at once. */
const MAX_TIMEOUT_MS = 24 * units.d;

function readTimeout(text: string): number {
  const span = /(\d+(?:\.\d+)?|\.\d+)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|$)\s*/gy;
  const typed = text.trim().toLowerCase();
  const spans = [...typed.matchAll(span)];
  const total = spans.reduce((sum, [, count, unit = ""]) => {
    return sum + Number(count) * units[(unit === "ms" ? unit : unit.charAt(0) || "s") as keyof typeof units];
  }, 0);
  if (spans.map(([all]) => all).join("") === typed && total >= 1 && total <= MAX_TIMEOUT_MS) return Math.round(total);
  throw new InvalidArgumentError("Give a time such as 90 (seconds), 30s, 5m or 1h30m: above 0, and 24 days at most.");
}

export function timeoutOption(): Option {
  return new Option("--timeout <time>", "give up after this long: 30s, 5m, 2h; a bare number is seconds").argParser(
    readTimeout,
  );
}

export const exitStatusHelp = "Exits with 77 when refused, 75 on a time-out, and 69 when Sayso is not running.";

function refusal(decision: Decision): string {
  switch (decision.kind) {
    case "deny":
      return decision.reason ? `Denied: ${decision.reason}` : "Denied.";
    case "reject":
      return `Rejected: ${decision.feedback}`;
    case "cancel":
      return "Cancelled.";
    case "none":
      return decision.reason;
    default:
      return "Declined.";
  }
}

type DecisionOf<Kind> = Extract<Decision, { kind: Kind }>;

/** A run with a single request, for `sayso run`, `ask` and `plan`. */
export class ScriptRun {
  readonly #client: Client;
  readonly #run: RunReport;

  constructor(agent: string, coverage: string, client = new Client(findHome())) {
    this.#client = client;
    const control = { type: "attached", mode: "default" } as const;
    this.#run = { id: `script:${randomUUID()}`, agent, cwd: process.cwd(), coverage, control, single: true };
  }

  /**
   * Waits for a decision of the `wanted` kind, and hands it to `take`. The device is told that the run has resumed only
   * once `take` has returned. Any other decision is a refusal.
   */
  async ask<Kind extends Decision["kind"], Result>(
    request: Request,
    { wanted, timeout }: { wanted: Kind; timeout?: number },
    take: (decision: DecisionOf<Kind>) => Result | Promise<Result>,
  ): Promise<Result> {
    const timedOut = new AbortController();
    const giveUp = (): void => timedOut.abort(new ExitError("No answer came in time.", exit.timedOut));
    const { asking, decision } = await interruptible(async (interrupted) => {
      const signal = AbortSignal.any([interrupted, timedOut.signal]);
      const asking = this.#client.ask({ run: this.#run, request }, { signal });
      const timer = timeout && setTimeout(giveUp, timeout);
      const wait = "Waiting for an answer on your device, or in: sayso inbox";
      const { decision } = await withSpinner(wait, asking.released)
        .finally(() => clearTimeout(timer))
        .catch(async (error) => {
          await asking.settle({ type: "withdrawn", reason: messageOf(error) });
          throw error;
        });
      return { asking, decision };
    });
    if (decision.kind !== wanted) {
      await asking.settle({ type: "resumed" });
      throw new ExitError(refusal(decision), exit.refused);
    }
    try {
      const result = await take(decision as DecisionOf<Kind>);
      await asking.settle({ type: "resumed" });
      return result;
    } catch (error) {
      await asking.settle({ type: "withdrawn", reason: messageOf(error) });
      throw error;
    }
  }

  /** Shows the run as working until `work` ends, which also keeps the machine awake. */
  async working<T>(work: Promise<T>): Promise<T> {
    const done = new AbortController();
    const report = (): Promise<unknown> =>
      this.#client.call("run/report", { run: this.#run, working: true }).catch(() => {});
    this.#client.watch(this.#run, done.signal, { report });
    await report();
    return work.finally(() => done.abort());
  }

  async end(): Promise<void> {
    await this.#client.call("run/end", { id: this.#run.id }).catch(() => {});
  }
}
