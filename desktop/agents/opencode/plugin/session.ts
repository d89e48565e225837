import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { settingsPaths } from "../../../../shared/agents.ts";
import type { Decision } from "../../../../shared/request.ts";
import type { Caller } from "../../../client/caller.ts";
import { stopsTurn } from "../../core/prompt.ts";
import { AttachedRun } from "../../core/run.ts";
import { RETRYING_MS } from "../../core/turn.ts";
import { modeOf, type PermissionRule } from "../permissions.ts";
import type { Answered, Failure, ModelMessage, SessionInfo, Status, UserMessage } from "./events.ts";
import type { TerminalPrompt } from "./prompts.ts";
import type { Server } from "./server.ts";

const STOP_TIMEOUT_MS = 5000;

const coverage =
  "opencode's own prompts and questions reach Sayso, its subagents' too. Whatever its permission settings allow never " +
  "does, unless a Deny or Ask rule matches it: by default, that is every command and edit in the project.";

/** A prompt that opencode has up. `sessionID` is that of the subagent, if one is asking. */
export interface OpenPrompt extends TerminalPrompt {
  id: string;
  sessionID: string;
  callID?: string;
}

/**
 * The model's messages in a session, one for each step. When a step fails or is aborted, opencode says "idle" twice: at
 * once, and again when it has cleaned the step up, a quarter of a second or more later. The steps tell the two apart.
 */
class Steps {
  readonly #unfinished = new Set<string>();
  #newest = "";
  #olderHasEnded = false;

  get isUnderWay(): boolean {
    return this.#unfinished.has(this.#newest);
  }

  update({ id, time }: ModelMessage): void {
    if (time.completed !== undefined) {
      if (this.#unfinished.delete(id) && id !== this.#newest) this.#olderHasEnded = true;
    } else if (!this.#unfinished.has(id)) {
      this.#unfinished.add(id);
      this.#newest = id;
    }
  }

  /**
   * Whether this "idle" belongs to an earlier turn, which was still being cleaned up when the next began. That one does
   * not always come, so an "idle" that finds no step under way is taken to be the present turn's.
   */
  takeLateIdle(): boolean {
    const isLate = this.#olderHasEnded && this.isUnderWay;
    this.#olderHasEnded = false;
    return isLate;
  }
}

/** One top-level session, with its subagents, as a run. */
export class Session {
  readonly run: AttachedRun<OpenPrompt>;
  readonly steps = new Steps();
  /** The model's newest words in this turn. */
  lastText = "";
  failure: Failure | undefined;
  /** Resolves when opencode has carried out the last Stop. Until then, the Stop would end a new turn too. */
  stopping: Promise<unknown> = Promise.resolve();
  readonly #id: string;
  readonly #server: Server;
  /** This turn's plan. An edit or feedback goes to the model after the reply, if opencode took that. */
  #plan: { callID?: string; path: string; taken: Promise<Decision | undefined> } | undefined;
  #lastMessage: UserMessage | undefined;
  #sentText: string | undefined;
  #isCleaningUp = false;

