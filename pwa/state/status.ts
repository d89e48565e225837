import { choiceNames } from "../../shared/choice-names.ts";
import { answersByCard, type DeviceLink, type QueuedAnswer } from "../../shared/link/device/link.ts";
import { describeOutcome, describeProgress, isAutoDenial, isNo, type Outcome } from "../../shared/outcome.ts";
import { counted } from "../../shared/text.ts";
import { connectionOf, offlineReason } from "./connection.ts";

/** What became of a card, as far as this device knows. */
export interface CardStatus {
  /** None is green: that the agent went on says nothing of how its call ended. */
  tone: "pending" | "resumed" | "plain" | "bad";
  /** Short phrases, shown in a row: "Allowed here", "Resumed". */
  words: string[];
  detail?: string;
  line?: string;
}

function toneOf(outcome: Outcome): CardStatus["tone"] {
  if (isAutoDenial(outcome)) return "bad";
  if (outcome.progress === "released") return "pending";
  return outcome.progress === "resumed" && !isNo(outcome) ? "resumed" : "plain";
}

const progressDetails: Partial<Record<NonNullable<Outcome["progress"]>, string>> = {
  released: "The desktop has the answer. The agent has not taken it yet.",
  unconfirmed: "The desktop did not see whether the agent got the answer.",
};

export function outcomeStatus(link: string, outcome: Outcome): CardStatus {
  return {
    tone: toneOf(outcome),
    words: [describeOutcome(outcome, link), describeProgress(outcome) ?? []].flat(),
    detail: outcome.reason ?? (outcome.progress && progressDetails[outcome.progress]),
    line: outcome.line,
  };
}

/** An answer is Sent only once the relay has stored it, and stays Queued while its desktop is known to be away. */
function queuedStatus(link: DeviceLink, { choice, line, also, sent, problem }: QueuedAnswer): CardStatus {
  const connection = connectionOf(link.id);
  const isSent = sent && connection !== "noDesktop" && connection !== "noKeys";
  const whenSent = connection === "noDesktop" ? "Your answer applies when it is back." : undefined;
  const whenUnsent = {
    connecting: "Connecting…",
    online: "Sending…",
    noDesktop: "Sending to its relay…",
    noRelay: "Your answer goes out when it is back, if this app is open.",
    noNetwork: "Open Sayso when you are back online.",
    noKeys: undefined,
  }[connection];
  const sentences = [
    also?.length && `It also allows ${counted(also.length, "other card")}.`,
    offlineReason(link),
    problem ?? (isSent ? `Waiting for ${link.desktop.name} to take it.` : sent ? whenSent : whenUnsent),
  ];
  return {
    tone: problem ? "bad" : "pending",
    words: [isSent ? "Sent" : "Queued", choiceNames[choice]],
    detail: sentences.filter(Boolean).join(" "),
    line,
  };
}

export function cardStatus(link: DeviceLink, number: number): CardStatus {
  const outcome = link.history.find((settled) => settled.number === number);
  if (outcome) return outcomeStatus(link.id, outcome);
  const queued = answersByCard(link).get(number);
  if (queued) return queuedStatus(link, queued);
  const refusal = link.refusals.find(({ card }) => card === number);
  if (refusal) return { tone: "bad", words: ["Refused"], detail: refusal.reason, line: refusal.line };
  if (link.status === "removed") return { tone: "bad", words: ["This device was removed"] };
  if (connectionOf(link.id) === "connecting") return { tone: "plain", words: ["Connecting…"] };
  const detail = offlineReason(link) ?? `${link.desktop.name} has sent no more about it.`;
  return { tone: "plain", words: ["No news of this card"], detail };
}
