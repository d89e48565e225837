import type { Command } from "commander";
import { Client } from "../../client/client.ts";
import { findHome } from "../../client/home.ts";
import { withExamples } from "../usage.ts";

export function define(command: Command): void {
  withExamples(command, { "sayso acp -- gemini --acp": "Gemini CLI", "sayso acp -- opencode acp": "opencode" })
    .summary("bring the prompts of an ACP agent in an editor to your devices")
    .description(
      "Give an editor this command in place of the agent's own. The agent's requests then show in the editor and on " +
        "your devices, and the first answer wins. Everything else passes through unchanged.",
    )
    .usage("-- AGENT…")
    .argument("<agent>", "the agent's program")
    .argument("[arguments...]", "its arguments")
    .passThroughOptions()
    .action(async (program: string, words: string[]) => {
      const { proxy } = await import("../../agents/acp/proxy.ts");
      // The editor may keep standard input open after the agent has gone.
      process.exit(await proxy(new Client(findHome()), program, words));
    });
}
