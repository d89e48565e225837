import type { Command } from "commander";
import type { Order } from "../../../shared/order.ts";
import { SaysoError } from "../../client/error.ts";
import { callDaemon } from "../daemon.ts";
import { say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function orderFrom(words: string[], { stop, dismiss }: { stop?: boolean; dismiss?: boolean }): Order {
  if ([words.length > 0, stop, dismiss].filter(Boolean).length !== 1)
    throw new SaysoError("Give exactly one of: a message, --stop or --dismiss.");
  if (stop) return { type: "stop" };
  return dismiss ? { type: "dismiss" } : { type: "message", text: words.join(" ") };
}

export function define(command: Command): void {
  command
    .summary("send a run a message, or stop its turn")
    .description("Sends a run a message, as a device would, and waits until the agent has it.")
    .argument("<run>", "the run's id, from sayso status")
    .argument("[message...]")
    .option("--stop", "end the current turn")
    .option("--dismiss", "tell a program that waits for a reply that none will come")
    .action(async (run: string, words: string[], flags: { stop?: boolean; dismiss?: boolean }) => {
      const { state, reason } = await callDaemon("order/give", { run, order: orderFrom(words, flags) });
      if (state !== "delivered") throw new SaysoError(reason ?? "It was not delivered.");
      say("Delivered.");
    });
  withExamples(command, { 'sayso send RUN "Now update the changelog"': "", "sayso send RUN --stop": "" });
}
