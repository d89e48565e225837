import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ALLOW = `on("classic.PermissionRequest", async () => ({ decision: { behavior: "allow" } }));`;

/** The hooks of Sayso's mod that every call goes through. */
const EMPTY = [
  `"session.append", { door: "response" }`,
  '"tool.call"',
  '"classic.PreToolUse"',
  '"tool.check"',
  '"tool.run"',
]
  .map((event) => `on(${event}, (_, event, next) => next(event));`)
  .join("\n");

function installMod(sandbox, hooks) {
  const files = {
    ".claude-plugin/plugin.json": JSON.stringify({ name: "floor", description: "A floor for the benchmark." }),
    "hooks/hooks.json": JSON.stringify({ modules: ["./register.js"] }),
    "hooks/register.js": `export function register(on) {\n${hooks}\n}`,
  };
  for (const [name, text] of Object.entries(files)) {
    const path = join(sandbox.env.CLAUDE_CONFIG_DIR, "skills", "floor", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

/** The floor for an approval in Claude Code: a mod, in a sandbox's Claude Code, that allows at once. */
export const installAllowingMod = (sandbox) => installMod(sandbox, ALLOW);

/** The floor for a call that needs no approval: the same hooks as Sayso's, doing nothing. */
export const installEmptyMod = (sandbox) => installMod(sandbox, EMPTY);
