import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readText } from "../../../desktop/agents/file.ts";
import { testBin, until } from "../../support/sandbox.ts";
import { startTerminal } from "../../support/terminal.ts";

/** Claude Code ignores keys for 600 ms after a dialog appears, and shows no sign of when that is over. */
const DIALOG_GUARD_MS = 800;

const footers = {
  default: "manual mode on",
  acceptEdits: "accept edits on",
  plan: "plan mode on",
  auto: "auto mode on",
  dontAsk: "don't ask on",
  bypassPermissions: "bypass permissions on",
};

/** The footer lies under the last rule on the screen, which closes the box that prompts are typed in. */
const modeOn = (screen) => Object.keys(footers).find((mode) => screen.split("─").at(-1).includes(footers[mode]));

const composerOn = (screen) => screen.split(/─+/).at(-2) ?? "";

/** Claude Code keeps a record of each session. */
function sessionRecords(sandbox) {
  const folder = join(sandbox.env.CLAUDE_CONFIG_DIR, "sessions");
  return readdirSync(folder).flatMap((name) => (name.endsWith(".json") ? join(folder, name) : []));
}

const isIdle = (sandbox) =>
  !sessionRecords(sandbox).some((file) => /"status":"(busy|waiting)"/.test(readText(file) ?? ""));

/** Skips Claude Code's first-run dialogs in a sandbox. */
export function onboard(sandbox, model) {
  const state = {
    hasCompletedOnboarding: true,
    bypassPermissionsModeAccepted: true,
    customApiKeyResponses: { approved: [model.env.ANTHROPIC_API_KEY.slice(-20)] },
    projects: { [sandbox.project]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(sandbox.env.CLAUDE_CONFIG_DIR, ".claude.json"), JSON.stringify(state));
}

/** Lets the daemon start background sessions that reach the mock model. `words` are added to each one's arguments. */
export function allowTasks(sandbox, model, words = []) {
  writeFileSync(join(sandbox.env.CLAUDE_CONFIG_DIR, "settings.json"), JSON.stringify({ env: model.env }));
  const added = words.map((word) => `'${word}'`).join(" ");
  const script = `#!/bin/sh\n[ "$1" = --bg ] && set -- "$@" ${added}\nexec "${join(testBin, "claude")}" "$@"\n`;
  writeFileSync(join(sandbox.bin, "claude"), script, { mode: 0o755 });
  // The service that keeps background sessions belongs to one CLAUDE_CONFIG_DIR, here the sandbox's.
  sandbox.defer(async () => {
    const folder = sandbox.env.CLAUDE_CONFIG_DIR;
    if (!existsSync(join(folder, "daemon.lock"))) return;
    const records = [join(folder, "daemon.lock"), ...sessionRecords(sandbox)].map((file) => readText(file) ?? "");
    const pids = records.flatMap((text) => /"pid":\s*(\d+)/.exec(text)?.[1] ?? []);
    await sandbox.spawn("claude", ["daemon", "stop", "--any"]).exited;
    await until(() => pids.every((pid) => !readText(`/proc/${pid}/cmdline`)), "the background sessions to end");
  });
}

export async function attachClaude(sandbox, env = {}) {
  const { code, stderr } = await sandbox.sayso(["attach", "claude"], { env });
  if (code !== 0) throw new Error(stderr);
}

/** An environment whose `claude` approves any mod. The real one takes a second to, which attach.test.ts covers. */
export function withClaudeStub(sandbox) {
  const folder = join(sandbox.folder, "stub");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "claude"), "#!/bin/sh\necho 9.9.9\n", { mode: 0o755 });
  return { PATH: folder };
}

export const attachUnchecked = (sandbox) => attachClaude(sandbox, withClaudeStub(sandbox));

/** The words that give Claude Code the tests' MCP server, as `tiny`. */
export const withServer = (mcp) => [
  "--mcp-config",
  JSON.stringify({ mcpServers: { tiny: { type: "http", url: mcp.url } } }),
];

/** The words that start Claude Code as on a Team or Enterprise plan, where a mod gets no `classic.*` event. */
export const withManaged = (settings = { permissions: { deny: ["Bash(x:*)"] } }) => [
  "--managed-settings",
  JSON.stringify(settings),
];

/**
 * The two ways in which prompts reach the mod. Under an organization's settings, the events of hooks come through
 * files and there is no `PreToolUse`. A test runs there too if it depends on that.
 */
export const setups = [
  { name: "on its own", isManaged: false, words: [] },
  { name: "under an organization's settings", isManaged: true, words: withManaged() },
];

/** Claude Code refuses bypass mode as root, so under root the sandbox is handed to `nobody`, who then runs it. */
function unprivileged(sandbox) {
  if (process.getuid() !== 0) return [];
  execFileSync("chown", ["-hR", "65534:65534", sandbox.folder]);
  return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
}

/** Starts the real terminal UI against a mock model, and resolves to its terminal once it takes a prompt. */
export async function startClaude(sandbox, model, { mode = "default", words = [], env = {} } = {}) {
  onboard(sandbox, model);
  const asUser = mode === "bypassPermissions" ? unprivileged(sandbox) : [];
  const [program, ...rest] = [...asUser, "claude", "--permission-mode", mode, ...words];
  const terminal = await startTerminal(sandbox, program, rest, { env: { ...model.env, ...env } });
  await terminal.shows(/^❯/m);
  let prompts = 0;

  const claude = {
    ...terminal,
    /** Types a prompt that the model answers with these steps, and waits until the model has it. */
    begin: async (...steps) => {
      const prompt = `Do task ${terminal.pid}-${++prompts} now`;
      model.script(prompt, ...steps);
      await terminal.submit(prompt);
      await until(() => JSON.stringify(model.requests.slice(-5)).includes(prompt), "the model to get the prompt");
      // Until this is drawn, the screen looks as it does when the turn is over.
      await until(async () => !composerOn(await terminal.screen()).includes(prompt), "the prompt to leave its box");
      return prompt;
    },
    /** Leaves text unsent. The function that it gives checks that the text is still there, and erases it. */
    typeDraft: async (text) => {
      await terminal.type(text);
      await terminal.shows(text);
      return async () => {
        await until(async () => composerOn(await terminal.screen()).includes(text), "the draft to be in its box");
        await terminal.press("C-u");
        await terminal.hides(text);
      };
    },
    /** Waits for a dialog, and presses keys in it. */
    answer: async (pattern, ...keys) => {
      await terminal.shows(pattern);
      await sleep(DIALOG_GUARD_MS);
      await terminal.press(...keys);
    },
    /** The mode in the footer, which a dialog hides. */
    mode: async () => modeOn(await terminal.screen()),
    /** Cycles to a mode, as shift+tab does. */
    enter: async (wanted) => {
      for (let now = await until(claude.mode); now !== wanted; now = await until(claude.mode)) {
        await terminal.press("BTab");
        await terminal.hides(footers[now]);
      }
    },
    /** Waits until no turn runs and no dialog is up. The screen and the record each lag, so it looks several times. */
    idle: async () => {
      let looks = 0;
      let screen = "";
      const look = async () => {
        screen = await terminal.screen();
        const atRest = modeOn(screen) && !/esc to interrupt/.test(screen) && isIdle(sandbox);
        looks = atRest ? looks + 1 : 0;
        return looks > 5;
      };
      await until(look, () => `the turn to end:\n${screen}`);
    },
  };
  return claude;
}
