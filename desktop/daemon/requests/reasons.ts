import type { StaleCode } from "../cards/draft.ts";

/** Why a fresh card replaces an earlier one. */
export type RenewalCode = StaleCode | "allowanceRemoved" | "secretLost" | "restored" | "deviceRemoved";

const sentences: Record<RenewalCode | "waiterGone" | "tooManyCards" | "alreadySettled", string> = {
  fileChanged: "The file changed while the last card was out, so that card no longer holds.",
  planChanged: "The plan changed while the last card was out, so that card no longer holds.",
  risksChanged: "The run's mode or the call's risks changed while the last card was out.",
  deletesChanged: "The files that this deletes changed while the last card was out, and may go on changing.",
  consequencesChanged: "What this command would do changed while the last card was out. Its files may go on changing.",
  allowanceRemoved: "The rule or grant that allowed this call has been removed.",
  restored: "Sayso's state was restored from a backup, so answers to the last card no longer count.",
  deviceRemoved: "The device that answered the last card has been removed.",
  secretLost: "Sayso restarted before it had handed the secret over, and it stores none. Send it again.",
  waiterGone: "The run stopped waiting.",
  tooManyCards: "Sayso is at its limit of 1,000 waiting cards. Answer some of them, or answer this one at the desk.",
  alreadySettled: "This request has already been settled.",
};

const prefixes = {
  /** Words from the gate, an adapter or a person. */
  given: "",
  grantSaved: "From now on: ",
  rulesSaved: "Always denied from now on: ",
  makerRemoved: "The device has been removed, so this was not saved: ",
  rulesFailed: "The rule was not saved. ",
  notSaved: "The agent was not seen to take this answer, so this was not saved: ",
};

/** Why something happened to a request. The daemon branches on codes, and people read `sentenceFor` them. */
export type Reason = { code: keyof typeof sentences } | { code: keyof typeof prefixes; text: string };

export function sentenceFor(reason: Reason): string {
  return "text" in reason ? prefixes[reason.code] + reason.text : sentences[reason.code];
}
