import type { Quiet } from "../../shared/device.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { queueQuiet, quietOf } from "../../shared/link/device/quiet.ts";
import { store } from "../store/links.ts";
import { refresh } from "./desktops.ts";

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
