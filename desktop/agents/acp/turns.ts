import { Arguments } from "../../../shared/tool.ts";
import type { MessageOrder } from "../../client/orders.ts";
import { read } from "../core/payload.ts";
import type { WaitingPrompt } from "../core/prompt.ts";
import type { AttachedRun } from "../core/run.ts";
import { STOPPED, type TurnEnding } from "../core/turn.ts";
import type { Activity } from "./activity.ts";
import type { Id, Message, Peers, ToolCall } from "./messages.ts";
import * as acp from "./messages.ts";
import { Outbox } from "./outbox.ts";
import type { EditorPrompt } from "./prompt.ts";

const failures = new Map([
  ["max_tokens", "It reached its limit of tokens."],
  ["max_turn_requests", "It reached its limit of steps for one turn."],
  ["refusal", "The model refused to go on."],
]);

/** The `session/prompt` that the agent is working on. */
interface PromptRequest {
  /** The editor's id for it. A turn that a device began has none. */
  editorId: Id | undefined;
  /** Who cancelled it. `outbox` is Sayso itself, which interrupts a turn in order to deliver a message. */
  cancelledBy?: "editor" | "device" | "outbox";
  openCalls: Map<string, ToolCall>;
}

/** Whether the agent has been sent Sayso's reply. The prompt then waits for a sign that the agent went on. */
export function isAnswered({ data, decision }: WaitingPrompt<EditorPrompt>): boolean {
  return data.replyOnStop !== undefined && decision !== undefined && decision.kind !== "dismiss";
}

function endingOf({ result, error }: Message, cancelledBy: PromptRequest["cancelledBy"]): TurnEnding {
  if (cancelledBy === "editor") return { result: "stopped", reason: "Stopped in the editor." };
  if (cancelledBy === "device") return STOPPED.byDevice;
  if (error)
    return { result: "failed", reason: read(acp.Failure, error)?.message ?? "It failed, and did not say why." };
  const stopReason = read(acp.TurnEnd, result)?.stopReason ?? "";
  if (stopReason === "cancelled") return { result: "stopped" };
  const reason = failures.get(stopReason);
  return { result: reason ? "failed" : "finished", reason };
}

/** One session's turns, whether the editor or a device begins them. */
export class Turns {
  readonly outbox: Outbox;
  current: PromptRequest | undefined;
  readonly #run: AttachedRun<EditorPrompt>;
  readonly #activity: Activity;
  readonly #peers: Peers;
  readonly #sessionId: string;
  /** The editor's prompts that wait for a device's turn to be cancelled. */
  readonly #held: { id: Id; params: unknown }[] = [];

  constructor(run: AttachedRun<EditorPrompt>, activity: Activity, peers: Peers, sessionId: string) {
    this.outbox = new Outbox(run);
    this.#run = run;
    this.#activity = activity;
    this.#peers = peers;
    this.#sessionId = sessionId;
  }

  get isStopping(): boolean {
    return this.current?.cancelledBy === "device" || this.current?.cancelledBy === "outbox";
  }

  /** Takes the editor's prompt, and says whether it should go to the agent as it is. */
  begin(id: Id, params: unknown): boolean {
    if (this.current && this.current.editorId === undefined) {
      // The editor knows nothing of this turn, and the desk comes first.
      this.#held.push({ id, params });
      this.cancel("editor");
      return false;
    }
    const blocks = read(acp.PromptParams, params)?.prompt;
    const asked = acp.textsOf(blocks ?? []).join("\n");
    this.current = { editorId: id, openCalls: new Map() };
    this.#activity.reportWords();
    this.#run.turn.prompted(asked);
    this.#run.turn.begin();
    // Text in front of a slash command would make it plain text.
    const feedback = blocks && !/^\s*[/$]/.test(asked) && this.outbox.takeFeedback();
    if (!feedback) return true;
    const prompt = [{ type: "text", text: `${feedback}\n\n` }, ...blocks];
    this.#peers.toAgent({ id, method: "session/prompt", params: { ...read(Arguments, params), prompt } });
    return false;
  }

