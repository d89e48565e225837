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

/** `picked` holds labels of options; `text` is Other, or the whole answer to a question with no options. */
export const Reply = v.strictObject({ id: v.string(), picked: v.array(v.string()), text: v.optional(v.string()) });
export type Reply = v.InferOutput<typeof Reply>;

/** Says what is wrong with one question's reply, if anything. */
export function replyProblem(question: Question, reply: Reply | undefined): string | undefined {
  const given = (reply?.picked.length ?? 0) + (reply?.text ? 1 : 0);
  if (!reply || given === 0) return "needs an answer";
  if (given > 1 && !question.multiple) return "takes one answer";
  if (reply.text && question.options.length > 0 && !question.other) return "takes only its own options";
  // Two options can have the same label, and each can be picked once.
  const unpicked = question.options.map((option) => option.label);
  for (const label of reply.picked) {
    if (!unpicked.includes(label)) return "has no such option, or has one picked twice";
    unpicked.splice(unpicked.indexOf(label), 1);
  }
  return undefined;
}
