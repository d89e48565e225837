import type { Decision, Request } from "../../../shared/request.ts";
import type { Ending } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import type { MaybeEnding, WaitingPrompt } from "../core/prompt.ts";
import { readText } from "../file.ts";
import { deskNotice, type ItemOf, lastMessage, type Settings, textOf, type UserMessage } from "./messages.ts";
import { asyncAnswer, asyncQuestions, isAsyncAnswer } from "./questions.ts";
import type { CodexRun } from "./requests.ts";
import { describePermissions, isSandboxed, reportOf } from "./settings.ts";
import { isFromDesk, type Thread } from "./thread.ts";

/** What Codex's terminal sends for "Yes, implement this plan", and to a new session for "Yes, clear context". */
const IMPLEMENT = "Implement the plan.";
const IMPLEMENT_FROM_FILE = /^Read the approved plan at (.+) and implement it\.$/;

type Card = Pick<WaitingPrompt, "settle">;

/** Without a sandbox, text from a device could make Codex run anything. */
function planRequest(plan: string, settings: Settings): Request {
  if (!isSandboxed(settings))
    return deskNotice(`Codex has no sandbox in this run, so only the desk can start its plan.\n\n${plan}`);
  // No other client can close that popup: https://github.com/openai/codex/issues/38304
  const leadsTo =
    `After you approve, Codex leaves Plan mode and stays ${describePermissions(settings)}. ` +
    "At the desk, close “Implement this plan?” with Esc: Enter would start the work again.";
  return { kind: "plan", plan, leadsTo };
}

function messageForPlan(decision: Decision): string | undefined {
  if (decision.kind !== "approve") return decision.kind === "reject" ? decision.feedback : undefined;
  return decision.edited
    ? `Implement this edited plan instead of the one you proposed.\n\n${decision.plan}`
    : IMPLEMENT;
}

/**
 * Follows a main thread's turns. Codex sends no request for a plan or an asynchronous question: the user's next
 * message answers it. So their cards are derived from the thread's state, which also works after joining late.
 */
export class Conversation {
  readonly #thread: Thread;
  readonly #run: CodexRun;
  readonly #refresh: () => Promise<void>;
  readonly #all: () => Conversation[];
  /** By the id of the item that asks. */
  readonly #questions = new Map<string, { turnId: string; card: Card }>();
  /** The plan that the last turn ended with. */
  #plan: { turnId: string; cardId: string; item: ItemOf<"plan">; card: Card } | undefined;
  /** A plan from another session that the desk approved into this one. Codex says nothing in that other session. */
  #inheritedPlan: { text: string; atMs: number } | undefined;

  /** `refresh` reads the thread again, and updates this. `all` gives every conversation of the same server. */
  constructor(thread: Thread, run: CodexRun, refresh: () => Promise<void>, all: () => Conversation[]) {
    this.#thread = thread;
    this.#run = run;
    this.#refresh = refresh;
    this.#all = all;
  }

  update(): void {
    const { items, settings } = this.#thread.context;
    const messages = items.filter((item) => item.type === "userMessage");
    this.#run.update(reportOf(settings));
    this.#followStart(messages[0]);
    this.#followQuestions(messages);
    if (!this.#thread.isWorking) this.#followPlan();
    this.#followInheritedPlans(messages[0]);
  }

  #followStart(first: UserMessage | undefined): void {
    const { turn, isWorking, context } = this.#thread;
    const plan = this.#plan;
    if (isWorking) this.#run.turn.begin();
    // The message that began a turn comes a moment after it, and shows who sent it.
    if (!plan || plan.turnId === turn?.id || (isWorking && context.items.length === 0)) return;
    this.#plan = undefined;
    let ending: Ending = { type: "withdrawn", reason: "Codex has begun another turn." };
    if (first?.clientId === plan.cardId) ending = { type: "resumed" };
    if (first && isFromDesk(first)) {
      ending = { type: "desk", action: textOf(first) === IMPLEMENT ? "approved" : undefined };
    }
    plan.card.settle(ending);
  }

  #followQuestions(messages: UserMessage[]): void {
    const { turn, context } = this.#thread;
    const answers = messages.filter((message) => isAsyncAnswer(textOf(message)));
    const answerTo = (itemId: string): UserMessage | undefined => answers.find((each) => textOf(each).includes(itemId));
    for (const [itemId, { turnId, card }] of this.#questions) {
      const answer = answerTo(itemId);
      if (answer) card.settle(isFromDesk(answer) ? { type: "desk", action: "answered" } : { type: "resumed" });
      if (turnId === turn?.id || answers.length === messages.length) continue;
      card.settle({ type: "withdrawn", reason: "The conversation has moved on." });
      this.#questions.delete(itemId);
    }
    for (const [index, item] of context.items.entries()) {
      if (!turn || item.type !== "agentMessage" || !item.questions?.length) continue;
      if (this.#questions.has(item.id) || answerTo(item.id)) continue;
      const cardId = this.#thread.cardId(item.id);
      const says = lastMessage(context.items.slice(0, index));
      const apply = async (decision: Decision): Promise<MaybeEnding> =>
        decision.kind === "answers" ? this.#send(asyncAnswer(item, decision.replies), cardId) : { type: "resumed" };
      const card = this.#run.raise({ kind: "question", questions: asyncQuestions(item), says }, { cardId, apply });
      this.#questions.set(item.id, { turnId: turn.id, card });
    }
  }

  #followPlan(): void {
    const { turn, context } = this.#thread;
    const item = context.items.findLast((each) => each.type === "plan");
    if (turn?.status !== "completed" || !item) return;
    const request = planRequest(item.text, context.settings);
    const cardId = this.#thread.cardId(turn.id, request);
    if (cardId === this.#plan?.cardId) return;
    this.#plan?.card.settle({ type: "withdrawn", reason: "Codex's permissions changed at the desk." });
    const apply = async (decision: Decision): Promise<MaybeEnding> => {
      const text = messageForPlan(decision);
      if (text === undefined) return { type: "resumed" };
      // An idle thread is not followed closely, so its permissions may have been widened since the card was raised.
      await this.#refresh();
      if (cardId !== this.#plan?.cardId || turn.id !== this.#thread.turn?.id) return undefined;
      return this.#send(text, cardId, decision.kind === "approve");
    };
    this.#plan = { turnId: turn.id, cardId, item, card: this.#run.raise(request, { cardId, apply }) };
  }

  /** Either session may be joined first, so each plan that waits is compared with each that was inherited. */
  #followInheritedPlans(first: UserMessage | undefined): void {
    const path = first && !this.#inheritedPlan && IMPLEMENT_FROM_FILE.exec(textOf(first))?.[1];
    const text = path && readText(path);
    if (text) this.#inheritedPlan = { text: text.trim(), atMs: first.startedAtMs ?? Date.now() };
    const all = this.#all();
    for (const { text, atMs } of all.flatMap((each) => each.#inheritedPlan ?? [])) {
      for (const { item, card } of all.flatMap((each) => each.#plan ?? [])) {
        if (item.text.trim() === text && atMs >= (item.startedAtMs ?? 0))
          card.settle({ type: "desk", action: "approved" });
      }
    }
  }

  async #send(text: string, cardId: string, leavePlanMode = false): Promise<MaybeEnding> {
    try {
      await this.#thread.sendMessage({ text }, cardId, leavePlanMode);
      return { type: "resumed" };
    } catch (error) {
      // With the connection gone, the message may or may not have arrived, and the run's end says so.
      if (!this.#thread.connection.isOpen) return undefined;
      return { type: "withdrawn", reason: `Codex refused it: ${messageOf(error)}` };
    }
  }
}
