import { quoteWords } from "../../../shared/text.ts";
import { fileUsages } from "../programs/files.ts";
import { harmlessGitSetting, notPlain, smallLanguages } from "../programs/plain.ts";
import { readers } from "../programs/readers.ts";
import { subcommandDepth } from "../programs/syntax.ts";
import { builtInSubcommands, type Wrapper, wrappers } from "../programs/wrappers.ts";
import { hasOption, type Invocation, invocationOf, isListed, type Option, optionsAmong, rowFor } from "./invocation.ts";
import { anyPattern, canShiftOperands, patternGroups } from "./pattern.ts";
import { isExact, textsOf, type Word } from "./word.ts";

const MAX_WRAPPER_DEPTH = 12;

/** An invocation within a command. */
export interface Launch extends Invocation {
  /** Its own words end here, and those of the command that it runs begin. */
  end: number;
  wrapper?: Wrapper;
  remote: boolean;
  /** Its program is a file that a shell or an interpreter was given. */
  isScript: boolean;
  /** After an option that we do not know, the command that it runs may begin at another word. */
  ambiguous: boolean;
}

/** All that one simple command runs. */
export interface Unwrapped {
  /** The command as written, then each that it reaches through a wrapper or a runner. */
  launches: Launch[];
  /** Shell scripts that it is handed as text. */
  scripts: { script: Word; remote: boolean }[];
  /** Code in other languages that it is handed as text. */
  code: Word[];
  /** It runs whatever it reads from its input. */
  runsInput?: "shell" | "code";
  /** Why its words do not say all that it does. Only a grant of the exact command covers it then. */
  notPlain?: string;
  /** Why no rule or mode takes it as plain, although a grant can name all that it does. */
  grantOnly?: string;
  /** It runs a program that cannot be known. */
  unknown?: boolean;
}

const hiddenEffects = patternGroups(notPlain);

const addedWords: Word = { text: "…", known: false, maySplit: true };
const inputNames = /^-$|(^|\/)(stdin|fd\/[./]*\d+)$/;
const isBuiltIn = anyPattern(builtInSubcommands);
/** What a wrapper's key begins with: `tmux` for `tmux new`. */
const leadsToWrapper = new Set([...wrappers.keys()].flatMap((key) => key.match(/.*(?= )/) ?? []));

function joined(words: Word[]): Word {
  return { text: textsOf(words).join(" "), known: words.every(isExact) };
}

/** Where the wrapped command begins, or the end of the words if there is none. */
function commandStart({ operands, options, words }: Invocation, wrapper: Wrapper, depth: number): number {
  const isOwn = ({ text }: Word): boolean => !!wrapper.assignments && /=|^-$/.test(text);
  const skip = wrapper.skipIf?.test(operands[depth]?.text ?? "") === false ? 0 : (wrapper.skip ?? 0);
  const start = operands.slice(depth + skip).find((operand) => !isOwn(operand))?.at ?? words.length;
  const [module] = optionsAmong(options, wrapper.module);
  return module?.value && module.at < start ? module.at : start;
}

/** The commands that follow words such as `-exec`. */
function commandsAfter(words: Word[], markers: string): { start: number; commands: Word[][] } {
  const commands: Word[][] = [];
  let open: Word[] | undefined;
  for (const word of words) {
    const ends = word.text === ";" || (word.text === "+" && open?.at(-1)?.text === "{}");
    if (open && ends) open = undefined;
    else if (open) open.push(word);
    else if (isListed(word.text, markers)) open = commands[commands.push([]) - 1];
  }
  const start = words.findIndex(({ text }) => isListed(text, markers));
  return { start: start < 0 ? words.length : start + 1, commands };
}

function withAddedWords(command: Word[], own: Option[], placeholders: string | undefined): Word[] {
  if (placeholders === undefined || !command.length) return command;
  const placeholder = optionsAmong(own, placeholders)[0]?.value?.text || "{}";
  if (!command.some(({ text }) => text.includes(placeholder))) return [...command, addedWords];
  return command.map((word) => (word.text.includes(placeholder) ? { text: word.text, known: false } : word));
}

