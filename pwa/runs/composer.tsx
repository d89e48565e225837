import "../style/composer.css";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { limits } from "../../shared/limits.ts";
import { type Message, messageProblem } from "../../shared/order.ts";
import { Button, CONFIRM_KEYS } from "../parts/button.tsx";
import { Problem } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { useUnsaved } from "../state/drafts.ts";
import { draftOf, setDraft } from "./drafts.ts";
import { photoUrl, shrinkPhoto } from "./photos.ts";

interface Props {
  /** The key of the draft that it edits. */
  draft: string;
  verb: "Send" | "Start";
  /** Gives the order's id. */
  onSend(message: Message): Promise<string>;
  /** A button that takes the place of Send while there is nothing to send, and otherwise stands beside it. */
  other?: (isWriting: boolean) => ComponentChildren;
}

/** Whether the terminal would take this text as a slash or shell command. A path such as /etc/hosts is neither. */
function commandKind(text: string): string | undefined {
  if (/^\s*\/[\w:-]+(\s|$)/.test(text)) return "slash";
  return /^\s*!/.test(text) ? "shell" : undefined;
}

function Photos({ draft }: Pick<Props, "draft">): VNode | null {
  const { photos } = draftOf(draft);
  if (photos.length === 0) return null;
  return (
    <ul class="photos">
      {photos.map((photo, index) => (
        <li>
          <button
            type="button"
            aria-label={`Remove photo ${index + 1}`}
            onClick={() => setDraft(draft, { photos: photos.toSpliced(index, 1) })}
          >
            <img src={photoUrl(photo)} alt="" />
          </button>
        </li>
      ))}
    </ul>
  );
}

/** Adds each file that it can, and then throws if any was left out. */
async function addPhotos(draft: string, files: File[]): Promise<void> {
  let problem: unknown;
  for (const file of files) {
    if (draftOf(draft).photos.length >= limits.messagePhotos) {
      throw new Error(`A message can have ${limits.messagePhotos} photos at most, so the rest were left out.`);
    }
    await shrinkPhoto(file).then(
      (photo) => setDraft(draft, { photos: [...draftOf(draft).photos, photo] }),
      (error) => (problem = error),
    );
  }
  if (problem) throw problem;
}

/** The field Message, with its photos and buttons. */
export function Composer({ draft, verb, onSend, other }: Props): VNode {
  const { text, photos } = draftOf(draft);
  const task = useTask();
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const isWriting = text !== "" || photos.length > 0;
  const command = commandKind(text);
  useUnsaved(isWriting);
  useEffect(() => {
    // Text that was added from outside, such as a quotation, is at the end.
    if (field.current && field.current !== document.activeElement) field.current.scrollTop = field.current.scrollHeight;
  }, [text]);

  const send = async (): Promise<void> => {
    const message: Message = { type: "message", text: text.trim(), ...(photos.length > 0 && { photos }) };
    const problem = messageProblem(message);
    if (problem) throw new Error(problem);
    setDraft(await onSend(message), { photos });
    // Whatever was typed while the message was being signed is the start of the next one.
    const typed = draftOf(draft).text;
    setDraft(draft, { text: typed.startsWith(text) ? typed.slice(text.length) : typed, photos: [] });
  };
  const onPick = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(input.files ?? [])];
    input.value = "";
    task.run(() => addPhotos(draft, files));
  };
  return (
    <>
      <Photos draft={draft} />
      {command && (
        <p class="label caution" role="status">
          This goes to the agent as plain text. A {command} command runs only at the desk.
        </p>
      )}
      <Problem text={task.problem} />
      <div class={`compose ${verb === "Start" ? "writing tall" : isWriting ? "writing" : ""}`}>
        <input ref={picker} type="file" accept="image/*" multiple hidden onChange={onPick} />
        <button type="button" class="button add-photo" aria-label="Add photos" onClick={() => picker.current?.click()}>
          +
        </button>
        <textarea
          ref={field}
          aria-label="Message"
          placeholder={verb === "Start" ? "What should the agent do?" : "Message"}
          rows={1}
          value={text}
          onInput={({ currentTarget }) => setDraft(draft, { text: currentTarget.value })}
        />
        {other?.(isWriting)}
        {(isWriting || !other) && (
          <Button
            look="primary"
            keys={CONFIRM_KEYS}
            disabled={task.isBusy || (!text.trim() && photos.length === 0)}
            onPress={() => task.run(send)}
          >
            {verb}
          </Button>
        )}
      </div>
    </>
  );
}
