import { type AndOr, type Command, forEachChild, type Pipeline, parse, type SyntaxNode } from "unbash";
import { limits } from "../../../shared/limits.ts";
import { hasHidden } from "../../../shared/text.ts";
import * as literal from "../programs/literal.ts";
import { afterwards, changeFolder, either, type Flow, type Folders, staying } from "./folders.ts";
import { assign, classifyInput, outputOf, type Part, redirect } from "./part.ts";
import { type Launch, unwrap } from "./unwrap.ts";
import { escapesOldBash, quotedDocument, readAssignment, readWord, type Word } from "./word.ts";

const DEEPEST_SCRIPT = 8;
const MOST_OPEN_SUBSTITUTIONS = 200;
const MOST_DOCUMENTS_IN_A_LINE = 2000;

/** What a reading may know of the machine. */
interface Machine {
  isFolder?: (path: string) => boolean;
  oldBash?: boolean;
}

interface Reading extends Machine {
  parts: Part[];
  /** The index of the last part that downloads. */
  download: number;
  /** How much more text may be read as nested scripts and substitutions. A script is met once for each `eval` around it. */
  budget: number;
}

interface Scope {
  reading: Reading;
  source: string;
  depth: number;
  span?: [number, number];
  remote: boolean;
  within: readonly Launch[];
  /** In a pipeline, the index of its first part. */
  pipe?: number;
}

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

function partAt(node: { pos: number; end: number }, scope: Scope, folders: Folders, words: Word[] = []): Part {
  const text = scope.source.slice(node.pos, node.end);
  const span = scope.span ?? [node.pos, node.end];
  const { within, remote } = scope;
  const part: Part = { span, text, folders, within, launches: [], scripts: [], code: [], files: [], values: [] };
  if (words.length) unwrap(words, remote, part);
  return part;
}

function addOpaque(node: { pos: number; end: number }, scope: Scope, notLiteral: string, unknown = false): void {
  scope.reading.parts.push({ ...partAt(node, scope, ["."]), notLiteral, unknown });
}

function visitCommand(node: Command, scope: Scope, folders: Folders, piped?: Word): Flow {
  const { reading } = scope;
  const first = scope.pipe ?? reading.parts.length;
  // A word of one piece holds no substitution.
  forEachChild(node, (child) => {
    if (child.type !== "Word" || child.parts) visit(child, { ...scope, pipe: first }, folders);
  });

  const { name, args } = node;
  const written = name ? [name, ...args] : [];
  const words: Word[] = [];
  for (const word of written) words.push(...(word.type === "Word" ? readWord(word) : [readAssignment(word)]));
  const part = partAt(node, scope, folders, words);
  const expands = (word: (typeof written)[number]): boolean =>
    word.type === "Word" && !!word.parts?.some(({ type }) => type === "BraceExpansion");
  if (words.some(({ known }) => !known) || written.some(expands)) part.notLiteral ??= "has an expansion";
  if (words.some(({ text }) => hasHidden(text))) part.notLiteral ??= "has an invisible character";
  if (!part.folders) part.notLiteral ??= "runs in a folder that cannot be known";
  if (!words.length) part.notLiteral ??= "runs no program";
  part.input = piped;
  for (const redirection of node.redirects) redirect(part, redirection);
  for (const piece of [...node.prefix, ...args]) if (piece.type === "Assignment") assign(part, piece);
  classifyInput(part);
  part.fedByDownload = reading.download >= first;
  if (part.launches.some(({ program }) => literal.downloaders.has(program))) reading.download = reading.parts.length;
  reading.parts.push(part);

  if (part.runsInput === "shell") {
    part.scripts.push({ script: part.input ?? { text: "", known: false }, remote: scope.remote });
  }
  for (const { script, remote } of part.scripts) {
    part.unknown ||= !script.known;
    const within = [...scope.within, ...part.launches];
    const inner = { reading, source: script.text, depth: scope.depth + 1, span: part.span, remote, within };
    readScript(script.text, inner, folders);
  }

  const flow = flowAfter(part, reading);
  // Dash, which is `sh` on Debian, reads `a &>log b` as `a &` and then `>log b`: `b` runs, from where the list began.
  const split = node.redirects.find((each) => each.type === "Redirect" && each.operator[0] === "&");
  if (split && written.some(({ pos }) => pos > split.pos)) {
    part.notLiteral ??= "has words after &>, which shells read differently";
    part.unknown = true;
  }
  return split ? staying(either(afterwards(flow), ["."])) : flow;
}

function flowAfter({ launches, folders }: Part, { isFolder }: Reading): Flow {
  const move = launches.find(({ program }) => literal.folderChangers.has(program));
  if (!move) return staying(folders);
  // `popd`, `cd -P`, `cd a b`, `./cd` and `env cd` each go somewhere else than a plain `cd`, or nowhere.
  const isPlain = move === launches[0] && /^(cd|pushd)$/.test(move.words[0]?.text ?? "");
  const [, target, extra] = move.words;
  return isPlain && !extra && !move.options.length ? changeFolder(folders, target, isFolder) : staying(undefined);
}

function visitAndOr({ commands, operators }: AndOr, scope: Scope, folders: Folders): Flow {
  let flow: Flow = { passed: folders, failed: [] };
  commands.forEach((command, index) => {
    const onFailure = operators[index - 1] === "||";
    const from = onFailure ? flow.failed : flow.passed;
    // A branch that we expect never to run is still judged, from where the list began.
    const next = visit(command, scope, from?.length === 0 ? folders : from);
    if (from?.length === 0) return;
    flow = onFailure
      ? { passed: either(flow.passed, next.passed), failed: next.failed }
      : { passed: next.passed, failed: either(flow.failed, next.failed) };
  });
  return flow;
}

