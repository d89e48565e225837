import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { agents, settingsFolder } from "../../../../shared/agents.ts";
import type { Decision } from "../../../../shared/request.ts";
import type { Caller } from "../../../client/caller.ts";
import { AttachedRun, type Race } from "../../run.ts";
import { RETRYING_MS, Stall } from "../../stall.ts";
import { modeOf } from "../permissions.ts";
import type { Answered, Failure, Rule, SessionInfo, Status, UserMessage } from "./events.ts";
import type { TerminalPrompt } from "./prompt.ts";
import type { Server } from "./server.ts";
import { Steps } from "./steps.ts";
import { type Origin, Waiting } from "./waiting.ts";

const STOP_PATIENCE_MS = 5000;

const coverage =
  "opencode's own prompts and questions reach Sayso, its subagents' too. Whatever its permission settings allow never " +
  "does, and rules do not see it: by default, that is every command and edit in the project.";

/** One top-level session, with its children, as a run. */
export class Session {
  /** The model's newest words in this turn. */
  said = "";
  /** Whether a device has stopped this turn. */
  stopped = false;
  /** Resolves when opencode has carried out the last Stop. Until then, it would end a new turn too. */
  stopping: Promise<unknown> = Promise.resolve();
  /** It ends when the model is heard from, or the turn is over. */
  readonly retrying: Stall;
  readonly steps = new Steps();
  readonly #id: string;
  readonly #server: Server;
  readonly #run: AttachedRun;
  readonly #waiting = new Map<string, Waiting>();
  /** This turn's plans, by their calls' ids. An edit or feedback is applied after the answer. */
  readonly #plans = new Map<string, Waiting>();
  #message: UserMessage | undefined;
  #state: "idle" | "busy" | "windingDown" = "idle";
  #failure: Failure | undefined;
  /** What Sayso has sent as the user's message, until opencode is seen to take it. */
  #sent: string | undefined;
  #turnCard: Race | undefined;

