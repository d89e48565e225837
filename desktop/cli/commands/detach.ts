import type { Command } from "commander";
import { findHome } from "../../client/home.ts";
import { agentNames, loadAgent } from "../agents.ts";
import { say, withSpinner } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

export function define(command: Command): void {
  command
    .summary("disconnect an agent from Sayso")
    .description("Removes Sayso from an agent's settings, and changes nothing else in them.")
    .argument("<agent>", agentNames.join(", "))
    .action(async (name: string) => {
      const agent = await loadAgent(name);
      say(await withSpinner(`Detaching ${agent.title}`, agent.detach(findHome())));
    });
  withExamples(command, { "sayso detach claude": "" });
}
