import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { describeOutcome } from "../../shared/outcome.ts";
import type { CallState, Step } from "../../shared/step.ts";
import { counted, messageOf, oneLine } from "../../shared/text.ts";
import { LineCounts } from "../cards/diff.tsx";
import { Problem, Prose } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { openCardsOf } from "../state/desktops.ts";
import { loadOutput } from "../state/steps.ts";
import { type Call, describeFold, type Fold, type StepOf } from "./fold.ts";
import { Elapsed, isCurrent, type RunProps, took } from "./status.tsx";

// The rows of Activity that are one line until they are tapped: calls, folded reads, children and requests.

interface Props<Shown> extends RunProps {
  step: Shown;
}

type Progress = CallState | "waiting" | "wasRunning";

/** `name` is what a screen reader says for the sign. */
const looks: Record<Progress, { sign: string; name: string; tone?: string }> = {
  running: { sign: "●", name: "Running", tone: "good" },
  waiting: { sign: "●", name: "Waiting for an answer", tone: "caution" },
  wasRunning: { sign: "○", name: "Was running" },
  succeeded: { sign: "✓", name: "Succeeded", tone: "good" },
  failed: { sign: "✗", name: "Failed", tone: "bad" },
  denied: { sign: "⊘", name: "Denied", tone: "bad" },
  stopped: { sign: "■", name: "Stopped" },
  unknown: { sign: "?", name: "Result unknown" },
};

const verbs: Partial<Record<Call["type"], string>> = { read: "Read", search: "Search", edit: "Edit" };

/** Whether the call waits for a card, or for this device's answer to reach the desktop. */
function isWaiting({ link, run, step }: Props<Call>): boolean {
  if (step.decided) return false;
  return openCardsOf(link.id).some(
    (card) =>
      card.run.id === run.id &&
      card.run.child === step.child &&
      (card.body.kind === "command" ? oneLine(card.body.command) === oneLine(step.line) : card.body.kind === step.type),
  );
}

function progressOf({ link, run, step }: Props<Call | StepOf<"child">>): Progress {
  if (step.kind === "call" && step.exit && step.state === "succeeded") return "failed";
  if (step.state !== "running") return step.state;
  if (step.decided?.action === "denied") return "denied";
  if (step.kind === "call" && isWaiting({ link, run, step })) return "waiting";
  return isCurrent(link) && run.state !== "ended" ? "running" : "wasRunning";
}

/** Who allowed or denied a call, in few words: "allowed by you". */
function whoDecided({ decided }: Step, link: string): string | undefined {
  if (!decided) return undefined;
  const device = decided.device?.link === link ? "by you" : `on ${decided.device?.name}`;
  const names = {
    desk: "at the desk",
    rule: "by a rule",
    grant: "by a grant",
    mode: "by its mode",
    guardrail: "by a guardrail",
  };
  const who = { ...names, device, run: undefined, unknown: undefined }[decided.by];
  return who && (decided.action === "denied" ? who : `${decided.action} ${who}`);
}

function Result({ step, progress }: { step: Call | StepOf<"child">; progress: Progress }): VNode {
  if (progress === "running") return <Elapsed since={step.at} />;
  if (progress === "waiting") return <span class="caution">Waiting</span>;
  if (progress === "succeeded") return <>{took(step.ms)}</>;
  const words = progress === "failed" && step.kind === "call" && step.exit ? `Exit ${step.exit}` : looks[progress].name;
  return <span class={looks[progress].tone}>{dotted(words, progress !== "denied" && took(step.ms))}</span>;
}

interface LineProps {
  look: { sign: string; name?: string; tone?: string };
  line: ComponentChildren;
  /** At the line's end. */
  result?: ComponentChildren;
  isOpen: boolean;
  onToggle(isOpen: boolean): void;
  children: ComponentChildren;
}

export function Line({ look: { sign, name, tone }, line, result, isOpen, onToggle, children }: LineProps): VNode {
  return (
    <div class={isOpen ? "step open" : "step"}>
      <button type="button" class="step-line" aria-expanded={isOpen} onClick={() => onToggle(!isOpen)}>
        <span class={`sign ${tone ?? ""}`} role="img" aria-label={name} aria-hidden={!name}>
          {sign}
        </span>
        <span class={isOpen ? "what" : "what cut"}>{line}</span>
        <span class="result">{result}</span>
      </button>
      {isOpen && children}
    </div>
  );
}

