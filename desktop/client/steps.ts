import { diffLines } from "diff";
import type { Call, Change } from "../../shared/request.ts";
import type { CallState, CallSummary, StepReport } from "../../shared/step.ts";

/** The most calls and children whose start is remembered. An agent may never say that one has ended. */
const KEPT_RUNNING = 500;
/** Lines are counted in the agent's own process, so an edit that would take long to compare gets no counts. */
const LONGEST_DIFF = 300;

/** By default a step has a random id and begins now. `child` names the child agent that took it. */
export interface StepOptions {
  id?: string;
  at?: number;
  child?: string;
}

type WithOptions<Step> = Step extends StepReport ? Omit<Step, "id" | "at"> & StepOptions : never;
export type NewStep = WithOptions<StepReport>;

export interface CallEnd {
  state: Exclude<CallState, "running">;
  exit?: number;
  /** Of any length. Never give a file's contents or a person's answer. */
  output?: string;
  /** By default, the time since it started. */
  ms?: number;
}

type RunningStep = Extract<StepReport, { kind: "call" | "child" }>;

/** Reports what a run does. No method throws or waits. */
export class Steps {
  readonly #report: (step: StepReport) => void;
  readonly #running = new Map<string, RunningStep>();

  constructor(report: (step: StepReport) => void) {
    this.#report = report;
  }

  /** Reports a step of any kind. One with the id of an earlier step replaces it. */
  add(given: NewStep): void {
    const id = given.id ?? crypto.randomUUID();
    const step = { ...given, id, at: this.#running.get(id)?.at ?? given.at ?? Date.now() };
    if ("state" in step && step.state === "running") this.#running.set(id, step);
    else this.#running.delete(id);
    this.#report(step);
    const [oldest] = this.#running.keys();
    if (oldest && this.#running.size > KEPT_RUNNING) this.ended(oldest, { state: "unknown" });
  }

  words(text: string, options: StepOptions = {}): void {
    if (text.trim()) this.add({ ...options, kind: "words", text });
  }

  note(text: string, options: StepOptions = {}): void {
    this.add({ ...options, kind: "note", text });
  }

  /** Give the same `id` as the `step` of the call's request, so that the step shows who allowed it. */
  callStarted(id: string, call: CallSummary, options: StepOptions = {}): void {
    this.add({ ...options, kind: "call", id, call, state: "running" });
  }

  /** Call it again once the name or the task is known. */
  childStarted(id: string, name: string, task?: string, options: StepOptions = {}): void {
    const known = this.#running.get(id);
    const text = task ?? (known?.kind === "child" ? known.text : undefined);
    this.add({ ...options, kind: "child", id, name, text, state: "running" });
  }

  isRunning(id: string): boolean {
    return this.#running.has(id);
  }

  /** Ends a call or a child. It does nothing unless that is running. */
  ended(id: string, end: CallEnd): void {
    const step = this.#running.get(id);
    if (step) this.add({ ...step, ...end, ms: end.ms ?? Date.now() - step.at });
  }

  /** Ends the calls and children that are still running, or those that `which` picks. */
  endRunning(state: CallEnd["state"], which = (_step: RunningStep): boolean => true): void {
    for (const step of [...this.#running.values()].filter(which)) this.ended(step.id, { state });
  }
}

/** What a step shows of a call. */
export function summarize(call: Call): CallSummary {
  switch (call.kind) {
    case "command":
      return { type: "command", command: call.command, cwd: call.cwd };
    case "edit":
      return { type: "edit", paths: call.changes.map(({ path }) => path), ...sum(call.changes.map(linesOf)) };
    case "read":
      return { type: "read", paths: call.paths };
    case "webSearch":
      return { type: "search", query: call.query };
    case "fetch":
      return { type: "tool", line: `Fetch ${call.url}` };
    case "child":
      return { type: "tool", line: `Start a child agent: ${call.task}` };
    case "tool":
      return { type: "tool", line: call.tool.replace(/^mcp__(.+?)__/, "$1: ") };
  }
}

/** A count is missing when the call does not tell it, as for the lines that a write replaces. */
interface LineCounts {
  added?: number;
  removed?: number;
}

function sum(counts: LineCounts[]): LineCounts {
  const total = (key: keyof LineCounts): number | undefined =>
    counts.some((count) => count[key] === undefined)
      ? undefined
      : counts.reduce((n, count) => n + (count[key] ?? 0), 0);
  return { added: total("added"), removed: total("removed") };
}

function linesOf(change: Change): LineCounts {
  switch (change.type) {
    case "write":
      return { added: change.content ? change.content.replace(/\n$/, "").split("\n").length : 0 };
    case "replace":
      return sum(change.replacements.map((one) => (one.all ? {} : linesBetween(one.old, one.new))));
    case "patch": {
      const hunks = change.diff.slice(Math.max(0, change.diff.search(/^@@/m))).split("\n");
      const count = (sign: string): number => hunks.filter((line) => line.startsWith(sign)).length;
      return { added: count("+"), removed: count("-") };
    }
    case "delete":
      return { added: 0 };
    case "opaque":
      return {};
  }
}

/** How many lines were added and removed between two texts. */
function linesBetween(before: string, after: string): LineCounts {
  const parts = diffLines(before, after, { maxEditLength: LONGEST_DIFF, ignoreNewlineAtEof: true });
  if (!parts) return {};
  return sum(parts.map(({ added, removed, count }) => ({ added: added ? count : 0, removed: removed ? count : 0 })));
}
