import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { defaultConfig } from "../../desktop/gate/config.ts";
import { judge, replaces } from "../../desktop/gate/index.ts";
import { disk } from "../../desktop/workspace/index.ts";
import { settingsPaths } from "../../shared/agents.ts";
import { oneLine } from "../../shared/text.ts";
import { command, git, read, write, writeFiles } from "../gate/project.ts";
import { Sandbox } from "../support/sandbox.ts";

const userHome = "/home/me";
const project = `${userHome}/project`;
const place = {
  cwd: project,
  workspace: project,
  project,
  name: "project",
  branch: "work",
  userHome,
  saysoHome: `${userHome}/.local/share/sayso`,
  agentHomes: settingsPaths({}, userHome),
};

/** The disk as it would be if `root` were `/`, so that nothing else on this machine bears on the result. */
function diskUnder(root) {
  const real = disk.snapshot();
  const answers = new Map();
  const once = (key, ask) => (answers.has(key) ? answers : answers.set(key, ask())).get(key);
  const rooted = {
    realPath(path, cwd) {
      const found = real.realPath(path[0] === "/" ? root + path : path, root + cwd);
      return (found.startsWith(root) && found.slice(root.length)) || "/";
    },
    ...Object.fromEntries(
      ["kind", "list", "folders", "fingerprint"].map((name) => [name, (path) => real[name](root + path)]),
    ),
    isIgnored: (path, workspace) => once(path, () => real.isIgnored(root + path, root + workspace)),
    git: (folder, words) => once(`${folder} ${words}`, () => real.git(root + folder, words)),
  };
  return { snapshot: () => rooted };
}

/** Makes the recorded tree a repository, on a branch other than its default. */
function plant(sandbox, { files, ignored }) {
  const root = `${sandbox.folder}/root`;
  const tops = ["tmp", "etc", "usr", "var", "opt", "private", "dev"];
  writeFiles(root, Object.fromEntries(tops.map((top) => [`${top}/.keep`, ""])));
  writeFiles(root + project, {
    ...Object.fromEntries(files.map((file) => [file, ""])),
    ".gitignore": ignored.join("\n"),
  });
  const repository = { project: root + project, env: sandbox.env };
  git(repository, "init", "-q", "-b", "main");
  git(repository, "add", "--force", ".");
  git(repository, "commit", "-qm", "Start");
  git(repository, "checkout", "-qb", place.branch);
  return diskUnder(root);
}

function callOf(line) {
  const call = line.edit ? write(line.edit) : line.read ? read(line.read) : command(line.command);
  return { ...call, cwd: line.cwd };
}

/** Of the grants that a phone is offered: a lasting one if there is any, and then one that no other one replaces. */
function widestOf(offers) {
  const offered = offers.filter(({ deskOnly }) => !deskOnly);
  const lasting = offered.filter(({ scope }) => scope === "always");
  const candidates = lasting.length ? lasting : offered;
  return candidates.find((one) => !candidates.some((other) => other !== one && replaces(other, one, project)));
}

function causeOf({ flags }, grant, call) {
  const red = flags.find(({ colour }) => colour === "red");
  if (flags.length) return `${red ? "red" : grant ? "amber" : "amber, with no grant"}: ${(red ?? flags[0]).label}`;
  if (call.kind !== "command") return call.kind;
  if (!grant) return "a command with no grant";
  const types = grant.covering.permissions.map(({ type }) => type);
  if (types.includes("command")) return "a command that is not literal, or has no family";
  return types.includes("family") ? "a family not yet granted" : "a command that edits";
}

/** Judges each recorded call as a gated run in default mode would, and takes the widest grant on every card. */
function replay(file, sandbox) {
  const [tree, ...lines] = readFileSync(file, "utf8")
    .split(/\r?\n/)
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const context = { mode: "default", gated: true, config: defaultConfig, place, disk: plant(sandbox, tree) };
  const result = { name: basename(file), hours: 0, cards: [], mostGrants: 0 };
  const lasting = new Map();
  let user;
  let grants = [];
  for (const line of lines) {
    if ("session" in line) {
      user = line.user;
      grants = lasting.get(user) ?? [];
      result.hours += line.seconds / 3600;
      continue;
    }
    const call = callOf(line);
    const verdict = judge(call, { ...context, grants });
    if (verdict.verdict !== "ask") continue;
    const grant = widestOf(verdict.offers().grants);
    const text = line.command ?? line.edit ?? line.read;
    result.cards.push({ text, cause: causeOf(verdict, grant, call), isRed: verdict.flags.length > 0 && !grant, grant });
    if (!grant) continue;
    grants = [
      ...grants.filter((older) => !replaces(grant, older, project)),
      { ...grant, id: `${result.cards.length}` },
    ];
    lasting.set(
      user,
      grants.filter(({ scope }) => scope === "always"),
    );
    result.mostGrants = Math.max(result.mostGrants, lasting.get(user).length);
  }
  return result;
}

function table(heads, rows) {
  return [heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** The replay of recorded sessions, as Markdown. `examples` is how many cards to list under each cause. */
export async function reportCards(files, examples = 0) {
  const results = [];
  for (const file of files) {
    const sandbox = new Sandbox();
    try {
      results.push(replay(file, sandbox));
    } finally {
      await sandbox.close();
    }
  }
  const all = {
    name: "all",
    hours: results.reduce((sum, { hours }) => sum + hours, 0),
    cards: results.flatMap(({ cards }) => cards),
    mostGrants: Math.max(...results.map(({ mostGrants }) => mostGrants)),
  };
  const rate = (cards, { hours }) => (cards.length / hours).toFixed(2);
  const totals = [...results, all].map((each) => {
    const { name, hours, cards, mostGrants } = each;
    return [
      name,
      hours.toFixed(1),
      cards.length,
      rate(cards, each),
      rate(
        cards.filter(({ isRed }) => isRed),
        each,
      ),
      mostGrants,
    ];
  });
  const causes = [...new Set(all.cards.map(({ cause }) => cause))]
    .map((cause) => [cause, all.cards.filter((card) => card.cause === cause)])
    .sort(([, one], [, other]) => other.length - one.length);
  const listOf = (cards) =>
    cards
      .filter((_, index) => index % Math.ceil(cards.length / examples) === 0)
      .map(({ text, grant }) => `    ${oneLine(text, 150)}${grant ? `  →  ${oneLine(grant.covers, 100)}` : ""}`);
  return [
    table(["sessions", "hours", "cards", "cards an hour", "red an hour", "most lasting grants of one user"], totals),
    table(
      ["cause", "cards", "an hour"],
      causes.map(([cause, cards]) => [cause, cards.length, rate(cards, all)]),
    ),
    ...(examples ? causes.map(([cause, cards]) => `${cause}\n\n${listOf(cards).join("\n")}`) : []),
  ].join("\n\n");
}
