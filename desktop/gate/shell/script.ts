import { type AndOr, type Command, type For, forEachChild, type Pipeline, parse, type SyntaxNode } from "unbash";
import { limits } from "../../../shared/limits.ts";
import { hasHidden } from "../../../shared/text.ts";
import * as tables from "../programs/plain.ts";
import { changeFolder, type Flow, type Folders, foldersAfter, unchanged, union } from "./folders.ts";
import { classifyInput, outputOf, type Part, redirect } from "./part.ts";
import { addOpaque, type HostInfo, type ParseState, type Position, partAt, readSimple, valuesIn } from "./state.ts";
import { Variables } from "./variables.ts";
import { escapesOldBash, quotedDocument, readWord, type Word } from "./word.ts";

const MAX_SCRIPT_DEPTH = 8;
const MAX_LOOP_WORDS = 32;
const MAX_OPEN_SUBSTITUTIONS = 200;
const MAX_DOCUMENTS_IN_A_LINE = 2000;

const constructs: Partial<Record<SyntaxNode["type"], string>> = {
  Function: "defines a function",
  For: "is a loop",
  ArithmeticFor: "is a loop",
  While: "is a loop",
  Select: "is a loop",
  Case: "is a case statement",
  Coproc: "starts a coprocess",
  TestCommand: "is a [[ ]] test",
  ArithmeticCommand: "is arithmetic",
};

function visitCommand(node: Command, position: Position, folders: Folders, piped?: Word): Flow {
  const { state } = position;
  const first = position.pipe ?? state.parts.length;
  // Shells differ on which words of a command see its own assignments, and on how long those last.
  const assignments = [...node.prefix, ...node.args].filter((piece) => piece.type === "Assignment");
  for (const { name } of assignments) state.variables.forget(name);
  if (assignments.slice(1).some(({ text }) => text.includes("$"))) state.variables.isTrusted = false;
  // A word of one piece holds no substitution.
  forEachChild(node, (child) => {
    if (child.type !== "Word" || child.parts) visit(child, { ...position, pipe: first }, folders);
  });

  const part = readSimple(node, position, folders);
  part.input = piped;
  for (const redirection of node.redirects) redirect(part, redirection, valuesIn(position, folders));
  classifyInput(part);
  part.fedByDownload = state.download >= first;
  if (part.launches.some(({ program }) => tables.downloaders.has(program))) state.download = state.parts.length;
  state.parts.push(part);
  if (part.notPlain || part.launches[0]?.program === "source") state.variables.isTrusted = false;

  if (part.runsInput === "shell") {
    part.scripts.push({ script: part.input ?? { text: "", known: false }, remote: position.remote });
  }
  for (const { script, remote } of part.scripts) {
    part.unknown ||= !script.known;
    const within = [...position.within, ...part.launches];
    const inner = { state, source: script.text, depth: position.depth + 1, span: part.span, remote, within };
    readScript(script.text, inner, folders);
  }

  const flow = flowAfter(part, state);
  // Dash, which is `sh` on Debian, reads `a &>log b` as `a &` and then `>log b`: `b` runs, from where the list began.
  const split = node.redirects.find((each) => each.type === "Redirect" && each.operator[0] === "&");
  if (split && [node.name, ...node.args].some((word) => word && word.pos > split.pos)) {
    part.notPlain ??= "has words after &>, which shells read differently";
    part.unknown = true;
  }
  return split ? unchanged(union(foldersAfter(flow), ["."])) : flow;
}

function flowAfter({ launches, folders }: Part, { isFolder }: ParseState): Flow {
  const move = launches.find(({ program }) => tables.folderChangers.has(program));
  if (!move) return unchanged(folders);
  // `popd`, `cd -P`, `cd a b`, `./cd` and `env cd` each go somewhere else than a plain `cd`, or nowhere.
  const isPlain = move === launches[0] && /^(cd|pushd)$/.test(move.words[0]?.text ?? "");
  const [, target, extra] = move.words;
  return isPlain && !extra && !move.options.length ? changeFolder(folders, target, isFolder) : unchanged(undefined);
}

function visitAndOr({ commands, operators }: AndOr, position: Position, folders: Folders): Flow {
  const { variables } = position.state;
  const [first, ...others] = commands;
  let flow = first ? visit(first, position, folders) : unchanged(folders);
  const step = (command: SyntaxNode, onFailure: boolean): void => {
    const from = onFailure ? flow.failed : flow.passed;
    // A branch that we expect never to run is still judged, from where the list began.
    const next = visit(command, position, from?.length === 0 ? folders : from);
    if (from?.length === 0) return;
    flow = onFailure
      ? { passed: union(flow.passed, next.passed), failed: next.failed }
      : { passed: next.passed, failed: union(flow.failed, next.failed) };
  };
  // Up to the first `||`, a command runs only if all before it have run.
  const chained = operators.includes("||") ? operators.indexOf("||") : others.length;
  variables.conditionally(() => {
    for (const command of others.slice(0, chained)) step(command, false);
  });
  for (const [index, command] of others.entries()) {
    if (index >= chained) variables.conditionally(() => step(command, operators[index] === "||"));
  }
  return flow;
}

