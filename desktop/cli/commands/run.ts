import { once } from "node:events";
import type { Command } from "commander";
import spawn from "cross-spawn";
import { quoteWords } from "../../../shared/text.ts";
import { ExitError, exit, statusFor } from "../exit.ts";
import { exitStatusHelp, ScriptRun, timeoutOption } from "../script.ts";
import { withExamples } from "../usage.ts";

/** Starts the words as they are, with no shell, so what runs is what the card showed. */
async function launch([program = "", ...words]: string[]): Promise<{ exited: Promise<number> }> {
  const child = spawn(program, words, { stdio: "inherit" });
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (status, signal) => resolve(signal ? statusFor(signal) : (status ?? 1)));
  });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl+C to the child itself, and many programs take a second one as "quit now".
  process.on("SIGINT", () => process.stderr.isTTY || child.kill("SIGINT"));
  await once(child, "spawn").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw new ExitError(`${program} cannot be run (${error.code}).`, exit.cannotRun);
    const hint = /\s/.test(program) ? ` To run a shell command, use: sayso run -- sh -c ${quoteWords([program])}` : "";
    throw new ExitError(`${program}: no such program.${hint}`, exit.notFound);
  });
  return { exited };
}

async function run(words: string[], { timeout }: { timeout?: number }): Promise<void> {
  const script = new ScriptRun("sayso run", "Sayso sees only this command, not what it does once it runs.");
  try {
    const request = { kind: "command", tool: "Bash", command: quoteWords(words) } as const;
    const { exited } = await script.ask(request, { wanted: "allow", timeout }, () => launch(words));
    process.exitCode = await script.working(exited);
  } finally {
    await script.end();
  }
}

export function define(command: Command): void {
  command
    .summary("ask, then run a command")
    .description(`Asks your devices, then runs the command and exits with its status. ${exitStatusHelp}`)
    .usage("[--timeout <time>] -- <command...>")
    .argument("<command...>", "the program and its arguments; they are not passed through a shell")
    .addOption(timeoutOption())
    .passThroughOptions()
    .action(run);
  withExamples(command, {
    "sayso run -- terraform apply -auto-approve": "",
    "sayso run --timeout 10m -- sh -c 'make && make deploy'":
      "several commands; if no answer comes in ten minutes, nothing runs",
  });
}
