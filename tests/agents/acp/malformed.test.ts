import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { Conversation } from "../../../desktop/agents/acp/conversation.ts";
import { methods } from "../../../shared/socket.ts";
import { mangled } from "../../support/mangle.ts";
import { recordingCaller } from "../../support/recording-caller.ts";

const options = [
  { optionId: "always", kind: "allow_always" },
  { optionId: "yolo", kind: "allow_once" },
  { optionId: "once", kind: "allow_once" },
  { optionId: "no", kind: "reject_once" },
];
const text = (words) => ({ type: "content", content: { type: "text", text: words } });
const calls = [
  { toolCallId: "a", kind: "execute", rawInput: { command: "ls", cwd: "lib", description: "Look" } },
  { toolCallId: "a", kind: "edit", content: [{ type: "diff", path: "/app/a", oldText: "a", newText: "b" }] },
  { toolCallId: "a", kind: "read", locations: [{ path: "/app/a" }] },
  { toolCallId: "run_shell_command__1", kind: "execute", title: "ls", content: [text("[in lib] (Look)")] },
  { toolCallId: "exit_plan_mode__1", kind: "other", title: "Requesting plan approval for: /app/missing.md" },
  { toolCallId: "a", title: "echo", _meta: { "gemini-cli": { mcp: { server_name: "tiny", tool_name: "echo" } } } },
];
const update = (fields) => ["fromAgent", { method: "session/update", params: { sessionId: "s", update: fields } }];
const modes = { currentModeId: "default", availableModes: [{ id: "default" }] };

/** A whole conversation around one call. Each message comes with the end that sends it. */
const conversationAbout = (toolCall) => [
  ["fromEditor", { id: "hello", method: "initialize" }],
  ["fromAgent", { id: "hello", result: { agentInfo: { name: "gemini-cli", title: "Gemini CLI" } } }],
  ["fromEditor", { id: "new", method: "session/new", params: { cwd: "/app" } }],
  ["fromAgent", { id: "new", result: { sessionId: "s", modes } }],
  ["fromEditor", { id: "turn", method: "session/prompt", params: { sessionId: "s", prompt: [text("Go").content] } }],
  update({ sessionUpdate: "agent_message_chunk", content: text("Well").content }),
  update({ sessionUpdate: "subagent_update", sessionId: "child", title: "Child", cwd: "/app" }),
  update({ sessionUpdate: "tool_call", ...toolCall }),
  ["fromAgent", { id: 1, method: "session/request_permission", params: { sessionId: "s", toolCall, options } }],
  [
    "fromAgent",
    { id: 2, method: "elicitation/create", params: { mode: "form", message: "Well?", requestedSchema: {} } },
  ],
  ["fromAgent", { id: "turn", result: { stopReason: "end_turn" } }],
];

/** Plays conversations with one message mangled, where every request gets this decision. Gives all that the agent got. */
async function repliesGiven(decision) {
  const damaged = calls
    .map(conversationAbout)
    .flatMap((messages) =>
      messages.map(([sender, message], index) => mangled(message).map((bad) => messages.with(index, [sender, bad]))),
    );
  const replies = [];
  const property = fc.asyncProperty(fc.oneof(...damaged), async (messages) => {
    const caller = recordingCaller(decision);
    const conversation = new Conversation(
      caller,
      { name: "agent", args: [] },
      { toAgent: (reply) => replies.push(reply), toEditor() {} },
    );
    for (const [sender, message] of messages) {
      conversation[sender](message);
      await tick();
    }
    await conversation.end();
    for (const { method, params } of caller.sent) v.parse(methods[method], params);
  });
  await fc.assert(property, { seed: 5, numRuns: 1000 });
  return replies;
}

const pickedIn = (replies) => replies.flatMap(({ result }) => result?.outcome?.optionId ?? []);

test("however a message is malformed, the daemon gets only sound requests, and Sayso answers none by itself", async () => {
  expect(await repliesGiven({ kind: "none", reason: "No answer." })).toEqual([]);
});

test("however a request is malformed, a denial picks no Allow", async () => {
  const picked = pickedIn(await repliesGiven({ kind: "deny" }));
  expect(picked).toContain("no");
  expect(picked.filter((id) => ["always", "yolo", "once"].includes(id))).toEqual([]);
});

test("however a request is malformed, an Allow picks no lasting option and no wider mode", async () => {
  const picked = pickedIn(await repliesGiven({ kind: "allow" }));
  expect(picked).toContain("once");
  expect(picked.filter((id) => ["always", "yolo"].includes(id))).toEqual([]);
});
