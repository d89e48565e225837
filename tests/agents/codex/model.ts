import { randomUUID } from "node:crypto";
import { startScriptedModel } from "../../support/model.ts";

/** A command that asks to leave the sandbox. */
export const escalate = (cmd) => ({
  tool: "exec_command",
  input: { cmd, sandbox_permissions: "require_escalated", justification: "It has to write." },
});

export const exec = (cmd, more = {}) => ({ tool: "exec_command", input: { cmd, ...more } });

export const patch = (...lines) => ({
  tool: "apply_patch",
  input: ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n"),
});

export const mcpCall = (tool, input) => ({ namespace: "mcp__tiny", tool, input });

export const proposal = (plan) => `<proposed_plan>\n${plan}\n</proposed_plan>`;

function entryOf({ type, role, content, output }) {
  const parts = content ?? output ?? "";
  const text = Array.isArray(parts) ? parts.map((part) => part.encrypted_content ?? part.text).join("") : parts;
  const images = Array.isArray(parts) ? parts.flatMap(({ image_url }) => image_url?.split(",")[1] ?? []) : [];
  // A child's task comes as a message from its parent.
  return { from: role === "user" || type === "agent_message" ? "user" : output ? "tool" : "model", text, images };
}

function itemOf(move) {
  const id = randomUUID();
  if (!move.tool) return { type: "message", id, role: "assistant", content: [{ type: "output_text", text: move }] };
  const { namespace, tool: name, input } = move;
  if (typeof input === "string") return { type: "custom_tool_call", call_id: id, name, input };
  return { type: "function_call", call_id: id, namespace, name, arguments: JSON.stringify(input) };
}

/** A scripted model that speaks the Responses API. */
export function startModel(sandbox) {
  return startScriptedModel(sandbox, {
    // Codex wants JSON when it asks for a title or a review.
    read: (body) => (body.text?.format ? undefined : body.input.map(entryOf)),
    write: (moves) => [
      { type: "response.created", response: { id: "response" } },
      ...moves.map((move) => ({ type: "response.output_item.done", item: itemOf(move) })),
      { type: "response.completed", response: { id: "response" } },
    ],
  });
}
