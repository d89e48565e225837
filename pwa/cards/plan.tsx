import { structuredPatch } from "diff";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Hunk } from "../../shared/card.ts";
import { Button } from "../parts/button.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Markdown, offsetInView } from "../parts/markdown.tsx";
import { Notice } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { useDraft } from "../state/drafts.ts";
import { Diff } from "./diff.tsx";
import { AnswerButton, BackButton, type CardProps, Frame } from "./frame.tsx";

const DIFF_TIMEOUT_MS = 200;

/** A text area turns every line ending into a line feed. */
const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Gives each unchanged line its original ending back, and each new line the ending of the line before it. */
function withOriginalEndings(edited: string, original: string): string {
  const endings = new Map<string, string[]>();
  for (const [, line = "", ending = ""] of original.matchAll(/([^\r\n]*)(\r\n?|\n)/gy)) {
    if (!endings.has(line)) endings.set(line, []);
    endings.get(line)?.push(ending);
  }
  let ending = /\r?\n/.exec(original)?.[0] ?? "\n";
  return edited.replace(/([^\n]*)\n/gy, (_, line: string) => {
    ending = endings.get(line)?.shift() ?? ending;
    return line + ending;
  });
}

function PlanDiff({ title, hunks, open }: { title: string; hunks?: Hunk[]; open?: boolean }): VNode | null {
  if (!hunks?.length) return null;
  return (
    <details class="panel file" open={open}>
      <summary class="file-name">{title}</summary>
      <Diff hunks={hunks} />
    </details>
  );
}

function EditsDiff({ original, edited }: { original: string; edited: string }): VNode {
  const hunks = useMemo(
    () => structuredPatch("", "", original, edited, "", "", { context: 1, timeout: DIFF_TIMEOUT_MS })?.hunks,
    [original, edited],
  );
  return <PlanDiff title="How it differs from the agent's plan" hunks={hunks} />;
}

/** The text on the screen is always the one that Approve sends: the person's edit for as long as there is one. */
export function PlanCard({ answering, body }: CardProps<"plan">): VNode {
  const { key, card, choice } = answering;
  const original = useMemo(() => withLineFeeds(body.plan), [body.plan]);
  const [feedback, setFeedback] = useDraft(key, "feedback", "");
  const [draft, setDraft] = useDraft<string | null>(key, "plan", null);
  const [editedOn, setEditedOn] = useDraft(key, "editedOn", card.number);
  const edited = draft !== null && draft !== original && choice("edit") ? draft : undefined;
  const [stage, setStage] = useState<"edit" | "reject" | undefined>(feedback ? "reject" : undefined);
  const [editFrom, setEditFrom] = useState(0);
  const plan = edited ?? body.plan;
  const [heading = "", name] = /^#{1,2} ([^\r\n`*_\\]{1,90})(?:\r?\n)+(?=\S)/.exec(plan) ?? [];
  const title = !name ? "Review a plan" : /\bplan\b/i.test(name) ? name : `Plan: ${name}`;
  const isEdited = edited !== undefined;

  const quote = (text: string): void => {
    setFeedback(`${feedback.trim() ? `${feedback.trimEnd()}\n\n` : ""}${text.replace(/^/gm, "> ")}\n\n`);
    setStage("reject");
  };
  const startEditing = (): void => {
    const offset = offsetInView();
    setEditFrom(offset && offset + withLineFeeds(heading).length);
    setStage("edit");
  };
  const edit = (text: string): void => {
    if (!isEdited) setEditedOn(card.number);
    setDraft(text === original ? null : text);
  };

  const back = <BackButton onPress={() => setStage(undefined)} />;
  const hint = (
    <p class="hint">
      {isEdited && <strong class="caution">Approve sends your edited plan. </strong>}
      {stage === "edit" ? "Tap Back to preview it. " : ""}
      {shown(body.leadsTo)}
    </p>
  );
  const approve = (
    <AnswerButton
      answering={answering}
      kind={isEdited ? "edit" : "approve"}
      look="primary"
      values={isEdited ? { text: withOriginalEndings(edited, body.plan) } : undefined}
    >
      Approve
    </AnswerButton>
  );

  if (stage === "edit") {
    const footer = (
      <>
        {hint}
        <div class="buttons">
          {back}
          {approve}
        </div>
      </>
    );
    return (
      <Frame answering={answering} title="Edit the plan" stage={stage} footer={footer}>
        <TextField
          label="Plan"
          type="document"
          value={edited ?? original}
          startAt={editFrom}
          onChange={edit}
          autoFocus
        />
      </Frame>
    );
  }

  const footer =
    stage === "reject" ? (
      <>
        <TextField
          label="Feedback"
          type="lines"
          placeholder="What should change? Tap a paragraph to quote it."
          help={isEdited ? "Reject sends this feedback, and not your edits." : undefined}
          value={feedback}
          onChange={setFeedback}
          autoFocus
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
        {hint}
        <div class="buttons">
          <AnswerButton answering={answering} kind="cancel" look="quiet">
            Cancel the plan
          </AnswerButton>
          {choice("edit") && (
            <Button look="quiet" keys="E" onPress={startEditing}>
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
          {approve}
        </div>
      </>
    );

  return (
    <Frame answering={answering} title={title} stage={stage ?? (isEdited ? "edited" : undefined)} footer={footer}>
      {isEdited && (
        <Notice tone="warning" title="This is your edited plan">
          {editedOn !== card.number && (
            <p>You edited an earlier version, so the agent's latest changes are not in it.</p>
          )}
          <Confirm
            verb="Discard edits"
            question="This brings back the agent's plan."
            onConfirm={async () => setDraft(null)}
          />
        </Notice>
      )}
      {isEdited ? (
        <EditsDiff original={original} edited={edited} />
      ) : (
        <PlanDiff title="What changed since the last version" hunks={body.changes} open />
      )}
      <Markdown source={plan.slice(heading.length)} onQuote={choice("reject") && quote} />
    </Frame>
  );
}
