import * as v from "valibot";
import { Mode, Scope } from "./mode.ts";
import { OrderType } from "./order.ts";

const Text = v.optional(v.string());
const Id = v.pipe(v.string(), v.nonEmpty(), v.maxLength(200));

/** A run as its adapter knows it. Every message about a run carries all of it, so a restarted daemon lacks nothing. */
export const RunReport = v.object({
  /** Names one session in one process. */
  id: Id,
  /** The conversation, if that is not `id`. Session grants belong to it, so they survive a resume. */
  session: v.optional(Id),
  /** The agent's name as people know it: "Claude Code". */
  agent: v.pipe(v.string(), v.nonEmpty(), v.maxLength(100)),
  cwd: v.pipe(v.string(), v.nonEmpty()),
  /** Which of the run's calls reach Sayso and which never do, in a sentence or two. */
  coverage: v.string(),
  /** What the user last asked for. */
  asked: Text,
  /** The orders that the adapter can carry out. It gets them from `run/orders`. */
  orders: v.optional(v.array(OrderType)),
  /** Set for an agent that does not say why it asks. Only grants made from its own cards may then answer it. */
  givesNoReason: v.optional(v.boolean()),
  /** Where the agent keeps its own settings, so that a call which changes them is known to touch the gate. */
  agentHome: v.optional(v.union([v.string(), v.array(v.string())])),
  /** Set for a run that makes one request and ends, which a session grant could never serve. */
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

/** A run as people see it. */
export const RunView = v.object({
  id: v.string(),
  agent: v.string(),
  project: v.string(),
  branch: Text,
  gated: v.boolean(),
  mode: v.string(),
  /** A looser mode that applies from the next task. */
  nextMode: Text,
  state: v.picklist(["working", "planning", "waiting", "done"]),
  coverage: v.string(),
  stoppable: v.boolean(),
  at: v.number(),
});
export type RunView = v.InferOutput<typeof RunView>;

/** A grant as people see it. */
export const GrantView = v.object({
  id: v.string(),
  scope: Scope,
  covers: v.string(),
  project: v.string(),
  /** The device that made it, or "the desk". */
  device: v.string(),
  at: v.number(),
  uses: v.number(),
  /** The other grants and Allow rules that allow some or all of the same calls. */
  stillCoveredBy: v.optional(v.array(v.string())),
});
export type GrantView = v.InferOutput<typeof GrantView>;
