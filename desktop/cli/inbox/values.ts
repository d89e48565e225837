import type { Field, FieldValue, FormEntry } from "../../../shared/form.ts";
import { entriesOf, type FieldInput, type Form, formProblems, readTyped } from "../../../shared/form-check.ts";
import type { Question, Reply } from "../../../shared/question.ts";
import { askText, type MenuItem, pick, pickSeveral } from "../terminal/prompts.ts";

const OTHER = -1;

const needsText = (text: string): string | undefined => (text.trim() ? undefined : "Type something.");

const masked = (message: string): string => `${message} (masked here; the agent will see it)`;

export async function replyTo(question: Question, signal: AbortSignal): Promise<Reply> {
  const { id, text, options, multiple, other, secret } = question;
  const typeAnswer = (message: string): Promise<string> =>
    askText(secret ? masked(message) : message, { secret, problem: needsText, signal });
  if (options.length === 0) return { id, picked: [], text: await typeAnswer(text) };
  const items = options.map(({ label, description }, value): MenuItem<number> => ({ value, label, hint: description }));
  if (other) items.push({ value: OTHER, label: "Other…" });
  const rows = multiple
    ? await pickSeveral(text, items, { required: true, signal })
    : [await pick(text, items, { signal })];
  const picked = options.filter((_, row) => rows.includes(row)).map(({ label }) => label);
  return { id, picked, text: rows.includes(OTHER) ? await typeAnswer("Your answer:") : undefined };
}

async function valueFor(form: Form, field: Field, signal: AbortSignal): Promise<FieldValue | undefined> {
  const problemWith = (input: FieldInput): string | undefined =>
    formProblems({ ...form, fields: [field] }, [input]).find((problem) => problem.field === field.name)?.text;
  const message = field.required ? field.title : `${field.title} (optional)`;
  const { options = [], default: initial } = field;
  if (field.type === "multiselect") {
    const initialValues = Array.isArray(initial) ? initial : [];
    for (let asked = message; ; ) {
      const picked = await pickSeveral(asked, options, { initialValues, required: false, signal });
      const value = picked.length > 0 || field.required ? picked : undefined;
      const problem = problemWith({ value });
      if (!problem) return value;
      asked = problem;
    }
  }
  if (field.type === "select" || field.type === "checkbox") {
    const onOrOff = [
      { value: false, label: "No" },
      { value: true, label: "Yes" },
    ];
    const items: MenuItem<FieldValue | null>[] = field.type === "select" ? options : onOrOff;
    const all = field.required ? items : [...items, { value: null, label: "Leave it out" }];
    return (await pick(message, all, { initialValue: initial, signal })) ?? undefined;
  }
  const typed = await askText(field.secret ? masked(message) : message, {
    secret: field.secret,
    initialValue: initial?.toString(),
    problem: (text) => problemWith(readTyped(field, text)),
    signal,
  });
  return readTyped(field, typed).value;
}

export async function fillIn(form: Form, signal: AbortSignal): Promise<FormEntry[]> {
  const inputs: FieldInput[] = [];
  for (const field of form.fields) inputs.push({ value: await valueFor(form, field, signal) });
  return entriesOf(form, inputs);
}
