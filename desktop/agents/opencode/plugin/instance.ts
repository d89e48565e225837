import * as v from "valibot";
import type { Caller } from "../../../client/caller.ts";
import { reportUnreadable } from "../../core/run.ts";
import { payloadProblem, read } from "../../payload.ts";
import type { PermissionRule } from "../permissions.ts";
import type { CallContext } from "./calls.ts";
import * as opencode from "./events.ts";
import { type Asked, Event, type SessionInfo, type ToolCall, type UserMessage } from "./events.ts";
import { permissionPrompt, planPrompt, questionPrompt, type TerminalPrompt, unknownPrompt } from "./prompts.ts";
import type { Server } from "./server.ts";
import { Session } from "./session.ts";

const knownEvents = new Set<string>(Event.options.map(({ entries }) => entries.type.literal));

export interface InstanceOptions {
  /** Tools run here, whichever folder their session began in. */
  directory: string;
  worktree: string;
  /** Who gets opencode's prompts: the terminal and devices, `sayso acp`, or nobody, as under `opencode run`. */
  promptsGoTo: "terminal" | "proxy" | "nobody";
}

/** A tool call that has begun and has not ended. */
export interface RunningCall extends ToolCall {
  sessionID: string;
  ended: AbortController;
  /** When opencode raised its own prompt for the call, and whether Sayso then answered that. */
  prompt?: { at: number; isAnsweredBySayso?: boolean };
}

/** opencode at work in one folder. It passes each event to the session that it belongs to. */
export class Instance {
  readonly options: InstanceOptions;
  readonly context: CallContext;
  readonly calls = new Map<string, RunningCall>();
  /** Set once "always" is picked in the terminal. From then on, opencode's rules no longer say when it will ask. */
  hasAlwaysAllowed = false;
  readonly server: Server;
  readonly #client: Caller;
  readonly #infos = new Map<string, SessionInfo>();
  readonly #sessions = new Map<string, Session>();

