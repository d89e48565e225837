import type { Card } from "../../shared/card.ts";
import type { Consequence } from "../../shared/changes.ts";
import type { DeviceLink, LateAnswer, QueuedAnswer } from "../../shared/link/device/link.ts";
import { genericNotification, type Headline, type Push } from "../../shared/link/push.ts";
import { describeOutcome, whyNotApplied } from "../../shared/outcome.ts";
import { counted, oneLine } from "../../shared/text.ts";
import { type Subject, waitingCount } from "../push/displayed.ts";
import type { PushSettings } from "../push/subscription.ts";

/** About what a phone's banner shows above its buttons: two lines. */
const BANNER_LENGTH = 80;
/** Words of printable ASCII, one space apart. Anything else may be drawn wide, run together or not at all. */
const PLAIN = /^[!-~]+( [!-~]+)*$/;

const NOT_TAKEN = "Your answer was not taken. Open Sayso to answer.";

export type Button = "allow" | "deny" | "reply";

const answerName = (choice: QueuedAnswer["choice"]): string =>
  choice.startsWith("deny") ? "Deny" : choice === "allow" || choice === "grant" ? "Allow" : "answer";

/** All that one notification shows. A later one with the same tag takes its place. */
export interface Content {
  title: string;
  body: string;
  tag: string;
  subject: Subject;
  buttons?: Button[];
  isQuiet?: boolean;
}

/** The pairing and the settings that a notification is written for. */
export interface Recipient {
  link: DeviceLink;
  settings: PushSettings;
  /** The desktop's name, as the app shows it. */
  desktop: string;
  hasOtherDesktops: boolean;
}

const cardTag = ({ link }: Recipient, number: number): string => `${link.id}/${number}`;

export function titled({ desktop, settings, hasOtherDesktops }: Recipient, ...parts: (string | undefined)[]): string {
  if (settings.hideDetails) return genericNotification.title;
  return [...parts, hasOtherDesktops && oneLine(desktop, 48)].filter(Boolean).join(" · ");
}

/** For the middle of a sentence. */
export const desktopIn = ({ desktop, settings }: Recipient): string =>
  settings.hideDetails ? "the desktop" : oneLine(desktop, 48);

function requestLines({ body }: Card): string[] | undefined {
  if (body.kind === "command" && body.arguments.length === 0) return [body.command, `in ${body.folder}`];
  if (body.kind !== "tool") return undefined;
  const tool = body.server ? `${body.tool} of ${body.server}` : body.tool;
  return [tool, ...(body.url ? [body.url] : []), ...body.arguments.map(({ name, value }) => `${name}: ${value}`)];
}

/** Whether a notification's button may make an agent start work. Such a button cannot ask for a passkey. */
export function mayStartWork({ link: { desktop }, settings }: Recipient): boolean {
  return settings.allowFromNotification && !settings.hideDetails && !desktop.passkey && desktop.may !== "view";
}

/** A script that is as it was committed, and raises no flag, adds nothing that a person must read. */
const isUnchangedScript = ({ script, uncommitted, warnings }: Consequence): boolean =>
  script !== undefined && !uncommitted && !warnings;

/** The whole request as a notification's body, if it may be allowed from there. */
export function allowableText(recipient: Recipient, card: Card): string | undefined {
  if (!mayStartWork(recipient) || card.flags.length > 0 || card.leavesSandbox || card.renewed) return undefined;
  if (card.consequences && !card.consequences.every(isUnchangedScript)) return undefined;
  if (!card.choices.some(({ kind }) => kind === "allow")) return undefined;
  const lines = requestLines(card);
  if (!lines || lines.length > 2 || !lines.every((line) => PLAIN.test(line))) return undefined;
  const text = lines.join("\n");
  return text.length <= BANNER_LENGTH ? text : undefined;
}

/** `card` is given once the device holds it. */
export function forCard(recipient: Recipient, { reason }: Push, headline: Headline, card?: Card): Content {
  const { link, settings } = recipient;
  const { number, title, place, line, flags, deniable } = headline;
  const allowable = card && allowableText(recipient, card);
  // The flags come first, where a long line cannot push them out of sight.
  const details = allowable ?? (flags ? `⚠ ${flags}\n${line}` : line);
  const buttons: Button[] = deniable && link.desktop.may !== "view" ? ["deny"] : [];
  return {
    title: titled(recipient, reason === "reminder" ? "Still waiting" : undefined, title, place),
    body: settings.hideDetails ? genericNotification.body : details,
    tag: cardTag(recipient, number),
    subject: { kind: "card", link: link.id, number },
    buttons: allowable ? [...buttons, "allow"] : buttons,
  };
}

