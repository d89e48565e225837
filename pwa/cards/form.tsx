import type { VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import type { Field } from "../../shared/form.ts";
import { entriesOf, type FieldInput, type FormProblem, formProblems, readTyped } from "../../shared/form-check.ts";
import { CONFIRM_KEYS, GuardedButton } from "../parts/button.tsx";
import { Option, toggled } from "../parts/option.tsx";
import { Problem, Quote } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { useDraft, useUnsaved } from "../state/drafts.ts";
import { AnswerButton, type CardProps, Frame } from "./frame.tsx";

/** A field as its control holds it: a number or a time is still the text that was typed. `null` is no option. */
type Typed = string | boolean | string[] | null;

const inputTypes = { email: "email", uri: "url", date: "date", "date-time": "datetime-local" } as const;

function localTime(iso: string): string {
  const time = new Date(iso);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace(/:00$/, "");
}

function initial(field: Field): Typed {
  const value = field.default;
  if (field.type === "checkbox") return value === true;
  if (field.type === "multiselect") return Array.isArray(value) ? value : [];
  if (field.type === "select") return typeof value === "string" ? value : null;
  return field.format === "date-time" ? localTime(`${value}`) : `${value ?? ""}`;
}

function readTime(field: Field, typed: string): FieldInput {
  // The control cannot hold a default's zone or fraction of a second.
  if (typed === initial(field)) return { value: field.default };
  const time = new Date(typed).toJSON();
  // When the clocks go forward, an hour is skipped.
  const exists = time && typed.startsWith(localTime(time));
  return exists ? { value: time } : { problem: "is not a time that exists in this time zone" };
}

/** `isPartial` is for a date or time that is half filled in: the browser reports its value as empty. */
function read(field: Field, typed: Typed, isPartial: boolean): FieldInput {
  if (isPartial) return { problem: field.format === "date" ? "needs a whole date" : "needs both a date and a time" };
  if (Array.isArray(typed)) return typed.length > 0 || field.required || field.default ? { value: typed } : {};
  if (typeof typed !== "string" || field.type === "select") return { value: typed ?? undefined };
  return typed && field.format === "date-time" ? readTime(field, typed) : readTyped(field, typed);
}

/** For a problem that has no `.field` around it. Send scrolls to the first `.field` with a problem. */
function StandaloneProblem({ text }: { text?: string }): VNode | null {
  if (!text) return null;
  return (
    <div class="field">
      <Problem text={text} />
    </div>
  );
}

interface ControlProps {
  field: Field;
  typed: Typed;
  problem?: string;
  onChange(typed: Typed): void;
}

function Control({ field, typed, problem, onChange }: ControlProps): VNode {
  const group = useId();
  const { title, description, type, required, options = [] } = field;
  const label = required ? title : `${title} (optional)`;
  if (type === "checkbox") {
    return (
      <>
        <Option label={title} description={description} checked={typed === true} onChange={onChange} />
        <StandaloneProblem text={problem} />
      </>
    );
  }
  if (type !== "select" && type !== "multiselect") {
    const isCount = type === "integer" && (field.min ?? -1) >= 0;
    return (
      <TextField
        label={label}
        help={description}
        type={field.secret ? "password" : isCount ? "digits" : field.format && inputTypes[field.format]}
        value={`${typed}`}
        problem={problem}
        onChange={onChange}
      />
    );
  }
  return (
    <fieldset class="field">
      <legend>{shown(label)}</legend>
      {description && <p class="label prose">{shown(description)}</p>}
      {options.map(({ value, label }) =>
        Array.isArray(typed) ? (
          <Option
            label={label}
            checked={typed.includes(value)}
            onChange={(on) => onChange(toggled(typed, value, on))}
          />
        ) : (
          <Option group={group} label={label} checked={typed === value} onChange={() => onChange(value)} />
        ),
      )}
      {type === "select" && !required && (
        <Option group={group} label="No answer" checked={typed === null} onChange={() => onChange(null)} />
      )}
      <Problem text={problem} />
    </fieldset>
  );
}

export function FormCard({ answering, body }: CardProps<"form">): VNode {
  const { server, message, fields } = body;
  const [drafted, setDrafted] = useDraft(answering.key, "fields", fields.map(initial));
  const [secrets, setSecrets] = useState<Record<number, Typed>>({});
  useUnsaved(Object.keys(secrets).length > 0);
  const typedAt = (index: number): Typed => secrets[index] ?? drafted[index] ?? null;

  const controls = useRef<(HTMLElement | null)[]>([]);
  const [problems, setProblems] = useState<FormProblem[]>([]);
  const [tries, setTries] = useState(0);
  useEffect(() => {
    if (tries > 0) document.querySelector(".field .problem")?.parentElement?.scrollIntoView({ block: "center" });
  }, [tries]);

  const change = (field: Field, index: number, value: Typed): void => {
    if (field.secret) setSecrets({ ...secrets, [index]: value });
    else setDrafted(drafted.with(index, value));
    setProblems(problems.filter((problem) => problem.field !== undefined && problem.field !== field.name));
  };
  const problemOf = (name?: string): string | undefined => problems.find(({ field }) => field === name)?.text;

  const choice = answering.choice("send");
  const send = (): void => {
    const isPartial = (index: number): boolean =>
      Boolean(controls.current[index]?.querySelector("input")?.validity.badInput);
    const inputs = fields.map((field, index) => read(field, typedAt(index), isPartial(index)));
    const found = formProblems(body, inputs);
    setProblems(found);
    if (found.length > 0) setTries(tries + 1);
    else if (choice) answering.send(choice, { entries: entriesOf(body, inputs) });
  };

  const footer = (
    <div class="buttons">
      <AnswerButton answering={answering} kind="decline">
        Decline
      </AnswerButton>
      {choice && (
        <GuardedButton look="primary" keys={CONFIRM_KEYS} disabled={answering.task.isBusy} onPress={send}>
          Send
        </GuardedButton>
      )}
    </div>
  );

  return (
    <Frame answering={answering} title={fields.length > 0 ? "Fill in a form" : "Confirm a request"} footer={footer}>
      <Quote label={`The MCP server ${server} asks`} text={message || "(no message)"} />
      {fields.map((field, index) => (
        <div
          ref={(element) => {
            controls.current[index] = element;
          }}
        >
          <Control
            field={field}
            typed={typedAt(index)}
            problem={problemOf(field.name)}
            onChange={(value) => change(field, index, value)}
          />
          {field.secret && (
            <p class="label inset">The agent and the server will see this secret. Sayso keeps no copy of it.</p>
          )}
        </div>
      ))}
      <StandaloneProblem text={problemOf()} />
    </Frame>
  );
}
