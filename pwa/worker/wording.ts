import type { Card } from "../../shared/card.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { type Headline, type Push, plainWords } from "../../shared/link/push.ts";
import { describeOutcome } from "../../shared/outcome.ts";
import { counted, oneLine } from "../../shared/text.ts";
import type { PushSettings } from "../push/settings.ts";
import { type Subject, waitingCount } from "../push/tray.ts";

/** About what a phone's banner shows above its buttons: two lines. */
const WHOLE_LENGTH = 80;
/** Words of printable ASCII, one space apart. Anything else may be drawn wide, run together or not at all. */
const PLAIN = /^[!-~]+( [!-~]+)*$/;

export type Button = "allow" | "deny";

/** All that one notification shows. A later one with the same tag takes its place. */
export interface Wording {
  title: string;
  body: string;
  tag: string;
  subject: Subject;
  buttons?: Button[];
  isQuiet?: boolean;
}

/** Whom a notification is for. */
export interface Reader {
  link: DeviceLink;
  settings: PushSettings;
  hasOtherDesktops: boolean;
}

const cardTag = ({ link }: Reader, number: number): string => `${link.id}/${number}`;

function titled({ link, settings, hasOtherDesktops }: Reader, ...parts: (string | undefined)[]): string {
  if (settings.hideDetails) return plainWords.title;
  return [...parts, hasOtherDesktops && oneLine(link.desktop.name, 40)].filter(Boolean).join(" · ");
}

function wholeLines({ body }: Card): string[] | undefined {
  if (body.kind === "command" && body.arguments.length === 0) return [body.command, `in ${body.folder}`];
  if (body.kind !== "tool") return undefined;
  const tool = body.server ? `${body.tool} of ${body.server}` : body.tool;
  return [tool, ...(body.url ? [body.url] : []), ...body.arguments.map(({ name, value }) => `${name}: ${value}`)];
}

/** The whole request as a notification's body, if it may be allowed from there. */
export function allowableText({ link, settings }: Reader, card: Card): string | undefined {
  if (!settings.allowFromNotification || settings.hideDetails || link.desktop.passkey) return undefined;
  if (card.flags.length > 0 || card.leavesSandbox || card.renewed) return undefined;
  if (!card.choices.some(({ kind }) => kind === "allow")) return undefined;
  const lines = wholeLines(card);
  if (!lines || lines.length > 2 || !lines.every((line) => PLAIN.test(line))) return undefined;
  const text = lines.join("\n");
  return text.length <= WHOLE_LENGTH ? text : undefined;
}

/** `card` is given once the device holds it. */
export function forCard(reader: Reader, { reason }: Push, headline: Headline, card?: Card): Wording {
  const { link, settings } = reader;
  const { number, place, line, flags, deniable } = headline;
  const whole = card && allowableText(reader, card);
  // The flags come first, where a long line cannot push them out of sight.
  const details = whole ?? (flags ? `⚠ ${flags}\n${line}` : line);
  const buttons: Button[] = deniable && link.desktop.may !== "view" ? ["deny"] : [];
  return {
    title: titled(reader, reason === "reminder" ? "Still waiting" : undefined, place),
    body: settings.hideDetails ? plainWords.body : details,
    tag: cardTag(reader, number),
    subject: { kind: "card", link: link.id, number },
    buttons: whole ? [...buttons, "allow"] : buttons,
  };
}

/** `headlines` are those of the push's that are still open. */
export function forCards(reader: Reader, headlines: Headline[]): Wording {
  const { link, settings } = reader;
  const count = waitingCount(link);
  const waiting = `${counted(count, "request")} waiting`;
  const lines = headlines.map(({ place, line, flags }) => `${flags && "⚠ "}${place}: ${line}`);
  if (lines.length > 0 && count > lines.length) lines.push(`and ${count - lines.length} more`);
  return {
    title: titled(reader, waiting),
    body: settings.hideDetails ? waiting : lines.join("\n") || plainWords.body,
    tag: `${link.id}/cards`,
    subject: { kind: "cards", link: link.id, through: link.syncState.open.at(-1)?.[1] ?? 0 },
  };
}

/** For a card that turns out to be settled, or for a burst of them. */
export function forSettled(reader: Reader, number?: number): Wording {
  const { link, settings } = reader;
  const outcome = settings.hideDetails ? undefined : link.history.find((settled) => settled.number === number);
  return {
    title: titled(reader, outcome ? oneLine(describeOutcome(outcome, link.id)) : "No longer waiting"),
    body: outcome ? oneLine(outcome.line) : "This was settled before you got to it.",
    tag: number === undefined ? `${link.id}/cards` : cardTag(reader, number),
    subject: { kind: "news", link: link.id, number },
    isQuiet: true,
  };
}

/** For a card that was answered from its notification, and is still open. */
export function forUnsettled(reader: Reader, number: number, body: string): Wording {
  const subject = { kind: "card", link: reader.link.id, number } as const;
  return { title: titled(reader, "Still waiting"), body, tag: cardTag(reader, number), subject, isQuiet: true };
}

export function forTest({ link, settings }: Reader): Wording {
  const from = settings.hideDetails ? "" : ` from ${oneLine(link.desktop.name, 40)}`;
  const body = `Notifications${from} reach this device.`;
  return { title: "Sayso test", body, tag: `${link.id}/test`, subject: { kind: "news" } };
}

/** For a push that does not open. Nothing in it is shown, since anyone could have written it. */
export const forUnknown: Wording = {
  title: plainWords.title,
  body: "Open Sayso to see whether an agent is waiting.",
  tag: "unknown",
  subject: { kind: "news" },
};
