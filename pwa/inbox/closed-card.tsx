import type { VNode } from "preact";
import { BackLink, Link } from "../parts/link.tsx";
import { type CardRef, keyOf, linkOf, waiting } from "../state/desktops.ts";
import { cardRoute, previousCard } from "../state/open-card.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";
import { StatusPanel } from "./status.tsx";

const unpaired: CardStatus = { tone: "plain", words: ["This device is no longer paired with that desktop"] };

/**
 * A card that closed while it was open, or that was opened from an old notification. The person may be about to tap the
 * card's buttons, so this screen has nothing to tap in their place.
 */
export function ClosedCard(ref: CardRef): VNode {
  const link = linkOf(ref.link);
  const status = link ? cardStatus(link, ref.number) : unpaired;
  const previous = previousCard.value;
  const line = status.line ?? (previous && keyOf(previous) === keyOf(ref) ? previous.line : undefined);
  const cards = waiting.value;
  const run = link?.history.find(({ number, action }) => number === ref.number && action === "replaced")?.run;
  const next = cards.find(({ card }) => card.renewed && card.run.id === run) ?? cards[0];
  return (
    <>
      <header class="heading">
        <div class="bar">
          <BackLink to="inbox" />
          {line && next && (
            <Link to={cardRoute(next)} class="button primary">
              Next card
            </Link>
          )}
        </div>
        <h1>{line ? "No longer waiting" : "Not on this device"}</h1>
      </header>
      <StatusPanel status={{ ...status, line }} />
      {line && <p class="hint">{next ? `${cards.length} more waiting` : "Nothing waiting"}</p>}
    </>
  );
}
