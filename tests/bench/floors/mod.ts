import { EventEmitter, once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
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

/** Waits on a socket for each message, and submits it as Sayso's mod does. */
const submitFrom = (socketPath) => `on("session.start", ($, event, next) => {
  (async () => {
    for (;;) {
      const { text } = await $.http.fetch("http://floor/", ${JSON.stringify({ socketPath, timeoutMs: 600_000 })});
      await $.prompt.submit({ text, asUser: true, wait: false });
    }
  })().catch(() => {});
  return next(event);
});`;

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

/**
 * The floor for an approval and for a message in Claude Code: a mod that allows every call at once, and submits each
 * text that is given to the function which this returns.
 */
export function installFloorMod(sandbox) {
  const messages = new EventEmitter();
  const socketPath = join(sandbox.folder, "floor.sock");
  const server = createServer(async (_, response) => response.end(...(await once(messages, "text"))));
  server.listen(socketPath);
  sandbox.defer(() => server.close().closeAllConnections());
  installMod(sandbox, `${ALLOW}\n${submitFrom(socketPath)}`);
  return (text) => messages.emit("text", text);
}

/** The floor for a call that needs no approval: the same hooks as Sayso's, doing nothing. */
export const installEmptyMod = (sandbox) => installMod(sandbox, EMPTY);
