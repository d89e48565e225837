import type { VNode } from "preact";
import { Loading, lazy } from "../parts/lazy.tsx";
import { useTask } from "../parts/task.ts";
import { type CardRef, keyOf, linkOf, type WaitingCard, waiting } from "../state/desktops.ts";
import { hasDraft, useUnsaved } from "../state/drafts.ts";
import { answerOpenCard, isFetchingCard } from "../state/open-card.ts";
import { CallCard } from "./call.tsx";
import type { Answering } from "./frame.tsx";

const ClosedCard = lazy(async () => (await import("../inbox/closed-card.tsx")).ClosedCard);
const PlanCard = lazy(async () => (await import("./plan.tsx")).PlanCard);
const QuestionCard = lazy(async () => (await import("./question.tsx")).QuestionCard);
const FormCard = lazy(async () => (await import("./form.tsx")).FormCard);
const LinkCard = lazy(async () => (await import("./link.tsx")).LinkCard);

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
  }
}

export function CardScreen(ref: CardRef): VNode {
  const entry = waiting.value.find(({ key }) => key === keyOf(ref));
  if (entry) return <OpenCard key={entry.key} entry={entry} />;
  // The person may still be typing for the card that was here, so shortcuts are off.
  return (
    <div class="scroll" data-no-shortcuts>
      {isFetchingCard.value ? <Loading /> : <ClosedCard {...ref} />}
    </div>
  );
}
