import * as v from "valibot";
import { Outcome } from "./outcome.ts";

const Text = v.optional(v.string());
const Count = v.optional(v.number());

export const CallState = v.picklist(["running", "succeeded", "failed", "denied", "stopped", "unknown"]);
export type CallState = v.InferOutput<typeof CallState>;

export const TurnResult = v.picklist(["finished", "failed", "stopped"]);
export type TurnResult = v.InferOutput<typeof TurnResult>;

/** What a call does, without the contents of any file. */
export const CallSummary = v.variant("type", [
  v.object({ type: v.literal("command"), command: v.string(), cwd: Text }),
  v.object({ type: v.literal("edit"), paths: v.array(v.string()), added: Count, removed: Count }),
  v.object({ type: v.literal("read"), paths: v.array(v.string()) }),
  v.object({ type: v.literal("search"), query: v.string() }),
  v.object({ type: v.literal("tool"), line: v.string() }),
]);
export type CallSummary = v.InferOutput<typeof CallSummary>;

const reported = {
  /** Unique in its run. A later report with the same id replaces the step, and keeps its place. */
  id: v.pipe(v.string(), v.nonEmpty(), v.maxLength(300)),
  /** When the step began. */
  at: v.number(),
  /** The name of the child agent that took the step. */
  child: Text,
};

/** One step of a run, as its adapter reports it. It has this shape for every agent. */
export const StepReport = v.variant("kind", [
  /** `order` is the id of the order that carried a message from a device. */
  v.object({
    kind: v.literal("prompt"),
    ...reported,
    text: v.string(),
    from: v.picklist(["desk", "program"]),
    order: Text,
  }),
  v.object({ kind: v.literal("words"), ...reported, text: v.string() }),
  v.object({
    kind: v.literal("call"),
    ...reported,
    call: CallSummary,
    state: CallState,
    exit: Count,
    ms: Count,
    /** The end of its output, or its error. Give none for a call whose result is a person's answer. */
    output: Text,
  }),
  /** A child agent, from its start to its end. `text` is its task. */
  v.object({ kind: v.literal("child"), ...reported, name: v.string(), text: Text, state: CallState, ms: Count }),
  /** Something that happened to the run, such as its context being compacted. */
  v.object({ kind: v.literal("note"), ...reported, text: v.string() }),
  /** Steps were lost here. */
  v.object({ kind: v.literal("gap"), ...reported }),
  /** With `quiet`, no device is pushed to. */
  v.object({
    kind: v.literal("turnEnd"),
    ...reported,
    result: TurnResult,
    reason: Text,
    quiet: v.optional(v.boolean()),
  }),
]);
export type StepReport = v.InferOutput<typeof StepReport>;

/** Who decided a step's request, and the number of its line in the history. */
const StepDecision = v.pick(Outcome, ["number", "action", "by", "device"]);

const shown = {
  /** Its place in the run. The first is 1, and none is skipped. */
  number: v.number(),
  at: v.number(),
  child: Text,
  /** Missing for a call that never asked, which the agent's own mode or settings allowed. */
  decided: v.optional(StepDecision),
};

/** A step as people see it. Its texts are masked, and have no escape codes. */
export const Step = v.variant("kind", [
  v.object({
    kind: v.literal("prompt"),
    ...shown,
    text: v.string(),
    from: v.picklist(["desk", "program", "device"]),
    /** For a message from a device: the order, the device's name, and how many photos it had. */
    order: Text,
    device: Text,
    photos: Count,
  }),
  v.object({ kind: v.literal("words"), ...shown, text: v.string() }),
  v.object({
    kind: v.literal("call"),
    ...shown,
    type: v.picklist(["command", "edit", "read", "search", "tool"]),
    line: v.string(),
    state: CallState,
    exit: Count,
    ms: Count,
    /** For an edit or a read: how many files. For an edit: how many lines. */
    files: Count,
    added: Count,
    removed: Count,
    /** The last few lines of a failed call's output. */
    excerpt: Text,
    /** How many lines of output are kept. A device asks for them on a tap. */
    outputLines: Count,
    /** Set when no output was kept because the call reads credentials. */
    outputHidden: v.optional(v.boolean()),
  }),
  /** A plan, a question or another request that is no reported call. */
  v.object({ kind: v.literal("request"), ...shown, line: v.string() }),
  v.object({ kind: v.literal("child"), ...shown, name: v.string(), text: Text, state: CallState, ms: Count }),
  v.object({ kind: v.literal("note"), ...shown, text: v.string() }),
  v.object({ kind: v.literal("gap"), ...shown }),
  v.object({ kind: v.literal("turnEnd"), ...shown, result: TurnResult, reason: Text }),
]);
export type Step = v.InferOutput<typeof Step>;

export const TodoItem = v.object({ text: v.string(), state: v.picklist(["pending", "active", "done"]) });
export type TodoItem = v.InferOutput<typeof TodoItem>;

/**
 * Some of a run's steps. Each change to a step raises the run's version by one. A page holds every step that changed
 * after version `from`, up to version `to`, so it applies to a copy that is at `from` or later.
 */
export const StepsPage = v.object({
  run: v.string(),
  from: v.number(),
  to: v.number(),
  /** Set when steps have changed after `to` that did not fit. */
  more: v.optional(v.boolean()),
  /** In the order of their numbers. */
  steps: v.array(Step),
  /** The number of the oldest step that the desktop keeps. */
  oldest: v.number(),
  /** Set when config.json turns steps off for the run. */
  off: v.optional(v.boolean()),
  coverage: v.string(),
  todo: v.optional(v.array(TodoItem)),
  /** The agent's usage limit, in a few words. */
  usage: Text,
});
export type StepsPage = v.InferOutput<typeof StepsPage>;