/** `git -c` can name a pager, an editor or an alias, and each of those is a command. */
function readGitSettings({ options, operands, words }: Invocation, found: Unwrapped, remote: boolean): void {
  const subcommand = operands[0]?.at ?? words.length;
  for (const { name, value, at } of options) {
    if (name === "--config-env") found.unknown = true;
    if (name !== "-c" || at > subcommand || !value || harmlessGitSetting.test(value.text)) continue;
    found.notPlain ??= "gives git a setting that can name a program";
    const [, key = "", setting = ""] = value.text.match(/^([^=]*)=(.*)/s) ?? [];
    // With it, git runs its best guess at a misspelt subcommand.
    if (key.toLowerCase() === "help.autocorrect") found.unknown = true;
    const isCalled = key.toLowerCase() === `alias.${operands[0]?.text.toLowerCase()}`;
    const tail = isCalled ? quoteWords(textsOf(words.slice(subcommand + 1, subcommand + 50))) : "";
    const text = /^alias\./i.test(key) && setting[0] !== "!" ? `git ${setting}` : setting.replace(/^!/, "");
    if (/^alias\.|pager|editor|command|fsmonitor|external|helper/i.test(key) || !value.known) {
      found.scripts.push({ script: { text: `${text} ${tail}`, known: value.known }, remote });
    }
  }
}

function readSmallProgram({ program, options, operands }: Invocation, found: Unwrapped): void {
  const isHarmless = smallLanguages.get(program);
  if (!isHarmless) return;
  const given = valuesOf(options, "-e --expression --source");
  const isNamed = given.length || hasOption(options, "-f --file");
  // BSD's `sed -i ''` puts an empty word before the program.
  for (const code of isNamed ? given : operands.filter(({ text }) => text).slice(0, 1)) {
    if (code.text.length < 2000 && isHarmless(code.text)) continue;
    found.code.push(code);
    found.notPlain ??= "runs inline code";
  }
}

function valuesOf(options: Option[], list: string | undefined): Word[] {
  return optionsAmong(options, list).flatMap(({ value }) => value ?? []);
}

/** The words from the wrapped command on. With `-m`, the option's value is the program. */
function commandFrom({ words, options }: Launch, wrapper: Wrapper, start: number): Word[] {
  const [module] = valuesOf(
    options.filter(({ at }) => at === start),
    wrapper.module,
  );
  if (wrapper.takesSubcommand) return [...words.slice(0, 1), ...words.slice(start)];
  return module ? [module, ...words.slice(start + (module === words[start + 1] ? 2 : 1))] : words.slice(start);
}

