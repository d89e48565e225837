import type { Home } from "../../../../shared/home.ts";
import { messageOf } from "../../../../shared/text.ts";
import { Client } from "../../../client/client.ts";
import { nodeRuleCheck } from "../../core/node-rules.ts";
import { mustRead, read } from "../../payload.ts";
import { TextPart, UserMessage } from "./events.ts";
import { Guard } from "./guard.ts";
import { Instance, type InstanceOptions } from "./instance.ts";
import { Server, type Transport } from "./server.ts";

/** `sayso attach` writes this above the bundle. */
declare const SAYSO_HOME: Home;

interface CallIds {
  sessionID: string;
  callID: string;
}

/** The hooks that Sayso uses. opencode waits for each, so none waits for the daemon unless an Ask rule matches. */
interface Hooks {
  config(config: { mcp?: object }): Promise<void>;
  event(input: { event: unknown }): Promise<void>;
  "chat.message"(input: unknown, output: { message: unknown; parts: unknown[] }): Promise<void>;
  "tool.execute.before"(call: CallIds & { tool: string }, output: { args: unknown }): Promise<void>;
  "shell.env"(call: Partial<CallIds>): Promise<void>;
  "tool.execute.after"(call: CallIds, result: { output: string }): Promise<void>;
  dispose(): Promise<void>;
}

function whoGetsPrompts(): InstanceOptions["promptsGoTo"] {
  // Only the proxy can close the editor's prompt, so it raises the cards.
  if (process.env.SAYSO_ACP && process.env.OPENCODE_CLIENT === "acp") return "proxy";
  // `opencode run` answers every prompt itself at once.
  return process.argv.slice(2).find((word) => !word.startsWith("-")) === "run" ? "nobody" : "terminal";
}

export default async function sayso(input: {
  client: { _client: Transport };
  directory: string;
  worktree: string;
}): Promise<Hooks> {
  const { directory, worktree } = input;
  const options = { directory, worktree, promptsGoTo: whoGetsPrompts() };
  const instance = new Instance(new Client(SAYSO_HOME), new Server(input.client._client), options);
  const guard = new Guard(
    instance,
    nodeRuleCheck(SAYSO_HOME, () => directory),
  );
  let queue = Promise.resolve();
  const inOrder = (step: () => Promise<void>): void => {
    queue = queue.then(step).catch((error) => instance.unreadable(messageOf(error)));
  };

  return {
    async config({ mcp }) {
      instance.context.servers = Object.keys(mcp ?? {});
    },
    async event({ event }) {
      inOrder(() => instance.handle(event));
    },
    async "chat.message"(_input, output) {
      await instance.readyFor(output.message);
      inOrder(async () => {
        const message = mustRead(UserMessage, "chat.message", output.message);
        const typed = output.parts.flatMap((part) => read(TextPart, part) ?? []).filter(({ synthetic }) => !synthetic);
        await instance.prompted(message, typed.map(({ text }) => text).join("\n"));
      });
    },
    async "tool.execute.before"({ tool, sessionID, callID }, output) {
      // Prompts are refused before the turn is aborted, and in between the model may make one more call.
      if (instance.sessionOf(sessionID)?.run.turn.wasStopped) throw new Error("The user stopped this turn.");
      // The arguments are not copied, so cards and rules see whatever a later plugin changes in them.
      const call = { tool, args: output.args, sessionID, ended: new AbortController() };
      instance.calls.set(callID, call);
      await guard.beforeCall(call);
    },
    async "shell.env"({ callID = "" }) {
      // A command that the user types after "!" comes here too, but is no tool call.
      const call = instance.calls.get(callID);
      if (call) await guard.beforeCommand(call);
    },
    async "tool.execute.after"({ sessionID, callID }, result) {
      const session = instance.sessionOf(sessionID);
      session?.run.callRan();
      const edited = await session?.editedPlan(callID);
      if (edited) result.output += `\n\n${edited}`;
    },
    dispose: () => instance.end(),
  };
}
