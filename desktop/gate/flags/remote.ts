import { shownPath } from "../../../shared/place.ts";
import { oneLine } from "../../../shared/text.ts";
import type { DiskView } from "../files/view.ts";
import * as git from "../programs/git.ts";
import { posts, pushes } from "../programs/risks.ts";
import { hasOption, isListed, optionsAmong, optionValues } from "../shell/invocation.ts";
import { ownLaunches, type Part } from "../shell/part.ts";
import { anyPattern } from "../shell/pattern.ts";
import type { Launch } from "../shell/unwrap.ts";
import { textsOf } from "../shell/word.ts";
import { type PartFlag, raise } from "./flag.ts";

const keepsBranch = anyPattern(git.keepBranch);
const changesBranch = anyPattern(git.changeBranch);
const writesToThread = anyPattern(git.threadCommands);

/** What the parts of one command could change in a repository, so that what the disk says now would no longer hold. */
export type RepositoryChange = "nothing" | "branch" | "anything";

export function repositoryChangeOf(parts: readonly Part[]): RepositoryChange {
  // A variable such as GIT_DIR or GH_REPO, a function or an alias can send a later command anywhere.
  const changesShell = ({ notPlain, unknown, values, launches: [launch] }: Part): boolean =>
    !!notPlain &&
    (!!unknown || values.length > 0 || !launch || isListed(launch.program, "export declare typeset alias eval"));
  if (parts.some(changesShell)) return "anything";
  const launches = parts.flatMap(({ launches }) => launches);
  const others = launches.filter((launch) => !changesBranch(launch));
  if (others.some((launch) => launch.program === "git" && !keepsBranch(launch))) return "anything";
  return others.length < launches.length ? "branch" : "nothing";
}

/** A repository as one call would find it. */
interface Repository {
  folder: string;
  view: DiskView;
  change: RepositoryChange;
  /** Git's settings. Of several values for one key, this holds all, with a line break between them. */
  settings: Map<string, string>;
}

function repositoryAt(folder: string, view: DiskView, change: RepositoryChange): Repository {
  const settings = new Map<string, string>();
  for (const entry of view.disk.git(folder, ["config", "-z", "--list"])?.split("\0") ?? []) {
    const [, key = "", value = "true"] = entry.match(/^([^\n]*)(?:\n(.*))?/s) ?? [];
    settings.set(key, settings.has(key) && settings.get(key) !== value ? `${settings.get(key)}\n${value}` : value);
  }
  return { folder, view, change, settings };
}

function currentBranch({ folder, view, change }: Repository): string | undefined {
  const head = change === "nothing" ? view.disk.git(folder, ["symbolic-ref", "-q", "HEAD"]) : undefined;
  return head?.match(/^refs\/heads\/(.+)/)?.[1];
}

/** Whether a setting could send a push to another branch than its words say, or send more with it. */
function redirectsPush({ settings, change }: Repository, remote: string, source: string, isMapped: boolean): boolean {
  const isOn = (key: string): boolean => !/^(false|no|off|0|check)$/i.test(settings.get(key) ?? "false");
  if ([`remote.${remote}.mirror`, "push.followtags", "push.recursesubmodules", "submodule.recurse"].some(isOn))
    return true;
  if (isMapped) return false;
  const style = settings.get("push.default") ?? "simple";
  const followsName = change === "nothing" && settings.get(`branch.${source}.merge`) === `refs/heads/${source}`;
  const isByName = /^(simple|current)$/.test(style) || (/^(upstream|tracking)$/.test(style) && followsName);
  return !isByName || settings.has(`remote.${remote}.push`);
}

