import { homedir } from "node:os";
import { settingsPaths } from "../../../shared/agents.ts";
import { Arguments } from "../../../shared/arguments.ts";
import type { Decision } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Caller } from "../../client/caller.ts";
import { stopsTurn, type WaitingPrompt } from "../core/prompt.ts";
import { AttachedRun } from "../core/run.ts";
import { read } from "../payload.ts";
import type { Id, Message, ToolCall } from "./messages.ts";
import * as acp from "./messages.ts";
import { type Modes, modesIn, nearestMode } from "./modes.ts";
import { type Dialect, type EditorPrompt, permissionPrompt } from "./prompt.ts";

const coverage =
  "Whatever the agent asks the editor reaches Sayso. Calls that its own mode or settings let through never do, and " +
  "rules do not see them. An editor that ignores cancellations keeps its prompt up after a device has answered.";

const failures = new Map([
  ["max_tokens", "It reached its limit of tokens."],
  ["max_turn_requests", "It reached its limit of steps for one turn."],
  ["refusal", "The model refused to go on."],
]);

/** The two programs that the proxy stands between. */
export interface Peers {
  toAgent(message: object): void;
  toEditor(message: object): void;
  /** Answers the agent in the editor's place, and closes the editor's prompt. */
  answer(id: Id, result: object): void;
}

/** The `session/prompt` that the agent is working on. */
interface PromptRequest {
  id: Id;
  /** The agent's words since its last tool call. */
  lastText: string;
  /** Reasons and feedback from a device that the model has not been given yet. */
  feedback: string[];
  /** Who sent the agent `session/cancel`. `feedback` is Sayso, in order to pass that on. */
  cancelledBy?: "editor" | "device" | "feedback";
  openCalls: Map<string, ToolCall>;
}

const promptRequest = (id: Id): PromptRequest => ({ id, lastText: "", feedback: [], openCalls: new Map() });

/** A sentence of Sayso's comes first, so that the person's words cannot be taken for a slash command. */
function feedbackIn(decision: Decision): string | undefined {
  if (decision.kind === "reject") return `The plan was not approved. ${decision.feedback}`;
  return decision.kind === "deny" && decision.reason ? `That call was denied. ${decision.reason}` : undefined;
}

/** Whether the agent has been sent Sayso's reply. The prompt then waits for a sign that the agent went on. */
function isAnswered({ data, decision }: WaitingPrompt<EditorPrompt>): boolean {
  return data.cancelled !== undefined && decision !== undefined && decision.kind !== "dismiss";
}

function failureIn({ result, error }: Message): string | undefined {
  if (error) return read(acp.Failure, error)?.message ?? "It failed, and did not say why.";
  return failures.get(read(acp.TurnEnd, result)?.stopReason ?? "");
}

/** An update leaves out what has not changed. */
function updated(call: ToolCall | undefined, update: ToolCall): ToolCall {
  const given = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
  return { ...call, ...Object.fromEntries(given), toolCallId: update.toolCallId };
}

/** One ACP session as a run. */
export class Session {
  readonly run: AttachedRun<EditorPrompt>;
  readonly cwd: string;
  readonly #peers: Peers;
  readonly #sessionId: string;
  readonly #dialect: Dialect;
  #modes: Modes = { current: "default", available: [] };
  #current: PromptRequest | undefined;
  /** Feedback from a turn that was stopped. It goes with the editor's next prompt. */
  readonly #unsentFeedback: string[] = [];

