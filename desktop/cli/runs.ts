import { type RunView, runStateNames } from "../../shared/run.ts";
import { duration } from "../../shared/text.ts";
import { printTable } from "./terminal/output.ts";

export function placeOf({ project, branch }: { project: string; branch?: string }): string {
  return branch ? `${project} (${branch})` : project;
}

export function printRuns(runs: RunView[]): void {
  printTable(
    ["TITLE", "STATE", "PROJECT", "AGENT", "MODE", "RUN"],
    runs.map((run) => [
      run.title,
      `${runStateNames[run.state]} · ${duration(Date.now() - run.since)}`,
      placeOf(run),
      run.agent,
      run.nextMode ? `${run.mode}, then ${run.nextMode}` : run.mode,
      run.id,
    ]),
  );
}
