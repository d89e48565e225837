import * as v from "valibot";

export const FieldValue = v.union([v.string(), v.number(), v.boolean(), v.array(v.string())]);
export type FieldValue = v.InferOutput<typeof FieldValue>;

/** How to draw one property of a form's schema. Which values it takes is for the schema to say. */
export const Field = v.object({
  name: v.string(),
  title: v.string(),
  description: v.optional(v.string()),
  type: v.picklist(["text", "number", "integer", "checkbox", "select", "multiselect"]),
  required: v.boolean(),
  /** The formats that have a control of their own. */
  format: v.optional(v.picklist(["email", "uri", "date", "date-time"])),
  /** It is masked, and kept in no draft, store or history. */
  secret: v.optional(v.boolean()),
  options: v.optional(v.array(v.object({ value: v.string(), label: v.string() }))),
  /** A number's least value, so that a keyboard with no minus sign is used only where none is needed. */
  min: v.optional(v.number()),
  default: v.optional(FieldValue),
});
export type Field = v.InferOutput<typeof Field>;

export const FormEntry = v.strictObject({ name: v.string(), value: FieldValue });
export type FormEntry = v.InferOutput<typeof FormEntry>;

/** Says why a value is not one that the field's control can give, if it is not. form-check.ts checks the rest. */
export function fieldProblem(field: Field, value: FieldValue | undefined): string | undefined {
  if (value === undefined) return field.required ? "is required" : undefined;
  const isOption = (picked: unknown): boolean => field.options?.some((option) => option.value === picked) ?? false;
  switch (field.type) {
    case "checkbox":
      return typeof value === "boolean" ? undefined : "must be on or off";
    case "select":
      return isOption(value) ? undefined : "must be one of its options";
    case "multiselect":
      return Array.isArray(value) && value.every(isOption) && new Set(value).size === value.length
        ? undefined
        : "must be among its options";
    case "integer":
    case "number":
      if (typeof value !== "number" || !Number.isFinite(value)) return "must be a number";
      if (field.type === "integer" && !Number.isInteger(value)) return "must be a whole number";
      return field.type === "integer" && !Number.isSafeInteger(value) ? TOO_MANY_DIGITS : undefined;
    case "text":
      return typeof value === "string" ? undefined : "must be text";
  }
}

export const TOO_MANY_DIGITS = "has too many digits to be sent exactly";
