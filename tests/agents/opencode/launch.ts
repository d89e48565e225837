import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startMcpServer } from "../../support/mcp-server.ts";
import { startScriptedModel } from "../../support/model.ts";
import { testBin, until } from "../../support/sandbox.ts";
import { killGroup, startTerminal } from "../../support/terminal.ts";

const speakers = { user: "user", tool: "tool", assistant: "model" };

const chatCompletions = {
  read: ({ messages, tools }) =>
    tools?.length &&
    messages
      .filter(({ role }) => role in speakers)
      .map(({ role, content }) => ({
        from: speakers[role],
        text: Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join("\n") : (content ?? ""),
        images: [content].flat().flatMap((part) => part?.image_url?.url.split(",")[1] ?? []),
      })),
  write(moves) {
    const chunk = (delta, finish) => ({ id: "chat", choices: [{ index: 0, delta, finish_reason: finish }] });
    const call = ({ tool, input }, index) => ({
      tool_calls: [
        { index, id: randomUUID(), type: "function", function: { name: tool, arguments: JSON.stringify(input) } },
      ],
    });
    const calls = moves.filter((move) => move.tool).map(call);
    const texts = moves.filter((move) => !move.tool).map((content) => ({ content }));
    const usage = { prompt_tokens: 24_000, completion_tokens: 1000 };
    const last = { ...chunk({}, calls.length > 0 ? "tool_calls" : "stop"), usage };
    return [...[...texts, ...calls].map((delta) => chunk(delta)), last];
  },
};

export const configFolder = (sandbox) => join(sandbox.home, ".config", "opencode");

export const env = {
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  OPENCODE_EXPERIMENTAL_PLAN_MODE: "1",
};

/** Ends the servers that Sayso started for the sandbox's new tasks, which outlive it. */
export function endTasks(sandbox) {
  const tasks = join(sandbox.env.SAYSO_HOME, "opencode-tasks");
  const files = (existsSync(tasks) ? readdirSync(tasks) : []).map((name) => join(tasks, name, "pid"));
  for (const file of files.filter(existsSync)) {
    killGroup(Number(readFileSync(file, "utf8")));
    rmSync(file);
  }
}

/** Points opencode at a scripted model, and has it ask before commands, edits, fetches and the tiny server's tools. */
export async function configureOpencode(sandbox, settings = {}) {
  const model = await startScriptedModel(sandbox, chatCompletions);
  sandbox.defer(() => endTasks(sandbox));
  const folder = configFolder(sandbox);
  const save = (name, value) => writeFileSync(join(folder, name), JSON.stringify(value));
  // With these two in place, opencode does not fetch its plugin types from the registry at each start.
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  save("package-lock.json", { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } });
  // Its spinners would take more of the processor than its work does.
  const state = join(sandbox.home, ".local", "state", "opencode");
  mkdirSync(state, { recursive: true });
  writeFileSync(join(state, "kv.json"), JSON.stringify({ animations_enabled: false }));
  const options = { baseURL: model.url, apiKey: "a-dummy-key" };
  const scripted = {
    name: "Scripted",
    limit: { context: 100_000, output: 1000 },
    modalities: { input: ["text", "image"], output: ["text"] },
  };
  const models = { scripted, "gpt-5-scripted": { name: "Scripted" } };
  save("opencode.json", {
    $schema: "https://opencode.ai/config.json",
    model: "mock/scripted",
    enabled_providers: ["mock"],
    provider: { mock: { npm: "@ai-sdk/openai-compatible", options, models } },
    permission: { bash: "ask", webfetch: "ask", "tiny_*": "ask" },
    agent: { build: { permission: { edit: "ask" } } },
    snapshot: false,
    ...settings,
  });
  return model;
}

export const bash = (command, rest) => ({ tool: "bash", input: { command, ...rest } });

/** opencode tells the model where the plan goes. */
export const planning = (plan) => [
  (entries) => {
    const filePath = entries.flatMap(({ text }) => text.match(/\/\S+\/plans\/\S+?\.md/) ?? []).at(-1);
    return { tool: "write", input: { filePath, content: plan } };
  },
  { tool: "plan_exit", input: {} },
];

/** The real opencode in its terminal UI, attached as a user would attach it. */
export async function startOpencode(sandbox, settings, attachFlags = []) {
  const mcp = await startMcpServer(sandbox);
  const model = await configureOpencode(sandbox, { mcp: { tiny: { type: "remote", url: mcp.url } }, ...settings });
  // A new task's opencode is started by Sayso, which does not have these variables.
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const script = `#!/bin/sh\n${variables.join(" ")} exec "${join(testBin, "opencode")}" "$@"\n`;
  writeFileSync(join(sandbox.bin, "opencode"), script, { mode: 0o755 });
  const attached = await sandbox.sayso(["attach", "opencode", ...attachFlags]);
  if (attached.code !== 0) throw new Error(attached.stderr);
  const terminal = await startTerminal(sandbox, "opencode");
  await terminal.shows(/Build.*Scripted/, 110_000);
  let turns = 0;
  return {
    model,
    terminal,
    /** Types a prompt that the model answers with these steps, and resolves once the model has it. */
    async begin(first, ...rest) {
      const prompt = `Task ${++turns}.`;
      let hasArrived = false;
      const start = (entries) => {
        hasArrived = true;
        return typeof first === "function" ? first(entries) : first;
      };
      model.script(prompt, start, ...rest);
      await terminal.submit(prompt);
      await until(() => hasArrived, "the model to get the prompt", 90_000);
      // Once the terminal is seen to be busy, its being idle means that the turn is over.
      await terminal.shows(new RegExp(`${prompt}.*▣`, "s"));
    },
    finished: () => terminal.shows(/^(?!.*esc (again to )?interrupt).*ctrl\+p commands/s),
    async pickAgent(name) {
      const picked = new RegExp(`┃ +${name} · Scripted`);
      if (!picked.test(await terminal.screen())) await terminal.press("Tab");
      await terminal.shows(picked);
    },
    /** The agent that the newest message was answered by. */
    agent: async () => [...(await terminal.shows("▣")).matchAll(/▣ +(\w+)/g)].at(-1)[1],
  };
}
