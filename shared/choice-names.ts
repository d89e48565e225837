import type { Choice } from "./card.ts";

/** Each choice as its button names it. */
export const choiceNames: Record<Choice["kind"], string> = {
  allow: "Allow once",
  grant: "Allow more",
  deny: "Deny",
  denyAndStop: "Deny and stop",
  denyAlways: "Always deny",
  approve: "Approve",
  edit: "Approve with edits",
  reject: "Reject",
  cancel: "Cancel",
  send: "Answer",
  done: "Done",
  decline: "Decline",
  dismiss: "Dismiss",
};
