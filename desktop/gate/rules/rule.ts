import * as v from "valibot";
import { isAbsolute } from "../../../shared/place.ts";
import { hasHidden } from "../../../shared/text.ts";
import { fileUsages } from "../programs/files.ts";
import { subcommandDepth } from "../programs/syntax.ts";
import type { Part } from "../shell/part.ts";
import { readCommand } from "../shell/script.ts";
import { isExact } from "../shell/word.ts";

export const actions = ["allow", "ask", "deny"] as const;

/** What a word processor or a copy from a page does to a command. A rule with one of these would never match. */
const typingMistakes: [RegExp, string][] = [
  [/(^|\s)-?[\u2010-\u2015\u2212]/, "has a typographic dash. Type - or -- in its place"],
  [/(^|\s)[\u2018-\u201F]|[\u201C-\u201F](\s|$)/, "has curly quotes. Leave them out, or type straight ones"],
  [/^[$%>❯]\s/, "begins with a shell's prompt. Leave that out"],
  [/^(['"`])[^/'"\s]+\s.*\1$/, "is in quotes twice, which makes it one word. Leave the inner quotes out"],
];

function mistakeIn(prefix: string): string | undefined {
  if (hasHidden(prefix)) return "has an invisible character, such as a no-break space. Type it again";
  return typingMistakes.find(([shape]) => shape.test(prefix))?.[1];
}

/** An agent may name a tool in several words, but not after a program. */
function isCommand(tool: string): boolean {
  const program = tool.match(/^(\S+)\s/)?.[1] ?? "";
  return subcommandDepth.has(program) || fileUsages.has(program);
}

/** A rule's prefix as the one simple command that it must be. */
export function readPrefix(prefix: string): Part | undefined {
  if (mistakeIn(prefix)) return undefined;
  const parts = readCommand(prefix);
  const [part] = parts.filter(({ text }) => text === prefix.trim());
  const words = part?.launches[0]?.words;
  const isPlain = words?.every(isExact) && !part?.files.length && !part?.values.length;
  return isPlain && !/^\w+=/.test(prefix) && !parts.some(({ launches }) => !launches.length) ? part : undefined;
}

const Text = v.pipe(
  v.string(),
  v.trim(),
  v.nonEmpty("is empty"),
  v.excludes("\uFFFD", "is not UTF-8 text. Save the file as UTF-8"),
);

const Prefix = v.pipe(
  Text,
  v.check(
    (prefix) => !prefix || readPrefix(prefix) !== undefined,
    ({ input }) =>
      mistakeIn(input) ??
      "must be the first words of one command, such as git push. It covers whatever follows, so it takes no *, " +
        "and no variable, pipe or redirection",
  ),
);

const Tool = v.pipe(
  Text,
  v.regex(/^[^*()]*\*?$/, "must be a tool's name, such as WebFetch or mcp__github__*. A * can only end it"),
  v.check((tool) => !isCommand(tool), 'names a command, not a tool. Use --command, or "command" in config.json'),
);

const Project = v.pipe(
  Text,
  v.check(isAbsolute, "must be the absolute path of a project's folder"),
  v.transform((path) => (/^[A-Za-z]:/.test(path) ? path.replaceAll("\\", "/") : path).replace(/(?<=.)\/+$/, "")),
);

export const Rule = v.pipe(
  v.strictObject({
    action: v.picklist(actions),
    command: v.optional(Prefix),
    tool: v.optional(Tool),
    /** With none, the rule holds in all projects. */
    project: v.optional(Project),
    /** An Allow rule counts in plan mode only with this. */
    inPlan: v.optional(v.boolean()),
  }),
  v.check((rule) => !rule.command !== !rule.tool, 'needs either "command" or "tool", and not both'),
  v.check((rule) => !rule.inPlan || rule.action === "allow", 'has "inPlan", which is only for an allow rule'),
);
export type Rule = v.InferOutput<typeof Rule>;

/** "Deny rule on git push". */
export function describeRule({ action, command, tool }: Rule): string {
  return `${action.charAt(0).toUpperCase()}${action.slice(1)} rule on ${command ?? tool}`;
}

/** `mcp__github__*` and `mcp__github` both cover all of that server's tools. */
export function coversTool(pattern: string, tool: string): boolean {
  const wanted = pattern.toLowerCase();
  const name = tool.toLowerCase();
  if (wanted.endsWith("*")) return name.startsWith(wanted.slice(0, -1));
  return name === wanted || (/^mcp__(?!.*__)/.test(wanted) && name.startsWith(`${wanted}__`));
}
