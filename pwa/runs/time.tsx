import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { duration } from "../../shared/text.ts";

const DAY_MS = 24 * 60 * 60_000;

/** How long a step took: "6 s", "4 min". Less than a second is not worth a mention. */
export function took(milliseconds: number | undefined): string | undefined {
  if (!milliseconds || milliseconds < 1000) return undefined;
  return milliseconds < 120_000 ? `${Math.floor(milliseconds / 1000)} s` : duration(milliseconds);
}

/** Counts the seconds of a step that is under way. */
export function Elapsed({ since }: { since: number }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <>{took(now - since) ?? "0 s"}</>;
}

// Making a format takes far longer than using one.
let clock: Intl.DateTimeFormat | undefined;

/** "11:20" for today, then "yesterday", then "3 days ago". */
export function when(time: number): string {
  const days = Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY_MS);
  if (days > 0) return days === 1 ? "yesterday" : `${days} days ago`;
  clock ??= new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
  return clock.format(time);
}
