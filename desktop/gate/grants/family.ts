import type { DiskView } from "../files/view.ts";
import { fetchOf } from "../flags/commands.ts";
import { familyless } from "../programs/literal.ts";
import { subcommandDepth } from "../programs/syntax.ts";
import { wrappers } from "../programs/wrappers.ts";
import { optionsAmong, rowFor } from "../shell/invocation.ts";
import type { Part } from "../shell/part.ts";
import type { Launch } from "../shell/unwrap.ts";

const LONGEST_FAMILY = 12;

/** How many of a launch's words say what it does, if they say so at all. */
function familyLength(launch: Launch): number | undefined {
  if (familyless.has(launch.program) || launch.wrapper) return undefined;
  const depth = rowFor(subcommandDepth, launch)?.row;
  if (depth) {
    const last = launch.operands[depth - 1];
    // After an unknown option, what looks like the subcommand may be that option's value.
    return last && !launch.operands.slice(0, depth).some(({ doubtful }) => doubtful) ? last.at + 1 : undefined;
  }
  const wrapper = rowFor(wrappers, launch)?.row;
  if (!wrapper || wrapper.after !== undefined) return 1;
  // An interpreter that runs no script has a family only with the option that says what it does: `node --test`.
  const [idle] = optionsAmong(launch.options, wrapper.idle);
  return idle && idle.at + (idle.value ? 2 : 1);
}

/** The first words of a literal part that name what it does: `npm run build`, `uv run pytest`. */
export function familyOf(part: Part, view: DiskView): string[] | undefined {
  const [first] = part.launches;
  const last = part.launches.at(-1);
  if (!first || !last || part.launches.some((_, index) => fetchOf(part, index, view))) return undefined;
  const length = familyLength(last);
  const words = length && first.words.slice(0, first.words.length - last.words.length + length);
  const isPlain = words && words.length <= LONGEST_FAMILY && !words.some(({ glob, home }) => glob || home);
  return isPlain ? words.map(({ text }) => text) : undefined;
}

export function startsWith({ launches: [launch] }: Part, prefix: readonly string[]): boolean {
  return prefix.every((text, index) => launch?.words[index]?.text === text && !launch.words[index].glob);
}
