import type { Home } from "../../../shared/socket.ts";
import { SaysoError } from "../../client/error.ts";
import { readSettings, saveSettings, type TemporaryDeployment } from "../../daemon/settings.ts";
import { newOperatorKey, readOperatorKey, relayKeys, withHosting } from "../hosting.ts";
import { CHOOSE_SUBDOMAIN, deployToAccount, deployToTemporaryAccount } from "./wrangler.ts";

export interface DeployOptions {
  /** The Worker's name, and so the start of its address. By default that of the last deploy, or "sayso". */
  name?: string;
  open?: boolean;
  /** To a new temporary account, which the person may claim. */
  temporary?: boolean;
}

interface Deployment {
  url: string;
  key: string;
  temporary?: TemporaryDeployment;
}

/** The Worker's name, in a workers.dev address. */
function nameIn(url = ""): string | undefined {
  return /^https:\/\/([a-z0-9-]+)\.[\w.-]+\.workers\.dev\/?$/.exec(url)?.[1];
}

function addressAmong(targets: string[]): string {
  const url = targets.find((target) => nameIn(target));
  if (!url) throw new SaysoError(`wrangler reported no workers.dev address. ${CHOOSE_SUBDOMAIN}`);
  return url;
}

async function deployToOwnAccount(
  home: Home,
  options: DeployOptions,
  flags: string[],
): Promise<{ targets: string[]; key: string }> {
  const settings = readSettings(home);
  const known = Object.entries(relayKeys(settings)).filter(([url, key]) => key && nameIn(url));
  const name = options.name ?? nameIn(settings.relay) ?? nameIn(known.at(-1)?.[0]) ?? "sayso";
  // An upgrade keeps the key, or the other machines could no longer make mailboxes.
  const lastKey = known.findLast(([url]) => nameIn(url) === name)?.[1];
  const key = readOperatorKey() ?? lastKey ?? newOperatorKey();
  const open = options.open ? ["--var", "SAYSO_RELAY_OPEN:true"] : [];
  return { targets: await deployToAccount(name, [...open, ...flags], { SAYSO_RELAY_KEY: key }), key };
}

/** It gets a new key, since whoever takes its address after it expires may be sent that key. */
async function deployTemporarily(name = "sayso"): Promise<Deployment> {
  const [key, proofKey] = [newOperatorKey(), newOperatorKey()];
  const secrets = { SAYSO_RELAY_KEY: key, SAYSO_PROOF_KEY: proofKey };
  const { targets, account, claim } = await deployToTemporaryAccount(name, secrets);
  const url = addressAmong(targets);
  const claimBy = Math.min(Date.parse(account.expiresAt), Date.parse(claim.expiresAt));
  const unclaimed = { link: claim.url, account: account.id, token: account.apiToken };
  return { url, key, temporary: { url, proofKey, claimBy, unclaimed } };
}

async function deployPermanently(home: Home, options: DeployOptions): Promise<Deployment> {
  const { targets, key } = await deployToOwnAccount(home, options, []);
  return { url: addressAmong(targets), key };
}

/** Has wrangler check and package everything, with no account and no change. */
export async function dryRun(home: Home, options: DeployOptions): Promise<void> {
  await deployToOwnAccount(home, options, ["--dry-run"]);
}

/** Puts the relay and the app on Cloudflare, and has the daemon use them from its next start. */
export async function deploy(home: Home, options: DeployOptions = {}): Promise<Deployment> {
  const deployment = await (options.temporary ? deployTemporarily(options.name) : deployPermanently(home, options));
  const { url, key, temporary } = deployment;
  const settings = withHosting(readSettings(home), { relay: url });
  // A signed-in deploy to a temporary address shows that it was claimed.
  const others = settings.temporary?.filter((earlier) => earlier.url !== url) ?? [];
  const all = temporary ? [...others, temporary] : others;
  saveSettings(home, { ...settings, relayKey: key, temporary: all.length > 0 ? all : undefined });
  return deployment;
}
