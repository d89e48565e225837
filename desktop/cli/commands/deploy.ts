import { type Command, InvalidArgumentError } from "commander";
import { findHome } from "../../client/home.ts";
import type { DeployOptions } from "../deploy/deploy.ts";
import { heading, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function workerName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("It must be up to 63 lower-case letters, digits and inner dashes.");
}

async function run(options: DeployOptions & { dryRun?: boolean }): Promise<void> {
  const { deploy, dryRun } = await import("../deploy/deploy.ts");
  say("Running wrangler, Cloudflare's own tool. The first time, npx downloads it.");
  if (options.dryRun) {
    await dryRun(findHome(), options);
    say("Ready to deploy. Nothing was changed.");
    return;
  }
  const { url, joinCommand } = await deploy(findHome(), options);
  heading(`The relay and the app are at ${url}`);
  say("A new workers.dev address can take a few minutes to answer.");
  heading("On this machine");
  say("Start Sayso, or restart it if it is running. Then pair each device that has not used this address:");
  say("  sayso start\n  sayso pair");
  heading("On another machine");
  say(`  ${joinCommand}`);
}

export function define(command: Command): void {
  withExamples(command, {
    "sayso deploy": "signs in to Cloudflare if need be; run it again after an upgrade of Sayso",
    "sayso deploy --name sayso-work": "a second relay on the same account",
    "CLOUDFLARE_API_TOKEN=... sayso deploy": "with no browser at hand",
  })
    .summary("put the relay and the app on your own Cloudflare account")
    .option("--name <name>", "the Worker's name (default: that of the last deploy, or sayso)", workerName)
    .option("--open", "let anyone make a mailbox, without the operator key")
    .option("--dry-run", "check and package everything, and change nothing")
    .action(run);
}
