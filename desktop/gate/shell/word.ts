import type { Assignment, Word as Syntax, WordPart } from "unbash";
import { ANY_ONE, ANY_RUN, hasWildcard } from "./wildcard.ts";

const MAX_BRACE_WORDS = 32;

export interface Word {
  /** The value with its quoting removed. What cannot be known is kept as it was written. */
  text: string;
  known: boolean;
  /** It is not known, but comes only from the output of other parts of the command. */
  computed?: boolean;
  /** It can become any number of words, as an unquoted expansion can. */
  maySplit?: boolean;
  /** The text with its unquoted wildcards marked, if it has any. */
  glob?: string;
  /** Set when the `~` that begins the text is the user's home. */
  home?: boolean;
}

export function knownWord(text: string): Word {
  return { text, known: true };
}

/** Whether the program gets exactly this text, with no expansion and no glob. */
export function isExact({ known, glob }: Word): boolean {
  return known && !glob;
}

export function textsOf(words: readonly Word[]): string[] {
  return words.map(({ text }) => text);
}

/** A word as a path, in which a leading `~` always means home. */
export function pathOf(word: Word, text = word.text): string {
  return text.startsWith("~") && !word.home ? `./${text}` : text;
}

/** Bash 3, which macOS ships, ends `$(` at the first unmatched `)`, even inside a here-document. */
export function escapesOldBash(body: string): boolean {
  let depth = 0;
  for (const [token] of body.matchAll(/\\.|'[^']*'?|"[^"]*"?|`[^`]*`?|[()]/gs)) {
    if (token === "(") depth++;
    if (token === ")" && --depth < 0) return /["`]|\$[([{]/.test(body);
  }
  return false;
}

/** The value of `$(cat <<'EOF' … EOF)`, which is how agents quote a commit message. Only this exact shape counts. */
export function quotedDocument(source: string): string | undefined {
  const [opening, , delimiter] = source.match(/^\$\(cat <<[ ]?(['"])(\w+)\1\n/) ?? [];
  if (!opening || !delimiter) return undefined;
  const end = source.indexOf(`\n${delimiter}`, opening.length - 1);
  if (end < 0 || !/^\n[ \t\n]*\)$/.test(source.slice(end + 1 + delimiter.length))) return undefined;
  const body = source.slice(opening.length, end);
  let length = body.length;
  while (body[length - 1] === "\n") length--;
  return body.slice(0, length);
}

/** The value of a variable by its name, or of a substitution by its text, if that is known. */
export type VariableLookup = (name: string) => Word | undefined;

const nothingKnown: VariableLookup = () => undefined;

/** A word that is being put together. `foreign`: some of it comes from outside the command. */
type Draft = Word & { glob: string; foreign?: boolean };

function nameIn(part: WordPart): string {
  return part.text.replace(/^\$(\w+|\?)$|^\$\{(\w+)\}$/, "$1$2").replace("$(pwd)", "PWD");
}

/** Whether a value reaches the program as it is, where it stands in the word. */
function isPassedUnchanged(value: Word, word: Draft, quoted: boolean, isAlone: boolean): boolean {
  if (value.home && word.text) return false;
  return value.glob ? quoted && isAlone : quoted || /^[\w./:@%+=,~-]+$/.test(value.text);
}

function appendExpansion(word: Draft, part: WordPart, value: Word | undefined, quoted: boolean): void {
  const name = nameIn(part);
  const isNumber = name === "?" || /^\{\d+\.\.\d+\}$/.test(name);
  // Even when they are not certain, these are the best guess at which files a command means.
  const guess = word.text ? undefined : name === "HOME" ? "~" : name === "PWD" ? "." : undefined;
  word.known = false;
  word.foreign ||= !value && !isNumber && part.type !== "CommandExpansion";
  word.maySplit ||= name !== "?" && (!quoted || part.text.includes("@"));
  word.home ||= guess === "~";
  word.text += guess ?? part.text;
  word.glob += guess ?? part.text;
}

function append(word: Draft, parts: readonly WordPart[], quoted: boolean, lookUp: VariableLookup, whole: string): void {
  const add = (text: string, glob = text): void => {
    word.text += text;
    word.glob += glob;
  };
  for (const [index, part] of parts.entries()) {
    const document = quoted && part.type === "CommandExpansion" ? quotedDocument(part.text) : undefined;
    if (document !== undefined) {
      add(document);
    } else if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") {
      add(part.value);
      // Dash has no `$'…'`, so to it an escaped quote ends the string and what follows is code.
      // Zsh drops the backslash of an escape that it does not know, and bash keeps it.
      if (part.type === "AnsiCQuoted" && /'|\\(?![abefnrtv\\"0-7]|[xu][\da-fA-F])/.test(part.text.slice(2, -1)))
        word.foreign = true;
    } else if (part.type === "DoubleQuoted") {
      append(word, part.parts, true, lookUp, whole);
    } else if (part.type === "Glob") {
      // One character can be several UTF-16 units or bytes, so `[…]` and `?` are widened to "at least one".
      add(part.value, part.kind === "star" ? ANY_RUN.repeat(part.text.length) : ANY_ONE + ANY_RUN);
      if (part.kind === "bracket" && /[$`/]/.test(part.text)) word.foreign = true;
    } else {
      // To zsh, `$a:h` and `$a[1]` are parts of the value, and a subscript can run code.
      const isModified = part.type === "SimpleExpansion" && /^(:[A-Za-z&]|\[)/.test(parts[index + 1]?.text ?? "");
      const value = isModified ? undefined : lookUp(nameIn(part));
      word.foreign ||= isModified;
      if (value?.known && isPassedUnchanged(value, word, quoted, whole === `"${part.text}"`)) {
        word.home ||= value.home;
        add(value.text, value.glob);
      } else appendExpansion(word, part, value, quoted);
    }
  }
}

function wordFrom(
  syntax: Syntax,
  parts: readonly WordPart[] | undefined,
  lookUp: VariableLookup,
  quoted = false,
): Word {
  const word: Draft = { text: parts ? "" : syntax.value, known: true, glob: "" };
  append(word, parts ?? [], quoted, lookUp, syntax.text);
  // Zsh expands `$=a`, `$~a`, `$^a` and `$+a`, which are plain text to bash.
  const unquoted = parts?.map(({ type, text }) => (type === "SingleQuoted" ? "" : text)).join("") ?? syntax.text;
  if (/\$[=~^+]/.test(unquoted)) Object.assign(word, { foreign: true, maySplit: true });
  const home = word.home || /^~(\/|$)/.test(syntax.text);
  // `~name` is another user's home, and zsh turns `=name` into the path of a program.
  const isForeign = word.foreign || (!home && /^(~|=[a-z])/.test(syntax.text));
  return {
    text: word.text,
    known: word.known && !isForeign,
    computed: !word.known && !isForeign,
    maySplit: word.maySplit,
    home: home || syntax.text[0] === "~",
    glob: hasWildcard(word.glob) ? word.glob : undefined,
  };
}

/** The words that one written word becomes. Only a plain `{a,b}` makes several. */
export function readWord(syntax: Syntax, lookUp = nothingKnown): Word[] {
  const { parts } = syntax;
  const brace = parts?.find((part) => part.type === "BraceExpansion");
  const choices = brace && /^\{[\w./,-]*,[\w./-]*\}$/.test(brace.text) ? brace.text.slice(1, -1).split(",") : [];
  if (!parts || !choices.length || choices.length > MAX_BRACE_WORDS) return [wordFrom(syntax, parts, lookUp)];
  const choose = (value: string): WordPart[] =>
    parts.map((part) => (part === brace ? { type: "Literal", pos: 0, end: 0, text: value, value } : part));
  return choices.map((choice) => wordFrom(syntax, choose(choice), nothingKnown)).filter(({ text }) => text);
}

/** The value of an assignment. The shell neither splits it nor expands globs in it, but does expand `~` after `:`. */
export function readValue(syntax: Syntax, lookUp: VariableLookup): Word {
  const word = wordFrom(syntax, syntax.parts, lookUp, true);
  return /:[~=]/.test(syntax.text) || word.glob ? { text: word.text, known: false } : word;
}

/** The word that `export` or `alias` gets for `name=value`. */
export function readAssignment({ name, value, text }: Assignment, lookUp: VariableLookup): Word {
  const word = value.type === "Word" && wordFrom(value, value.parts, lookUp);
  return word ? { text: `${name}=${word.text}`, known: word.known } : { text, known: false };
}
