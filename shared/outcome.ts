import * as v from "valibot";
import { limits } from "./limits.ts";
import type { Decision } from "./request.ts";

/** What became of a request: one line of the history. */
export const Outcome = v.object({
  /** The card's number. A call that was decided with no card has one too. */
  number: v.number(),
  at: v.number(),
  run: v.string(),
  /** Lines that version 1 stored have no agent or title. */
  agent: v.optional(v.string()),
  title: v.optional(v.string()),
  project: v.string(),
  /** The kind `turn` and the action `replied` are only in lines that version 1 stored. */
  kind: v.picklist(["command", "edit", "tool", "plan", "question", "form", "link", "turn", "notice"]),
  line: v.string(),
  action: v.picklist([
    "allowed",
    "denied",
    "approved",
    "rejected",
    "cancelled",
    "answered",
    "declined",
    "replied",
    "dismissed",
    "withdrawn",
    "replaced",
  ]),
  /** `unknown` is for an agent that does not say whose answer it took; `run` is the agent or its program. */
  by: v.picklist(["device", "desk", "rule", "grant", "mode", "guardrail", "run", "unknown"]),
  device: v.optional(v.object({ link: v.string(), name: v.string() })),
  /**
   * For an answer that Sayso carried: `released` until the agent is seen to take it, then `resumed`, or `unconfirmed`
   * when that will never be known.
   */
  progress: v.optional(v.picklist(["released", "resumed", "unconfirmed"])),
  reason: v.optional(v.string()),
});
export type Outcome = v.InferOutput<typeof Outcome>;

/** The action that each decision stands for. */
export const actions: Record<Decision["kind"], Outcome["action"]> = {
  allow: "allowed",
  deny: "denied",
  approve: "approved",
  reject: "rejected",
  cancel: "cancelled",
  answers: "answered",
  accept: "answered",
  decline: "declined",
  dismiss: "dismissed",
  none: "withdrawn",
};

const noes: Outcome["action"][] = ["denied", "rejected", "declined", "cancelled"];

export const isNo = ({ action }: Outcome): boolean => noes.includes(action);

/** How far an answer has got. After a no, "Resumed" would read as if the call had run. */
export function describeProgress(outcome: Outcome): string | undefined {
  const resumed = isNo(outcome) ? "Agent told" : "Resumed";
  return outcome.progress && { released: "Telling the agent", resumed, unconfirmed: "Unconfirmed" }[outcome.progress];
}

export function isAutoDenial({ action, by }: Pick<Outcome, "action" | "by">): boolean {
  return action === "denied" && (by === "rule" || by === "mode" || by === "guardrail");
}

/** Those of these outcomes, the newest first, that a device keeps. */
export function keptOnDevice(outcomes: Outcome[]): Outcome[] {
  const room = { autoDenials: limits.deviceAutoDenials as number, others: limits.deviceHistory as number };
  return outcomes.filter((outcome) => room[isAutoDenial(outcome) ? "autoDenials" : "others"]-- > 0);
}

/** Why a device's answer is not the one in this outcome. It follows "Your answer". */
export const whyNotApplied = ({ action }: Outcome): string =>
  action === "replaced" ? "was not applied" : "came too late";

/** The action and who decided it: "Allowed here", "Denied at the desk". A device passes its own `link`. */
export function describeOutcome(outcome: Pick<Outcome, "action" | "by" | "device">, link?: string): string {
  const action = outcome.action.charAt(0).toUpperCase() + outcome.action.slice(1);
  switch (outcome.by) {
    case "device":
      return outcome.device?.link === link ? `${action} here` : `${action} on ${outcome.device?.name}`;
    case "desk":
      return outcome.action === "answered" ? "Answered at the desk" : `Answered at the desk · ${outcome.action}`;
    case "rule":
    case "grant":
    case "mode":
    case "guardrail":
      return `${isAutoDenial(outcome) ? "Auto-denied" : action} by ${outcome.by === "mode" ? "the run's" : "a"} ${outcome.by}`;
    case "unknown":
      return `${action} (the agent does not say by whom)`;
    case "run":
      return action;
  }
}
