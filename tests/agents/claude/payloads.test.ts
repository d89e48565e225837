import fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { endingOf, replyTo } from "../../../desktop/agents/claude/mod/replies.ts";
import { readElicitation, readTool, whyForced } from "../../../desktop/agents/claude/mod/requests.ts";
import { TodoList } from "../../../desktop/agents/claude/mod/todo.ts";
import { Request } from "../../../shared/request.ts";
import { mangled } from "../../support/mangle.ts";

const inputs = {
  Bash: { command: "make", description: "Build", timeout: 1000, dangerouslyDisableSandbox: true },
  Monitor: { command: "tail -f log", description: "Watch", timeout_ms: 1000 },
  Write: { file_path: "/home/me/a", content: "text" },
  Edit: { file_path: "/home/me/a", old_string: "one", new_string: "two", replace_all: false },
  NotebookEdit: { notebook_path: "/home/me/n.ipynb", cell_id: "c1", new_source: "2" },
  Read: { file_path: "/home/me/a", limit: 5 },
  Grep: { pattern: "x", path: "/work" },
  WebFetch: { url: "https://example.com/", prompt: "Sum it up" },
  WebSearch: { query: "tides" },
  Agent: { description: "Tidy", prompt: "Tidy up" },
  AskUserQuestion: {
    questions: [{ question: "Which?", header: "One", options: [{ label: "A" }], multiSelect: false }],
  },
  ExitPlanMode: { plan: "# Plan", planFilePath: "/plans/a.md" },
  mcp__tiny__echo: { text: "hello" },
};

const elicitations = [
  { mcp_server_name: "tiny", message: "Where?", mode: "form", requested_schema: { type: "object", properties: {} } },
  { mcp_server_name: "tiny", message: "Sign in", mode: "url", url: "https://example.com/", elicitation_id: "7" },
];

function expectSound(read, whole) {
  expect(read(whole)).toHaveProperty("request");
  const isSound = (reading) =>
    reading.request ? v.is(Request, reading.request) : /could not read/.test(reading.problem);
  fc.assert(
    fc.property(mangled(whole), (payload) => isSound(read(payload))),
    { seed: 1, numRuns: 200 },
  );
}

test.each(Object.keys(inputs))("a damaged %s call is a well-formed request or a named problem", (tool) => {
  expectSound((input) => readTool(tool, input), inputs[tool]);
});

test.each(elicitations)("a damaged $mode elicitation is a well-formed request or a named problem", (event) => {
  expectSound((payload) => readElicitation({ ...payload }), event);
});

test("an argument that a newer Claude Code adds is still shown", () => {
  for (const [tool, input] of Object.entries(inputs).filter(([name]) => !/Question|Plan/.test(name))) {
    expect(readTool(tool, { ...input, novel: true }).request.input).toMatchObject({ novel: true });
  }
});

test("a search is judged by where its pattern reaches", () => {
  const paths = (tool, input) => readTool(tool, input).request.paths;
  expect(paths("Glob", { pattern: "/home/me/.ssh/*" })).toEqual([".", "/home/me/.ssh/*"]);
  expect(paths("Grep", { pattern: "key", path: "src", glob: "*/../../../*" })).toEqual(["src", "src/*/../../../*"]);
  expect(paths("Grep", { pattern: "/a..b/", glob: "*.ts" })).toEqual(["."]);
});

test("an approved plan is pinned to the text that was shown, and never leads to bypass", () => {
  const { request } = readTool("ExitPlanMode", inputs.ExitPlanMode);
  const decision = { kind: "approve", plan: "# Plan", edited: false, mode: "bypassPermissions" } as const;
  expect(replyTo(request, inputs.ExitPlanMode, decision)).toEqual({
    behavior: "allow",
    updatedInput: { plan: "# Plan\n" },
    updatedPermissions: [{ type: "setMode", mode: "default", destination: "session" }],
  });
});

test("a reply that the desk beat by a moment is not called resumed", () => {
  const command = readTool("Bash", inputs.Bash).request;
  const asked = readTool("AskUserQuestion", inputs.AskUserQuestion).request;
  const answer = replyTo(asked, inputs.AskUserQuestion, { kind: "answers", replies: [{ id: "1", picked: ["A"] }] });
  const denial = replyTo(command, inputs.Bash, { kind: "deny", stop: true });
  expect(denial).not.toHaveProperty("interrupt");
  expect([
    endingOf(command, denial, { type: "ran", input: inputs.Bash }),
    endingOf(command, denial, { type: "refused", text: "Said at the desk" }),
    endingOf(command, { behavior: "allow" }, { type: "aborted" }),
    endingOf(asked, answer, { type: "ran", input: { answers: { "Which?": "B" } } }),
  ]).toEqual(["allowed", "denied", "denied", "answered"].map((action) => ({ type: "desk", action })));
});

test.each([
  ["Write", "Claude requested permissions to write to /work/a.txt, but you haven't granted it yet.", false],
  [
    "Write",
    "Claude requested permissions to write to /w/.claude/worktrees/b/a, but you haven't granted it yet.",
    false,
  ],
  ["Write", "Claude requested permissions to write to /w/.claude/settings.json, but you haven't granted it yet.", true],
  ["Write", "Claude requested permissions to edit /work/.npmrc which is a sensitive file.", true],
  ["Write", "New words about /work/.npmrc", true],
  ["Bash", "This command requires approval", false],
  ["Bash", "New words about /work/.git/config", true],
])("for %s, “%s” is a safety check: %s", (tool_name, reason, isForced) => {
  const event = { tool_name, permission_suggestions: [{ type: "setMode" }] };
  expect(whyForced({ decision: "ask", reason }, event) !== undefined).toBe(isForced);
});

test("a to-do list keeps two items with the same text, and a child's own list does not replace it", () => {
  const list = new TodoList();
  const todos = ["completed", "pending"].map((status) => ({ content: "Run the tests", status }));
  const items = list.after({ input: { todos } }, {});
  expect(items.map(({ state }) => state)).toEqual(["done", "pending"]);
  expect(list.after({ input: { todos: [] }, agentId: "child" }, {})).toEqual(items);
});
