import type { Flag } from "../../../shared/card.ts";
import { nameOf } from "../../../shared/place.ts";
import type { FileEffects } from "../files/accesses.ts";
import type { DiskView } from "../files/view.ts";
import { secretVariable } from "../programs/files.ts";
import { downloaders, harmlessGitKey } from "../programs/literal.ts";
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
} from "../programs/risks.ts";
import { everydayTools } from "../programs/wrappers.ts";
import { isListed, optionsAmong } from "../shell/invocation.ts";
import { inlineCode, type Part } from "../shell/part.ts";
import { patternTable } from "../shell/pattern.ts";
import type { Launch } from "../shell/unwrap.ts";
import { deleteFlags, type PartFlag, pathFlags, raise } from "./paths.ts";

const listedRisks = patternTable(
  Object.entries(risks).flatMap(([kind, rows]) =>
    Object.entries(rows).flatMap(([detail, keys]) => {
      const row = raise(kind as Flag["kind"], detail);
      return keys.map((key) => [key, row] as const);
    }),
  ),
);
const isReadOnlySayso = patternTable(saysoReadOnly.map((key) => [key, true] as const));

const listedHarmless = patternTable(harmlessCalls.map((key) => [key, true] as const));
const looksForSayso = patternTable([[findsSayso, true]]);

/** What the earlier parts of a command have done. */
export class EarlierParts {
  /** The names of the files that they fetched. */
  readonly downloaded = new Set<string>();
  foundSayso = false;

  add(part: Part): void {
    for (const name of downloadsOf(part)) if (name) this.downloaded.add(name);
    this.foundSayso ||= part.launches.some((launch) => looksForSayso(launch).length);
  }
}

function isHarmless(launch: Launch): boolean {
  const { program, options, operands, allKnown } = launch;
  if (program !== "curl") return allKnown && !operands[0]?.doubtful && listedHarmless(launch).length > 0;
  const isDirect = allKnown && options.every(({ name }) => isListed(name, directCurlOptions));
  return isDirect && operands.length > 0 && operands.every(({ text }) => localAddress.test(text));
}

function changesSayso(launch: Launch): boolean {
  const { words, options } = launch;
  const asksHelp = launch.allKnown && options.length === 1 && /^(-h|--help)$/.test(options[0]?.name ?? "");
  return !asksHelp && (!isReadOnlySayso(launch).length || words.some(({ glob }) => glob));
}

/** The setting that `git config` writes, unless it is a harmless one. */
function gitSettingOf({ keys, operands, options }: Launch): string | undefined {
  if (!keys.includes("git config")) return undefined;
  const [first, ...others] = operands.slice(1).map(({ text }) => text);
  if (first === "edit" || optionsAmong(options, "-e --edit").length) return "any setting";
  if (/^(get|list|unset)$/.test(first ?? "") || options.some(({ name }) => /^--(get|unset)/.test(name)))
    return undefined;
  const [key = "", value] = first === "set" ? others : [first, ...others];
  return value === undefined || harmlessGitKey.test(key) ? undefined : key.toLowerCase();
}

/** Whether a runner such as `npx` would download its program: surely, or only because the project lacks it. */
export function fetchOf({ launches, folders }: Part, index: number, view: DiskView): "surely" | "missing" | undefined {
  const { wrapper, options, end, words } = launches[index] as Launch;
  const program = words[end]?.text;
  if (!wrapper?.fetches || !program) return undefined;
  const own = options.filter(({ at }) => at < end);
  if (wrapper.fetches === "always" || optionsAmong(own, "-p --package").length) return "surely";
  if (folders?.every((folder) => view.isInstalled(program, folder))) return undefined;
  return everydayTools.has(program) || optionsAmong(own, "--no --no-install").length ? "missing" : "surely";
}

function launchFlags(part: Part, index: number, { folders }: FileEffects, view: DiskView): PartFlag[] {
  const launch = part.launches[index] as Launch;
  const { program, words, operands, keys } = launch;
  const found = isHarmless(launch) ? [] : listedRisks(launch);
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
  const printed = program === "printenv" ? operands.map(({ text }) => text) : variables;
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

/** Code and expansions are not read as paths, but one that spells out the gate's whereabouts is surely after it. */
function mentionsGate(part: Part, { place }: DiskView): boolean {
  const unread = [
    { text: inlineCode(part) },
    ...part.values,
    ...part.files.map(({ word }) => word).filter(({ known }) => !known),
    ...part.launches.flatMap(({ words }) => words.filter(({ known }) => !known)),
    ...(part.unknown && !part.launches.length ? [part] : []),
  ];
  const marks =
    /SAYSO_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|\.claude\/settings|\.mcp\.json|\.codex\/config|share\/sayso|\bsayso\W{1,4}(rules|grants|mode|pair|inbox|devices|detach)\b/;
  return unread.some(({ text }) => marks.test(text) || text.includes(place.saysoHome));
}

/** Every flag of one part. */
export function flagsOfPart(
  part: Part,
  effects: FileEffects,
  view: DiskView,
  { downloaded, foundSayso }: EarlierParts,
): PartFlag[] {
  const code = inlineCode(part);
  const folders = effects.folders.filter((real) => !view.isInside(real));
  return [
    ...part.launches.flatMap((_, index) => launchFlags(part, index, effects, view)),
    ...(foundSayso && part.launches.some(({ program }) => program === "kill")
      ? [raise("gate", "It stops Sayso.")]
      : []),
    ...effects.deletes.flatMap(({ accesses, recursive }) => deleteFlags(accesses, recursive, view)),
    ...(runsDownload(part, downloaded) ? [raise("downloadedCode", "It runs what was just downloaded, unread.")] : []),
    ...codeRisks.flatMap(([kind, detail, marks]) => (marks.test(code) ? raise(kind, detail) : [])),
    ...(mentionsGate(part, view) ? [raise("gate", "It names Sayso's state or an agent's settings.")] : []),
    ...effects.accesses.flatMap((access) => pathFlags(access, view)),
    ...folders.flatMap((real) => pathFlags({ named: real, real, use: "names" }, view)),
  ];
}
