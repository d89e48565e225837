import "../style/runs.css";
import type { VNode } from "preact";
import { Link } from "../parts/link.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { pairedLinks } from "../state/desktops.ts";
import { route } from "../state/navigation.ts";
import { isUnread } from "../state/read-marks.ts";
import {
  agentOn,
  ChangeCounts,
  Elapsed,
  hasFailed,
  isCurrent,
  type RunProps,
  runRoute,
  StatePill,
  Tests,
  when,
} from "./status.tsx";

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

/** The run's screen has the details, but the person may have left it before the order failed. */
function FailedOrder({ link, run }: RunProps): VNode | null {
  const order = link.orders.findLast((given) => given.run === run.id);
  if (!order || !hasFailed(order)) return null;
  return (
    <span class="bad">
      Your {order.type === "message" ? "message" : "last action"}{" "}
      {order.state === "refused" ? "was refused" : "may not have arrived"}
    </span>
  );
}

/** An item for a `ul.run-list`. The link's name starts with the run's title. */
export function RunRow(props: RunProps): VNode {
  const { link, run } = props;
  const hasEnded = run.state === "ended";
  const desktop = pairedLinks.value.length > 1 && link.desktop.name;
  return (
    <li>
      <Link to={runRoute(link, run.id)} class={hasEnded ? "run-row ended" : "run-row"} current={isOpen(props)}>
        <span class="run-title">
          <strong class="clamp">{shown(run.title)}</strong>
          {isUnread(link, run) && <span class="unread" role="img" aria-label="Unread" />}
          {hasEnded ? (
            <span class="label">
              {run.lastTurn === "failed" && <span class="bad">Failed · </span>}
              {dotted(run.project, desktop, when(run.since))}
            </span>
          ) : (
            <StatePill {...props} />
          )}
        </span>
        {!hasEnded && (
          <>
            <Detail {...props} />
            <span class="run-facts">
              <span>{dotted(run.project, run.branch, agentOn(link, run.agent))}</span>
            </span>
          </>
        )}
        <span class="run-facts">
          {!hasEnded && <Tests tests={run.tests} />}
          {!hasEnded && <ChangeCounts changes={run.changes} />}
          <FailedOrder {...props} />
        </span>
      </Link>
    </li>
  );
}
