import { allAgents, settingsPathVariables } from "../../../shared/agents.ts";
import type { Flag } from "../../../shared/card.ts";
import { nameOf } from "../../../shared/place.ts";
import type { FileAccess, FileEffects } from "../files/accesses.ts";
import type { DiskView } from "../files/view.ts";
import { secretVariable } from "../programs/files.ts";
import { downloaders, harmlessGitKey } from "../programs/plain.ts";
import {
  codeRisks,
  databaseClients,
  destructiveQuery,
  directCurlOptions,
  findsSayso,
  harmlessCalls,
  localAddress,
  revertsFiles,
  risks,
  saysoReadOnly,
  skipsApprovals,
} from "../programs/risks.ts";
import { subcommandDepth } from "../programs/syntax.ts";
import { everydayTools } from "../programs/wrappers.ts";
import { hasOption, invocationOf, isListed, optionsAmong } from "../shell/invocation.ts";
import { inlineCode, type Part } from "../shell/part.ts";
import { anyPattern, patternTable } from "../shell/pattern.ts";
import { isUnknownProgram, type Launch } from "../shell/unwrap.ts";
import { textsOf, type Word } from "../shell/word.ts";
import { type PartFlag, raise } from "./flag.ts";
import { deleteFlags, discardFlags, outsideFlag, pathFlags } from "./paths.ts";
import { amberIfNarrow, apiFlags, type RepositoryChange, repositoryChangeOf } from "./remote.ts";

const listedRisks = patternTable(
  Object.entries(risks).flatMap(([kind, rows]) =>
    Object.entries(rows).flatMap(([detail, keys]) => {
      const row = raise(kind as Flag["kind"], detail);
      return keys.map((key) => [key, row] as const);
    }),
  ),
);
const isReadOnlySayso = anyPattern(saysoReadOnly);

const isListedAsHarmless = anyPattern(harmlessCalls);
const looksForSayso = anyPattern([findsSayso]);

/** What the other parts of a command do, as far as it affects one part's flags. */
export class OtherParts {
  /** The names of the files that earlier parts fetched. */
  readonly downloaded = new Set<string>();
  foundSayso = false;
  readonly repositoryChange: RepositoryChange;
  /** Some part makes a link, so a path that is missing now may lead anywhere by the time that it is used. */
  readonly makesLinks: boolean;

  constructor(parts: readonly Part[]) {
    this.repositoryChange = repositoryChangeOf(parts);
    this.makesLinks = parts.some(({ launches }) =>
      launches.some(({ program }) => program === "ln" || program === "mount"),
    );
  }

  /** Notes a part that has been judged, for those that follow it. */
  noteJudged(part: Part): void {
    for (const name of downloadsOf(part)) if (name) this.downloaded.add(name);
    this.foundSayso ||= part.launches.some((launch) => looksForSayso(launch));
  }
}

function isHarmless(launch: Launch): boolean {
  const { program, options, operands, allKnown } = launch;
  if (program !== "curl") return allKnown && !operands[0]?.mayBeValue && isListedAsHarmless(launch);
  const isDirect = allKnown && options.every(({ name }) => isListed(name, directCurlOptions));
  return isDirect && operands.length > 0 && operands.every(({ text }) => localAddress.test(text));
}

function changesSayso(launch: Launch): boolean {
  const { words, options } = launch;
  const asksHelp = launch.allKnown && options.length === 1 && /^(-h|--help)$/.test(options[0]?.name ?? "");
  return !asksHelp && (!isReadOnlySayso(launch) || words.some(({ glob }) => glob));
}

/** The setting that `git config` writes, unless it is a harmless one. */
function gitSettingOf({ keys, operands, options }: Launch): string | undefined {
  if (!keys.includes("git config")) return undefined;
  const [first, ...others] = textsOf(operands.slice(1));
  if (first === "edit" || hasOption(options, "-e --edit")) return "any setting";
  if (/^(get|list|unset)$/.test(first ?? "") || options.some(({ name }) => /^--(get|unset)/.test(name)))
    return undefined;
  const [key = "", value] = first === "set" ? others : [first, ...others];
  return value === undefined || harmlessGitKey.test(key) ? undefined : key.toLowerCase();
}

