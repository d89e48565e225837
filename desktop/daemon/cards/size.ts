import { setTimeout as sleep } from "node:timers/promises";

/** The least that a key or a value adds to its own text, with its quotes and commas. */
const BYTES_PER_VALUE = 2;

function keysAndValues(object: Record<string, unknown>): unknown[] {
  const found: unknown[] = [];
  for (const key in object) if (object[key] !== undefined) found.push(key, object[key]);
  return found;
}

/**
 * Whether plain data is sure to be over `limit` bytes as JSON, found without building the JSON. It stops counting at the
 * limit, so it is quick whatever the data.
 */
export function isLargerThan(data: unknown, limit: number, bytesPerValue = BYTES_PER_VALUE): boolean {
  const pending = [data];
  let size = 0;
  while (pending.length > 0 && size <= limit) {
    const value = pending.pop();
    if (typeof value === "string") size += value.length;
    if (typeof value !== "object" || value === null) continue;
    const children = Array.isArray(value) ? value : keysAndValues(value as Record<string, unknown>);
    size += children.length * bytesPerValue;
    if (size <= limit) for (const child of children) pending.push(child);
  }
  return size > limit;
}

/** Call it between two steps that each go through much data, so that other runs are served in between. */
export const yieldToOtherRuns = (): Promise<void> => sleep(3);
