import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DeviceLink, GivenOrder } from "../../shared/link/device/link.ts";
import { type RunState, type RunView, runStateNames } from "../../shared/run.ts";
import { counted, duration } from "../../shared/text.ts";
import { LineCounts } from "../cards/diff.tsx";
import type { Route } from "../route.ts";
import { since } from "../state/clock.ts";
import { connectionOf, offlineReason } from "../state/connection.ts";
import { pairedLinks } from "../state/desktops.ts";

// A run's state, times and counts, as both its row and its screen show them.

/** A run, and the desktop that it is on. */
export interface RunProps {
  link: DeviceLink;
  run: RunView;
}

export const runRoute = (link: DeviceLink, run: string): Route => ({ screen: "run", link: link.id, run });

/** Whether what this device knows of a desktop's runs is being kept up to date. Only then may a run look live. */
export const isCurrent = (link: DeviceLink): boolean => connectionOf(link.id) === "online";

/** The desktop is named only when several are paired. */
export const agentOn = (link: DeviceLink, agent: string): string =>
  pairedLinks.value.length > 1 ? `${agent} on ${link.desktop.name}` : agent;

export const hasFailed = ({ state }: GivenOrder): boolean => state === "refused" || state === "unconfirmed";

const tones: Partial<Record<RunState, string>> = {
  needsYou: "warning",
  working: "good",
  planning: "good",
  failed: "danger",
};

const whileOffline: Partial<Record<RunState, string>> = {
  needsYou: "Needed you",
  working: "Was working",
  planning: "Was planning",
};

export function StatePill({ link, run }: RunProps): VNode {
  const past = whileOffline[run.state];
  const name = run.stopping ? "Stopping" : runStateNames[run.state];
  if (past && !isCurrent(link)) return <span class="pill">{offlineReason(link) ? past : name}</span>;
  const span = since(run.since);
  const failedAtEnd = run.state === "ended" && run.lastTurn === "failed";
  return (
    <span class={`pill ${failedAtEnd ? "danger" : (tones[run.state] ?? "")}`}>
      {failedAtEnd ? "Failed, then ended" : name}
      {span !== "now" && ` · ${span}`}
    </span>
  );
}

/** The result of the last command that ran tests. It is green only while no edit has come after it. */
export function Tests({ tests }: Pick<RunView, "tests">): VNode | null {
  if (!tests) return null;
  if (tests.result === "unknown") return <span>Tests ran, result unknown</span>;
  if (tests.result === "failed")
    return <span class="bad">✗ Tests failed{tests.editedSince && " before the last edit"}</span>;
  return tests.editedSince ? <span>Tests passed before the last edit</span> : <span class="good">✓ Tests passed</span>;
}

export function ChangeCounts({ changes }: Pick<RunView, "changes">): VNode | null {
  if (!changes?.files) return null;
  return (
    <span>
      {counted(changes.files, "file")} <LineCounts {...changes} />
    </span>
  );
}

const DAY_MS = 24 * 60 * 60_000;

/** How long a step took: "6 s", "4 min". Less than a second is not worth a mention. */
export function took(milliseconds: number | undefined): string | undefined {
  if (!milliseconds || milliseconds < 1000) return undefined;
  return milliseconds < 120_000 ? `${Math.floor(milliseconds / 1000)} s` : duration(milliseconds);
}

/** Counts the seconds of a step that is under way. */
export function Elapsed({ since }: { since: number }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <>{took(now - since) ?? "0 s"}</>;
}

// Making a format takes far longer than using one.
let clock: Intl.DateTimeFormat | undefined;

/** "11:20" for today, then "yesterday", then "3 days ago". */
export function when(time: number): string {
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY_MS);
  if (days > 0) return days === 1 ? "yesterday" : `${days} days ago`;
  clock ??= new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
  return clock.format(time);
}
