import * as v from "valibot";
import { digestOf } from "../file.ts";
import type { Connection } from "./connection.ts";
import { inputOf } from "./input.ts";
import type { Context, Item, Resumed, Settings, ThreadInfo, Turn, UserMessage } from "./messages.ts";
import { collaborationMode } from "./methods.ts";
import { isPlanning } from "./settings.ts";

/** Begins the id of each message that Sayso sends, which tells it from one typed at the desk. */
const OWN_PREFIX = "sayso-";
const ORDER_PREFIX = `${OWN_PREFIX}order-`;

const Terminals = v.object({ data: v.array(v.object({ itemId: v.string(), processId: v.string() })) });

const Started = v.object({ turn: v.object({ id: v.string() }) });

export const runIdOf = (threadId: string): string => `codex:${threadId}`;

/** Codex stores a message's id, so its order is still known when the message is read from its history after a restart. */
export const clientIdOf = (order: string): string => ORDER_PREFIX + order;

export function orderOf({ clientId }: UserMessage): string | undefined {
  return clientId?.startsWith(ORDER_PREFIX) ? clientId.slice(ORDER_PREFIX.length) : undefined;
}

export const isFromSayso = ({ clientId }: UserMessage): boolean => !!clientId?.startsWith(OWN_PREFIX);
export const isFromDesk = (message: UserMessage): boolean => !!message.clientId && !isFromSayso(message);

/** One of Codex's conversations, a run's own or a child's: what is known of it, and what Sayso can do in it. */
export class Thread {
  readonly connection: Connection;
  readonly info: ThreadInfo;
  turn: Omit<Turn, "items"> | undefined;
  /** The turn that Sayso last stopped. */
  stopped: { turnId: string; reason: string } | undefined;
  /** The commands that Sayso has ended, until Codex says that they are over. */
  readonly stoppedItemIds = new Set<string>();
  readonly #waiters = new Set<() => void>();
  readonly #items = new Map<string, Item>();
  #settings: Settings;
  /** Plan mode has an effort of its own. This is the one to go back to, where it was seen. */
  #effort: Settings["effort"];

  constructor(
    connection: Connection,
    { info, settings }: Pick<Resumed, "info" | "settings">,
    firstEffort: Settings["effort"],
  ) {
    this.connection = connection;
    this.info = info;
    this.#settings = settings;
    this.#effort = firstEffort;
  }

  get runId(): string {
    return runIdOf(this.info.parentThreadId ? this.info.sessionId : this.info.id);
  }

  get child(): string | undefined {
    const { parentThreadId, agentNickname, agentRole } = this.info;
    return parentThreadId ? `${agentNickname ?? "Child agent"}${agentRole ? ` (${agentRole})` : ""}` : undefined;
  }

  get isWorking(): boolean {
    return this.turn?.status === "inProgress";
  }

  get settings(): Settings {
    return this.#settings;
  }

  get context(): Context {
    return { settings: this.#settings, items: [...this.#items.values()] };
  }

  /** A deterministic id, so that the card survives a restart of Sayso. */
  cardId(...facts: unknown[]): string {
    return OWN_PREFIX + digestOf([this.info.id, facts], 32);
  }

  setSettings(settings: Settings): void {
    this.#settings = settings;
    if (!isPlanning(settings)) this.#effort = settings.effort ?? null;
    for (const check of this.#waiters) check();
  }

  /** A turn that has ended stays as it ended, since Codex's stored history can lag behind its notifications. */
  setTurn({ id, status, error }: Omit<Turn, "items">): void {
    if (id !== this.turn?.id) this.#items.clear();
    else if (!this.isWorking) return;
    this.turn = { id, status, error };
    for (const check of this.#waiters) check();
  }

  /** Waits for a state of the settings or the turn, and says whether it came in time. */
  until(isReached: () => boolean, timeoutMs?: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (): void => {
        this.#waiters.delete(check);
        resolve(isReached());
      };
      const check = (): void => (isReached() ? end() : undefined);
      this.#waiters.add(check);
      if (timeoutMs) setTimeout(end, timeoutMs).unref();
      check();
    });
  }

  setItem(turnId: string, item: Item): void {
    if (turnId === this.turn?.id) this.#items.set(item.id, item);
  }

  /** Sends the user's next message. It starts a turn, or joins the one that is running, and gives that turn's id. */
  async sendMessage(
    message: { text: string; photos?: string[] },
    clientId: string,
    leavePlanMode = false,
  ): Promise<string> {
    const { model, effort, cwd } = this.#settings;
    const input = await inputOf(this.connection, cwd, message);
    const effortAfterPlan = this.#effort === undefined ? effort : this.#effort;
    const { turn } = await this.connection.read(Started, "turn/start", {
      threadId: this.info.id,
      clientUserMessageId: clientId,
      input,
      collaborationMode: leavePlanMode ? collaborationMode("default", model, effortAfterPlan) : undefined,
    });
    return turn.id;
  }

  /** Gives the model words to read next, and never starts a turn. Steering shows them in the terminal too. */
  async addNote(text: string, cardId: string): Promise<void> {
    const threadId = this.info.id;
    const inject = (): Promise<unknown> =>
      this.connection.call("thread/inject_items", {
        threadId,
        items: [{ type: "message", role: "user", content: [{ type: "input_text", text }] }],
      });
    if (this.turn?.status !== "inProgress" || this.turn.id === this.stopped?.turnId) return void (await inject());
    const steering = { threadId, expectedTurnId: this.turn.id, clientUserMessageId: cardId };
    const input = await inputOf(this.connection, this.#settings.cwd, { text });
    // The turn may have just ended.
    await this.connection.call("turn/steer", { ...steering, input }).catch(inject);
  }

  /** An interrupt leaves the turn's commands running in the background, so they are ended too. */
  async stop(reason: string): Promise<void> {
    if (this.turn?.status !== "inProgress") return;
    const turnId = this.turn.id;
    this.stopped = { turnId, reason };
    await this.connection.call("turn/interrupt", { threadId: this.info.id, turnId });
    await this.endJobs((itemId) => this.#items.has(itemId));
  }

  /** Ends the commands that are running, or those that `which` picks. */
  async endJobs(which = (_itemId: string): boolean => true): Promise<void> {
    for (const { itemId, processId } of await this.runningCommands()) {
      if (!which(itemId)) continue;
      this.stoppedItemIds.add(itemId);
      await this.connection.call("thread/backgroundTerminals/terminate", { threadId: this.info.id, processId });
    }
  }

  /** Whether a command's process is alive. Codex sends no notification when one starts. */
  async isRunning(itemId: string): Promise<boolean> {
    return (await this.runningCommands()).some((command) => command.itemId === itemId);
  }

  async runningCommands(): Promise<v.InferOutput<typeof Terminals>["data"]> {
    return (await this.connection.read(Terminals, "thread/backgroundTerminals/list", { threadId: this.info.id })).data;
  }
}
