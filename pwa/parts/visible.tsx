import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Segment, segments } from "../../shared/text.ts";
import { InBatches } from "./batched.tsx";

const BATCH = 400;

function draw({ text, mark }: Segment): ComponentChild {
  if (!mark) return text;
  const lineBreak = text.startsWith("\n") && "\n";
  return [lineBreak, <span class="mark">{mark}</span>, lineBreak];
}

function LongText({ text }: { text: string }): VNode {
  const all = useMemo(() => segments(text), [text]);
  return <InBatches items={all} size={BATCH} draw={(batch) => batch.map(draw)} />;
}

/** Text from an agent or another device, with hidden characters drawn as marks. All such text must go through this. */
export function shown(text: string | undefined): ComponentChild {
  if (!text) return undefined;
  return text.length > BATCH ? <LongText text={text} /> : segments(text).map(draw);
}

/** Joins names with dots. Each is isolated, so that one written right to left cannot reorder the others. */
export function dotted(...parts: (string | false | undefined)[]): ComponentChild {
  return parts.filter(Boolean).map((part, index) => [index > 0 && " · ", <bdi>{shown(part || "")}</bdi>]);
}
