/**
 * Characters that draw nothing, look like a plain space, or change how their neighbours are drawn. Tab and line feed
 * are not among them.
 */
const unseen = /[^\P{Cc}\t\n]|[^\P{Z} ]|[\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800]/u;

/** The selector that makes ⚠ an emoji, and the joiner inside one, are drawn as part of it. */
const endsInEmoji =
  /(?<=\p{ExtPict}\uFE0F)|(?<=[#*\d]\uFE0F)(?=\u20E3)|(?<=\p{ExtPict}(?:\uFE0F|\p{EMod})?\u200D)(?=\p{ExtPict})/u;

const hidden = new RegExp(`(?:${unseen.source})(?!${endsInEmoji.source})`, "u");

/** Longer than any indentation or paragraph break: enough to push what follows out of sight. */
const longBlank = /[ \t]{33,}|\n(?:[ \t]{0,32}\n){4,}/u;

const hiddenOrBlank = new RegExp(`(${hidden.source}|${longBlank.source})`, "u");

export function hasHidden(text: string): boolean {
  return hidden.test(text);
}

/** A piece of text. If it would be invisible, `mark` is a label to draw in its place, such as "U+202E". */
export interface Segment {
  text: string;
  mark?: string;
}

function markFor(text: string): string {
  if (text.startsWith("\n")) return `${text.split("\n").length - 2} blank lines`;
  if (/^[ \t]/.test(text)) return `${text.length} spaces`;
  return `U+${text.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

export function segments(text: string): Segment[] {
  return text
    .split(hiddenOrBlank)
    .map((part, index) => (index % 2 ? { text: part, mark: markFor(part) } : { text: part }))
    .filter((segment) => segment.text);
}

/** Text that is safe in a terminal or a notification, with all that was hidden spelled out. */
export function visible(text: string): string {
  return segments(text)
    .map(({ text, mark }) => (!mark ? text : text.startsWith("\n") ? `\n‹${mark}›\n` : `‹${mark}›`))
    .join("");
}

/** Visible text on one line, cut to `length` with an ellipsis. */
export function oneLine(text: string, length = 160): string {
  if (text.length <= length && /^[!-~]+( [!-~]+)*$/.test(text)) return text;
  const start = text.trim().slice(0, length * 8);
  const characters = [...visible(start).replaceAll("\t", " ").replaceAll("\n", " ⏎ ")];
  const whole = characters.length <= length && start.length === text.trim().length;
  return whole ? characters.join("") : `${characters.slice(0, length - 1).join("")}…`;
}

/** A whole number, as "1,234". `toLocaleString` would load 7 MiB of locale data into the daemon. */
export function grouped(count: number): string {
  return `${count}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** How long something has lasted: "now", "4 min", "3 h", "2 days". */
export function duration(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : counted(Math.floor(minutes / (24 * 60)), "day");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The first line of some Markdown, without a heading's marks or those around bold words and code. */
export function firstLine(text: string): string {
  const line = /\S.*/.exec(text)?.[0].slice(0, 2000) ?? "";
  return line.replace(/^#+\s+/, "").replace(/`([^`]+)`|(?<!\S)\*\*(\p{L}[^*/]*)\*\*(?![^\s.,:;!?])/gu, "$1$2");
}

const inQuotes = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** One argument for a POSIX shell. To zsh, `=name` is the path of a program. */
export function quoteWord(word: string): string {
  return /^(?!=)[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : inQuotes(word);
}

/** In a program's place, a shell would read these as its own syntax. */
const shellSyntax = /=|^(case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)$/;

/** The line that a POSIX shell would read as exactly these words. */
export function quoteWords(words: readonly string[]): string {
  return words.map((word, at) => (at === 0 && shellSyntax.test(word) ? inQuotes(word) : quoteWord(word))).join(" ");
}
