import "../style/runs.css";
import type { VNode } from "preact";
import { useId } from "preact/hooks";
import { Link } from "../parts/link.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { pairedLinks } from "../state/desktops.ts";
import { route } from "../state/navigation.ts";
import { isUnread } from "../state/read-marks.ts";
import { ChangedFiles, isCurrent, type RunProps, runRoute, StatePill, Tests } from "./status.tsx";
import { Elapsed, when } from "./time.tsx";

function isOpen({ link, run }: RunProps): boolean {
  const here = route.value;
  return here.screen === "run" && here.link === link.id && here.run === run.id;
}

/** The card that blocks a run, its present step, its last words, or why it failed. */
function Detail({ link, run }: RunProps): VNode | null {
  if (!run.detail) return null;
  return (
    <span class="run-detail">
      <span class={run.detailIsCode ? "mono cut" : "clamp"}>{shown(run.detail)}</span>
      {run.stepSince && isCurrent(link) && (
        <span class="label">
          for <Elapsed since={run.stepSince} />
        </span>
      )}
    </span>
  );
}

/** An item for a `ul.run-list`. The link's name is the run's title, and the rest of the row is its description. */
export function RunRow({ link, run }: RunProps): VNode {
  const id = useId();
  const hasEnded = run.state === "ended";
  const desktop = pairedLinks.value.length > 1 && link.desktop.name;
  return (
    <li>
      <Link
        to={runRoute(link, run.id)}
        class={hasEnded ? "run-row ended" : "run-row"}
        current={isOpen({ link, run })}
        aria-labelledby={`${id}-title`}
        aria-describedby={`${id}-state ${id}-more`}
      >
        <span class="run-title">
          {isUnread(link, run) && <span class="unread" role="img" aria-label="Unread" />}
          <strong id={`${id}-title`} class="clamp">
            {shown(run.title)}
          </strong>
          <span id={`${id}-state`}>
            {hasEnded ? (
              <span class="label">
                {run.lastTurn === "failed" && <span class="bad">Failed · </span>}
                {dotted(run.project, desktop, when(run.since))}
              </span>
            ) : (
              <StatePill link={link} run={run} />
            )}
          </span>
        </span>
        {!hasEnded && (
          <span id={`${id}-more`} class="stack">
            <Detail link={link} run={run} />
            <span class="run-facts">
              <span>{dotted(run.project, run.branch, desktop ? `${run.agent} on ${desktop}` : run.agent)}</span>
              <Tests tests={run.tests} />
              <ChangedFiles changes={run.changes} />
            </span>
          </span>
        )}
      </Link>
    </li>
  );
}
