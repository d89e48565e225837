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
