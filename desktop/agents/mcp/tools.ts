import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import type { Decision, Request } from "../../../shared/request.ts";
import { SaysoError } from "../../client/error.ts";

const text = (description: string) => v.pipe(v.string(), v.regex(/\S/, "It is empty"), v.description(description));
const flag = (description: string) => v.optional(v.pipe(v.boolean(), v.description(description)));

const QuestionOption = v.object({ label: text("A few words."), description: v.optional(v.string()) });
const Question = v.object({
  question: text("The whole question."),
  options: v.optional(
    v.pipe(v.array(QuestionOption), v.description("Leave out for free text. The user may always type another answer.")),
  ),
  multiple: flag("Whether several options may be picked."),
  secret: flag("Masks the answer on the user's device, and keeps it out of Sayso's history."),
});

// Gemini CLI drops any tool named `ask_user`, whichever server has it, wherever it turns off its own.
const inputs = {
  ask_questions: v.object({
    questions: v.pipe(v.array(Question), v.minLength(1), v.maxLength(10)),
    context: v.optional(
      v.pipe(v.string(), v.description("What the user needs to know, since they cannot see this chat.")),
    ),
  }),
  propose_plan: v.object({ plan: text("The whole plan, in Markdown.") }),
  keep_waiting: v.object({ ticket: text("From the call that said the user has not answered yet.") }),
};

const again = "If the call times out, the user still has it: call again with the same arguments.";
const descriptions: Record<keyof typeof inputs, string> = {
  ask_questions: `Ask the user on their phone, and wait for the answers. Use it when you need a decision to go on. ${again}`,
  propose_plan: `Show the user a plan on their phone, and wait until they approve, edit or reject it. Do not start the work before they approve. ${again}`,
  keep_waiting: "Go on waiting for the answer to an earlier ask_questions or propose_plan.",
};

export const tools: Tool[] = Object.entries(descriptions).map(([name, description]) => ({
  name,
  description,
  inputSchema: toJsonSchema(inputs[name as keyof typeof inputs]) as Tool["inputSchema"],
  annotations: { readOnlyHint: true, openWorldHint: false },
}));

function parse<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(schema, input ?? {}, { abortEarly: true });
  if (success) return output;
  throw new SaysoError(
    `${v.getDotPath(issues[0]) ?? "The input"} does not fit the tool's schema. ${issues[0].message}.`,
  );
}

/** What a call asks for: a new request, or more time for an earlier one. Throws `SaysoError` if it cannot be read. */
export function readCall(name: string, input: unknown): Request | { kind: "ticket"; ticket: string } {
  switch (name) {
    case "ask_questions": {
      const { questions, context } = parse(inputs.ask_questions, input);
      return {
        kind: "question",
        says: context,
        questions: questions.map(({ question, options = [], ...flags }, index) => ({
          ...flags,
          id: `${index + 1}`,
          text: question,
          options,
          other: true,
        })),
      };
    }
    case "propose_plan":
      return {
        kind: "plan",
        plan: parse(inputs.propose_plan, input).plan,
        leadsTo: "Approving does not change the agent's mode, which Sayso cannot see.",
      };
    case "keep_waiting":
      return { kind: "ticket", ...parse(inputs.keep_waiting, input) };
    default:
      throw new SaysoError(`There is no tool named ${name}.`);
  }
}

/** What the model is told. Throws `SaysoError` where there is no answer to give. */
export function resultText(request: Request, decision: Decision): string {
  switch (decision.kind) {
    case "answers": {
      const answers = (request.kind === "question" ? request.questions : []).map(({ id, text: question }) => {
        const reply = decision.replies.find((each) => each.id === id);
        return { question, picked: reply?.picked, typed: reply?.text };
      });
      return `The user answered:\n${JSON.stringify(answers, undefined, 2)}`;
    }
    case "approve":
      return decision.edited
        ? `The user edited the plan and approved it. Follow this version:\n\n${decision.plan}`
        : "The user approved the plan. Go ahead.";
    case "reject":
      return `The user rejected the plan. Do not start the work. ${decision.feedback}`;
    case "cancel":
      return "The user cancelled the plan. Do not start the work, and do not propose another.";
    case "none":
      throw new SaysoError(`The user was not asked. ${decision.reason}`);
    default:
      return `The user declined to answer. ${decision.kind === "deny" ? (decision.reason ?? "") : ""}`.trim();
  }
}
