import { resolve } from "node:path";
import type { Body } from "../../../shared/card.ts";
import type { Mode } from "../../../shared/mode.ts";
import type { Place } from "../../../shared/place.ts";
import type { Prompt } from "../../../shared/request.ts";
import { diffText, disk, stampFiles } from "../../workspace/index.ts";
import { modeAfterPlan } from "../runs/modes.ts";
import { choice, type Draft, type Snapshot } from "./draft.ts";
import { fieldsOf } from "./fields.ts";
import { lineOf } from "./line.ts";

type Plan = Extract<Prompt, { kind: "plan" }>;

/** What a prompt's card depends on, besides the prompt. */
export interface Setting {
  place: Place;
  mode: Mode;
  modeBeforePlan?: Mode;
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

function modeAfter(plan: Plan, { mode, modeBeforePlan, config }: Setting): Mode {
  return modeAfterPlan(mode, plan.before ?? modeBeforePlan, config.planReturns);
}

export function promptTerms(prompt: Prompt, setting: Setting): string {
  if (prompt.kind === "plan") return modeAfter(prompt, setting);
  return prompt.kind === "turn" && setting.mode === "bypassPermissions" ? "bypass" : "";
}

export function promptSnapshot(prompt: Prompt, setting: Setting): Snapshot {
  const files = prompt.kind === "plan" && prompt.path ? stampFiles([prompt.path], setting.place.cwd) : "";
  return { files, deletes: "", terms: promptTerms(prompt, setting) };
}

/** The plan as its file holds it now. A file that is gone leaves the plan as the agent gave it. */
function rereadPlan({ plan, path }: Plan, cwd: string): string {
  return (path ? disk.text(resolve(cwd, path)) : undefined) ?? plan;
}

function draftPlan(prompt: Plan, setting: Setting): Pick<Draft, "body" | "choices" | "mode"> {
  const { plan, fixed } = prompt;
  const mode = modeAfter(prompt, setting);
  const leadsTo = prompt.leadsTo ?? `After you approve, the run goes on in ${mode} mode: ${meanings[mode]}.`;
  const changes = setting.earlierPlan && setting.earlierPlan !== plan ? diffText(setting.earlierPlan, plan) : undefined;
  const kinds = ["approve", ...(fixed ? [] : (["edit"] as const)), "reject", "cancel"] as const;
  return { body: { kind: "plan", plan, changes, leadsTo }, choices: kinds.map(choice), mode };
}

function contentOf(prompt: Prompt, setting: Setting): Pick<Draft, "body" | "choices" | "mode" | "hint"> {
  const sendable = [choice("send"), choice("decline")];
  const notice = (title: string, message: string): Body => ({ kind: "notice", title, message });
  switch (prompt.kind) {
    case "plan":
      return draftPlan(prompt, setting);
    case "question":
      if (new Set(prompt.questions.map(({ id }) => id)).size < prompt.questions.length) {
        throw new Error("Two questions have the same id, so their answers could not be told apart.");
      }
      return { body: { kind: "question", questions: prompt.questions }, choices: sendable };
    case "form": {
      const { server, message } = prompt;
      const form = fieldsOf(prompt.schema);
      if ("fields" in form) return { body: { kind: "form", server, message, fields: form.fields }, choices: sendable };
      const body = notice(`A form from ${server} can be filled in only at the desk`, `${message}\n\n${form.problem}`);
      return { body, choices: [choice("deny")] };
    }
    case "link": {
      const { server, message, url } = prompt;
      return { body: { kind: "link", server, message, url }, choices: [choice("done"), choice("decline")] };
    }
    case "turn": {
      const body: Body = { kind: "turn", message: prompt.message, failure: prompt.failure };
      if (!prompt.replyable) return { body, choices: [choice("dismiss")] };
      if (setting.mode !== "bypassPermissions") return { body, choices: [choice("reply"), choice("dismiss")] };
      return { body, choices: [choice("dismiss")], hint: "A run in bypass mode takes replies only at the desk." };
    }
    case "notice":
      return { body: notice(prompt.title, prompt.message), choices: [choice(prompt.deniable ? "deny" : "dismiss")] };
  }
}

export function draftPrompt(prompt: Prompt, setting: Setting, afresh: boolean): Draft {
  const snapshot = promptSnapshot(prompt, setting);
  const current =
    afresh && prompt.kind === "plan" ? { ...prompt, plan: rereadPlan(prompt, setting.place.cwd) } : prompt;
  return { snapshot, line: lineOf(current, setting.place), ...contentOf(current, setting), flags: [] };
}
