import { effect } from "@preact/signals";
import { keepStepsOf } from "../store/steps.ts";
import { links, reportStoreProblem } from "./desktops.ts";

/** A run that ends is in neither list for a moment, if the two arrive apart. */
const SETTLE_MS = 2000;

/** Drops the stored steps of each run that its desktop no longer lists. */
export function pruneSteps(): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let listed: string | undefined;
  effect(() => {
    const runsByLink = links.value.map(({ id, runs, endedRuns }) => ({
      link: id,
      runs: [...runs, ...endedRuns].map((run) => run.id),
    }));
    const now = JSON.stringify(runsByLink.map(({ link, runs }) => [link, runs.toSorted()]));
    if (now === listed) return;
    listed = now;
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const { link, runs } of runsByLink) keepStepsOf(link, runs).catch(reportStoreProblem);
    }, SETTLE_MS);
  });
}
