import * as v from "valibot";
import { pathsOf } from "../../../shared/place.ts";
import { type Call, type Decision, isCall, type Request } from "../../../shared/request.ts";
import type { Child } from "../../../shared/socket.ts";
import { read } from "../core/payload.ts";
import { replyTo } from "./mod/replies.ts";
import { readTool } from "./mod/requests.ts";

/** The part of the SDK's run that is needed here. */
interface GatedRun {
  decide(request: Request, options: { signal?: AbortSignal; child?: Child }): Promise<Decision>;
  noteRead(...paths: string[]): Promise<void>;
}

interface CallStep {
  end(result: { exit?: number; output?: string; failed: boolean }): void;
}

// These repeat only as much of the Agent SDK's types as is used, so that Sayso does not depend on that package.
interface CanUseToolOptions {
  signal: AbortSignal;
  toolUseID?: string;
  agentID?: string;
  matchedAskRule?: { toolName: string };
}

type Permission =
  | {
      behavior: "allow";
      updatedInput?: Record<string, unknown>;
      updatedPermissions?: { type: "setMode"; mode: "default"; destination: "session" }[];
    }
  | { behavior: "deny"; message: string; interrupt?: boolean };

type HookOutput = { hookSpecificOutput?: { hookEventName: "PreToolUse"; permissionDecision: "ask" } };

/** A `canUseTool` for the Claude Agent SDK that puts each call, question and plan before the run's gate. */
export function canUseTool(
  run: GatedRun,
): (tool: string, input: Record<string, unknown>, options: CanUseToolOptions) => Promise<Permission> {
  return async (tool, input, { signal, toolUseID, agentID, matchedAskRule }) => {
    const parsed = readTool(tool, input);
    if ("problem" in parsed) return { behavior: "deny", message: `Sayso cannot read this call. ${parsed.problem}` };
    const forced = matchedAskRule && `Claude Code's own rule on ${matchedAskRule.toolName} asks for this.`;
    const request = isCall(parsed.request) ? { ...parsed.request, forced, stoppable: true } : parsed.request;
    // Claude Code has by now refused any write to a file that it has not read, and its reads need not have come here.
    if (request.kind === "edit") await run.noteRead(...request.changes.flatMap(pathsOf));
    const child = agentID ? { id: agentID, name: "subagent" } : undefined;
    const decision = await run.decide({ ...request, step: toolUseID }, { signal, child });
    if (decision.kind === "none") return { behavior: "deny", message: decision.reason };
    // Claude Code itself stays in default mode whatever the run's is, so that its calls keep coming here.
    const reply = replyTo(request, input, decision.kind === "approve" ? { ...decision, mode: "default" } : decision);
    if (!reply) return { behavior: "deny", message: "Sayso's answer does not fit this call." };
    return { ...reply, ...(decision.kind === "deny" && decision.stop ? { interrupt: true } : {}) } as Permission;
  };
}

/** Claude Code's tools that act on nothing but its own state. */
const BOOKKEEPING = /^(TodoWrite|Task(Create|Get|List|Update|Output)|ToolSearch|EnterPlanMode|StructuredOutput)$/;

async function askAlways(event: object): Promise<HookOutput> {
  const { tool_name, tool_input, permission_mode } = event as Record<string, unknown>;
  const parsed = readTool(String(tool_name), tool_input);
  // In plan mode the one file that Claude Code writes unasked is the plan, and it asks about any other.
  const isPlanning = permission_mode === "plan" && "request" in parsed && parsed.request.kind === "edit";
  const isOwn = isPlanning || BOOKKEEPING.test(String(tool_name));
  return isOwn ? {} : { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } };
}

/**
 * `hooks` for the Claude Agent SDK. Claude Code allows some calls by itself, such as reads and `git status`; with these
 * hooks those come to `canUseTool` too, so that Sayso's rules and modes hold for them.
 */
export const gateEveryCall: { PreToolUse: { hooks: (typeof askAlways)[] }[] } = {
  PreToolUse: [{ hooks: [askAlways] }],
};

const QueryMessage = v.object({
  type: v.picklist(["assistant", "user"]),
  parent_tool_use_id: v.nullish(v.string()),
  message: v.object({ content: v.array(v.unknown()) }),
});
const Block = v.variant("type", [
  v.object({ type: v.literal("text"), text: v.string() }),
  v.object({ type: v.literal("tool_use"), id: v.string(), name: v.string(), input: v.unknown() }),
  v.object({
    type: v.literal("tool_result"),
    tool_use_id: v.string(),
    content: v.unknown(),
    is_error: v.optional(v.boolean()),
  }),
]);

/** Gives a function that takes each message of a query, and reports the words and calls in it as the run's steps. */
export function stepReporter(run: {
  say(text: string): void;
  startCall(call: Call): CallStep;
}): (message: unknown) => void {
  const running = new Map<string, { step: CallStep; isCommand: boolean }>();
  return (given) => {
    const { type, message, parent_tool_use_id: parent } = read(QueryMessage, given) ?? {};
    for (const block of message?.content.flatMap((each) => read(Block, each) ?? []) ?? []) {
      if (block.type === "text") {
        if (type === "assistant" && !parent) run.say(block.text);
      } else if (block.type === "tool_use") {
        const parsed = readTool(block.name, block.input);
        if (BOOKKEEPING.test(block.name) || "problem" in parsed || !isCall(parsed.request)) continue;
        const step = run.startCall({ ...parsed.request, step: block.id });
        running.set(block.id, { step, isCommand: parsed.request.kind === "command" });
      } else {
        const { step, isCommand } = running.get(block.tool_use_id) ?? {};
        const failed = block.is_error === true;
        const output = failed || isCommand ? read(v.string(), block.content) : undefined;
        const exit = (failed && Number(/^Exit code (\d+)/.exec(output ?? "")?.[1])) || undefined;
        step?.end({ exit, output, failed });
        running.delete(block.tool_use_id);
      }
    }
  };
}
