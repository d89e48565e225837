import type { Outcome } from "../../../../shared/outcome.ts";
import type { Question, Reply } from "../../../../shared/question.ts";
import type { Decision, Request } from "../../../../shared/request.ts";
import type { Ending } from "../../../../shared/socket.ts";
import type { Input, PermissionReply } from "./api.ts";
import type { WaitEnd } from "./calls.ts";

/** As the terminal writes an answer: several are joined by commas, and one that holds a comma is quoted. */
function answerText({ multiple }: Question, reply: Reply | undefined): string {
  const parts = [...(reply?.picked ?? []), ...(reply?.text ? [reply.text] : [])];
  return parts.map((part) => (multiple && part.includes(",") ? JSON.stringify(part) : part)).join(", ");
}

export const DENIED = "The user denied this";

export function denial(reason?: string): Extract<PermissionReply, { behavior: "deny" }> {
  return { behavior: "deny", message: reason ? `${DENIED}: ${reason}` : `${DENIED}.` };
}

/**
 * Claude Code's reply for a decision, if the decision fits the request. A denial never carries `interrupt`: if it came
 * late, that would kill a command which the terminal had approved.
 */
export function replyTo(request: Request, input: Input, decision: Decision): PermissionReply | undefined {
  switch (decision.kind) {
    case "allow":
      return { behavior: "allow" };
    case "deny":
      return denial(decision.reason);
    case "answers": {
      if (request.kind !== "question") return undefined;
      const replies = new Map(decision.replies.map((reply) => [reply.id, reply]));
      const answers = request.questions.map((question) => [
        question.text,
        answerText(question, replies.get(question.id)),
      ]);
      return { behavior: "allow", updatedInput: { questions: input.questions, answers: Object.fromEntries(answers) } };
    }
    case "decline":
      return { behavior: "deny", message: "The user declined to answer." };
    case "approve": {
      // An unchanged echo would approve whatever the plan's file holds by then.
      const plan = decision.plan === input.plan ? `${decision.plan}\n` : decision.plan;
      // With no mode named, Claude Code goes back to the one before the plan, which may be bypass.
      const mode = decision.mode === "bypassPermissions" ? "default" : decision.mode;
      const updatedPermissions = [{ type: "setMode", mode, destination: "session" }];
      return { behavior: "allow", updatedInput: { plan }, updatedPermissions };
    }
    case "reject":
      return { behavior: "deny", message: `The user rejected the plan. Stay in plan mode. ${decision.feedback}` };
    case "cancel":
      return { behavior: "deny", message: "The user cancelled the plan. Stay in plan mode, and start nothing." };
    case "accept":
    case "dismiss":
    case "none":
      return undefined;
  }
}

function wasTaken(reply: PermissionReply, end: WaitEnd): boolean {
  if (reply.behavior === "deny") return end.type === "refused" && end.text.includes(reply.message.trim());
  const sent = Object.entries(reply.updatedInput ?? {}).filter(([name]) => name !== "questions");
  return end.type === "ran" && sent.every(([name, value]) => JSON.stringify(end.input[name]) === JSON.stringify(value));
}

const deskActions: Partial<Record<Request["kind"], [Outcome["action"], Outcome["action"]]>> = {
  plan: ["approved", "rejected"],
  question: ["answered", "declined"],
};

/** Claude Code ignores a late reply silently, so only what happens to the call shows whose answer it took. */
export function endingOf(request: Request, reply: PermissionReply | undefined, end: WaitEnd): Ending {
  if (reply && wasTaken(reply, end)) return { type: "resumed" };
  if (end.type === "unseen") return { type: reply ? "unknown" : "desk" };
  const [yes, no] = deskActions[request.kind] ?? ["allowed", "denied"];
  return { type: "desk", action: end.type === "ran" ? yes : no };
}
