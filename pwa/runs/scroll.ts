import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Within this of the end, the reader counts as being there. */
const END_PX = 24;

export interface Following {
  /** For the element that scrolls. Its only child holds the rows, each with `data-row`. */
  scroller: RefObject<HTMLDivElement | null>;
  isAtEnd: boolean;
  goToEnd(): void;
}

/** The rows in view, and where each is in the list. There are several in case the first is replaced. */
function rowsInView(scroller: HTMLElement): [row: HTMLElement, top: number][] {
  const rows = [...scroller.querySelectorAll<HTMLElement>("[data-row]")];
  const first = rows.findIndex((row) => row.offsetTop + row.offsetHeight > scroller.scrollTop);
  return rows.slice(first, first + 3).map((row) => [row, row.offsetTop]);
}

/**
 * Keeps a growing list at its end while the reader is there, and otherwise keeps the same row under their eyes. Safari
 * has no scroll anchoring of its own.
 */
export function useFollowing(): Following {
  const scroller = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const goToEnd = useRef(() => {});
  useLayoutEffect(() => {
    const box = scroller.current as HTMLDivElement;
    let follows = true;
    let lastTop = 0;
    let anchors: ReturnType<typeof rowsInView> = [];

    const keepPlace = (): void => {
      const [row, top = 0] = anchors.find(([anchor]) => anchor.isConnected) ?? [];
      if (row && row.offsetTop !== top) box.scrollTop += row.offsetTop - top;
    };
    const isThere = (): boolean => box.scrollHeight - box.scrollTop - box.clientHeight < END_PX;
    /** A list that shrinks is moved up by the browser. If it grew again unnoticed, that would look like the reader's move. */
    const noteShrinking = (): void => {
      if (isThere()) lastTop = Math.min(lastTop, box.scrollTop);
    };
    const update = (): void => {
      // The end also moves away when a step arrives, so only a move upwards is the reader leaving it.
      if (box.scrollTop < lastTop && !isThere()) follows = false;
      if (!follows) keepPlace();
      else if (box.scrollTop >= lastTop) box.scrollTop = box.scrollHeight;
      follows ||= isThere();
      lastTop = box.scrollTop;
      anchors = follows ? [] : rowsInView(box);
      setAtEnd(follows);
    };
    /** A row that the reader opens stays where it is. */
    const onClick = ({ target }: Event): void => {
      if (!(target as Element).closest("[aria-expanded=false]")) return;
      follows = false;
      anchors = rowsInView(box);
    };
    goToEnd.current = () => {
      follows = true;
      lastTop = 0;
      update();
    };

    const resizes = new ResizeObserver(update);
    resizes.observe(box);
    resizes.observe(box.firstElementChild as Element);
    // Resizes are reported only once a frame, but changes are reported at once.
    const changes = new MutationObserver(noteShrinking);
    changes.observe(box, { childList: true, subtree: true });
    box.addEventListener("scroll", update, { passive: true });
    box.addEventListener("click", onClick, { capture: true });
    update();
    return () => {
      resizes.disconnect();
      changes.disconnect();
    };
  }, []);
  return { scroller, isAtEnd, goToEnd: () => goToEnd.current() };
}
