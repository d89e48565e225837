import { type Command, Option } from "commander";
import type { Flag } from "../../../shared/card.ts";
import { type Mode, modes } from "../../../shared/mode.ts";
import type { Call } from "../../../shared/request.ts";
import { grouped, oneLine } from "../../../shared/text.ts";
import { serverIn } from "../../../shared/tool.ts";
import { SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import type { Verdict } from "../../gate/index.ts";
import { paint, printJson, type Style, say } from "../terminal/output.ts";
import { oneOf, withExamples } from "../usage.ts";

interface Options {
  command?: string;
  tool?: string;
  mode?: Mode;
  json?: boolean;
}

const colours: Record<Verdict["verdict"], Style> = { allow: "green", ask: "yellow", deny: "red" };

function callOf({ command, tool }: Options): Call {
  if (command !== undefined) return { kind: "command", tool: "Bash", command };
  if (tool) return { kind: "tool", tool, server: serverIn(tool) };
  throw new SaysoError('Say what to check, as in: sayso check --command "npm test"');
}

function printVerdict(
  { verdict, reason, parts, flags, deskOnly }: Omit<Verdict, "flags"> & { flags: Flag[] },
  mode: Mode,
): void {
  console.log(`${paint(colours[verdict], verdict)} ${paint("dim", `in ${mode} mode`)}`);
  if (parts.length < 2) say(reason);
  for (const part of parts.length < 2 ? [] : parts) {
    console.log(`\n${paint(colours[part.verdict], part.verdict.padEnd(5))}  ${oneLine(part.text, 100)}`);
    console.log(`       ${paint("dim", part.reason)}`);
  }
  for (const { label, colour, detail, files = [], moreFiles } of flags) {
    console.log(`\n${paint(colour === "amber" ? "yellow" : "red", label)}`);
    for (const line of [detail, ...files.map((file) => `  ${oneLine(file)}`)]) say(`  ${line}`);
    if (moreFiles) say(`    and ${grouped(moreFiles)} more`);
  }
  if (deskOnly) say(`\n${deskOnly}`);
}

async function check(options: Options, command: Command): Promise<void> {
  if (command.args.length) throw new SaysoError('Put the whole command in quotes, as in: --command "npm test"');
  const call = callOf(options);
  const [{ judge }, { countDeletes, disk, explainFlags, locate }, { permanentGrants }, { readConfig }] =
    await Promise.all([
      import("../../gate/index.ts"),
      import("../../workspace/index.ts"),
      import("../../daemon/grants.ts"),
      import("../config.ts"),
    ]);
  const home = findHome();
  const place = locate(process.cwd(), home);
  const { config, broken } = readConfig(home);
  const mode = options.mode ?? config.mode;
  const grants = permanentGrants(home).filter(({ projectKey }) => projectKey === place.project);
  const judged = judge(call, { mode, gated: true, config, broken, grants, place, disk });
  const verdict = { ...judged, flags: await explainFlags(countDeletes(judged.flags), place) };
  if (options.json) printJson({ ...verdict, mode });
  else printVerdict(verdict, mode);
}

export function define(command: Command): void {
  command
    .summary("show the verdict that a command would get, and why")
    .description(
      "Shows whether a command or a tool would be allowed in this folder, under your rules and permanent grants. " +
        "It runs nothing, needs no daemon, and exits 0 whatever the verdict.",
    )
    .option("--command <text>", "the shell command, in quotes")
    .addOption(new Option("--tool <name>", "a tool's name, instead of a command").conflicts("command"))
    .option("--mode <mode>", `${modes.join(", ")} (default: the mode in config.json)`, oneOf(modes))
    .option("--json", "print the verdict as JSON")
    .allowExcessArguments()
    .action(check);
  withExamples(command, {
    'sayso check --command "npm test 2>&1 | tail"': "each part, with its verdict",
    'sayso check --mode auto --command "git reset --hard" --json': "for a script",
  });
}
