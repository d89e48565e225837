import * as v from "valibot";
import type { TodoItem } from "../../../../shared/step.ts";
import type { Caller } from "../../../client/caller.ts";
import { reportUnreadable } from "../../core/run.ts";
import { payloadProblem, read } from "../../payload.ts";
import type { PermissionRule } from "../permissions.ts";
import type { HookedCall } from "./activity.ts";
import type { CallContext } from "./calls.ts";
import * as opencode from "./events.ts";
import { type Asked, Event, type Incoming, type SessionInfo, type UserMessage } from "./events.ts";
import { permissionPrompt, planPrompt, questionPrompt, type TerminalPrompt, unknownPrompt } from "./prompts.ts";
import { EventQueue } from "./queue.ts";
import type { Server } from "./server.ts";
import { Session, type SessionHost, titleOf } from "./session.ts";

const knownEvents = new Set<string>(Event.options.map(({ entries }) => entries.type.literal));

const todoStates: Record<string, TodoItem["state"]> = { in_progress: "active", completed: "done" };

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
  readonly #client: Caller;
  readonly #infos = new Map<string, SessionInfo>();
  readonly #sessions = new Map<string, Session>();

  constructor(client: Caller, server: Server, options: InstanceOptions) {
    this.#client = client;
    this.server = server;
    this.options = options;
    this.context = { cwd: options.directory, servers: [] };
  }

  get isWorking(): boolean {
    return [...this.#sessions.values()].some(({ run, activity }) => run.turn.isWorking || activity.backgroundCount > 0);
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

  async expectMessage({ sessionID, id }: UserMessage, incoming: Incoming): Promise<void> {
    if (this.options.promptsGoTo === "proxy" || (await this.childName(sessionID))) return;
    (await this.open(sessionID)).expectMessage(id, incoming);
  }

  /**
   * Whether a call comes from a response or a subagent that began before a device switched the run to plan mode.
   * opencode would judge it by the earlier agent's rules.
   */
  predatesPlanOrder(sessionID: string): boolean {
    const session = this.sessionOf(sessionID);
    if (!session?.planOrder) return false;
    const { parentID, time } = this.#infos.get(sessionID) ?? {};
    return parentID ? (time?.created ?? 0) <= session.planOrder.at : session.responses.newest?.agent !== "plan";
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
  async open(id: string, continues?: string): Promise<Session> {
    const info = await this.#info(id);
    if (info.parentID) return this.open(info.parentID);
    const rules = await this.permissionRules(id);
    const session = this.#sessions.get(id) ?? new Session(this.#hostFor(id), info, rules, continues);
    this.#sessions.set(id, session);
    return session;
  }

  /** A subagent's name, which is the description of its task. A top-level session has none. */
  async childName(id: string): Promise<string | undefined> {
    const { parentID, title } = await this.#info(id);
    return parentID && (title.replace(/ \(@.+ subagent\)$/, "") || "Subagent");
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

  #hostFor(id: string): SessionHost {
    const { promptsGoTo, isTask } = this.options;
    const rulesOf = (agent: string) => this.permissionRules(id, agent);
    // The command that picks a task up names its session.
    const startFresh = isTask ? undefined : () => this.#startFresh(id);
    return { client: this.#client, server: this.server, context: this.context, promptsGoTo, rulesOf, startFresh };
  }

  /** Opens an empty session with the same agent, model and permissions, and shows it in the terminal. */
  async #startFresh(id: string): Promise<void> {
    const { run, sender, planOrder } = await this.open(id);
    if (!sender.last) throw new Error("The session is still empty.");
    const { permission } = await this.#info(id);
    const info = await this.server.createSession({ agent: sender.last.agent, permission });
    const fresh = await this.open(info.id, run.report.id);
    fresh.sender.last = { ...sender.last, sessionID: info.id };
    fresh.planOrder = planOrder;
    await this.server.showSession(info.id);
    // The order's result must reach the daemon before its run ends.
    setTimeout(() => void this.#close(id));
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
        return this.#sessions.get(properties.info.id)?.run.update({ title: titleOf(properties.info) });
      case "session.deleted":
        return this.#close(properties.info.id);
      case "session.next.moved":
        // The session goes on in another folder, which has its own instance of this plugin.
        return this.#close(properties.sessionID);
      case "session.status":
        return this.#handleStatus(properties.sessionID, properties.status);
      case "session.error":
        this.#childRested(
          properties.sessionID ?? "",
          properties.error?.name === "MessageAbortedError" ? "stopped" : "failed",
        );
        return this.#sessions.get(properties.sessionID ?? "")?.handleError(properties.error);
      case "session.compacted": {
        const run = this.#sessions.get(properties.sessionID)?.run;
        run?.steps.note("The context was compacted.");
        return run?.update({ context: undefined });
      }
      case "todo.updated": {
        const items = properties.todos.filter(({ status }) => status !== "cancelled");
        const todo = items.map(({ content, status }) => ({ text: content, state: todoStates[status] ?? "pending" }));
        return this.#sessions.get(properties.sessionID)?.run.update({ todo });
      }
      case "message.updated": {
        const { info } = properties;
        if (v.is(opencode.UserMessage, info)) return this.#handleUserMessage(info);
        if (!v.is(opencode.ModelMessage, info)) return;
        const limit = this.contextLimits.get(`${info.providerID}/${info.modelID}`);
        return this.#sessions.get(info.sessionID)?.handleModelMessage(info, limit);
      }
      case "message.part.updated":
        return this.#handlePart(properties.part);
      case "message.part.delta":
        return this.sessionOf(properties.sessionID)?.activity.appendText(properties.partID, properties.delta);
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
      if (session?.responses.takeLateIdle()) return;
      this.#childRested(id, "succeeded");
      await this.sessionOf(id)?.run.withdraw("The turn ended.", ({ data }) => data.sessionID === id);
    }
    if (this.options.promptsGoTo !== "proxy") return session?.handleStatus(status);
    // The run has nothing to show, but a Stop must not outlast its turn.
    if (status.type === "idle") session?.run.turn.end();
    else session?.run.turn.begin();
  }

  #childRested(id: string, state: "succeeded" | "failed" | "stopped"): void {
    const session = this.sessionOf(id);
    session?.activity.childRested(id, state);
    session?.run.update({ background: session.activity.backgroundCount });
  }

  async #handlePart(part: { sessionID: string }): Promise<void> {
    const { sessionID } = part;
    const session = this.sessionOf(sessionID);
    const activity = this.options.promptsGoTo === "proxy" ? undefined : session?.activity;
    const child = session && (await this.childName(sessionID));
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
    const session = this.#sessions.get(asked.sessionID);
    switch (this.calls.get(asked.tool?.callID ?? "")?.tool) {
      case "question":
        return questionPrompt(asked, session?.activity.lastWords ?? "");
      case "plan_exit":
        return planPrompt(asked, this.options.worktree, {
          build: await this.permissionRules(asked.sessionID, "build"),
          beforePlanOrder: session?.planOrder?.rules,
        });
      default:
        // Another tool's question may switch the agent, as that of plan_exit does.
        return unknownPrompt(`“${asked.questions[0]?.question}”`);
    }
  }
}