/** All the output that the desktop kept. The excerpt is shown while it loads. */
function Output({ link, run, step }: Props<Call>): VNode {
  const [{ text, problem }, setLoaded] = useState<{ text?: string; problem?: string }>({});
  const isOnline = isCurrent(link);
  useEffect(() => {
    loadOutput(link.id, run.id, step.number).then(
      (text) => setLoaded({ text }),
      (error) => setLoaded((before) => (before.text ? before : { problem: messageOf(error) })),
    );
  }, [step.outputLines, step.state, isOnline]);
  const output = text ?? step.excerpt;
  return (
    <>
      {output ? <pre class="code">{shown(output)}</pre> : !problem && <p class="label">Loading its output…</p>}
      <Problem text={problem} />
    </>
  );
}

function CallDetails(props: Props<Call> & { progress: Progress }): VNode {
  const { link, step, progress } = props;
  const [isExpanded, setExpanded] = useState(false);
  const { excerpt, outputLines = 0, decided } = step;
  const moreLines = outputLines - (excerpt?.split("\n").length ?? 0);
  const hasRun = progress === "succeeded" || (progress === "failed" && step.exit !== undefined);
  const decision = decided ? describeOutcome(decided, link.id) : hasRun && "Allowed without asking";
  return (
    <>
      {excerpt && !isExpanded ? <pre class="code">{shown(excerpt)}</pre> : outputLines > 0 && <Output {...props} />}
      <div class="step-foot">
        <span>{dotted(decision, step.outputHidden && "Its output is not stored, since it reads credentials")}</span>
        {excerpt && !isExpanded && (moreLines > 0 || excerpt.length >= 600) && (
          <button type="button" class="text-button" aria-expanded="false" onClick={() => setExpanded(true)}>
            {moreLines > 0 ? counted(moreLines, "more line") : "All the output"}
          </button>
        )}
      </div>
    </>
  );
}

/** A failed call is open from the start. */
export function CallRow(props: Props<Call>): VNode {
  const { link, step } = props;
  const progress = progressOf(props);
  const [isOpen = progress === "failed", setOpen] = useState<boolean>();
  const isEdited = step.type === "edit" && progress === "succeeded";
  const who = !isOpen && whoDecided(step, link.id);
  return (
    <Line
      look={isEdited ? { sign: "✎", name: "Edited" } : looks[progress]}
      line={
        <>
          {!isEdited && verbs[step.type]} <code>{shown(isOpen ? step.line : oneLine(step.line))}</code>
        </>
      }
      result={
        <>
          <span>
            {isEdited && (step.added ?? step.removed) !== undefined ? (
              <LineCounts {...step} />
            ) : (
              <Result step={step} progress={progress} />
            )}
          </span>
          {who && <small>{shown(who)}</small>}
        </>
      }
      isOpen={isOpen}
      onToggle={setOpen}
    >
      <CallDetails {...props} progress={progress} />
    </Line>
  );
}

export function FoldRow({ step }: { step: Fold }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <Line look={{ sign: isOpen ? "▾" : "▸" }} line={describeFold(step)} isOpen={isOpen} onToggle={setOpen}>
      <ul class="folded">
        {isOpen &&
          step.calls.map(({ number, type, line }) => (
            <li key={number}>
              {verbs[type]} <code>{shown(line)}</code>
            </li>
          ))}
      </ul>
    </Line>
  );
}

export function ChildRow(props: Props<StepOf<"child">>): VNode {
  const { step } = props;
  const progress = progressOf(props);
  const [isOpen, setOpen] = useState(false);
  return (
    <Line
      look={looks[progress]}
      line={
        <>
          Child agent <strong>{shown(step.name)}</strong>
          {!isOpen && step.text && <>: {shown(oneLine(step.text))}</>}
        </>
      }
      result={<Result step={step} progress={progress} />}
      isOpen={isOpen}
      onToggle={setOpen}
    >
      <Prose text={step.text} />
    </Line>
  );
}

/** A plan, a question, or a call that the agent did not report. Only its answer is known, so it never has a tick. */
export function RequestRow({ link, step }: Props<StepOf<"request">>): VNode {
  return (
    <div class="step-line request">
      <span class="sign" aria-hidden="true">
        ◇
      </span>
      <span class="what">{shown(step.line)}</span>
      <span class="result">{step.decided && shown(describeOutcome(step.decided, link.id))}</span>
    </div>
  );
}
