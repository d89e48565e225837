import { limits } from "../../../shared/limits.ts";
import { randomId } from "../../../shared/link/bytes.ts";
import { invitationCode, invitationUrl } from "../../../shared/link/pairing/code.ts";
import { rendezvous } from "../../../shared/link/pairing/exchange.ts";
import type { Params, Results } from "../../../shared/socket.ts";
import { isLoopback } from "../../../shared/url.ts";
import { Invitation, type PairingDependencies } from "./invitation.ts";

/** The invitations that are out. They live in memory alone, so a restart ends them. */
export class Invitations {
  readonly #needs: PairingDependencies;
  readonly #invitations = new Map<string, Invitation>();

  constructor(needs: PairingDependencies) {
    this.#needs = needs;
  }

  async start(terms: Params<"pair/start">): Promise<Results["pair/start"]> {
    const { appUrl, relay } = this.#needs;
    const secret = randomId();
    const invitation = new Invitation(this.#needs, await rendezvous(secret, relay.url, "desktop"), terms);
    const { id, expiresAt } = invitation;
    this.#invitations.set(id, invitation);
    setTimeout(() => this.#invitations.delete(id), 2 * limits.pairingMs).unref();
    await invitation.opened();
    const told = { secret, relay: relay.publicUrl === appUrl ? undefined : relay.publicUrl };
    const reachable = !isLoopback(appUrl) && !isLoopback(relay.publicUrl);
    return { id, url: invitationUrl(appUrl, told), code: invitationCode(told), reachable, expiresAt };
  }

  get(id: string): Invitation {
    const invitation = this.#invitations.get(id);
    if (!invitation) throw new Error("That invitation is over. Make another with: sayso pair");
    return invitation;
  }

  close(): void {
    for (const invitation of this.#invitations.values()) invitation.abandon();
  }
}
