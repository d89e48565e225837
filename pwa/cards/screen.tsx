import type { VNode } from "preact";
import { StatusPanel } from "../inbox/status.tsx";
import { lazy } from "../parts/lazy.tsx";
import { Link } from "../parts/link.tsx";
import { useTask } from "../parts/task.ts";
import { type CardRef, keyOf, linkOf, type WaitingCard, waiting } from "../state/desktops.ts";
import { hasDraft } from "../state/drafts.ts";
import { answerOpenCard, cardRoute, previousCard } from "../state/open-card.ts";
import { type CardStatus, cardStatus } from "../state/status.ts";
import { useUnsaved } from "../state/unsaved.ts";
import { CallCard } from "./call.tsx";
import { type Answering, BackLink } from "./frame.tsx";

const PlanCard = lazy(async () => (await import("./plan.tsx")).PlanCard);
const QuestionCard = lazy(async () => (await import("./question.tsx")).QuestionCard);
const FormCard = lazy(async () => (await import("./form.tsx")).FormCard);
const LinkCard = lazy(async () => (await import("./link.tsx")).LinkCard);
const TurnCard = lazy(async () => (await import("./turn.tsx")).TurnCard);

function OpenCard({ entry }: { entry: WaitingCard }): VNode | null {
  const { key, card } = entry;
  const { body } = card;
  const link = linkOf(entry.link);
  const task = useTask();
  useUnsaved(hasDraft(key));
  if (!link) return null;

  const answering: Answering = {
    key,
    card,
    link,
    task,
    choice: (kind) => (link.desktop.may === "view" ? undefined : card.choices.find((choice) => choice.kind === kind)),
    send: ({ id }, values) =>
      task.run(async () => {
        const { sendAnswer } = await import("../state/sessions.ts");
        await answerOpenCard(entry, () => sendAnswer(entry, { choice: id, ...values }));
      }),
  };
  switch (body.kind) {
    case "command":
    case "edit":
    case "tool":
    case "notice":
      return <CallCard answering={answering} body={body} />;
    case "plan":
      return <PlanCard answering={answering} body={body} />;
    case "question":
      return <QuestionCard answering={answering} body={body} />;
    case "form":
      return <FormCard answering={answering} body={body} />;
    case "link":
      return <LinkCard answering={answering} body={body} />;
    case "turn":
      return <TurnCard answering={answering} body={body} />;
  }
}

const unpaired: CardStatus = { tone: "plain", words: ["This device is no longer paired with that desktop"] };

/**
 * A card that closed while it was open, or that was opened from an old notification. Taps and keys may still be on their
 * way to it, so this screen has no shortcuts, and nothing to tap where a card has its controls.
 */
function ClosedCard(ref: CardRef): VNode {
  const link = linkOf(ref.link);
  const status = link ? cardStatus(link, ref.number) : unpaired;
  const previous = previousCard.value;
  const line = status.line ?? (previous && keyOf(previous) === keyOf(ref) ? previous.line : undefined);
  const cards = waiting.value;
  const run = link?.history.find(({ number, action }) => number === ref.number && action === "replaced")?.run;
  const next = cards.find(({ card }) => card.renewed && card.run.id === run) ?? cards[0];
  return (
    <div class="scroll" data-no-shortcuts>
      <header class="heading">
        <div class="bar">
          <BackLink />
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
    </div>
  );
}

export function CardScreen(ref: CardRef): VNode {
  const entry = waiting.value.find(({ key }) => key === keyOf(ref));
  return entry ? <OpenCard key={entry.key} entry={entry} /> : <ClosedCard {...ref} />;
}
