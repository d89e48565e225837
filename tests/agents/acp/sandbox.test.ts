import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { geminiDialect } from "../../../desktop/agents/acp/gemini.ts";

const toolCall = {
  toolCallId: "run_shell_command__1",
  title: "curl example.com",
  content: [{ type: "content", content: { type: "text", text: "[in .]" } }],
};

test.each([
  ["nothing", {}, false],
  [
    "settings that turn it off",
    { files: { ".gemini/settings.json": '{"tools":{"sandbox":{"enabled":false}}}' } },
    false,
  ],
  ["a variable that turns it off", { variable: "false" }, false],
  ["a flag", { words: ["--acp", "-s"] }, true],
  ["a variable", { variable: "docker" }, true],
  [
    "the user's settings",
    { files: { ".gemini/settings.json": '// Mine\n{"security":{"toolSandboxing":true}}' } },
    true,
  ],
  ["the project's settings", { files: { "app/.gemini/settings.json": '{"tools":{"sandbox":"podman"}}' } }, true],
  ["the system's settings", { files: { "system.json": '{"tools":{"sandbox":true}}' } }, true],
  ["a .env file", { files: { ".env": 'KEY=1\r\nexport GEMINI_SANDBOX="true"\r\n' } }, true],
])("a command is left to a person only if Gemini CLI's sandbox is on, given %s", (_name, given, isOn) => {
  const { files = {}, variable = "", words = ["--acp"] } = given;
  const home = mkdtempSync(join(tmpdir(), "sayso-"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  vi.stubEnv("GEMINI_CLI_HOME", home);
  vi.stubEnv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", join(home, "system.json"));
  vi.stubEnv("GEMINI_SANDBOX", variable);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const cwd = join(home, "app");
  const permission = { toolCall, options: [{ optionId: "always", kind: "allow_always" }] };
  expect(geminiDialect(words, cwd).request(permission, { cwd })).toMatchObject({
    kind: "command",
    forced: isOn ? expect.stringContaining("sandbox is on") : undefined,
  });
});
