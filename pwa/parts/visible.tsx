import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type Stretch, stretches } from "../../shared/text.ts";
import { InBatches } from "./batched.tsx";

const BATCH = 400;

function draw({ text, mark }: Stretch): ComponentChild {
  if (!mark) return text;
  const lineBreak = text.startsWith("\n") && "\n";
  return [lineBreak, <span class="mark">{mark}</span>, lineBreak];
}

function Many({ text }: { text: string }): VNode {
  const all = useMemo(() => stretches(text), [text]);
  return <InBatches items={all} size={BATCH} draw={(batch) => batch.map(draw)} />;
}

/** Text from an agent or another device, with all that it could hide drawn as marks. No such text skips this. */
export function shown(text: string | undefined): ComponentChild {
  if (!text) return undefined;
  return text.length > BATCH ? <Many text={text} /> : stretches(text).map(draw);
}

/** Names in a row, each kept apart so that one written right to left cannot reorder the others. */
export function dotted(...parts: (string | false | undefined)[]): ComponentChild {
  return parts.filter(Boolean).map((part, index) => [index > 0 && " · ", <bdi>{shown(part || "")}</bdi>]);
}
