import type { Mode } from "../../../shared/mode.ts";
import type { Place } from "../../../shared/place.ts";
import type { RunReport, RunView } from "../../../shared/run.ts";
import { oneLine } from "../../../shared/text.ts";
import { type GatedMode, modeNow, wantedMode } from "./modes.ts";

/** What the daemon holds of one run. */
export interface Run {
  report: RunReport;
  place: Place;
  gated?: GatedMode;
  working: boolean;
  /** The change at which the turn in hand began. */
  turnBegan?: number;
  /** Cards that hold the run up. */
  waiting: number;
  /** Open connections that show that the run is alive. */
  holds: number;
  lapse?: NodeJS.Timeout;
  stops: Set<() => void>;
  /** Its last plan, if that was rejected or replaced. The next one is shown as a revision of it. */
  earlierPlan?: string;
  /** When a person last used its terminal. */
  deskUsedAt?: number;
  /** When its last turn ended, while it lives. */
  finishedAt?: number;
  at: number;
}

export const sessionOf = ({ report }: Pick<Run, "report">): string => report.session ?? report.id;

export function modeOf({ report: { control }, gated }: Run, fallback: Mode): Mode {
  return control.type === "attached" ? control.mode : modeNow(gated ?? {}, fallback);
}

export function modeLabel(run: Run, fallback: Mode): string {
  const { control } = run.report;
  return oneLine((control.type === "attached" && control.label) || modeOf(run, fallback), 80);
}

export function viewOf(run: Run, fallback: Mode): RunView {
  const mode = modeOf(run, fallback);
  const wanted = run.gated && wantedMode(run.gated, fallback);
  const busy = mode === "plan" ? "planning" : "working";
  return {
    id: run.report.id,
    agent: run.report.agent,
    project: run.place.name,
    branch: run.place.branch,
    gated: run.gated !== undefined,
    mode: modeLabel(run, fallback),
    nextMode: wanted === mode ? undefined : wanted,
    state: run.waiting > 0 ? "waiting" : run.working ? busy : "done",
    coverage: run.report.coverage.slice(0, 1000),
    stoppable: run.stops.size > 0 && run.report.orders?.includes("stop") === true && (run.working || run.waiting > 0),
    at: run.at,
  };
}
