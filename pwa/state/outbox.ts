import type { Quiet } from "../../shared/device.ts";
import { queueQuiet } from "../../shared/link/device/exchange.ts";
import { type DeviceLink, quietOf } from "../../shared/link/device/link.ts";
import * as orders from "../../shared/link/device/orders.ts";
import type { Message, Order } from "../../shared/order.ts";
import type { RunView } from "../../shared/run.ts";
import { store } from "../store/links.ts";
import { refresh } from "./desktops.ts";
import { prove } from "./sessions.ts";

async function queue(link: string, order: orders.NewOrder): Promise<string> {
  const id = await orders.queueOrder(store, link, order, prove);
  await refresh();
  return id;
}

/** `run` is the run as the person saw it. Gives the order's id. */
export function giveOrder(link: string, { id, turn, nearestMode }: RunView, order: Order): Promise<string> {
  return queue(link, { to: "run", run: id, turn, mode: nearestMode, order });
}

export function startTask(link: string, folder: string, worktree: boolean, message: Message): Promise<string> {
  return queue(link, { to: "folder", folder, worktree, order: message });
}

export const takeBack = (link: string, id: string): Promise<void> => orders.takeBack(store, link, id).then(refresh);

export const forgetOrder = (link: string, id: string): Promise<void> =>
  orders.forgetOrder(store, link, id).then(refresh);

export { quietOf };

/** Whether the desktop has yet to confirm a change, and so may still push. */
export const isQuietPending = ({ notes }: DeviceLink): boolean => notes.some(({ type }) => type === "quiet");

export const isMuted = (link: DeviceLink, run: string): boolean => quietOf(link).mutedRuns?.includes(run) ?? false;

export function setQuiet(link: string, change: Partial<Quiet>): Promise<void> {
  return queueQuiet(store, link, () => change).then(refresh);
}

export function setMuted(link: string, run: string, muted: boolean): Promise<void> {
  return queueQuiet(store, link, ({ mutedRuns = [] }) => ({
    mutedRuns: [...mutedRuns.filter((other) => other !== run), ...(muted ? [run] : [])],
  })).then(refresh);
}
