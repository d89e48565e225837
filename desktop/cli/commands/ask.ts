import type { Command } from "commander";
import { SaysoError } from "../../client/error.ts";
import { exitStatusHelp, ScriptRun, timeoutOption } from "../script.ts";
import { printAnswer } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

interface Options {
  option?: string[];
  multi?: boolean;
  secret?: boolean;
  other: boolean;
  timeout?: number;
}

async function ask(words: string[], { option = [], multi, secret, other, timeout }: Options): Promise<void> {
  const text = words.join(" ");
  if (!text.trim()) throw new SaysoError("The question is empty.");
  if (option.some((label) => !label.trim())) throw new SaysoError("An --option is empty.");
  if (multi && option.length === 0) throw new SaysoError("--multi needs options: add --option for each.");
  if (secret && option.length > 0)
    throw new SaysoError("--secret cannot be used with --option, because a secret is always typed.");
  const options = [...new Set(option)].map((label) => ({ label }));
  const question = { id: "answer", text, options, multiple: multi, other, secret };
  const script = new ScriptRun("sayso ask", "Sayso sees only this question.");
  await script
    .ask({ kind: "question", questions: [question] }, { wanted: "answers", timeout }, ({ replies }) => {
      printAnswer(replies.flatMap(({ picked, text }) => (text ? [...picked, text] : picked)).join("\n"));
    })
    .finally(() => script.end());
}

export function define(command: Command): void {
  command
    .summary("ask a question, and print the answer")
    .description(`Asks your devices a question, and prints the answer. ${exitStatusHelp}`)
    .argument("<question...>")
    .option("--option <label>", "an answer to pick; repeat it for each", (label, all: string[] = []) => [...all, label])
    .option("--multi", "allow several options, and print one per line")
    .option("--no-other", "accept only the options, not a typed answer")
    .option("--secret", "mask the answer, and keep it out of the history")
    .addOption(timeoutOption())
    .action(ask);
  withExamples(command, {
    'sayso ask "Where to?" --option staging --option production --no-other': "",
    'sayso ask "Which checks?" --multi --option lint --option tests': "",
    'code=$(sayso ask "One-time password?" --secret) && npm publish --otp "$code"': "",
  });
}
