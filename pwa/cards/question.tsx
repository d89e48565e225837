import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Question, type Reply, replyProblem } from "../../shared/question.ts";
import { visible } from "../../shared/text.ts";
import { CONFIRM_KEYS, GuardedButton } from "../parts/button.tsx";
import { Option, toggled } from "../parts/option.tsx";
import { Quote } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { useDraft, useUnsaved } from "../state/drafts.ts";
import { AnswerButton, BackButton, type CardProps, Frame } from "./frame.tsx";

/** One question's controls. `text` is kept while Other is off, and is then not sent. */
interface QuestionInput {
  /** The labels of the options that are ticked. The desktop makes them distinct. */
  picked: string[];
  isOther: boolean;
  text: string;
}

const empty: QuestionInput = { picked: [], isOther: false, text: "" };

function toReply({ id, options, secret }: Question, { picked, isOther, text }: QuestionInput): Reply {
  const typed = secret ? text : text.trim();
  const labels = options.map(({ label }) => label).filter((label) => picked.includes(label));
  return { id, picked: labels, text: ((isOther || options.length === 0) && typed) || undefined };
}

interface ControlsProps {
  question: Question;
  given: QuestionInput;
  onChange(given: QuestionInput): void;
}

function Controls({ question, given, onChange }: ControlsProps): VNode {
  const { options, multiple, other, secret } = question;
  const group = multiple ? undefined : "options";
  const fieldset = useRef<HTMLFieldSetElement>(null);
  useEffect(() => {
    // Other is the last option, so on a phone its field often opens below the screen.
    if (given.isOther) fieldset.current?.lastElementChild?.scrollIntoView({ block: "nearest" });
  }, [given.isOther]);
  const pick = (label: string, on: boolean): void =>
    onChange(
      multiple ? { ...given, picked: toggled(given.picked, label, on) } : { ...given, picked: [label], isOther: false },
    );
  return (
    <fieldset ref={fieldset} aria-label={visible(question.text)}>
      {options.map(({ label, description, preview }) => (
        <Option
          group={group}
          label={label}
          description={description}
          checked={given.picked.includes(label)}
          onChange={(on) => pick(label, on)}
        >
          {preview && <span class="code">{shown(preview)}</span>}
        </Option>
      ))}
      {other && options.length > 0 && (
        <Option
          group={group}
          label="Other"
          description="Type your own answer"
          checked={given.isOther}
          onChange={(isOther) => onChange({ ...given, isOther, picked: multiple ? given.picked : [] })}
        />
      )}
      {(given.isOther || options.length === 0) && (
        <TextField
          label="Your answer"
          type={secret ? "password" : "lines"}
          value={given.text}
          onChange={(text) => onChange({ ...given, text })}
          autoFocus
        />
      )}
      {secret && <p class="label inset">The agent will see this secret. Sayso keeps no copy of it.</p>}
    </fieldset>
  );
}

export function QuestionCard({ answering, body: { questions } }: CardProps<"question">): VNode | null {
  const { key, card, link } = answering;
  const [drafted, setDrafted] = useDraft<Record<number, QuestionInput>>(key, "replies", {});
  const [secrets, setSecrets] = useState<Record<number, QuestionInput>>({});
  useUnsaved(Object.keys(secrets).length > 0);

  const inputAt = (index: number): QuestionInput => secrets[index] ?? drafted[index] ?? empty;
  const replies = questions.map((question, index) => toReply(question, inputAt(index)));
  const firstUnanswered = questions.findIndex((question, index) => replyProblem(question, replies[index]));
  const last = questions.length - 1;
  const [at, setAt] = useState(firstUnanswered < 0 ? last : firstUnanswered);
  const question = questions[at];
  if (!question) return null;

  const isUnanswered = Boolean(replyProblem(question, replies[at]));
  const give = (given: QuestionInput): void =>
    question.secret ? setSecrets({ ...secrets, [at]: given }) : setDrafted({ ...drafted, [at]: given });
  const about = [
    last > 0 && `Question ${at + 1} of ${last + 1}`,
    question.header,
    question.multiple && "Pick one or more",
  ];

  // What leads up to the question comes before its options, unless it would push them off the screen.
  const isBrief = at === 0 && (card.says?.length ?? 0) <= 240;
  const said = <Quote label="The agent says" text={card.says} />;

  // A device that can only view has no Next button.
  const unreachable = link.desktop.may === "view" ? questions.slice(1) : [];

  const footer = (
    <div class="buttons">
      {at > 0 ? (
        <BackButton onPress={() => setAt(at - 1)} />
      ) : (
        <AnswerButton answering={answering} kind="decline">
          Decline
        </AnswerButton>
      )}
      {at < last ? (
        <GuardedButton look="primary" keys={CONFIRM_KEYS} disabled={isUnanswered} onPress={() => setAt(at + 1)}>
          Next
        </GuardedButton>
      ) : (
        <AnswerButton answering={answering} kind="send" look="primary" values={{ replies }} disabled={isUnanswered}>
          Send
        </AnswerButton>
      )}
    </div>
  );

  return (
    <Frame answering={answering} title={question.text} stage={at > 0 ? `${at}` : undefined} footer={footer}>
      {isBrief && said}
      {about.some(Boolean) && <p class="section">{dotted(...about)}</p>}
      <Controls key={at} question={question} given={inputAt(at)} onChange={give} />
      {unreachable.map(({ text }, index) => (
        <Quote label={`Question ${index + 2} of ${last + 1}`} text={text} />
      ))}
      {!isBrief && said}
    </Frame>
  );
}
