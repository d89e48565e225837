import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { WebSocketServer } from "ws";
import { openSocket, socketIn } from "./server.ts";

/**
 * A `CODEX_HOME` whose socket leads to the real server's. `sent` records all that Sayso sends through it, and `alter`
 * changes a message from Codex on its way, as an update of Codex might.
 */
export async function startTap(sandbox) {
  const tap = { home: join(sandbox.folder, "tap"), sent: [], alter: (message) => message };
  /** Keeps Codex's messages from Sayso until the function that it returns is called. */
  tap.hold = () => {
    const held = [];
    tap.alter = (message) => void held.push(JSON.stringify(message));
    return () => {
      tap.alter = (message) => message;
      for (const client of server.clients) for (const message of held) client.send(message);
    };
  };
  /** Sends Sayso a message as if from Codex. */
  tap.notify = (message) => {
    for (const client of server.clients) client.send(JSON.stringify(message));
  };
  mkdirSync(dirname(socketIn(tap.home)), { recursive: true });
  const http = createServer().listen(socketIn(tap.home));
  const server = new WebSocketServer({ server: http }).on("connection", (sayso) => {
    const codex = openSocket(sandbox.env.CODEX_HOME).on("error", () => {});
    sayso.pause();
    codex.on("open", () => sayso.resume()).on("close", () => sayso.terminate());
    sayso.on("close", () => codex.terminate());
    sayso.on("message", (data) => {
      tap.sent.push(JSON.parse(data));
      codex.send(data.toString());
    });
    codex.on("message", (data) => {
      const message = tap.alter(JSON.parse(data));
      if (message) sayso.send(JSON.stringify(message));
    });
  });
  await once(http, "listening");
  sandbox.defer(() => {
    for (const client of server.clients) client.terminate();
    http.close();
  });
  return tap;
}
