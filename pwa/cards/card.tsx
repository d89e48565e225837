import type { VNode } from "preact";
import { lazy } from "../parts/lazy.tsx";
import { useTask } from "../parts/task.ts";
import { linkOf, type WaitingCard } from "../state/desktops.ts";
import { hasDraft } from "../state/drafts.ts";
import { useUnsaved } from "../state/hold.ts";
import { CallCard } from "./call.tsx";
import type { Answering } from "./frame.tsx";

const PlanCard = lazy(async () => (await import("./plan.tsx")).PlanCard);
const QuestionCard = lazy(async () => (await import("./question.tsx")).QuestionCard);
const FormCard = lazy(async () => (await import("./form.tsx")).FormCard);
const LinkCard = lazy(async () => (await import("./link.tsx")).LinkCard);
const TurnCard = lazy(async () => (await import("./turn.tsx")).TurnCard);

export function OpenCard({ entry }: { entry: WaitingCard }): VNode | null {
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
      task.run(async () => (await import("../state/sessions.ts")).sendAnswer(entry, { choice: id, ...values })),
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
