import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../parts/button.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Quote } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { useDraft } from "../state/drafts.ts";
import { Diff } from "./diff.tsx";
import type { CardProps } from "./frame.tsx";
import { AnswerButton, BackButton, Frame } from "./frame.tsx";

export function PlanCard({ answering, body }: CardProps<"plan">): VNode {
  const { key, card, choice } = answering;
  const [feedback, setFeedback] = useDraft(key, "feedback", "");
  const [edited, setEdited] = useDraft(key, "plan", body.plan);
  const isEdited = edited !== body.plan;
  const [stage, setStage] = useState<"edit" | "reject" | undefined>(
    isEdited ? "edit" : feedback ? "reject" : undefined,
  );
  const back = <BackButton onPress={() => setStage(undefined)} />;
  const [heading = "", title = "Review a plan"] = /^#{1,2} ([^\n`*_\\]{1,90})\n+(?=\S)/.exec(body.plan) ?? [];

  const quote = (text: string): void => {
    const quoted = text.replace(/\s+/g, " ");
    setFeedback(`${feedback.trim() ? `${feedback.trimEnd()}\n\n` : ""}> ${quoted}\n`);
    setStage("reject");
  };

  const footer =
    stage === "edit" ? (
      <>
        <p class="hint">{shown(body.leadsTo)}</p>
        <div class="buttons">
          {back}
          <AnswerButton
            answering={answering}
            kind={isEdited ? "edit" : "approve"}
            look="primary"
            values={isEdited ? { text: edited } : undefined}
          >
            Approve
          </AnswerButton>
        </div>
      </>
    ) : stage === "reject" ? (
      <>
        <TextField
          label="Feedback"
          type="lines"
          placeholder="What should change? Tap a paragraph to quote it."
          value={feedback}
          onChange={setFeedback}
          eager
        />
        <div class="buttons">
          {back}
          <AnswerButton
            answering={answering}
            kind="reject"
            look="danger"
            values={{ text: feedback.trim() || undefined }}
          >
            Reject
          </AnswerButton>
        </div>
      </>
    ) : (
      <>
        <p class="hint">
          {isEdited ? "This is the plan without your edits. " : ""}
          {shown(body.leadsTo)}
        </p>
        <div class="buttons">
          <AnswerButton answering={answering} kind="cancel" look="quiet">
            Cancel
          </AnswerButton>
          {choice("edit") && (
            <Button look="quiet" keys="E" onPress={() => setStage("edit")}>
              Edit
            </Button>
          )}
        </div>
        <div class="buttons">
          {choice("reject") && (
            <Button keys="D" onPress={() => setStage("reject")}>
              Reject
            </Button>
          )}
          <AnswerButton answering={answering} kind="approve" look="primary">
            Approve
          </AnswerButton>
        </div>
      </>
    );

  return (
    <Frame answering={answering} title={stage === "edit" ? "Edit the plan" : title} stage={stage} footer={footer}>
      {stage === "edit" ? (
        <TextField label="Plan" type="document" value={edited} onChange={setEdited} eager />
      ) : (
        <>
          {body.changes && body.changes.length > 0 && (
            <details class="panel file" open>
              <summary>What changed since the last version</summary>
              <Diff hunks={body.changes} />
            </details>
          )}
          <Markdown source={body.plan.slice(heading.length)} onQuote={choice("reject") && quote} />
          <Quote label="The agent says" text={card.says} />
        </>
      )}
    </Frame>
  );
}
