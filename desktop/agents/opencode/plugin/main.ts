import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Home } from "../../../../shared/socket.ts";
import { Client } from "../../../client/client.ts";
import { nodeRuleCheck } from "../../core/node-rules.ts";
import { mustRead, read } from "../../core/payload.ts";
import type { Json } from "../permissions.ts";
import { applyTaskMode, TASK_VARIABLE, TaskSetting } from "../task-mode.ts";
import { incomingOf, ModelLimit, UserMessage } from "./events.ts";
import { Guard } from "./guard.ts";
import { Instance, type InstanceOptions } from "./instance.ts";
import { Server, type Transport } from "./server.ts";

/** `sayso attach` writes this above the bundle. */
declare const SAYSO_HOME: Home;

/** How long the opencode that serves a task from a device stays up with nothing to do. */
const TASK_IDLE_MS = 12 * 60 * 60_000;
const LAST_EVENTS_MS = 250;

interface CallIds {
  sessionID: string;
  callID: string;
}

/** The hooks that Sayso uses. opencode waits for each, so none waits for the daemon unless an Ask rule matches. */
interface Hooks {
  config(config: Json): Promise<void>;
  event(input: { event: unknown }): Promise<void>;
  "chat.message"(input: unknown, output: { message: unknown; parts: unknown[] }): Promise<void>;
  "chat.params"(input: { model: unknown }): Promise<void>;
  "tool.execute.before"(call: CallIds & { tool: string }, output: { args: unknown }): Promise<void>;
  "shell.env"(call: Partial<CallIds>, output: { env: Record<string, string> }): Promise<void>;
  "tool.execute.after"(call: CallIds, result: { output: string }): Promise<void>;
  dispose(): Promise<void>;
}

/** Those that may come before the command, as in `opencode --model NAME run`. */
const OPTIONS_WITH_VALUES = ["model", "session", "agent", "prompt", "log-level"];

function whoGetsPrompts(): InstanceOptions["promptsGoTo"] {
  // Only the proxy can close the editor's prompt, so it raises the cards.
  if (process.env.SAYSO_ACP && process.env.OPENCODE_CLIENT === "acp") return "proxy";
  const options = Object.fromEntries(
    OPTIONS_WITH_VALUES.map((name) => [name, { type: "string", short: name[0] }] as const),
  );
  const [command] = parseArgs({ args: process.argv.slice(2), options, strict: false }).positionals;
  // `opencode run` answers every prompt itself at once.
  return command === "run" ? "nobody" : "terminal";
}

/** Nobody at the desk knows of a task's server, so it ends by itself. The session stays in opencode's store. */
function exitWhenIdle(instance: Instance): NodeJS.Timeout {
  const timer = setTimeout(() => {
    if (instance.sessions.areWorking) timer.refresh();
    else void instance.sessions.closeAll().then(() => process.kill(process.pid, "SIGTERM"));
  }, TASK_IDLE_MS);
  return timer.unref();
}

export default async function sayso(input: {
  client: { _client: Transport };
  directory: string;
  worktree: string;
}): Promise<Hooks> {
  const { directory, worktree } = input;
  const taskMode = read(TaskSetting, process.env[TASK_VARIABLE]);
  const options = { directory, worktree, promptsGoTo: whoGetsPrompts(), isTask: taskMode !== undefined };
  const instance = new Instance(new Client(SAYSO_HOME), new Server(input.client._client), options);
  const { queue } = instance;
  const guard = new Guard(
    instance,
    nodeRuleCheck(SAYSO_HOME, () => directory),
  );
  const idleTimer = taskMode && exitWhenIdle(instance);

  return {
    async config(config) {
      instance.context.servers = Object.keys(config.mcp ?? {});
      if (taskMode) applyTaskMode(config, taskMode);
    },
    async event({ event }) {
      queue.addEvent(event, () => instance.handle(event));
    },
    async "chat.message"(_input, output) {
      await instance.readyFor(output.message);
      const incoming = incomingOf(output.parts);
      queue.add(() => instance.expectMessage(mustRead(UserMessage, "chat.message", output.message), incoming));
    },
    async "chat.params"({ model }) {
      idleTimer?.refresh();
      const known = read(ModelLimit, model);
      if (known) instance.contextLimits.set(`${known.providerID}/${known.id}`, known.limit.context);
    },
    async "tool.execute.before"({ tool, sessionID, callID }, output) {
      // The arguments are not copied, so cards and rules see whatever a later plugin changes in them.
      const call = { tool, args: output.args, sessionID, callID, ended: new AbortController() };
      instance.calls.set(callID, call);
      await guard.beforeCall(call);
    },
    async "shell.env"({ callID = "" }, { env }) {
      // With the password, a command could answer the task's own prompts.
      if (taskMode) Object.assign(env, { OPENCODE_SERVER_PASSWORD: "", [TASK_VARIABLE]: "" });
      // A command that the user types after "!" comes here too, but is no tool call.
      const call = instance.calls.get(callID);
      if (call) await guard.beforeCommand(call);
    },
    async "tool.execute.after"({ sessionID, callID }, result) {
      const session = instance.sessions.of(sessionID);
      session?.run.callRan();
      const edited = await session?.editedPlan(callID);
      if (edited) result.output += `\n\n${edited}`;
    },
    async dispose() {
      clearTimeout(idleTimer);
      await Promise.race([queue.drained(), sleep(LAST_EVENTS_MS, undefined, { ref: false })]);
      await instance.sessions.closeAll();
    },
  };
}
