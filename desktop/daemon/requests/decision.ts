import type { Answer } from "../../../shared/answer.ts";
import type { Body } from "../../../shared/card.ts";
import type { Mode } from "../../../shared/mode.ts";
import { actions, type Outcome } from "../../../shared/outcome.ts";
import type { Decision, Request } from "../../../shared/request.ts";
import type { FinalVerdict } from "../cards/assess.ts";
import type { DesktopChoice, StoredCard } from "../cards/draft.ts";
import { draftGrant } from "../grants.ts";
import { maskSecrets } from "../secrets.ts";
import type { RunRequest } from "./judge.ts";
import type { AcceptedAnswer, Lasting } from "./state.ts";

/** How each kind of request is refused. */
function refusalDecision({ kind }: Request, reason?: string, stop?: boolean): Decision {
  if (kind === "question" || kind === "form" || kind === "link") return { kind: "decline" };
  if (kind === "plan") return { kind: "cancel" };
  return { kind: "deny", reason, stop };
}

/** The desktop writes the decision. From the answer it takes only text and values that were checked against the card. */
function decisionOf(request: Request, body: Body, mode: Mode, { kind }: DesktopChoice, answer: Answer): Decision {
  const text = answer.text?.trim() ? answer.text : undefined;
  switch (kind) {
    case "allow":
    case "grant":
      return { kind: "allow" };
    case "deny":
    case "denyAlways":
    case "decline":
    case "cancel":
      return refusalDecision(request, text);
    case "denyAndStop":
      return refusalDecision(request, text, true);
    case "approve":
    case "edit": {
      const plan = text ?? (body.kind === "plan" ? body.plan : "");
      return { kind: "approve", plan, edited: request.kind === "plan" && plan !== request.plan, mode };
    }
    case "reject":
      return { kind: "reject", feedback: text ?? "The plan was rejected. Revise it, and propose it again." };
    case "send":
    case "done":
      if (body.kind === "question") {
        const byId = new Map(answer.replies?.map((reply) => [reply.id, reply]));
        return { kind: "answers", replies: body.questions.flatMap(({ id }) => byId.get(id) ?? []) };
      }
      return { kind: "accept", values: Object.fromEntries(answer.entries?.map((e) => [e.name, e.value]) ?? []) };
    case "dismiss":
      return { kind: "dismiss" };
  }
}

/** Whether the decision lets something go ahead, and so must be checked again before it is released. */
export function goesAhead({ kind }: Decision): boolean {
  return kind === "allow" || kind === "approve";
}

/** The secret values in a decision. */
export function secretsIn(body: Body, decision: Decision): string[] {
  if (body.kind === "form" && decision.kind === "accept") {
    return body.fields.flatMap(({ name, secret }) =>
      secret && decision.values[name] ? `${decision.values[name]}` : [],
    );
  }
  if (body.kind !== "question" || decision.kind !== "answers") return [];
  const isSecret = (id: string): boolean => body.questions.some((question) => question.id === id && question.secret);
  return decision.replies.flatMap(({ id, picked, text }) => (isSecret(id) ? [...picked, ...(text ? [text] : [])] : []));
}

/** With no device, the answer is the desk's. */
export function answerFromPerson(
  { run, request }: RunRequest,
  card: StoredCard,
  choice: DesktopChoice,
  answer: Answer,
  device: Outcome["device"],
): Required<Pick<AcceptedAnswer, "decision">> & AcceptedAnswer {
  const decision = decisionOf(request, card.content.body, card.mode ?? "plan", choice, answer);
  const { grant, rules, covers = "" } = choice;
  const lasting: Lasting | undefined = grant
    ? { type: "grant", covers, grant: draftGrant(grant, run, device), also: answer.also ?? [] }
    : rules && { type: "rules", covers, rules };
  const resumesAgent = decision.kind !== "dismiss" && decision.kind !== "cancel";
  const typed = (decision.kind === "deny" || decision.kind === "reject") && answer.text?.trim();
  const reason = typed ? ({ code: "given", text: maskSecrets(typed.slice(0, 2000)) } as const) : undefined;
  const progress = resumesAgent ? "released" : undefined;
  return {
    decision,
    lasting,
    facts: { action: actions[decision.kind], by: device ? "device" : "desk", device, progress, reason },
  };
}

export function answerFromVerdict(
  request: Request,
  { verdict, by, reason }: FinalVerdict,
): Required<Pick<AcceptedAnswer, "decision" | "facts">> {
  const decision: Decision = verdict === "allow" ? { kind: "allow" } : refusalDecision(request, reason);
  return {
    decision,
    facts: { action: actions[decision.kind], by, progress: "released", reason: { code: "given", text: reason } },
  };
}
