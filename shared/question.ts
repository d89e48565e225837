import * as v from "valibot";

export const Question = v.object({
  id: v.string(),
  text: v.string(),
  header: v.optional(v.string()),
  /** With no options, the answer is free text. */
  options: v.array(
    v.object({ label: v.string(), description: v.optional(v.string()), preview: v.optional(v.string()) }),
  ),
  multiple: v.optional(v.boolean()),
  /** Whether the person may type an answer that is not among the options. */
  other: v.optional(v.boolean()),
  secret: v.optional(v.boolean()),
});
export type Question = v.InferOutput<typeof Question>;

/** An agent is told only the label that was picked, so options that share one have their positions added to it. */
export function withDistinctLabels(question: Question): Question {
  const counts = new Map<string, number>();
  for (const { label } of question.options) counts.set(label, (counts.get(label) ?? 0) + 1);
  if (counts.size === question.options.length) return question;
  const options = question.options.map((option, index) =>
    counts.get(option.label) === 1 ? option : { ...option, label: `${option.label} (option ${index + 1})` },
  );
  // A new label may be one that another option already had.
  return withDistinctLabels({ ...question, options });
}

/** `picked` holds labels of options; `text` is Other, or the whole answer to a question with no options. */
export const Reply = v.strictObject({ id: v.string(), picked: v.array(v.string()), text: v.optional(v.string()) });
export type Reply = v.InferOutput<typeof Reply>;

/** Says what is wrong with one question's reply, if anything. */
export function replyProblem(question: Question, reply: Reply | undefined): string | undefined {
  const given = (reply?.picked.length ?? 0) + (reply?.text ? 1 : 0);
  if (!reply || given === 0) return "needs an answer";
  if (given > 1 && !question.multiple) return "takes one answer";
  if (reply.text && question.options.length > 0 && !question.other) return "takes only its own options";
  const known = new Set(reply.picked.filter((label) => question.options.some((option) => option.label === label)));
  return known.size < reply.picked.length ? "has no such option, or has one picked twice" : undefined;
}
