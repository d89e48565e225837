import { stripVTControlCharacters } from "node:util";
import { limits } from "../../../shared/limits.ts";
import { shownPath } from "../../../shared/place.ts";
import type { CallSummary, Step, StepReport } from "../../../shared/step.ts";
import type { Run } from "../runs/run.ts";
import { maskSecrets } from "../secrets.ts";

// Turns a reported step into what may be stored and shown: bounded, masked, and free of escape codes.

const LINE_LENGTH = 2000;
const EXCERPT = { lines: 6, length: 600 };
/** Text is masked with this much beyond its limit, so that a token which the limit cuts is still recognised. */
const MARGIN = 2000;

type CleanStep = Step extends infer Each ? (Each extends Step ? Omit<Each, "number" | "decided"> : never) : never;

const mask = (run: Run, text: string): string => maskSecrets(text, run.secrets);

function maskedStart(run: Run, text: string, length: number): string {
  const clean = mask(run, stripVTControlCharacters(text.slice(0, length + MARGIN)));
  return text.length > length + MARGIN || clean.length > length ? `${clean.slice(0, length)}…` : clean;
}

function maskedEnd(run: Run, output: string): string {
  const plain = stripVTControlCharacters(output.slice(-limits.stepOutputBytes * 2));
  // A progress bar redraws its line after a carriage return, and a terminal shows only the last drawing.
  const lines = plain.split(/\r*\n/).map((line) => line.split("\r").findLast(Boolean) ?? "");
  const bytes = Buffer.from(mask(run, lines.join("\n")).trimEnd());
  return bytes.subarray(-limits.stepOutputBytes).toString();
}

function lineOf(run: Run, call: CallSummary): string {
  switch (call.type) {
    case "command":
      return call.command;
    case "edit":
    case "read":
      return call.paths
        .slice(0, 20)
        .map((path) => shownPath(path, run.place))
        .join(", ");
    case "search":
      return call.query;
    case "tool":
      return call.line;
  }
}

function cleanCall(
  run: Run,
  reported: Extract<StepReport, { kind: "call" }>,
  hideOutput: boolean,
): { step: CleanStep; output?: string } {
  const { at, child, call, state, exit, ms } = reported;
  // The output of a read, a search or an edit is a file's content, which is not kept.
  const isKept = call.type === "command" || call.type === "tool" || state === "failed";
  const output = (isKept && !hideOutput && reported.output && maskedEnd(run, reported.output)) || undefined;
  const lines = output?.split("\n");
  const step = {
    kind: "call",
    at,
    child: child?.slice(0, 200),
    type: call.type,
    line: maskedStart(run, lineOf(run, call), LINE_LENGTH),
    state,
    exit,
    ms,
    files: "paths" in call ? call.paths.length : undefined,
    ...(call.type === "edit" && { added: call.added, removed: call.removed }),
    excerpt: state === "failed" ? lines?.slice(-EXCERPT.lines).join("\n").slice(-EXCERPT.length) : undefined,
    outputLines: lines?.length,
    outputHidden: hideOutput || undefined,
  } as const;
  return { step, output };
}

export function cleanStep(run: Run, reported: StepReport, hideOutput: boolean): { step: CleanStep; output?: string } {
  const common = { at: reported.at, child: reported.child?.slice(0, 200) };
  const short = (text: string | undefined): string | undefined => text && maskedStart(run, text, LINE_LENGTH);
  switch (reported.kind) {
    case "call":
      return cleanCall(run, reported, hideOutput);
    case "prompt": {
      const { kind, from, text, order } = reported;
      return { step: { kind, ...common, from, order, text: maskedStart(run, text, limits.stepWordsBytes) } };
    }
    case "words":
    case "note":
      return { step: { kind: reported.kind, ...common, text: maskedStart(run, reported.text, limits.stepWordsBytes) } };
    case "child": {
      const { kind, name, text, state, ms } = reported;
      return { step: { kind, ...common, name: maskedStart(run, name, 200), text: short(text), state, ms } };
    }
    case "gap":
      return { step: { kind: "gap", ...common } };
    case "turnEnd":
      return { step: { kind: "turnEnd", ...common, result: reported.result, reason: short(reported.reason) } };
  }
}
