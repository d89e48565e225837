import type { Command } from "commander";
import { Client } from "../../client/client.ts";
import { findHome } from "../../client/home.ts";
import { wholeNumber, withExamples } from "../usage.ts";

const DAY_SECONDS = 86_400;

export function define(command: Command): void {
  withExamples(command, {
    "gemini mcp add sayso sayso mcp": "give Gemini CLI the tools",
    "sayso mcp --wait 25": "for a client that gives up on a call after 30 seconds",
  })
    .summary("let an MCP client ask you questions and propose plans")
    .description(
      "An MCP server on standard input and output. Add it to any agent that speaks MCP, and the agent can put a " +
        "question or a plan on your devices.",
    )
    .option(
      "--wait <seconds>",
      "how long one call waits for an answer before the model must call again",
      wholeNumber(1, DAY_SECONDS),
    )
    .action(async ({ wait }: { wait?: number }) => {
      const { serve } = await import("../../agents/mcp/server.ts");
      await serve(new Client(findHome()), wait && wait * 1000);
    });
}
