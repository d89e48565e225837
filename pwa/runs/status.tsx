import type { VNode } from "preact";
import type { DeviceLink, GivenOrder } from "../../shared/link/device/link.ts";
import { type RunState, type RunView, runStateNames } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { LineCounts } from "../cards/diff.tsx";
import type { Route } from "../route.ts";
import { since } from "../state/clock.ts";
import { connectionOf, offlineReason } from "../state/connection.ts";

// How a run is going, as its row and its screen both show it.

/** A run, and the desktop that it is on. */
export interface RunProps {
  link: DeviceLink;
  run: RunView;
}

export const runRoute = (link: DeviceLink, run: string): Route => ({ screen: "run", link: link.id, run });

/** Whether what this device knows of a desktop's runs is being kept up to date. Only then may a run look live. */
export const isCurrent = (link: DeviceLink): boolean => connectionOf(link.id) === "online";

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
  if (tests.result === "failed") return <span class="bad">✗ Tests failed{tests.editedSince && ", edited since"}</span>;
  return tests.editedSince ? <span>Tests passed, edited since</span> : <span class="good">✓ Tests passed</span>;
}

export function ChangedFiles({ changes }: Pick<RunView, "changes">): VNode | null {
  if (!changes?.files) return null;
  return (
    <span>
      {counted(changes.files, "file")} <LineCounts {...changes} />
    </span>
  );
}
