import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import type { Decision } from "../../../shared/request.ts";
import { Arguments, mcpTool } from "../../../shared/tool.ts";
import { mustRead, read } from "../core/payload.ts";
import { type Context, deskNotice, type TerminalPrompt, Text } from "./messages.ts";
import type { Response } from "./methods.ts";

const Elicitation = v.object({ serverName: v.string(), mode: v.string(), message: Text });
const Form = v.object({ message: v.string(), requestedSchema: v.looseObject({}) });
const Link = v.object({ message: v.string(), url: v.string() });
const Approval = v.object({ _meta: v.object({ codex_approval_kind: v.string() }) });

const ToolApproval = v.object({
  _meta: v.object({
    codex_approval_kind: v.literal("mcp_tool_call"),
    tool_name: v.string(),
    tool_params: v.nullish(Arguments, {}),
    persist: v.optional(v.unknown()),
  }),
  requestedSchema: v.object({ properties: v.strictObject({}) }),
});

const accept = (content: unknown): Response => ({ action: "accept", content, _meta: null });

function decline({ kind }: Decision): Response | undefined {
  return kind === "deny" || kind === "decline" ? { action: "decline", content: null, _meta: null } : undefined;
}

function toolPrompt(server: string, { _meta }: v.InferOutput<typeof ToolApproval>, { items }: Context): TerminalPrompt {
  const { tool_name: tool, tool_params: input, persist } = _meta;
  const calls = items.filter(
    (item) =>
      item.type === "mcpToolCall" &&
      item.status === "inProgress" &&
      isDeepStrictEqual([item.server, item.tool, item.arguments ?? {}], [server, tool, input]),
  );
  // Codex offers to remember an answer unless the user's settings say to ask about this tool every time.
  const forced = persist ? undefined : "Codex is set to ask about this tool every time.";
  return {
    request: { kind: "tool", tool: mcpTool(server, tool), server, input, forced, stoppable: true },
    replyFor: (decision) => (decision.kind === "allow" ? accept(null) : decline(decision)),
    itemId: calls.length === 1 ? calls[0]?.id : undefined,
  };
}

/** An MCP server's form or link. Codex asks about the call of an MCP tool in the same way, as a form with no fields. */
export function elicitationPrompt(method: string, params: unknown, context: Context): TerminalPrompt {
  const { serverName: server, mode, message } = mustRead(Elicitation, method, params);
  const approval = read(ToolApproval, params);
  if (approval) return toolPrompt(server, approval, context);
  if (mode === "url") {
    return {
      request: { kind: "link", server, ...mustRead(Link, method, params) },
      replyFor: (decision) => (decision.kind === "accept" ? accept(null) : decline(decision)),
    };
  }
  // Any other approval would pass for an empty form, with no word of what accepting it does.
  if (mode === "form" && !v.is(Approval, params)) {
    const form = mustRead(Form, method, params);
    return {
      request: { kind: "form", server, message: form.message, schema: form.requestedSchema },
      replyFor: (decision) => (decision.kind === "accept" ? accept(decision.values) : decline(decision)),
    };
  }
  const notice = deskNotice(`${server} asks for something that Sayso cannot show whole.\n\n${message ?? ""}`.trim());
  return { request: { ...notice, deniable: true }, replyFor: decline };
}
