import type { StaleCode } from "../cards/draft.ts";

/** Why a fresh card replaces an earlier one. */
export type RenewalCode = StaleCode | "allowanceRemoved" | "secretLost" | "restored" | "deviceRemoved";

const sentences: Record<RenewalCode | "waiterGone" | "tooManyCards" | "alreadySettled", string> = {
  fileChanged: "The file changed after the earlier card was made.",
  planChanged: "The plan changed after the earlier card was made.",
  risksChanged: "The run's mode or this call's risks changed after the earlier card was made.",
  deletesChanged: "The files that this deletes changed after the earlier card was made. They may still be changing.",
  consequencesChanged: "What this command would do changed after the earlier card was made. It may change again.",
  allowanceRemoved: "The rule or grant that allowed this call has been removed.",
  restored: "Sayso was restored from a backup, so answers to the earlier card no longer count.",
  deviceRemoved: "The device that answered the earlier card has been removed.",
  secretLost: "Sayso restarted before the agent got your secret answer, and it never stores one. Send it again.",
  waiterGone: "The run stopped waiting.",
  tooManyCards: "Sayso is at its limit of 1,000 waiting cards. Answer some of them, or answer this one at the desk.",
  alreadySettled: "This request has already been answered or withdrawn.",
};

const prefixes = {
  /** Words from the gate, an adapter or a person. */
  given: "",
  grantSaved: "Saved as a grant: ",
  rulesSaved: "Always denied from now on: ",
  makerRemoved: "The device has been removed, so its grant was not saved: ",
  rulesFailed: "The rule was not saved. ",
  notSaved: "The agent never confirmed this answer, so the grant or rule was not saved: ",
};

/** Why something happened to a request. The daemon branches on codes, and people read `sentenceFor` them. */
export type Reason = { code: keyof typeof sentences } | { code: keyof typeof prefixes; text: string };

export function sentenceFor(reason: Reason): string {
  return "text" in reason ? prefixes[reason.code] + reason.text : sentences[reason.code];
}
