import type { Command } from "unbash";
import { hasHidden } from "../../../shared/text.ts";
import type { Folders } from "./folders.ts";
import type { Part } from "./part.ts";
import { type Launch, unwrap } from "./unwrap.ts";
import { isOrdinary, setForProgram, setInShell, type Variables } from "./variables.ts";
import { readAssignment, readWord, type VariableLookup, type Word } from "./word.ts";

/** What the parser may know of the machine. */
export interface HostInfo {
  isFolder?: (path: string) => boolean;
  /** The value of `HOME`, `PWD` or a substitution, for a shell that is in `folder`. */
  lookUp?: (name: string, folder?: string) => Word | undefined;
  oldBash?: boolean;
}

/** What has been found so far in one command. */
export interface ParseState extends HostInfo {
  parts: Part[];
  variables: Variables;
  /** A loop or a variable has been resolved: see `Part`. */
  neededResolving?: boolean;
  /** The index of the last part that downloads. */
  download: number;
  /** How much more text may be read as nested scripts and substitutions. A script is met once for each `eval` around it. */
  budget: number;
}

/** The position of a piece of syntax in the command. */
export interface Position {
  state: ParseState;
  source: string;
  depth: number;
  span?: [number, number];
  remote: boolean;
  within: readonly Launch[];
  /** In a pipeline, the index of its first part. */
  pipe?: number;
}

export function partAt(
  node: { pos: number; end: number },
  position: Position,
  folders: Folders,
  words: Word[] = [],
): Part {
  const text = position.source.slice(node.pos, node.end);
  const span = position.span ?? [node.pos, node.end];
  const { within, remote } = position;
  const lists = { launches: [], scripts: [], code: [], files: [], values: [], environment: [] };
  const part: Part = { span, text, folders, within, ...lists };
  if (words.length) unwrap(words, remote, part);
  return part;
}

export function addOpaque(
  node: { pos: number; end: number },
  position: Position,
  notPlain: string,
  unknown = false,
): void {
  position.state.parts.push({ ...partAt(node, position, ["."]), notPlain, unknown });
  position.state.variables.isTrusted = false;
}

export function valuesIn({ state, remote }: Position, folders: Folders): VariableLookup {
  return (name) => {
    if (remote || !state.variables.isTrusted) return undefined;
    const value = state.variables.get(name) ?? state.lookUp?.(name, folders?.length === 1 ? folders[0] : undefined);
    state.neededResolving ||= !!value;
    return value;
  };
}

/** A simple command's part, with its words and its assignments. */
export function readSimple(node: Command, position: Position, folders: Folders): Part {
  const { state } = position;
  const lookUp = valuesIn(position, folders);
  const written = node.name ? [node.name, ...node.args] : [];
  const words = written.flatMap((word) =>
    word.type === "Word" ? readWord(word, lookUp) : readAssignment(word, lookUp),
  );
  const part = partAt(node, position, folders, words);
  const isPlainExport =
    node.name?.text === "export" &&
    node.args.length > 0 &&
    node.args.every((each) => each.type === "Assignment" && isOrdinary(each, lookUp));
  if (isPlainExport) Object.assign(part, { notPlain: undefined, grantOnly: "exports a variable" });

  // Whatever `echo` is given, it only prints it.
  const isPrinted = ({ computed, maySplit }: Word): boolean => node.name?.text === "echo" && !!computed && !maySplit;
  const hasBraces = written.some(
    (word) => word.type === "Word" && word.parts?.some(({ type }) => type === "BraceExpansion"),
  );
  if (words.some((word) => !word.known && !isPrinted(word)) || hasBraces) part.notPlain ??= "has an expansion";
  if (words.some(({ text }) => hasHidden(text))) part.notPlain ??= "has an invisible character";
  if (!folders) part.notPlain ??= "runs in a folder that cannot be known";
  if (!words.length && (node.redirects.length || !node.prefix.length)) part.notPlain ??= "runs no program";
  state.neededResolving ||= !words.length || words.some(isPrinted);

  for (const piece of node.prefix) {
    if (piece.type !== "Assignment") continue;
    if (words.length) setForProgram(part, piece, lookUp);
    else setInShell(part, piece, state.variables, lookUp);
  }
  for (const piece of node.args) if (piece.type === "Assignment") setInShell(part, piece, state.variables, lookUp);
  return part;
}