/** Whether a runner such as `npx` would download its program: surely, or only because the project lacks it. */
function fetchOf({ launches, folders }: Part, index: number, view: DiskView): "surely" | "missing" | undefined {
  const { wrapper, options, end, words } = launches[index] as Launch;
  const program = words[end]?.text;
  if (!wrapper?.fetches || !program) return undefined;
  const own = options.filter(({ at }) => at < end);
  if (wrapper.fetches === "always" || hasOption(own, "-p --package")) return "surely";
  if (folders?.every((folder) => view.isInstalled(program, folder))) return undefined;
  return everydayTools.has(program) || hasOption(own, "--no --no-install") ? "missing" : "surely";
}

/** Whether a runner in a part would have to download its program. */
export function lacksProgram(part: Part, view: DiskView): boolean {
  return part.launches.some((_, index) => fetchOf(part, index, view));
}

/** A program that we do not know may be a wrapper, so a well-known command among its words gets that command's flags. */
function guessedFlags(launch: Launch): PartFlag[] {
  if (!isUnknownProgram(launch)) return [];
  const { words } = launch;
  const begins = ({ text }: Word, at: number): boolean =>
    at > 0 && at + 1 < words.length && (subcommandDepth.has(text) || (text === "rm" && words[at + 1]?.text[0] === "-"));
  const start = words.findIndex(begins);
  if (start < 0) return [];
  const inner = invocationOf(words.slice(start));
  const flags = inner.program === "rm" ? [raise("deletes", "It removes files.")] : listedRisks(inner);
  return flags.map((flag) => ({ ...flag, detail: `If ${launch.program} runs ${inner.program}: ${flag.detail}` }));
}

