// What a screen says of a card's choices. It imports no schema, so the app can draw a card before it loads those.
import type { Card, Choice } from "./card.ts";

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

/** The other waiting cards that a grant on `card` would allow too. */
export function alsoAllowed(card: Card, choice: Choice, waiting: readonly Card[]): Card[] {
  return waiting.filter(
    (other) =>
      choice.alsoAllows?.includes(other.number) ||
      other.allowedByGrants?.some((grant) => grant.card === card.number && grant.choice === choice.id),
  );
}