  constructor(
    client: Caller,
    peers: Peers,
    sessionId: string,
    dialect: Dialect,
    run: { session: string; agent: string; cwd: string },
  ) {
    this.cwd = run.cwd;
    this.#peers = peers;
    this.#sessionId = sessionId;
    this.#dialect = dialect;
    // The editor's variables may put the agent's settings where the daemon's do not.
    const agentHome = settingsPaths(process.env, homedir());
    const description = { ...run, agentHome, coverage, givesNoReason: true, control: this.#control() };
    this.run = new AttachedRun(client, description, { orders: { stop: () => this.#cancel("device") } });
  }

  get isStopping(): boolean {
    return this.#current?.cancelledBy === "device" || this.#current?.cancelledBy === "feedback";
  }

  setModes(modes: Partial<Modes>): void {
    if (modes.current === undefined) return;
    this.#modes = { ...this.#modes, ...modes };
    this.run.update({ control: this.#control() });
  }

  /** Takes the editor's prompt, and says whether it should go to the agent as it is. */
  begin(id: Id, params: unknown): boolean {
    const blocks = read(acp.PromptParams, params)?.prompt;
    const asked = acp.textsOf(blocks ?? []).join("\n");
    this.#current = promptRequest(id);
    this.run.turn.prompted(asked);
    this.run.turn.begin();
    // Text in front of a slash command would make it plain text.
    if (!blocks || this.#unsentFeedback.length === 0 || /^\s*[/$]/.test(asked)) return true;
    const prompt = [{ type: "text", text: `${this.#unsentFeedback.splice(0).join("\n\n")}\n\n` }, ...blocks];
    this.#peers.toAgent({ id, method: "session/prompt", params: { ...read(Arguments, params), prompt } });
    return false;
  }

  /** Takes the agent's response to a prompt, and says whether the editor should have it now. */
  finish(response: Message): boolean {
    const current = this.#current;
    if (!current || current.id !== response.id) return true;
    const { cancelledBy, feedback } = current;
    for (const waiting of this.run.waiting.values()) {
      // An agent that fails may have done so because of Sayso's reply.
      if (isAnswered(waiting) && (!response.error || cancelledBy)) waiting.settle({ type: "resumed" });
      else waiting.withdrawNow("The turn ended.");
    }
    if (feedback.length > 0 && !response.error && (cancelledBy ?? "feedback") === "feedback") {
      this.#sendFeedback(current);
      return false;
    }
    this.#unsentFeedback.push(...feedback);
    this.#current = undefined;
    const summary = { message: current.lastText.trim(), failure: failureIn(response) };
    this.run.turn.end(cancelledBy === "editor" ? undefined : summary);
    return true;
  }

  cancelledInEditor(): void {
    if (this.#current) this.#current.cancelledBy = "editor";
    void this.run.withdraw("Stopped in the editor.", (waiting) => !isAnswered(waiting));
  }

  update(update: acp.Update, fromChild: boolean): void {
    const progress = read(acp.CallProgress, update);
    const toolCallId = progress?.toolCallId;
    for (const waiting of this.run.waiting.values()) {
      if (isAnswered(waiting) && (waiting.data.toolCallId ?? toolCallId) === toolCallId)
        waiting.settle({ type: "resumed" });
    }
    if (progress) this.#updateCall(read(acp.ToolCall, update) ?? progress);
    else if (fromChild) return;
    else if (update.sessionUpdate === "agent_message_chunk") this.#addText(read(acp.TextBlock, update.content)?.text);
    else this.setModes(modesIn(update));
  }

  isIncomplete(asked: ToolCall): boolean {
    return this.#dialect.isIncomplete?.(asked, this.#current?.openCalls.get(asked.toolCallId)) ?? false;
  }

  /** A request may give only part of the call that was announced, and only part of its input. */
  promptFor(permission: acp.Permission, cwd = this.cwd): EditorPrompt {
    const announced = this.#current?.openCalls.get(permission.toolCall.toolCallId);
    const toolCall = updated(announced, permission.toolCall);
    const [before, now] = [read(Arguments, announced?.rawInput), read(Arguments, toolCall.rawInput)];
    if (before && now) toolCall.rawInput = { ...before, ...now };
    return permissionPrompt(
      { ...permission, toolCall },
      { dialect: this.#dialect, modes: this.#modes, cwd, announced },
    );
  }

  raise(id: Id, prompt: EditorPrompt, child?: string): void {
    const stoppable = this.#current !== undefined && prompt.cancelled !== undefined;
    const apply = (decision: Decision): void => this.#apply(id, prompt, decision);
    this.run.raise({ ...prompt.request, child, stoppable }, { key: id, data: prompt, apply });
  }

  answeredInEditor(id: Id, { result, error }: Message): void {
    const waiting = this.run.waiting.get(id);
    if (error) waiting?.withdrawNow("The editor refused the request.");
    else void waiting?.answeredAtDesk(waiting.data.actionIn(result));
  }

  /** The server has its credential, so nobody need say Done. */
  completeLink(elicitationId: string): void {
    for (const [id, waiting] of this.run.waiting) {
      if (waiting.data.elicitationId !== elicitationId || isAnswered(waiting)) continue;
      waiting.settle({ type: "unknown", action: "answered" });
      this.#apply(id, waiting.data, { kind: "accept", values: {} });
    }
  }

  #control(): RunReport["control"] {
    return { type: "attached", mode: nearestMode(this.#modes.current), label: this.#modes.current };
  }

  #updateCall(update: ToolCall): void {
    if (!this.#current) return;
    const { openCalls } = this.#current;
    const call = updated(openCalls.get(update.toolCallId), update);
    if (update.status === "completed") this.#dialect.callCompleted?.(call);
    if (update.status === "completed" || update.status === "failed") openCalls.delete(call.toolCallId);
    else openCalls.set(call.toolCallId, call);
    this.#current.lastText = "";
    this.#interruptForFeedback();
  }

  #addText(text = ""): void {
    // The model could write the same words, but it is never speaking while a call is open or between turns.
    const mode = this.#current?.openCalls.size !== 0 && this.#dialect.announcedMode?.(text);
    if (mode) this.setModes({ current: mode });
    else if (this.#current) this.#current.lastText += text;
  }

  #apply(id: Id, prompt: EditorPrompt, decision: Decision): void {
    if (!prompt.cancelled || decision.kind === "dismiss") return;
    const result = prompt.resultFor(decision);
    const feedback = feedbackIn(decision);
    if (feedback) {
      this.#current?.feedback.push(feedback);
      this.#current?.openCalls.delete(prompt.toolCallId ?? "");
    }
    // A cancellation goes before the reply, or the agent would call its model in between.
    if (!result || stopsTurn(decision)) this.#cancel("device");
    else this.#interruptForFeedback();
    this.#peers.answer(id, (this.isStopping ? undefined : result) ?? prompt.cancelled);
  }

  /**
   * A refusal carries no words in ACP, and neither does anything else in the middle of a turn. So Sayso does what a
   * person would: it interrupts, once that cuts no other call short, and sends them as the next message.
   */
  #interruptForFeedback(): void {
    const current = this.#current;
    if (!current?.feedback.length || current.cancelledBy || current.openCalls.size > 0) return;
    if ([...this.run.waiting.values()].every(({ decision }) => decision)) this.#cancel("feedback");
  }

  /** The prompt goes under the editor's own id, so the editor sees one turn, which ends when this one does. */
  #sendFeedback({ id, feedback }: PromptRequest): void {
    const sessionId = this.#sessionId;
    const content = { type: "text", text: feedback.join("\n\n") };
    this.#current = promptRequest(id);
    const update = { sessionUpdate: "user_message_chunk", content };
    this.#peers.toEditor({ method: "session/update", params: { sessionId, update } });
    this.#peers.toAgent({ id, method: "session/prompt", params: { sessionId, prompt: [content] } });
  }

  #cancel(by: "device" | "feedback"): void {
    const current = this.#current;
    if (!current || current.cancelledBy === "editor") return;
    if (!current.cancelledBy) this.#peers.toAgent({ method: "session/cancel", params: { sessionId: this.#sessionId } });
    current.cancelledBy = by;
    for (const [id, waiting] of this.run.waiting) {
      if (!waiting.data.cancelled || isAnswered(waiting)) continue;
      this.#peers.answer(id, waiting.data.cancelled);
      waiting.withdrawNow("The turn was stopped.");
    }
  }
}
