import { isCall, type Request } from "../../../../shared/request.ts";
import { oneLine } from "../../../../shared/text.ts";
import { stopsTurn } from "../../core/prompt.ts";
import type { HookCall, Input, PermissionEvent, PermissionReply } from "./api.ts";
import type { OpenCall, WaitEnd } from "./calls.ts";
import { isTooLarge } from "./daemon.ts";
import { denial, endingOf, replyTo } from "./replies.ts";
import { readTool, whyForced } from "./requests.ts";
import type { Session } from "./session.ts";
import { type DeskQuestion, handToDesk, mayBlock, waitForAnswer } from "./waiting.ts";

const YES = { label: "Yes", description: "Allow it once." };
const NO = { label: "No", description: "Deny it." };
const SHOW = {
  label: "Show the prompt",
  description: "Open Claude Code's own prompt here, and take it off your devices.",
};

/** Yes is offered only where one line shows all that Claude Code's own dialog would. */
function deskQuestionFor(request: Request, tool: string, call: OpenCall | undefined): DeskQuestion {
  const who = request.child ? `“${request.child}”` : "Claude";
  const rule = call?.check?.plugin === "sayso" ? `${call.check.reason} ` : "";
  const isPlain = request.kind === "command" && !request.leavesSandbox && (!request.forced || rule);
  return isPlain && oneLine(request.command) === request.command
    ? { question: `${rule}${who} wants to run: ${request.command}`, options: [YES, NO, SHOW] }
    : { question: `${rule}${who} wants to use ${tool}.`, options: [SHOW, NO] };
}

async function childName({ engine }: Session, { agent_id, agent_type }: PermissionEvent): Promise<string | undefined> {
  if (!agent_id) return undefined;
  const child = (await engine.agent.list()).find(({ id }) => id === agent_id);
  return child?.name ?? child?.description ?? agent_type ?? "subagent";
}

/** What the agent said just before it asked. */
async function lastWords({ engine }: Session, agentId: string | undefined): Promise<string | undefined> {
  const messages = await engine.session.messages({ last: 4, agentId });
  if (!Array.isArray(messages)) return undefined;
  const own = messages.slice(messages.findLastIndex(({ role }) => role !== "assistant") + 1);
  return own.findLast(({ text }) => text)?.text;
}

async function requestFor(session: Session, event: PermissionEvent, call: OpenCall | undefined): Promise<Request> {
  const parsed = readTool(event.tool_name, event.tool_input);
  const asker = { child: await childName(session, event), stoppable: true };
  const notice = (why: string): Request => {
    const title = `Claude Code wants to use ${event.tool_name}`;
    return { kind: "notice", ...asker, title, message: `${why}, so only the terminal can allow it.`, deniable: true };
  };
  if ("problem" in parsed) {
    session.run.unreadable(parsed.problem);
    return notice(`Sayso cannot read this request (${parsed.problem})`);
  }
  const { request } = parsed;
  if (isTooLarge(request)) return notice("This request is over the 4 MiB that Claude Code can send to Sayso");
  // The gate knows only the run's mode, and Claude Code takes an allow for a write even in plan mode.
  const onlyChildPlans = event.permission_mode === "plan" && session.mode !== "plan";
  if (onlyChildPlans && ["command", "edit"].includes(request.kind)) return notice("This child agent is in plan mode");
  const forced = call?.askRule?.reason ?? whyForced(call?.check, event);
  if (isCall(request)) return { ...request, ...asker, step: call?.id, cwd: event.cwd, forced };
  if (request.kind === "plan") return { ...request, ...asker, before: session.modeBeforePlan };
  return { ...request, ...asker, says: await lastWords(session, event.agent_id) };
}

/**
 * Raises a card for a tool's approval, a question or a plan, and gives the reply. With none, Claude Code's own dialog
 * stays up. `userHooks` is the decision of the user's own hooks, which no grant may overrule.
 */
export async function approve(
  session: Session,
  event: PermissionEvent,
  hook: HookCall,
  userHooks?: Promise<PermissionReply | undefined>,
): Promise<PermissionReply | undefined> {
  const { host, run, terminal, turns } = session;
  if (!event.agent_id && event.permission_mode) session.setMode(event.permission_mode);
  const call = session.calls.find(event);
  // This marks the call as having a card, so that a second request cannot be matched to it.
  if (call) call.onEnd = async () => {};
  const [decided, request] = await Promise.all([userHooks, requestFor(session, event, call), host.reportFolder(run)]);
  if (decided) return decided;
  // Under an organization's settings, a mod cannot skip a call's prompt, and can only answer it.
  if (call && (await session.orders.allowsRead(call, event.tool_input))) return { behavior: "allow" };
  // Claude Code shows no dialog while this hook waits for a child agent, a run with no terminal, or a mod's ask.
  const blocksDialog = event.agent_id !== undefined || !host.isInteractive || call?.check?.plugin !== undefined;
  if ((blocksDialog && !(await mayBlock(session))) || call?.end || hook.signal.aborted) {
    if (call) call.onEnd = undefined;
    return undefined;
  }

  // Session grants belong to the conversation, so its id is taken from the request itself.
  run.update({ session: `claude:${event.session_id}` });
  const prompt = run.raise(request);
  let reply: PermissionReply | undefined;
  const settle = async (end: WaitEnd): Promise<void> => {
    const ending = endingOf(request, reply, end);
    const wasRefusedByStop = end.type === "refused" && ending.type === "desk" && run.turn.wasStopped;
    const wasCutShort = end.type === "aborted" ? !(await turns.wasInterrupted()) : wasRefusedByStop;
    if (wasCutShort) return prompt.settle({ type: "withdrawn", reason: "The turn was stopped." });
    if (ending.type === "desk") return prompt.answeredAtDesk(ending.action);
    prompt.settle(ending);
    if (ending.type === "resumed" && reply?.behavior === "deny" && stopsTurn(prompt.decision)) {
      await turns.stop({ note: reply.message });
    }
  };
  if (call) call.onEnd = settle;
  else void terminal.closed().then(() => settle({ type: "unseen" }));

  const canAsk = host.isInteractive || (event.agent_id !== undefined && host.isAttended);
  const question = canAsk ? deskQuestionFor(request, event.tool_name, call) : undefined;
  const picked = await waitForAnswer(session, prompt, hook, question);
  if (picked === undefined) {
    reply = prompt.decision && replyTo(request, event.tool_input as Input, prompt.decision);
    return reply;
  }
  if (picked === "" || picked === SHOW.label) return void handToDesk(session, prompt);
  if (picked === YES.label && question?.options.includes(YES)) return { behavior: "allow" };
  return denial(picked === NO.label ? undefined : picked);
}
