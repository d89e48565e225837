import { EOL, homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import * as v from "valibot";
import { agents, settingsFolder } from "../../../shared/agents.ts";
import type { Request } from "../../../shared/request.ts";
import { mcpTool } from "../../../shared/tool.ts";
import { read } from "../core/payload.ts";
import { readText } from "../file.ts";
import { describeCall, deskOnly, toDefaultMode } from "./call.ts";
import { detailsOf, type Permission, type ToolCall } from "./messages.ts";
import type { Dialect } from "./prompt.ts";

// Gemini CLI sends no tool's name or input. Its call ids begin with the name, and the rest is in its display text.

const WIDER_SANDBOX = "It may get the network, or files outside its sandbox. Gemini CLI does not say which.";

const McpCall = v.object({
  "gemini-cli": v.object({ mcp: v.object({ server_name: v.string(), tool_name: v.string() }) }),
});

// After an edit of one of these files, Gemini CLI's safety check asks about the next run of one of these programs.
const buildFile = new RegExp(
  "^(BUILD|WORKSPACE|\\.(bazel|blaze)rc|(GNU)?[Mm]akefile|CMakeLists\\.txt|package(-lock)?\\.json|pnpm-lock\\.yaml|" +
    "yarn\\.lock|bun\\.lockb|setup\\.(py|cfg)|pyproject\\.toml|go\\.(mod|sum)|Cargo\\.(toml|lock)|pom\\.xml|" +
    "(build|settings)\\.gradle(\\.kts)?|(Docker|Container)file(\\..*)?|.*\\.(bzl|bazel|bzlmod|mk|cmake))$",
);
const buildProgram =
  /\b(blaze|bazel|build_cleaner|c?make|ninja|p?npm|npx|yarn|bun|cargo|mvn|gradlew?|pytest|python3?|go)\b/i;

const systemFolders: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};

function withAncestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withAncestors(dirname(folder))];
}

/** Whether a flag, a variable or a settings file turns the sandbox on. One that turns it off again is not counted. */
function mayUseSandbox(args: string[], cwd: string): boolean {
  const { env } = process;
  const userFolder = settingsFolder(agents.gemini, env, homedir());
  const systemFolder = systemFolders[process.platform] ?? "/etc/gemini-cli";
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH ?? join(systemFolder, "settings.json");
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH ?? join(dirname(system), "system-defaults.json");
  const projects = [cwd, process.cwd()];
  const own = [userFolder, ...projects.map((folder) => join(folder, ".gemini"))];
  const inSettings = (path: string): boolean => {
    const { tools, security } = parse(readText(path) ?? "") ?? {};
    return Boolean(security?.toolSandboxing || (tools?.sandbox?.enabled ?? tools?.sandbox));
  };
  const variables = [...projects.flatMap(withAncestors), dirname(userFolder)]
    .flatMap((folder) => [readText(join(folder, ".env")), readText(join(folder, ".gemini", ".env"))])
    .concat(`GEMINI_SANDBOX=${env.GEMINI_SANDBOX ?? ""}`, ...args);
  return (
    args.some((arg) => /^(--sandbox|-[a-z]*s[a-z]*)(=(?!false).*)?$/.test(arg)) ||
    variables.some((text = "") => /^\s*(export +)?GEMINI_SANDBOX *= *["']?(?!0|false)\w/im.test(text)) ||
    [system, defaults, ...own.map((folder) => join(folder, "settings.json"))].some(inSettings)
  );
}

function command({ toolCall, options }: Permission, cwd: string, forced: string | undefined): Request {
  const details = detailsOf(toolCall);
  const background = details.endsWith(" [background]");
  const rest = background ? details.slice(0, -" [background]".length) : details;
  // The model writes both the folder and the description, so with a second bracket either could pose as the other.
  const place = /^\[in ([^\]]*)\](?: \(([^\]]*)\))?$/.exec(rest);
  const here = /^\[current working directory [^\]]*\](?: \((.*)\))?$/s.exec(rest);
  // This is the only sign that a command wants a wider sandbox, and it is missing when a safety check also asks.
  const widens = !options.some(({ kind }) => kind === "allow_always");
  if (!toolCall.title || !(place || here))
    return deskOnly(toolCall, "Gemini CLI does not say clearly where this runs.");
  return {
    kind: "command",
    tool: "Bash",
    command: toolCall.title,
    cwd: resolve(cwd, place?.[1] ?? ""),
    says: place?.[2] ?? here?.[1],
    input: { ...(background && { background }), ...(widens && { sandbox: WIDER_SANDBOX }) },
    leavesSandbox: widens,
    foreignShell: process.platform === "win32",
    forced: widens ? "Gemini CLI offers no lasting approval here, as when a command wants a wider sandbox." : forced,
  };
}

