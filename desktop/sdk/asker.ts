import { resolve } from "node:path";
import type { FieldValue } from "../../shared/form.ts";
import type { Mode } from "../../shared/mode.ts";
import type { Question, Reply } from "../../shared/question.ts";
import type { Call, Decision, Request } from "../../shared/request.ts";
import type { Child } from "../../shared/socket.ts";
import { SaysoError } from "../client/error.ts";
import { summarize } from "../client/steps.ts";
import { CallStep, type Denial, type Verdict, type Wait } from "./call-step.ts";
import type { Connection } from "./connection.ts";

/** Well under the limit on a request's values. */
const PATHS_PER_REQUEST = 1000;

type WithOptionalTool<C> = C extends { kind: "tool" } ? C : Omit<C, "tool"> & { tool?: string };

/** A call for the gate. Only a call of the kind `tool` must name its tool. */
export type GateCall = WithOptionalTool<Call>;

export type PlanResult =
  /** `plan` is the text as approved, with any edits, and `mode` is the one that the run is now in. */
  | { status: "approved"; plan: string; edited: boolean; mode: Mode }
  | { status: "rejected"; feedback: string }
  | { status: "cancelled" };

export interface QuestionInput extends Omit<Question, "options"> {
  /** With none, the answer is free text. */
  options?: (string | Question["options"][number])[];
}

export interface ChildOptions {
  name: string;
  /** What the child is to do. The card shows it whole. */
  task: string;
  /** An explore child can only read. */
  explore?: boolean;
  /** The child's own mode. It can only be stricter than its ancestors', never looser. */
  mode?: Mode;
  /** The folders that the child may write in, in every mode. */
  writeScope?: string[];
}

export interface ChildRun extends Asker {
  /** Reports that the child is done. */
  end(result?: { failed?: boolean }): void;
}

/** The names that rules on tools match, for calls that give none. They are Claude Code's, so one rule serves both. */
const toolNames: Record<Call["kind"], string | undefined> = {
  command: "Bash",
  edit: "Edit",
  read: "Read",
  webSearch: "WebSearch",
  fetch: "WebFetch",
  child: "Agent",
  tool: undefined,
};

const withTool = (call: GateCall): Call => ({ ...call, tool: call.tool ?? toolNames[call.kind] }) as Call;

/** A run, or one of its children: anything that can take steps, and put a request to the gate or to the person. */
export class Asker {
  readonly #connection: Connection;
  readonly #lineage: Child[];

  constructor(connection: Connection, lineage: Child[]) {
    this.#connection = connection;
    this.#lineage = lineage;
  }

  /** The request and decision in the daemon's own shapes. Every other method is a thin layer on this one. */
  decide(request: Request, { signal, child }: Wait & { child?: Child } = {}): Promise<Decision> {
    return this.#connection.decide(request, child ? [...this.#lineage, child] : this.#lineage, signal);
  }

  /** Asks whether a call may go ahead. Anything but a real yes, a dead daemon included, is a denial. */
  async gate(call: GateCall, wait?: Wait): Promise<Verdict> {
    const decision = await this.decide({ stoppable: true, ...withTool(call) }, wait);
    if (decision.kind === "allow") return { allowed: true };
    const reason = ("reason" in decision && decision.reason) || "The user denied this.";
    return { allowed: false, reason, stop: this.#connection.turn.signal.aborted };
  }

  /** Reports the agent's words as a step. Like every report of a step, it never waits for the daemon. */
  say(text: string): void {
    this.#connection.reporter.steps.words(text, { child: this.#lineage.at(-1)?.name });
  }

  /** Reports a call as a running step. `call.step` is its id, if you have one that is unique in the run. */
  startCall(call: GateCall): CallStep {
    const { steps } = this.#connection.reporter;
    const step = call.step ?? crypto.randomUUID();
    steps.callStarted(step, summarize(withTool(call)), { child: this.#lineage.at(-1)?.name });
    return new CallStep(steps, step, (wait) => this.gate({ ...call, step }, wait));
  }

  /** Says that the agent has read these files without asking the gate, so that it may write over them. */
  async noteRead(...paths: string[]): Promise<void> {
    const { report, folder } = this.#connection;
    const unsent = paths.map((path) => resolve(folder, path));
    do await this.#connection.call("run/read", { run: report, paths: unsent.splice(0, PATHS_PER_REQUEST) });
    while (unsent.length > 0);
  }

  /** With `path`, an approval counts only if that file has not changed since the card went out. */
  async proposePlan(plan: string, { path, ...wait }: Wait & { path?: string } = {}): Promise<PlanResult> {
    const decision = await this.#prompt({ kind: "plan", plan, path }, wait);
    if (decision.kind === "reject") return { status: "rejected", feedback: decision.feedback };
    if (decision.kind !== "approve") return { status: "cancelled" };
    return { status: "approved", plan: decision.plan, edited: decision.edited, mode: this.#connection.mode };
  }

  /** The replies by each question's id, or nothing if the person declines. */
  async ask(
    asked: QuestionInput[],
    { says, ...wait }: Wait & { says?: string } = {},
  ): Promise<Record<string, Omit<Reply, "id">> | undefined> {
    const questions = asked.map(({ options = [], ...question }) => ({
      ...question,
      options: options.map((option) => (typeof option === "string" ? { label: option } : option)),
    }));
    const decision = await this.#prompt({ kind: "question", questions, says }, wait);
    if (decision.kind !== "answers") return undefined;
    return Object.fromEntries(decision.replies.map(({ id, ...reply }) => [id, reply]));
  }

  /** Raises an MCP elicitation's form. Gives its values, checked against `schema`, or nothing if the person declines. */
  async form(
    form: { server: string; message: string; schema: unknown },
    wait?: Wait,
  ): Promise<Record<string, FieldValue> | undefined> {
    const decision = await this.#prompt({ kind: "form", ...form }, wait);
    return decision.kind === "accept" ? decision.values : undefined;
  }

  /** Shows a sign-in link, and says whether the person is done. Abort it when the server has its credential. */
  async link(link: { server: string; message: string; url: string }, wait?: Wait): Promise<boolean> {
    return (await this.#prompt({ kind: "link", ...link }, wait)).kind === "accept";
  }

  /** Starting a child is itself a call for the gate. The child's requests go to the person, under this run. */
  async startChild(
    { task, writeScope, ...limits }: ChildOptions,
    wait?: Wait,
  ): Promise<{ allowed: true; child: ChildRun } | Denial> {
    const scope = writeScope?.map((folder) => resolve(this.#connection.folder, folder));
    const input = { ...limits, writeScope: scope };
    const { steps } = this.#connection.reporter;
    const id = crypto.randomUUID();
    steps.childStarted(id, limits.name, task, { child: this.#lineage.at(-1)?.name });
    const step = new CallStep(steps, id, (given) => this.gate({ kind: "child", task, input, step: id }, given));
    const verdict = await step.gate(wait);
    if (!verdict.allowed) return verdict;
    const child = new Asker(this.#connection, [...this.#lineage, { id, ...input }]);
    const end: ChildRun["end"] = ({ failed } = {}) => step.end({ failed });
    return { allowed: true, child: Object.assign(child, { end }) };
  }

  /** A prompt that never reached anyone is an error: it must not read as the person's refusal. */
  async #prompt(request: Request, wait?: Wait): Promise<Decision> {
    const decision = await this.decide(request, wait);
    if (decision.kind === "none" && !this.#connection.turn.signal.aborted) throw new SaysoError(decision.reason);
    return decision;
  }
}
