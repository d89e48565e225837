import type { Consequence } from "../../../../shared/changes.ts";
import { counted } from "../../../../shared/text.ts";
import { commitOf, commitsIn, lookUp } from "../../../workspace/index.ts";
import { isAmend } from "./commit.ts";
import { type GitCommand, LISTED_COMMITS, readOptions, UnknownEffectError } from "./git-command.ts";

const PUSH_OPTIONS = `u|set-upstream f|force force-with-lease force-if-includes d|delete q|quiet v|verbose progress porcelain
  no-verify atomic follow-tags o|push-option=`;
const MOST_BRANCHES = 5;

/** One branch or tag that a push updates. With no `source`, it is deleted. */
interface Update {
  source?: string;
  target: string;
  force: boolean;
}

type Setting = (name: string) => Promise<string | undefined>;

/** A remote's address without its scheme, user name or password. */
function shownAddress(url: string): string {
  return url
    .replace(/^\w[\w+]*:\/\//, "")
    .replace(/^[^/]*@/, "")
    .replace(/\.git\/?$/, "");
}

async function defaultUpdate(
  setting: Setting,
  branch: string | undefined,
  remote: string,
): Promise<Omit<Update, "force">> {
  const how = (await setting("push.default")) ?? "simple";
  if (!branch || how === "matching" || how === "nothing" || (await setting(`remote.${remote}.push`))) {
    throw new UnknownEffectError("It names no branch, and the repository's settings do not say which one goes.");
  }
  return { source: "HEAD", target: await targetOf(setting, branch) };
}

/** Where a branch goes when no target is named. */
async function targetOf(setting: Setting, branch: string): Promise<string> {
  const goesUpstream = ["upstream", "tracking"].includes((await setting("push.default")) ?? "");
  return (goesUpstream && (await setting(`branch.${branch}.merge`))) || branch;
}

async function describe(
  folder: string,
  remote: string,
  update: Update,
  commitsBefore: GitCommand[],
  where: string,
): Promise<Consequence[]> {
  const isTag =
    update.target.startsWith("refs/tags/") || (await commitOf(folder, `refs/tags/${update.target}`)) !== undefined;
  const name = update.target.replace(/^refs\/(heads|tags)\//, "");
  const destination = `${isTag ? "the tag " : ""}${name} on ${where}`;
  const remoteTip = isTag ? undefined : await commitOf(folder, `refs/remotes/${remote}/${name}`);
  if (update.source === undefined) return [{ title: `Would delete ${destination}`, loses: true }];

  // An amended commit takes the place of the last one, so the push carries what that one's parents reach.
  const amends = commitsBefore[0] !== undefined && isAmend(commitsBefore[0]);
  const added = commitsBefore.filter((commit, index) => index === 0 || !isAmend(commit)).length;
  const source = await commitOf(folder, update.source);
  if (!source && added === 0) throw new UnknownEffectError(`There is no ${update.source} here yet.`);
  const tips = source ? [amends ? `${source}^@` : source] : [];
  const list = (...range: string[]): ReturnType<typeof commitsIn> => commitsIn(folder, range, LISTED_COMMITS);
  const { count: sent, ...sentList } = source
    ? await list(...tips, "--not", remoteTip ?? `--remotes=${remote}`)
    : { count: 0 };
  const { count: lost, ...lostList } = remoteTip ? await list(remoteTip, "--not", ...tips) : { count: 0 };
  const fresh = added > 1 ? `${added} new commits` : "the new commit";
  const withEarlier = sent > 0 ? `${fresh} and ${counted(sent, "earlier commit")}` : fresh;
  const what = added === 0 ? counted(sent, "commit") : withEarlier;
  const notes = [
    !remoteTip && !isTag && "As of the last fetch, the remote has no such branch.",
    lost > 0 &&
      !update.force &&
      `As of the last fetch, the remote has ${counted(lost, "commit")} that this lacks, so git would refuse.`,
    remoteTip && lost === 0 && update.force && "As of the last fetch, no commit there would be lost.",
  ];
  const pushed = {
    title: `Would push ${what} to ${destination}`,
    detail: notes.find(Boolean) || undefined,
    ...sentList,
  };
  if (lost === 0 || !update.force) return [pushed];
  const detail = "That is as of the last fetch. Any that were pushed since would be lost too.";
  return [
    { title: `Would remove ${counted(lost, "commit")} from ${destination}`, loses: true, detail, ...lostList },
    pushed,
  ];
}

/** Where a push would go, and with which commits. `commitsBefore` are the `git commit` commands that come before it. */
export async function pushConsequences(push: GitCommand, commitsBefore: GitCommand[]): Promise<Consequence[]> {
  const { folder } = push;
  const { has, operands } = readOptions(push, PUSH_OPTIONS);
  const [named, ...refspecs] = operands;
  const setting: Setting = (name) => lookUp(folder, ["config", "--get", name]);
  const branch = (await lookUp(folder, ["symbolic-ref", "--quiet", "HEAD"]))?.replace("refs/heads/", "");
  const remote =
    named ??
    (await setting(`branch.${branch}.pushRemote`)) ??
    (await setting("remote.pushDefault")) ??
    (await setting(`branch.${branch}.remote`)) ??
    "origin";
  const urls = (await lookUp(folder, ["remote", "get-url", "--push", "--all", "--", remote]))?.split("\n");
  if (!urls)
    throw new UnknownEffectError(
      `${shownAddress(remote)} is not a remote of this repository, so its commits are not known.`,
    );
  if (await setting(`remote.${remote}.mirror`))
    throw new UnknownEffectError(`${remote} is set up as a mirror, which takes every branch.`);
  if (refspecs.length > MOST_BRANCHES || refspecs.some((spec) => spec.includes("*") || /^\+?:$/.test(spec)))
    throw new UnknownEffectError("It pushes many branches.");

  const force = has("force", "force-with-lease");
  const updates: Update[] = refspecs.length > 0 ? [] : [{ ...(await defaultUpdate(setting, branch, remote)), force }];
  for (const spec of refspecs) {
    const [, plus, source = "", target] = /^(\+?)([^:]*)(?::(.*))?$/s.exec(spec) ?? [];
    if (target === undefined && (await setting(`remote.${remote}.push`)))
      throw new UnknownEffectError("The repository's settings say where each branch goes.");
    const isHead = source === "HEAD" || source === "@";
    const implied = isHead ? (branch ?? source) : has("delete") ? source : undefined;
    updates.push({
      source: has("delete") || !source ? undefined : source,
      target: target ?? implied ?? (await targetOf(setting, source.replace("refs/heads/", ""))),
      force: force || plus === "+",
    });
  }
  const consequences: Consequence[] = [];
  for (const update of updates) {
    const isCurrent = ["HEAD", "@", branch, `refs/heads/${branch}`].includes(update.source);
    consequences.push(
      ...(await describe(folder, remote, update, isCurrent ? commitsBefore : [], urls.map(shownAddress).join(" and "))),
    );
  }
  return consequences;
}