function plan({ toolCall }: Permission): Request {
  const path = toolCall.title?.replace(/^Requesting plan approval for: /, "") ?? "";
  const text = readText(path);
  if (text === undefined) return deskOnly(toolCall, "The plan's file could not be read.");
  return { kind: "plan", plan: text, path, fixed: true, leadsTo: toDefaultMode };
}

/** Its diff has the whole file, with line feeds. It then writes CRLF on every line, if any line of the file had it. */
function asWritten(call: ToolCall): ToolCall {
  const content = call.content?.map((item) => {
    if (item.type !== "diff") return item;
    const file = readText(item.path);
    if (!(file ? file.includes("\r\n") : EOL === "\r\n")) return item;
    const oldText = file?.replaceAll("\r\n", "\n") === item.oldText ? file : item.oldText;
    return { ...item, oldText, newText: item.newText.replace(/\r?\n/g, "\r\n") };
  });
  return { ...call, content };
}

function requestFor(permission: Permission, cwd: string, commandIsForced?: string): Request | undefined {
  const { toolCall } = permission;
  const mcp = read(McpCall, toolCall._meta)?.["gemini-cli"].mcp;
  const shortened = "Gemini CLI shortens this call's arguments, so a device cannot show all that it would do.";
  if (mcp) {
    const details = detailsOf(toolCall);
    if (details.startsWith("[Payload omitted") || (details.length > 500 && details.endsWith("..."))) {
      return deskOnly(toolCall, shortened);
    }
    const tool = mcpTool(mcp.server_name, mcp.tool_name);
    return { kind: "tool", tool, server: mcp.server_name, input: describeCall(toolCall) };
  }
  switch (toolCall.toolCallId.split("__")[0]) {
    case "run_shell_command":
      return command(permission, cwd, commandIsForced);
    case "exit_plan_mode":
      return plan(permission);
    case "web_fetch": {
      const url = /^Fetching content from: (.+)$/s.exec(toolCall.title ?? "")?.[1];
      if (url) return { kind: "fetch", tool: "WebFetch", url };
      return toolCall.title?.endsWith('..."') ? deskOnly(toolCall, shortened) : undefined;
    }
    default:
      return undefined;
  }
}

/** For one session. `args` are the arguments that Gemini CLI was started with. */
export function geminiDialect(args: string[], sessionFolder: string): Dialect {
  const isSandboxed = mayUseSandbox(args, sessionFolder);
  let editedBuildFile: string | undefined;

  function whyForced(command: string): string | undefined {
    if (isSandboxed) return "Gemini CLI's sandbox is on, and it does not always say when a command would widen it.";
    if (!editedBuildFile || !buildProgram.test(command)) return undefined;
    return `Gemini CLI's safety check asks, because ${editedBuildFile} was edited.`;
  }

  return {
    switchesModeAtOnce: true,
    announcedMode: (text) => /^\[MODE_UPDATE\] (\w+)$/.exec(text)?.[1],
    request: (permission, { cwd, readCall }) =>
      requestFor(permission, cwd, whyForced(permission.toolCall.title ?? "")) ??
      readCall(asWritten(permission.toolCall)),
    callCompleted({ kind, title, locations }) {
      if (kind === "execute" && title?.search(buildProgram) === 0) editedBuildFile = undefined;
      if (kind !== "edit") return;
      editedBuildFile ??= locations?.map(({ path }) => basename(path)).find((name) => buildFile.test(name));
    },
  };
}