function launchFlags(part: Part, index: number, { folders }: FileEffects, view: DiskView): PartFlag[] {
  const launch = part.launches[index] as Launch;
  const { program, words, operands, keys } = launch;
  const found = isHarmless(launch) ? [] : [...listedRisks(launch), ...apiFlags(launch), ...guessedFlags(launch)];
  const setting = gitSettingOf(launch);
  if (setting) found.push(raise("plantsCode", "It writes a git setting that can make git run a program.", setting));
  if (program === "sayso" && changesSayso(launch)) {
    found.push(raise("gate", "It changes Sayso's own rules, devices, modes or answers."));
  }
  if (fetchOf(part, index, view) === "surely") {
    found.push(raise("downloadedCode", "It downloads a package and runs it.", words[launch.end]?.text));
  }
  const query = isListed(program, databaseClients) && [...words, part.input].map((word) => word?.text).join(" ");
  if (query && destructiveQuery.test(query)) found.push(raise("irreversible", "It erases data in a database."));
  const isFile = ({ text }: { text: string }): boolean =>
    /[*?[]/.test(text) || folders.some((folder) => view.disk.kind(view.real(`${folder}/${text}`)) !== undefined);
  if (keys.includes(revertsFiles) && !launch.remote && operands.slice(1).some((each) => each.glob || isFile(each))) {
    found.push(raise("irreversible", "It discards changes that were never committed."));
  }
  const expanded = program === "echo" || program === "printf" ? words.filter(({ known }) => !known) : [];
  const variables = expanded.flatMap(({ text }) => text.match(/(?<=\$\{?)\w{1,100}\b(?!:?\+)/g) ?? []);
  const printed = program === "printenv" ? textsOf(operands) : variables;
  if (printed.some((name) => secretVariable.test(name))) found.push(raise("credentials", "It prints a secret."));
  return found;
}

/** The names of the files that a part downloads. */
function downloadsOf({ launches, files }: Part): string[] {
  const words = launches.flatMap(({ program, options, operands }) =>
    downloaders.has(program)
      ? [...operands, ...optionsAmong(options, "-o -O --output --output-document").flatMap(({ value }) => value ?? [])]
      : [],
  );
  return words.length ? [...words, ...files.map(({ word }) => word)].map(({ text }) => nameOf(text)) : [];
}

function runsDownload(part: Part, downloaded: ReadonlySet<string>): boolean {
  const takesCode = part.runsInput || part.unknown || part.code.some(({ known }) => !known);
  if (part.fedByDownload && takesCode) return true;
  const scripts = part.launches.filter(({ words, isScript }) => isScript || words[0]?.text.includes("/"));
  const redirected = part.runsInput ? part.files.map(({ word }) => word) : [];
  return [...scripts.map(({ words }) => words[0]), ...redirected].some((word) =>
    downloaded.has(nameOf(word?.text ?? "/")),
  );
}

const escaped = (text: string): string => text.replaceAll(".", "\\.").replaceAll("*", "");

/** Text that gives away where Sayso or an agent keeps its settings, or that names a command which changes Sayso's. */
const gateMentions = new RegExp(
  [
    String.raw`SAYSO_HOME|share/sayso|\bsayso\W{1,4}(rules|grants|mode|pair|inbox|devices|detach|folders|send)\b|\.mcp\.json`,
    ...allAgents.flatMap(({ home, pathVariables, projectFolder }) => [
      `${home.variable}${home.below ? `\\W+${escaped(home.below)}` : ""}`,
      `${escaped(projectFolder)}/(settings|config|hooks|plugin|policies)`,
      ...pathVariables,
    ]),
  ].join("|"),
);

const agentVariables = [
  ...settingsPathVariables,
  ...allAgents.flatMap(({ contentVariables = [] }) => contentVariables),
];
const setsAgentVariable = new RegExp(`\\b(HOME|${agentVariables.join("|")})=`);

function startsAgentElsewhere({ launches, text }: Part): boolean {
  return (
    launches.some((launch) => allAgents.some(({ program }) => program === launch.program)) &&
    setsAgentVariable.test(text)
  );
}

/** Code and expansions are not read as paths, but one that names where the settings are is taken to use them. */
function mentionsGate(part: Part, { place }: DiskView): boolean {
  const unread = [
    { text: inlineCode(part) },
    ...part.values,
    ...part.files.map(({ word }) => word).filter(({ known }) => !known),
    ...part.launches.flatMap(({ words }) => words.filter(({ known }) => !known)),
    ...(part.unknown && !part.launches.length ? [part] : []),
  ];
  return unread.some(({ text }) => gateMentions.test(text) || text.includes(place.saysoHome));
}

/** Every flag of one part. `onlyReads`: its program is read-only. */
export function flagsOfPart(
  part: Part,
  effects: FileEffects,
  view: DiskView,
  others: OtherParts,
  onlyReads: boolean,
): PartFlag[] {
  const code = inlineCode(part);
  const flagIf = (isRaised: boolean | undefined, kind: Flag["kind"], detail: string): PartFlag[] =>
    isRaised ? [raise(kind, detail)] : [];
  const guessedIfLinked = (access: FileAccess): FileAccess =>
    others.makesLinks && !view.disk.kind(access.real) ? { ...access, guessed: true } : access;
  const kills = part.launches.some(({ program }) => program === "kill");
  return [
    ...part.launches
      .flatMap((_, index) => launchFlags(part, index, effects, view))
      .map((flag) => amberIfNarrow(flag, part, effects.launchFolders.at(-1), view, others.repositoryChange)),
    ...flagIf(others.foundSayso && kills, "gate", "It stops Sayso."),
    ...effects.deletes.flatMap(({ accesses, recursive }) =>
      deleteFlags(accesses.map(guessedIfLinked), recursive, view),
    ),
    ...discardFlags(effects.accesses, view),
    ...flagIf(runsDownload(part, others.downloaded), "downloadedCode", "It runs a download that nobody has read."),
    ...codeRisks.flatMap(([kind, detail, marks]) => flagIf(marks.test(code), kind, detail)),
    ...flagIf(mentionsGate(part, view), "gate", "It names Sayso's state or an agent's settings."),
    ...flagIf(startsAgentElsewhere(part), "gate", skipsApprovals),
    ...effects.accesses.flatMap((access) => pathFlags(access, view, onlyReads)),
    ...effects.folders
      .filter((real) => !view.isInside(real))
      .map((real) => outsideFlag(real, "folder", onlyReads ? "read" : "edit")),
    ...flagIf(effects.inUnknownFolder, "outside", "It runs in a folder that cannot be known.").map((flag) => ({
      ...flag,
      label: "Unknown folder",
    })),
  ];
}
