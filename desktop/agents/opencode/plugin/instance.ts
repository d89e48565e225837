import * as v from "valibot";
import type { Caller } from "../../../client/caller.ts";
import { payloadProblem, read, todoList } from "../../core/payload.ts";
import { reportUnreadable } from "../../core/run.ts";
import type { HookedCall } from "./activity.ts";
import type { CallContext } from "./calls.ts";
import * as opencode from "./events.ts";
import { type Asked, Event, type Incoming, type UserMessage } from "./events.ts";
import { permissionPrompt, planPrompt, questionPrompt, type TerminalPrompt, unknownPrompt } from "./prompts.ts";
import { EventQueue } from "./queue.ts";
import type { Server } from "./server.ts";
import type { SessionHost } from "./session.ts";
import { Sessions } from "./sessions.ts";

const knownEvents = new Set<string>(Event.options.map(({ entries }) => entries.type.literal));

export interface InstanceOptions {
  /** Tools run here, whichever folder their session began in. */
  directory: string;
  worktree: string;
  promptsGoTo: SessionHost["promptsGoTo"];
  /** Set when this opencode serves one task from a device. */
  isTask?: boolean;
}

/** A tool call that has begun and has not ended. */
export interface RunningCall extends HookedCall {
  sessionID: string;
  callID: string;
  ended: AbortController;
  /** When opencode raised its own prompt for the call, and whether Sayso then answered that. */
  prompt?: { at: number; isAnsweredBySayso?: boolean };
}

/** opencode at work in one folder. It passes each event to the session that it belongs to. */
export class Instance {
  readonly options: InstanceOptions;
  readonly context: CallContext;
  readonly calls = new Map<string, RunningCall>();
  readonly queue = new EventQueue((problem) => this.unreadable(problem));
  /** How many tokens fit in each model's context, by "provider/model". */
  readonly contextLimits = new Map<string, number>();
  /** Set once "always" is picked in the terminal. From then on, opencode's rules no longer say when it will ask. */
  hasAlwaysAllowed = false;
  readonly server: Server;
  readonly sessions: Sessions;
  readonly #client: Caller;

  constructor(client: Caller, server: Server, options: InstanceOptions) {
    this.#client = client;
    this.server = server;
    this.options = options;
    this.context = { cwd: options.directory, servers: [] };
    this.sessions = new Sessions(
      { client, server, context: this.context, promptsGoTo: options.promptsGoTo },
      options.isTask,
    );
  }

  async handle(raw: unknown): Promise<void> {
    const { type, properties } = read(opencode.Envelope, raw) ?? { type: "" };
    if (knownEvents.has(type)) {
      const { success, output, issues } = v.safeParse(Event, raw);
      if (success) return this.#handleEvent(output);
      this.unreadable(payloadProblem(type, issues));
    }
    if (type.endsWith(".asked") && v.is(opencode.Asked, properties)) {
      await this.#raise(properties, unknownPrompt(type));
    } else if (/\.(replied|rejected)$/.test(type)) {
      const { success, output, issues } = v.safeParse(opencode.Answered, properties);
      if (!success) return this.unreadable(payloadProblem(type, issues));
      this.hasAlwaysAllowed ||= output.reply === "always";
      await this.sessions.of(output.sessionID)?.handleAnswered(output);
    }
  }

  async expectMessage({ sessionID, id }: UserMessage, incoming: Incoming): Promise<void> {
    if (this.options.promptsGoTo === "proxy" || (await this.sessions.childName(sessionID))) return;
    (await this.sessions.open(sessionID)).expectMessage(id, incoming);
  }

  /** Holds a message until a Stop is done. A subagent's is not held, since the Stop may be waiting for that subagent. */
  async readyFor(message: unknown): Promise<void> {
    if (v.is(opencode.UserMessage, message)) await this.sessions.get(message.sessionID)?.stopping;
  }

  unreadable(problem: string): void {
    reportUnreadable(this.#client, "opencode", problem);
  }

  async #handleUserMessage(message: UserMessage): Promise<void> {
    const { sessionID, agent } = message;
    this.sessions.get(sessionID)?.handleUserMessage(message, await this.sessions.permissionRules(sessionID, agent));
  }

