import { quoteWord } from "../../../shared/text.ts";
import { familyless } from "../programs/plain.ts";
import { familyGroups, folderOptions, minorOptions, subcommandDepth } from "../programs/syntax.ts";
import { wrappers } from "../programs/wrappers.ts";
import { hasOption, isListed, optionsAmong, rowFor } from "../shell/invocation.ts";
import { ownLaunches, type Part } from "../shell/part.ts";
import { patternGroups } from "../shell/pattern.ts";
import type { Launch } from "../shell/unwrap.ts";
import { isExact, type Word } from "../shell/word.ts";
import { harmlessDeletes } from "./permission.ts";

const MAX_FAMILY_WORDS = 12;

const groupsOf = patternGroups(familyGroups);

/** How many of a launch's words say what it does, if they say so at all. */
function familyLength(launch: Launch): number | undefined {
  const { program, words, operands, options } = launch;
  const takesSubcommand = subcommandDepth.has(program) || wrappers.has(program);
  if (
    program === "export" ||
    (takesSubcommand && words.length === 2 && /^--(version|help)$/.test(words[1]?.text ?? ""))
  )
    return words.length;
  if (familyless.has(program) || launch.wrapper) return undefined;
  const depth = rowFor(subcommandDepth, launch)?.row;
  if (depth) {
    const last = operands[depth - 1];
    // After an unknown option, what looks like the subcommand may be that option's value.
    return last && !operands.slice(0, depth).some(({ mayBeValue }) => mayBeValue) ? last.at + 1 : undefined;
  }
  const wrapper = rowFor(wrappers, launch)?.row;
  if (!wrapper || wrapper.after !== undefined) return 1;
  // An interpreter that runs no script has a family only with the option that says what it does: `node --test`.
  const [action] = optionsAmong(options, wrapper.noCommand);
  return action && action.at + (action.value ? 2 : 1);
}

function firstWords(launches: Launch[]): Word[] | undefined {
  const [first] = launches;
  const last = launches.at(-1);
  const length = last && familyLength(last);
  const words = first && length ? first.words.slice(0, first.words.length - last.words.length + length) : undefined;
  return words && words.length <= MAX_FAMILY_WORDS && words.every(isExact) ? words : undefined;
}

/** The first words of a plain part, as they are written, up to the one that says what it does. */
export function prefixOf({ launches }: Part): string[] | undefined {
  const words = firstWords(launches);
  return words?.some(({ home }) => home) ? undefined : words?.map(({ text }) => text);
}

/** A family is all the commands that one grant covers. This names that of a plain part: `npm run build`, `uv run pytest`, `git add`. */
export function familyOf(part: Part): string | undefined {
  const launches = ownLaunches(part);
  const [launch, inner] = launches;
  if (!launch) return undefined;
  if (!inner && !part.environment.length && launch.words[0]?.text === launch.program) {
    if (launch.program === "rm") return harmlessDeletes;
    const [group] = groupsOf(launch);
    const namesHost = launch.operands.some(({ text }) => /:\/\/(?!(api\.)?github\.com\/)/.test(text));
    if (group && !namesHost && !hasOption(launch.options, "--hostname")) return group;
  }
  // A folder that an option names is checked like any other path.
  const minor = `${folderOptions.get(launch.program) ?? ""} ${minorOptions.get(launch.program) ?? ""}`;
  const isKept = (word: Word, at: number): boolean => {
    const own = launch.options.filter((option) => at < launch.end && (option.at === at || option.value === word));
    return !own.length || own.some(({ name }) => !isListed(name, minor) && !/^-\d$/.test(name));
  };
  const isBare = !inner && subcommandDepth.has(launch.program) && launch.words.filter(isKept).length === 1;
  if (isBare && !part.environment.length) return `plain ${quoteWord(launch.words[0]?.text ?? "")}`;
  const words = firstWords(launches)?.filter(isKept);
  return words && [...part.environment, ...words.map(({ text }) => text)].map(quoteWord).join(" ");
}

export function startsWith({ launches: [launch] }: Part, prefix: readonly string[]): boolean {
  return prefix.every((text, index) => launch?.words[index]?.text === text && !launch.words[index].glob);
}
