import type { RunView } from "../../../shared/run.ts";
import type { Step, StepReport } from "../../../shared/step.ts";
import { firstLine, oneLine } from "../../../shared/text.ts";
import { maskSecrets } from "../secrets.ts";
import type { Run } from "./run.ts";

// What a run's prompts and steps say about it: its title, its present step, and whether its tests pass.

const TITLE_LENGTH = 80;
const WORDS_LENGTH = 600;
const MOST_RUNNING = 100;

/** A prompt that names no task: a slash or shell command, a greeting, or a bare reply. */
const NO_TASK = /^(?:[/!]\S*|(?:hi|hello|hey|yes|no|ok|okay|sure|thanks|continue|go on|go ahead)(?:,? please)?[.!]*)$/i;

const RUNNERS = `(?:(?:npx|bunx|pnpm(?: exec)?|yarn|(?:uv|poetry|pipenv|pdm) run|bundle exec|python3? -m|time|rtk) )*`;
const TEST_PROGRAMS = [
  String.raw`(?:npm|pnpm|yarn|bun|mise|just|task)(?: -\S+(?: [\w@/.-]+)?)?(?: run)? test[\w:-]*`,
  String.raw`(?:go|cargo|dotnet|deno|swift|mix|flutter|dart|zig build|bazel|make|rake|rails|mvn|(?:\./)?gradlew?|playwright) test`,
  String.raw`cargo nextest|node --test|make check|(?:[\w./]+/)?(?:pytest|unittest|tox|vitest|jest|mocha|rspec|phpunit|ctest)`,
];
const TEST_COMMAND = new RegExp(
  String.raw`(?:^|&&|[;\n])\s*(?:\w+=\S* )*${RUNNERS}(?:${TEST_PROGRAMS.join("|")})(?=[\s;|&]|$)`,
);

const RUNS_NO_TEST =
  /(?:^|\s)(?:--version|--help|-h|--collect-only|--co|--?list\S*|--no-run|--dry-run|--showConfig)(?=\s|$)/;

export function titleFrom(text: string | undefined): string | undefined {
  const line = firstLine(text ?? "").trim();
  return line && !NO_TASK.test(line) ? oneLine(maskSecrets(line.slice(0, 1000)), TITLE_LENGTH) : undefined;
}

/** What a finished command says of the tests. After `npm test | tail`, the exit status is not the tests' own. */
export function testResult(command: string, succeeded: boolean): NonNullable<RunView["tests"]>["result"] | undefined {
  const match = TEST_COMMAND.exec(command);
  if (!match) return undefined;
  const before = command.slice(0, match.index);
  const after = command
    .slice(match.index + match[0].length)
    .replace(/\d?>&\d|&>/g, "")
    .trim();
  const isText = before.includes("<<") || /["']/.test(before.replace(/"[^"]*"|'[^']*'/g, ""));
  if (isText || RUNS_NO_TEST.test(after)) return undefined;
  if (before.includes("||") || /[|;&\n]/.test(after.replaceAll("&&", ""))) return "unknown";
  if (succeeded) return "passed";
  const isAlone = !after.includes("&&") && /^(?:\s*cd [^&;|]+(?:&&)?)*$/.test(before);
  return isAlone ? "failed" : "unknown";
}

function trackRunning({ running }: Run, id: string, line: string, step: Step & { state: string }): void {
  if (step.state !== "running") running.delete(id);
  else if (running.size < MOST_RUNNING) running.set(id, { line, at: step.at });
}

/** Takes note of a step. `step` is the masked form of `reported`. */
export function applyStep(run: Run, reported: StepReport, step: Step): void {
  const { progress } = run;
  progress.at = Date.now();
  if (step.kind === "words" && !step.child) {
    progress.lastWords = step.text.length > WORDS_LENGTH ? `${step.text.slice(0, WORDS_LENGTH)}…` : step.text;
  }
  if (step.kind === "child") trackRunning(run, reported.id, step.name, step);
  if (step.kind !== "call" || reported.kind !== "call") return;
  const { state, exit } = step;
  const line = oneLine(step.line);
  trackRunning(run, reported.id, line, step);
  if (step.type === "edit" && state === "succeeded" && progress.tests)
    progress.tests = { ...progress.tests, editedSince: true };
  if (reported.call.type !== "command" || (state !== "succeeded" && state !== "failed")) return;
  const at = step.at + (step.ms ?? 0);
  progress.lastCommand = { line, state, exit, at };
  const result = testResult(reported.call.command.slice(0, 2000), state === "succeeded");
  if (result) progress.tests = { line, result, at };
}
