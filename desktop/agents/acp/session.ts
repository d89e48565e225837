import { homedir } from "node:os";
import * as v from "valibot";
import { settingsPaths } from "../../../shared/agents.ts";
import type { Decision } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import { Arguments } from "../../../shared/tool.ts";
import type { Caller } from "../../client/caller.ts";
import type { MessageOrder } from "../../client/orders.ts";
import { percentOf, read, todoList } from "../core/payload.ts";
import { stopsTurn } from "../core/prompt.ts";
import { AttachedRun } from "../core/run.ts";
import { FOR_MODEL, NOTES } from "../core/turn.ts";
import { Activity } from "./activity.ts";
import { deskOnly } from "./call.ts";
import type { Id, Message, Peers, ToolCall } from "./messages.ts";
import * as acp from "./messages.ts";
import { allowsDefault, type Modes, modesIn, nearestMode } from "./modes.ts";
import { type Dialect, type EditorPrompt, permissionPrompt } from "./prompt.ts";
import { isAnswered, Turns } from "./turns.ts";

const coverage =
  "Whatever the agent asks the editor reaches Sayso. Calls that its own mode or settings let through never do, and " +
  "rules do not see them. An editor that ignores cancellations keeps its prompt up after a device has answered.";

/** Updates that only an agent at work on a prompt sends. */
const WORKING_UPDATES = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "plan"];

interface SessionOptions {
  sessionId: string;
  run: { session: string; agent: string; cwd: string };
  dialect: Dialect;
  modes: Partial<Modes>;
  takesImages: boolean;
}

/** A sentence of Sayso's comes first, so that the person's words cannot be taken for a slash command. */
function feedbackIn(decision: Decision): string | undefined {
  if (decision.kind === "reject") return FOR_MODEL.planRejected(decision.feedback);
  return decision.kind === "deny" && decision.reason ? `That call was denied. ${decision.reason}` : undefined;
}

/** An update leaves out what has not changed. */
function updated(call: ToolCall | undefined, update: ToolCall): ToolCall {
  const given = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
  return { ...call, ...Object.fromEntries(given), toolCallId: update.toolCallId };
}

/** One ACP session as a run. */
export class Session {
  readonly run: AttachedRun<EditorPrompt>;
  readonly activity: Activity;
  readonly turns: Turns;
  readonly cwd: string;
  readonly #peers: Peers;
  readonly #options: SessionOptions;
  #modes: Modes;
  /** The mode before a device's Switch to plan. It is kept until the session leaves plan mode. */
  #modeBeforePlanOrder: string | undefined;

