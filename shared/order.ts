import * as v from "valibot";

/** What a device can tell a run. */
export const Order = v.variant("type", [
  /** Ends the turn that is under way. */
  v.strictObject({ type: v.literal("stop") }),
]);
export type Order = v.InferOutput<typeof Order>;

export const OrderType = v.picklist(Order.options.map(({ entries }) => entries.type.literal));
export type OrderType = Order["type"];
