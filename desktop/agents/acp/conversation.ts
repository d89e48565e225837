import { randomUUID } from "node:crypto";
import * as v from "valibot";
import { oneLine } from "../../../shared/text.ts";
import type { Caller } from "../../client/caller.ts";
import { payloadProblem, read } from "../core/payload.ts";
import { reportUnreadable } from "../core/run.ts";
import { digestOf } from "../file.ts";
import { geminiDialect } from "./gemini.ts";
import * as acp from "./messages.ts";
import { type Id, Message, type Peers } from "./messages.ts";
import { type Modes, modesIn } from "./modes.ts";
import { opencodeDialect } from "./opencode.ts";
import { type EditorPrompt, elicitationPrompt, unknownPrompt } from "./prompt.ts";
import { Session } from "./session.ts";

/** Requests that an editor answers without asking anyone. A terminal's stays open while its command runs. */
const servedByEditor = /^(fs|terminal|mcp)\//;
const opensSession = /^session\/(new|load|resume|fork)$/;
/** A shorter session id may be a counter, which must not inherit the grants of an earlier process's session. */
const UNIQUE_ID_LENGTH = 16;
/** How long a card waits for the rest of its call, or for the editor to answer an unknown request by itself. */
const DELAY_MS = 1000;

/** Follows what editor and agent say to each other. `fromAgent` and `fromEditor` say whether to forward a message. */
export class Conversation {
  readonly #client: Caller;
  readonly #peers: Peers;
  readonly #args: string[];
  #agent: { name: string; title: string };
  #takesImages = false;
  readonly #sessions = new Map<string, Session>();
  readonly #children = new Map<string, { session: Session; name: string; cwd: string }>();
  /** The editor's requests that the agent has yet to answer. */
  readonly #sent = new Map<Id, Message>();
  /** Sayso's own requests that the agent has yet to answer. */
  readonly #ownRequests = new Map<Id, (reply: Message) => void>();
  /** The agent's requests that Sayso has answered, and whose reply from the editor is therefore dropped. */
  readonly #answeredBySayso = new Set<Id>();
  /** Requests that the editor already has, and whose cards wait until they are ready or `DELAY_MS` is over. */
  readonly #delayed = new Map<Id, { timer: NodeJS.Timeout; raise(): void; isReady(): boolean }>();

  constructor(
    client: Caller,
    program: { name: string; args: string[] },
    { toAgent, toEditor }: Pick<Peers, "toAgent" | "toEditor">,
  ) {
    this.#client = client;
    this.#agent = { name: program.name, title: program.name };
    this.#args = program.args;
    const answer = (id: Id, result: object): void => {
      this.#answeredBySayso.add(id);
      toAgent({ id, result });
      toEditor({ method: "$/cancel_request", params: { requestId: id } });
    };
    const request: Peers["request"] = (method, params, onReply) => {
      const id = `sayso-${randomUUID()}`;
      this.#ownRequests.set(id, onReply);
      toAgent({ id, method, params });
    };
    this.#peers = { toAgent, toEditor, answer, request };
  }

  fromEditor(raw: unknown): boolean {
    const message = read(Message, raw);
    if (!message) return true;
    const { id, method, params } = message;
    if (method === undefined) return id === undefined || this.#editorReplied(id, message);
    const session = this.#sessionOf(params);
    if (id !== undefined) {
      this.#sent.set(id, message);
      if (method === "session/prompt" && session) return session.turns.begin(id, params);
    } else if (method === "session/cancel") {
      session?.turns.cancelledInEditor();
    } else if (method === "$/cancel_request") {
      const cancelled = this.#sent.get(read(acp.CancelParams, params)?.requestId ?? "");
      if (cancelled?.method === "session/prompt") this.#sessionOf(cancelled.params)?.turns.cancelledInEditor();
    }
    return true;
  }

