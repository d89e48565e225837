import type { Command } from "commander";
import { NotRespondingError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { agentNames, attach, loadAgent, offerAsking, offerPlanReturns } from "../agents.ts";
import { saveSetting } from "../config.ts";
import { callDaemon } from "../daemon.ts";
import { isInteractive, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

export function define(command: Command): void {
  command
    .summary("bring an agent's prompts to your devices")
    .description(
      "Brings an agent's prompts to your devices. You start the agent as usual, and can still answer in its " +
        "terminal. Honours CLAUDE_CONFIG_DIR and CODEX_HOME.",
    )
    .argument("<agent>", agentNames.join(", "))
    .option("--plan-returns", "for claude: after you approve a plan, return to the previous mode (never bypass)")
    .option("--no-plan-returns", "after you approve a plan, switch to default mode (the default)")
    .option("--ask", "for opencode: change its settings so that it asks before commands, edits and fetches")
    .option("--no-ask", "leave opencode's settings as they are, and do not offer to change them")
    .action(async (name: string, { planReturns, ask }: { planReturns?: boolean; ask?: boolean }) => {
      const home = findHome();
      const agent = await loadAgent(name);
      const offer = planReturns === undefined && isInteractive() && !(await agent.isAttached(home));
      if (planReturns !== undefined) saveSetting(home, "planReturns", planReturns);
      await attach(home, agent);
      if (offer) await offerPlanReturns(home, agent);
      if (ask === undefined) await offerAsking(agent);
      else if (ask)
        say(agent.asking?.turnOn() ?? `--ask changes nothing for ${agent.title}: its own mode decides when it asks.`);
      await callDaemon("status", {}).catch((error) =>
        say(
          error instanceof NotRespondingError ? error.message : "Nothing reaches a device until you run: sayso start",
        ),
      );
    });
  withExamples(command, { "sayso attach claude": "or codex, or opencode", "sayso attach claude --plan-returns": "" });
}