  constructor(client: Caller, peers: Peers, options: SessionOptions) {
    const { run, sessionId, modes } = options;
    this.cwd = run.cwd;
    this.#peers = peers;
    this.#options = options;
    this.#modes = { current: "default", available: [], ...modes };
    // The editor's variables may put the agent's settings where the daemon's do not.
    const agentHome = settingsPaths(process.env, homedir());
    const description = { ...run, agentHome, coverage, givesNoReason: true, control: this.#control() };
    const orders = {
      stop: () => this.turns.cancel("device"),
      ...(sessionId !== "" && { message: (order: MessageOrder) => this.#addMessage(order) }),
      ...(this.#modes.available.includes("plan") && { plan: () => this.#switchToPlan() }),
    };
    this.run = new AttachedRun(client, description, { orders });
    this.activity = new Activity(this.run.steps);
    this.turns = new Turns(this.run, this.activity, peers, sessionId);
  }

  setModes(modes: Partial<Modes>): void {
    if (modes.current === undefined) return;
    if (modes.current !== "plan" && this.#modes.current === "plan") this.#modeBeforePlanOrder = undefined;
    this.#modes = { ...this.#modes, ...modes };
    this.run.update({ control: this.#control() });
  }

  /** `child` is the name of the subagent that the update is about. */
  update(update: acp.Update, child?: string): void {
    const progress = read(acp.CallProgress, update);
    const toolCallId = progress?.toolCallId;
    for (const waiting of this.run.waiting.values()) {
      if (isAnswered(waiting) && (waiting.data.toolCallId ?? toolCallId) === toolCallId)
        waiting.settle({ type: "resumed" });
    }
    if (WORKING_UPDATES.includes(update.sessionUpdate)) this.turns.outbox.confirm();
    if (progress) this.#updateCall(read(acp.ToolCall, update) ?? progress, child);
    else if (update.sessionUpdate === "agent_message_chunk") this.#addText(update.content, child);
    else if (!child) this.#updateSession(update);
  }

  isIncomplete(asked: ToolCall): boolean {
    return this.#options.dialect.isIncomplete?.(asked, this.turns.current?.openCalls.get(asked.toolCallId)) ?? false;
  }

  /** A request may give only part of the call that was announced, and only part of its input. */
  promptFor(permission: acp.Permission, child?: { name: string; cwd: string }): EditorPrompt {
    const announced = this.turns.current?.openCalls.get(permission.toolCall.toolCallId);
    const toolCall = updated(announced, permission.toolCall);
    const [before, now] = [read(Arguments, announced?.rawInput), read(Arguments, toolCall.rawInput)];
    if (before && now) toolCall.rawInput = { ...before, ...now };
    this.turns.outbox.confirm();
    if (!announced) this.activity.updateCall({ ...toolCall, status: "pending" }, child?.name);
    const context = { dialect: this.#options.dialect, modes: this.#modes, cwd: child?.cwd ?? this.cwd, announced };
    const earlier = this.#modeBeforePlanOrder;
    const mayApprove = earlier === undefined || allowsDefault(earlier);
    const why = `Approving leads to default mode, which may be looser than the ${earlier} mode that was set at the desk.`;
    const prompt = permissionPrompt({ ...permission, toolCall }, context);
    return prompt.request.kind === "plan" && !mayApprove ? { ...prompt, request: deskOnly(toolCall, why) } : prompt;
  }

  raise(id: Id, prompt: EditorPrompt, child?: string): void {
    const stoppable = this.turns.current !== undefined && prompt.replyOnStop !== undefined;
    const step = this.activity.stepOf(prompt.toolCallId);
    const apply = (decision: Decision): void => this.#apply(id, prompt, decision);
    this.activity.reportWords();
    this.run.raise({ ...prompt.request, child, step, stoppable }, { key: id, data: prompt, apply });
  }

  answeredInEditor(id: Id, { result, error }: Message): void {
    const waiting = this.run.waiting.get(id);
    const action = waiting?.data.actionIn(result);
    if (action === "denied" || action === "rejected") this.activity.callRefused(waiting?.data.toolCallId, "denied");
    if (action === "cancelled") this.activity.callRefused(waiting?.data.toolCallId, "stopped");
    if (error) waiting?.withdrawNow("The editor refused the request.");
    else void waiting?.answeredAtDesk(action);
  }

  /** The server has its credential, so the card closes without waiting for Done. */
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

  #addMessage(order: MessageOrder): void {
    if (order.photos.length > 0 && !this.#options.takesImages) throw new Error("This agent takes no images.");
    this.turns.addMessage(order);
  }

  async #switchToPlan(): Promise<void> {
    const { sessionId, dialect } = this.#options;
    const { current: earlier, configId } = this.#modes;
    const [method, params] = configId
      ? ["session/set_config_option", { sessionId, configId, value: "plan" }]
      : ["session/set_mode", { sessionId, modeId: "plan" }];
    this.#modeBeforePlanOrder ??= earlier;
    const { result, error } = await new Promise<Message>((resolve) => this.#peers.request(method, params, resolve));
    if (error) {
      this.#modeBeforePlanOrder = undefined;
      throw new Error(read(acp.Failure, error)?.message ?? "The agent would not switch to plan mode.");
    }
    this.setModes({ current: "plan" });
    this.run.steps.note(NOTES.switchedToPlan);
    const update = configId
      ? { ...read(Arguments, result), sessionUpdate: "config_option_update" }
      : { sessionUpdate: "current_mode_update", currentModeId: "plan" };
    this.#peers.toEditor({ method: "session/update", params: { sessionId, update } });
    if (!this.turns.current || dialect.switchesModeAtOnce) return;
    // The agent may keep a prompt's mode until that prompt is done.
    this.turns.outbox.addFeedback(FOR_MODEL.switchedToPlan);
    this.turns.cancel("outbox");
  }

  #updateSession(update: acp.Update): void {
    if (v.is(acp.TodoUpdate, update)) {
      this.run.update({ todo: todoList(update.entries) });
    } else if (v.is(acp.TitleUpdate, update)) {
      this.run.update({ title: update.title });
    } else if (v.is(acp.UsageUpdate, update)) {
      this.run.update({ context: percentOf(update.used, update.size) });
    } else {
      this.setModes(modesIn(update));
    }
  }

  #updateCall(update: ToolCall, child?: string): void {
    // Between turns, an agent only replays a session that it has loaded.
    if (!this.turns.current) return;
    const { openCalls } = this.turns.current;
    const call = updated(openCalls.get(update.toolCallId), update);
    if (update.status === "completed") this.#options.dialect.callCompleted?.(call);
    if (update.status === "completed" || update.status === "failed") openCalls.delete(call.toolCallId);
    else openCalls.set(call.toolCallId, call);
    this.activity.updateCall(call, child);
    this.turns.interruptForOutbox();
  }

  #addText(content: unknown, child?: string): void {
    const { current } = this.turns;
    const text = read(acp.TextBlock, content)?.text ?? "";
    // The model could write the same words, but it is never speaking while a call is open or between turns.
    const announced = child ? undefined : this.#options.dialect.announcedMode?.(text);
    const isOrdered = announced === "plan" && this.#modeBeforePlanOrder !== undefined;
    if (announced && (isOrdered || current?.openCalls.size !== 0)) this.setModes({ current: announced });
    else if (current) this.activity.addText(text, child);
  }

  #apply(id: Id, prompt: EditorPrompt, decision: Decision): void {
    if (!prompt.replyOnStop || decision.kind === "dismiss") return;
    const { turns } = this;
    const result = prompt.replyFor(decision);
    const feedback = feedbackIn(decision);
    if (decision.kind === "deny" || decision.kind === "reject") this.activity.callRefused(prompt.toolCallId, "denied");
    if (feedback && turns.current) {
      turns.outbox.addFeedback(feedback);
      turns.current.openCalls.delete(prompt.toolCallId ?? "");
    }
    // A cancellation goes before the reply, or the agent would call its model in between.
    if (!result || stopsTurn(decision)) turns.cancel("device");
    else if (decision.kind !== "allow" && decision.kind !== "approve") turns.interruptForOutbox();
    this.#peers.answer(id, (turns.isStopping ? undefined : result) ?? prompt.replyOnStop);
  }
}
