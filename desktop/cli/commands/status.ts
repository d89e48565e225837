import type { Command } from "commander";
import type { Status } from "../../../shared/socket.ts";
import { counted, duration } from "../../../shared/text.ts";
import { callDaemon } from "../daemon.ts";
import { describeCountdown } from "../deploy/countdown.ts";
import { printDevices } from "../devices.ts";
import { printRuns, projectAndBranch } from "../runs.ts";
import { heading, paint, printJson, printTable, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function printStatus(status: Status): void {
  const { version, pid, name, appUrl, relay, waiting, runs, problems } = status;
  say(`Sayso ${version} is running on ${name}, as process ${pid}.`);
  say(`App    ${appUrl}\nRelay  ${relay.embedded ? "built in" : relay.url}`);
  if (status.claimBy) console.log(paint("yellow", describeCountdown(status.claimBy)));
  const allProblems = relay.problem ? [relay.problem, ...problems] : problems;
  for (const problem of allProblems) console.log(paint("red", problem));
  if (allProblems.length > 0) say("For the fix, run: sayso doctor");

  heading(waiting.length > 0 ? `${counted(waiting.length, "card")} waiting` : "Nothing is waiting");
  if (waiting.length > 0) {
    printTable(
      ["WAITED", "PROJECT", "AGENT", "REQUEST"],
      waiting.map(({ raisedAt, run, line }) => [
        duration(Date.now() - raisedAt),
        projectAndBranch(run),
        run.agent,
        line,
      ]),
    );
    say("To answer here, run: sayso inbox");
  }
  if (runs.length > 0) {
    heading("Runs");
    printRuns(runs);
  }
  heading("Devices");
  printDevices(status);
}

export function define(command: Command): void {
  command
    .summary("show what is waiting, the runs and the devices")
    .description("Shows what is waiting, the runs and the devices. Exits with 69 when Sayso is not running.")
    .option("--json", "print it as JSON")
    .action(async ({ json }: { json?: boolean }) => (json ? printJson : printStatus)(await callDaemon("status", {})));
  withExamples(command, { "sayso status": "", "sayso status --json | jq '.waiting | length'": "" });
}
