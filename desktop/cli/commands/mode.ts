import type { Command } from "commander";
import { type Mode, modes, skippedIn } from "../../../shared/mode.ts";
import type { RunView } from "../../../shared/run.ts";
import { NoDaemonError, SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { requireConfig, saveSetting } from "../config.ts";
import { callDaemon } from "../daemon.ts";
import { printRuns } from "../runs.ts";
import { isInteractive, printJson, say } from "../terminal/output.ts";
import { confirm } from "../terminal/prompts.ts";
import { oneOf, withExamples } from "../usage.ts";

interface Options {
  run?: string;
  yes?: boolean;
  json?: boolean;
}

async function confirmMode(mode: Mode, whose: string): Promise<void> {
  const warning = skippedIn[mode];
  if (!warning) return;
  if (!isInteractive()) throw new SaysoError(`${warning}\nNothing was changed. To confirm, add --yes.`);
  say(warning);
  if (!(await confirm(`Put ${whose} in ${mode} mode?`, false))) throw new SaysoError("Nothing was changed.");
}

async function findRun(id: string): Promise<RunView> {
  const run = (await callDaemon("status", {})).runs.find((run) => run.id === id);
  if (!run) throw new SaysoError(`There is no run with the id ${id}. To list them, run: sayso status`);
  return run;
}

function describe({ id, mode, nextMode }: RunView): string {
  return `${id} is in ${mode} mode${nextMode ? `, and in ${nextMode} mode from its next turn` : ""}.`;
}

async function forRun(id: string, mode: Mode | undefined, { yes, json }: Options): Promise<void> {
  let run = await findRun(id);
  if (mode) {
    if (!run.gated) throw new SaysoError(`${run.agent} has its own mode, which Sayso leaves alone. Change it there.`);
    if (!yes) await confirmMode(mode, `this run of ${run.agent}`);
    run = await callDaemon("run/mode", { id, mode });
  }
  if (json) printJson(run);
  else say(describe(run));
}

async function gatedRuns(): Promise<RunView[]> {
  try {
    return (await callDaemon("status", {})).runs.filter(({ gated }) => gated);
  } catch (error) {
    if (error instanceof NoDaemonError) return [];
    throw error;
  }
}

async function forAll(wanted: Mode | undefined, { yes, json }: Options): Promise<void> {
  const home = findHome();
  const config = requireConfig(home);
  if (wanted) {
    if (!yes) await confirmMode(wanted, "every SDK run that does not set its own mode");
    saveSetting(home, "mode", wanted);
  }
  const mode = wanted ?? config.mode;
  const runs = await gatedRuns();
  if (json) return printJson({ mode, runs });
  say(
    `Runs made with the SDK start in ${mode} mode, unless they set their own.\nAn attached agent keeps its own mode: change that in the agent.`,
  );
  if (runs.length > 0) printRuns(runs);
}

export function define(command: Command): void {
  command
    .summary("show or set the mode of runs made with the SDK")
    .description(
      "Shows or sets the mode of runs made with the SDK. A stricter mode applies at once, and a looser " +
        "one from the next turn. An attached agent has its own mode, which Sayso leaves alone.",
    )
    .argument("[mode]", modes.join(", "), oneOf(modes))
    .option("--run <id>", "show or set one run's mode, instead of the default")
    .option("--yes", "confirm auto or bypassPermissions without being asked")
    .option("--json", "print the result as JSON")
    .action((mode: Mode | undefined, options: Options) =>
      options.run === undefined ? forAll(mode, options) : forRun(options.run, mode, options),
    );
  withExamples(command, {
    "sayso mode": "",
    "sayso mode acceptEdits": "the default for new SDK runs",
    "sayso mode plan --run ID": "one run, with an id from the list",
  });
}
