import type { DeviceLink } from "../../shared/link/device/link.ts";
import { describeOutcome, isAutoDenial, type Outcome } from "../../shared/outcome.ts";
import { connectionOf, offlineReason } from "./connection.ts";

/** What became of a card, as far as this device knows. */
export interface CardStatus {
  tone: "pending" | "good" | "plain" | "bad";
  /** Short phrases, shown in a row: "Allowed here", "Resumed". */
  words: string[];
  detail?: string;
  line?: string;
}

const progress: Record<
  NonNullable<Outcome["progress"]>,
  { word: string; tone: CardStatus["tone"]; detail?: string }
> = {
  released: { word: "Released", tone: "pending", detail: "The desktop has the answer. The run has not gone on yet." },
  resumed: { word: "Resumed", tone: "good" },
  unconfirmed: { word: "Unconfirmed", tone: "plain", detail: "The desktop did not see whether the run went on." },
};

/** After a no, "Released" or "Resumed" with a tick would read as if the call had run. */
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

function queuedStatus(link: DeviceLink): CardStatus {
  const { name } = link.desktop;
  const reach = connectionOf(link.id);
  if (reach === "online") return { tone: "pending", words: ["Sent"], detail: `Waiting for ${name} to take it.` };
  const next = reach === "noDesktop" ? "Your answer applies when it is back." : "Open Sayso when you are back online.";
  const why = offlineReason(link);
  return { tone: "pending", words: ["Queued"], detail: why ? `${why} ${next}` : "Connecting…" };
}

export function cardStatus(link: DeviceLink, number: number): CardStatus {
  const outcome = link.history.find((settled) => settled.number === number);
  if (outcome) return outcomeStatus(link.id, outcome);
  const queued = link.outbox.find(({ card }) => card === number);
  if (queued) return { ...queuedStatus(link), line: queued.line };
  const refusal = link.refusals.find(({ card }) => card === number);
  if (refusal) return { tone: "bad", words: ["Refused"], detail: refusal.reason, line: refusal.line };
  if (link.status === "removed") return { tone: "bad", words: ["This device was removed"] };
  if (connectionOf(link.id) === "connecting") return { tone: "plain", words: ["Connecting…"] };
  const detail = offlineReason(link) ?? `${link.desktop.name} has sent no more about it.`;
  return { tone: "plain", words: ["No news of this card"], detail };
}
