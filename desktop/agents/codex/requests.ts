import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { type Decision, isCall } from "../../../shared/request.ts";
import type { Ending } from "../../../shared/socket.ts";
import { read, UnreadableError } from "../core/payload.ts";
import { actionOf, stopsTurn, type WaitingPrompt } from "../core/prompt.ts";
import type { AttachedRun } from "../core/run.ts";
import { commandPrompt, fileChangePrompt, permissionsPrompt } from "./approvals.ts";
import type { RequestId } from "./connection.ts";
import { elicitationPrompt } from "./elicitations.ts";
import { type Context, deskNotice, type Item, type TerminalPrompt } from "./messages.ts";
import { questionPrompt } from "./questions.ts";
import { isRefusal } from "./steps.ts";
import type { Thread } from "./thread.ts";

const POLL_MS = 100;
/**
 * How many times to poll for the answer that Codex took. A card that the desk has settled must not stay up for long, and
 * an MCP tool shows nothing until it ends. A command or an edit shows as it starts, which a busy machine can delay.
 */
const POLLS = { toolAfterDesk: 7, afterDesk: 30, afterSayso: 100 };

const readers = new Map<string, (method: string, params: unknown, context: Context) => TerminalPrompt>([
  ["item/commandExecution/requestApproval", commandPrompt],
  ["item/fileChange/requestApproval", fileChangePrompt],
  ["item/permissions/requestApproval", permissionsPrompt],
  ["item/tool/requestUserInput", questionPrompt],
  ["mcpServer/elicitation/request", elicitationPrompt],
]);

const InTurn = v.object({ turnId: v.string() });

/** What is known of a request from its card to its outcome. */
interface OpenRequest extends TerminalPrompt {
  thread: Thread;
  turnId: string | undefined;
  /** The decision that Codex was sent. */
  sent?: Decision;
  /** Whether Codex has said that somebody answered. */
  resolved?: boolean;
  /** Which answer Codex took, going by the item that waited for it. */
  taken?: "allowed" | "denied";
}

/** A main thread and its children. Its waiting prompts are keyed by the ids of Codex's requests. */
export type CodexRun = AttachedRun<OpenRequest>;

function answerTakenBy(item: Item): OpenRequest["taken"] {
  if (!("status" in item) || item.status === "inProgress") return undefined;
  if (item.type !== "mcpToolCall") return item.status === "declined" ? "denied" : "allowed";
  if (!item.error) return "allowed";
  return isRefusal(item.error.message) ? "denied" : undefined;
}

/**
 * Codex says that a request was answered, and never by whom. If Sayso sent nothing, the desk did. If it sent an answer,
 * the desk's may still have come first, so only a call that is seen to go Sayso's way counts as resumed.
 */
function endingOf({ sent, taken, canTimeOut }: OpenRequest): Ending {
  if (!sent) return canTimeOut ? { type: "unknown" } : { type: "desk", action: taken };
  if (!taken) return { type: "unknown", action: actionOf(sent) };
  return taken === actionOf(sent) ? { type: "resumed" } : { type: "desk", action: taken };
}

/** Raises a card for each of a thread's requests, gives Codex the decision, and works out whose answer it took. */
export class Requests {
  readonly #thread: Thread;
  readonly #run: CodexRun;
  readonly #mainThread: () => Thread | undefined;

  constructor(thread: Thread, run: CodexRun, mainThread: () => Thread | undefined) {
    this.#thread = thread;
    this.#run = run;
    this.#mainThread = mainThread;
  }

