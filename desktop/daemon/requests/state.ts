import type { Outcome } from "../../../shared/outcome.ts";
import type { Decision } from "../../../shared/request.ts";
import type { Ending } from "../../../shared/socket.ts";
import type { Rule } from "../../gate/index.ts";
import type { StoredCard } from "../cards/draft.ts";
import type { StoredGrant } from "../grants.ts";
import type { Reason, RenewalCode } from "./reasons.ts";

/**
 * The life of a request. Nothing here reads a clock, a disk or a socket.
 *
 * | state     | event       | next state | outcome of the card                          |
 * |-----------|-------------|------------|----------------------------------------------|
 * | judging   | cardRaised  | waiting    |                                              |
 * | judging   | ended       | closed     |                                              |
 * | waiting   | decided     | decided    | the answer, "released"                       |
 * | decided   | handedOver  | released   |                                              |
 * | with card | decided     | decided    | only a rule or a mode may overrule an answer |
 * | with card | outdated    | judging    | "replaced"                                   |
 * | with card | waiterGone  | abandoned  | "withdrawn", or the answer, "unconfirmed"    |
 * | with card | ended       | closed     | what the adapter saw                         |
 * | abandoned | ended       | closed     | corrected to what the adapter saw            |
 */
export type RequestState =
  /** The gate is judging it, or its card is being made. */
  | { name: "judging"; replaces?: { raisedAt: number; reason: RenewalCode } }
  /** Its card is waiting for an answer. */
  | { name: "waiting"; card: StoredCard }
  /** An answer is stored, and has not been handed to the waiter. */
  | { name: "decided"; card: StoredCard; answer: AcceptedAnswer }
  /** The decision may have reached the agent. */
  | { name: "released"; card: StoredCard; answer: AcceptedAnswer }
  /** The waiter went silent. It may still come back to say how the request ended. */
  | { name: "abandoned"; answer?: AcceptedAnswer }
  | { name: "closed" };

export type RequestEvent =
  | { type: "cardRaised"; card: StoredCard }
  | { type: "decided"; answer: AcceptedAnswer }
  | { type: "handedOver" }
  | { type: "outdated"; reason: RenewalCode }
  | { type: "waiterGone" }
  | { type: "ended"; ending: Ending };

/** The part of an outcome that says what happened. */
export interface OutcomeFacts extends Pick<Outcome, "action" | "by" | "device" | "progress"> {
  reason?: Reason;
}

/** The first answer to a card, from a person, a rule or a grant. */
export interface AcceptedAnswer {
  facts: OutcomeFacts;
  /** A decision that holds a secret is never stored, so it is missing after a restart. */
  decision?: Decision;
  /** The grant or rules to save, once it is known that the agent took no other answer. */
  lasting?: Lasting;
}

export type Lasting =
  /** `also` lists the other waiting cards that the grant may settle. */
  | { type: "grant"; covers: string; grant: StoredGrant; also: number[] }
  | { type: "rules"; covers: string; rules: Rule[] };

export interface Transition {
  state: RequestState;
  /** The card's new outcome, if it has one. */
  facts?: OutcomeFacts;
  /** What to save now, since the agent took its answer. */
  save?: Lasting;
}

export const cardOf = (state: RequestState): StoredCard | undefined => ("card" in state ? state.card : undefined);

/** The answer that the agent may have received. */
function handedOver(state: RequestState): AcceptedAnswer | undefined {
  return state.name === "released" || state.name === "abandoned" ? state.answer : undefined;
}

function withProgress({ facts }: AcceptedAnswer, progress: Outcome["progress"]): OutcomeFacts {
  return facts.progress ? { ...facts, progress } : facts;
}

/** The final outcome. It claims no more than the adapter's report shows. */
function close(answer: AcceptedAnswer | undefined, ending: Ending): Transition {
  const state = { name: "closed" } as const;
  if (ending.type === "withdrawn") {
    return { state, facts: { action: "withdrawn", by: "run", reason: { code: "given", text: ending.reason } } };
  }
  const action = ending.type === "resumed" ? undefined : ending.action;
  if (ending.type === "desk") return { state, facts: { action: action ?? "answered", by: "desk" } };
  if (!answer || (action && action !== answer.facts.action)) {
    return { state, facts: { action: action ?? "answered", by: "unknown" } };
  }
  const facts = withProgress(answer, ending.type === "resumed" ? "resumed" : "unconfirmed");
  return { state, facts, save: answer.lasting };
}

function abandon(answer: AcceptedAnswer | undefined): Transition {
  if (!answer) {
    return { state: { name: "abandoned" }, facts: { action: "withdrawn", by: "run", reason: { code: "waiterGone" } } };
  }
  const reason: Reason | undefined = answer.lasting
    ? { code: "notSaved", text: answer.lasting.covers }
    : answer.facts.reason;
  const state = { name: "abandoned", answer: { ...answer, decision: undefined } } as const;
  return { state, facts: { ...withProgress(answer, "unconfirmed"), reason } };
}

/** What an event does to a request. An event that does not apply to its state gives nothing, and changes nothing. */
export function transition(state: RequestState, event: RequestEvent): Transition | undefined {
  const card = cardOf(state);
  switch (event.type) {
    case "cardRaised":
      return state.name === "judging" ? { state: { name: "waiting", card: event.card } } : undefined;
    case "decided": {
      const { answer } = event;
      const isFromPerson = answer.facts.by === "device" || answer.facts.by === "desk";
      const overrules = !isFromPerson && answer.facts.action !== "allowed";
      if (!card || (state.name !== "waiting" && !overrules)) return undefined;
      return { state: { name: "decided", card, answer }, facts: answer.facts };
    }
    case "handedOver":
      return state.name === "decided" ? { state: { ...state, name: "released" } } : undefined;
    case "outdated": {
      if (!card) return undefined;
      const replaces = { raisedAt: card.content.raisedAt, reason: event.reason };
      return {
        state: { name: "judging", replaces },
        facts: { action: "replaced", by: "run", reason: { code: event.reason } },
      };
    }
    case "waiterGone":
      if (state.name === "judging") return { state: { name: "closed" } };
      return card && abandon(handedOver(state));
    case "ended":
      if (state.name === "judging") return { state: { name: "closed" } };
      return state.name === "closed" ? undefined : close(handedOver(state), event.ending);
  }
}
