import { isLooser, type Mode } from "../../../shared/mode.ts";

/** The mode of a gated run. Tightening applies at once, and loosening from the next task. */
export interface GatedMode {
  /** The run's own mode. With none, it follows the global default. */
  own?: Mode;
  /** The strictest mode that the current task has been in. There is none between tasks. */
  cap?: Mode;
  /** The mode before plan mode. */
  before?: Mode;
  /** Where the global default is plan mode: the mode that an approval has led to, for the current task. */
  lifted?: Mode;
  /** A device has switched it to plan mode. That leaves its own mode as the desk set it. */
  switchedToPlan?: boolean;
  /** Whether it returns to plan mode after each approved task. */
  replan?: boolean;
  /** Whether the current task had its plan approved. */
  approved?: boolean;
}

export function wantedMode({ own, lifted, switchedToPlan }: GatedMode, fallback: Mode): Mode {
  if (switchedToPlan) return "plan";
  return own ?? (fallback === "plan" && lifted ? lifted : fallback);
}

export function modeNow(state: GatedMode, fallback: Mode): Mode {
  const wanted = wantedMode(state, fallback);
  return state.cap && isLooser(wanted, state.cap) ? state.cap : wanted;
}

export function inTask(state: GatedMode, fallback: Mode): GatedMode {
  return { ...state, cap: modeNow(state, fallback) };
}

export function withMode(state: GatedMode, mode: Mode, fallback: Mode): GatedMode {
  const now = modeNow(state, fallback);
  const next = {
    ...state,
    own: mode,
    switchedToPlan: undefined,
    before: mode === "plan" && now !== "plan" ? now : state.before,
  };
  return state.cap ? inTask({ ...next, cap: now }, fallback) : next;
}

export function afterTask(state: GatedMode, fallback: Mode): GatedMode {
  const idle = { ...state, cap: undefined, lifted: undefined, approved: undefined };
  return state.replan && state.approved ? withMode(idle, "plan", fallback) : idle;
}

/** Approving a plan is the one loosening that applies at once, since it starts the work. */
export function afterApproval(state: GatedMode, mode: Mode, fallback: Mode): GatedMode {
  if (modeNow(state, fallback) !== "plan") return { ...state, approved: true };
  if (state.switchedToPlan) return { ...state, switchedToPlan: undefined, lifted: mode, cap: mode, approved: true };
  return { ...state, own: state.own === "plan" ? mode : state.own, lifted: mode, cap: mode, approved: true };
}

/** The mode that Approve leads to. It only ever leaves plan mode, and never for bypass. */
export function modeAfterPlan(now: Mode, before: Mode | undefined, returns: boolean): Mode {
  if (now !== "plan") return now;
  return returns && before && before !== "plan" && before !== "bypassPermissions" ? before : "default";
}
