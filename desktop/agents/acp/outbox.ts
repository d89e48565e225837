import { readFileSync } from "node:fs";
import type { MessageOrder } from "../../client/orders.ts";
import type { AttachedRun } from "../core/run.ts";

/** Agents read a leading "/", "$" or other sign as a command of their own. */
const LEADING_SIGN = /^\s*[^\s\p{L}\p{N}]/u;
const PLAIN_TEXT = "The user writes:\n";

interface Message {
  id: string;
  text: string;
  blocks: object[];
}

/** Queues messages and feedback from devices. ACP takes text only in a prompt, and only one prompt at a time. */
export class Outbox {
  readonly #run: Pick<AttachedRun, "turn" | "orders">;
  /** The reasons for denials, and feedback on plans. */
  readonly #feedback: string[] = [];
  readonly #messages: Message[] = [];
  /** Those that have gone to the agent, which has not yet shown that it has them. */
  readonly #sent: Message[] = [];

  constructor(run: Pick<AttachedRun, "turn" | "orders">) {
    this.#run = run;
  }

  get isEmpty(): boolean {
    return this.#feedback.length === 0 && this.#messages.length === 0;
  }

  addFeedback(text: string): void {
    this.#feedback.push(text);
  }

  addMessage({ id, text, photos }: MessageOrder): void {
    const words = text.trim() ? [{ type: "text", text: LEADING_SIGN.test(text) ? PLAIN_TEXT + text : text }] : [];
    const images = photos.map((path) => ({
      type: "image",
      mimeType: "image/jpeg",
      data: readFileSync(path, "base64"),
    }));
    this.#messages.push({ id, text, blocks: [...words, ...images] });
  }

  takeFeedback(): string {
    return this.#feedback.splice(0).join("\n\n");
  }

  /** All that waits, as the blocks of one prompt. */
  takePrompt(): object[] {
    const text = this.takeFeedback();
    const messages = this.#messages.splice(0);
    this.#sent.push(...messages);
    return [...(text ? [{ type: "text", text }] : []), ...messages.flatMap(({ blocks }) => blocks)];
  }

  /** The agent is at work on its newest prompt, so it has the messages in that. */
  confirm(): void {
    for (const { id, text } of this.#sent.splice(0)) this.#run.turn.prompted(text, { order: id });
  }

  /** The turn is over. Feedback is kept for the next prompt. */
  dropMessages(why: string): void {
    const { orders } = this.#run;
    for (const { id } of this.#messages.splice(0))
      orders.settle(id, { state: "refused", reason: `${why} before the agent could be given this.` });
    for (const { id } of this.#sent.splice(0))
      orders.settle(id, { state: "unconfirmed", reason: `${why} before the agent showed that it had this.` });
  }
}
