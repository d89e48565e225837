import { useState } from "preact/hooks";
import { messageOf } from "../../shared/text.ts";
import { useUnsaved } from "../state/drafts.ts";

export interface Task {
  isBusy: boolean;
  /** Why the last try failed, as a sentence for the person. */
  problem?: string;
  run(work: () => Promise<unknown>): Promise<void>;
  /** Shows a problem that did not come from `run`, or clears the last one. */
  setProblem(problem?: string): void;
}

/** Tracks the asynchronous work that a tap starts: whether it is running, and why it failed. */
export function useTask(): Task {
  const [state, setState] = useState<Pick<Task, "isBusy" | "problem">>({ isBusy: false });
  useUnsaved(state.isBusy);
  const run: Task["run"] = async (work) => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, problem: messageOf(error) });
    }
  };
  return { ...state, run, setProblem: (problem) => setState((before) => ({ ...before, problem })) };
}
