// Cloudflare deletes a temporary account that nobody claims, and someone else may then take its address and serve their
// own app to a phone that trusts it. Cloudflare has no call that says whether a claim was made, so Sayso infers it.
import { createHmac, randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../../shared/socket.ts";
import { counted, messageOf } from "../../../shared/text.ts";
import { readSettings, saveSettings, type TemporaryDeployment } from "../../daemon/settings.ts";
import { withHosting } from "../hosting.ts";
import { download } from "../web.ts";
import { describeClaim, minutesLeft } from "./countdown.ts";

const MINUTE_MS = 60_000;
const CHECK_MS = 15_000;
/** A Worker that outlives its deadline by this much is taken to be claimed. */
const DELETION_MS = 5 * MINUTE_MS;
/** Cloudflare does not say how soon it deletes an account, so the address is checked for this long all the same. */
const WATCH_MS = 24 * 60 * MINUTE_MS;
/** Past the deadline, the relay is used only this long after it has proved to be ours. */
const PROOF_VALID_MS = 4 * CHECK_MS;
const RETRY = { attempts: 3, pauseMs: 1000 };
const REMINDER_MINUTES = [30, 10, 5, 1];

/** The status of a call to Cloudflare with the temporary account's token, or nothing if Cloudflare is out of reach. */
async function tokenStatus({ account, token }: { account: string; token: string }): Promise<number | undefined> {
  const api = process.env.CLOUDFLARE_API_BASE_URL ?? "https://api.cloudflare.com/client/v4";
  const headers = { authorization: `Bearer ${token}` };
  return (await download(`${api}/accounts/${account}/workers/subdomain`, { headers }).catch(() => undefined))?.status;
}

type Owner = "us" | "notUs" | "unknown";

async function challengeAddress({ url, proofKey, unclaimed }: TemporaryDeployment): Promise<Owner> {
  const challenge = randomBytes(16).toString("hex");
  const reply = await download(`${url}/proof/${challenge}`).catch(() => undefined);
  // A deleted account's name may stop resolving, which looks like being offline unless Cloudflare itself answers.
  if (!reply) return unclaimed && (await tokenStatus(unclaimed)) ? "notUs" : "unknown";
  if (`${reply.body}` === createHmac("sha256", proofKey).update(challenge).digest("hex")) return "us";
  // An outage or a used-up quota says nothing about who has the address.
  return reply.status === 429 || reply.status >= 500 ? "unknown" : "notUs";
}

/** Removing devices cannot be undone, so one bad reply is not enough. */
async function findOwner(deployment: TemporaryDeployment, signal: AbortSignal): Promise<Owner> {
  for (let attempt = 1; ; attempt++) {
    const owner = await challengeAddress(deployment);
    if (owner !== "notUs" || attempt === RETRY.attempts) return owner;
    await sleep(RETRY.pauseMs, undefined, { signal });
  }
}

interface ClaimDependencies {
  home: Home;
  log(line: string): void;
  signal: AbortSignal;
  /** Removes the devices whose app came from this address, and gives their names. */
  removeDevicesAt(url: string): string[];
}

/** Follows one temporary deployment until it is surely claimed, or has expired. It emits `change` at each step. */
export class ClaimWatch extends EventEmitter<{ change: [] }> {
  /** What to tell the person, once the address has expired. */
  expiryNotice?: string;
  readonly #dependencies: ClaimDependencies;
  #deployment: TemporaryDeployment;
  #trustedUntil: number;
  #remindedAt = Number.POSITIVE_INFINITY;

  constructor(deployment: TemporaryDeployment, dependencies: ClaimDependencies) {
    super();
    this.#deployment = deployment;
    this.#dependencies = dependencies;
    this.#trustedUntil = deployment.claimBy;
  }

  get url(): string {
    return this.#deployment.url;
  }

  /** The deadline, for as long as a claim is awaited. */
  get claimBy(): number | undefined {
    return this.#deployment.unclaimed && !this.expiryNotice ? this.#deployment.claimBy : undefined;
  }

  /** Whether the address is known to be ours just now. */
  get isTrusted(): boolean {
    return !this.expiryNotice && Date.now() < this.#trustedUntil;
  }

  /** Resolves after the first check, and goes on checking until there is no more need. */
  async start(): Promise<void> {
    const { log, signal } = this.#dependencies;
    const { claimBy, unclaimed } = this.#deployment;
    if (unclaimed && claimBy > Date.now()) log(describeClaim(this.#deployment));
    this.#remindedAt = minutesLeft(claimBy);
    const check = (): Promise<void> =>
      (Date.now() < claimBy ? this.#checkBeforeDeadline() : this.#checkAfterDeadline()).catch((error) => {
        if (!signal.aborted) log(messageOf(error));
      });
    const keepChecking = async (): Promise<void> => {
      while (!this.expiryNotice && this.#trustedUntil < Number.POSITIVE_INFINITY) {
        const untilDeadline = claimBy - Date.now();
        await sleep(untilDeadline > 0 ? Math.min(untilDeadline, CHECK_MS) : CHECK_MS, undefined, { signal });
        await check();
      }
    };
    await check();
    keepChecking().catch(() => {});
  }

  /** A token that stops working early, while the Worker still runs, means that the account has changed hands. */
  async #checkBeforeDeadline(): Promise<void> {
    const { unclaimed, claimBy } = this.#deployment;
    if (!unclaimed) return;
    const status = await tokenStatus(unclaimed);
    // Close to the deadline, the token may have expired by Cloudflare's clock.
    const isRefusedEarly = (status === 401 || status === 403) && minutesLeft(claimBy) > 2;
    if (isRefusedEarly && (await challengeAddress(this.#deployment)) === "us") return this.#markClaimed();
    const left = minutesLeft(claimBy);
    if (!REMINDER_MINUTES.some((minutes) => left <= minutes && minutes < this.#remindedAt)) return;
    this.#remindedAt = left;
    this.#dependencies.log(describeClaim(this.#deployment));
  }

  async #checkAfterDeadline(): Promise<void> {
    const owner = await findOwner(this.#deployment, this.#dependencies.signal);
    if (owner === "notUs") this.#markExpired();
    if (owner !== "us") return;
    this.#trustedUntil = Date.now() + PROOF_VALID_MS;
    const outlivedMs = Date.now() - this.#deployment.claimBy;
    if (outlivedMs > DELETION_MS && this.#deployment.unclaimed) this.#markClaimed();
    if (outlivedMs < WATCH_MS) return;
    this.#store([]);
    this.#trustedUntil = Number.POSITIVE_INFINITY;
  }

  #markClaimed(): void {
    this.#deployment = { ...this.#deployment, unclaimed: undefined };
    this.#store([this.#deployment]);
    this.#dependencies.log(
      `${this.url} has been claimed, and is now permanent. After you upgrade Sayso, run: sayso deploy`,
    );
    this.emit("change");
  }

  #markExpired(): void {
    const { home, log, removeDevicesAt } = this.#dependencies;
    const names = removeDevicesAt(this.url);
    const removed = `Someone else could take the address, so Sayso removed ${counted(names.length, "device")} (${names.join(", ")}). Delete the app from each one.`;
    const gone = `The temporary address ${this.url} was not claimed, and is gone.${names.length > 0 ? ` ${removed}` : ""}`;
    const settings = readSettings(home);
    const lapsed = `${gone} For a new address, stop Sayso if it runs in a terminal, and run: sayso start --guide`;
    if (settings.relay === this.url) saveSettings(home, { ...withHosting(settings, {}), guided: false, lapsed });
    else log(gone);
    this.#store([]);
    this.expiryNotice = lapsed;
    this.emit("change");
  }

  /** Replaces this deployment's record in the settings, unless a later deploy has already dropped it. */
  #store(records: TemporaryDeployment[]): void {
    const { home } = this.#dependencies;
    const all = readSettings(home).temporary?.flatMap((stored) => (stored.url === this.url ? records : [stored]));
    saveSettings(home, { temporary: all?.length ? all : undefined });
  }
}