  fromAgent(raw: unknown): boolean {
    const message = read(Message, raw);
    if (!message) return true;
    const { id, method, params } = message;
    if (method === undefined) return id === undefined || this.#agentReplied(id, message);
    if (id !== undefined) return servedByEditor.test(method) || this.#asked(id, method, params);
    if (method === "session/update") this.#updated(params);
    if (method === "elicitation/complete" && v.is(acp.Completion, params)) {
      for (const session of this.#sessions.values()) session.completeLink(params.elicitationId);
    }
    if (method === "$/cancel_request" && v.is(acp.CancelParams, params)) {
      this.#cancelDelay(params.requestId);
      for (const session of this.#sessions.values())
        session.run.waiting.get(params.requestId)?.withdrawNow("The agent stopped waiting.");
    }
    return true;
  }

  async end(): Promise<void> {
    for (const id of this.#delayed.keys()) this.#cancelDelay(id);
    await Promise.all([...this.#sessions.values()].map((session) => session.run.end("The session ended.")));
  }

  #sessionOf(params: unknown): Session | undefined {
    return v.is(acp.InSession, params) ? this.#sessions.get(params.sessionId) : undefined;
  }

  #open(sessionId: string, cwd: string, modes: Partial<Modes> = {}): Session {
    const earlier = this.#sessions.get(sessionId);
    if (earlier?.cwd === cwd) {
      earlier.setModes(modes);
      return earlier;
    }
    void earlier?.run.end("The session was opened again in another folder.");
    const { name, title } = this.#agent;
    const uniqueId = sessionId.length < UNIQUE_ID_LENGTH ? randomUUID() : sessionId;
    const run = { session: `acp:${digestOf([name, cwd, uniqueId], 24)}`, agent: title, cwd };
    const dialect = name === "gemini-cli" ? geminiDialect(this.#args, cwd) : name === "OpenCode" ? opencodeDialect : {};
    const session = new Session(this.#client, this.#peers, {
      sessionId,
      run,
      dialect,
      modes,
      takesImages: this.#takesImages,
    });
    this.#sessions.set(sessionId, session);
    return session;
  }

  #delay(id: Id, raiseCard: () => void, isReady = (): boolean => false): void {
    const raise = (): void => {
      this.#cancelDelay(id);
      raiseCard();
    };
    this.#cancelDelay(id);
    this.#delayed.set(id, { timer: setTimeout(raise, DELAY_MS), raise, isReady });
  }

  #cancelDelay(id: Id): void {
    clearTimeout(this.#delayed.get(id)?.timer);
    this.#delayed.delete(id);
  }

  #editorReplied(id: Id, reply: Message): boolean {
    if (this.#answeredBySayso.delete(id)) return false;
    this.#cancelDelay(id);
    for (const session of this.#sessions.values()) session.answeredInEditor(id, reply);
    return true;
  }

  #agentReplied(id: Id, reply: Message): boolean {
    const onOwnReply = this.#ownRequests.get(id);
    if (onOwnReply) {
      this.#ownRequests.delete(id);
      onOwnReply(reply);
      return false;
    }
    const { method = "", params } = this.#sent.get(id) ?? {};
    const session = this.#sessionOf(params);
    if (method === "session/prompt" && session?.turns.finish(id, reply) === false) return false;
    this.#sent.delete(id);
    const { result, error } = reply;
    if (error) return true;
    if (method === "initialize") this.#takesImages = v.is(acp.TakesImages, result);
    if (method === "initialize" && v.is(acp.InitializeResult, result)) {
      const { name, title } = result.agentInfo;
      this.#agent = { name, title: oneLine(title || name, 40) || this.#agent.title };
    } else if (opensSession.test(method)) {
      const sessionId = (read(acp.InSession, result) ?? read(acp.InSession, params))?.sessionId;
      const cwd = read(acp.InFolder, params)?.cwd;
      if (sessionId && cwd) this.#open(sessionId, cwd, modesIn(result));
    } else if (method === "session/set_mode" || method === "session/set_config_option") {
      session?.setModes({ ...modesIn(params), ...modesIn(result) });
    } else if ((method === "session/close" || method === "session/delete") && v.is(acp.InSession, params)) {
      void session?.run.end("The session ended.");
      this.#sessions.delete(params.sessionId);
    }
    return true;
  }

  #updated(params: unknown): void {
    if (!v.is(acp.UpdateParams, params)) return;
    const child = this.#children.get(params.sessionId);
    const session = child?.session ?? this.#sessionOf(params);
    if (!session) return;
    const { update } = params;
    if (update.sessionUpdate !== "subagent_update") session.update(update, child?.name);
    for (const { isReady, raise } of this.#delayed.values()) if (isReady()) raise();
    if (!v.is(acp.Subagent, update)) return;
    const known = this.#children.get(update.sessionId);
    const cwd = update.cwd ?? (known ?? child ?? session).cwd;
    const name = update.title ?? known?.name ?? "Subagent";
    this.#children.set(update.sessionId, { session, name, cwd });
    if (session.turns.current) session.activity.updateChild(update, name);
  }

  #asked(id: Id, method: string, params: unknown): boolean {
    const child = v.is(acp.InSession, params) ? this.#children.get(params.sessionId) : undefined;
    const session = child?.session ?? this.#sessionOf(params);
    const raise = (prompt: EditorPrompt, isShown = false): boolean => {
      // An agent may go on asking for the calls that it had lined up before it was stopped.
      const replyOnStop = session?.turns.isStopping ? prompt.replyOnStop : undefined;
      // A request outside any session, such as to sign in, is shown under a run for the connection itself.
      if (!replyOnStop) (session ?? this.#open("", process.cwd())).raise(id, prompt, child?.name);
      else if (isShown) this.#peers.answer(id, replyOnStop);
      else this.#peers.toAgent({ id, result: replyOnStop });
      return !replyOnStop;
    };
    const unreadable = (problem: string): boolean => {
      reportUnreadable(this.#client, this.#agent.title, problem);
      return raise(unknownPrompt(method));
    };
    if (method === "session/request_permission") {
      const { success, output, issues } = v.safeParse(acp.Permission, params);
      if (!success) return unreadable(payloadProblem(method, issues));
      if (!session) return unreadable(`${method}: its sessionId was never opened`);
      const prompt = (): EditorPrompt => session.promptFor(output, child);
      if (!session.isIncomplete(output.toolCall)) return raise(prompt());
      this.#delay(
        id,
        () => raise(prompt(), true),
        () => !session.isIncomplete(output.toolCall),
      );
    } else if (method === "elicitation/create") {
      const { success, output, issues } = v.safeParse(acp.Elicitation, params);
      return success ? raise(elicitationPrompt(output, this.#agent.title)) : unreadable(payloadProblem(method, issues));
    } else {
      // An editor answers most extensions by itself. One that it leaves open is taken to be a prompt.
      this.#delay(id, () => raise(unknownPrompt(method), true));
    }
    return true;
  }
}
