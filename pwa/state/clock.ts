import { signal } from "@preact/signals";
import { duration } from "../../shared/text.ts";

const TICK_MS = 20_000;

const tick = signal(0);
setInterval(() => tick.value++, TICK_MS);
document.addEventListener("visibilitychange", () => tick.value++);

/** A component that calls this, or the functions below, is drawn again as time passes. */
export function now(): number {
  tick.value;
  return Date.now();
}

/** "now", "4 min". */
export function since(time: number): string {
  return duration(now() - time);
}

/** "just now", "4 min ago". */
export function ago(time: number): string {
  const span = since(time);
  return span === "now" ? "just now" : `${span} ago`;
}
