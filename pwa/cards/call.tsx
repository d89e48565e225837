import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Choice } from "../../shared/card.ts";
import { alsoAllowed } from "../../shared/choice-names.ts";
import { counted } from "../../shared/text.ts";
import { Button, GuardedButton } from "../parts/button.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { waiting } from "../state/desktops.ts";
import { hasDraft, useDraft } from "../state/drafts.ts";
import { CallBody } from "./call-body.tsx";
import { AnswerButton, type Answering, BackButton, type CardProps, Frame } from "./frame.tsx";

type Props = CardProps<"command" | "edit" | "tool" | "notice">;

const fileTitles = { added: "Create a file", changed: "Edit a file", deleted: "Delete a file" };

function titleOf(body: Props["body"]): string {
  switch (body.kind) {
    case "command":
      return "Run a command";
    case "edit": {
      const [file, another] = body.files;
      return file && !another ? fileTitles[file.status] : `Edit ${counted(body.files.length, "file")}`;
    }
    case "tool":
      return body.url ? "Fetch a page" : "Use a tool";
    case "notice":
      return body.title;
  }
}

function GrantButton({ answering, grant }: { answering: Answering; grant: Choice }): VNode {
  const { card, link, task, send } = answering;
  // The list is fixed when it appears, so it cannot grow or move under a finger. A card that the person has begun to
  // deny is left out.
  const [also] = useState(() => {
    const others = waiting.peek().filter((other) => other.link === link.id && !hasDraft(other.key));
    const cards = others.map((other) => other.card);
    return alsoAllowed(card, grant, cards);
  });
  const values = also.length > 0 ? { also: also.map(({ number }) => number) } : undefined;
  return (
    <GuardedButton look="choice" disabled={task.isBusy} onPress={() => send(grant, values)}>
      {shown(grant.covers)}
      {values && <span class="label caution">Also allows {counted(also.length, "waiting card")}:</span>}
      {also.map(({ body, line }) => (
        <span class="code">{shown(body.kind === "command" ? body.command : line)}</span>
      ))}
    </GuardedButton>
  );
}

/** With more grants than this, only the first of each scope shows until the person asks for the rest. */
const UNFOLDED_GRANTS = 3;

/** The desktop puts first the grant that most people want. */
function Grants({ answering, onMore }: { answering: Answering; onMore?(): void }): VNode {
  const { card } = answering;
  const all = card.choices.filter(({ kind }) => kind === "grant");
  const scopes = [...new Set(all.map(({ scope }) => scope))];
  const isFolded = onMore && all.length > UNFOLDED_GRANTS;
  return (
    <>
      {scopes.map((scope) => (
        <fieldset key={scope} class="grants">
          <legend class="label">
            {shown(scope === "always" ? `Always allow in ${card.run.project}` : "Allow for this session")}
          </legend>
          {all
            .filter((grant) => grant.scope === scope)
            .slice(0, isFolded ? 1 : undefined)
            .map((grant) => (
              <GrantButton key={grant.id} answering={answering} grant={grant} />
            ))}
        </fieldset>
      ))}
      {isFolded && (
        <Button look="quiet" onPress={onMore}>
          {counted(all.length - scopes.length, "other grant")}…
        </Button>
      )}
    </>
  );
}

/** The denials that do more than refuse this one call. Each says what else it does. */
function OtherDenials({ answering, text }: { answering: Answering; text: string | undefined }): VNode {
  const { card, task, send } = answering;
  const button = (choice: Choice, label: string, effect: string): VNode => (
    <div key={choice.id} class="explained">
      <GuardedButton describedBy={`about-${choice.id}`} disabled={task.isBusy} onPress={() => send(choice, { text })}>
        {label}
      </GuardedButton>
      <p id={`about-${choice.id}`} class="label">
        {shown(effect)}
      </p>
    </div>
  );
  const buttons = card.choices.map((choice) => {
    if (choice.kind === "denyAndStop") return button(choice, "Deny and stop", "Also stops the agent.");
    return (
      choice.kind === "denyAlways" &&
      button(choice, "Always deny", `${choice.covers}. You can undo this only at the desk.`)
    );
  });
  return <>{buttons}</>;
}

/** The card for a command, an edit or a tool call. It also shows a notice, which can only be denied or dismissed. */
export function CallCard({ answering, body }: Props): VNode {
  const { key, card, choice } = answering;
  const [reason, setReason] = useDraft(key, "reason", "");
  const [stage, setStage] = useState<"deny" | "grant" | "allGrants" | undefined>(reason ? "deny" : undefined);
  const back = <BackButton onPress={() => setStage(undefined)} />;
  const text = reason.trim() || undefined;

  const footer =
    stage === "deny" ? (
      <>
        <TextField
          label="Reason"
          type="lines"
          placeholder="Optional. The agent will read it."
          value={reason}
          onChange={setReason}
          autoFocus
        />
        <OtherDenials answering={answering} text={text} />
        <div class="buttons">
          {back}
          <AnswerButton answering={answering} kind="deny" look="danger" values={{ text }}>
            Deny
          </AnswerButton>
        </div>
      </>
    ) : stage ? (
      <>
        <Grants answering={answering} onMore={stage === "grant" ? () => setStage("allGrants") : undefined} />
        <div class="buttons">{back}</div>
      </>
    ) : (
      <>
        {card.choices.length === 0 && !card.hint && <p class="hint">You can answer this only at the desk.</p>}
        {choice("grant") && (
          <Button look="quiet" keys="M" onPress={() => setStage("grant")}>
            Allow more…
          </Button>
        )}
        <div class="buttons">
          {choice("deny") && (
            <Button keys="D" onPress={() => setStage("deny")}>
              Deny
            </Button>
          )}
          <AnswerButton answering={answering} kind="dismiss">
            Dismiss
          </AnswerButton>
          <AnswerButton answering={answering} kind="allow" look="primary">
            Allow once
          </AnswerButton>
        </div>
      </>
    );

  return (
    <Frame answering={answering} title={titleOf(body)} stage={stage} footer={footer}>
      <CallBody card={card} body={body} />
    </Frame>
  );
}
