import { styleText } from "node:util";
import { duration, hasHidden, oneLine, visible } from "../../../shared/text.ts";

/** One style only: given a list, Node 20 respects neither NO_COLOR nor the stream. */
export type Style = Extract<Parameters<typeof styleText>[0], string>;

/** Visible text in a style. Node leaves the style out under NO_COLOR, and when the output is not a terminal. */
export function paint(style: Style, text: string): string {
  return styleText(style, visible(text), { stream: process.stdout });
}

/** Puts text on one line without cutting any of it. */
export function inline(text: string): string {
  return visible(text).replaceAll("\n", " ⏎ ");
}

export function say(text: string): void {
  console.log(visible(text));
}

export function heading(text: string): void {
  console.log(`\n${paint("bold", text)}`);
}

export function printError(text: string): void {
  console.error(visible(text));
}

/** One line of JSON. What a terminal would obey or hide is escaped, which changes nothing for a parser. */
export function printJson(value: unknown): void {
  const escaped = (text: string): string =>
    text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  console.log(JSON.stringify(value).replace(/[^ -~]/gu, (one) => (hasHidden(one) ? escaped(one) : one)));
}

/** A person's answer: exact for a script, and visible on a terminal. */
export function printAnswer(text: string): void {
  process.stdout.write((process.stdout.isTTY ? visible(text) : text) + (text.endsWith("\n") ? "" : "\n"));
}

/** Each cell is cut to one line. The last column is not padded, so put the longest text there. */
export function printTable(titles: string[], rows: string[][]): void {
  const cells = [titles, ...rows].map((row) => row.map((cell, at) => oneLine(cell, at < titles.length - 1 ? 48 : 400)));
  const widths = titles.map((_, at) => cells.reduce((widest, row) => Math.max(widest, row[at]?.length ?? 0), 0));
  const [top = "", ...lines] = cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  console.log([styleText("dim", top, { stream: process.stdout }), ...lines].join("\n"));
}

export function ago(time: number): string {
  const passed = duration(Date.now() - time);
  return passed === "now" ? "just now" : `${passed} ago`;
}

/** Whether there is a person to put a question to. */
export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** A wait that ends sooner than this shows nothing, so quick commands neither flicker nor load the spinner. */
const SPINNER_DELAY_MS = 150;

/** Shows a spinner while `work` is pending, on a terminal only. */
export async function withSpinner<T>(text: string, work: Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work;
  let spinner: Promise<{ stop(): unknown }> | undefined;
  const timer = setTimeout(() => {
    spinner = import("yocto-spinner").then(({ default: create }) =>
      // Its own handler exits at once, so it is only for a command that has nothing to clean up.
      create({ text: oneLine(text), handleSignals: process.listenerCount("SIGINT") === 0 }).start(),
    );
  }, SPINNER_DELAY_MS);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    (await spinner)?.stop();
  }
}
