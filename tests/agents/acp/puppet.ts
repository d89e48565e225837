import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { until } from "../../support/sandbox.ts";

const bridge = `const socket = require("net").connect(process.argv[1]); process.stdin.pipe(socket).pipe(process.stdout);`;

function end(input, output) {
  const chunks = [];
  output.on("data", (chunk) => chunks.push(Buffer.from(chunk, "latin1")));
  const bytes = () => Buffer.concat(chunks);
  const messages = () =>
    bytes()
      .toString()
      .split("\n")
      .slice(0, -1)
      .flatMap((line) => JSON.parse(line));
  return {
    input,
    bytes,
    messages,
    send: (message) => input.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
    gets: (fits) =>
      until(
        () => messages().find(fits),
        () => `${fits} among:\n${bytes()}`,
      ),
  };
}

/** The built proxy with the test at both ends, for what no installed agent sends. */
export async function startPuppet(sandbox, env = {}) {
  const path = join(sandbox.folder, `${randomUUID().slice(0, 8)}.sock`);
  const server = createServer().listen(path);
  const running = sandbox.start(["acp", "--", "node", "-e", bridge, path], { env });
  const [socket] = await once(server, "connection");
  server.close();
  // An agent that is killed resets its connection.
  socket.on("error", () => {});
  sandbox.defer(() => socket.destroy());
  const editor = end(running.child.stdin, running.child.stdout.setEncoding("latin1"));
  const agent = end(socket, socket);
  let calls = 0;

  /** A request of the editor's, and the agent's reply to it. All that either end sent before it has then arrived. */
  async function exchange(method = "_test/ping", params = {}, result = {}) {
    const id = `editor-${++calls}`;
    editor.send({ id, method, params });
    await agent.gets((message) => message.id === id);
    agent.send({ id, result });
    await editor.gets((message) => message.id === id);
  }

  /** Opens the session "s", and begins a turn in it. */
  async function begin(currentModeId = "default") {
    const availableModes = ["default", "plan", "trusting"].map((id) => ({ id, name: id }));
    await exchange("initialize", { protocolVersion: 1 }, { protocolVersion: 1, agentInfo: { name: "puppet" } });
    await exchange(
      "session/new",
      { cwd: sandbox.project },
      { sessionId: "s", modes: { currentModeId, availableModes } },
    );
    editor.send({ id: "turn", method: "session/prompt", params: { sessionId: "s", prompt: [] } });
    await agent.gets(({ id }) => id === "turn");
  }

  return { running, editor, agent, exchange, begin };
}
