import { resolve } from "node:path";
import type { Body } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import { isLooser, type Mode } from "../../../shared/mode.ts";
import type { Place } from "../../../shared/place.ts";
import { withDistinctLabels } from "../../../shared/question.ts";
import type { Prompt } from "../../../shared/request.ts";
import { diffText, stampFiles, type WorkspaceDisk } from "../../workspace/index.ts";
import { modeAfterPlan } from "../runs/modes.ts";
import { choice, type Draft, type Snapshot } from "./draft.ts";
import { fieldsOf } from "./fields.ts";
import { lineOf } from "./line.ts";

type Plan = Extract<Prompt, { kind: "plan" }>;
type Content = Pick<Draft, "body" | "choices" | "mode">;

/** What a prompt's card depends on, besides the prompt. */
interface PromptContext {
  place: Place;
  mode: Mode;
  modeBeforePlan?: Mode;
  modeBeforePlanOrder?: Mode;
  config: { planReturns: boolean };
  earlierPlan?: string;
}

const meanings: Record<Mode, string> = {
  plan: "it can still only read",
  dontAsk: "whatever would ask is denied",
  default: "edits and commands still ask",
  acceptEdits: "edits go through, and commands still ask",
  auto: "edits and ordinary commands go through",
  bypassPermissions: "nothing asks",
};

function modeAfter(plan: Plan, { mode, modeBeforePlan, modeBeforePlanOrder: earlier, config }: PromptContext): Mode {
  // A device must not loosen a run by switching it to plan mode and approving the plan.
  if (earlier && mode === "plan") return isLooser(earlier, "default") ? "default" : earlier;
  return modeAfterPlan(mode, plan.before ?? modeBeforePlan, config.planReturns);
}

export function promptTerms(prompt: Prompt, context: PromptContext): string {
  return prompt.kind === "plan" ? modeAfter(prompt, context) : "";
}

export function promptSnapshot(disk: WorkspaceDisk, prompt: Prompt, context: PromptContext): Snapshot {
  const files = prompt.kind === "plan" && prompt.path ? stampFiles([prompt.path], context.place.cwd, disk) : "";
  return { files, deletes: "", terms: promptTerms(prompt, context) };
}

const notice = (title: string, message: string): Body => ({ kind: "notice", title, message });

/** A card that replaces another shows the plan as its file holds it now. With no file, it shows the agent's text. */
function planContent(disk: WorkspaceDisk, prompt: Plan, context: PromptContext, isRenewal: boolean): Content {
  const path = isRenewal && prompt.path && resolve(context.place.cwd, prompt.path);
  const plan = path && disk.kind(path) ? disk.text(path) : prompt.plan;
  if (plan === undefined) {
    const message = `${path} is no longer a text file that can be read, so its plan cannot be approved here.`;
    return { body: notice("The plan's file cannot be read", message), choices: [choice("deny")] };
  }
  const { earlierPlan } = context;
  const mode = modeAfter(prompt, context);
  const leadsTo = prompt.leadsTo ?? `After you approve, the run goes on in ${mode} mode: ${meanings[mode]}.`;
  // The diff is left out if the card could not hold both it and the plan.
  const limit = { maxSize: limits.frameBytes / 2 - plan.length, budget: disk.budget };
  const changes = earlierPlan && earlierPlan !== plan ? diffText(earlierPlan, plan, limit) : undefined;
  const kinds = ["approve", ...(prompt.fixed ? [] : (["edit"] as const)), "reject", "cancel"] as const;
  return { body: { kind: "plan", plan, changes, leadsTo }, choices: kinds.map(choice), mode };
}

function contentOf(prompt: Exclude<Prompt, Plan>): Content {
  const sendable = [choice("send"), choice("decline")];
  switch (prompt.kind) {
    case "question":
      if (new Set(prompt.questions.map(({ id }) => id)).size < prompt.questions.length) {
        throw new Error("Two questions have the same id, so their answers could not be told apart.");
      }
      return { body: { kind: "question", questions: prompt.questions.map(withDistinctLabels) }, choices: sendable };
    case "form": {
      const { server, message, schema } = prompt;
      const form = fieldsOf(schema);
      if ("fields" in form)
        return { body: { kind: "form", server, message, fields: form.fields, schema }, choices: sendable };
      const body = notice(`A form from ${server} can be filled in only at the desk`, `${message}\n\n${form.problem}`);
      return { body, choices: [choice("deny")] };
    }
    case "link": {
      const { server, message, url } = prompt;
      return { body: { kind: "link", server, message, url }, choices: [choice("done"), choice("decline")] };
    }
    case "notice":
      return { body: notice(prompt.title, prompt.message), choices: [choice(prompt.deniable ? "deny" : "dismiss")] };
  }
}

export function draftPrompt(disk: WorkspaceDisk, prompt: Prompt, context: PromptContext, isRenewal: boolean): Draft {
  const snapshot = promptSnapshot(disk, prompt, context);
  const content = prompt.kind === "plan" ? planContent(disk, prompt, context, isRenewal) : contentOf(prompt);
  const line = lineOf(content.body.kind === "plan" ? { kind: "plan", plan: content.body.plan } : prompt, context.place);
  return { snapshot, line, ...content, flags: [] };
}
