import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { SaysoError } from "../../client/error.ts";
import { exitStatusHelp, ScriptRun, timeoutOption } from "../script.ts";
import { printAnswer } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

async function readPlan(path: string | undefined): Promise<string> {
  const name = path ?? "Standard input";
  const bytes = await buffer(path ? createReadStream(path) : process.stdin).catch((error: NodeJS.ErrnoException) => {
    const causes: Record<string, string> = { ENOENT: "there is no such file", EISDIR: "it is a folder" };
    throw new SaysoError(`${name} cannot be read: ${causes[error.code ?? ""] ?? error.message}.`);
  });
  if (!isUtf8(bytes) || bytes.includes(0)) throw new SaysoError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  const plan = new TextDecoder().decode(bytes);
  if (!plan.trim()) throw new SaysoError(`${name} is empty, so there is no plan to approve.`);
  return plan;
}

async function propose(file: string, { timeout }: { timeout?: number }): Promise<void> {
  const path = file === "-" ? undefined : resolve(file);
  const leadsTo = "After you approve, the script continues with this plan.";
  const request = { kind: "plan", plan: await readPlan(path), path, leadsTo } as const;
  const script = new ScriptRun("sayso plan", "Sayso sees only this plan, not what is done with it.");
  await script
    .ask(request, { wanted: "approve", timeout }, ({ plan }) => printAnswer(plan))
    .finally(() => script.end());
}

export function define(command: Command): void {
  command
    .summary("ask for approval of a plan, and print the approved text")
    .description(`Shows a plan on your devices, and prints it, with your edits, once you approve. ${exitStatusHelp}`)
    .argument("<file>", "the plan, in Markdown; - is standard input")
    .addOption(timeoutOption())
    .action(propose);
  withExamples(command, {
    "sayso plan migration.md > approved.md": "",
    "git log --format='- %s' v1.2.. | sayso plan -": "",
  });
}
