import type { Home } from "../../shared/socket.ts";
import type { Agent } from "../agents/agent.ts";
import { SaysoError } from "../client/error.ts";
import { findHome } from "../client/home.ts";
import { readConfig, saveSetting } from "./config.ts";
import { Cancelled } from "./exit.ts";
import { isInteractive, say, withSpinner } from "./terminal/output.ts";
import { confirm } from "./terminal/prompts.ts";

const folders = import.meta.glob<Agent>("../agents/*/agent.ts", { import: "agent" });
const loaders = new Map(Object.entries(folders).map(([path, load]) => [path.split("/")[2] ?? "", load]));

export const agentNames: string[] = [...loaders.keys()];

/** Takes the name in any letter case, and with more words after it: "Claude Code". */
export async function loadAgent(typed: string): Promise<Agent> {
  const [name = ""] = typed.trim().toLowerCase().split(/[ _-]/);
  const load = loaders.get(name);
  if (load) return load();
  throw new SaysoError(
    `Sayso cannot attach to “${typed}”. It attaches to: ${agentNames.join(", ")}.\n` +
      "For another agent, see: sayso acp --help, or sayso mcp --help",
  );
}

export function loadAgents(): Promise<{ name: string; agent: Agent }[]> {
  return Promise.all([...loaders].map(async ([name, load]) => ({ name, agent: await load() })));
}

/** Each agent's plugin reaches the daemon over a Unix socket. With Windows' named pipes it would fail silently. */
export const windowsProblem =
  process.platform === "win32"
    ? {
        text: "Sayso cannot attach to an agent on native Windows.",
        fix: "Run both Sayso and your agent in WSL: https://learn.microsoft.com/windows/wsl/install",
      }
    : undefined;

export async function attach(home: Home, agent: Agent): Promise<void> {
  if (windowsProblem) throw new SaysoError(`${windowsProblem.text} ${windowsProblem.fix}`);
  say(await withSpinner(`Attaching ${agent.title}`, agent.attach(home)));
}

/** Of the attached agents, only Claude Code lets Sayso pick the mode that follows a plan. */
export async function offerPlanReturns(home: Home, agent: Agent): Promise<void> {
  if (agent.title !== "Claude Code") return;
  const { config, broken } = readConfig(home);
  if (broken || config.planReturns) return;
  say("\nWhen you approve a plan on a device, the run moves to default mode, where each edit asks.");
  const question = "Return to the mode that it had before the plan instead (unless that was bypass)?";
  if (await confirm(question, false)) saveSetting(home, "planReturns", true);
}

/** An agent that asks about nothing raises no cards. Without a terminal, this only prints a hint. */
export async function offerAsking({ title, asking }: Agent): Promise<void> {
  if (!asking) return;
  try {
    if (asking.isOn()) return;
    say(`\n${title} runs commands, edits or fetches without asking, so your devices get no cards for those.`);
    if (!isInteractive()) say(`To be asked, run: sayso attach ${title} --ask`);
    else if (await confirm("Change its settings so that it asks first?", true)) say(asking.turnOn());
  } catch (error) {
    // The agent is attached by now, so a settings file that cannot be read or changed is not a failure.
    if (error instanceof Cancelled || !(error instanceof SaysoError)) throw error;
    say(error.message);
  }
}

/** An agent may need setting up before a Deny or Ask rule holds for the calls that it does not ask about. */
export async function prepareAgentsForRules(): Promise<void> {
  const home = findHome();
  for (const { agent } of await loadAgents()) for (const line of (await agent.ruleAdded?.(home)) ?? []) say(line);
}