  async #raise({ id, sessionID }: Asked, prompt: TerminalPrompt, callID?: string): Promise<void> {
    if (this.options.promptsGoTo !== "terminal") return;
    (await this.sessions.open(sessionID)).raise(
      { ...prompt, id, sessionID, callID },
      await this.sessions.childName(sessionID),
    );
  }

  async #handleEvent({ type, properties }: Event): Promise<void> {
    switch (type) {
      case "session.created":
      case "session.updated":
        return this.sessions.update(properties.info);
      case "session.deleted":
        return this.sessions.close(properties.info.id);
      case "session.next.moved":
        // The session goes on in another folder, which has its own instance of this plugin.
        return this.sessions.close(properties.sessionID);
      case "tui.command.execute": {
        const [, screen, name = ""] = /^sayso\.(home|session) (.*)$/s.exec(properties.command) ?? [];
        if (!screen) return;
        return screen === "home" ? this.sessions.showEmpty(name) : this.sessions.showSession(name);
      }
      case "session.status":
        return this.#handleStatus(properties.sessionID, properties.status);
      case "session.error":
        this.#childEnded(
          properties.sessionID ?? "",
          properties.error?.name === "MessageAbortedError" ? "stopped" : "failed",
        );
        return this.sessions.get(properties.sessionID)?.handleError(properties.error);
      case "session.compacted":
        return this.sessions.get(properties.sessionID)?.run.compacted();
      case "todo.updated": {
        const todo = todoList(properties.todos.filter(({ status }) => status !== "cancelled"));
        return this.sessions.get(properties.sessionID)?.run.update({ todo });
      }
      case "message.updated": {
        const { info } = properties;
        if (v.is(opencode.UserMessage, info)) return this.#handleUserMessage(info);
        if (!v.is(opencode.ModelMessage, info)) return;
        const limit = this.contextLimits.get(`${info.providerID}/${info.modelID}`);
        return this.sessions.get(info.sessionID)?.handleModelMessage(info, limit);
      }
      case "message.part.updated":
        return this.#handlePart(properties.part);
      case "message.part.delta":
        return this.sessions.of(properties.sessionID)?.activity.appendText(properties.partID, properties.delta);
      case "permission.asked":
        return this.#raise(properties, await this.#permissionPrompt(properties), properties.tool?.callID);
      case "question.asked":
        return this.#raise(properties, await this.#questionPrompt(properties), properties.tool?.callID);
    }
  }

  /** opencode sends no event for a prompt that it stops waiting for, so the end of its turn or its call withdraws it. */
  async #handleStatus(id: string, status: opencode.Status): Promise<void> {
    const session = this.sessions.get(id);
    if (status.type === "idle") {
      if (session?.responses.takeLateIdle()) return;
      this.#childEnded(id, "succeeded");
      await this.sessions.of(id)?.run.withdraw("The turn ended.", ({ data }) => data.sessionID === id);
    }
    if (this.options.promptsGoTo !== "proxy") return session?.handleStatus(status);
    // The run has nothing to show, but a Stop must not outlast its turn.
    if (status.type === "idle") session?.run.turn.end();
    else session?.run.turn.begin();
  }

  #childEnded(id: string, state: "succeeded" | "failed" | "stopped"): void {
    const session = this.sessions.of(id);
    session?.activity.childEnded(id, state);
    session?.run.update({ background: session.activity.backgroundCount });
  }

  async #handlePart(part: { sessionID: string }): Promise<void> {
    const { sessionID } = part;
    const session = this.sessions.of(sessionID);
    const activity = this.options.promptsGoTo === "proxy" ? undefined : session?.activity;
    const child = session && (await this.sessions.childName(sessionID));
    if (!child) session?.run.turn.modelResponded();
    if (v.is(opencode.ModelText, part) && (child || !session?.responses.newest?.summary))
      activity?.updateText(part, child);
    if (!v.is(opencode.ToolPart, part)) return;
    const { callID, state } = part;
    const call = this.calls.get(callID);
    activity?.updateCall(part, call, child);
    if (state.status === "pending" || state.status === "running") return;
    call?.ended.abort();
    this.calls.delete(callID);
    session?.run.update({ background: session.activity.backgroundCount });
    await session?.run.withdraw("The call was stopped.", ({ data }) => data.callID === callID);
  }

  async #permissionPrompt(asked: opencode.Permission): Promise<TerminalPrompt> {
    const call = this.calls.get(asked.tool?.callID ?? "");
    const shown: RunningCall["prompt"] = { at: Date.now() };
    if (call) call.prompt = shown;
    const prompt = permissionPrompt(asked, call, this.context, await this.sessions.permissionRules(asked.sessionID));
    return {
      ...prompt,
      replyFor(decision) {
        shown.isAnsweredBySayso = true;
        return prompt.replyFor(decision);
      },
    };
  }

  async #questionPrompt(asked: opencode.Questions): Promise<TerminalPrompt> {
    const session = this.sessions.get(asked.sessionID);
    switch (this.calls.get(asked.tool?.callID ?? "")?.tool) {
      case "question":
        return questionPrompt(asked, session?.activity.lastWords ?? "");
      case "plan_exit":
        return planPrompt(asked, this.options.worktree, {
          build: await this.sessions.permissionRules(asked.sessionID, "build"),
          beforePlanOrder: session?.planOrder?.rules,
        });
      default:
        // Another tool's question may switch the agent, as that of plan_exit does.
        return unknownPrompt(`“${asked.questions[0]?.question}”`);
    }
  }
}
