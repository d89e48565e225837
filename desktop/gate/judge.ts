import type { Call } from "../../shared/request.ts";
import { oneLine } from "../../shared/text.ts";
import { denyIfAsking, type Evaluation, needsRuleOrGrant, startEvaluation, strictest, verdictFor } from "./evaluate.ts";
import { changes } from "./files/accesses.ts";
import { DiskView } from "./files/view.ts";
import { isRed, type RaisedFlag } from "./flags/flag.ts";
import { type Offers, offersOn } from "./grants/offers.ts";
import { type Operation, operationsOf } from "./operations.ts";
import { textsOf } from "./shell/word.ts";
import type { Context, ParsedCommand, Verdict } from "./verdict.ts";

const MAX_FLAGS_OF_A_KIND = 8;

function flagsOf(operations: Operation[]): RaisedFlag[] {
  const causes = new Set<string>();
  const counts = new Map<string, number>();
  const flags: RaisedFlag[] = [];
  for (const found of operations.flatMap((operation) => operation.flags)) {
    const count = counts.get(found.kind + found.colour) ?? 0;
    if (count >= MAX_FLAGS_OF_A_KIND || causes.has(found.cause + found.detail)) continue;
    const { cause, needs, ...flag } = found;
    causes.add(cause + flag.detail);
    counts.set(flag.kind + flag.colour, count + 1);
    flags.push(flag);
  }
  return [...flags.filter(isRed), ...flags.filter((flag) => !isRed(flag))];
}

function commandsOf({ part, folders, accesses }: Operation): ParsedCommand[] {
  return (part?.launches ?? []).map(({ program, words, operands, options, allKnown }, index) => ({
    program,
    words: textsOf(words),
    operands: textsOf(operands),
    options: options.map(({ name, value }) => ({ name, value: value?.text })),
    isExact: allKnown && !part?.environment.length && !part?.values.length,
    writesFiles: accesses.some(changes),
    folder: folders?.[index],
    span: part?.span ?? [0, 0],
  }));
}

function newTemporaryPaths(operations: Operation[], view: DiskView): string[] {
  const written = operations
    .flatMap(({ accesses }) => accesses)
    .filter(({ use, guessed }) => !guessed && (use === "writes" || use === "unknown"));
  return [...new Set(written.flatMap(({ real }) => view.createdBy(real) ?? []))];
}

function verdictOn(operations: Operation[], evaluation: Evaluation): Verdict {
  const { context } = evaluation;
  const verdicts = operations.map((operation) => verdictFor(operation, evaluation));
  // Of several parts that ask, a flagged one gives the reason.
  const flagged = verdicts.filter((_, index) => operations[index]?.flags.length);
  let worst = strictest([...flagged, ...verdicts]);
  if (needsRuleOrGrant(worst, evaluation)) {
    worst = { verdict: "ask", by: "mode", reason: "No rule or grant covers it." };
    if (context.gated && context.mode === "dontAsk") worst = denyIfAsking(worst);
  }
  const { verdict, by, reason } = worst;
  const text = operations[verdicts.indexOf(worst)]?.part?.text;
  const flags = flagsOf(operations);
  const deskOnly = flags.some(({ kind }) => kind === "gate")
    ? "This could change what Sayso or an agent allows, so you can allow it only at the desk."
    : verdicts.some(({ forbiddenInPlan }) => forbiddenInPlan) &&
      "The run is in plan mode, so you can allow this only at the desk.";
  return {
    verdict,
    by,
    reason:
      text && verdicts.length > 1 && (verdict !== "allow" || by !== "mode")
        ? `${oneLine(text, 80)}: ${reason}`
        : reason,
    flags,
    grants: verdict === "allow" ? [...new Set(verdicts.flatMap(({ grants }) => grants ?? []))] : [],
    parts: verdicts.flatMap(({ verdict, by, reason }, index) => {
      const part = operations[index]?.part;
      return part ? { text: part.text, verdict, by, reason } : [];
    }),
    commands: operations.flatMap(commandsOf),
    newTemporaryPaths: newTemporaryPaths(operations, evaluation.view),
    deskOnly: (verdict === "ask" && deskOnly) || undefined,
  };
}

export interface JudgedCall extends Verdict {
  /** What a card may offer besides Allow once and Deny, by the disk as this verdict saw it. */
  offers(): Offers;
}

/** The verdict on a call. Every part of a command is judged, and the strictest verdict wins. */
export function judge(call: Call, context: Context): JudgedCall {
  const view = new DiskView(context, call.cwd);
  const operations = operationsOf(call, view);
  const evaluation = startEvaluation(call, context, view);
  const verdict = verdictOn(operations, evaluation);
  return { ...verdict, offers: () => offersOn(operations, evaluation, verdict) };
}
