import { lstatSync } from "node:fs";
import type { Flag } from "../../../../shared/card.ts";
import type { Consequence } from "../../../../shared/changes.ts";
import { isWorkingTree, type Place } from "../../../../shared/place.ts";
import { isCredentialsFile, type ParsedCommand, type RaisedFlag } from "../../../gate/index.ts";
import {
  attempt,
  fingerprintOf,
  GitError,
  git,
  lookUp,
  statusOf,
  type WorkspaceDisk,
} from "../../../workspace/index.ts";
import { commitConsequence } from "./commit.ts";
import { discards } from "./discard.ts";
import { type GitCommand, UnknownEffectError, wordsOf } from "./git-command.ts";
import { pushConsequences } from "./push.ts";
import { scriptConsequence } from "./scripts.ts";

// What a command would do, found without running it or anything of the project's.

const MOST_CONSEQUENCES = 6;

/** Commands that change no file, branch or commit, so what follows them can be predicted. */
const READ_ONLY =
  /^(cd|pwd|ls|cat|echo|printf|head|tail|wc|grep|rg|true|test|sleep|date|git (status|diff|log|show|rev-parse))$/;
/** Git commands that leave every branch, commit and remote as it is. */
const KEEP_COMMITS = /^git (add|rm|mv|restore|clean|commit|push)$/;

export interface Consequences {
  list: Consequence[];
  /** The flag for a commit that would take credentials. */
  flags: Flag[];
  /** `names` is a fingerprint of the listed files and commits. `contents` also covers the files' contents. */
  names: string;
  contents: string;
}

const nameOf = ({ program, operands }: ParsedCommand): string =>
  program === "git" ? `git ${operands[0]}` : program || "an unknown program";

async function gitCommand(parsed: ParsedCommand): Promise<GitCommand> {
  const words = wordsOf(parsed);
  const { folder } = parsed;
  if (!folder) throw new UnknownEffectError("Its folder is known only when it runs.");
  const root = await lookUp(folder, ["rev-parse", "--show-toplevel"]);
  if (!root) throw new UnknownEffectError("Its folder is not a repository yet.");
  return { subcommand: parsed.operands[0] ?? "", words, folder, root };
}

/** `runsFirst` names an earlier command in the call that may make the prediction wrong. */
function withCaveat(consequence: Consequence, runsFirst: string | undefined): Consequence {
  if (!runsFirst) return consequence;
  const caveat = `This may change, because ${runsFirst} runs first.`;
  return { ...consequence, detail: consequence.detail ? `${consequence.detail} ${caveat}` : caveat };
}

function mayChangeScripts(command: ParsedCommand): boolean {
  const name = nameOf(command);
  return (
    command.writesFiles ||
    (command.program === "git" && !READ_ONLY.test(name) && !/^git (add|commit|push|fetch)$/.test(name))
  );
}

/** `before` are the commands that run ahead of this one in the same call. */
async function gitConsequences(
  parsed: ParsedCommand,
  before: ParsedCommand[],
): Promise<{ root: string; list: Consequence[] }> {
  const command = await gitCommand(parsed);
  const { subcommand, root } = command;
  const earlier = async (name: string): Promise<GitCommand[]> => {
    const found = await Promise.all(before.filter((other) => nameOf(other) === name).map(gitCommand));
    return found.filter((other) => other.root === root);
  };
  const others = before.filter((other) => other.writesFiles || !READ_ONLY.test(nameOf(other))).map(nameOf);
  let list: Consequence[];
  let unpredicted = others;
  if (subcommand === "commit") {
    list = [await commitConsequence(command, await earlier("git add"))];
    unpredicted = others.filter((name) => name !== "git add");
  } else if (subcommand === "push") {
    const movesBranch = others.find(
      (name) => name.startsWith("git ") && !KEEP_COMMITS.test(name) && name !== "git fetch",
    );
    if (movesBranch)
      throw new UnknownEffectError(`${movesBranch} runs first, and can change the branch or its commits.`);
    list = await pushConsequences(command, await earlier("git commit"));
    unpredicted = others.filter((name) => !KEEP_COMMITS.test(name));
  } else {
    list = (await discards[subcommand]?.(command)) ?? [];
  }
  return { root, list: list.map((each) => withCaveat(each, unpredicted[0])) };
}