  get waiting(): WaitingPrompt<OpenRequest>[] {
    return [...this.#run.waiting.values()].filter(({ data }) => data.thread === this.#thread);
  }

  /** A request that cannot be read still gets a card, a notice, before the error is thrown. */
  raise(id: RequestId, method: string, params: unknown): void {
    // Codex sends all that waits again on each resume.
    if (this.#run.waiting.has(id)) return;
    const thread = this.#thread;
    let prompt: TerminalPrompt = {
      request: deskNotice(`Sayso cannot read this request (${method}). Answer it in Codex's terminal.`),
      replyFor: () => undefined,
    };
    try {
      const reader = readers.get(method);
      if (!reader) throw new UnreadableError(`${method}: a request of a kind that Sayso does not know`);
      prompt = reader(method, params, thread.context);
    } finally {
      // A child may work in another folder than its run.
      const { cwd } = thread.settings;
      const folder = isCall(prompt.request) && { cwd: prompt.request.cwd ?? cwd };
      const request = { ...prompt.request, ...folder, child: thread.child, step: prompt.itemId };
      const turnId = read(InTurn, params)?.turnId;
      // Codex counts its requests from 0 at each start, so outside a turn nothing tells this one from an earlier one.
      const cardId = thread.cardId(turnId ?? Math.random(), id, request);
      const apply = (decision: Decision, waiting: WaitingPrompt<OpenRequest>): Promise<void> =>
        this.#respond(id, cardId, decision, waiting);
      this.#run.raise(request, { key: id, cardId, data: { ...prompt, thread, turnId }, apply });
    }
  }

  async resolved(id: RequestId): Promise<void> {
    const prompt = this.#run.waiting.get(id);
    if (!prompt || prompt.data.resolved) return;
    const { data, request } = prompt;
    data.resolved = true;
    let polls = POLLS[data.sent ? "afterSayso" : request.kind === "tool" ? "toolAfterDesk" : "afterDesk"];
    while (data.itemId && !data.taken && polls-- > 0) {
      await sleep(POLL_MS, undefined, { ref: false });
      if (prompt.isSettled) return;
      if (request.kind === "command" && (await this.#thread.isRunning(data.itemId).catch(() => false)))
        data.taken = "allowed";
    }
    prompt.settle(endingOf(data));
  }

  receiveItem(item: Item): void {
    const taken = answerTakenBy(item);
    if (taken === "allowed") this.#run.callRan();
    for (const prompt of this.waiting.filter(({ data }) => data.itemId === item.id)) {
      prompt.data.taken = taken;
      if (prompt.data.resolved && taken) prompt.settle(endingOf(prompt.data));
    }
  }

  /** Ends the requests of one turn, or all of them. */
  end(reason: string, turnId?: string): void {
    for (const prompt of this.waiting) {
      const { data } = prompt;
      if (turnId !== undefined && data.turnId !== turnId) continue;
      // A turn that Deny and stop has ended did not run the call.
      if (turnId !== undefined && stopsTurn(data.sent) && !data.resolved) data.taken ??= "denied";
      prompt.settle(data.resolved || data.sent ? endingOf(data) : { type: "withdrawn", reason });
    }
  }

  async #respond(id: RequestId, cardId: string, decision: Decision, prompt: WaitingPrompt<OpenRequest>): Promise<void> {
    const { data } = prompt;
    const response = data.replyFor(decision);
    if (data.resolved || !response) return;
    if (stopsTurn(decision)) {
      // Stopping refuses the call too, and leaves the model no moment in which to try another.
      data.sent = decision;
      await this.#run.stop().catch(() => {});
    }
    // A denial has no field for its reason, which must therefore be there before the model goes on.
    if (decision.kind === "deny" && decision.reason) await this.#giveReason(decision.reason, cardId).catch(() => {});
    if (data.resolved || prompt.isSettled) return;
    data.sent = decision;
    this.#thread.connection.respond(id, response);
  }

  /** The children of newer models take no message from a user, so their parent is told instead. */
  async #giveReason(reason: string, cardId: string): Promise<void> {
    const { child } = this.#thread;
    await this.#thread.addNote(`That request was denied: ${reason}`, cardId).catch(async () => {
      const note = `A request of your child agent ${child} was denied: ${reason}`;
      if (child) await this.#mainThread()?.addNote(note, cardId);
    });
  }
}
