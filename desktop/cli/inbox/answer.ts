import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Answer } from "../../../shared/answer.ts";
import type { Card, Choice } from "../../../shared/card.ts";
import { choiceNames } from "../../../shared/choice-names.ts";
import type { Reply } from "../../../shared/question.ts";
import { quoteWords } from "../../../shared/text.ts";
import { say } from "../terminal/output.ts";
import { askText, confirm, type MenuItem, pick } from "../terminal/prompts.ts";
import { fillIn, replyTo } from "./values.ts";

/** The plan as the user's editor saved it, or nothing if the editor failed. */
function editPlan(plan: string): string | undefined {
  const isWindows = process.platform === "win32";
  // The variable is a line of shell, such as "code --wait".
  const editor = process.env.VISUAL || process.env.EDITOR || (isWindows ? "notepad" : "vi");
  const folder = mkdtempSync(join(tmpdir(), "sayso-"));
  const path = join(folder, "plan.md");
  try {
    writeFileSync(path, plan);
    const line = `${editor} ${isWindows ? `"${path}"` : quoteWords([path])}`;
    const { status } = spawnSync(line, { shell: true, stdio: "inherit" });
    return status === 0 ? new TextDecoder().decode(readFileSync(path)) : undefined;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** At the desk, a grant's scope follows its label, and Edit opens an editor first. */
const labels = { ...choiceNames, grant: "Allow", edit: "Edit" };

function menuItemFor(choice: Choice): MenuItem<Choice> {
  const { kind, scope, covers } = choice;
  const duration = kind !== "grant" ? "" : scope === "always" ? " always, in this project" : " for this session";
  return { value: choice, label: `${labels[kind]}${duration}${covers ? `: ${covers}` : ""}` };
}

/** Asks for the text or values that go with a choice. Resolves to undefined if the person backs out. */
async function askForDetails(
  { body }: Card,
  choice: Choice,
  signal: AbortSignal,
): Promise<Omit<Answer, "choice"> | undefined> {
  const optional = async (message: string): Promise<{ text?: string }> => ({
    text: (await askText(message, { signal })).trim() || undefined,
  });
  switch (choice.kind) {
    case "deny":
    case "denyAndStop":
    case "denyAlways":
      return optional("A reason, for the agent (optional):");
    case "reject":
      return optional("What should change? (optional)");
    case "edit": {
      const text = body.kind === "plan" ? editPlan(body.plan) : undefined;
      if (text?.trim())
        return (await confirm("Approve the plan as you saved it?", true, signal)) ? { text } : undefined;
      return void say("The editor failed, or saved an empty plan. To use another editor, set VISUAL or EDITOR.");
    }
    case "send": {
      if (body.kind === "form") return { entries: await fillIn(body, signal) };
      const replies: Reply[] = [];
      for (const question of body.kind === "question" ? body.questions : []) {
        replies.push(await replyTo(question, signal));
      }
      return { replies };
    }
    default:
      return {};
  }
}

/** Resolves to nothing if the person leaves the card. That is where the cursor starts, so a stray Enter allows nothing. */
export async function chooseAnswer(card: Card, signal: AbortSignal): Promise<Answer | undefined> {
  const items: MenuItem<Choice | null>[] = [
    { value: null, label: "Leave it waiting" },
    ...card.choices.map(menuItemFor),
  ];
  for (;;) {
    const choice = await pick("Your answer", items, { signal });
    if (!choice) return undefined;
    const details = await askForDetails(card, choice, signal);
    if (details) return { choice: choice.id, ...details };
  }
}
