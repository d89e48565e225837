import type { Command } from "unbash";
import { hasHidden } from "../../../shared/text.ts";
import type { Folders } from "./folders.ts";
import type { Part } from "./part.ts";
import { type Launch, unwrap } from "./unwrap.ts";
import { isOrdinary, keep, setForProgram, type Variables } from "./variables.ts";
import { type LookUp, readAssignment, readWord, type Word } from "./word.ts";

/** What a reading may know of the machine. */
export interface Machine {
  isFolder?: (path: string) => boolean;
  /** The value of `HOME`, `PWD` or a substitution, for a shell that is in `folder`. */
  lookUp?: (name: string, folder?: string) => Word | undefined;
  oldBash?: boolean;
}

/** The state of one reading of a command. */
export interface Reading extends Machine {
  parts: Part[];
  variables: Variables;
  /** It has followed a loop or a variable. */
  isResolved?: boolean;
  /** The index of the last part that downloads. */
  download: number;
  /** How much more text may be read as nested scripts and substitutions. A script is met once for each `eval` around it. */
  budget: number;
}

/** Where a piece of syntax stands in the command. */
export interface Scope {
  reading: Reading;
  source: string;
  depth: number;
  span?: [number, number];
  remote: boolean;
  within: readonly Launch[];
  /** In a pipeline, the index of its first part. */
  pipe?: number;
}

export function partAt(node: { pos: number; end: number }, scope: Scope, folders: Folders, words: Word[] = []): Part {
  const text = scope.source.slice(node.pos, node.end);
  const span = scope.span ?? [node.pos, node.end];
  const { within, remote } = scope;
  const lists = { launches: [], scripts: [], code: [], files: [], values: [], environment: [] };
  const part: Part = { span, text, folders, within, ...lists };
  if (words.length) unwrap(words, remote, part);
  return part;
}

export function addOpaque(node: { pos: number; end: number }, scope: Scope, notLiteral: string, unknown = false): void {
  scope.reading.parts.push({ ...partAt(node, scope, ["."]), notLiteral, unknown });
  scope.reading.variables.isTrusted = false;
}

export function valuesIn({ reading, remote }: Scope, folders: Folders): LookUp {
  return (name) => {
    if (remote || !reading.variables.isTrusted) return undefined;
    const value = reading.variables.get(name) ?? reading.lookUp?.(name, folders?.length === 1 ? folders[0] : undefined);
    reading.isResolved ||= !!value;
    return value;
  };
}

/** A simple command's part, with its words and its assignments. */
export function readSimple(node: Command, scope: Scope, folders: Folders): Part {
  const { reading } = scope;
  const lookUp = valuesIn(scope, folders);
  const written = node.name ? [node.name, ...node.args] : [];
  const words = written.flatMap((word) =>
    word.type === "Word" ? readWord(word, lookUp) : readAssignment(word, lookUp),
  );
  const part = partAt(node, scope, folders, words);
  const isPlainExport =
    node.name?.text === "export" &&
    node.args.length > 0 &&
    node.args.every((each) => each.type === "Assignment" && isOrdinary(each, lookUp));
  if (isPlainExport) Object.assign(part, { notLiteral: undefined, grantOnly: "exports a variable" });

  // Whatever `echo` is given, it only prints it.
  const isPrinted = ({ computed, spreads }: Word): boolean => node.name?.text === "echo" && !!computed && !spreads;
  const hasBraces = written.some(
    (word) => word.type === "Word" && word.parts?.some(({ type }) => type === "BraceExpansion"),
  );
  if (words.some((word) => !word.known && !isPrinted(word)) || hasBraces) part.notLiteral ??= "has an expansion";
  if (words.some(({ text }) => hasHidden(text))) part.notLiteral ??= "has an invisible character";
  if (!folders) part.notLiteral ??= "runs in a folder that cannot be known";
  if (!words.length && (node.redirects.length || !node.prefix.length)) part.notLiteral ??= "runs no program";
  reading.isResolved ||= !words.length || words.some(isPrinted);

  for (const piece of node.prefix) {
    if (piece.type !== "Assignment") continue;
    if (words.length) setForProgram(part, piece, lookUp);
    else keep(part, piece, reading.variables, lookUp);
  }
  for (const piece of node.args) if (piece.type === "Assignment") keep(part, piece, reading.variables, lookUp);
  return part;
}
