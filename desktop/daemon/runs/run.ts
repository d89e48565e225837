import type { Mode } from "../../../shared/mode.ts";
import type { Place } from "../../../shared/place.ts";
import type { RunReport, RunView } from "../../../shared/run.ts";
import type { CallState, TurnResult } from "../../../shared/step.ts";
import { oneLine } from "../../../shared/text.ts";
import { type GatedMode, modeNow } from "./modes.ts";

/** How a run is going. It is stored, so that it is still true after a restart. */
export interface Progress {
  /** From the prompt that began its task. The agent's own name for the session comes before it. */
  title?: string;
  working: boolean;
  /** How many turns have begun. */
  turn: number;
  /** When its turn began or ended. */
  since: number;
  /** When it last did anything. */
  at: number;
  /** How its last turn ended, until the next begins. `push` is the number under which devices are told of it. */
  lastTurn?: { id?: string; result: TurnResult; reason?: string; push?: number };
  /** The agent's last words in this turn, cut short. */
  lastWords?: string;
  lastCommand?: { line: string; state: CallState; exit?: number; at: number };
  tests?: RunView["tests"];
  changes?: RunView["changes"];
  /** The mode that it was in when a device switched it to plan mode, until it has left plan mode. */
  planOrder?: { from: Mode; hasEntered: boolean };
  /** The run that took its place in the same process. */
  continuedAs?: string;
  endedAt?: number;
}

/** What the daemon holds of one run. */
export interface Run {
  report: RunReport;
  place: Place;
  progress: Progress;
  gated?: GatedMode;
  /** The cards that block it, by number, the oldest first. */
  blockedBy: Map<number, { line: string; at: number; isCode: boolean }>;
  /** The calls and children that are under way, by step id. */
  running: Map<string, { line: string; at: number }>;
  /** The turn that a device has asked to stop. */
  stoppingTurn?: number;
  /** Its last plan, if that was rejected or replaced. The next one is shown as a revision of it. */
  earlierPlan?: string;
  /** The temporary paths that its allowed calls created. After a restart, deleting one is flagged again. */
  temporaryPaths?: string[];
  /** When a person last used its terminal. */
  deskUsedAt?: number;
  /** The secret answers that it has been given. They are held in memory alone, to keep them out of its steps. */
  secrets?: string[];
}

export const sessionOf = ({ report }: Pick<Run, "report">): string => report.session ?? report.id;

export function isBusy({ progress, blockedBy, report }: Run): boolean {
  return !progress.endedAt && (progress.working || blockedBy.size > 0 || (report.background ?? 0) > 0);
}

/** `fallback` is the mode of a gated run that has none of its own. */
export function modeOf({ report: { control }, gated }: Run, fallback: Mode): Mode {
  return control.type === "attached" ? control.mode : modeNow(gated ?? {}, fallback);
}

export function modeLabel(run: Run, fallback: Mode): string {
  const { control } = run.report;
  return oneLine((control.type === "attached" && control.label) || modeOf(run, fallback), 80);
}
