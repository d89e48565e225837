import * as v from "valibot";
import type { Card, Choice } from "./card.ts";
import { FormEntry, fieldProblem } from "./form.ts";
import { limits } from "./limits.ts";
import { Reply, replyProblem } from "./question.ts";

/** All that a person can say to a card. It is strict, so an answer with a mode, a rule or an input is refused. */
export const Answer = v.strictObject({
  choice: v.string(),
  text: v.optional(v.string()),
  replies: v.optional(v.array(Reply)),
  entries: v.optional(v.array(FormEntry)),
  /** With a grant: the numbers of the other waiting cards that the person saw it allow. It settles no others. */
  also: v.optional(v.pipe(v.array(v.number()), v.maxLength(limits.waitingCards))),
});
export type Answer = v.InferOutput<typeof Answer>;

const textRules: Partial<Record<Choice["kind"], "optional" | "required">> = {
  deny: "optional",
  denyAndStop: "optional",
  denyAlways: "optional",
  reject: "optional",
  edit: "required",
};

function textBytes({ text, replies, entries }: Answer): number {
  const texts = [text, ...(replies ?? []).map((reply) => reply.text), ...(entries ?? []).map((entry) => entry.value)];
  return new TextEncoder().encode(texts.join("")).length;
}

function sendProblem({ body }: Card, { replies, entries }: Answer): string | undefined {
  if (body.kind === "question" && replies && !entries) {
    const byId = new Map(replies.map((reply) => [reply.id, reply]));
    for (const question of body.questions) {
      const problem = replyProblem(question, byId.get(question.id));
      if (problem) return `“${question.text}” ${problem}.`;
    }
    return replies.length === body.questions.length ? undefined : "The answer has replies to questions not asked.";
  }
  if (body.kind === "form" && entries && !replies) {
    const byName = new Map(entries.map((entry) => [entry.name, entry.value]));
    for (const field of body.fields) {
      const problem = fieldProblem(field, byName.get(field.name));
      if (problem) return `${field.title} ${problem}.`;
    }
    const known = body.fields.filter((field) => byName.has(field.name));
    return known.length === entries.length ? undefined : "The answer has values for fields that the form lacks.";
  }
  return "The answer does not fit this kind of card.";
}

/** Says why a card cannot take an answer, if it cannot. The app asks before sending, and the desktop asks again. */
export function answerProblem(card: Card, answer: Answer): string | undefined {
  const choice = card.choices.find(({ id }) => id === answer.choice);
  if (!choice) return "That choice was not offered.";
  if (textBytes(answer) > limits.answerTextBytes) return "The text is over the limit of 256 KiB.";
  if (answer.text !== undefined && !textRules[choice.kind]) return "That choice takes no text.";
  if (textRules[choice.kind] === "required" && !answer.text?.trim()) return "The text is empty.";
  if (answer.also && choice.kind !== "grant") return "Only a grant can allow other cards.";
  if (choice.kind === "send") return sendProblem(card, answer);
  return answer.replies || answer.entries ? "That choice takes no values." : undefined;
}

/** A denial with nothing added starts nothing and says nothing to the model, so it needs no passkey. */
export function isBareDenial(card: Card, answer: Answer): boolean {
  return !answer.text && card.choices.some(({ id, kind }) => id === answer.choice && kind === "deny");
}
