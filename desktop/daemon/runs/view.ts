import type { Mode } from "../../../shared/mode.ts";
import type { OrderType } from "../../../shared/order.ts";
import type { RunView } from "../../../shared/run.ts";
import { counted, firstLine, oneLine } from "../../../shared/text.ts";
import { wantedMode } from "./modes.ts";
import { isBusy, modeLabel, modeOf, type Run, sessionOf } from "./run.ts";

type Status = Pick<RunView, "state" | "since" | "detail" | "detailIsCode" | "stepSince">;

function idleStatus({ progress: { lastTurn, lastWords, since } }: Run): Status {
  if (!lastTurn) return { state: "idle", since };
  const words = lastWords && firstLine(lastWords);
  return { state: lastTurn.result, since, detail: lastTurn.result === "finished" ? words : lastTurn.reason };
}

function statusOf(run: Run, mode: Mode): Status {
  const { endedAt, working, since, lastWords } = run.progress;
  if (endedAt) return { ...idleStatus(run), state: "ended", since: endedAt };
  const [card] = run.blockedBy.values();
  if (card) return { state: "needsYou", since: card.at, detail: card.line, detailIsCode: card.isCode };
  if (!isBusy(run)) return idleStatus(run);
  const state = mode === "plan" ? "planning" : "working";
  const step = [...run.running.values()].at(-1);
  if (step) return { state, since, detail: step.line, detailIsCode: true, stepSince: step.at };
  const jobs = working ? undefined : `${counted(run.report.background ?? 0, "background job")} running`;
  return { state, since, detail: [jobs, lastWords && firstLine(lastWords)].filter(Boolean).join(" · ") || undefined };
}

/** Sayso itself keeps a gated run's mode, so `plan` needs no support from the run's program. */
export function supportedOrders({ report: { orders = [] }, gated }: Run): OrderType[] {
  return [...new Set<OrderType>(gated ? [...orders, "plan"] : orders)];
}

/** The orders that the run would take at this moment. */
export function ordersOf(run: Run, mode: Mode): OrderType[] {
  const { endedAt, working } = run.progress;
  const midTurn = working || run.blockedBy.size > 0;
  const fits: Record<OrderType, boolean> = {
    message: mode !== "bypassPermissions" && !run.report.whyNoMessage,
    stop: isBusy(run),
    plan: mode !== "plan",
    compact: !midTurn,
    freshContext: !midTurn,
    dismiss: !midTurn,
  };
  return endedAt ? [] : supportedOrders(run).filter((type) => fits[type]);
}

export function viewOf(run: Run, title: string, fallback: Mode): RunView {
  const { report, place, progress, gated } = run;
  const mode = modeOf(run, fallback);
  const wanted = gated && wantedMode(gated, fallback);
  const { detail, ...status } = statusOf(run, mode);
  return {
    id: report.id,
    session: sessionOf(run),
    title,
    agent: report.agent,
    project: place.name,
    branch: place.branch,
    gated: gated !== undefined,
    mode: modeLabel(run, fallback),
    nearestMode: mode,
    nextMode: wanted === mode ? undefined : wanted,
    ...status,
    detail: detail && oneLine(detail),
    lastTurn: progress.lastTurn?.result,
    turn: progress.turn,
    stopping: (isBusy(run) && run.stoppingTurn === progress.turn) || undefined,
    tests: progress.tests,
    changes: progress.changes,
    context: report.context,
    orders: ordersOf(run, mode),
    whyNoMessage: report.whyNoMessage && oneLine(report.whyNoMessage, 300),
    continuedAs: progress.continuedAs,
    at: progress.at,
  };
}
