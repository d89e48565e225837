import { Command } from "commander";
import { version } from "../../package.json";
import { messageOf } from "../../shared/text.ts";
import { SaysoError } from "../client/error.ts";
import { explainStorageError } from "../daemon/storage-errors.ts";
import { statusOf } from "./exit.ts";
import { printError } from "./terminal/output.ts";
import { acceptListWords, withExamples } from "./usage.ts";

/** Each file in commands/ exports `define`, which gives the command of that name its options and its action. */
const commands = import.meta.glob<(command: Command) => void>("./commands/*.ts", { import: "define" });

const groups = {
  "Set up:": ["start", "pair", "attach", "detach", "service", "deploy"],
  "See and answer:": ["status", "inbox", "send", "log", "devices", "doctor"],
  "Control what needs approval:": ["rules", "grants", "check", "mode", "folders"],
  "Ask from a script or an editor:": ["run", "ask", "plan", "acp", "mcp"],
  "Host:": ["relay"],
};

const howToStop = "To stop Sayso, press Ctrl+C where `sayso start` runs. For the service, run: sayso service remove";

function explain(error: unknown): string {
  if (!/Cannot find module '@libsql\//.test(messageOf(error))) return explainStorageError(error);
  const fix = process.platform === "win32" ? "Run Sayso and your agent in WSL." : "Install Sayso again with this Node.";
  return `This install has no SQLite library for ${process.platform} ${process.arch}. ${fix}`;
}

/** Loads only the command that is named, so that it starts quickly. Any other first word loads them all. */
async function programFor(first: string | undefined): Promise<Command> {
  const program = new Command("sayso")
    .description("See, answer and steer your coding agents from your phone.")
    .version(version)
    .helpCommand(false)
    .showHelpAfterError("For the usage and examples, add --help.")
    .enablePositionalOptions();
  withExamples(program, {
    "sayso start": "the first time, it guides you through the set-up",
    "sayso attach claude": "then start claude as usual",
    "sayso run --help": "every command has its own examples",
  });
  const only = `./commands/${first}.ts` in commands ? first : undefined;
  for (const [group, names] of Object.entries(groups)) {
    for (const name of names.filter((name) => !only || name === only)) {
      const define = await commands[`./commands/${name}.ts`]?.();
      const command = program.command(name).helpGroup(group);
      define?.(command);
      acceptListWords(command);
    }
  }
  return program;
}

function subcommandOf(parent: Command, name: string): Command {
  return parent.commands.find((each) => [each.name(), ...each.aliases()].includes(name)) ?? parent;
}

export async function runProgram(words: string[]): Promise<void> {
  // A closed pipe, as after `| head`, must not stop a daemon or print a stack trace.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") process.exitCode = 1;
    });
  }
  const wantsHelp = words[0] === "help";
  const names = wantsHelp ? words.slice(1) : words;
  try {
    if (names[0] === "stop") throw new SaysoError(howToStop);
    const program = await programFor(names[0]);
    // The words after `help` are never parsed, so they cannot run anything. The gate relies on that.
    if (wantsHelp) names.reduce(subcommandOf, program).outputHelp();
    else await program.parseAsync(words, { from: "user" });
  } catch (error) {
    printError(process.env.SAYSO_DEBUG && error instanceof Error ? String(error.stack) : explain(error));
    process.exitCode = statusOf(error);
  }
}
