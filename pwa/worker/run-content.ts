import type { GivenOrder } from "../../shared/link/device/link.ts";
import type { Headline } from "../../shared/link/push.ts";
import { counted, oneLine } from "../../shared/text.ts";
import type { EndedTurn } from "../push/displayed.ts";
import { type Content, desktopIn, mayStartWork, type Recipient, summaryLine, titled } from "./content.ts";

// What notifications say of runs whose turn has ended, and of replies to them.

const HIDDEN = "An agent has ended its turn.";

/** A run has one notification at a time. */
function aboutRun({ link }: Recipient, turn: EndedTurn, order?: string): Pick<Content, "tag" | "subject"> {
  return { tag: `${link.id}/run/${turn.id}`, subject: { kind: "run", link: link.id, turn, order } };
}

export function forTurn(recipient: Recipient, { title, place, line }: Headline, turn: EndedTurn): Content {
  return {
    ...aboutRun(recipient, turn),
    title: titled(recipient, title, place),
    body: recipient.settings.hideDetails ? HIDDEN : line,
    buttons: turn.takesReply && mayStartWork(recipient) ? ["reply"] : [],
  };
}

export function forTurns(recipient: Recipient, headlines: Headline[], count: number): Content {
  const { link, settings } = recipient;
  const more = count > headlines.length ? [`and ${count - headlines.length} more`] : [];
  return {
    title: titled(recipient, `${counted(count, "turn")} ended`),
    body: settings.hideDetails ? HIDDEN : [...headlines.map(summaryLine), ...more].join("\n"),
    tag: `${link.id}/runs`,
    subject: { kind: "run", link: link.id },
  };
}

type Reply = Pick<GivenOrder, "state" | "text" | "reason" | "sent" | "problem"> & { id?: string };

function replyWords(recipient: Recipient, { state, reason, sent, problem }: Reply): [string, string] {
  const name = desktopIn(recipient);
  const why = reason && !recipient.settings.hideDetails ? oneLine(reason) : "Open Sayso to see why.";
  if (state === "refused") return ["Not delivered", `Your message was not delivered. ${why}`];
  if (state === "unconfirmed") return ["Unconfirmed", `Your message may not have reached the agent. ${why}`];
  if (state !== "sending") return ["Queued", `Your message is on ${name}, and the agent does not have it yet.`];
  if (sent) return ["Sent", `Your message is at the relay, and ${name} has not taken it yet.`];
  return ["Not sent yet", `Your message is queued on this device. ${problem ?? "The relay cannot be reached."}`];
}

/** For a typed reply that the agent is not known to have. One that has failed makes a sound. */
export function forReply(recipient: Recipient, turn: EndedTurn, reply: Reply): Content {
  const [title, status] = replyWords(recipient, reply);
  const hasFailed = reply.state === "refused" || reply.state === "unconfirmed";
  return {
    ...aboutRun(recipient, turn, hasFailed ? undefined : reply.id),
    title: titled(recipient, title),
    body: recipient.settings.hideDetails ? status : `${status}\n${reply.text}`,
    isQuiet: !hasFailed,
  };
}
