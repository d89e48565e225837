import type { Content } from "./messages.ts";

/** A slot is one place in the desktop's mailbox. A card's slot is its number, and the views have those below zero. */
export const viewSlots = { desktop: -1, runs: -2, grants: -3, endedRuns: -5, orders: -6 } as const;

/** Where a removed device finds the message that says so. */
export const REMOVAL_SLOT = -4;

export function slotOf(content: Content): number {
  if (content.type === "card") return content.card.number;
  return content.type === "outcome" ? content.outcome.number : viewSlots[content.type];
}

/** The mailbox key under which the desktop puts a slot's frame. */
export const slotKey = (slot: number): string => (slot - REMOVAL_SLOT).toString(36);

/** A set of whole numbers as its first-to-last ranges, in order. Cards are raised in order, so there are few. */
export type Ranges = [number, number][];

export function toRanges(ascending: Iterable<number>): Ranges {
  const ranges: Ranges = [];
  for (const number of ascending) {
    const last = ranges.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges;
}

export function inRanges(ranges: Ranges, number: number): boolean {
  return ranges.some(([first, last]) => first <= number && number <= last);
}

export function rangesSize(ranges: Ranges): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}