  constructor(client: Caller, server: Server, info: SessionInfo, cwd: string, rules?: PermissionRule[]) {
    this.#id = info.id;
    this.#server = server;
    const description = {
      session: `opencode:${info.id}`,
      agent: "opencode",
      cwd,
      agentHome: settingsPaths(process.env, homedir()),
      coverage,
      control: { type: "attached", ...modeOf(info.agent ?? "build", rules) },
    } as const;
    this.run = new AttachedRun(client, description, { orders: { stop: async () => void (await this.#stop()) } });
  }

  /** opencode announces old messages again when it adds to them, and the agent is that of the newest. */
  handleUserMessage(message: UserMessage, rules?: PermissionRule[]): void {
    if (message.time.created < (this.#lastMessage?.time.created ?? 0)) return;
    this.#lastMessage = message;
    this.run.update({ control: { type: "attached", ...modeOf(message.agent, rules) } });
  }

  prompted(text: string): void {
    this.run.turn.prompted(text, { atDesk: text !== this.#sentText });
    this.#sentText = undefined;
  }

  async handleStatus({ type, message = "", next = 0 }: Status, raisesTurnCard: boolean): Promise<void> {
    const { turn } = this.run;
    if (type === "idle") return raisesTurnCard ? this.#finishTurn() : turn.end();
    if (!turn.isWorking || this.#isCleaningUp) {
      if (this.#isCleaningUp) turn.end();
      this.#isCleaningUp = false;
      this.#plan = undefined;
      this.lastText = "";
      this.failure = undefined;
      turn.begin();
    }
    if (type !== "retry") return;
    const notice = { kind: "notice", title: "opencode is waiting to try the model again", message } as const;
    turn.retrying(notice, next - Date.now() > RETRYING_MS ? 0 : RETRYING_MS);
  }

  raise(prompt: OpenPrompt, child?: string): void {
    const { id, callID, planPath } = prompt;
    if (this.run.waiting.has(id)) return;
    const send = async (decision: Decision): Promise<Decision | undefined> => {
      const reply = prompt.replyFor(decision);
      return reply && (await this.#server.reply(id, reply)) ? decision : undefined;
    };
    this.run.raise(
      { ...prompt.request, child },
      {
        key: id,
        data: prompt,
        apply: async (decision, waiting) => {
          const taken = send(decision);
          if (planPath) this.#plan = { callID, path: planPath, taken: taken.catch(() => undefined) };
          if (!(await taken)) return;
          waiting.settle({ type: "resumed" });
          if (stopsTurn(decision)) this.run.stop().catch((error: Error) => this.run.unreadable(error.message));
        },
      },
    );
  }

  /** The event does not say who answered. If it was Sayso, the prompt is already settled, or is about to be. */
  async handleAnswered(answered: Answered): Promise<void> {
    const waiting = this.run.waiting.get(answered.requestID);
    await waiting?.answeredAtDesk(waiting.data.actionIn(answered));
    if (answered.reply !== "reject") return;
    await this.run.withdraw(
      "opencode refused it along with another call that was denied.",
      ({ data }) => data.sessionID === answered.sessionID && data.refusal?.to === "permission",
    );
  }

  /** Saves a plan that was approved with edits, and gives the text that the model should get with the tool's result. */
  async editedPlan(callID: string): Promise<string | undefined> {
    const plan = this.#plan;
    const decision = plan?.callID === callID ? await plan.taken : undefined;
    if (!plan || decision?.kind !== "approve" || !decision.edited) return undefined;
    // The model is given the text itself, so the edit holds even if the file cannot be written.
    await writeFile(plan.path, decision.plan).catch(() => {});
    return `The user edited the plan before approving it. Follow this version:\n\n${decision.plan}`;
  }

  /** opencode leaves a stopped turn's prompts on the screen, so each is refused first. */
  #stop(): Promise<unknown> {
    const refusals = [...this.run.waiting.values()].map(async (waiting) => {
      await waiting.withdraw("The turn was stopped.");
      if (waiting.data.refusal) await this.#server.reply(waiting.data.id, waiting.data.refusal);
    });
    const stop = Promise.all(refusals).finally(() => this.#server.abort(this.#id));
    this.stopping = Promise.race([stop.catch(() => {}), sleep(STOP_TIMEOUT_MS, undefined, { ref: false })]);
    return stop;
  }

  async #sendMessage(text: string): Promise<void> {
    if (!this.#lastMessage) throw new Error("message.updated: no message of the user's could be read");
    this.#sentText = text;
    await this.#server.sendMessage(this.#lastMessage, text);
  }

  async #finishTurn(): Promise<void> {
    const { turn } = this.run;
    if (!turn.isWorking) return;
    // A reply must wait until the failed step is cleaned up, or opencode would lose track of the new turn.
    this.#isCleaningUp = !this.#isCleaningUp && this.failure !== undefined && this.steps.isUnderWay;
    if (this.#isCleaningUp) return;
    const decision = await this.#plan?.taken;
    const aborted = this.failure?.name === "MessageAbortedError";
    if (aborted && !turn.wasStopped) return turn.end();
    if (decision?.kind === "reject" && !aborted) {
      // opencode's refusal carries no words and ends the turn, so the feedback begins the next.
      turn.end();
      return this.#sendMessage(`The plan was not approved. ${decision.feedback}`);
    }
    turn.end({
      message: this.lastText,
      failure: aborted ? undefined : (this.failure?.data?.message ?? this.failure?.name),
      reply: this.#lastMessage && ((text) => this.#sendMessage(text)),
    });
  }
}
