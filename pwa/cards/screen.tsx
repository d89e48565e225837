import type { VNode } from "preact";
import { Receipt, StatusPanel } from "../inbox/status.tsx";
import { Link } from "../parts/link.tsx";
import { type CardRef, keyOf, linkOf, waiting } from "../state/desktops.ts";
import { isWide } from "../state/navigation.ts";
import { cardRoute } from "../state/open-card.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";
import { OpenCard } from "./card.tsx";
import { BackLink } from "./frame.tsx";

const unpaired: CardStatus = { tone: "plain", words: ["This device is no longer paired with that desktop"] };

/** A card that was opened after it had been answered, as from an old notification. */
function AnsweredCard({ link: id, number }: CardRef): VNode {
  const link = linkOf(id);
  const status = link ? cardStatus(link, number) : unpaired;
  // A card that is still on its way would put its Allow where this link was.
  const next = status.line && waiting.value[0];
  return (
    <>
      <div class="scroll">
        <header class="heading">
          <div class="bar">
            <BackLink />
          </div>
          <h1>{status.line ? "No longer waiting" : "Not on this device"}</h1>
        </header>
        <StatusPanel status={status} />
      </div>
      {next && (
        <footer class="footer">
          <Link to={cardRoute(next)} class="button primary">
            Next card
          </Link>
        </footer>
      )}
    </>
  );
}

export function CardScreen(place: CardRef): VNode {
  const entry = waiting.value.find(({ key }) => key === keyOf(place));
  if (!entry) return <AnsweredCard {...place} />;
  return (
    <>
      {!isWide.value && <Receipt slim />}
      <OpenCard key={entry.key} entry={entry} />
    </>
  );
}
