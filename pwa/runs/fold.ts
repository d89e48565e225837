import type { Step } from "../../shared/step.ts";
import { counted } from "../../shared/text.ts";

export type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;
export type Call = StepOf<"call">;

/** Reads and searches that follow one another, as one row. It has the number of the first. */
export interface Fold extends Pick<Step, "number" | "at" | "child"> {
  kind: "fold";
  calls: Call[];
}

export type Row = Step | Fold;

/** A read that failed, or that someone had to decide, is news, and keeps a row of its own. */
function isRoutine(row: Row | undefined): row is Call {
  if (row?.kind !== "call" || row.decided) return false;
  return (row.type === "read" || row.type === "search") && (row.state === "succeeded" || row.state === "running");
}

export function foldSteps(steps: Step[]): Row[] {
  const rows: Row[] = [];
  for (const step of steps) {
    const last = rows.at(-1);
    const mayJoin = isRoutine(step) && last?.child === step.child;
    if (mayJoin && last?.kind === "fold") last.calls.push(step);
    else if (mayJoin && isRoutine(last)) {
      rows[rows.length - 1] = {
        kind: "fold",
        number: last.number,
        at: last.at,
        child: last.child,
        calls: [last, step],
      };
    } else rows.push(step);
  }
  return rows;
}

/** "Read 9 files, searched twice". A file that was read in several parts counts once. */
export function describeFold({ calls }: Fold): string {
  const reads = new Map(calls.filter(({ type }) => type === "read").map(({ line, files = 1 }) => [line, files]));
  const files = [...reads.values()].reduce((sum, count) => sum + count, 0);
  const searches = calls.filter(({ type }) => type === "search").length;
  const times = ["once", "twice"][searches - 1] ?? counted(searches, "time");
  if (reads.size === 0) return `Searched ${times}`;
  return `Read ${counted(files, "file")}${searches > 0 ? `, searched ${times}` : ""}`;
}
