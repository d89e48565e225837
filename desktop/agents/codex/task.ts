import { homedir } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import type { NewTask, StartedTask } from "../../../shared/order.ts";
import type { Home } from "../../../shared/socket.ts";
import { quoteWords } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { Connection } from "./connection.ts";
import { attachedHomes, findCodexHome } from "./homes.ts";
import { inputOf } from "./input.ts";
import { Text } from "./messages.ts";
import { collaborationMode, TASK_SOURCE } from "./methods.ts";
import { connectToServer } from "./servers.ts";
import { clientIdOf, runIdOf } from "./thread.ts";

const Account = v.object({ account: v.unknown(), requiresOpenaiAuth: v.boolean() });
const Config = v.object({
  config: v.object({ projects: v.nullish(v.record(v.string(), v.object({ trust_level: Text }))) }),
});
const Started = v.object({ thread: v.object({ id: v.string() }), model: v.string(), reasoningEffort: Text });

/** Codex's terminal checks both of these before it starts. Its server does not. */
async function checkReady(connection: Connection, { offeredFolder: folder, project }: NewTask): Promise<void> {
  const { account, requiresOpenaiAuth } = await connection.read(Account, "account/read", {});
  if (requiresOpenaiAuth && !account) throw new SaysoError("Codex is not signed in. At the desk, run: codex login");
  const { projects } = (await connection.read(Config, "config/read", {})).config;
  const [trust] = [folder, project].flatMap((path) => projects?.[path]?.trust_level ?? []);
  if (trust !== "trusted") {
    throw new SaysoError(`Codex does not trust ${folder}. At the desk, start codex there once, and trust the folder.`);
  }
}

async function startThread(connection: Connection, { cwd, mode, text, photos, order }: NewTask): Promise<string> {
  const input = await inputOf(connection, cwd, { text, photos });
  const { thread, model, reasoningEffort } = await connection.read(Started, "thread/start", {
    cwd,
    sandbox: mode === "acceptEdits" ? "workspace-write" : "read-only",
    approvalPolicy: "on-request",
    approvalsReviewer: "user",
    threadSource: TASK_SOURCE,
  });
  await connection.call("turn/start", {
    threadId: thread.id,
    clientUserMessageId: order && clientIdOf(order),
    input,
    collaborationMode: mode === "plan" ? collaborationMode(mode, model, reasoningEffort) : undefined,
  });
  return thread.id;
}

/** Starts a session in Codex's background server, where it outlives Sayso. Sayso then joins it like any other. */
export async function startTask(task: NewTask, home: Home): Promise<StartedTask> {
  const attached = attachedHomes(home);
  if (attached.length === 0) throw new SaysoError("Codex is not attached. At the desk, run: sayso attach codex");
  const usual = findCodexHome();
  for (const codexHome of attached.includes(usual) ? [usual] : attached) {
    const socket = await connectToServer(codexHome);
    if (!socket) continue;
    const connection = new Connection(socket, () => {});
    try {
      await connection.initialize();
      await checkReady(connection, task);
      const threadId = await startThread(connection, task);
      const variable = codexHome === join(homedir(), ".codex") ? "" : `CODEX_HOME=${quoteWords([codexHome])} `;
      const pickUp = `cd ${quoteWords([task.cwd])} && ${variable}codex resume ${quoteWords([threadId])}`;
      return { session: runIdOf(threadId), pickUp };
    } finally {
      connection.close();
    }
  }
  throw new SaysoError(
    "Codex's background server is not running. At the desk, start codex once. You can then quit it.",
  );
}
