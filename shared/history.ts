import * as v from "valibot";
import { Card } from "./card.ts";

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
