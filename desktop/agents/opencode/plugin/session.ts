import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { settingsPaths } from "../../../../shared/agents.ts";
import { isLooser } from "../../../../shared/mode.ts";
import type { OrderResult } from "../../../../shared/order.ts";
import type { Decision } from "../../../../shared/request.ts";
import type { RunReport } from "../../../../shared/run.ts";
import type { Caller } from "../../../client/caller.ts";
import type { OrderHandlers } from "../../../client/orders.ts";
import { percentOf } from "../../core/payload.ts";
import { stopsTurn } from "../../core/prompt.ts";
import { AttachedRun } from "../../core/run.ts";
import { FOR_MODEL, NOTES, RETRYING_MS, STOPPED, type TurnEnding } from "../../core/turn.ts";
import { looserPermission, modeOf, type PermissionRule } from "../permissions.ts";
import { Activity } from "./activity.ts";
import type { CallContext } from "./calls.ts";
import type { Answered, Failure, Incoming, ModelMessage, SessionInfo, Status, UserMessage } from "./events.ts";
import type { TerminalPrompt } from "./prompts.ts";
import { Responses } from "./responses.ts";
import { Sender } from "./sender.ts";
import type { NewMessage, Server } from "./server.ts";

const STOP_TIMEOUT_MS = 5000;

const coverage =
  "Every prompt and question from opencode and its subagents reaches Sayso. Calls that its settings allow run without " +
  "asking, unless a Deny or Ask rule matches. Its factory settings allow every command and edit in the project.";

/** A prompt that opencode has up. `sessionID` is that of the subagent, if one is asking. */
interface OpenPrompt extends TerminalPrompt {
  id: string;
  sessionID: string;
  callID?: string;
}

/** What a session needs of its instance. */
export interface SessionHost {
  client: Caller;
  server: Server;
  context: CallContext;
  /** Who gets opencode's prompts: the terminal and devices, `sayso acp`, or nobody, as under `opencode run`. */
  promptsGoTo: "terminal" | "proxy" | "nobody";
  rulesOf(id: string, agent: string): Promise<PermissionRule[] | undefined>;
  /** Has opencode store a session that has no id yet. */
  create(session: Session): Promise<void>;
  startFresh?(session: Session): Promise<void>;
}

/** opencode gives a session a dated title until its model has written one. */
export const titleOf = ({ title }: SessionInfo): string | undefined =>
  /^New session - \d{4}-/.test(title) ? undefined : title || undefined;

/** One top-level session, with its subagents, as a run. */
export class Session {
  readonly run: AttachedRun<OpenPrompt>;
  readonly activity: Activity;
  readonly sender: Sender;
  readonly responses = new Responses();
  /** Resolves when opencode has carried out the last Stop. Until then, the Stop would end a new turn too. */
  stopping: Promise<unknown> = Promise.resolve();
  /** Set from when a device switches the session to the plan agent until it leaves that. `rules` are the earlier agent's. */
  planOrder: { at: number; rules: PermissionRule[] } | undefined;
  /** Set from when such a plan is approved until someone types at the desk. The guard then keeps the run in default mode. */
  keepsDefaultMode: boolean;
  /** It is empty until opencode has stored the session. */
  id: string;
  #creating: Promise<void> | undefined;
  readonly #host: SessionHost;
  /** The messages that opencode is about to store. */
  readonly #incoming = new Map<string, Incoming>();
  /** This turn's plan. An edit or feedback goes to the model after the reply, if opencode took that. */
  #plan: { callID?: string; path: string; taken: Promise<Decision | undefined> } | undefined;
  #failure: Failure | undefined;
  #wasRefused = false;
  /** A turn with no message, such as a compaction or a command typed after "!", sends no notification. */
  #hadMessage = false;
  #isCleaningUp = false;

