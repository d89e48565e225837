import { isLooser, type Mode } from "../../../shared/mode.ts";
import type { OrderStatus, OrderType, RunOrder } from "../../../shared/order.ts";
import type { Run } from "../runs/run.ts";
import { ordersOf, supportedOrders } from "../runs/view.ts";

type OrderState = OrderStatus["state"];

/** The states that an order can go to from each. One that has been handed over is never queued again. */
export const nextStates: Record<OrderState, OrderState[]> = {
  queued: ["handedOver", "refused", "takenBack", "unconfirmed"],
  handedOver: ["delivered", "refused", "unconfirmed"],
  unconfirmed: ["delivered", "refused"],
  delivered: [],
  refused: [],
  takenBack: [],
};

export interface StoredOrder extends OrderStatus {
  /** The device that gave it. With no link, it is the desk's. */
  device: { link?: string; name: string };
  /** Its run, and what the device showed of the run. A new task has none. */
  target?: { run: string; turn: number; mode: Mode };
  /** It is erased once the order has ended. */
  order?: RunOrder;
  photos?: number;
  /** The adapter that it was handed to. No other may be given it. */
  listener?: string;
  /** The key of the order for a new task, if this one carries that task's first message. */
  task?: string;
}

const whyNotNow: Record<OrderType, string> = {
  message: "A run in bypass mode takes messages only at the desk.",
  stop: "The turn had already ended.",
  plan: "The run is already in plan mode.",
  compact: "The run is in the middle of a turn. Stop it or let it finish first.",
  freshContext: "The run is in the middle of a turn. Stop it or let it finish first.",
  dismiss: "The run is working again.",
};

/** Says why a run cannot take an order at this moment, if it cannot. `mode` is the run's. */
export function whyRefused(
  type: OrderType,
  shown: { turn: number; mode: Mode },
  run: Run,
  mode: Mode,
): string | undefined {
  const { endedAt, continuedAs, turn } = run.progress;
  if (endedAt) return continuedAs ? "The run was replaced by a new session before it got this." : "The run has ended.";
  if (!supportedOrders(run).includes(type)) return `${run.report.agent} cannot do this from a device right now.`;
  if (type === "message" && run.report.whyNoMessage) return run.report.whyNoMessage;
  if (!ordersOf(run, mode).includes(type)) return whyNotNow[type];
  if (type === "message" && isLooser(mode, shown.mode)) {
    return `The run is now in ${mode} mode, which is looser than the ${shown.mode} mode that this device showed.`;
  }
  // These would otherwise undo work that the person has not seen.
  const isForOneTurn = type === "stop" || type === "freshContext" || type === "dismiss";
  return isForOneTurn && turn !== shown.turn ? "The run had already begun another turn." : undefined;
}
