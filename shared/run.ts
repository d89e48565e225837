import * as v from "valibot";
import { Mode, Scope } from "./mode.ts";
import { OrderType } from "./order.ts";
import { TodoItem, TurnResult } from "./step.ts";

const Text = v.optional(v.string());
const Id = v.pipe(v.string(), v.nonEmpty(), v.maxLength(200));

/** A run as its adapter knows it. Every message about a run carries all of it, so a restarted daemon lacks nothing. */
export const RunReport = v.object({
  /** Names one session in one process. */
  id: Id,
  /** The conversation, if that is not `id`. Session grants belong to it, so they survive a resume. */
  session: v.optional(Id),
  /** The run that this one replaces in the same process, as after a fresh context. */
  continues: v.optional(Id),
  /** The agent's own name for the session. */
  title: Text,
  /** How many of its background jobs and children are running. */
  background: v.optional(v.number()),
  todo: v.optional(v.array(TodoItem)),
  /** How full its context is, in percent. */
  context: v.optional(v.number()),
  /** Its usage limit, in a few words: "72% of the 5-hour limit used". */
  usage: Text,
  /** The agent's name as people know it: "Claude Code". */
  agent: v.pipe(v.string(), v.nonEmpty(), v.maxLength(100)),
  cwd: v.pipe(v.string(), v.nonEmpty()),
  /** Which of the run's calls reach Sayso and which never do, in a sentence or two. */
  coverage: v.string(),
  /** What the user last asked for. */
  asked: Text,
  /** The orders that the adapter can carry out. It gets them from `run/orders`. */
  orders: v.optional(v.array(OrderType)),
  /** Set while the agent would refuse a message. It tells the person why, and what to do. */
  whyNoMessage: Text,
  /** Set for an agent that does not say why it asks. Only grants made from its own cards may then answer it. */
  givesNoReason: v.optional(v.boolean()),
  /** Where the agent keeps its own settings, so that a call which changes them is known to touch the gate. */
  agentHome: v.optional(v.union([v.string(), v.array(v.string())])),
  /** Set for a run that makes one request and ends, which a session grant could never serve. It is not listed. */
  single: v.optional(v.boolean()),
  control: v.variant("type", [
    /** `mode` is the nearest of Sayso's modes, and `label` the agent's own name for it, where that differs. */
    v.object({ type: v.literal("attached"), mode: Mode, label: Text }),
    /** These count only when the daemon first hears of the run. Later, `run/mode` changes the mode. */
    v.object({
      type: v.literal("gated"),
      mode: v.optional(Mode),
      unattended: v.optional(v.boolean()),
      /** Return to plan mode after each approved task. */
      replan: v.optional(v.boolean()),
    }),
  ]),
});
export type RunReport = v.InferOutput<typeof RunReport>;

/** `idle` is for a run that has had no turn yet. */
export const RunState = v.picklist([
  "needsYou",
  "working",
  "planning",
  "idle",
  "finished",
  "failed",
  "stopped",
  "ended",
]);
export type RunState = v.InferOutput<typeof RunState>;

export const runStateNames: Record<RunState, string> = {
  needsYou: "Needs you",
  working: "Working",
  planning: "Planning",
  idle: "Idle",
  finished: "Finished",
  failed: "Failed",
  stopped: "Stopped",
  ended: "Ended",
};

/** A run as people see it. */
export const RunView = v.object({
  id: v.string(),
  session: v.string(),
  title: v.string(),
  agent: v.string(),
  project: v.string(),
  branch: Text,
  gated: v.boolean(),
  /** The agent's own name for its mode, and the nearest of Sayso's. */
  mode: v.string(),
  nearestMode: Mode,
  /** A looser mode that applies from the next task. */
  nextMode: Text,
  state: RunState,
  /** When it came into that state. */
  since: v.number(),
  /** One line: the card that blocks it, its present step, its last words, or why it failed or stopped. */
  detail: Text,
  detailIsCode: v.optional(v.boolean()),
  /** When the present step began. */
  stepSince: v.optional(v.number()),
  /** How many turns have begun, and how the last one ended if it has. */
  turn: v.number(),
  lastTurn: v.optional(TurnResult),
  /** A Stop has gone to the agent, and the turn has not ended yet. */
  stopping: v.optional(v.boolean()),
  /** The last command that ran tests. The result is `unknown` when the exit status may not be the tests' own. */
  tests: v.optional(
    v.object({
      line: v.string(),
      result: v.picklist(["passed", "failed", "unknown"]),
      at: v.number(),
      editedSince: v.optional(v.boolean()),
    }),
  ),
  /** What is not committed in its workspace. */
  changes: v.optional(v.object({ files: v.number(), added: v.number(), removed: v.number() })),
  /** How full its context is, in percent. */
  context: v.optional(v.number()),
  /** The orders that it would take now. */
  orders: v.array(OrderType),
  /** Why the agent takes no message now, if it has said so. */
  whyNoMessage: Text,
  /** The run that took its place in the same process, as after a fresh context. */
  continuedAs: Text,
  /** For a task that a device started: the command that picks it up at the desk. */
  pickUp: Text,
  /** When it last did anything. */
  at: v.number(),
});
export type RunView = v.InferOutput<typeof RunView>;

/** A grant as people see it. */
export const GrantView = v.object({
  id: v.string(),
  scope: Scope,
  covers: v.string(),
  project: v.string(),
  /** The session whose card it was made from. */
  session: Text,
  /** The device that made it, or "the desk". */
  device: v.string(),
  at: v.number(),
  uses: v.number(),
  /** The other grants and Allow rules that allow some or all of the same calls. */
  stillCoveredBy: v.optional(v.array(v.string())),
});
export type GrantView = v.InferOutput<typeof GrantView>;
