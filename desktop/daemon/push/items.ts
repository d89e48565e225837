import type { Card } from "../../../shared/card.ts";
import { type Headline, headlineOf } from "../../../shared/link/push.ts";
import { oneLine } from "../../../shared/text.ts";
import type { Feed } from "../feed.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { PushItem } from "./timing.ts";

/** A turn that ended longer ago is not pushed, as to a device that has only now turned notifications on. */
const RECENT_TURN_MS = 60 * 60_000;

export function cardItem(card: Card): PushItem {
  const { number, raisedAt, run } = card;
  return { number, raisedAt, run: run.id, kind: "card", card, headline: () => headlineOf(card) };
}

function turnHeadline(runs: Runs, run: Run, number: number): Headline {
  const { id, title, project, branch, turn, nearestMode, orders, detail } = runs.view(run);
  const lead = run.progress.lastTurn?.result === "failed" ? "Failed" : "Finished";
  return {
    number,
    title,
    place: [project, branch].flatMap((name) => (name ? [oneLine(name, 40)] : [])).join(" · "),
    line: oneLine(detail ? `${lead}: ${detail}` : lead),
    flags: "",
    deniable: false,
    run: { id, turn, mode: nearestMode, takesReply: orders.includes("message") },
  };
}

/** All that a device should be told of: the open cards, and the turns that have just ended. */
export function pushItems(feed: Feed, runs: Runs): PushItem[] {
  const turns = runs.all().flatMap((run): PushItem[] => {
    const { lastTurn, since } = run.progress;
    const number = lastTurn?.push;
    if (number === undefined || Date.now() - since > RECENT_TURN_MS) return [];
    const kind = lastTurn?.result === "failed" ? "failed" : "finished";
    return [{ number, raisedAt: since, run: run.report.id, kind, headline: () => turnHeadline(runs, run, number) }];
  });
  return [...[...feed.cards.values()].map(({ card }) => cardItem(card)), ...turns];
}