function visitPipeline(node: Pipeline, scope: Scope, folders: Folders): Flow {
  if (node.prefixes.some(({ type }) => type === "Time")) addOpaque(node, scope, "goes through time");
  const { parts } = scope.reading;
  const inPipe = { ...scope, pipe: scope.pipe ?? parts.length };
  let last: Flow | undefined;
  let piped: Word | undefined;
  for (const command of node.commands) {
    const first = parts.length;
    last = command.type === "Command" ? visitCommand(command, inPipe, folders, piped) : visit(command, inPipe, folders);
    piped = command.type === "Command" && parts.length === first + 1 ? outputOf(parts[first] as Part) : undefined;
  }
  // Zsh runs the last command of a pipeline in the shell itself, and bash does not.
  return staying(last ? either(folders, afterwards(last)) : folders);
}

function visitInTurn(node: SyntaxNode, scope: Scope, folders: Folders): Flow {
  let flow = staying(folders);
  forEachChild(node, (child) => {
    flow = visit(child, scope, afterwards(flow));
  });
  return flow;
}

/** Which branch runs, or how often, cannot be known. So if any of them moves, where each runs is unknown too. */
function visitBranches(node: SyntaxNode, scope: Scope, folders: Folders): Flow {
  const { parts } = scope.reading;
  const first = parts.length;
  let moved = false;
  forEachChild(node, (child) => {
    moved = afterwards(visit(child, scope, folders)) !== folders || moved;
  });
  if (!moved) return staying(folders);
  for (const part of parts.slice(first)) part.notLiteral ??= "runs in a folder that cannot be known";
  return staying(undefined);
}

function visit(node: SyntaxNode, scope: Scope, folders: Folders): Flow {
  switch (node.type) {
    case "Command":
      return visitCommand(node, scope, folders);
    case "AndOr":
      return visitAndOr(node, scope, folders);
    case "Pipeline":
      return visitPipeline(node, scope, folders);
    case "Statement": {
      const flow = visit(node.command, scope, folders);
      return node.background ? staying(folders) : flow;
    }
    case "CompoundList":
    case "BraceGroup":
      return visitInTurn(node, scope, folders);
    case "Script": {
      const whole = scope.span ?? [node.pos, node.end];
      const inner = node.source === undefined ? scope : { ...scope, source: node.source, span: whole };
      if ("errors" in node && node.errors?.length) addOpaque(node, scope, "does not parse", true);
      return visitInTurn(node, inner, folders);
    }
    case "Redirected": {
      const part = partAt(node, scope, folders);
      for (const redirection of node.redirects) {
        redirect(part, redirection);
        visit(redirection, scope, folders);
      }
      classifyInput(part);
      if (part.notLiteral) scope.reading.parts.push(part);
      return staying(either(folders, afterwards(visit(node.command, scope, folders))));
    }
    case "DoubleQuoted":
      for (const child of node.parts) {
        const document = child.type === "CommandExpansion" ? quotedDocument(child.text) : undefined;
        if (document === undefined) visit(child, scope, folders);
        else if (scope.reading.oldBash && escapesOldBash(document)) {
          addOpaque(child, scope, "has a here-document that bash 3 would end early");
        }
      }
      return staying(folders);
    case "Subshell":
    case "CommandExpansion":
    case "ProcessSubstitution":
      // The parser reads a substitution's text again at each level.
      scope.reading.budget -= node.end - node.pos;
      if (scope.depth >= DEEPEST_SCRIPT || scope.reading.budget < 0)
        addOpaque(node, scope, "is nested too deeply", true);
      else visitInTurn(node, { ...scope, depth: scope.depth + 1 }, folders);
      return staying(folders);
    default: {
      const construct = constructs[node.type];
      if (construct) addOpaque(node, scope, construct);
      return visitBranches(node, scope, folders);
    }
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
    if (substitutions > MOST_OPEN_SUBSTITUTIONS || documents > MOST_DOCUMENTS_IN_A_LINE) return true;
  }
  return false;
}

function readScript(source: string, scope: Scope, folders: Folders): void {
  scope.reading.budget -= source.length;
  if (scope.depth <= DEEPEST_SCRIPT && scope.reading.budget >= 0 && !isTooNested(source))
    visit(parse(source), scope, folders);
  else addOpaque({ pos: 0, end: source.length }, scope, "is nested too deeply", true);
}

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
export function readCommand(command: string, foreignShell = false, machine: Machine = {}): Part[] {
  const reading: Reading = {
    parts: [],
    download: -1,
    budget: 3 * command.length + 2000,
    ...machine,
  };
  const scope: Scope = { reading, source: command, depth: 0, remote: false, within: [] };
  const { parts } = reading;
  const whole = (reason: string, unknown: boolean): void =>
    addOpaque({ pos: 0, end: command.length }, scope, reason, unknown);
  if (isTooLong(command)) {
    whole("is over the limit of 100 KB", true);
    return parts;
  }
  try {
    readScript(command, scope, ["."]);
  } catch {
    // Whatever stopped the parser, the Deny rules must still have their say.
    whole("cannot be read", true);
  }
  if (foreignShell) whole("is not for a POSIX shell", true);
  if (hasHidden(command)) whole("has an invisible character", false);
  // Bash runs a substitution in an array's index, and in a prompt string, even from inside quotes.
  if (parts.some(({ notLiteral }) => notLiteral) && /\w\[(\$\(|`)|@P\}/.test(command))
    whole("can run quoted text", true);
  // Shells join continued lines before they look for `$(` or `&&`, and the parser does not always.
  if (/[$<>(]\\\n|[&|;](\\\n)+[&|;]|\S(\\\n)+[<>(]/.test(command)) whole("has a line break inside an operator", true);
  if (!parts.length) whole("runs no program", false);
  return parts;
}
