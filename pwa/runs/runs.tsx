import type { VNode } from "preact";
import type { RunState } from "../../shared/run.ts";
import { ConnectionStatus } from "../inbox/status.tsx";
import { Link } from "../parts/link.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks } from "../state/desktops.ts";
import { RunRow } from "./row.tsx";
import { hasFailed, type RunProps } from "./status.tsx";

const ranks: Record<RunState, number> = {
  needsYou: 0,
  working: 1,
  planning: 1,
  failed: 2,
  finished: 3,
  stopped: 3,
  idle: 4,
  ended: 5,
};

/** A row moves only when its run's state changes, and not at each step, so it stays under a finger. */
function inOrder(a: RunProps, b: RunProps): number {
  const isOffline = ({ link, run }: RunProps): number => Number(run.state !== "ended" && !!offlineReason(link));
  return isOffline(a) - isOffline(b) || ranks[a.run.state] - ranks[b.run.state] || b.run.since - a.run.since;
}

function RunList({ runs }: { runs: RunProps[] }): VNode | null {
  if (runs.length === 0) return null;
  return (
    <ul class="run-list">
      {runs.toSorted(inOrder).map(({ link, run }) => (
        <RunRow key={`${link.id}/${run.id}`} link={link} run={run} />
      ))}
    </ul>
  );
}

export function Runs(): VNode {
  const links = pairedLinks.value;
  const live = links.flatMap((link) => link.runs.map((run) => ({ link, run })));
  const ended = links.flatMap((link) => link.endedRuns.map((run) => ({ link, run })));
  return (
    <Screen
      title="Runs"
      lead={links.map((link) => <ConnectionStatus key={link.id} link={link} />)}
      action={
        links.some(({ desktop }) => desktop.may !== "view") && (
          <Link to={{ screen: "newTask" }} class="heading-link">
            <span aria-hidden="true">+</span> New task
          </Link>
        )
      }
    >
      {links.some(({ orders }) => orders.some((order) => order.folder && hasFailed(order))) && (
        <Link to={{ screen: "newTask" }} class="panel danger">
          A new task may not have started ›
        </Link>
      )}
      <RunList runs={live} />
      {live.length + ended.length === 0 && (
        <Empty title="No runs yet">
          Attach an agent at the desk, then start it as you always do:
          <code class="code">sayso attach claude</code>
        </Empty>
      )}
      {live.length === 0 && ended.length > 0 && <p class="label inset">No agent is running.</p>}
      {ended.length > 0 && <h2 class="section">Ended</h2>}
      <RunList runs={ended} />
    </Screen>
  );
}

/** Beside the list on a wide screen. */
export function NoRunOpen(): VNode {
  return <Empty title="No run is open">Pick one to see what it has done and changed, or to send it a message.</Empty>;
}
