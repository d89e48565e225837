import type { Command } from "commander";
import { limits } from "../../../shared/limits.ts";
import { describeOutcome, describeProgress, type Outcome } from "../../../shared/outcome.ts";
import { runStateNames } from "../../../shared/run.ts";
import { counted, oneLine } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { callDaemon } from "../daemon.ts";
import { stepText } from "../runs.ts";
import { heading, paint, printJson, say } from "../terminal/output.ts";
import { wholeNumber, withExamples } from "../usage.ts";

function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

function formatOutcome(outcome: Outcome): string {
  const { at, project, agent, title, run, line, reason } = outcome;
  // The empty link matches no device, so no outcome reads "here".
  const what = [describeOutcome(outcome, ""), describeProgress(outcome), reason].filter(Boolean).join(" · ");
  const where = [title, project, agent, `run ${run}`].filter(Boolean).join(" · ");
  return `${paint("dim", localTime(at))}  ${paint("bold", oneLine(line, 400))}\n  ${oneLine(what, 600)}\n  ${paint("dim", oneLine(where, 400))}`;
}

interface Flags {
  limit: number;
  run?: string;
  json?: boolean;
  steps?: boolean;
  clear?: boolean;
}

/** Resolves to false if the run has no steps. */
async function printSteps(id: string, limit: number, json = false): Promise<boolean> {
  const { run, steps } = await callDaemon("run/steps", { run: id, limit });
  if (!run || steps.length === 0) return false;
  if (json) printJson(steps);
  else {
    heading(`${oneLine(run.title)} · ${runStateNames[run.state]}`);
    console.log(steps.map((step) => `${paint("dim", localTime(step.at).slice(-8))}  ${stepText(step)}`).join("\n"));
  }
  return true;
}

export function define(command: Command): void {
  command
    .summary("show what was decided, by whom and why")
    .description("Shows what was decided, by whom and why, the newest last.")
    .option("-n, --limit <count>", "how many to show", wholeNumber(1, limits.desktopHistory), 50)
    .option("--run <id>", "show this run's steps; with --json, its outcomes")
    .option("--steps", "with --run and --json, print the steps instead")
    .option("--clear", "erase this computer's whole history")
    .option("--json", "print the list as JSON")
    .action(async ({ limit, run, json, clear, steps }: Flags) => {
      if (clear && run)
        throw new SaysoError("--clear erases the history of every run, so it cannot be used with --run.");
      if (clear) return say(`Erased ${counted((await callDaemon("log/clear", {})).erased, "line")} of history.`);
      if (run && (steps || !json) && (await printSteps(run, limit, json))) return;
      if (steps) throw new SaysoError(run ? `No steps were found for the run ${run}.` : "--steps needs --run ID.");
      const outcomes = await callDaemon("log", { limit, run });
      if (json) printJson(outcomes);
      else if (outcomes.length > 0) console.log(outcomes.map(formatOutcome).join("\n"));
      else say(run ? `No history was found for the run ${run}.` : "Nothing has been decided yet.");
    });
  withExamples(command, {
    "sayso log": "",
    "sayso log -n 1000 --json | jq '.[] | select(.action == \"denied\")'": "",
  });
}
