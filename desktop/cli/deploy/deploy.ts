import type { Home } from "../../../shared/home.ts";
import { SaysoError } from "../../client/error.ts";
import { readSettings, saveSettings } from "../../daemon/settings.ts";
import { commandToJoin, newOperatorKey, readOperatorKey, withHosting } from "../hosting.ts";
import { wranglerDeploy } from "./wrangler.ts";

export interface DeployOptions {
  /** The Worker's name, and so the start of its address. By default that of the last deploy, or "sayso". */
  name?: string;
  open?: boolean;
}

interface Deployment {
  url: string;
  key: string;
  /** The command line with which another machine uses this relay. */
  joinCommand: string;
}

/** The Worker's name, in a workers.dev address. */
function nameIn(url = ""): string | undefined {
  return /^https:\/\/([a-z0-9-]+)\.[\w.-]+\.workers\.dev\/?$/.exec(url)?.[1];
}

function plan(home: Home, options: DeployOptions): { words: string[]; key: string } {
  const settings = readSettings(home);
  // `withHosting` adds the present relay's key to those of earlier ones.
  const known = Object.entries(withHosting(settings, {}).pastKeys ?? {}).filter(([url, key]) => key && nameIn(url));
  const name = options.name ?? nameIn(settings.relay) ?? nameIn(known.at(-1)?.[0]) ?? "sayso";
  // An upgrade keeps the key, or the other machines could no longer make mailboxes.
  const lastKey = known.findLast(([url]) => nameIn(url) === name)?.[1];
  const key = readOperatorKey() ?? lastKey ?? newOperatorKey();
  return { words: ["--name", name, ...(options.open ? ["--var", "SAYSO_RELAY_OPEN:true"] : [])], key };
}

/** Has wrangler check and package everything, with no account and no change. */
export async function dryRun(home: Home, options: DeployOptions): Promise<void> {
  const { words, key } = plan(home, options);
  await wranglerDeploy([...words, "--dry-run"], { SAYSO_RELAY_KEY: key });
}

/** Puts the relay and the app on the user's Cloudflare account, and has the daemon use them from its next start. */
export async function deploy(home: Home, options: DeployOptions = {}): Promise<Deployment> {
  const { words, key } = plan(home, options);
  const url = (await wranglerDeploy(words, { SAYSO_RELAY_KEY: key })).find((target) => nameIn(target));
  if (!url) {
    throw new SaysoError(
      "wrangler reported no workers.dev address. Choose a workers.dev subdomain under Workers & Pages in " +
        "Cloudflare's dashboard, then run: sayso deploy",
    );
  }
  saveSettings(home, { ...withHosting(readSettings(home), { relay: url }), relayKey: key });
  return { url, key, joinCommand: commandToJoin(url, options.open ? undefined : key) };
}