/** The shell scripts that a wrapper is handed as text. */
function scriptsOf({ options }: Launch, wrapper: Wrapper, own: Option[], command: Word[]): Word[] {
  // `su root -c …` takes its script after an operand, while in `npx jest -c …` the option is jest's.
  const given = valuesOf(wrapper.runner && wrapper.after === undefined ? own : options, wrapper.script);
  if (given.length && wrapper.assignments) {
    // `env -S` splits its string much as a shell would, but has its own escapes and takes its own options there.
    const { text, known } = joined([...given, ...command]);
    return [{ text: `env ${text}`, known: known && !/[\\\r\v\f#]/.test(text) }];
  }
  if (given.length) return given;
  if (wrapper.rejoins && command.some(({ text }) => /[^\w./:@%+=,-]/.test(text))) return [joined(command)];
  if (wrapper.takesCommandLine && /[\s;&|<>()`]/.test(command[0]?.text ?? "")) return [joined(command)];
  if (!command.length || (wrapper.shell !== true && !hasOption(own, wrapper.shell))) return [];
  // What follows a shell's script are its arguments.
  if (wrapper.input) return command.slice(0, 1);
  if (wrapper.separate === "named") return command.map((word) => ({ ...word, text: word.text.replace(/^[^=]*=/, "") }));
  return wrapper.separate ? command : [joined(command)];
}

/** The commands that a wrapper runs by their words. Scripts and code that it runs as text go into `found`. */
function wrappedCommands(launch: Launch, wrapper: Wrapper, depth: number, found: Unwrapped): Word[][] {
  const marked = wrapper.after === undefined ? undefined : commandsAfter(launch.words, wrapper.after);
  const start = marked?.start ?? commandStart(launch, wrapper, depth);
  const own = launch.options.filter(({ at }) => at < start);
  const commands = (marked?.commands ?? [commandFrom(launch, wrapper, start)]).map((each) =>
    withAddedWords(each, own, wrapper.placeholders),
  );
  const [command = []] = commands;
  const code = valuesOf(own, wrapper.code);
  const scripts = scriptsOf(launch, wrapper, own, command);
  // To `find`, a word that cannot be known may be `-exec`.
  const mayBeOption = ({ known, maySplit, text }: Word): boolean => !known && (!!maySplit || text[0] === "-");
  if (marked && wrapper.placeholders !== undefined && launch.words.slice(0, start).some(mayBeOption))
    found.unknown = true;
  const isInline = code.length > 0 || scripts.length > 0;
  const isIdle = hasOption(own, wrapper.noCommand) || (!command[0] && hasOption(own, wrapper.noInput));
  if (!isInline && (marked?.commands.length === 0 || isIdle)) return [];

  launch.wrapper = wrapper;
  launch.end = code.length ? launch.end : start;
  const ownWords = launch.words.slice(1, start);
  launch.ambiguous =
    !marked && !wrapper.takesFile && launch.operands.some(({ at, mayBeValue }) => mayBeValue && at <= start);
  if (!marked && !wrapper.remote && (canShiftOperands(launch, start) || ownWords.some(({ maySplit }) => maySplit)))
    found.unknown = true;
  for (const script of scripts) found.scripts.push({ script, remote: launch.remote || !!wrapper.remote });
  for (const each of code) found.code.push(each);
  if (isInline) {
    found.notPlain ??= "runs inline code";
    return [];
  }
  const namesInput = !command[0] || inputNames.test(command[0].text) || (wrapper.shell && hasOption(own, "-s"));
  if (wrapper.input && namesInput) {
    found.runsInput = wrapper.input;
    found.notPlain ??= "runs whatever it is given as input";
    return [];
  }
  if (hasOption(own, wrapper.interactive)) found.notPlain ??= "runs whatever it is given as input";
  if (launch.program === "source") found.grantOnly ??= "runs a script in the shell itself";
  if (!wrapper.runner) found.notPlain ??= `goes through ${launch.program}`;
  if (wrapper.assignments && ownWords.some(({ text }) => /^\w+=/.test(text))) found.notPlain ??= "sets a variable";
  if (launch.ambiguous) found.notPlain ??= `gives ${launch.program} an option that may hide what it runs`;
  return commands.filter((each) => each.length);
}

function isSurelyBuiltIn(launch: Launch, depth: number): boolean {
  const isPlain = launch.operands.slice(0, depth + 1).every(({ mayBeValue, glob }) => !mayBeValue && !glob);
  return isPlain && isBuiltIn(launch);
}

/** Looks through wrappers and runners, and adds to `found` all that a simple command runs. */
export function unwrap(words: Word[], remote: boolean, found: Unwrapped, from?: Launch, level = 0): void {
  const isScript = !!from?.wrapper?.takesFile;
  // A spread here would take a tenth of the time that a long command needs.
  const { program, options, operands, keys, allKnown } = invocationOf(words);
  const end = words.length;
  const launch: Launch = {
    program,
    words,
    options,
    operands,
    keys,
    allKnown,
    end,
    remote,
    isScript,
    ambiguous: false,
  };
  found.launches.push(launch);
  // Whichever file `node "$file"` runs, the program is node. To a shell, that word could be `-c`.
  const isSomeFile = isScript && from?.wrapper?.input === "code" && !words[0]?.text.startsWith("<(");
  if (!launch.program && isSomeFile) return;
  if (!launch.program || level > MAX_WRAPPER_DEPTH) {
    found.unknown = true;
    found.notPlain ??= "runs a program that cannot be known";
    return;
  }
  found.notPlain ??= hiddenEffects(launch)[0];
  if (launch.program === "git") readGitSettings(launch, found, remote);
  readSmallProgram(launch, found);
  const row = rowFor(wrappers, launch);
  const wrapping = row?.row.takesScriptName && isSurelyBuiltIn(launch, row.depth) ? undefined : row;
  const commands = wrapping ? wrappedCommands(launch, wrapping.row, wrapping.depth, found) : [];
  launch.ambiguous ||= launch.keys.some(
    (key, index) => leadsToWrapper.has(key) && !!launch.operands[launch.keys.length - 1 - index]?.mayBeValue,
  );
  for (const command of commands) {
    unwrap(command, remote || !!wrapping?.row.remote, found, launch, level + 1);
  }
}

/** Whether no table says what a launch's program does with its words. It may then be a wrapper. */
export function isUnknownProgram({ keys, wrapper }: Launch): boolean {
  return (
    !wrapper && !keys.some((key) => [fileUsages, readers, subcommandDepth, wrappers].some((rows) => rows.has(key)))
  );
}
