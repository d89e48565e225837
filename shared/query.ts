import * as v from "valibot";

/** What a device can ask its desktop for. A query is never stored, so it needs both ends to be connected. */
export const Query = v.variant("type", [
  /** Sends a push to this device, and waits for the device to confirm that very push. */
  v.strictObject({ type: v.literal("testPush") }),
]);
export type Query = v.InferOutput<typeof Query>;

/** The reply to each query. It must fit in one frame. */
export const replies = {
  testPush: v.object({ arrived: v.boolean(), problem: v.optional(v.string()) }),
} satisfies Record<Query["type"], v.GenericSchema>;

export type ReplyTo<Asked extends Query> = v.InferOutput<(typeof replies)[Asked["type"]]>;
