import { type Command, InvalidArgumentError } from "commander";
import { messageOf, visible } from "../../shared/text.ts";

/** Ends a command's help with examples: each command line, and what it does. A usage error shows the first. */
export function withExamples(command: Command, examples: Record<string, string>): Command {
  const [first] = Object.keys(examples);
  if (command.parent) command.showHelpAfterError(`For example: ${first}\nFor the usage and more examples, add --help.`);
  const lines = Object.entries(examples).map(([line, meaning]) => `  ${line}${meaning && `\n      ${meaning}`}`);
  return command.addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

/** For a command that lists and removes things: accepts `list`, `ls`, `rm` and `delete`, and names the valid words after a typo. */
export function acceptListWords(command: Command): void {
  const removing = command.commands.find((each) => each.name() === "remove");
  if (!removing || !command.options.some(({ long }) => long === "--json")) return;
  removing.aliases(["rm", "delete"]);
  command.allowExcessArguments().hook("preAction", (_, acting) => {
    const typed = command.args.join(" ");
    if (acting !== command || ["", "list", "ls"].includes(typed)) return;
    const known = ["list", ...command.commands.map((each) => each.name())].join(", ");
    command.error(`error: unknown command '${visible(typed)}'. It must be one of: ${known}.`);
  });
}

/** Turns a parser's error into a usage error, which names the option. */
export function readWith<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(visible(messageOf(error)));
    }
  };
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\s*\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** One of a list of names, in any letter case, with or without dashes, or by an unambiguous prefix. */
export function oneOf<Name extends string>(names: readonly Name[]): (text: string) => Name {
  const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "");
  return (text) => {
    const begun = names.filter((name) => plain(text).length > 2 && plain(name).startsWith(plain(text)));
    const name = names.find((name) => plain(name) === plain(text)) ?? (begun.length === 1 ? begun[0] : undefined);
    if (name) return name;
    throw new InvalidArgumentError(`It must be one of: ${names.join(", ")}.`);
  };
}