  constructor(client: Caller, server: Server, options: InstanceOptions) {
    this.#client = client;
    this.server = server;
    this.options = options;
    this.context = { cwd: options.directory, servers: [] };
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
      await this.sessionOf(output.sessionID)?.handleAnswered(output);
    }
  }

  async prompted(message: UserMessage, text: string): Promise<void> {
    if (this.options.promptsGoTo !== "terminal" || (await this.childName(message.sessionID))) return;
    const session = await this.open(message.sessionID);
    await this.#handleUserMessage(message);
    session.prompted(text);
  }

  /** Holds a message until a Stop is done. A subagent's is not held, since the Stop may be waiting for that subagent. */
  async readyFor(message: unknown): Promise<void> {
    if (v.is(opencode.UserMessage, message)) await this.#sessions.get(message.sessionID)?.stopping;
  }

  /** The top-level session that a session is or belongs to, if its run has begun. */
  sessionOf(id: string): Session | undefined {
    const parentID = this.#infos.get(id)?.parentID;
    return parentID ? this.sessionOf(parentID) : this.#sessions.get(id);
  }

  /** The same as `sessionOf`, but it begins the run if need be. */
  async open(id: string): Promise<Session> {
    const info = await this.#info(id);
    if (info.parentID) return this.open(info.parentID);
    const rules = await this.permissionRules(id);
    const session = this.#sessions.get(id) ?? new Session(this.#client, this.server, info, this.context.cwd, rules);
    this.#sessions.set(id, session);
    return session;
  }

  /** A subagent's title. A top-level session has none. */
  async childName(id: string): Promise<string | undefined> {
    const { parentID, title } = await this.#info(id);
    return parentID && (title || "Subagent");
  }

  async permissionRules(id: string, agent?: string): Promise<PermissionRule[] | undefined> {
    const info = await this.#info(id);
    const name = agent ?? info.agent ?? "";
    const rules = await this.server.rules(name).catch((error: Error) => this.unreadable(error.message));
    return rules ? [...rules, ...(info.permission ?? [])] : undefined;
  }

  unreadable(problem: string): void {
    reportUnreadable(this.#client, "opencode", problem);
  }

  async end(): Promise<void> {
    await Promise.all([...this.#sessions.keys()].map((id) => this.#close(id)));
  }

  async #close(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    this.#infos.delete(id);
    await session?.run.end("opencode has closed the session.");
  }

  async #info(id: string): Promise<SessionInfo> {
    const info = this.#infos.get(id) ?? (await this.server.session(id));
    this.#infos.set(id, info);
    return info;
  }

  async #handleUserMessage(message: UserMessage): Promise<void> {
    const { sessionID, agent } = message;
    this.#sessions.get(sessionID)?.handleUserMessage(message, await this.permissionRules(sessionID, agent));
  }

  async #raise({ id, sessionID }: Asked, prompt: TerminalPrompt, callID?: string): Promise<void> {
    if (this.options.promptsGoTo !== "terminal") return;
    (await this.open(sessionID)).raise({ ...prompt, id, sessionID, callID }, await this.childName(sessionID));
  }

  async #handleEvent({ type, properties }: Event): Promise<void> {
    switch (type) {
      case "session.created":
      case "session.updated":
        this.#infos.set(properties.info.id, properties.info);
        return;
      case "session.deleted":
        return this.#close(properties.info.id);
      case "session.next.moved":
        // The session goes on in another folder, which has its own instance of this plugin.
        return this.#close(properties.sessionID);
      case "session.status":
        return this.#handleStatus(properties.sessionID, properties.status);
      case "session.error": {
        const session = this.#sessions.get(properties.sessionID ?? "");
        if (session) session.failure = properties.error;
        return;
      }
      case "message.updated": {
        const { info } = properties;
        if (v.is(opencode.ModelMessage, info)) this.#sessions.get(info.sessionID)?.steps.update(info);
        return v.is(opencode.UserMessage, info) ? this.#handleUserMessage(info) : undefined;
      }
      case "message.part.updated":
        return this.#handlePart(properties.part);
      case "permission.asked":
        return this.#raise(properties, await this.#permissionPrompt(properties), properties.tool?.callID);
      case "question.asked":
        return this.#raise(properties, await this.#questionPrompt(properties), properties.tool?.callID);
    }
  }

  /** opencode sends no event for a prompt that it stops waiting for, so the end of its turn or its call withdraws it. */
  async #handleStatus(id: string, status: opencode.Status): Promise<void> {
    const session = this.#sessions.get(id);
    if (status.type === "idle") {
      if (session?.steps.takeLateIdle()) return;
      await this.sessionOf(id)?.run.withdraw("The turn ended.", ({ data }) => data.sessionID === id);
    }
    await session?.handleStatus(status, this.options.promptsGoTo === "terminal");
  }

  async #handlePart(part: { sessionID: string }): Promise<void> {
    const session = this.#sessions.get(part.sessionID);
    session?.run.turn.modelResponded();
    if (session && v.is(opencode.ModelText, part)) session.lastText = part.text;
    if (!v.is(opencode.EndedCall, part)) return;
    const { sessionID, callID } = part;
    this.calls.get(callID)?.ended.abort();
    this.calls.delete(callID);
    await this.sessionOf(sessionID)?.run.withdraw("The call was stopped.", ({ data }) => data.callID === callID);
  }

  async #permissionPrompt(asked: opencode.Permission): Promise<TerminalPrompt> {
    const call = this.calls.get(asked.tool?.callID ?? "");
    const shown: RunningCall["prompt"] = { at: Date.now() };
    if (call) call.prompt = shown;
    const prompt = permissionPrompt(asked, call, this.context, await this.permissionRules(asked.sessionID));
    return {
      ...prompt,
      replyFor(decision) {
        shown.isAnsweredBySayso = true;
        return prompt.replyFor(decision);
      },
    };
  }

  async #questionPrompt(asked: opencode.Questions): Promise<TerminalPrompt> {
    switch (this.calls.get(asked.tool?.callID ?? "")?.tool) {
      case "question":
        return questionPrompt(asked, this.#sessions.get(asked.sessionID)?.lastText ?? "");
      case "plan_exit":
        return planPrompt(asked, this.options.worktree, await this.permissionRules(asked.sessionID, "build"));
      default:
        // Another tool's question may switch the agent, as that of plan_exit does.
        return unknownPrompt(`“${asked.questions[0]?.question}”`);
    }
  }
}
