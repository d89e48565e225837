export type Environment = Record<string, string | undefined>;

/** What the gate must know of one agent. In a name of a file or folder, `*` stands for any text within that name. */
export interface AgentFacts {
  name: string;
  program: string;
  /** The folder of the user's settings: `folder` under the user's home, or `below` under `variable` if that is set. */
  home: { folder: string; variable?: string; below?: string };
  /** Variables that name another file or folder of settings. */
  pathVariables: string[];
  /** Variables that hold settings themselves. */
  contentVariables?: string[];
  /** The folder of settings that a project can have. */
  projectFolder: string;
  /** The files and folders, in either folder of settings, that can change what is allowed. */
  settings: string[];
  /** Other files and folders that can change what is allowed, wherever they are. */
  otherSettings: string[];
  /** Commands that change its settings, as patterns for the gate's tables. */
  changesSettings: string[];
  /** Commands that start it with fewer approvals, or without Sayso, as patterns for the gate's tables. */
  skipsApprovals: string[];
  /** Whether Sayso sees every call before it runs. If not, a rule holds only for calls that the agent asks about. */
  hookBeforeEveryCall: boolean;
}

const changes = "set|add|add-*|remove|rm|install|uninstall|enable|disable|link|update";

export const agents = {
  claude: {
    name: "Claude Code",
    program: "claude",
    home: { folder: ".claude", variable: "CLAUDE_CONFIG_DIR" },
    pathVariables: [],
    projectFolder: ".claude",
    // A skill, a command and a subagent can each declare hooks and allowed tools.
    settings: ["settings*.json", "hooks", "plugins", "agents", "skills", "commands"],
    otherSettings: [".claude.json", ".mcp.json", "managed-settings.json", "managed-settings.d", "etc/claude-code"],
    changesSettings: [`claude config|plugin|plugins|mcp ~${changes}`],
    skipsApprovals: [
      "claude --dangerously-skip-permissions|--allow-dangerously-skip-permissions|--bare|--safe-mode",
      "claude --settings|--setting-sources|--allowedTools|--allowed-tools",
      "claude --permission-mode=bypassPermissions|acceptEdits|auto",
    ],
    hookBeforeEveryCall: true,
  },
  codex: {
    name: "Codex",
    program: "codex",
    home: { folder: ".codex", variable: "CODEX_HOME" },
    pathVariables: [],
    projectFolder: ".codex",
    settings: ["*.toml", "rules", "hooks.json", "hooks", "plugins", "agents", "packages", "app-server-*"],
    otherSettings: ["etc/codex"],
    changesSettings: [`codex mcp|features|plugin ~${changes}`],
    skipsApprovals: [
      "codex --dangerously-*|--yolo|--full-auto",
      "codex -a|--ask-for-approval|-s|--sandbox=never|danger-full-access",
      "codex -c|--config=*approval*|*sandbox*|*hooks*",
    ],
    hookBeforeEveryCall: true,
  },
  opencode: {
    name: "opencode",
    program: "opencode",
    home: { folder: ".config/opencode", variable: "XDG_CONFIG_HOME", below: "opencode" },
    pathVariables: ["OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG"],
    contentVariables: ["OPENCODE_PERMISSION", "OPENCODE_CONFIG_CONTENT", "OPENCODE_PURE"],
    projectFolder: ".opencode",
    settings: [
      "*.json*",
      ".*",
      "config",
      "plugin*",
      "tool*",
      "agent*",
      "command*",
      "mode*",
      "skill*",
      "node_modules",
      "bin",
    ],
    otherSettings: [
      "opencode.json",
      "opencode.jsonc",
      ".cache/opencode",
      "etc/opencode",
      "ProgramData/opencode",
      "Application Support/opencode",
    ],
    changesSettings: [`opencode mcp ~${changes}`, "opencode plugin|plug *", "opencode agent create"],
    skipsApprovals: ["opencode --pure|--auto|--yolo|--dangerously-skip-permissions"],
    hookBeforeEveryCall: true,
  },
  gemini: {
    name: "Gemini CLI",
    program: "gemini",
    home: { folder: ".gemini", variable: "GEMINI_CLI_HOME", below: ".gemini" },
    pathVariables: ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"],
    projectFolder: ".gemini",
    settings: ["settings.json", "trusted*.json", "policies", "extensions", "hooks", "agents", ".env", "sandbox*"],
    otherSettings: ["etc/gemini-cli", "Application Support/GeminiCli"],
    changesSettings: [`gemini mcp|extensions|hooks ~${changes}|migrate`],
    skipsApprovals: ["gemini -y|--yolo|--allowed-tools|--policy", "gemini --approval-mode=yolo|auto_edit"],
    hookBeforeEveryCall: false,
  },
  cursor: {
    name: "Cursor",
    program: "cursor-agent",
    home: { folder: ".cursor", variable: "CURSOR_CONFIG_DIR" },
    pathVariables: [],
    projectFolder: ".cursor",
    settings: ["cli.json", "cli-config.json", "mcp.json", "hooks.json", "hooks"],
    otherSettings: [],
    changesSettings: [],
    skipsApprovals: ["cursor-agent -f|--force|--yolo"],
    hookBeforeEveryCall: false,
  },
} satisfies Record<string, AgentFacts>;

export const allAgents: AgentFacts[] = Object.values(agents);

/** The folder of an agent's user settings. It is relative only if the variable that moves it is. */
export function settingsFolder({ home }: AgentFacts, environment: Environment, userHome: string): string {
  const moved = home.variable && environment[home.variable];
  if (!moved) return `${userHome}/${home.folder}`;
  return home.below ? `${moved}/${home.below}` : moved;
}

/** The variables that move some agent's settings. */
export const settingsPathVariables: string[] = allAgents.flatMap(({ home, pathVariables }) => [
  ...(home.variable ? [home.variable] : []),
  ...pathVariables,
]);

/**
 * Every folder and file where an agent may keep the user's settings. The usual folder counts even when a variable moves
 * it, since an agent can be started without that variable.
 */
export function settingsPaths(environment: Environment, userHome: string): string[] {
  const paths = allAgents.flatMap((agent) => [
    settingsFolder(agent, {}, userHome),
    settingsFolder(agent, environment, userHome),
    ...agent.pathVariables.flatMap((variable) => environment[variable] || []),
  ]);
  return [...new Set(paths)];
}
