import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { runStateNames } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Prose } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { CallRow, ChildRow, FoldRow, RequestRow } from "./call.tsx";
import type { Row, StepOf } from "./fold.ts";
import { type RunProps, when } from "./status.tsx";

/** How many characters show before "Show all". A prompt gets fewer, since its reader usually wrote it. */
export const PROMPT_LENGTH = 500;
const WORDS_LENGTH = 4000;

interface ShortenedProps {
  text: string;
  length: number;
  draw(text: string): ComponentChildren;
}

export function Shortened({ text, length, draw }: ShortenedProps): VNode {
  const [isExpanded, setExpanded] = useState(false);
  if (isExpanded || text.length < length * 1.2) return <>{draw(text)}</>;
  return (
    <>
      {draw(`${text.slice(0, length).replace(/\s\S{0,80}$/, "")} …`)}
      <button type="button" class="text-button" aria-expanded="false" onClick={() => setExpanded(true)}>
        Show all
      </button>
    </>
  );
}

function Prompt({ link, step: { text, from, device, photos } }: RunProps & { step: StepOf<"prompt"> }): VNode {
  const sender = {
    desk: "At the desk",
    program: "Sent automatically",
    device: device === link.desktop.device ? "Delivered" : `From ${device}`,
  }[from];
  return (
    <div class="bubble">
      <Shortened text={text} length={PROMPT_LENGTH} draw={(part) => <Prose text={part} />} />
      <p class="label">{dotted(!!photos && counted(photos, "photo"), sender)}</p>
    </div>
  );
}

function TurnEnd({ step: { result, reason, at } }: { step: StepOf<"turnEnd"> }): VNode {
  if (result !== "failed") {
    const name = runStateNames[result];
    const why = reason?.replace(/\.$/, "");
    return (
      <p class="divider">
        <span>{dotted(!why?.startsWith(name) && name, why, when(at))}</span>
      </p>
    );
  }
  return (
    <div class="panel danger turn-failed">
      <h2>Failed · {when(at)}</h2>
      <Prose text={reason} />
    </div>
  );
}

/** One row of Activity. */
export function StepRow({ step, ...props }: RunProps & { step: Row }): VNode {
  switch (step.kind) {
    case "prompt":
      return <Prompt {...props} step={step} />;
    case "words":
      return (
        <div class="agent-words">
          <Shortened text={step.text} length={WORDS_LENGTH} draw={(part) => <Markdown source={part} />} />
        </div>
      );
    case "call":
      return <CallRow {...props} step={step} />;
    case "fold":
      return <FoldRow step={step} />;
    case "child":
      return <ChildRow {...props} step={step} />;
    case "request":
      return <RequestRow {...props} step={step} />;
    case "note":
      return (
        <p class="divider">
          <span>{shown(step.text)}</span>
        </p>
      );
    case "gap":
      return <p class="divider caution">Some steps are missing here</p>;
    case "turnEnd":
      return <TurnEnd step={step} />;
  }
}
