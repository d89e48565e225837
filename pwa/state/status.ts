import { choiceNames } from "../../shared/choice-names.ts";
import { answersByCard, type DeviceLink, type QueuedAnswer } from "../../shared/link/device/link.ts";
import { describeOutcome, isAutoDenial, type Outcome } from "../../shared/outcome.ts";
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

const progress: Record<
  NonNullable<Outcome["progress"]>,
  { word: string; tone: CardStatus["tone"]; detail?: string }
> = {
  released: {
    word: "Telling the agent",
    tone: "pending",
    detail: "The desktop has the answer. The run has not gone on yet.",
  },
  resumed: { word: "Resumed", tone: "resumed" },
  unconfirmed: { word: "Unconfirmed", tone: "plain", detail: "The desktop did not see whether the run went on." },
};

/** After a no, "Resumed" would read as if the call had run. */
const progressAfterNo: typeof progress = {
  released: { word: "Telling the agent", tone: "pending" },
  resumed: { word: "Agent told", tone: "plain" },
  unconfirmed: { word: "Unconfirmed", tone: "plain", detail: "The desktop did not see whether the agent got it." },
};

const noes: Outcome["action"][] = ["denied", "rejected", "declined", "cancelled"];

export function outcomeStatus(link: string, outcome: Outcome): CardStatus {
  const seen = outcome.progress && (noes.includes(outcome.action) ? progressAfterNo : progress)[outcome.progress];
  return {
    tone: isAutoDenial(outcome) ? "bad" : (seen?.tone ?? "plain"),
    words: [describeOutcome(outcome, link), ...(seen ? [seen.word] : [])],
    detail: outcome.reason ?? seen?.detail,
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
