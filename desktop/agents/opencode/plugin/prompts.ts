import { resolve } from "node:path";
import type { Outcome } from "../../../../shared/outcome.ts";
import { type Call, type Decision, isCall, type Request } from "../../../../shared/request.ts";
import { readText } from "../../file.ts";
import { looserPermission, modeOf, type PermissionRule, whyForced } from "../permissions.ts";
import { type CallContext, permissionOf, translateCall } from "./calls.ts";
import type { Answered, Permission, Questions, ToolCall } from "./events.ts";
import type { PromptReply } from "./server.ts";

/** One of the terminal's prompts, with the replies that Sayso may give to it. */
export interface TerminalPrompt {
  request: Request;
  replyFor(decision: Decision): PromptReply | undefined;
  /** The reply that closes the prompt when the turn is stopped. */
  replyOnStop?: PromptReply;
  /** What the answer was, when it was given in the terminal. */
  actionIn(answered: Answered): Outcome["action"] | undefined;
  planPath?: string;
}

const rejectQuestion = { to: "question" } as const;

function deskOnly(message: string, deniable: boolean): Request {
  return { kind: "notice", title: "Waiting in opencode", message: `${message} Answer it in the terminal.`, deniable };
}

export function unknownPrompt(type: string): TerminalPrompt {
  return {
    request: deskOnly(`opencode is waiting on a request that Sayso cannot read: ${type}.`, false),
    replyFor: () => undefined,
    actionIn: () => undefined,
  };
}

/** A prompt about a folder outside the project may be the only one for its call, so it too shows the whole call. */
function askedCall(asked: Permission, call: ToolCall | undefined, context: CallContext): Call | undefined {
  if (asked.permission === "doom_loop") {
    const forced = "opencode has seen the same call three times running, and asks whether to go on.";
    return { kind: "tool", tool: "doom_loop", input: asked.metadata, forced, policy: "alwaysAsk" };
  }
  const isAboutCall = call && [permissionOf(call), "external_directory"].includes(asked.permission);
  return isAboutCall ? translateCall(call, context, asked.metadata) : undefined;
}

export function permissionPrompt(
  asked: Permission,
  toolCall: ToolCall | undefined,
  context: CallContext,
  rules: PermissionRule[] | undefined,
): TerminalPrompt {
  const { permission, patterns } = asked;
  const call = askedCall(asked, toolCall, context);
  const request = call
    ? { ...call, forced: call.forced ?? whyForced(permission, patterns, rules) }
    : deskOnly(
        `opencode asks for a permission that Sayso cannot show whole: ${permission} (${patterns.join(", ")}).`,
        true,
      );
  return {
    request: { ...request, stoppable: true },
    replyOnStop: { to: "permission", body: { reply: "reject" } },
    replyFor(decision) {
      if (decision.kind === "allow" && isCall(request)) return { to: "permission", body: { reply: "once" } };
      if (decision.kind !== "deny") return undefined;
      // A rejection with no message ends the turn, which only "Deny and stop" should do.
      const message = decision.reason || (decision.stop ? undefined : "No reason was given.");
      return { to: "permission", body: { reply: "reject", message } };
    },
    actionIn: ({ reply }) =>
      reply === "reject" ? "denied" : reply === "once" || reply === "always" ? "allowed" : undefined,
  };
}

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
    replyOnStop: rejectQuestion,
    replyFor(decision) {
      if (decision.kind !== "answers") return rejectQuestion;
      const answers = questions.map((_question, index) => {
        const { picked = [], text } = decision.replies.find(({ id }) => id === `${index}`) ?? {};
        return text ? [...picked, text] : picked;
      });
      return { to: "question", body: { answers } };
    },
    actionIn: ({ answers }) => (answers ? "answered" : "declined"),
  };
}

/** The rules of the build agent, and of the agent that was active before a device's Switch to plan, if any. */
interface PlanRules {
  build?: PermissionRule[];
  beforePlanOrder?: PermissionRule[];
}

function planRequest(path: string | undefined, { build: buildRules, beforePlanOrder }: PlanRules): Request {
  const plan = path && readText(path);
  const { mode, label } = modeOf("build", buildRules);
  const asks = "opencode asks to leave plan mode for its build agent.";
  if (!plan || !buildRules)
    return deskOnly(`${asks} Sayso could not read the plan, or what approving it leads to.`, true);
  if (mode === "bypassPermissions") {
    return deskOnly(`${asks} That agent asks about nothing, so a device cannot switch to it.`, true);
  }
  if (beforePlanOrder && looserPermission(buildRules, beforePlanOrder)) {
    return deskOnly(`${asks} That agent is less strict than the one that was chosen at the desk.`, true);
  }
  const leadsTo = beforePlanOrder
    ? "After you approve, opencode switches to its build agent. Edits and commands ask, until someone types at the desk."
    : `After you approve, opencode switches to its agent ${label}.`;
  return { kind: "plan", plan, path, leadsTo };
}

/**
 * The `plan_exit` tool's question looks like any other, but every answer except "No" switches the run to the build
 * agent. So it is shown as a plan, with the plan's text and what the build agent may do.
 */
export function planPrompt({ questions }: Questions, worktree: string, rules: PlanRules): TerminalPrompt {
  const named = /^Plan at (.+) is complete\. .* the build agent/.exec(questions[0]?.question ?? "")?.[1];
  const planPath = named && questions.length === 1 ? resolve(worktree, named) : undefined;
  const request = planRequest(planPath, rules);
  return {
    request,
    replyOnStop: rejectQuestion,
    planPath,
    replyFor: ({ kind }) =>
      kind === "approve" && request.kind === "plan" ? { to: "question", body: { answers: [["Yes"]] } } : rejectQuestion,
    actionIn: ({ answers }) => (!answers || answers[0]?.[0] === "No" ? "rejected" : "approved"),
  };
}