  /** Takes the agent's response to a prompt, and says whether the editor should have it now. */
  finish(editorId: Id | undefined, response: Message): boolean {
    const { current } = this;
    if (!current || current.editorId !== editorId) return true;
    const { cancelledBy } = current;
    for (const waiting of this.#run.waiting.values()) {
      // An agent that fails may have done so because of Sayso's reply.
      if (isAnswered(waiting) && (!response.error || cancelledBy)) waiting.settle({ type: "resumed" });
      else waiting.withdrawNow("The turn ended.");
    }
    const ending = endingOf(response, cancelledBy);
    if (!response.error && !cancelledBy) this.outbox.confirm();
    this.#activity.endTurn(ending.result === "finished" ? "unknown" : "stopped");
    if (!this.outbox.isEmpty && !response.error && (cancelledBy ?? "outbox") === "outbox") {
      this.#sendOutbox(editorId);
      return false;
    }
    this.current = undefined;
    this.outbox.dropMessages(ending.result === "failed" ? "The turn failed" : "The turn was stopped");
    this.#run.turn.end(ending);
    for (const { id, params } of this.#held.splice(0)) {
      if (this.begin(id, params)) this.#peers.toAgent({ id, method: "session/prompt", params });
    }
    return true;
  }

  /** A working agent gets the message when its next call has ended, or else when its turn has. */
  addMessage(message: MessageOrder): void {
    this.outbox.addMessage(message);
    if (!this.current) this.#sendOutbox(undefined);
  }

  /**
   * ACP cannot send text in the middle of a turn, not even the reason for a denial. So Sayso waits until no call is
   * running, cancels the turn, and sends the text as the next prompt.
   */
  interruptForOutbox(): void {
    const { current } = this;
    if (!current || this.outbox.isEmpty || current.cancelledBy || current.openCalls.size > 0) return;
    if ([...this.#run.waiting.values()].every(({ decision }) => decision)) this.cancel("outbox");
  }

  /** The editor has sent `session/cancel` itself. */
  cancelledInEditor(): void {
    if (this.current) this.current.cancelledBy = "editor";
    for (const { id } of this.#held.splice(0)) this.#peers.toEditor({ id, result: { stopReason: "cancelled" } });
    void this.#run.withdraw("Stopped in the editor.", (waiting) => !isAnswered(waiting));
  }

  cancel(by: NonNullable<PromptRequest["cancelledBy"]>): void {
    const { current } = this;
    if (!current || current.cancelledBy === "editor" || (current.cancelledBy && by === "outbox")) return;
    if (!current.cancelledBy) this.#peers.toAgent({ method: "session/cancel", params: { sessionId: this.#sessionId } });
    current.cancelledBy = by;
    for (const [id, waiting] of this.#run.waiting) {
      if (!waiting.data.replyOnStop || isAnswered(waiting)) continue;
      this.#peers.answer(id, waiting.data.replyOnStop);
      waiting.withdrawNow("The turn was stopped.");
    }
    for (const toolCallId of current.openCalls.keys()) this.#activity.callRefused(toolCallId, "stopped");
  }

  /** It reuses the id of the editor's prompt, if there is one, so that the editor sees a single turn. */
  #sendOutbox(editorId: Id | undefined): void {
    const sessionId = this.#sessionId;
    const params = { sessionId, prompt: this.outbox.takePrompt() };
    this.current = { editorId, openCalls: new Map() };
    this.#run.turn.begin();
    for (const content of params.prompt) {
      const update = { sessionUpdate: "user_message_chunk", content };
      this.#peers.toEditor({ method: "session/update", params: { sessionId, update } });
    }
    if (editorId === undefined) this.#peers.request("session/prompt", params, (reply) => this.finish(undefined, reply));
    else this.#peers.toAgent({ id: editorId, method: "session/prompt", params });
  }
}
