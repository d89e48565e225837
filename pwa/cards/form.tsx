import type { VNode } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { type Field, type FieldValue, fieldProblem } from "../../shared/form.ts";
import { CONFIRM_KEYS, GuardedButton } from "../parts/button.tsx";
import { Option, toggled } from "../parts/option.tsx";
import { Problem, Quote } from "../parts/panel.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { useDraft } from "../state/drafts.ts";
import type { CardProps } from "./frame.tsx";
import { AnswerButton, Frame } from "./frame.tsx";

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

function toValue(field: Field, typed: Typed): FieldValue | undefined {
  if (Array.isArray(typed)) return typed.length > 0 || field.required || field.default ? typed : undefined;
  if (typeof typed !== "string" || field.type === "select") return typed ?? undefined;
  const text = typed.trim();
  if (!text) return undefined;
  if (field.type !== "text") return Number(text);
  if (field.format === "date-time") return new Date(text).toJSON() ?? text;
  return field.format ? text : typed;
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
    return <Option label={title} description={description} checked={typed === true} onChange={onChange} />;
  }
  if (type !== "select" && type !== "multiselect") {
    const isCount = type === "integer" && (field.min ?? -1) >= 0;
    return (
      <TextField
        label={label}
        help={description}
        type={isCount ? "digits" : field.format && inputTypes[field.format]}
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

export function FormCard({ answering, body: { server, message, fields } }: CardProps<"form">): VNode {
  const [typed, setTyped] = useDraft(answering.key, "fields", fields.map(initial));
  const [tries, setTries] = useState(0);
  const values = fields.map((field, index) => toValue(field, typed[index] ?? null));
  const problems = fields.map((field, index) => fieldProblem(field, values[index]));
  useEffect(() => {
    if (tries > 0) document.querySelector(".field .problem")?.parentElement?.scrollIntoView({ block: "center" });
  }, [tries]);

  const choice = answering.choice("send");
  const send = (): void => {
    const entries = fields.flatMap(({ name }, index) => {
      const value = values[index];
      return value === undefined ? [] : [{ name, value }];
    });
    if (problems.some(Boolean)) setTries(tries + 1);
    else if (choice) answering.send(choice, { entries });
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
        <Control
          field={field}
          typed={typed[index] ?? null}
          problem={tries > 0 && problems[index] ? `${field.title} ${problems[index]}.` : undefined}
          onChange={(value) => setTyped(typed.with(index, value))}
        />
      ))}
    </Frame>
  );
}
