import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { grouped } from "../../shared/text.ts";
import { HistoryRows, toRows } from "../history/lines.tsx";
import { InBatches } from "../parts/batched.tsx";
import { Link } from "../parts/link.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { RunRow } from "../runs/row.tsx";
import type { RunProps } from "../runs/status.tsx";
import { NotificationOffer } from "../settings/notifications.tsx";
import { keyOf, pairedLinks, waiting } from "../state/desktops.ts";
import { route } from "../state/navigation.ts";
import { previousCard } from "../state/open-card.ts";
import { isUnread } from "../state/read-marks.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";
import { Notices } from "./notices.tsx";
import { Row } from "./row.tsx";
import { ConnectionStatus, PreviousCardLine, previousStatus, StatusLine, StatusPanel } from "./status.tsx";

const RECENT_ROWS = 5;
const FINISHED_RUNS = 10;

function PendingAnswers({ statuses }: { statuses: CardStatus[] }): VNode | null {
  if (statuses.length === 0) return null;
  return (
    <>
      <h2 class="section">Answers on their way</h2>
      <ul class="inset">
        {statuses.map((status) => (
          <StatusLine status={status} />
        ))}
      </ul>
    </>
  );
}

/** The runs whose turn is over. Those that have not been read come first. */
function finishedRuns(): RunProps[] {
  const rank = ({ link, run }: RunProps): number => Number(isUnread(link, run));
  return pairedLinks.value
    .flatMap((link) => link.runs.map((run) => ({ link, run })))
    .filter(({ run: { state } }) => state === "finished" || state === "failed" || state === "stopped")
    .sort((a, b) => rank(b) - rank(a) || b.run.since - a.run.since);
}

/** Finished runs block nothing, so they do not count as waiting. */
function Finished({ runs }: { runs: RunProps[] }): VNode | null {
  if (runs.length === 0) return null;
  return (
    <>
      <h2 class="section">Finished</h2>
      <ul class="run-list">
        {runs.slice(0, FINISHED_RUNS).map(({ link, run }) => (
          <RunRow key={`${link.id}/${run.id}`} link={link} run={run} />
        ))}
      </ul>
      {runs.length > FINISHED_RUNS && (
        <Link to={{ screen: "runs" }} class="button quiet">
          {runs.length - FINISHED_RUNS} more
        </Link>
      )}
    </>
  );
}

export function Inbox(): VNode {
  const [links, cards, here] = [pairedLinks.value, waiting.value, route.value];
  const previous = previousStatus();
  const isPrevious = (link: string, number: number): boolean =>
    previousCard.value?.link === link && previousCard.value.number === number;
  const pending = links.flatMap((link) =>
    link.outbox.filter(({ card }) => !isPrevious(link.id, card)).map(({ card }) => cardStatus(link, card)),
  );
  const settled = links.flatMap((link) => link.history.map((outcome) => ({ link, outcome })));
  const recent = toRows(settled.filter(({ link, outcome }) => !isPrevious(link.id, outcome.number)));
  const finished = finishedRuns();
  useEffect(() => document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" }), [here]);

  return (
    <Screen
      title={cards.length > 0 ? `${grouped(cards.length)} waiting` : "Nothing waiting"}
      lead={links.map((link) => <ConnectionStatus key={link.id} link={link} />)}
      action={
        <Link to={{ screen: "history" }} class="heading-link" current={here.screen === "history"}>
          History
        </Link>
      }
    >
      {here.screen === "inbox" && previous && <StatusPanel status={previous} />}
      {cards.some(({ key }) => here.screen === "card" && key === keyOf(here)) && <PreviousCardLine />}
      <Notices />
      {cards.length > 0 && (
        <ul class="rows">
          <InBatches
            items={cards}
            size={15}
            draw={(batch) => batch.map((entry) => <Row key={entry.key} entry={entry} />)}
          />
        </ul>
      )}
      <NotificationOffer />
      {cards.length + pending.length + finished.length + recent.length === 0 && !previous && (
        <Empty title="Ready for your first card">
          When an agent asks for something, a card shows up here. To try one, run this at the desk:
          <code class="code">sayso run -- echo hello</code>
        </Empty>
      )}
      <PendingAnswers statuses={pending} />
      <Finished runs={finished} />
      {recent.length > 0 && (
        <>
          <h2 class="section">Recent</h2>
          <HistoryRows rows={recent.slice(0, RECENT_ROWS)} />
        </>
      )}
    </Screen>
  );
}
