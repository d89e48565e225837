import type { Step, StepsPage } from "../../step.ts";

// A device's copy of one run's steps. Each exported function takes a copy, and returns its next state.

export interface RunSteps extends Pick<StepsPage, "oldest" | "off" | "coverage" | "todo" | "usage"> {
  /** Numbered from `first` on, with none missing. */
  steps: Step[];
  first: number;
  /** Steps that arrived while an earlier one was still missing. Pages are cut by version, so they can leave gaps. */
  early: Step[];
  /** The copy has every change to its steps up to this version of the run. */
  version: number;
  /** The desktop's change numbers at the page that began this copy, and at the latest. */
  began: number;
  change: number;
  /** The outputs that were last looked at, each with its step's number. */
  outputs: [number, string][];
}

const KEPT_OUTPUTS = 20;

export const hasOlder = ({ first, oldest, steps }: RunSteps): boolean => steps.length > 0 && first > oldest;

/** Adds or replaces steps. It also drops those that the desktop has dropped, which bounds the copy. */
function withSteps(copy: RunSteps, changed: Step[]): RunSteps {
  const first = Math.max(copy.first, copy.oldest);
  const byNumber = new Map([...copy.steps, ...copy.early, ...changed].map((step) => [step.number, step]));
  const all = [...byNumber.values()].filter(({ number }) => number >= first).sort((a, b) => a.number - b.number);
  const contiguous = all.filter(({ number }, index) => number === first + index);
  const isCurrent = (number: number): boolean => number >= first && !changed.some((step) => step.number === number);
  const outputs = copy.outputs.filter(([number]) => isCurrent(number));
  return { ...copy, first, steps: contiguous, early: all.slice(contiguous.length), outputs };
}

/**
 * `change` is the desktop's change number when it made the page, by which a page that is late or repeated is ignored.
 * Returns nothing if an earlier page is missing.
 */
export function withPage(copy: RunSteps | undefined, page: StepsPage, change: number): RunSteps | undefined {
  if (copy && change <= copy.change) return copy;
  const { from, to, steps, oldest, off, coverage, todo, usage } = page;
  const about = { oldest, off, coverage, todo, usage, change };
  if (from === 0) {
    return { ...about, steps, first: steps[0]?.number ?? 1, early: [], version: to, began: change, outputs: [] };
  }
  if (!copy || from > copy.version) return undefined;
  return withSteps({ ...copy, ...about, version: Math.max(copy.version, to) }, steps);
}

/**
 * Adds the steps just before the copy's first, as they were at `version`. If that is older than the copy's version, the
 * copy takes it, so that the next watch brings any later changes to those steps.
 */
export function withOlder(copy: RunSteps, steps: Step[], version: number): RunSteps {
  const older = steps.filter(({ number }) => number < copy.first);
  if (older.at(-1)?.number !== copy.first - 1) return copy;
  return withSteps({ ...copy, first: copy.first - older.length, version: Math.min(copy.version, version) }, older);
}

export function withOutput(copy: RunSteps, number: number, output: string): RunSteps {
  const others = copy.outputs.filter(([other]) => other !== number);
  return { ...copy, outputs: [...others.slice(1 - KEPT_OUTPUTS), [number, output]] };
}

/** The copy with only its last steps, up to about this many characters of them. */
export function lastSteps(copy: RunSteps, characters: number): RunSteps {
  let start = copy.steps.length;
  for (let used = 0; start > 0 && used < characters; start--) used += JSON.stringify(copy.steps[start - 1]).length;
  return { ...copy, steps: copy.steps.slice(start), first: copy.first + start };
}
