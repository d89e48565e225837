import type { Decision, Request } from "../../../shared/request.ts";
import type { Ending } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import type { MaybeEnding, WaitingPrompt } from "../core/prompt.ts";
import { readText } from "../file.ts";
import { deskNotice, type ItemOf, lastMessage, type Settings } from "./messages.ts";
import { asyncAnswer, asyncQuestions, isAsyncAnswer } from "./questions.ts";
import type { CodexRun } from "./requests.ts";
import { describeLimits, isSandboxed, reportOf } from "./settings.ts";
import { isFromDesk, type Thread } from "./thread.ts";

/** A message that is older than this, as one met on joining may be, says nothing of where the user is now. */
const JUST_TYPED_MS = 5000;

/** What Codex's terminal sends for "Yes, implement this plan", and to a new session for "Yes, clear context". */
const IMPLEMENT = "Implement the plan.";
const IMPLEMENT_FROM_FILE = /^Read the approved plan at (.+) and implement it\.$/;

type UserMessage = ItemOf<"userMessage">;
type Card = Pick<WaitingPrompt, "settle">;

const textOf = ({ content }: UserMessage): string => content.flatMap(({ text }) => text ?? []).join("\n");

/** Without a sandbox, any text from a device would be a prompt with nothing to hold it back. */
function planRequest(plan: string, settings: Settings): Request {
  if (!isSandboxed(settings))
    return deskNotice(`Codex has no sandbox in this run, so only the desk can start its plan.\n\n${plan}`);
  // No other client can close that popup: https://github.com/openai/codex/issues/38304
  const leadsTo =
    `After you approve, Codex leaves Plan mode. Its permissions stay: ${describeLimits(settings)}. ` +
    "Its terminal will still show “Implement this plan?”. Close that with Esc, since Enter starts the work again.";
  return { kind: "plan", plan, leadsTo };
}

function messageForPlan(decision: Decision): string | undefined {
  if (decision.kind !== "approve") return decision.kind === "reject" ? decision.feedback : undefined;
  return decision.edited
    ? `Implement this edited plan instead of the one you proposed.\n\n${decision.plan}`
    : IMPLEMENT;
}

/**
 * Follows a main thread's turns. A plan, a finished turn and an asynchronous question are no requests to Codex: the
 * user's next message answers each. Their cards are worked out from the thread's state, so joining late finds them too.
 */
export class Conversation {
  readonly #thread: Thread;
  readonly #run: CodexRun;
  readonly #refresh: () => Promise<void>;
  readonly #all: () => Conversation[];
  /** By the id of the item that asks. */
  readonly #questions = new Map<string, { turnId: string; card: Card }>();
  /** The last turn that ended with a card. */
  #ended: { turnId: string; cardId: string; plan?: { item: ItemOf<"plan">; card: Card } } | undefined;
  /** A plan from another session that the desk approved into this one. Codex says nothing in that other session. */
  #inheritedPlan: { text: string; atMs: number } | undefined;
  #promptId: string | undefined;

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
    this.#followPrompt(messages);
    this.#followQuestions(messages);
    if (!this.#thread.isWorking) this.#followEnd(messages[0]);
    this.#followInheritedPlans(messages[0]);
  }

