import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startMcpServer } from "../../support/mcp-server.ts";
import { startScriptedModel } from "../../support/model.ts";
import { startEditor } from "./editor.ts";

const generateContent = {
  read: ({ contents, tools }) =>
    tools?.length &&
    contents.flatMap(({ role, parts }) =>
      parts.map(({ text = "", functionResponse, inlineData }) =>
        functionResponse
          ? { from: "tool", text: JSON.stringify(functionResponse.response) }
          : { from: role, text, images: inlineData ? [inlineData.data] : [] },
      ),
    ),
  write(moves) {
    const parts = moves.map((move) =>
      move.tool ? { functionCall: { name: move.tool, args: move.input } } : { text: move },
    );
    return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
  },
};

const settings = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
  model: { name: "gemini-2.5-pro", skipNextSpeakerCheck: true, disableLoopDetection: true },
  tools: { useRipgrep: false },
};

export const shell = (command, rest) => ({ tool: "run_shell_command", input: { command, ...rest } });

export const planning = (plan) => [
  { tool: "write_file", input: { file_path: "plan.md", content: plan } },
  { tool: "exit_plan_mode", input: { plan_filename: "plan.md" } },
];

/** The real Gemini CLI behind `sayso acp`, with a scripted model and the tiny MCP server. */
export async function startGemini(sandbox, servers = []) {
  const model = await startScriptedModel(sandbox, generateContent);
  const mcp = await startMcpServer(sandbox);
  mkdirSync(join(sandbox.home, ".gemini"));
  writeFileSync(join(sandbox.home, ".gemini", "settings.json"), JSON.stringify(settings));
  const editor = await startEditor(sandbox, ["gemini", "--acp"], {
    env: { GEMINI_API_KEY: "a-dummy-key", GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_CLI_NO_RELAUNCH: "1" },
    mcpServers: [{ type: "http", name: "tiny", url: mcp.url, headers: [] }, ...servers],
  });
  let turns = 0;
  return {
    model,
    editor,
    /** Sends a prompt that the model answers with these steps, and resolves when the turn ends. */
    turn(...steps) {
      const prompt = `Task ${++turns}.`;
      model.script(prompt, ...steps);
      return editor.say(prompt);
    },
    /** The mode as Gemini CLI itself last announced it. */
    mode: () =>
      editor.updates.flatMap(({ content }) => content?.text?.match(/^\[MODE_UPDATE\] (\w+)$/)?.[1] ?? []).at(-1) ??
      editor.opened.modes.currentModeId,
  };
}
