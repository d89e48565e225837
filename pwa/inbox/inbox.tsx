import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { InBatches } from "../parts/batched.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { NotificationOffer } from "../settings/notifications.tsx";
import { keyOf, linkOf, pairedLinks, type WaitingCard, waiting } from "../state/desktops.ts";
import { route } from "../state/navigation.ts";
import { previousCard } from "../state/open-card.ts";
import { type CardStatus, cardStatus, outcomeStatus } from "../state/status.ts";
import { Notices } from "./notices.tsx";
import { Row } from "./row.tsx";
import { ConnectionStatus, PreviousCardLine, previousStatus, StatusLine, StatusPanel } from "./status.tsx";

const RECENT_LINES = 20;

/** Each value is computed separately, so that a change to one card redraws only its own row. */
function LiveRow({ entry }: { entry: WaitingCard }): VNode {
  const desktop = useComputed(() => (pairedLinks.value.length > 1 ? linkOf(entry.link)?.desktop.name : undefined));
  const isOpen = useComputed(() => route.value.screen === "card" && keyOf(route.value) === entry.key);
  const isRefused = useComputed(() => linkOf(entry.link)?.refusals.some(({ card }) => card === entry.number) ?? false);
  return <Row entry={entry} desktop={desktop.value} isOpen={isOpen.value} isRefused={isRefused.value} />;
}

function StatusList({ title, statuses }: { title: string; statuses: CardStatus[] }): VNode | null {
  if (statuses.length === 0) return null;
  return (
    <>
      <h2 class="section">{title}</h2>
      <ul class="inset">
        {statuses.map((status) => (
          <StatusLine status={status} />
        ))}
      </ul>
    </>
  );
}

export function Inbox(): VNode {
  const [links, cards, here] = [pairedLinks.value, waiting.value, route.value];
  const previous = previousStatus();
  const isPrevious = (link: string, number: number): boolean =>
    previousCard.value?.link === link && previousCard.value.number === number;
  const underWay = links.flatMap((link) =>
    link.outbox.filter(({ card }) => !isPrevious(link.id, card)).map(({ card }) => cardStatus(link, card)),
  );
  const recent = links
    .flatMap(({ id, history }) => history.map((outcome) => ({ id, outcome })))
    .filter(({ id, outcome }) => !isPrevious(id, outcome.number))
    .sort((a, b) => b.outcome.at - a.outcome.at)
    .slice(0, RECENT_LINES)
    .map(({ id, outcome }) => outcomeStatus(id, outcome));
  useEffect(() => document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" }), [here]);

  return (
    <Screen
      title={cards.length > 0 ? `${cards.length.toLocaleString("en")} waiting` : "Nothing waiting"}
      lead={links.map((link) => <ConnectionStatus key={link.id} link={link} />)}
    >
      {here.screen === "inbox" && previous && <StatusPanel status={previous} />}
      {cards.some(({ key }) => here.screen === "card" && key === keyOf(here)) && <PreviousCardLine />}
      <Notices />
      <NotificationOffer />
      {cards.length > 0 && (
        <ul class="rows">
          <InBatches
            items={cards}
            size={15}
            draw={(batch) => batch.map((entry) => <LiveRow key={entry.key} entry={entry} />)}
          />
        </ul>
      )}
      {cards.length + underWay.length + recent.length === 0 && !previous && (
        <Empty title="Ready for your first card">
          When an agent stops to ask, its card shows up here. To try one, run this at the desk:
          <code class="code">sayso run -- echo hello</code>
        </Empty>
      )}
      <StatusList title="On their way" statuses={underWay} />
      <StatusList title="Recent" statuses={recent} />
    </Screen>
  );
}
