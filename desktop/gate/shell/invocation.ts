import { nameOf } from "../../../shared/place.ts";
import { readers } from "../programs/readers.ts";
import {
  abbreviating,
  longSwitches,
  oneDashWords,
  plusOptions,
  programAliases,
  subcommandAliases,
  switches,
  usualSwitch,
  valuedOptions,
} from "../programs/syntax.ts";
import { names } from "../programs/table.ts";
import { wrappers } from "../programs/wrappers.ts";
import { isExact, knownWord, type Word } from "./word.ts";

const MAX_KEY_WORDS = 3;

export interface Option {
  /** `-r`, or `--force`. Each letter of `-rf` is an option of its own. */
  name: string;
  value?: Word;
  /** The index of its word. */
  at: number;
}

export interface Operand extends Word {
  at: number;
  /** It follows an option that we do not know, so it may really be that option's value. */
  mayBeValue: boolean;
}

/** One program with its words, sorted into options and operands as that program would. */
export interface Invocation {
  /** Its plain name: `/usr/bin/python3.12` is `python`. It is empty when it cannot be known. */
  program: string;
  words: Word[];
  options: Option[];
  /** Subcommands included, each under its usual name. */
  operands: Operand[];
  /** What to look up in a table, the most exact first: `git stash list`, `git stash`, `git`. */
  keys: string[];
  /** Every word is known, and none is a glob. */
  allKnown: boolean;
}

const valued = new Map<string, Set<string>>();
for (const key of new Set([...valuedOptions.keys(), ...readers.keys(), ...wrappers.keys()])) {
  const wrapper = wrappers.get(key);
  const lists = [valuedOptions.get(key), readers.get(key)?.valued];
  valued.set(key, names([...lists, wrapper?.valued, wrapper?.script, wrapper?.code, wrapper?.module].join(" ")));
}

/** The program that a word names, then any subcommand that the name implies, as `git-push` does. */
export function namesIn(word: Word): string[] {
  if (!word.known || word.glob) return [""];
  const name = nameOf(word.text.replaceAll("\\", "/"))
    .replace(/(?<=.)@.*/s, "")
    .toLowerCase()
    .replace(/\.(exe|cmd|bat)$|(?<=^sayso)\.js$/, "")
    .replace(/^(python|pypy|pip|ruby|perl|php|lua)[\d.]+$/, "$1");
  return programAliases.get(name)?.split(" ") ?? name.match(/^(git)-(.+)/)?.slice(1) ?? [name || word.text];
}

/** `--sig` is `--signal` to many programs. */
export function abbreviates(given: string, name: string): boolean {
  return given === name || (given.length > 2 && given.startsWith("--") && name.startsWith(given));
}

/** The option that an abbreviation stands for. Most of git's are not in our tables, so those stay as they are. */
function unabbreviated(given: string, program: string): string {
  if (program === "git" || !abbreviating.has(program) || !given.startsWith("--")) return given;
  const known = [...(valued.get(program) ?? []), ...names(longSwitches.get(program))];
  return known.find((name) => abbreviates(given, name)) ?? given;
}

function rest(word: Word, from: number): Word {
  return { text: word.text.slice(from), known: word.known, home: word.text[from] === "~" };
}

/** The options in one word. `takesValue` says which of them swallow what follows. */
function optionsIn(word: Word, at: number, whole: boolean, takesValue: (name: string) => boolean): Option[] {
  const { text } = word;
  if (whole || text.startsWith("--")) {
    const equals = text.indexOf("=");
    return [equals < 0 ? { name: text, at } : { name: text.slice(0, equals), value: rest(word, equals + 1), at }];
  }
  const options: Option[] = [];
  for (let index = 1; index < text.length; index++) {
    const name = `-${text[index]}`;
    // No option is named `/` or `=`, so there a value begins whether or not we know the option.
    const glued = index + 1 < text.length && (takesValue(name) || /[/=.~]/.test(text.charAt(index + 1)));
    if (glued) return [...options, { name, value: rest(word, index + (text[index + 1] === "=" ? 2 : 1)), at }];
    options.push({ name, at });
  }
  return options;
}

export function invocationOf(words: Word[]): Invocation {
  const [program = "", ...implied] = words[0] ? namesIn(words[0]) : [];
  const allKnown = words.every(isExact);
  const invocation: Invocation = { program, words, options: [], operands: [], keys: [program], allKnown };
  const { options, operands, keys } = invocation;
  const isValued = (name: string, list: Set<string> | undefined): boolean =>
    !!list &&
    (list.has(name) ||
      (name[1] === "-" && abbreviating.has(program) && [...list].some((each) => abbreviates(name, each))));
  const takesValue = (name: string): boolean => keys.some((key) => isValued(name, valued.get(key)));
  const addOperand = (word: Word, at: number, mayBeValue: boolean): void => {
    const text = (operands.length === 0 && subcommandAliases.get(`${program} ${word.text}`)) || word.text;
    const { known, maySplit, glob, home } = word;
    operands.push({ text, known, maySplit, glob, home, at, mayBeValue });
    if (keys.length < MAX_KEY_WORDS) keys.unshift(`${keys[0]} ${text}`);
  };
  for (const text of implied) addOperand(knownWord(text), 0, false);
  let ended = false;
  let mayBeValue = false;
  for (let at = 1; at < words.length; at++) {
    const word = words[at] as Word;
    const followsUnknown: boolean = mayBeValue;
    mayBeValue = false;
    if (word.text === "--" && !ended) {
      ended = true;
      options.push({ name: "--", at });
    } else if (!operands.length && plusOptions.has(program) && /^\+./.test(word.text)) {
      options.push({ name: word.text, at, value: /^\+o$/i.test(word.text) ? words[++at] : undefined });
    } else if (ended || word.text.length < 2 || word.text[0] !== "-") {
      addOperand(word, at, followsUnknown);
    } else {
      const isWhole = oneDashWords.has(program) || takesValue(word.text) || isListed(word.text, switches.get(program));
      for (const option of optionsIn(word, at, isWhole, takesValue)) options.push(option);
      const last = options.at(-1) as Option;
      last.name = unabbreviated(last.name, program);
      if (!last.value && takesValue(last.name)) last.value = words[++at];
      else mayBeValue = !last.value && !usualSwitch.test(last.name) && !isListed(last.name, switches.get(program));
    }
  }
  return invocation;
}

/** The most exact row for an invocation, and how many of its operands are the subcommands in that row's key. */
export function rowFor<Row>(rows: Map<string, Row>, { keys }: Invocation): { row: Row; depth: number } | undefined {
  const index = keys.findIndex((key) => rows.has(key));
  return index < 0 ? undefined : { row: rows.get(keys[index] as string) as Row, depth: keys.length - 1 - index };
}

const lists = new Map<string, Set<string>>();

/** Whether a name is in a list from one of the tables. */
export function isListed(name: string, list: string | undefined): boolean {
  if (!list) return false;
  if (!lists.has(list)) lists.set(list, names(list));
  return lists.get(list)?.has(name) ?? false;
}

export function hasOption(options: readonly Option[], list: string | undefined): boolean {
  return options.some(({ name }) => isListed(name, list));
}

/** The text of each such option's value, which is empty if it has none. */
export function optionValues(options: readonly Option[], list: string): string[] {
  return optionsAmong(options, list).map(({ value }) => value?.text ?? "");
}

export function optionsAmong(options: readonly Option[], list: string | undefined): Option[] {
  return list ? options.filter(({ name }) => isListed(name, list)) : [];
}
