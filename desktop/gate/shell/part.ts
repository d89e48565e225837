import type { Redirection } from "unbash";
import { harmlessDevices, type Use } from "../programs/files.ts";
import * as tables from "../programs/plain.ts";
import type { Folders } from "./folders.ts";
import { anyPattern } from "./pattern.ts";
import type { Launch, Unwrapped } from "./unwrap.ts";
import { knownWord, readWord, textsOf, type VariableLookup, type Word } from "./word.ts";

const takesData = anyPattern(tables.takeData);

/** One simple command, or a piece of shell that does something without one. */
export interface Part extends Unwrapped {
  /** Its position in the command. A part of a nested script has the span of the part that runs the script. */
  span: [number, number];
  text: string;
  folders: Folders;
  /** The launches that run the script that it is in. */
  within: readonly Launch[];
  /** The files that the shell itself opens or lists for it. */
  files: { word: Word; use: Use }[];
  /** Each `NAME=value` before its program, except the harmless ones. */
  environment: string[];
  /** The values of the variables that it sets. */
  values: Word[];
  /** The text on its input, where the command itself gives it. */
  input?: Word;
  /** Its input comes from a pipe. */
  isPiped?: boolean;
  /** It is plain only because loops, variables or answers to prompts were resolved. A version 1 grant does not cover it. */
  neededResolving?: boolean;
  /** A download is piped or substituted into it. */
  fedByDownload?: boolean;
}

export function redirect(part: Part, redirection: Redirection, lookUp: VariableLookup): void {
  if (redirection.descriptor?.type === "FileDescriptorVariable") part.notPlain ??= "sets a variable";
  // Shells differ on which of two inputs wins, and one on another descriptor can be moved onto the first.
  const isOnlyInput = !part.input && !redirection.descriptor;
  if (redirection.operator[0] === "<") part.input = { text: part.input?.text ?? "", known: false };
  if (redirection.type === "HereDoc") {
    const { body, delimiter, closing } = redirection;
    // Shells disagree about a backslash at the end of a line in an unquoted document, and so about where it ends.
    const known = !!closing && (!!delimiter?.quoted || !/[$`\\]/.test(body.text));
    part.input = { text: body.text, known: known && isOnlyInput };
    if (!known) part.notPlain ??= "has a here-document that the shell expands";
    return;
  }
  const [word = knownWord("")] = redirection.target ? readWord(redirection.target, lookUp) : [];
  if (redirection.type === "HereString") {
    part.input = { text: word.text, known: word.known && isOnlyInput };
    if (!word.known) part.notPlain ??= "has an expansion";
    return;
  }
  const written = redirection.target?.text ?? "";
  if (harmlessDevices.test(written) || (redirection.operator.endsWith("&") && /^[012-]$/.test(written))) return;
  const writes = redirection.operator.includes(">");
  part.files.push({ word, use: writes ? "writes" : "reads" });
  const reason = writes ? "redirects to a file" : "redirects from a file";
  // In zsh, `>!` and `>&` are operators of their own, and a brace or a glob makes several files.
  const isOneFile = word.known && !word.glob && !/^!|\{.*,/.test(written) && !redirection.operator.endsWith("&");
  if (isOneFile) part.grantOnly ??= reason;
  else part.notPlain ??= reason;
}

/** Text on a program's input is code, unless the program is known to take data or the text only answers prompts, like `yes`. */
export function classifyInput(part: Part): void {
  const last = part.launches.at(-1);
  if (!part.input || /^\w*\s*$/.test(part.input.text) || (last && takesData(last))) return;
  part.neededResolving = /^([yn]\s+)+$/.test(part.input.text);
  if (part.neededResolving) return;
  part.runsInput ??= "code";
  part.notPlain ??= "is given input that may be code";
}

/** What `echo` or `cat <<EOF` sends down a pipe. */
export function outputOf(part: Part): Word | undefined {
  const { input, notPlain, grantOnly } = part;
  const [launch] = ownLaunches(part);
  if (launch?.program === "cat" && launch.words.length === 1) return input;
  // Any other program may pass its input on, changed or not.
  if (launch?.program !== "echo" && launch?.program !== "printf") return input && { text: input.text, known: false };
  const words = textsOf(launch.words.slice(1));
  const text = words.join(" ").replace(/^(-[neE]+ |-- )+/, "");
  return {
    text: text.replaceAll("\\n", "\n"),
    known: launch.allKnown && !notPlain && !grantOnly && !/[\\%]/.test(text),
  };
}

/** All the code in other languages that a part is given to run. */
export function inlineCode({ code, runsInput, input }: Part): string {
  return [...code, ...(runsInput === "code" && input ? [input] : [])].map(({ text }) => text).join("\n");
}

/** A part's launches without the wrappers before them that change nothing, such as `timeout 60`. */
export function ownLaunches({ launches }: Part): Launch[] {
  const first = launches.findIndex(
    ({ wrapper, words, program }) => !wrapper?.transparent || words[0]?.text !== program,
  );
  return first < 0 ? launches : launches.slice(first);
}
