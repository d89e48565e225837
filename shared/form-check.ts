import { encodePointer, type OutputUnit, type Schema, Validator } from "@cfworker/json-schema";
import { type Field, type FieldValue, type FormEntry, fieldProblem, TOO_MANY_DIGITS } from "./form.ts";

// This is apart from form.ts so that only those who fill in or check a form load the JSON Schema library.

export interface Form {
  fields: Field[];
  schema?: unknown;
}

/** A sentence on what is wrong. `field` is the name of the field that it is about, if it is about one. */
export interface FormProblem {
  field?: string;
  text: string;
}

/** What a person entered in a field: a value, nothing, or a `problem` that says why it cannot be parsed. */
export interface FieldInput {
  value?: FieldValue;
  problem?: string;
}

const significantDigits = (number: string): string => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

function readNumber(text: string): FieldInput {
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return { problem: "must be a number, such as 12 or 0.5" };
  const value = Number(text);
  return significantDigits(`${value}`) === significantDigits(text) ? { value } : { problem: TOO_MANY_DIGITS };
}

/** Reads what was typed into a field for text or a number. */
export function readTyped(field: Field, typed: string): FieldInput {
  const isVerbatim = field.type === "text" && !field.format;
  const text = isVerbatim ? typed : typed.trim();
  // A server would put its default in place of a text that was cleared and then left out.
  if (!text) return isVerbatim && field.default && !field.required ? { value: "" } : {};
  return field.type === "text" ? { value: text } : readNumber(text);
}

const formatNames: Record<string, string> = {
  email: "an email address",
  uri: "a whole URL, with no spaces",
  date: "a date, as 2027-01-31",
  "date-time": "a date and time, as 2027-01-31T09:30:00Z",
};

const requirements: Record<string, (limit: unknown) => string> = {
  minimum: (limit) => `be at least ${limit}`,
  maximum: (limit) => `be at most ${limit}`,
  exclusiveMinimum: (limit) => `be more than ${limit}`,
  exclusiveMaximum: (limit) => `be less than ${limit}`,
  multipleOf: (limit) => `be a multiple of ${limit}`,
  minLength: (limit) => `have at least ${limit} characters`,
  maxLength: (limit) => `have at most ${limit} characters`,
  minItems: (limit) => `have at least ${limit} picked`,
  maxItems: (limit) => `have at most ${limit} picked`,
  pattern: (pattern) => `match the pattern ${pattern}`,
  format: (format) => `be ${formatNames[`${format}`] ?? `in the format ${format}`}`,
};

/** The library's own messages can quote the value, so none is used for a secret. */
function describe(field: Field, { keyword, error }: OutputUnit, schema: Schema): string {
  const limit = (schema.properties?.[field.name] as Schema | undefined)?.[keyword];
  const requirement = limit === undefined ? undefined : requirements[keyword]?.(limit);
  if (requirement) return `${field.title} must ${requirement}.`;
  return `${field.title} does not fit the form's rule “${keyword}”.${field.secret ? "" : ` ${error}`}`;
}

function schemaProblems({ fields, schema: given = {} }: Form, entries: FormEntry[]): FormProblem[] {
  // The library marks the schema that it is given, and looks for properties with `in`.
  const schema = structuredClone(given ?? {}) as Schema;
  const values = Object.create(null);
  for (const { name, value } of entries) values[name] = value;
  const { errors } = new Validator(schema, "2020-12", false).validate(values);
  const problems = fields.flatMap((field) => {
    // The errors go from the outermost rule to the innermost, which says the most.
    const error = errors.findLast(({ instanceLocation }) => instanceLocation === `#/${encodePointer(field.name)}`);
    const own = errors.find(
      (each) => each.instanceLocation === error?.instanceLocation && each.keyword in requirements,
    );
    return error ? [{ field: field.name, text: describe(field, own ?? error, schema) }] : [];
  });
  const other = errors.at(-1);
  return problems.length > 0 || !other ? problems : [{ text: `The form does not take these values. ${other.error}` }];
}

/** `inputs` has one entry for each of the form's fields, in the same order. */
export function formProblems(form: Form, inputs: FieldInput[]): FormProblem[] {
  const own = form.fields.flatMap((field, index) => {
    const problem = inputs[index]?.problem ?? fieldProblem(field, inputs[index]?.value);
    return problem ? [{ field: field.name, text: `${field.title} ${problem}.` }] : [];
  });
  try {
    const isNew = ({ field }: FormProblem): boolean =>
      field === undefined ? own.length === 0 : !own.some((problem) => problem.field === field);
    return [...own, ...schemaProblems(form, entriesOf(form, inputs)).filter(isNew)];
  } catch {
    return [{ text: "The form has a rule that Sayso cannot check. Fill it in at the agent's own prompt." }];
  }
}

export function entriesOf({ fields }: Form, inputs: FieldInput[]): FormEntry[] {
  return fields.flatMap(({ name }, index) => {
    const value = inputs[index]?.value;
    return value === undefined ? [] : [{ name, value }];
  });
}