function visitPipeline(node: Pipeline, position: Position, folders: Folders): Flow {
  const { state } = position;
  const { parts } = state;
  state.neededResolving ||= node.prefixes.some(({ type }) => type === "Time");
  const inPipe = { ...position, pipe: position.pipe ?? parts.length };
  let last: Flow | undefined;
  let piped: Word | undefined;
  for (const [index, command] of node.commands.entries()) {
    const first = parts.length;
    last = state.variables.conditionally(() =>
      command.type === "Command" ? visitCommand(command, inPipe, folders, piped) : visit(command, inPipe, folders),
    );
    const only = command.type === "Command" && parts.length === first + 1 ? parts[first] : undefined;
    if (only) only.isPiped = index > 0;
    piped = only && outputOf(only);
  }
  // Zsh runs the last command of a pipeline in the shell itself, and bash does not.
  return unchanged(last ? union(folders, foldersAfter(last)) : folders);
}

function visitInTurn(node: SyntaxNode, position: Position, folders: Folders): Flow {
  let flow = unchanged(folders);
  forEachChild(node, (child) => {
    flow = visit(child, position, foldersAfter(flow));
  });
  return flow;
}

/** Which branch runs, or how often, cannot be known. So if any of them moves, where each runs is unknown too. */
function visitBranches(branches: (() => Flow)[], { state }: Position, folders: Folders): Flow {
  const first = state.parts.length;
  const flows = branches.map((branch) => state.variables.conditionally(branch));
  if (flows.every((flow) => foldersAfter(flow) === folders)) return unchanged(folders);
  for (const part of state.parts.slice(first)) {
    part.notPlain ??= "runs in a folder that cannot be known";
    part.folders = undefined;
  }
  return unchanged(undefined);
}

function visitChildren(node: SyntaxNode, position: Position, folders: Folders): Flow {
  const construct = constructs[node.type];
  if (construct) addOpaque(node, position, construct);
  const branches: (() => Flow)[] = [];
  forEachChild(node, (child) => void branches.push(() => visit(child, position, folders)));
  return visitBranches(branches, position, folders);
}

/** Reads a loop's body once for each of its words, where those can be followed. */
function visitFor(node: For, position: Position, folders: Folders): Flow {
  const { state } = position;
  const name = node.name.text;
  const words = node.wordlist?.flatMap((word) => readWord(word, valuesIn(position, folders))) ?? [];
  // A word that stands for several gets two turns, so that the second sees what the first has changed.
  const turns = words.flatMap((word) => (word.known && !word.glob ? word : [word, word]));
  const cost = turns.length * (node.body.end - node.body.pos);
  const isFollowed = words.length > 0 && words.every(({ known, computed }) => known || computed);
  if (!isFollowed || words.length > MAX_LOOP_WORDS || cost > state.budget || tables.specialVariables.test(name)) {
    return visitChildren(node, position, folders);
  }
  state.budget -= cost;
  state.neededResolving = true;
  for (const word of node.wordlist ?? []) visit(word, position, folders);
  const files = words.filter(({ glob }) => glob).map((word) => ({ word, use: "names" as const }));
  if (files.length) state.parts.push({ ...partAt({ pos: node.pos, end: node.body.pos }, position, folders), files });
  const turn = (word: Word) => (): Flow => {
    state.variables.set(name, word);
    return visit(node.body, position, folders);
  };
  return visitBranches(turns.map(turn), position, folders);
}

