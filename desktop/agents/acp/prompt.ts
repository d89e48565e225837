import type { Outcome } from "../../../shared/outcome.ts";
import { type Decision, isCall, type Request } from "../../../shared/request.ts";
import { read } from "../core/payload.ts";
import { callRequest, deskOnly } from "./call.ts";
import {
  type Elicitation,
  ElicitationResult,
  type Permission,
  type PermissionOption,
  Selection,
  type ToolCall,
} from "./messages.ts";
import { type Modes, namesWiderMode, nearestMode } from "./modes.ts";

/** One of the agent's requests to the editor, with the replies that Sayso may give in the editor's place. */
export interface EditorPrompt {
  request: Request;
  /** The reply for a decision, if the agent offered one. */
  replyFor(decision: Decision): object | undefined;
  /** The reply that closes the prompt when the turn is stopped. A request that Sayso cannot read has none. */
  replyOnStop?: object;
  /** What the answer was, when it was given in the editor. */
  actionIn(result: unknown): Outcome["action"] | undefined;
  toolCallId?: string;
  elicitationId?: string;
}

export interface CallContext {
  cwd: string;
  /** The call as described by the agent's `session/update` messages so far. */
  announced: ToolCall | undefined;
  /** Translates a call without any agent's dialect. */
  readCall(call: ToolCall): Request;
}

/** What one agent needs beyond the protocol. */
export interface Dialect {
  /** Gives nothing for a request that reads like any other agent's. */
  request?(permission: Permission, context: CallContext): Request | undefined;
  /** Whether an update with the rest of this call is still to come. */
  isIncomplete?(asked: ToolCall, announced: ToolCall | undefined): boolean;
  callCompleted?(call: ToolCall): void;
  /** Whether a change of mode holds for the turn that is under way. */
  switchesModeAtOnce?: boolean;
  /** The mode that a piece of chat text announces, if it is such an announcement. */
  announcedMode?(text: string): string | undefined;
}

const selected = (option?: PermissionOption): object | undefined =>
  option && { outcome: { outcome: "selected", optionId: option.optionId } };

export function permissionPrompt(
  permission: Permission,
  { dialect, modes, cwd, announced }: { dialect: Dialect; modes: Modes } & Omit<CallContext, "readCall">,
): EditorPrompt {
  const { toolCall, options } = permission;
  const plain = (kind: string): PermissionOption[] =>
    options.filter(
      (option) =>
        option.kind === kind &&
        !namesWiderMode(option.optionId, modes) &&
        options.every((other) => other === option || other.optionId !== option.optionId),
    );
  const [allow, ...otherAllows] = plain("allow_once");
  const [reject] = plain("reject_once");
  const readCall = (call: ToolCall): Request =>
    callRequest(call, cwd, nearestMode(modes.current) === "plan", allow?.optionId === "default");
  const request =
    !allow || otherAllows.length > 0
      ? deskOnly(toolCall, "The agent has no clear option that allows it once without changing the mode.")
      : (dialect.request?.(permission, { cwd, announced, readCall }) ?? readCall(toolCall));
  if (isCall(request) && nearestMode(modes.current) === "bypassPermissions")
    request.forced ??= "The agent asks although its mode skips prompts.";
  const isPlan = request.kind === "plan";
  return {
    request,
    toolCallId: toolCall.toolCallId,
    replyOnStop: { outcome: { outcome: "cancelled" } },
    replyFor({ kind }) {
      if (kind === "allow") return isCall(request) ? selected(allow) : undefined;
      if (kind === "approve") return isPlan ? selected(allow) : undefined;
      return selected(reject);
    },
    actionIn(result) {
      const outcome = read(Selection, result)?.outcome;
      if (outcome?.outcome === "cancelled") return "cancelled";
      const kind = options.find(({ optionId }) => optionId === outcome?.optionId)?.kind;
      if (kind?.startsWith("allow_")) return isPlan ? "approved" : "allowed";
      if (kind?.startsWith("reject_")) return isPlan ? "rejected" : "denied";
      return undefined;
    },
  };
}

/** ACP does not say which MCP server is asking, if any is, so `server` is the agent itself. */
export function elicitationPrompt(elicitation: Elicitation, server: string): EditorPrompt {
  const { message } = elicitation;
  const isForm = elicitation.mode === "form";
  return {
    request: isForm
      ? { kind: "form", server, message, schema: elicitation.requestedSchema }
      : { kind: "link", server, message, url: elicitation.url },
    elicitationId: isForm ? undefined : elicitation.elicitationId,
    replyOnStop: { action: "cancel" },
    replyFor: (decision) =>
      decision.kind === "accept"
        ? { action: "accept", ...(isForm && { content: decision.values }) }
        : { action: "decline" },
    actionIn(result) {
      const action = read(ElicitationResult, result)?.action;
      return action && ({ accept: "answered", decline: "declined", cancel: "cancelled" } as const)[action];
    },
  };
}

export function unknownPrompt(method: string): EditorPrompt {
  const message = `The agent is waiting on a request that Sayso cannot read: ${method}. Answer it in the editor.`;
  return {
    request: { kind: "notice", title: "Waiting in the editor", message },
    replyFor: () => undefined,
    actionIn: () => undefined,
  };
}
