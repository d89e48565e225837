import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { RunView } from "../../shared/run.ts";
import { storedValue } from "../store/values.ts";
import { links, reportStoreProblem, storedSignal } from "./desktops.ts";

/** For each run, the number of the last turn whose end the person has seen. */
const stored = storedValue<Record<string, number>>("readTurns", {});
const readTurns = storedSignal(stored);

const markKey = (link: DeviceLink, run: RunView): string => `${link.id}/${run.id}`;

export function isUnread(link: DeviceLink, run: RunView): boolean {
  const hasNews = run.state === "finished" || run.state === "failed";
  return hasNews && readTurns.value !== undefined && readTurns.value[markKey(link, run)] !== run.turn;
}

export function markRead(link: DeviceLink, run: RunView): void {
  const key = markKey(link, run);
  if (!run.lastTurn || readTurns.peek()?.[key] === run.turn) return;
  const listed = new Set(
    links.peek().flatMap((each) => [...each.runs, ...each.endedRuns].map((one) => markKey(each, one))),
  );
  stored
    .update((marks) => ({
      ...Object.fromEntries(Object.entries(marks).filter(([other]) => listed.has(other))),
      [key]: run.turn,
    }))
    .catch(reportStoreProblem);
}