/** The one branch that a plain `git push` writes, and whether that may be the default. Undefined if it cannot be known. */
function pushTarget({ options, operands }: Launch, repository: Repository) {
  const { folder, view, settings } = repository;
  const [, named, refspec = "HEAD", extra] = textsOf(operands);
  if (!settings.size || extra !== undefined || !options.every(({ name }) => isListed(name, git.plainPushOptions)))
    return undefined;
  const [from = "", to, more] = refspec.split(":").map((name) => name.replace(/^refs\/heads\//, ""));
  const source = /^(HEAD|@)$/.test(from) ? currentBranch(repository) : from;
  const branch = to ?? source;
  if (!source || !branch || more !== undefined || ![source, branch].every((name) => git.branchName.test(name)))
    return undefined;
  const keys = [`branch.${source}.pushremote`, "remote.pushdefault", `branch.${source}.remote`];
  const remote = named ?? keys.map((key) => settings.get(key)).find(Boolean) ?? "origin";
  if (!/^\w[\w.-]*$/.test(remote) || redirectsPush(repository, remote, source, to !== undefined)) return undefined;

  const usual = [...git.defaultBranches, settings.get("init.defaultbranch") ?? "main"];
  const remoteHead = `refs/remotes/${remote}/HEAD`;
  const wanted = [remoteHead, `refs/heads/${source}`, `refs/tags/${source}`, `refs/tags/${branch}`];
  const usualRefs = usual.flatMap((name) => [`refs/heads/${name}`, `refs/remotes/${remote}/${name}`]);
  const listed = view.disk.git(folder, ["for-each-ref", "--format=%(refname) %(symref)", ...wanted, ...usualRefs]);
  const refs = new Map(listed?.split("\n").map((line) => line.split(" ") as [string, string]));
  const stated = refs.get(remoteHead)?.slice(`refs/remotes/${remote}/`.length);
  const isDefault =
    [...usual, stated, ...(stated ? [] : git.likelyDefaultBranches)].includes(branch.toLowerCase()) ||
    branch === stated;
  // A branch can be a link to another, and a tag of the same name goes first.
  const isOtherRef =
    refs.get(`refs/heads/${source}`) || refs.has(`refs/tags/${source}`) || refs.has(`refs/tags/${branch}`);
  if (!isDefault && (isOtherRef || !(stated || usualRefs.some((ref) => refs.has(ref))))) return undefined;
  const url = settings.get(`remote.${remote}.pushurl`) ?? settings.get(`remote.${remote}.url`) ?? remote;
  return { remote, url: url.replace(/\/\/[^/@]*@/g, "//"), branch, isDefault };
}

function pushFlag(flag: PartFlag, launch: Launch, repository: Repository): PartFlag {
  const target = launch.keys.includes("git push") ? pushTarget(launch, repository) : undefined;
  if (!target) return flag;
  const { isDefault, ...push } = target;
  if (isDefault)
    return { ...flag, detail: `It pushes to ${push.branch} on ${push.remote}, which counts as its default branch.` };
  const detail = `It pushes to ${push.branch} on ${push.remote}.`;
  return { ...flag, colour: "amber", label: "Pushes a branch", detail, needs: { type: "push", ...push } };
}

function fieldsOf({ options }: Launch): string[] {
  return optionValues(options, "-f -F --field --raw-field");
}

/** Whether `gh api` may change something. With a field and no method it posts, which for GraphQL can still be a query. */
function apiWrites(launch: Launch): boolean {
  const { options, operands } = launch;
  const methods = optionValues(options, "-X --method");
  const fields = fieldsOf(launch);
  const hasInput = hasOption(options, "--input");
  if (optionsAmong(options, "-H --header").some(({ value }) => /override/i.test(value?.text ?? ""))) return true;
  if (/graphql/i.test(operands[1]?.text ?? ""))
    return hasInput || fields.some((field) => /mutation|^query=(@|\$)/.test(field));
  return methods.length ? methods.some((method) => !/^(GET|HEAD)$/i.test(method)) : hasInput || fields.length > 0;
}

/** The flag of `gh api` or `glab api`, if it writes. No pattern can say that. */
export function apiFlags(launch: Launch): PartFlag[] {
  return /^(gh|glab) api$/.test(launch.keys.at(-2) ?? "") && apiWrites(launch) ? [raise("publishes", posts)] : [];
}

/** Every mutation in a GraphQL call, if each of them only writes to a pull request or an issue. */
function mutatesOnlyThreads(launch: Launch): boolean {
  const query = fieldsOf(launch)
    .filter((field) => field.startsWith("query="))
    .join(" ");
  const called = [...query.matchAll(/(\w+)[\s,]*\(([^()]*?[\s,])?input[\s,]*:/g)].map(([, name = ""]) => name);
  return (
    called.length > 0 && !/#|^query=@| query=@/.test(query) && called.every((name) => git.threadMutations.has(name))
  );
}

/** The repository that gh would pick: its name if all remotes agree on one, and otherwise its folder. */
function impliedRepository({ settings, folder, view }: Repository): string {
  const urls = [...settings].filter(([key]) => /^remote\..*\.url$/.test(key)).map(([, url]) => url);
  const found = new Set(urls.map((url) => url.match(git.repositoryInUrl)?.[1]?.toLowerCase()));
  return (found.size === 1 && [...found][0]) || (view.isInside(folder) ? "." : shownPath(folder, view.place));
}

/** The repository whose pull requests or issues a call writes to, if that is all that it does. */
function threadRepository(launch: Launch, repository: Repository): string | undefined {
  const { program, options, operands } = launch;
  if (optionsAmong(options, "--hostname -H --header --input").some(({ value }) => !/^accept:/i.test(value?.text ?? "")))
    return undefined;
  const named = optionsAmong(options, "-R --repo").map(({ value }) => value?.text);
  const [, address = ""] = textsOf(operands);
  if (program === "gh" && operands[0]?.text === "api") {
    if (operands.length !== 2) return undefined;
    if (address === "graphql") return mutatesOnlyThreads(launch) ? "*" : undefined;
    named.push(address.match(git.threadAddress)?.[1]);
  } else {
    if (!writesToThread(launch) || operands.slice(0, 2).some(({ mayBeValue }) => mayBeValue)) return undefined;
    for (const { text } of operands) if (text.includes("://")) named.push(text.match(git.repositoryInThreadUrl)?.[1]);
  }
  const isImplied = (name?: string): boolean => name === "{owner}/{repo}" || name === ":owner/:repo";
  const all = (named.length ? named : ["{owner}/{repo}"]).map((name) =>
    isImplied(name) ? impliedRepository(repository) : name?.match(/^\w[\w.-]*\/[\w.-]+$/)?.[0].toLowerCase(),
  );
  return new Set(all).size === 1 ? all[0] : undefined;
}

function threadFlag(flag: PartFlag, launch: Launch, found: Repository): PartFlag {
  const repository = threadRepository(launch, found);
  if (!repository) return flag;
  const where = /^\w.*\//.test(repository) ? ` in ${oneLine(repository, 100)}` : "";
  const detail = `It writes to a pull request or an issue${where}, where others see it.`;
  return { ...flag, colour: "amber", label: "Posts to the code host", detail, needs: { type: "threads", repository } };
}

/** Turns a push or a post amber where it is sure to reach no further than one branch, or one repository's threads. */
export function amberIfNarrow(
  flag: PartFlag,
  part: Part,
  folder: string | undefined,
  view: DiskView,
  change: RepositoryChange,
): PartFlag {
  const narrow = flag.detail === pushes ? pushFlag : flag.detail === posts ? threadFlag : undefined;
  const [launch, inner] = ownLaunches(part);
  const isPlain = launch && !inner && launch.words[0]?.text === launch.program && launch.allKnown && !part.notPlain;
  if (!narrow || !isPlain || !folder || part.environment.length || part.within.length || change === "anything")
    return flag;
  return narrow(flag, launch, repositoryAt(folder, view, change));
}
