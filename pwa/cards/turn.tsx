import type { VNode } from "preact";
import { Markdown } from "../parts/markdown.tsx";
import { Notice, Prose } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { useDraft } from "../state/drafts.ts";
import type { CardProps } from "./frame.tsx";
import { AnswerButton, Frame } from "./frame.tsx";

export function TurnCard({ answering, body: { message, failure } }: CardProps<"turn">): VNode {
  const [reply, setReply] = useDraft(answering.key, "reply", "");
  const text = reply.trim();
  const footer = (
    <>
      {answering.choice("reply") && (
        <TextField label="Reply" type="lines" placeholder="What should it do next?" value={reply} onChange={setReply} />
      )}
      <div class="buttons">
        <AnswerButton answering={answering} kind="dismiss">
          Dismiss
        </AnswerButton>
        <AnswerButton answering={answering} kind="reply" look="primary" values={{ text }} disabled={!text}>
          Send
        </AnswerButton>
      </div>
    </>
  );
  return (
    <Frame answering={answering} title={failure ? "The run has stopped" : "Your turn"} footer={footer}>
      {failure && (
        <Notice tone="danger" title="It failed">
          <Prose text={failure} />
        </Notice>
      )}
      {message && <Markdown source={message} />}
    </Frame>
  );
}
