import { resolve } from "node:path";
import { readText } from "../../file.ts";
import { modeOf } from "../permissions.ts";
import type { Questions, Rule } from "./events.ts";
import { deskOnly, type TerminalPrompt } from "./prompt.ts";

const refusal = { to: "question" } as const;

export function questionPrompt({ questions }: Questions, says: string): TerminalPrompt {
  return {
    request: {
      kind: "question",
      says: says || undefined,
      questions: questions.map(({ question: text, custom, ...rest }, index) => ({
        ...rest,
        id: `${index}`,
        text,
        other: custom !== false,
      })),
    },
    refusal,
    answerFor(decision) {
      if (decision.kind !== "answers") return refusal;
      const answers = questions.map((_question, index) => {
        const { picked = [], text } = decision.replies.find(({ id }) => id === `${index}`) ?? {};
        return text ? [...picked, text] : picked;
      });
      return { to: "question", body: { answers } };
    },
    actionIn: ({ answers }) => (answers ? "answered" : "declined"),
  };
}

/**
 * The `plan_exit` tool's question looks like any other, but every answer save "No" switches the run to the build agent.
 * So it is never shown as a question: it is a plan, with the plan's text and what the build agent may do.
 */
export function planPrompt({ questions }: Questions, worktree: string, build: Rule[] | undefined): TerminalPrompt {
  const named = /^Plan at (.+) is complete\. .* the build agent/.exec(questions[0]?.question ?? "")?.[1];
  const path = named && questions.length === 1 ? resolve(worktree, named) : undefined;
  const plan = path && readText(path);
  const { mode, label } = modeOf("build", build);
  const why =
    !plan || !build
      ? "Sayso could not read the plan, or what approving it leads to."
      : mode === "bypassPermissions" && "That agent asks about nothing, so a device cannot switch to it.";
  return {
    request:
      why || !plan
        ? deskOnly(`opencode asks to leave plan mode for its build agent. ${why}`, true)
        : { kind: "plan", plan, path, leadsTo: `After you approve, opencode switches to its agent ${label}.` },
    refusal,
    planPath: path,
    answerFor: ({ kind }) => (kind === "approve" && !why ? { to: "question", body: { answers: [["Yes"]] } } : refusal),
    actionIn: ({ answers }) => (!answers || answers[0]?.[0] === "No" ? "rejected" : "approved"),
  };
}
