import { describeOutcome } from "../../shared/outcome.ts";
import { type RunView, runStateNames } from "../../shared/run.ts";
import type { Step } from "../../shared/step.ts";
import { duration, oneLine, visible } from "../../shared/text.ts";
import { paint, printTable } from "./terminal/output.ts";

export function projectAndBranch({ project, branch }: { project: string; branch?: string }): string {
  return branch ? `${project} (${branch})` : project;
}

export function printRuns(runs: RunView[]): void {
  printTable(
    ["TITLE", "STATE", "PROJECT", "AGENT", "MODE", "RUN"],
    runs.map((run) => [
      run.title,
      `${runStateNames[run.state]} · ${duration(Date.now() - run.since)}`,
      projectAndBranch(run),
      run.agent,
      run.nextMode ? `${run.mode}, then ${run.nextMode}` : run.mode,
      run.id,
    ]),
  );
}

const verbs = { command: "$", edit: "Edit", read: "Read", search: "Search", tool: "Tool" };
const turnEnds = { finished: "The turn finished.", failed: "The turn failed.", stopped: "The turn was stopped." };

const indented = (text: string): string => visible(text).replaceAll("\n", "\n    ");

function callText(step: Extract<Step, { kind: "call" }>): string {
  const { type, line, state, exit, ms, added, removed, excerpt } = step;
  const result = [
    exit === undefined ? state : `exit ${exit}`,
    added !== undefined && `+${added} −${removed ?? 0}`,
    ms !== undefined && ms >= 1000 && `${Math.round(ms / 1000)} s`,
  ];
  const facts = paint(state === "failed" ? "red" : "dim", result.filter(Boolean).join(" · "));
  return `${verbs[type]} ${oneLine(line, 400)}  ${facts}${excerpt ? paint("dim", `\n    ${indented(excerpt)}`) : ""}`;
}

function textOf(step: Step): string {
  switch (step.kind) {
    case "prompt":
      return (
        paint("bold", `> ${indented(step.text)}`) + (step.device ? paint("dim", `  from ${oneLine(step.device)}`) : "")
      );
    case "words":
    case "note":
      return indented(step.text);
    case "call":
      return callText(step);
    case "request":
      return oneLine(step.line, 400);
    case "child":
      return `Child agent ${oneLine([step.name, step.text].filter(Boolean).join(": "))}  ${paint("dim", step.state)}`;
    case "gap":
      return paint("dim", "Some steps were missed here.");
    case "turnEnd":
      return paint("dim", `${turnEnds[step.result]} ${oneLine(step.reason ?? "", 400)}`.trim());
  }
}

/** One step for a terminal. Only its first line begins at the margin, so an agent's text cannot pass for a step. */
export function stepText(step: Step): string {
  const child = step.child ? paint("dim", `${oneLine(step.child, 40)}: `) : "";
  const decided = step.decided ? paint("dim", `\n    ${oneLine(describeOutcome(step.decided, ""))}`) : "";
  return child + textOf(step) + decided;
}
