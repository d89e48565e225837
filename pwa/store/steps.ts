import { lastSteps, type RunSteps } from "../../shared/link/device/steps.ts";
import { keysOf, withDatabase } from "./database.ts";

/**
 * A run is stored twice, and either record can be shown without the other. `last` is small, so it is quick to read
 * and can be written as steps arrive. `all` is written when the person stops looking.
 */
export type StepsPart = "last" | "all";

const partCharacters: Record<StepsPart, number> = { last: 16_000, all: 1_000_000 };
const STORED_RUNS = 50;

export function readSteps(link: string, run: string, part: StepsPart): Promise<RunSteps | undefined> {
  return withDatabase((database) => database.get("steps", [link, run, part]));
}

/** Nothing is written for a link that has gone meanwhile. */
export async function writeSteps(link: string, run: string, part: StepsPart, copy: RunSteps): Promise<void> {
  const kept = lastSteps(copy, partCharacters[part]);
  await withDatabase(async (database) => {
    const transaction = database.transaction(["links", "steps"], "readwrite");
    const status = (await transaction.objectStore("links").get(link))?.status;
    if (status !== "paired") return;
    await Promise.all([transaction.objectStore("steps").put(kept, [link, run, part]), transaction.done]);
  });
}

/** Deletes the steps of every run of a link that is not in `runs`, and of any beyond the first `STORED_RUNS`. */
export async function keepStepsOf(link: string, runs: string[]): Promise<void> {
  await withDatabase(async (database) => {
    const { store, done } = database.transaction("steps", "readwrite");
    const keys = await store.getAllKeys(keysOf(link));
    const stored = new Set(keys.map(([, run]) => run));
    const kept = new Set(runs.filter((run) => stored.has(run)).slice(0, STORED_RUNS));
    await Promise.all([...keys.filter(([, run]) => !kept.has(run)).map((key) => store.delete(key)), done]);
  });
}