export const isCommit = (command: ParsedCommand): boolean => nameOf(command) === "git commit";

function credentialsFlag({ files = [] }: Consequence): Flag[] {
  const paths = files.filter(({ credentials, status }) => credentials && status !== "deleted").map(({ path }) => path);
  const detail = `It would commit ${paths.slice(0, 5).join(", ")}, which can hold secrets.`;
  return paths.length > 0 ? [{ kind: "credentials", colour: "red", label: "Commits credentials", detail }] : [];
}

/** For a commit whose files cannot be known: it may take any file that differs from the last commit. */
async function possibleCredentials(disk: WorkspaceDisk, folder: string): Promise<Flag[]> {
  const flag = (detail: string): Flag[] => [
    { kind: "credentials", colour: "red", label: "May commit credentials", detail },
  ];
  if ((await git(folder, ["rev-parse", "--git-dir"])) === undefined && !isWorkingTree(folder, disk)) return [];
  const entries = await statusOf(folder).catch(() => undefined);
  if (!entries) return flag("Git did not say which files have changed.");
  const paths = entries.map(({ path }) => path).filter(isCredentialsFile);
  return paths.length > 0 ? flag(`It could take ${paths.slice(0, 5).join(", ")}, which can hold secrets.`) : [];
}

export async function consequencesOf(
  disk: WorkspaceDisk,
  commands: ParsedCommand[],
  place: Place,
  flagsOf: (script: string, folder: string) => Promise<RaisedFlag[]>,
): Promise<Consequences> {
  const list: Consequence[] = [];
  const flags: Flag[] = [];
  const stamps: unknown[] = [];
  for (const [index, command] of commands.entries()) {
    const [subcommand = ""] = command.operands;
    const isKnownGit =
      command.program === "git" &&
      (subcommand === "commit" || subcommand === "push" || Object.hasOwn(discards, subcommand));
    if (list.length >= MOST_CONSEQUENCES && !isCommit(command)) {
      if (isKnownGit)
        list.push({ title: `What ${nameOf(command)} would do is not shown`, detail: "The call has too many parts." });
    } else if (!isKnownGit) {
      const script = await scriptConsequence(disk, command, place, flagsOf);
      const earlierWriter = script && commands.slice(0, index).find(mayChangeScripts);
      if (script) list.push(withCaveat(script, earlierWriter && nameOf(earlierWriter)));
    } else {
      // Git can print too much for the daemon's own thread, so this moves the job to a worker.
      disk.budget.spendAll();
      try {
        const { root, list: found } = await gitConsequences(command, commands.slice(0, index));
        const stampOf = (path: string): unknown => attempt(() => lstatSync(`${root}/${path}`).mtimeMs);
        stamps.push(found.map(({ files }) => files?.map(({ path }) => stampOf(path))));
        if (isCommit(command)) flags.push(...found.flatMap(credentialsFlag));
        // A device can ask for a diff only in the run's own workspace.
        if (root !== place.workspace)
          for (const file of found.flatMap(({ files = [] }) => files)) file.scope = undefined;
        list.push(...found);
      } catch (error) {
        if (!(error instanceof UnknownEffectError || error instanceof GitError)) throw error;
        list.push({ title: `What ${nameOf(command)} would do cannot be known`, detail: error.message });
        if (isCommit(command)) flags.push(...(await possibleCredentials(disk, command.folder ?? place.cwd)));
      }
    }
  }
  const names = list.map((each) => ({ ...each, files: each.files?.map(({ path }) => path) }));
  const fingerprint = (value: unknown): string => (list.length > 0 ? fingerprintOf(JSON.stringify(value)) : "");
  return { list, flags, names: fingerprint(names), contents: fingerprint([list, stamps]) };
}
