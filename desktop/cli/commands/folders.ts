import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { TaskMode } from "../../../shared/order.ts";
import type { Home } from "../../../shared/socket.ts";
import { SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import type { Config } from "../../gate/config.ts";
import { configPath } from "../../workspace/config-file.ts";
import { loadAgent, loadAgents } from "../agents.ts";
import { requireConfig, saveSetting } from "../config.ts";
import { statusIfRunning } from "../daemon.ts";
import { printJson, printTable, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

type Folder = Config["folders"][number];

function resolveFolder(typed: string): string {
  return resolve(typed.replace(/^~(?=$|\/)/, homedir()));
}

/** A running daemon reads config.json only when it is asked something, and only then tells its devices. */
async function saveFolders(home: Home, folders: Folder[]): Promise<void> {
  saveSetting(home, "folders", folders);
  await statusIfRunning(home);
}

/** Without --agent, this is the only attached agent. */
async function chooseAgent(home: Home, typed: string | undefined): Promise<{ name: string; title: string }> {
  const wanted = typed === undefined ? undefined : await loadAgent(typed);
  const able = (await loadAgents()).filter(({ agent }) => agent.startTask && (!wanted || agent === wanted));
  const attached = [];
  for (const { name, agent } of able) if (await agent.isAttached(home)) attached.push({ name, title: agent.title });
  const [only, second] = attached;
  if (second)
    throw new SaysoError(
      `Say which agent to start there, with --agent ${attached.map(({ name }) => name).join(" or --agent ")}`,
    );
  if (only) return only;
  if (wanted && able.length === 0) throw new SaysoError(`Sayso cannot start ${wanted.title}.`);
  const name = wanted ? able[0]?.name : "AGENT";
  throw new SaysoError(
    `${wanted ? `${wanted.title} is not` : "No agent is"} attached, so a task could not ask you for approval. Run: sayso attach ${name}`,
  );
}

async function add(typed: string, { agent, mode }: { agent?: string; mode: Folder["mode"] }): Promise<void> {
  const home = findHome();
  const given = resolveFolder(typed);
  if (!statSync(given, { throwIfNoEntry: false })?.isDirectory()) throw new SaysoError(`${given} is not a folder.`);
  const path = realpathSync(given);
  const { name, title } = await chooseAgent(home, agent);
  const others = requireConfig(home).folders.filter(
    (folder) => configPath(folder.path) !== configPath(path) || folder.agent !== name,
  );
  await saveFolders(home, [...others, { path, agent: name, mode }]);
  say(`Your devices can now start ${title} in ${path}, in ${mode} mode.`);
}

async function remove(typed: string): Promise<void> {
  const home = findHome();
  const path = configPath(resolveFolder(typed));
  const folders = requireConfig(home).folders;
  const others = folders.filter((folder) => configPath(folder.path) !== path);
  if (others.length === folders.length)
    throw new SaysoError(`${path} is not in the list. To see the list, run: sayso folders`);
  await saveFolders(home, others);
  say(`Your devices can no longer start a task in ${path}. Running tasks continue.`);
}

function list({ json }: { json?: boolean }): void {
  const folders = requireConfig(findHome()).folders;
  if (json) printJson(folders);
  else if (folders.length === 0)
    say("Your devices cannot start tasks in any folder yet. To add this one, run: sayso folders add .");
  else
    printTable(
      ["AGENT", "MODE", "FOLDER"],
      folders.map(({ agent, mode, path }) => [agent, mode, path]),
    );
}

export function define(command: Command): void {
  command
    .summary("choose the folders where a device may start a task")
    .description("Lists the folders in which your devices may start a new task.")
    .option("--json", "print the list as JSON")
    .action(list);
  const adding = command
    .command("add <folder>")
    .description("Let your devices start a task in this folder.")
    .option("--agent <agent>", "claude, codex or opencode; needed if more than one is attached")
    .addOption(
      new Option("--mode <mode>", "the mode that each task starts in").choices(TaskMode.options).default("default"),
    )
    .action(add);
  const removing = command
    .command("remove <folder>")
    .description("Stop your devices from starting tasks in this folder.")
    .action(remove);
  const examples = { "sayso folders add . --agent claude --mode plan": "" };
  withExamples(command, { "sayso folders": "", ...examples });
  withExamples(adding, examples);
  withExamples(removing, { "sayso folders remove ~/code/shop": "" });
}
