// A second plugin, for opencode's terminal UI. The main one runs in opencode's server, which is never told of /new,
// --continue or a pick from the list of sessions. This one tells it which session is on the screen.
import { parseArgs } from "node:util";

const POLL_MS = 200;

interface TuiApi {
  route: { current: { name: string; params?: { sessionID?: string } } };
  client: { tui: { publish(event: { body: object }): Promise<unknown> } };
  lifecycle: { onDispose(handler: () => void): void };
}

async function tui({ route, client, lifecycle }: TuiApi): Promise<void> {
  const { agent = "" } = parseArgs({ strict: false, options: { agent: { type: "string" } } }).values;
  let reported = "";
  const timer = setInterval(() => {
    const { name, params: { sessionID = "" } = {} } = route.current;
    // With --continue, the terminal has a made-up id until it has found the session.
    if (name !== "home" && !(name === "session" && sessionID.startsWith("ses"))) return;
    // The server passes a command on to its plugins, and a terminal ignores one that it does not know.
    const command = name === "home" ? `sayso.home ${agent}` : `sayso.session ${sessionID}`;
    if (command === reported) return;
    reported = command;
    client.tui.publish({ body: { type: "tui.command.execute", properties: { command } } }).catch(() => {});
  }, POLL_MS);
  lifecycle.onDispose(() => clearInterval(timer));
}

export default { id: "sayso", tui };