/** One line of a notification about several cards or turns. */
export const summaryLine = ({ title, place, line, flags }: Headline): string =>
  `${flags && "⚠ "}${title ? oneLine(title, 40) : place}: ${line}`;

/** `headlines` name the push's cards that are still open, and its ended turns. */
export function forCards(recipient: Recipient, headlines: Headline[]): Content {
  const { link, settings } = recipient;
  const count = waitingCount(link);
  const waiting = `${counted(count, "request")} waiting`;
  const lines = headlines.filter(({ run }) => !run).map(summaryLine);
  if (lines.length > 0 && count > lines.length) lines.push(`and ${count - lines.length} more`);
  lines.push(...headlines.filter(({ run }) => run).map(summaryLine));
  return {
    title: titled(recipient, waiting),
    body: settings.hideDetails ? waiting : lines.join("\n") || genericNotification.body,
    tag: `${link.id}/cards`,
    subject: { kind: "cards", link: link.id, through: link.syncState.open.at(-1)?.[1] ?? 0 },
  };
}

/** For a card that turns out to be settled, or for a burst of them. */
export function forSettled(recipient: Recipient, number?: number): Content {
  const { link, settings } = recipient;
  const outcome = settings.hideDetails ? undefined : link.history.find((settled) => settled.number === number);
  return {
    title: titled(recipient, outcome ? oneLine(describeOutcome(outcome, link.id)) : "No longer waiting"),
    body: outcome ? oneLine(outcome.line) : "This was settled before you got to it.",
    tag: number === undefined ? `${link.id}/cards` : cardTag(recipient, number),
    subject: { kind: "info", link: link.id, number },
    isQuiet: true,
  };
}

/** For a card that was answered on this device, and is still open. */
function forOpen(recipient: Recipient, number: number, title: string, body: string): Content {
  const subject = { kind: "card", link: recipient.link.id, number } as const;
  return { title: titled(recipient, title), body, tag: cardTag(recipient, number), subject };
}

/** For a button press that gave no answer, or whose answer the desktop refused. */
export function forUnanswered(recipient: Recipient, number: number, reason: string): Content {
  return forOpen(recipient, number, "Still waiting", recipient.settings.hideDetails ? NOT_TAKEN : oneLine(reason));
}

/** For an answer with no outcome yet. It names the end that is missing: the relay, or the desktop behind it. */
export function forQueued(
  recipient: Recipient,
  number: number,
  { choice, line, sent, problem }: QueuedAnswer,
): Content {
  const yours = `Your ${answerName(choice)}`;
  const status = sent
    ? `${yours} is at the relay, and ${desktopIn(recipient)} has not taken it yet.`
    : `${yours} is queued on this device. ${problem ?? "The relay cannot be reached."}`;
  const body = recipient.settings.hideDetails ? status : `${status}\n${oneLine(line)}`;
  return { ...forOpen(recipient, number, sent ? "Sent" : "Not sent yet", body), isQuiet: true };
}

/** For an answer that was not applied. It makes a sound, since a call that the person denied may have run. */
export function forLate(recipient: Recipient, { card, choice, outcome }: Omit<LateAnswer, "line">): Content {
  const { link, settings } = recipient;
  const late = `Your ${answerName(choice)} ${whyNotApplied(outcome)}`;
  const details = `${oneLine(describeOutcome(outcome, link.id))}\n${oneLine(outcome.line)}`;
  return {
    title: titled(recipient, late),
    body: settings.hideDetails ? `${late}.` : details,
    tag: cardTag(recipient, card),
    subject: { kind: "late", link: link.id, number: card },
  };
}

export function forTest({ link, desktop, settings }: Recipient): Content {
  const from = settings.hideDetails ? "" : ` from ${oneLine(desktop, 48)}`;
  const body = `Notifications${from} reach this device.`;
  return { title: "Sayso test", body, tag: `${link.id}/test`, subject: { kind: "info" } };
}

export function forMoved({ link, desktop, settings }: Recipient): Content {
  const body = `${settings.hideDetails ? "A desktop" : oneLine(desktop, 48)} has a new address, and this app has followed it.`;
  return { title: genericNotification.title, body, tag: `${link.id}/moved`, subject: { kind: "info" }, isQuiet: true };
}

/** For a push that does not open. Nothing in it is shown, since anyone could have written it. */
export const forUnknown: Content = {
  title: genericNotification.title,
  body: "Open Sayso to see whether an agent is waiting.",
  tag: "unknown",
  subject: { kind: "info" },
};

/** For a button press after this device was removed or unpaired. */
export const forUnpaired: Content = {
  ...forUnknown,
  body: "Nothing was sent. This device is no longer paired with that desktop.",
};
