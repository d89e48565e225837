import type { Command } from "commander";
import { findHome } from "../../client/home.ts";
import { agentNames, loadAgent } from "../agents.ts";
import { say, withSpinner } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

export function define(command: Command): void {
  command
    .summary("undo attach")
    .description("Takes Sayso out of an agent's settings, and leaves the rest of them as they are.")
    .argument("<agent>", agentNames.join(", "))
    .action(async (name: string) => {
      const agent = await loadAgent(name);
      say(await withSpinner(`Detaching ${agent.title}`, agent.detach(findHome())));
    });
  withExamples(command, { "sayso detach claude": "" });
}
