import * as v from "valibot";
import { type Field, FieldValue, fieldProblem } from "../../../shared/form.ts";
import { Arguments } from "../../../shared/tool.ts";
import { attempt } from "../../workspace/files.ts";

const Text = v.optional(v.string());
const Titled = v.array(v.object({ const: v.string(), title: Text }));
const listed = {
  enum: v.optional(v.array(v.string())),
  enumNames: v.optional(v.array(v.string())),
  oneOf: v.optional(Titled),
  anyOf: v.optional(Titled),
};
const Listed = v.object(listed);

/** What decides how a property is drawn. MCP allows only one flat object in an elicitation. */
const Property = v.object({
  type: v.optional(v.picklist(["string", "number", "integer", "boolean", "array"]), "string"),
  title: Text,
  description: Text,
  format: Text,
  default: v.nullish(FieldValue),
  minimum: v.optional(v.pipe(v.number(), v.finite())),
  writeOnly: v.optional(v.boolean()),
  pattern: Text,
  items: v.optional(Listed),
  ...listed,
});

const Schema = v.object({
  type: v.optional(v.literal("object")),
  properties: v.optional(Arguments),
  required: v.optional(v.array(v.string())),
});

function optionsOf(list: v.InferOutput<typeof Listed> = {}): Field["options"] {
  const titled = (list.oneOf ?? list.anyOf)?.map(({ const: value, title }) => ({ value, label: title ?? value }));
  const all = titled ?? list.enum?.map((value, index) => ({ value, label: list.enumNames?.[index] ?? value }));
  // Each value gets one row, and rows with the same label are told apart by their values.
  const rows = all && [...new Map(all.map((option) => [option.value, option])).values()];
  const uses = new Map<string, number>();
  for (const { label } of rows ?? []) uses.set(label, (uses.get(label) ?? 0) + 1);
  return rows?.map(({ value, label }) => ({ value, label: uses.get(label) === 1 ? label : `${label} (${value})` }));
}

function isSecret({ format, writeOnly }: v.InferOutput<typeof Property>): boolean {
  return format === "password" || writeOnly === true;
}

function shapeOf(
  property: v.InferOutput<typeof Property>,
): Pick<Field, "type" | "options" | "format" | "min" | "secret"> {
  const options = optionsOf(property.type === "array" ? property.items : property);
  switch (property.type) {
    case "boolean":
      return { type: "checkbox" };
    case "number":
    case "integer":
      return { type: property.type, min: property.minimum, secret: isSecret(property) || undefined };
    case "array":
      return { type: "multiselect", options };
    case "string": {
      if (options) return { type: "select", options };
      const format = (["email", "uri", "date", "date-time"] as const).find((known) => known === property.format);
      return isSecret(property) ? { type: "text", secret: true } : { type: "text", format };
    }
  }
}

/** A form's fields, or why a phone cannot show it. */
export function fieldsOf(schema: unknown): { fields: Field[] } | { problem: string } {
  const parsed = v.safeParse(Schema, schema ?? {});
  if (!parsed.success) return { problem: "Its schema is not an object with properties." };
  const required = new Set(parsed.output.required);
  const fields: Field[] = [];
  for (const [name, raw] of Object.entries(parsed.output.properties ?? {})) {
    const { success, output: property } = v.safeParse(Property, raw);
    const shape = success && shapeOf(property);
    if (!success || !shape || (shape.type === "multiselect" && !shape.options)) {
      return { problem: `Its field “${name}” is not text, a number, a checkbox or a list of options.` };
    }
    const isPatternValid = attempt(() => new RegExp(property.pattern ?? "", "u"));
    if (!isPatternValid) return { problem: `Its field “${name}” has a pattern that Sayso cannot read.` };
    const { title = name, description } = property;
    const field: Field = { name, title, description, required: required.has(name), ...shape };
    // A default would put a secret into the draft.
    const preset = field.secret ? undefined : (property.default ?? undefined);
    fields.push(fieldProblem(field, preset) ? field : { ...field, default: preset });
  }
  return { fields };
}
