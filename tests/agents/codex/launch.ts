import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startMcpServer } from "../../support/mcp-server.ts";
import { until } from "../../support/sandbox.ts";
import { startTerminal } from "../../support/terminal.ts";
import { startModel } from "./model.ts";
import { askServer, endServer, endUpdater } from "./server.ts";

const COMPOSER = "Ask Codex to do anything";
const STATUS_LINE = " · ~/project";
export const COMMAND_PROMPT = "Would you like to run the following command?";
export const PLAN_PROMPT = "Implement this plan?";
/** The line that closes a turn, with no message of the user's after it. The terminal can lag behind its server. */
const AT_REST = new RegExp(`(Worked for|■)[^›]*(› ${COMPOSER}|${PLAN_PROMPT})`);

/** /tmp is not writable, or Codex would put an empty .git there, which other tests' agents take for a project. */
const configFor = (sandbox, model, mcp) => `# A user's own settings.
model = "gpt-5.5"
model_provider = "mock"
model_reasoning_effort = "high"
approval_policy = "on-request"
sandbox_mode = "read-only"
sandbox_workspace_write.exclude_slash_tmp = true
check_for_update_on_startup = false
suppress_unstable_features_warning = true
tools.update_plan.enabled = true
analytics.enabled = false
feedback.enabled = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"

[model_providers.mock]
name = "mock"
base_url = "${model.url}/v1"
wire_api = "responses"

[features]
daemon_updates = false
plugins = false
apps = false
default_mode_request_user_input = true
request_permissions_tool = true
exec_permission_approvals = true

[mcp_servers.tiny]
url = "${mcp.url}"

[mcp_servers.strict]
url = "${mcp.url}"
default_tools_approval_mode = "prompt"

[mcp_servers.easy-going]
url = "${mcp.url}"
default_tools_approval_mode = "approve"

[projects."${sandbox.project}"]
trust_level = "trusted"
`;

/** Sets Codex up against a scripted model. Each `open` starts its real terminal UI, and all of them share one server. */
export async function installCodex(sandbox) {
  const home = sandbox.env.CODEX_HOME;
  const model = await startModel(sandbox);
  const mcp = await startMcpServer(sandbox);
  writeFileSync(join(home, "config.toml"), configFor(sandbox, model, mcp));
  sandbox.defer(() => endServer(home));
  const ask = (method, params) => askServer(home, method, params);
  const known = new Set();
  let turns = 0;

  async function newThread() {
    const { data } = await ask("thread/loaded/list", {});
    for (const threadId of data.filter((each) => !known.has(each))) {
      // A thread may be listed a moment before it can be read, or close meanwhile.
      const { thread } = await ask("thread/read", { threadId }).catch(() => ({}));
      if (!thread) continue;
      known.add(threadId);
      if (!thread.ephemeral && !thread.parentThreadId) return threadId;
    }
  }

  async function open(...words) {
    const terminal = await startTerminal(sandbox, "codex", words);
    // The first start copies Codex's 400 MB into its home. Its composer is drawn early, and drops keys until this is.
    await terminal.shows(STATUS_LINE, 90_000);
    const resumed = words[0] === "resume" ? words[1] : undefined;
    let threadId = resumed ?? (await until(() => newThread().catch(() => {}), "Codex to begin a session", 90_000));
    endUpdater(home);

    /** Pasted, since Codex takes an Enter that follows fast typing for part of a paste. */
    async function submit(text) {
      await terminal.type(`\u001b[200~${text}\u001b[201~`);
      await terminal.shows(`› ${text}`);
      await terminal.press("Enter");
    }

    return {
      terminal,
      get threadId() {
        return threadId;
      },
      submit,
      async clear() {
        await submit("/clear");
        threadId = await until(newThread, "Codex to begin a new session");
        await terminal.hides("Worked for");
      },
      async typeDraft(text) {
        await terminal.type(`\u001b[200~${text}\u001b[201~`);
        await terminal.shows(`› ${text}`);
        return async () => {
          await terminal.shows(`› ${text}`);
          await terminal.press("C-u");
          await terminal.shows(COMPOSER);
        };
      },
      /** Types a prompt that the model answers with these steps. Resolves to it once the model has it. */
      async begin(first = "Done.", ...steps) {
        const prompt = `Do task ${++turns}.`;
        let reached = false;
        const start = () => {
          reached = true;
          return typeof first === "function" ? first() : first;
        };
        model.script(prompt, start, ...steps);
        await submit(prompt);
        await until(() => reached, `the model to get "${prompt}"`);
        return prompt;
      },
      async finished() {
        await until(
          async () => (await ask("thread/read", { threadId })).thread.status.type !== "active",
          "the turn's end",
        );
        await terminal.hides("esc to interrupt");
        if ((await terminal.shows(AT_REST)).includes(PLAN_PROMPT)) {
          await terminal.press("Escape");
          await terminal.shows(COMPOSER);
        }
      },
      async enterPlanMode() {
        if (!(await terminal.screen()).includes("Plan mode (")) await terminal.press("BTab");
        await terminal.shows("Plan mode (");
      },
      async settings() {
        const all = await ask("thread/resume", { threadId, excludeTurns: true });
        const { approvalPolicy, approvalsReviewer, sandbox, activePermissionProfile, reasoningEffort } = all;
        const mode = all.collaborationMode?.mode ?? "default";
        return { mode, approvalPolicy, approvalsReviewer, sandbox, activePermissionProfile, reasoningEffort };
      },
    };
  }

  return { model, mcp, ask, open, newThread };
}
