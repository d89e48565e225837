import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseConfig } from "../../desktop/gate/config.ts";
import { judge } from "../../desktop/gate/index.ts";
import { disk, locate } from "../../desktop/workspace/index.ts";

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function git(sandbox, ...words) {
  const who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
  execFileSync("git", [...who, ...words], { cwd: sandbox.project, env: sandbox.env, stdio: "pipe" });
}

/** Fills a sandbox's project with a small repository: sources, ignored output, a secret, and a link that leads out. */
export function plantProject(sandbox) {
  const paths = ["README.md", "package.json", "src/a.ts", "src/b.ts", "src/api/c.ts", "pkg/d.ts", "docs/e.md"];
  writeFiles(sandbox.project, Object.fromEntries(paths.map((path) => [path, `${path}\n`])));
  writeFiles(sandbox.project, { ".gitignore": "node_modules/\nbuild/\nuploads/\n.env\n" });
  git(sandbox, "init", "-q", "-b", "main");
  git(sandbox, "add", ".");
  git(sandbox, "commit", "-qm", "Start");
  writeFiles(sandbox.project, {
    ".env": "KEY=1\n",
    "build/app.js": "",
    "uploads/photo.png": "",
    "node_modules/.bin/tsc": "",
    "node_modules/.bin/vitest": "",
    "odd/--pre=run": "",
    "template/.mcp.json": "",
    "template/.vscode/tasks.json": "",
    "planted/HEAD": "ref: refs/heads/main\n",
  });
  writeFiles(sandbox.home, { ".ssh/id_ed25519": "", "other/notes.txt": "" });
  mkdirSync(join(sandbox.project, "links"));
  symlinkSync(join(sandbox.home, "other"), join(sandbox.project, "links/out"));
  symlinkSync(join(sandbox.home, "nowhere"), join(sandbox.project, "links/dangling"));
  symlinkSync("../.env", join(sandbox.project, "links/settings"));
}

export function configOf(settings) {
  const { config, problem } = parseConfig(JSON.stringify(settings));
  if (problem) throw new Error(problem);
  return config;
}

export const command = (text, more) => ({ kind: "command", tool: "Bash", command: text, ...more });
export const write = (...paths) => ({
  kind: "edit",
  tool: "Write",
  changes: paths.map((path) => ({ type: "write", path, content: "new\n" })),
});
export const read = (...paths) => ({ kind: "read", tool: "Read", paths });
export const fetching = (url) => ({ kind: "fetch", tool: "WebFetch", url });
export const mcp = (server, name) => ({ kind: "tool", tool: `mcp__${server}__${name}`, server });

/** The gate in a sandbox's project, on the real disk. `setting` changes the context; its `rules` go into the config. */
export function gateIn(sandbox) {
  const place = {
    ...locate(sandbox.project, { folder: sandbox.env.SAYSO_HOME }),
    userHome: sandbox.home,
    agentHomes: [sandbox.env.CLAUDE_CONFIG_DIR, sandbox.env.CODEX_HOME],
  };
  const context = ({ rules, tools, ...setting } = {}) => {
    return { mode: "default", gated: true, config: configOf({ rules, tools }), grants: [], place, disk, ...setting };
  };
  const callOf = (call) => (typeof call === "string" ? command(call) : call);
  const gate = {
    place,
    context,
    judge: (call, setting) => judge(callOf(call), context(setting)),
    verdict: (call, setting) => gate.judge(call, setting).verdict,
    offers: (call, setting) => gate.judge(call, setting).offers(),
  };
  return gate;
}