  constructor(client: Caller, server: Server, { id, directory, agent = "build" }: SessionInfo, rules?: Rule[]) {
    this.#id = id;
    this.#server = server;
    const control = { type: "attached", ...modeOf(agent, rules) } as const;
    const run = {
      id: `opencode:${id}`,
      agent: "opencode",
      cwd: directory,
      agentHome: settingsFolder(agents.opencode, process.env, homedir()),
      coverage,
      control,
    };
    this.#run = new AttachedRun(client, run, () => this.#stop());
    this.retrying = new Stall(this.#run);
  }

  /** opencode announces old messages again when it adds to them, and the agent is that of the newest. */
  follow(message: UserMessage, rules?: Rule[]): void {
    if (message.time.created < (this.#message?.time.created ?? 0)) return;
    const changed = message.agent !== this.#message?.agent;
    this.#message = message;
    if (changed) this.#run.report({ control: { type: "attached", ...modeOf(message.agent, rules) } });
  }

  prompted(asked: string): void {
    const ours = asked === this.#sent;
    if (ours) this.#sent = undefined;
    this.#turnCard?.settle(ours ? { type: "resumed" } : { type: "desk", action: "replied" });
    this.#run.report({ working: true, atDesk: !ours, asked });
  }

  failed(failure?: Failure): void {
    this.#failure = failure;
  }

  async status({ type, message = "", next = 0 }: Status): Promise<void> {
    if (type === "retry") {
      const notice = { kind: "notice", title: "opencode is waiting to try the model again", message } as const;
      this.retrying.begin(notice, next - Date.now() > RETRYING_MS ? 0 : RETRYING_MS);
    }
    if (type === "idle") return this.#finish();
    if (this.#state === "busy") return;
    this.#state = "busy";
    this.#plans.clear();
    this.said = "";
    this.#failure = undefined;
    this.stopped = false;
    this.#turnCard?.settle({ type: "withdrawn", reason: "The run went on." });
    this.#run.report({ working: true });
  }

  raise(origin: Origin, prompt: TerminalPrompt): void {
    if (this.#waiting.has(origin.id)) return;
    const waiting = new Waiting(this.#run, this.#server, origin, prompt, (taken) => this.#after(taken));
    this.#waiting.set(origin.id, waiting);
    if (prompt.planPath && origin.callID) this.#plans.set(origin.callID, waiting);
  }

  async answered(answered: Answered): Promise<void> {
    const waiting = this.#waiting.get(answered.requestID);
    if (!waiting) return;
    this.#waiting.delete(answered.requestID);
    if (await waiting.answered(answered)) this.#run.report({ atDesk: true });
    if (answered.reply !== "reject") return;
    const sibling = ({ origin, prompt }: Waiting): boolean =>
      origin.sessionID === answered.sessionID && prompt.refusal?.to === "permission";
    await this.withdraw(sibling, "opencode refused it along with another call that was denied.");
  }

  /** opencode raises no event for a request that it stops waiting for. */
  async withdraw(which: (waiting: Waiting) => boolean, reason: string): Promise<void> {
    for (const [id, waiting] of this.#waiting) {
      if (!which(waiting)) continue;
      this.#waiting.delete(id);
      await waiting.withdraw(reason);
    }
  }

  /** Saves a plan that was approved with edits, and gives the words that the model should have with the result. */
  async editedPlan(callID: string): Promise<string | undefined> {
    const waiting = this.#plans.get(callID);
    const taken = await waiting?.taken;
    if (!waiting?.prompt.planPath || taken?.kind !== "approve" || !taken.edited) return undefined;
    // The model is given the text itself, so the edit holds even if the file cannot be written.
    await writeFile(waiting.prompt.planPath, taken.plan).catch(() => {});
    return `The user edited the plan before approving it. Follow this version:\n\n${taken.plan}`;
  }

  end(): Promise<void> {
    this.retrying.end();
    return this.#run.end("opencode has closed the session.");
  }

  async #after(taken: Decision): Promise<void> {
    if (taken.kind === "cancel" || (taken.kind === "deny" && taken.stop)) await this.#stop();
  }

  #stop(): Promise<unknown> {
    this.stopped = true;
    const refusals = [...this.#waiting.values()].map((waiting) => waiting.refuse());
    const stop = Promise.all(refusals).finally(() => this.#server.abort(this.#id));
    this.stopping = Promise.race([stop.catch(() => {}), sleep(STOP_PATIENCE_MS, undefined, { ref: false })]);
    return stop;
  }

  async #say(text: string): Promise<void> {
    if (!this.#message) throw new Error("message.updated: no message of the user's could be read");
    this.#sent = text;
    await this.#server.say(this.#message, text);
  }

  async #finish(): Promise<void> {
    if (this.#state === "idle") return;
    // A reply must wait until the failed step is wound down, since opencode would then lose track of the new turn.
    this.#state = this.#state === "busy" && this.#failure && this.steps.isUnderWay ? "windingDown" : "idle";
    if (this.#state === "windingDown") return;
    this.retrying.end();
    const taken = await Promise.all([...this.#plans.values()].map((plan) => plan.taken));
    const aborted = this.#failure?.name === "MessageAbortedError";
    const last = taken.at(-1);
    // opencode's refusal carries no words and ends the turn, so the feedback begins the next.
    if (last?.kind === "reject" && !aborted) return this.#say(`The plan was not approved. ${last.feedback}`);
    this.#run.report({ working: false });
    if (aborted && !this.stopped) return;
    const failure = aborted ? undefined : (this.#failure?.data?.message ?? this.#failure?.name);
    const card = { kind: "turn", message: this.said, failure, replyable: this.#message !== undefined } as const;
    this.#turnCard = this.#run.race(card, (decision, race) =>
      decision.kind === "reply" ? this.#say(decision.text) : race.settle({ type: "resumed" }),
    );
  }
}
