import { type Command, InvalidArgumentError } from "commander";
import { findHome } from "../../client/home.ts";
import { describeClaim } from "../deploy/countdown.ts";
import type { DeployOptions } from "../deploy/deploy.ts";
import { commandToJoin } from "../hosting.ts";
import { hasService } from "../service/index.ts";
import { heading, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function workerName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError(
    "It must be up to 63 lower-case letters, digits and dashes, with no dash at either end.",
  );
}

async function showClaim(): Promise<void> {
  const { readSettings } = await import("../../daemon/settings.ts");
  const latest = readSettings(findHome()).temporary?.findLast(({ unclaimed }) => unclaimed);
  say(latest ? describeClaim(latest) : "No temporary address is waiting to be claimed.");
}

async function run(options: DeployOptions & { dryRun?: boolean; claim?: boolean }): Promise<void> {
  if (options.claim) return showClaim();
  const { deploy, dryRun } = await import("../deploy/deploy.ts");
  if (options.dryRun) {
    await dryRun(findHome(), options);
    say("Ready to deploy. Nothing was changed.");
    return;
  }
  const { url, key, temporary } = await deploy(findHome(), options);
  heading(`The relay and the app are at ${url}`);
  say("A new workers.dev address can take a few minutes to answer.");
  if (temporary) await showClaim();
  heading("On this machine");
  say("Start Sayso, or restart it if it is running. Then pair each device that has not used this address:");
  say(`  ${hasService() ? "sayso service install" : "sayso start"}\n  sayso pair`);
  // Another machine would not know to remove its devices if the address expired.
  if (temporary) return;
  heading("On another machine");
  say(`  ${commandToJoin(url, options.open ? undefined : key)}`);
}

export function define(command: Command): void {
  withExamples(command, {
    "sayso deploy": "signs in to Cloudflare if necessary; run it again after you upgrade Sayso",
    "sayso deploy --temporary": "with no account; claim it within an hour to keep it",
    "sayso deploy --name sayso-work": "a second relay on the same account",
    "CLOUDFLARE_API_TOKEN=... sayso deploy": "without a browser",
  })
    .summary("put the relay and the app on Cloudflare")
    .option("--name <name>", "the Worker's name (default: the name last used, or sayso)", workerName)
    .option("--open", "let anyone use the relay, without the operator key")
    .addOption(
      command
        .createOption("--temporary", "use a new temporary account; needs Node 22.19 and a terminal")
        .conflicts(["open", "dryRun"]),
    )
    .option("--claim", "print the link that claims a temporary deployment, and deploy nothing")
    .option("--dry-run", "check and package everything, and change nothing")
    .action(run);
}
