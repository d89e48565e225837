import { type ComponentChild, Fragment, type VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

interface Props<T> {
  items: T[];
  /** How many items make a batch. The first batch should fill a screen. */
  size: number;
  /** A batch is drawn again only when `items` changes. `start` is the index of its first item. */
  draw(batch: T[], start: number): ComponentChild;
}

const BATCHES_PER_FRAME = 4;

/** Draws the top of a long list at once, and all the rest between frames, so that taps are never kept waiting. */
export function InBatches<T>({ items, size, draw }: Props<T>): VNode {
  const [allowed, setAllowed] = useState(1);
  const drawn = useMemo<VNode[]>(() => [], [items]);
  const needed = Math.ceil(items.length / size);
  while (drawn.length < Math.min(allowed, needed)) {
    const start = drawn.length * size;
    drawn.push(<Fragment key={start}>{draw(items.slice(start, start + size), start)}</Fragment>);
  }
  useEffect(() => {
    if (allowed < needed) setAllowed(allowed + BATCHES_PER_FRAME);
  }, [allowed, needed]);
  return <>{[...drawn]}</>;
}
