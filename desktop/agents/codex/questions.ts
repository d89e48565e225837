import * as v from "valibot";
import type { Question, Reply } from "../../../shared/question.ts";
import { mustRead } from "../core/payload.ts";
import { type Context, type ItemOf, lastMessage, type TerminalPrompt, Text } from "./messages.ts";

const Asked = v.object({
  isBlocking: v.optional(v.boolean(), true),
  questions: v.pipe(
    v.array(
      v.object({
        id: v.string(),
        header: Text,
        question: v.string(),
        isOther: v.boolean(),
        isSecret: v.boolean(),
        options: v.nullish(v.array(v.object({ label: v.string(), description: v.optional(v.string()) })), []),
      }),
    ),
    v.nonEmpty(),
  ),
});

/** In the words that Codex's terminal sends. */
function answersOf({ id, picked, text }: Reply, questions: Question[]): string[] {
  if (!text) return picked;
  const question = questions.find((each) => each.id === id);
  const choice = picked.length === 0 && question?.options.length ? ["None of the above"] : picked;
  return [...choice, `user_note: ${text}`];
}

/** Questions that the turn waits for. */
export function questionPrompt(method: string, params: unknown, { items }: Context): TerminalPrompt {
  const asked = mustRead(Asked, method, params);
  const questions = asked.questions.map(
    ({ id, header, question, options, isOther, isSecret }): Question => ({
      id,
      text: question,
      header: header ?? undefined,
      options,
      other: isOther,
      secret: isSecret,
    }),
  );
  const entryOf = (reply: Reply): [string, { answers: string[] }] => [
    reply.id,
    { answers: answersOf(reply, questions) },
  ];
  return {
    request: { kind: "question", questions, says: lastMessage(items) },
    replyFor: (decision) => {
      if (decision.kind === "answers") return { answers: Object.fromEntries(decision.replies.map(entryOf)) };
      return decision.kind === "decline" ? { answers: {} } : undefined;
    },
    canTimeOut: !asked.isBlocking,
  };
}

/** Questions that the model asks in a message, while it goes on working. Each one's id is its index. */
export function asyncQuestions({ questions }: ItemOf<"agentMessage">): Question[] {
  return (questions ?? []).map(({ title, options }, index) => ({
    id: String(index),
    text: title,
    options: (options ?? []).map((label) => ({ label })),
    other: true,
  }));
}

const TAG = "send_user_message_question_reply";

/** The message in which Codex's terminal answers such questions. The model can read it, whatever Codex makes of it. */
export function asyncAnswer(item: ItemOf<"agentMessage">, replies: Reply[]): string {
  const answers = replies.map(({ id, picked, text }) => ({
    answer: [...picked, ...(text ? [text] : [])].join("\n"),
    question: item.questions?.[Number(id)]?.title,
    questionItemId: JSON.stringify(["request_user_input_async", item.id, Number(id)]),
  }));
  return `<${TAG}>\n${JSON.stringify(answers)}\n</${TAG}>`;
}

export function isAsyncAnswer(text: string): boolean {
  return text.startsWith(`<${TAG}>`);
}