  #followStart(first: UserMessage | undefined): void {
    const { turn, isWorking, context } = this.#thread;
    const ended = this.#ended?.turnId === turn?.id ? undefined : this.#ended;
    // The message that began a turn comes a moment after it, and says who went on.
    const awaitsMessage = isWorking && context.items.length === 0;
    const fromDesk = first !== undefined && isFromDesk(first);
    if (isWorking || ended) this.#run.turn.begin({ promptFollows: awaitsMessage || fromDesk });
    if (!ended || awaitsMessage) return;
    this.#ended = undefined;
    let ending: Ending = { type: "withdrawn", reason: "Codex has begun another turn." };
    if (first?.clientId === ended.cardId) ending = { type: "resumed" };
    if (fromDesk) ending = { type: "desk", action: textOf(first) === IMPLEMENT ? "approved" : undefined };
    ended.plan?.card.settle(ending);
  }

  #followPrompt(messages: UserMessage[]): void {
    const prompt = messages.findLast(
      (each, index) => (index === 0 || isFromDesk(each)) && !isAsyncAnswer(textOf(each)),
    );
    if (!prompt || prompt.id === this.#promptId) return;
    this.#promptId = prompt.id;
    const atDesk = isFromDesk(prompt) && Date.now() - (prompt.startedAtMs ?? 0) < JUST_TYPED_MS;
    this.#run.turn.prompted(textOf(prompt), { atDesk });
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

  #followEnd(first: UserMessage | undefined): void {
    const { turn, context, stoppedTurnId } = this.#thread;
    const { items, settings } = context;
    const said = lastMessage(items);
    // Whoever stopped a turn at the desk is there. A turn in which nobody spoke is a compaction or a shell command.
    const stoppedAtDesk = turn?.status === "interrupted" && turn.id !== stoppedTurnId;
    if (!turn || stoppedAtDesk || (turn.status === "completed" && !first && !said)) {
      this.#run.turn.end();
      return;
    }

    const item = turn.status === "completed" ? items.findLast((each) => each.type === "plan") : undefined;
    const plan = item && planRequest(item.text, settings);
    const failure = turn.status === "failed" ? (turn.error?.message ?? "The turn failed.") : undefined;
    const message = turn.status === "interrupted" ? "Stopped." : (said ?? "");
    const replyable = isSandboxed(settings);
    const cardId = this.#thread.cardId(turn.id, plan ?? { kind: "turn", message, failure, replyable });
    if (cardId === this.#ended?.cardId) return;
    this.#ended?.plan?.card.settle({ type: "withdrawn", reason: "Codex's permissions changed at the desk." });
    this.#ended = { turnId: turn.id, cardId };

    const reply = (text: string): Promise<MaybeEnding> => this.#startTurn(text, cardId);
    this.#run.turn.end(plan ? undefined : { message, failure, cardId, reply: replyable ? reply : undefined });
    if (!plan) return;
    const apply = async (decision: Decision): Promise<MaybeEnding> => {
      const text = messageForPlan(decision);
      return text === undefined ? { type: "resumed" } : this.#startTurn(text, cardId, decision.kind === "approve");
    };
    this.#ended.plan = { item, card: this.#run.raise(plan, { cardId, apply }) };
  }

  /** Either session may be joined first, so each plan that waits is compared with each that was inherited. */
  #followInheritedPlans(first: UserMessage | undefined): void {
    const path = first && !this.#inheritedPlan && IMPLEMENT_FROM_FILE.exec(textOf(first))?.[1];
    const text = path && readText(path);
    if (text) this.#inheritedPlan = { text: text.trim(), atMs: first.startedAtMs ?? Date.now() };
    const all = this.#all();
    for (const { text, atMs } of all.flatMap((each) => each.#inheritedPlan ?? [])) {
      for (const { item, card } of all.flatMap((each) => each.#ended?.plan ?? [])) {
        if (item.text.trim() === text && atMs >= (item.startedAtMs ?? 0))
          card.settle({ type: "desk", action: "approved" });
      }
    }
  }

  async #startTurn(text: string, cardId: string, leavePlanMode = false): Promise<MaybeEnding> {
    // An idle thread is not followed closely, so its permissions may have been widened since the card was raised.
    await this.#refresh();
    if (cardId !== this.#ended?.cardId || this.#ended.turnId !== this.#thread.turn?.id) return undefined;
    return this.#send(text, cardId, leavePlanMode);
  }

  async #send(text: string, cardId: string, leavePlanMode = false): Promise<MaybeEnding> {
    try {
      await this.#thread.sendMessage(text, cardId, leavePlanMode);
      return { type: "resumed" };
    } catch (error) {
      // With the connection gone, the message may or may not have arrived, and the run's end says so.
      if (!this.#thread.connection.isOpen) return undefined;
      return { type: "withdrawn", reason: `Codex refused it: ${messageOf(error)}` };
    }
  }
}