  constructor(host: SessionHost, info: SessionInfo, rules?: PermissionRule[], replaced?: Session) {
    this.id = info.id;
    this.planOrder = replaced?.planOrder;
    this.keepsDefaultMode = replaced?.keepsDefaultMode ?? false;
    const agent = info.agent ?? "build";
    this.#host = host;
    const description = {
      session: `opencode:${info.id || crypto.randomUUID()}`,
      continues: replaced?.run.report.id,
      title: titleOf(info),
      agent: "opencode",
      cwd: host.context.cwd,
      agentHome: settingsPaths(process.env, homedir()),
      coverage,
      // The proxy has the run that people see. This one is only for calls that match a Deny or Ask rule.
      single: host.promptsGoTo === "proxy" || undefined,
      control: this.#control(agent, rules),
    };
    const orders = { stop: () => this.#stop(), ...(host.promptsGoTo === "terminal" && this.#steeringOrders()) };
    this.run = new AttachedRun(host.client, description, { orders });
    this.activity = new Activity(this.run.steps, host.context);
    this.sender = new Sender(host.server);
    if (replaced || !info.id) this.sender.last = { sessionID: info.id, agent, model: replaced?.sender.last?.model };
  }

  get isBusy(): boolean {
    return this.run.turn.isWorking || this.activity.backgroundCount > 0;
  }

  /** Ties the empty screen's run to the session that opencode has now stored. */
  adopt(info: SessionInfo): void {
    this.id = info.id;
    this.sender.last &&= { ...this.sender.last, sessionID: info.id };
    this.run.update({ session: `opencode:${info.id}`, title: titleOf(info) });
  }

  expectMessage(id: string, incoming: Incoming): void {
    this.#incoming.set(id, incoming);
  }

  /** opencode announces old messages again when it adds to them, and the agent is that of the newest. */
  handleUserMessage(message: UserMessage, rules?: PermissionRule[]): void {
    const { last } = this.sender;
    const incoming = this.#incoming.get(message.id);
    const atDesk = incoming?.text !== undefined && !incoming.sayso && this.#host.promptsGoTo === "terminal";
    if (atDesk) this.keepsDefaultMode = false;
    if (message.time.created >= (last?.time?.created ?? 0)) {
      if (last?.agent === "plan" && message.agent !== "plan") this.planOrder = undefined;
      this.sender.last = message;
      this.run.update({ control: this.#control(message.agent, rules) });
    }
    if (!incoming) return;
    this.#incoming.delete(message.id);
    const { text, sayso } = incoming;
    this.#hadMessage ||= !sayso?.isNote;
    if (text !== undefined)
      this.run.turn.prompted(text, { id: message.id, atDesk, order: sayso?.order, from: sayso?.from });
    if (sayso) this.sender.stored(!sayso.isNote);
  }

  handleModelMessage(message: ModelMessage, contextLimit?: number): void {
    if (this.responses.update(message)) {
      // opencode recovers from some errors, such as a full context.
      this.#failure = undefined;
      this.#wasRefused = false;
      this.sender.responseBegan(message);
    }
    const { tokens, id, summary } = message;
    if (!tokens || !contextLimit || summary || id !== this.responses.newest?.id) return;
    const used = tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write;
    if (used > 0) this.run.update({ context: percentOf(used, contextLimit) });
  }

  handleError(failure?: Failure): void {
    this.#failure = failure;
    const isAboutMessage = !this.run.turn.isWorking && failure?.name === "UnknownError";
    if (isAboutMessage) this.sender.failed(failure.data?.message ?? "opencode could not take the message.");
  }

  async handleStatus({ type, message = "", next = 0 }: Status): Promise<void> {
    const { turn } = this.run;
    if (type === "idle") return this.#finishTurn();
    if (this.#isCleaningUp) this.#endTurn(this.#ending());
    if (!turn.isWorking) {
      this.#plan = undefined;
      this.#failure = undefined;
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
      return reply && (await this.#host.server.reply(id, reply)) ? decision : undefined;
    };
    this.run.raise(
      { ...prompt.request, child, step: this.activity.stepOf(callID) },
      {
        key: id,
        data: prompt,
        apply: async (decision, waiting) => {
          this.keepsDefaultMode ||= decision.kind === "approve" && this.planOrder !== undefined;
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
    const { sessionID, requestID, reply, answers } = answered;
    this.#wasRefused ||= sessionID === this.id && (reply ? reply === "reject" : !answers);
    const waiting = this.run.waiting.get(requestID);
    await waiting?.answeredAtDesk(waiting.data.actionIn(answered));
    if (reply !== "reject") return;
    await this.run.withdraw(
      "opencode refused it along with another call that was denied.",
      ({ data }) => data.sessionID === sessionID && data.replyOnStop?.to === "permission",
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

  #control(agent: string, rules?: PermissionRule[]): RunReport["control"] {
    const own = modeOf(agent, rules);
    const isTightened = this.keepsDefaultMode && isLooser(own.mode, "default");
    return { type: "attached", ...(isTightened ? { mode: "default", label: `${agent} (Sayso asks first)` } : own) };
  }

  #steeringOrders(): OrderHandlers {
    const { server, startFresh } = this.#host;
    return {
      message: ({ id, text, photos }) => this.#sendMessage({ text, photos, sayso: { order: id } }),
      plan: () => this.#switchToPlan(),
      compact: async () => {
        if (!this.sender.last?.id) throw new Error("There is nothing to compact yet.");
        await server.compact(this.sender.last);
      },
      ...(startFresh && { freshContext: () => startFresh(this) }),
    };
  }

  /** opencode would lose track of a turn that began while a failed one was still being cleaned up. */
  async #sendMessage(message: NewMessage): Promise<OrderResult | undefined> {
    const giveUpAt = Date.now() + STOP_TIMEOUT_MS;
    while (this.#isCleaningUp && Date.now() < giveUpAt) await sleep(25);
    await this.#createIfMissing();
    return this.sender.send(message);
  }

  async #createIfMissing(): Promise<void> {
    if (!this.id) this.#creating ??= this.#host.create(this).finally(() => (this.#creating = undefined));
    await this.#creating;
  }

  /** Each response goes to the agent of the newest message. So a note for the plan agent switches, and starts no turn. */
  async #switchToPlan(): Promise<OrderResult | undefined> {
    await this.#createIfMissing();
    const agent = this.sender.last?.agent ?? "";
    if (agent === "plan") return undefined;
    const [rules, planRules] = await Promise.all([agent, "plan"].map((name) => this.#host.rulesOf(this.id, name)));
    if (!rules || !planRules) throw new Error("Sayso could not read the settings of opencode's plan agent.");
    const loosened = looserPermission(planRules, rules);
    if (loosened) throw new Error(`opencode's plan agent is less strict about “${loosened}” than its ${agent} agent.`);
    this.planOrder = { at: Date.now(), rules };
    const problem = await this.sender
      .send({ text: FOR_MODEL.switchedToPlan, sayso: { isNote: true } }, "plan")
      .catch((error: Error): OrderResult => ({ state: "refused", reason: error.message }));
    if (problem?.state === "refused") this.planOrder = undefined;
    if (!problem) this.run.steps.note(NOTES.switchedToPlan);
    return problem;
  }

  /** opencode leaves a stopped turn's prompts on the screen, so each is refused first. */
  async #stop(): Promise<void> {
    const { server } = this.#host;
    const refusals = [...this.run.waiting.values()].map(async (waiting) => {
      const { id, callID, replyOnStop } = waiting.data;
      this.run.steps.ended(this.activity.stepOf(callID) ?? "", { state: "stopped" });
      await waiting.withdraw("The turn was stopped.");
      if (replyOnStop) await server.reply(id, replyOnStop);
    });
    const stop = Promise.all(refusals).finally(() => server.abort(this.id));
    this.stopping = Promise.race([stop.catch(() => {}), sleep(STOP_TIMEOUT_MS, undefined, { ref: false })]);
    await stop;
  }

  #ending(): TurnEnding {
    const failure = this.#failure;
    if (this.run.turn.wasStopped) return STOPPED.byDevice;
    if (failure?.name === "MessageAbortedError") return STOPPED.atDesk;
    if (failure) return { result: "failed", reason: failure.data?.message ?? failure.name };
    if (this.#wasRefused) return { result: "stopped", reason: "A request was refused, which ends opencode's turn." };
    return { result: "finished", quiet: !this.#hadMessage || this.activity.backgroundCount > 0 };
  }

  #endTurn(ending: TurnEnding): void {
    this.#isCleaningUp = false;
    this.activity.endTurn(ending.result === "finished" ? "unknown" : "stopped");
    this.run.turn.end({ ...ending, quiet: ending.quiet || this.#host.promptsGoTo === "nobody" });
  }

  async #finishTurn(): Promise<void> {
    const { turn } = this.run;
    if (!turn.isWorking) return;
    if (!this.#isCleaningUp && this.#failure && this.responses.isUnderWay) {
      this.#isCleaningUp = true;
      return;
    }
    const decision = await this.#plan?.taken;
    const mayGoOn = !this.#failure && !turn.wasStopped;
    const ending = this.#ending();
    this.#hadMessage = this.sender.turnEnded(mayGoOn);
    const feedback = mayGoOn && decision?.kind === "reject" ? decision.feedback : undefined;
    this.#endTurn({ ...ending, quiet: ending.quiet || this.#hadMessage });
    if (feedback === undefined) return;
    // opencode's refusal has no text and ends the turn, so the feedback begins the next.
    this.sender
      .send({ text: FOR_MODEL.planRejected(feedback), sayso: { from: "program" } })
      .catch((error: Error) => this.run.unreadable(error.message));
  }
}