function visit(node: SyntaxNode, position: Position, folders: Folders): Flow {
  switch (node.type) {
    case "Command":
      return visitCommand(node, position, folders);
    case "AndOr":
      return visitAndOr(node, position, folders);
    case "Pipeline":
      return visitPipeline(node, position, folders);
    case "For":
      return visitFor(node, position, folders);
    case "Statement":
      if (!node.background) return visit(node.command, position, folders);
      position.state.variables.conditionally(() => visit(node.command, position, folders));
      return unchanged(folders);
    case "CompoundList":
    case "BraceGroup":
      return visitInTurn(node, position, folders);
    case "Script": {
      const whole = position.span ?? [node.pos, node.end];
      const inner = node.source === undefined ? position : { ...position, source: node.source, span: whole };
      if ("errors" in node && node.errors?.length) addOpaque(node, position, "does not parse", true);
      return visitInTurn(node, inner, folders);
    }
    case "Redirected": {
      const part = partAt(node, position, folders);
      for (const redirection of node.redirects) {
        redirect(part, redirection, valuesIn(position, folders));
        visit(redirection, position, folders);
      }
      classifyInput(part);
      if (part.notPlain || part.grantOnly) position.state.parts.push(part);
      if (part.notPlain) position.state.variables.isTrusted = false;
      // If a redirection fails, the command does not run.
      const flow = position.state.variables.conditionally(() => visit(node.command, position, folders));
      return unchanged(union(folders, foldersAfter(flow)));
    }
    case "DoubleQuoted":
      for (const child of node.parts) {
        const document = child.type === "CommandExpansion" ? quotedDocument(child.text) : undefined;
        if (document === undefined) visit(child, position, folders);
        else if (position.state.oldBash && escapesOldBash(document)) {
          addOpaque(child, position, "has a here-document that bash 3 would end early");
        }
      }
      return unchanged(folders);
    case "Subshell":
    case "CommandExpansion":
    case "ProcessSubstitution":
      // The parser reads a substitution's text again at each level.
      position.state.budget -= node.end - node.pos;
      if (position.depth >= MAX_SCRIPT_DEPTH || position.state.budget < 0)
        addOpaque(node, position, "is nested too deeply", true);
      else
        position.state.variables.conditionally(() =>
          visitInTurn(node, { ...position, depth: position.depth + 1 }, folders),
        );
      return unchanged(folders);
    default:
      return visitChildren(node, position, folders);
  }
}

/** The parser is slow on a long run of open substitutions or here-documents, so a rough count comes first. */
function isTooNested(source: string): boolean {
  let substitutions = 0;
  let documents = 0;
  for (const [token] of source.matchAll(/[$<>]\(|\)|<<(?!\()|\n/g)) {
    if (token === "\n") documents = 0;
    else if (token === ")") substitutions = Math.max(substitutions - 1, 0);
    else if (token.endsWith("(")) substitutions++;
    else documents++;
    if (substitutions > MAX_OPEN_SUBSTITUTIONS || documents > MAX_DOCUMENTS_IN_A_LINE) return true;
  }
  return false;
}

function readScript(source: string, position: Position, folders: Folders): void {
  position.state.budget -= source.length;
  if (position.depth <= MAX_SCRIPT_DEPTH && position.state.budget >= 0 && !isTooNested(source))
    visit(parse(source), position, folders);
  else addOpaque({ pos: 0, end: source.length }, position, "is nested too deeply", true);
}

/** It counts by hand, since Claude Code's mod has no `Buffer`. */
export function isTooLong(command: string): boolean {
  if (command.length * 3 <= limits.commandBytes) return false;
  let bytes = 0;
  for (let index = 0; index < command.length && bytes <= limits.commandBytes; index++) {
    const unit = command.charCodeAt(index);
    bytes += unit < 0x80 ? 1 : unit < 0x800 || (unit >= 0xd800 && unit < 0xe000) ? 2 : 3;
  }
  return bytes > limits.commandBytes;
}

/** Every part of a command, in the order in which they would run. There is always at least one. */
export function readCommand(command: string, foreignShell = false, host: HostInfo = {}): Part[] {
  const state: ParseState = {
    parts: [],
    variables: new Variables(),
    download: -1,
    budget: 3 * command.length + 8000,
    ...host,
  };
  const position: Position = { state, source: command, depth: 0, remote: false, within: [] };
  const { parts } = state;
  const markWhole = (reason: string, unknown: boolean): void =>
    addOpaque({ pos: 0, end: command.length }, position, reason, unknown);
  if (isTooLong(command)) {
    markWhole("is over the limit of 100 KB", true);
    return parts;
  }
  try {
    readScript(command, position, ["."]);
  } catch (error) {
    // Deep nesting overflows the stack. The rules still apply to the parts that were read.
    if (!(error instanceof RangeError)) throw error;
    markWhole("cannot be read", true);
  }
  if (foreignShell) markWhole("is not for a POSIX shell", true);
  if (hasHidden(command)) markWhole("has an invisible character", false);
  // Bash runs a substitution in an array's index, and in a prompt string, even from inside quotes.
  if (parts.some(({ notPlain }) => notPlain) && /\w\[(\$\(|`)|@P\}/.test(command))
    markWhole("can run quoted text", true);
  // Shells join continued lines before they look for `$(` or `&&`, and the parser does not always.
  if (/[$<>(]\\\n|[&|;](\\\n)+[&|;]|\S(\\\n)+[<>(]/.test(command))
    markWhole("has a line break inside an operator", true);
  if (command.endsWith("\\") && !command.endsWith("\\\\"))
    markWhole("ends in a backslash, which shells read differently", false);
  if (!parts.length) markWhole("runs no program", false);
  for (const part of parts) part.neededResolving ||= state.neededResolving;
  return parts;
}
