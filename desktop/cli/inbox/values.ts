import { type Entry, type Field, type FieldValue, fieldProblem } from "../../../shared/form.ts";
import type { Question, Reply } from "../../../shared/question.ts";
import { askText, type MenuItem, pick, pickSeveral } from "../terminal/prompts.ts";

const OTHER = -1;

export const needsText = (text: string): string | undefined => (text.trim() ? undefined : "Type something.");

export async function replyTo(question: Question, signal: AbortSignal): Promise<Reply> {
  const { id, text, options, multiple, other, secret } = question;
  const typeAnswer = (message: string): Promise<string> =>
    askText(secret ? `${message} (masked here; the agent will see it)` : message, {
      secret,
      problem: needsText,
      signal,
    });
  if (options.length === 0) return { id, picked: [], text: await typeAnswer(text) };
  const offers = options.map(
    ({ label, description }, value): MenuItem<number> => ({ value, label, hint: description }),
  );
  if (other) offers.push({ value: OTHER, label: "Other…" });
  const places = multiple
    ? await pickSeveral(text, offers, { required: true, signal })
    : [await pick(text, offers, { signal })];
  const picked = options.filter((_, place) => places.includes(place)).map(({ label }) => label);
  return { id, picked, text: places.includes(OTHER) ? await typeAnswer("Your answer:") : undefined };
}

async function valueFor(field: Field, signal: AbortSignal): Promise<FieldValue | undefined> {
  const message = field.required ? field.title : `${field.title} (optional)`;
  const { options = [], default: initial } = field;
  if (field.type === "multiselect") {
    const initialValues = Array.isArray(initial) ? initial : [];
    for (let asked = message; ; ) {
      const picked = await pickSeveral(asked, options, { initialValues, required: false, signal });
      const value = picked.length > 0 || field.required ? picked : undefined;
      const problem = fieldProblem(field, value);
      if (!problem) return value;
      asked = `${field.title} ${problem}`;
    }
  }
  if (field.type === "select" || field.type === "checkbox") {
    const onOrOff = [
      { value: false, label: "No" },
      { value: true, label: "Yes" },
    ];
    const offers: MenuItem<FieldValue | null>[] = field.type === "select" ? options : onOrOff;
    const all = field.required ? offers : [...offers, { value: null, label: "Leave it out" }];
    return (await pick(message, all, { initialValue: initial, signal })) ?? undefined;
  }
  const read = (text: string): FieldValue | undefined => {
    if (!text.trim()) return undefined;
    return field.type === "text" ? text : Number(text);
  };
  const problem = (text: string): string | undefined => {
    const found = fieldProblem(field, read(text));
    return found && `${field.title} ${found}.`;
  };
  return read(await askText(message, { initialValue: initial?.toString(), problem, signal }));
}

export async function fillIn(fields: Field[], signal: AbortSignal): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const field of fields) {
    const value = await valueFor(field, signal);
    if (value !== undefined) entries.push({ name: field.name, value });
  }
  return entries;
}
