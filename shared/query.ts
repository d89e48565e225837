import * as v from "valibot";
import { Card, FileChanges } from "./card.ts";
import { Changes, ChangesScope } from "./changes.ts";
import { Outcome } from "./outcome.ts";
import { Step } from "./step.ts";

/** Which lines of the history a device wants. `automatic` adds the calls that were decided with no card. */
export const HistorySearch = v.strictObject({
  before: v.optional(v.number()),
  text: v.optional(v.pipe(v.string(), v.maxLength(200))),
  automatic: v.optional(v.boolean()),
});
export type HistorySearch = v.InferOutput<typeof HistorySearch>;

/** A settled request as its card showed it, with tokens masked. */
export const PastRequest = v.pick(Card, ["body", "flags", "says", "asked"]);
export type PastRequest = v.InferOutput<typeof PastRequest>;

/** What a device can ask its desktop for. A query is never stored, so it needs both ends to be connected. */
export const Query = v.variant("type", [
  /** Sends a push to this device, and waits for the device to confirm that very push. */
  v.strictObject({ type: v.literal("testPush") }),
  v.strictObject({ type: v.literal("olderSteps"), run: v.string(), before: v.number() }),
  v.strictObject({ type: v.literal("stepOutput"), run: v.string(), number: v.number() }),
  v.strictObject({ type: v.literal("history"), search: HistorySearch }),
  v.strictObject({ type: v.literal("pastRequest"), number: v.number() }),
  v.strictObject({ type: v.literal("changes"), run: v.string(), scope: ChangesScope }),
  /** `path` only picks a file from that scope's list. The desktop refuses any other. */
  v.strictObject({ type: v.literal("fileDiff"), run: v.string(), scope: ChangesScope, path: v.string() }),
]);
export type Query = v.InferOutput<typeof Query>;

/** The reply to each query. It must fit in one frame. */
export const replies = {
  testPush: v.object({ arrived: v.boolean(), problem: v.optional(v.string()) }),
  olderSteps: v.object({ steps: v.array(Step), version: v.number() }),
  stepOutput: v.object({ output: v.string() }),
  history: v.object({ outcomes: v.array(Outcome) }),
  pastRequest: v.object({ request: v.optional(PastRequest) }),
  changes: Changes,
  fileDiff: FileChanges,
} satisfies Record<Query["type"], v.GenericSchema>;

export type ReplyTo<Asked extends Query> = v.InferOutput<(typeof replies)[Asked["type"]]>;
