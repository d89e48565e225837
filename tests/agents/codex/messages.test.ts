import { execFileSync } from "node:child_process";
import fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { commandPrompt, fileChangePrompt, permissionsPrompt, unwrap } from "../../../desktop/agents/codex/approvals.ts";
import { elicitationPrompt } from "../../../desktop/agents/codex/elicitations.ts";
import { methods } from "../../../desktop/agents/codex/methods.ts";
import { questionPrompt } from "../../../desktop/agents/codex/questions.ts";
import { patchedPaths, UnreadableError } from "../../../desktop/agents/core/payload.ts";
import { Request } from "../../../shared/request.ts";
import { mangled } from "../../support/mangle.ts";

const seeded = { seed: 5, numRuns: 2000 };
const settings = { cwd: "/app", model: "any", approvalPolicy: "on-request", sandboxPolicy: { type: "readOnly" } };
const changes = [{ path: "/app/a", kind: { type: "add" }, diff: "a\n" }];
const context = { settings, items: [{ type: "fileChange", id: "item", status: "inProgress", changes }] };
const command = { kind: "command", itemId: "item", reason: "Why not", command: "/bin/bash -lc ls", cwd: "/app" };
const toolCall = { codex_approval_kind: "mcp_tool_call", tool_name: "echo", tool_params: {}, persist: ["session"] };
const elicitation = { serverName: "tiny", mode: "form", message: "Well?", requestedSchema: { properties: {} } };

test("whatever is unwrapped is exactly the script that bash would be given", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a \n'\"\\$`!;*~#é"), maxLength: 5 });
  const stretch = fc.tuple(fc.constantFrom("'", '"', ""), text).map(([quote, inside]) => quote + inside + quote);
  const words = fc.sample(fc.array(stretch, { minLength: 1, maxLength: 3 }), { seed: 5, numRuns: 3000 });
  const unwrapped = words
    .map((stretches) => [stretches.join(""), unwrap(`/bin/bash -lc ${stretches.join("")}`)])
    .filter(([word, script]) => script !== `/bin/bash -lc ${word}`);
  expect(unwrapped.length).toBeGreaterThan(500);
  const input = unwrapped.map(([word]) => `printf '%s\\0' ${word}\n`).join("");
  const printed = execFileSync("bash", { input, env: { PATH: "/usr/bin:/bin" }, encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(unwrapped.map(([, script]) => script));
});

test.each(["./bash -lc ls", "/app/bin/bash -lc ls", "/bin/bash -lc ls more", "/bin/bash -lc 'ls'; id", "pwsh -c ls"])(
  "%s stays whole on its card",
  (wrapped) => expect(unwrap(wrapped)).toBe(wrapped),
);

test("a patch names every file that Codex would change, even under an indented heading", () => {
  const patchText =
    "*** Begin Patch\n*** Add File: a\n+*** Add File: text\n  *** Delete File: .git/config\n*** End Patch";
  expect(patchedPaths({ patchText })).toEqual(["a", ".git/config"]);
});

test("a malformed request is refused as unreadable or makes a sound card, and only a yes accepts it", () => {
  const question = { id: "a", question: "Which?", isOther: true, isSecret: false, options: null };
  const samples = [
    [commandPrompt, { ...command, networkApprovalContext: null }],
    [fileChangePrompt, { itemId: "item", grantRoot: null }],
    [permissionsPrompt, { itemId: "item", cwd: "/app", permissions: { network: { enabled: true } } }],
    [questionPrompt, { questions: [question], isBlocking: true }],
    [elicitationPrompt, { ...elicitation, _meta: toolCall }],
    [elicitationPrompt, { ...elicitation, mode: "url", url: "https://example.com" }],
  ];
  const cases = samples.map(([reader, sample]) => fc.tuple(fc.constant(reader), mangled(sample)));
  const refusals = ["deny", "decline", "dismiss", "cancel", "none"].map((kind) => ({ kind }));
  fc.assert(
    fc.property(fc.oneof(...cases), ([reader, params]) => {
      try {
        const { request, replyFor } = reader("method", params, context);
        expect(v.is(Request, request)).toBe(true);
        expect(JSON.stringify(refusals.map(replyFor))).not.toMatch(/accept|enabled/);
      } catch (error) {
        if (!(error instanceof UnreadableError)) throw error;
      }
    }),
    seeded,
  );
});

test.each(["approvalPolicy", "approvalsReviewer", "sandboxPolicy", "sandbox", "permissions", "config", "cwd"])(
  "no message about a session has room for %s",
  (field) => {
    const { "thread/start": _, ...aboutSessions } = methods;
    for (const schema of Object.values(aboutSessions)) {
      expect(schema.type).toBe("strict_object");
      expect(schema.entries).not.toHaveProperty(field);
    }
  },
);

test("a new task always has a sandbox and asks a person, and a running session can only be switched to plan", () => {
  const start = { cwd: "/app", sandbox: "read-only", approvalPolicy: "on-request", approvalsReviewer: "user" };
  const starts = (changes) => v.is(methods["thread/start"], { ...start, threadSource: "sayso", ...changes });
  expect(starts({})).toBe(true);
  const looser = [{ sandbox: "danger-full-access" }, { approvalPolicy: "never" }, { approvalsReviewer: "auto_review" }];
  expect([...looser, { config: {} }].filter(starts)).toEqual([]);
  const settings = { model: "any", reasoning_effort: null, developer_instructions: null };
  const switches = (mode) =>
    v.is(methods["thread/settings/update"], { threadId: "a", collaborationMode: { mode, settings } });
  expect(["plan", "default"].filter(switches)).toEqual(["plan"]);
});

test("a command leaves the sandbox only where there is one", () => {
  const unsandboxed = { ...context, settings: { ...settings, sandboxPolicy: { type: "dangerFullAccess" } } };
  expect(commandPrompt("", command, context).request.leavesSandbox).toBe(true);
  expect(commandPrompt("", command, unsandboxed).request.leavesSandbox).toBe(false);
});

test("a prompt that the model did not ask for counts as forced by Codex's safety check", () => {
  expect(commandPrompt("", command, context).request.forced).toBeUndefined();
  expect(commandPrompt("", { ...command, reason: null }, context).request.forced).toContain("safety check");
});

test("a request for the network is a fetch of its host, and typing into a running command is never a command", () => {
  const networkApprovalContext = { host: "example.com", protocol: "https" };
  expect(commandPrompt("", { ...command, networkApprovalContext }, context).request).toMatchObject({
    kind: "fetch",
    url: "https://example.com",
  });
  expect(commandPrompt("", { ...command, kind: "writeStdin" }, context).request).toMatchObject({
    kind: "tool",
    policy: "alwaysAsk",
    input: { command: command.command },
  });
});

test.each([
  ["an edit that would open a folder for the session", fileChangePrompt, { itemId: "item", grantRoot: "/etc" }],
  ["an approval of another kind", elicitationPrompt, { ...elicitation, _meta: { codex_approval_kind: "install" } }],
  ["a form of Codex's own kind", elicitationPrompt, { ...elicitation, mode: "openai/form" }],
])("%s can only be denied", (_, reader, params) => {
  const { request, replyFor } = reader("", params, context);
  expect(request).toMatchObject({ kind: "notice", deniable: true });
  expect(replyFor({ kind: "allow" })).toBeUndefined();
  expect(JSON.stringify(replyFor({ kind: "deny" }))).toContain("decline");
});
