import type { VNode } from "preact";
import { queueNote } from "../../shared/link/device/inbox.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { type RunView, runStateNames as states } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { ConnectionStatus, StatusLine } from "../inbox/status.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Link } from "../parts/link.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks, waiting } from "../state/desktops.ts";
import { cardRoute } from "../state/open-card.ts";
import { outcomeStatus } from "../state/status.ts";
import { store } from "../store/links.ts";

const order = Object.keys(states);

function Stop({ link, run }: { link: DeviceLink; run: RunView }): VNode | null {
  if (link.notes.some((note) => note.type === "stop" && note.run === run.id)) {
    return <p class="label">{shown(offlineReason(link))} Stop is on its way.</p>;
  }
  if (!run.orders.includes("stop") || link.desktop.may === "view") return null;
  return (
    <Confirm
      verb="Stop"
      question="This ends the agent's turn. The session stays open at the desk."
      onConfirm={() => queueNote(store, link.id, { type: "stop", run: run.id, turn: run.turn })}
    />
  );
}

function Run({ link, run }: { link: DeviceLink; run: RunView }): VNode {
  const history = link.history.filter((outcome) => outcome.run === run.id);
  const cards = waiting.value.filter((entry) => entry.link === link.id && entry.card.run.id === run.id);
  return (
    <li class="panel">
      <div class="bar">
        <h2>
          {dotted(run.project)} <span class="label">{dotted(run.branch)}</span>
        </h2>
        <span class={`pill ${run.state}`}>{states[run.state]}</span>
      </div>
      <div class="stack label">
        <p>{dotted(`${run.agent} on ${link.desktop.name}`, ago(run.at))}</p>
        <p>
          Mode: <strong>{shown(run.mode)}</strong>
          {run.nextMode && <>, and {shown(run.nextMode)} from the next task</>}
        </p>
      </div>
      <div class="folds">
        {history.length > 0 && (
          <details>
            <summary>{counted(history.length, "settled request")}</summary>
            <ul>
              {history.map((outcome) => (
                <StatusLine key={outcome.number} status={outcomeStatus(link.id, outcome)} />
              ))}
            </ul>
          </details>
        )}
      </div>
      {cards[0] && (
        <Link to={cardRoute(cards[0])} class="button">
          {link.desktop.may === "view" ? "View" : "Answer"} {counted(cards.length, "card")}
        </Link>
      )}
      <Stop link={link} run={run} />
    </li>
  );
}

export function Runs(): VNode {
  const runs = pairedLinks.value
    .flatMap((link) => link.runs.map((run) => ({ link, run })))
    .sort((a, b) => order.indexOf(a.run.state) - order.indexOf(b.run.state) || b.run.at - a.run.at);
  return (
    <Screen title="Runs" lead={pairedLinks.value.map((link) => <ConnectionStatus key={link.id} link={link} />)}>
      {runs.length === 0 ? (
        <Empty title="No runs yet">
          Attach an agent at the desk, then start it as you always do:
          <code class="code">sayso attach claude</code>
        </Empty>
      ) : (
        <ul class="rows">
          {runs.map(({ link, run }) => (
            <Run key={`${link.id}/${run.id}`} link={link} run={run} />
          ))}
        </ul>
      )}
    </Screen>
  );
}
